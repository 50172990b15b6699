"""What only a page's thresholds follow: the tone of its ground, and how crisp its marks are."""

import numpy as np
from numpy.typing import NDArray

from . import survey
from .summary import TINY
from .survey import Cells

# Ink has less contrast on a stain or in a shadow; and what shows through from the back is soft.
# Exponents, tuned for F on clean and spoilt scans.
_GROUND, _SOFTNESS = 0.8, 0.5
# The share of the page's mean that is added to a cell's measure, so that an empty cell counts as average.
_PRIOR = 0.1


def ink_factors(cells: Cells, weight: float) -> NDArray[np.float32]:
    """What each cell's threshold is multiplied by. `weight` runs from 0 for no effect to 1."""
    has_data = cells[survey.DATA] > 0
    marks_are_dark = cells[survey.SKEW].sum() < 0
    ground, ink = cells[
        [survey.HIGHEST, survey.LOWEST] if marks_are_dark else [survey.LOWEST, survey.HIGHEST]
    ][:, has_data]
    room = np.abs(ground - (ink.min() if marks_are_dark else ink.max()))
    energy = cells[survey.ENERGY][has_data]
    # The page's contrast was measured where its energy lies, so that is where the factor is 1.
    room = _relative(room, float(room @ energy / (energy.sum() + TINY)))
    variance = cells[survey.VARIANCE][has_data]
    softness = _relative(variance, float(variance.mean())) / _relative(energy, float(energy.mean()))
    factors = np.ones(has_data.shape, np.float32)
    factors[has_data] = room ** (weight * _GROUND) * softness ** (weight * _SOFTNESS)
    return factors


def _relative(measure: NDArray[np.float32], usual: float) -> NDArray[np.float32]:
    return (measure / np.float32(usual + TINY) + np.float32(_PRIOR)) / np.float32(1 + _PRIOR)
