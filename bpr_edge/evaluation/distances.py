"""Measures of how far found edges lie from the truth: Pratt's figure of merit and the Hausdorff distance."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.skeleton import thin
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
    from scipy.spatial import KDTree

    truth.check_size(edges.shape)
    found = np.argwhere(thin(edges))
    near_found = KDTree(found)
    diagonal = float(np.hypot(*truth.shape))

    def against(outline: NDArray[np.int32]) -> tuple[float, float, float]:
        if not len(found) or not len(outline):
            return (1, 0, 0) if len(found) == len(outline) else (0, diagonal, diagonal)
        strays, misses = KDTree(outline).query(found)[0], near_found.query(outline)[0]
        merit = np.sum(1 / (1 + PRATT_PENALTY * strays**2)) / max(len(found), len(outline))
        return merit, *np.maximum(np.percentile(strays, [100, 95]), np.percentile(misses, [100, 95]))

    return Distances(*np.mean([against(outline) for outline in truth.outlines], axis=0).tolist())
