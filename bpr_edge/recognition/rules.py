"""Match rules: how the distance between a sample and a template is measured."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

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
    found = np.empty((len(units), len(centres)))
    for index, centre in enumerate(centres):
        found[:, index] = _hausdorff(units, centre)
    return found


def _hausdorff(windows: NDArray[np.float64], template: NDArray[np.float64]) -> NDArray[np.float64]:
    """A window is the set of its nine points (row, column, value)."""
    squared = (windows[:, :, None] - template) ** 2 + _GROUND
    return np.sqrt(np.maximum(squared.min(axis=1).max(axis=1), squared.min(axis=2).max(axis=1)))
