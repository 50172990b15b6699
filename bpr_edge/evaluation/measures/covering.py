"""Segmentation covering: how well found regions cover each labeller's."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.evaluation.truth import Truth


def covered(labels: NDArray[np.integer], truth: Truth) -> NDArray[np.float64]:
    """The covered area and the whole area, summed over the labellers. Those of several images add up.

    Each true region counts its area times its greatest intersection over union with a found region.

    Examples
    --------
    >>> halves = np.array([[1, 1, 2, 2]])
    >>> covered(np.ones((1, 4), int), Truth.of([halves > 2], regions=[halves]))
    array([2., 4.])
    """
    truth.check_size(labels.shape)
    if not truth.regions:
        raise ValueError("the truth has boundaries but no regions")
    total = sum(_covered_area(labels.ravel(), regions.ravel()) for regions in truth.regions)
    return np.array([total, labels.size * len(truth.regions)], float)


def _covered_area(labels: NDArray[np.integer], regions: NDArray[np.integer]) -> float:
    # Areas are summed by runs along the rows, of which there are far fewer than pixels.
    starts = np.flatnonzero(np.r_[True, (labels[1:] != labels[:-1]) | (regions[1:] != regions[:-1])])
    lengths = np.diff(starts, append=len(labels))
    found, found_areas = _numbered(labels[starts], lengths)
    drawn, drawn_areas = _numbered(regions[starts], lengths)
    pairs, overlaps = _numbered(drawn * len(found_areas) + found, lengths)
    best = np.zeros(len(drawn_areas))
    overlaps = overlaps[pairs]
    np.maximum.at(best, drawn, overlaps / (drawn_areas[drawn] + found_areas[found] - overlaps))
    return float(best @ drawn_areas)


def _numbered(names: NDArray[np.integer], lengths: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray]:
    """Each run's name as a small number, and the area under each number."""
    numbers = np.unique(names, return_inverse=True)[1]
    return numbers, np.bincount(numbers, lengths)
