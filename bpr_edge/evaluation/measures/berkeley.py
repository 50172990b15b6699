"""The Berkeley boundary benchmark: counts for one map, and precision, recall and F from them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bpr_edge.detection.stages.thinning import thin
from bpr_edge.evaluation.truth import Truth

from .matching import match

Counts = NDArray[np.int64]
"""Along the last axis: found pixels that match, found pixels, labelled pixels that match, labelled pixels."""

STEPS_BETWEEN_THRESHOLDS = 100
RECALL_STEP = 0.01


class Point(NamedTuple):
    """A point of a precision-recall curve."""

    threshold: float
    precision: float
    recall: float
    f: float


def count(edges: NDArray[np.bool_], truth: Truth) -> Counts:
    """Thin a binary map and match it. Counts of several images add up.

    Examples
    --------
    >>> count(np.eye(9, dtype=bool), Truth.of([np.eye(9, k=1, dtype=bool)], radius=1))
    array([8, 9, 8, 8])
    """
    truth.check_size(edges.shape)
    thinned = thin(edges)
    found_matched, truth_matched = match(thinned, truth.outlines, truth.radius)
    return np.array([found_matched, np.count_nonzero(thinned), truth_matched, sum(map(len, truth.outlines))])


def count_soft(strength: NDArray[np.floating], truth: Truth, thresholds: Iterable[float]) -> Counts:
    """`count` for ``strength >= threshold`` at each threshold, (thresholds, 4)."""
    by_size: dict[int, Counts] = {}  # The maps nest, so two of one size are the same.
    rows = []
    for threshold in thresholds:
        edges = strength >= threshold
        size = int(np.count_nonzero(edges))
        if size not in by_size:
            by_size[size] = count(edges, truth)
        rows.append(by_size[size])
    return np.array(rows)


def even_thresholds(number: int) -> NDArray[np.float64]:
    """The benchmark's thresholds: k / (number + 1) for k from 1 to ``number``."""
    return np.arange(1, number + 1) / (number + 1)


def precision_recall(counts: Counts) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Precision and recall. With nothing found, or nothing to find, they are 0, as in the benchmark."""
    return counts[..., 0] / np.maximum(counts[..., 1], 1), counts[..., 2] / np.maximum(counts[..., 3], 1)


def f_measure(counts: Counts) -> NDArray[np.float64]:
    """The harmonic mean of precision and recall.

    Examples
    --------
    >>> float(f_measure(np.array([5, 10, 5, 10])))
    0.5
    """
    return _harmonic_mean(*precision_recall(counts))


def best_point(counts: Counts, thresholds: ArrayLike) -> Point:
    """The greatest F of a curve, (thresholds, 4), which is taken as straight between its thresholds."""
    knots = np.arange(len(counts))
    places = np.linspace(0, knots[-1], knots[-1] * (STEPS_BETWEEN_THRESHOLDS - 1) + 1)
    levels, precision, recall = (
        np.interp(places, knots, values) for values in (np.asarray(thresholds), *precision_recall(counts))
    )
    f = _harmonic_mean(precision, recall)
    best = f.argmax()
    return Point(float(levels[best]), float(precision[best]), float(recall[best]), float(f[best]))


def best_of_each(counts: Counts) -> Counts:
    """The summed counts of each image at its own best threshold, from (images, thresholds, 4): OIS."""
    # Among equal thresholds the benchmark takes the last.
    backwards = counts[:, ::-1]
    return backwards[np.arange(len(counts)), f_measure(backwards).argmax(axis=1)].sum(axis=0)


def average_precision(counts: Counts) -> float:
    """The area under a curve, over the recalls that it reaches.

    A binary map is one point, for which the benchmark gives no area. It counts as precision × recall.
    """
    precision, recall = precision_recall(counts)
    recalls, first = np.unique(recall, return_index=True)
    if np.count_nonzero(recalls) <= 1:
        return float((precision * recall).max())
    grid = np.linspace(0, 1, round(1 / RECALL_STEP) + 1)
    return min(float(np.interp(grid, recalls, precision[first], left=0, right=0).sum() * RECALL_STEP), 1.0)


def _harmonic_mean(precision: NDArray[np.float64], recall: NDArray[np.float64]) -> NDArray[np.float64]:
    total = precision + recall
    return 2 * precision * recall / (total + (total == 0))
