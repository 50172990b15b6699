"""Measures of how far found edges lie from the truth: Pratt's figure of merit and the Hausdorff distance."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.thinning import thin
from bpr_edge.evaluation.truth import Truth

PRATT_PENALTY = 1 / 9  # The customary weight on squared distance.


class Distances(NamedTuple):
    """Pratt's figure, from 0 to 1, and the greatest and the 95th-percentile distance in pixels."""

    pratt: float
    hausdorff: float
    hausdorff95: float


def distances(edges: NDArray[np.bool_], truth: Truth) -> Distances:
    """Thin a binary map, measure it against each labeller, and take the means.

    Each Hausdorff figure is the greater of its two directions. Where only one side has edges, the distance
    counts as the image's diagonal, so that finding nothing never improves a mean.

    Examples
    --------
    >>> found, drawn = np.zeros((2, 9, 9), bool)
    >>> found[2], drawn[5] = True, True
    >>> distances(found, Truth.of([drawn]))
    Distances(pratt=0.5, hausdorff=3.0, hausdorff95=3.0)
    """
    truth.check_size(edges.shape)
    found = np.nonzero(thin(edges))
    to_found = _distance_to(found, truth.shape)
    diagonal = float(np.hypot(*truth.shape))

    def against(outline: NDArray[np.int32]) -> tuple[float, float, float]:
        drawn, sizes = tuple(outline.T), (len(found[0]), len(outline))
        if not min(sizes):
            return (0, diagonal, diagonal) if max(sizes) else (1, 0, 0)
        strays, misses = _distance_to(drawn, truth.shape)[found].astype(float), to_found[drawn].astype(float)
        merit = np.sum(1 / (1 + PRATT_PENALTY * strays**2)) / max(sizes)
        return merit, *np.maximum(np.percentile(strays, [100, 95]), np.percentile(misses, [100, 95]))

    return Distances(*np.mean([against(outline) for outline in truth.outlines], axis=0).tolist())


def _distance_to(pixels: tuple[NDArray[np.integer], ...], shape: tuple[int, int]) -> NDArray:
    others = np.ones(shape, np.uint8)
    others[pixels] = 0
    return cv2.distanceTransform(others, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
