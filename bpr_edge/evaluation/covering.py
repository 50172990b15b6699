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
    found, found_areas = _numbered(labels)
    total = 0.0
    for regions in truth.regions:
        drawn, drawn_areas = _numbered(regions)
        pairs, overlaps = np.unique(drawn * len(found_areas) + found, return_counts=True)
        in_drawn, in_found = np.divmod(pairs, len(found_areas))
        best = np.zeros(len(drawn_areas))
        np.maximum.at(best, in_drawn, overlaps / (drawn_areas[in_drawn] + found_areas[in_found] - overlaps))
        total += float(best @ drawn_areas)
    return np.array([total, labels.size * len(truth.regions)], float)


def _numbered(labels: NDArray[np.integer]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each pixel's region as a small number, and the area under each number."""
    if labels.dtype.kind in "iu" and 0 <= labels.min() <= labels.max() <= labels.size:
        numbers = labels.ravel().astype(np.intp)
    else:
        numbers = np.unique(labels.ravel(), return_inverse=True)[1]
    return numbers, np.bincount(numbers)
