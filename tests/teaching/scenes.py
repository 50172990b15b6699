"""Small drawn scenes for teaching, each thing in a layer of its own."""

from dataclasses import replace
from functools import cache

import numpy as np

import bpr_edge
from benchmarks.drawings import ruled_page, scratched_cells
from bpr_edge.detection.stages.thinning import thin
from bpr_edge.recognition.corrections import Corrections

page, cells = cache(ruled_page), cache(scratched_cells)
SHAPE = (200, 300)


@cache
def taught_on_page(model="basic"):
    lesson = page(0)
    return bpr_edge.Detector(model).teach(lesson.image, keep=lesson.keep, drop=lesson.drop)


def with_votes(model, factor):
    """A taught model without its corrections, and with the votes of its kinds multiplied."""
    kinds = model.memory.kinds._replace(votes=factor * model.memory.kinds.votes)
    return replace(model, memory=replace(model.memory, kinds=kinds, corrections=Corrections.none()))


def box(top, bottom, left, right, shape=SHAPE):
    mask = np.zeros(shape, bool)
    mask[top:bottom, left:right] = True
    return mask


def disc(row, column, radius, shape=SHAPE):
    rows, columns = np.indices(shape)
    return np.hypot(rows - row, columns - column) < radius


def noisy(image, seed=0, noise=2.0):
    return (
        (image + np.random.default_rng(seed).normal(0, noise, np.shape(image))).clip(0, 255).astype(np.uint8)
    )


# Three kinds of thing on one ground. The first of each is for marking, and the second for checking.
BARS = box(20, 24, 20, 280), box(176, 180, 20, 280)
DARK_DISCS = disc(70, 50, 18), disc(130, 250, 20)
BRIGHT_DISCS = disc(70, 150, 18), disc(130, 150, 20)


def three_kinds(seed=0):
    return noisy(130 - 70 * sum(BARS) - 70 * sum(DARK_DISCS) + 70 * sum(BRIGHT_DISCS), seed)


def around(mask, reach=4):
    """A broad brush over a thing."""
    from scipy.ndimage import binary_dilation

    return binary_dilation(mask, iterations=reach)


def found_share(edges, thing):
    """The share of a thing's border that has an edge beside it."""
    return around(edges, 2)[thing & around(~thing, 1)].mean()


@cache
def seams(seed):
    """Tiles of coarse speckle with soft, dark seams between them, and the middles of the seams."""
    from scipy.ndimage import distance_transform_edt, gaussian_filter

    random, places = np.random.default_rng(seed), np.indices(SHAPE)
    tiles = np.linalg.norm(
        places[..., None] - random.uniform(0, SHAPE, (24, 2)).T[:, None, None], axis=0
    ).argmin(axis=2)
    middles = thin(
        (tiles != np.roll(tiles, 1, 0)) & (places[0] > 0) | (tiles != np.roll(tiles, 1, 1)) & (places[1] > 0)
    )
    speckle = 80 * gaussian_filter(random.normal(size=SHAPE), 1)
    return noisy(150 + speckle - 55 * np.exp(-(distance_transform_edt(~middles) ** 2) / 12), seed), middles


@cache
def taught_on_seams():
    image, middles = seams(0)
    keep = middles & (np.random.default_rng(0).random(SHAPE) < 0.2)
    return bpr_edge.Detector("lines").teach(image, keep=keep)
