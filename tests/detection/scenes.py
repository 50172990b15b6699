"""Drawn images whose edges are known, and ways to judge a map of them."""

import io

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import data


def step(size=32, low=0.0, high=1.0):
    image = np.full((size, size), low)
    image[:, size // 2 :] = high
    return image


def from_centre(shape, centre=None):
    rows, columns = np.indices(shape)
    row, column = centre or ((shape[0] - 1) / 2, (shape[1] - 1) / 2)
    return np.hypot(rows - row, columns - column)


def disc(size=96, radius=30, contrast=100, ground=30, centre=None):
    return np.where(from_centre((size, size), centre) <= radius, ground + contrast, ground).astype(np.uint8)


def photograph(name="camera"):
    return getattr(data, name)()


def noisy(image, sigma, seed=0):
    noise = np.random.default_rng(seed).normal(0, sigma, image.shape)
    return np.clip(np.rint(image + noise), 0, 255).astype(np.uint8)


def as_jpeg(image, quality):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=quality)
    return np.array(Image.open(file))


def regions(edges):
    """How many areas the edges part the image into."""
    return ndimage.label(~edges)[1]


def neighbour_counts(edges):
    return ndimage.convolve(edges.astype(int), np.ones((3, 3), int), mode="constant")[edges] - 1


def is_one_thin_loop(edges):
    return regions(edges) == 2 and set(neighbour_counts(edges)) == {2}


def border_of(mask):
    """The pixels on both sides of a shape's outline."""
    return ndimage.binary_dilation(mask) & ~ndimage.binary_erosion(mask, border_value=1)


def near(mask, distance):
    return ndimage.distance_transform_edt(~mask) <= distance if mask.any() else mask


def found_and_stray(edges, shape, distance=2):
    """The share of a shape's outline that has an edge near it, and the number of edge pixels far from it."""
    outline = border_of(shape)
    return near(edges, distance + 1)[outline].mean(), int((edges & ~near(outline, distance)).sum())


def changed_share(edges, others):
    return (edges != others).sum() / edges.sum()
