"""What only a page's thresholds follow: the tone of its ground, and how crisp its marks are."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import kernel, step
from bpr_edge.kernels.powers import exp2, log2

from . import cell_statistics
from .cell_statistics import Cells
from .image_statistics import TINY

# Ink has less contrast on a stain or in a shadow; and what shows through from the back is soft.
# Exponents, tuned for F on clean and spoilt scans.
_GROUND, _SOFTNESS = 0.8, 0.5
# The share of the page's mean that is added to a cell's measure, so that an empty cell counts as average.
_PRIOR = 0.1


@kernel
def ink_factors(cells: Cells, weight: float) -> NDArray[np.float32]:
    """What each cell's threshold is multiplied by. `weight` runs from 0 for no effect to 1."""
    flat = cells.reshape(len(cells), -1)
    count = skew = variance = energy = 0.0
    darkest, brightest, tops, bottoms = np.inf, -np.inf, 0.0, 0.0
    for cell in range(flat.shape[1]):
        if flat[cell_statistics.DATA, cell]:
            high, low, its_energy = (
                flat[cell_statistics.HIGHEST, cell],
                flat[cell_statistics.LOWEST, cell],
                flat[cell_statistics.ENERGY, cell],
            )
            count, skew = count + 1, skew + flat[cell_statistics.SKEW, cell]
            variance, energy = variance + flat[cell_statistics.VARIANCE, cell], energy + its_energy
            darkest, brightest = min(darkest, low), max(brightest, high)
            tops, bottoms = tops + high * its_energy, bottoms + low * its_energy
    ground, ink, grounds = (
        (cell_statistics.HIGHEST, darkest, tops) if skew < 0 else (cell_statistics.LOWEST, brightest, bottoms)
    )
    # The page's contrast was measured where its energy lies, so that is where the factor is 1.
    usual_room = abs(grounds / (energy + TINY) - ink)
    factors = np.empty(flat.shape[1], np.float32)
    for cell in range(flat.shape[1]):
        room = _relative(abs(flat[ground, cell] - np.float32(ink)), usual_room)
        softness = _relative(flat[cell_statistics.VARIANCE, cell], variance / count) / _relative(
            flat[cell_statistics.ENERGY, cell], energy / count
        )
        factor = exp2(
            np.float32(weight * _GROUND) * log2(room) + np.float32(weight * _SOFTNESS) * log2(softness)
        )
        factors[cell] = factor if flat[cell_statistics.DATA, cell] else np.float32(1)
    return factors.reshape(cells.shape[1:])


@step
def _relative(measure: float, usual: float) -> np.float32:
    return measure * np.float32(1 / (usual + TINY) / (1 + _PRIOR)) + np.float32(_PRIOR / (1 + _PRIOR))
