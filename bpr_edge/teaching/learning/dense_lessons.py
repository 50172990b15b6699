"""Teaching a dense cover: when marks need one, its samples, and its fitting."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.recognition.fitting import Plan, fit_spheres
from bpr_edge.recognition.lesson import MAX_SAMPLES, Dense, lightened
from bpr_edge.recognition.measures import Rows
from bpr_edge.teaching.candidates import drawn, grown
from bpr_edge.teaching.dense import PRIOR, SIGMAS, features_at
from bpr_edge.teaching.marks import DOT, Marks, Mask, distances_from, drawing_of
from bpr_edge.teaching.view import View

from .exercise import Exercise, Indices

# All of this was tuned on membranes. In scales: the σ of the band around a wanted edge that is learned.
_WIDTH = 1.5
_PLAN = Plan(spheres=32, dimensions=12, radius=0.75, jitter=0.006, steps=4500, decay=1e-5)
_QUICK = 0.08  # The share of those steps for marks. More would take a lesson past a second.
# Under this weight, which is about a length in pixels, a fine cover would learn the marked places by heart.
_FEW, _PLAIN_PLAN = 8000, _PLAN._replace(spheres=5, jitter=0.12, steps=200)
# The weights of keep strokes with their flanks and of keep dots, of drop marks, and of the unmarked pixels.
_WEIGHTS, _DROP_WEIGHT, _UNMARKED_WEIGHT = (1.0, 0.25), 0.3, 0.7
_TELLING = 400  # In pixels. Keep marks that are shorter weigh less, and so reach less far.
# Marks need a dense cover if so many of their middle pixels, and this share, have no candidate (on a line,
# the last share no clear one),
_FEWEST_BARE, _BARE_SHARE, _BROKEN_SHARE = 30, 0.4, 0.12
# and differ from the pixels up to so many scales away by this many of their deviations, and of their errors.
_BESIDE, _LEAST_EFFECT, _DEVIATIONS = 12, 0.6, 4.0
_MARKED = 2000


class Pixels(NamedTuple):
    """Samples for a dense cover. See `Dense`."""

    features: Rows
    targets: NDArray[np.float32]
    weights: NDArray[np.float32]

    @classmethod
    def joined(cls, parts: Sequence["Pixels"]) -> "Pixels":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def sample_pixels(view: View, middles: Mask, most: int, *parts: tuple[Mask, float]) -> Pixels:
    """Even samples of some parts of an image, each with its weight. Just the `middles` are wanted."""
    places = [drawn(np.flatnonzero(known), most) for known, _ in parts]
    sizes, at = [*map(len, places)], np.concatenate(places)
    weights = np.repeat([weight for _, weight in parts] / np.maximum(sizes, 1), sizes).astype(np.float32)
    apart = distances_from(middles).ravel()[at] if middles.any() else np.full(len(at), np.inf, np.float32)
    targets = np.exp(-(np.minimum(apart / (_WIDTH * view.scale), 8) ** 2) / 2)
    return Pixels(features_at(view, at), targets, weights)


def dense_lesson(exercise: Exercise, keep: Marks, drop: Marks) -> Exercise | None:
    """The exercise with a dense cover, if many of the keep marks lie on something that needs one.

    That is whatever has no candidate; and a line of which the model proposes only scraps.
    """
    view, found, shape, (rows, columns, own) = exercise.view, exercise.found, keep.mask.shape, keep.spines
    memory, is_edge, is_real = exercise.memory, found.is_edge[keep.at], exercise.is_real[keep.at]

    def bare(which: Mask, share: float = _BARE_SHARE) -> Indices:
        """The middle pixels of the marks that lie at none of some of their candidates, if they are many."""
        apart = distances_from(drawing_of(found.take(keep.at[which]), shape))[rows, columns]
        some = (rows * shape[1] + columns)[apart > np.maximum(keep.widths[own] / 2 + 0.5, view.scale)]
        return some if len(some) >= max(_FEWEST_BARE, share * len(rows)) else some[:0]

    if len(rows) < _FEWEST_BARE or not len(missed := bare(is_edge)):
        return None
    # Grain lies near any dot, but not along a stroke.
    if not _stand_out(view, bare(is_real | ~keep.are(DOT))).any():
        has_scraps = exercise.proposer.finds_lines or len(bare(is_real, _BROKEN_SHARE))
        if not (has_scraps and _stand_out(view, missed)[1:].any()):
            return None
    # A stroke also shows that its edge is no wider. Of the unmarked pixels only few lie on wanted edges.
    is_sample, middles = bool(np.mean(keep.forms == DOT) > 0.5), np.zeros(shape, bool)
    middles[rows, columns] = True
    around = grown(middles, 0 if is_sample else round(2 * _WIDTH * view.scale))
    weights = len(rows) * np.array([_WEIGHTS[is_sample], _DROP_WEIGHT, _UNMARKED_WEIGHT])
    weights[0] *= min(len(rows) / _TELLING, 1)
    parts = zip((around, drop.mask & ~around, ~around), weights, strict=True)
    dense = fit_dense(sample_pixels(view, middles, 2 * _MARKED, *parts), memory.dense, False, _QUICK)
    proposer = exercise.proposer.with_dense(dense, may_replace=not memory.lessons)
    return Exercise(proposer, replace(memory, dense=proposer.dense))


def _stand_out(view: View, at: Indices) -> Mask:
    """Whether some pixels are steeper than those beside them, more hollow, and more arched, not by chance."""
    if not len(at):
        return np.zeros(3, bool)
    at, (height, width) = drawn(at, _MARKED), (view.image.height, view.image.width)
    down, right = np.random.default_rng(0).integers(-_BESIDE, _BESIDE + 1, (2, len(at))) * view.scale
    beside = (at // width + down).clip(0, height - 1) * width + (at % width + right).clip(0, width - 1)
    own, other = np.split(features_at(view, np.append(at, beside))[:, :12].reshape(-1, 3, 4)[..., 1:], 2)
    # The smaller curvature stands out by being lower.
    effects = (
        (own - other).mean(axis=0) * (1, 1, -1) / np.sqrt((own.var(axis=0) + other.var(axis=0)) / 2 + 1e-9)
    )
    independent = len(at) / (3 * view.scale * np.array(SIGMAS[:3])[:, None])
    return np.asarray(
        ((effects > _LEAST_EFFECT) & (effects * np.sqrt(independent) > _DEVIATIONS)).any(axis=0)
    )


def fit_dense(pixels: Pixels, earlier: Dense | None, replaces: bool, effort: float = 1) -> Dense:
    """A cover of these samples and of the earlier ones."""
    features, targets, weights = Pixels.joined([pixels, *([Pixels(*earlier[1:4])] if earlier else [])])
    plan = (
        _PLAN._replace(steps=round(effort * _PLAN.steps))
        if effort == 1 or weights.sum() > _FEW
        else _PLAIN_PLAN
    )
    spheres = fit_spheres(features, targets, weights, np.full(len(targets), PRIOR), plan, 0 * targets)
    # The middle of a line is more curved than steep.
    _, slope, *curvatures = np.abs(features[:, 4:8]).T @ (weights * (targets > 0.9))
    finds_lines = bool(max(curvatures) > slope)
    kept, weights = lightened(weights, MAX_SAMPLES)
    replaces = replaces or bool(earlier and earlier.replaces)
    return Dense(spheres, features[kept], targets[kept], weights, finds_lines, replaces)
