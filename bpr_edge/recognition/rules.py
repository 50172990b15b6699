"""Match rules: how the distance between a sample and a template is measured."""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import kernel

Rule = Literal["cosine", "hausdorff"]

# Pixels that a unit of a normalised window's value counts for. At 3 a step's height is about its width;
# far above that, position stops mattering.
_HEIGHT = 3.0
_CELLS = np.indices((3, 3)).reshape(2, 9).T
_GROUND = ((_CELLS[:, None] - _CELLS) ** 2).sum(axis=-1) / _HEIGHT**2


def distances(rule: Rule, units: NDArray[np.float64], centres: NDArray[np.float64]) -> NDArray[np.float64]:
    """The distance from each of N unit vectors to each of K, as (N, K)."""
    if rule == "cosine":
        return np.sqrt(np.maximum(2 - 2 * units @ centres.T, 0))
    if centres.shape[1] != len(_CELLS):
        raise ValueError("the Hausdorff rule compares 3×3 windows only")
    found = np.empty((len(units), len(centres)))
    _hausdorff(np.ascontiguousarray(units, float), np.array(centres.T, float, order="C"), found)
    return found


@kernel
def _hausdorff(
    windows: NDArray[np.float64], templates: NDArray[np.float64], found: NDArray[np.float64]
) -> None:
    """A window is the set of its nine points (row, column, value). `templates` is (9, K)."""
    nearest = np.empty(templates.shape[1])
    for index in range(len(windows)):
        farthest = found[index]
        farthest[:] = 0
        for from_window in (True, False):
            for start in range(9):
                nearest[:] = np.inf
                for end in range(9):
                    value, values = (
                        windows[index, start if from_window else end],
                        templates[end if from_window else start],
                    )
                    for node in range(len(nearest)):
                        nearest[node] = min(nearest[node], (value - values[node]) ** 2 + _GROUND[start, end])
                for node in range(len(nearest)):
                    farthest[node] = max(farthest[node], math.sqrt(nearest[node]))
