"""What a lesson knows about an edge pixel. All of it is relative, so exposure and paper tone drop out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.float32]

# Each measure, and how much it may differ between two edges of one kind. Saved lessons depend on all of this.
TOLERANCES = {
    "contrast": 0.15,
    "contrast within the image": 0.4,
    "height": 0.22,
    "coarse contrast": 0.2,
    "dark level": 0.12,
    "bright level": 0.12,
    "darkness against the ground": 0.1,
    "height among its neighbours": 0.4,
    "dark side, near": 0.15,
    "bright side, near": 0.15,
    "dark side, further": 0.25,
    "bright side, further": 0.25,
    "dark side, far": 0.4,
    "bright side, far": 0.4,
    "straightness, near": 0.07,
    "straightness, further": 0.09,
    "straightness, far": 0.12,
    "bend": 0.1,
    "axis, upright": 0.5,
    "axis, slanting": 0.5,
    "brighter side, right": 1.5,
    "brighter side, below": 1.5,
    "redness of the step": 0.05,
    "blueness of the step": 0.05,
    "bright side's redness": 0.03,
    "bright side's blueness": 0.03,
    "learned evidence": 0.35,
    "learned evidence nearby": 0.35,
}
TOLERANCE = np.array(list(TOLERANCES.values()), np.float32)
CONTRAST, HEIGHT, STRAIGHT_FAR, LEVELS, LEARNED = 0, 2, 16, slice(4, 6), slice(26, 28)
AXIS, NORMAL, DIRECTION = slice(18, 20), slice(20, 22), slice(18, 22)
STEP_COLOUR, SIDE_COLOUR = slice(22, 24), slice(24, 26)

# One stroke shows one scratch, whose strength is an accident: the measures of strength also vary together.
_STRONGER = np.pad([0.35, 0.35, 0.35, 0, -0.05, 0.05, 0.05], (0, len(TOLERANCES) - 7))
_VARIANCES, _AXES = np.linalg.eigh(np.diag(TOLERANCE.astype(float) ** 2) + np.outer(_STRONGER, _STRONGER))
WHITENING = (_AXES / np.sqrt(_VARIANCES) @ _AXES.T).astype(np.float32)
# Under this height a step's colour is mostly noise.
_FAINT_STEP = np.float32(0.03)


class Tones(NamedTuple):
    """An image's black, the range from there to its white, and its usual colour in that range."""

    black: float
    unit: float
    tint: NDArray[np.float32]

    @classmethod
    def of(cls, dark: float, bright: float, strong: float, colour: NDArray[np.floating]) -> "Tones":
        """From its darkest and brightest percentiles, the contrast of its strong edges, and its colour."""
        # Zero is black, unless values are negative or lie on a high pedestal.
        black = max(min(dark, 0), bright - 16 * max(bright - dark, 3 * strong))
        unit = max(bright - black, 2 * strong) or 1.0
        return cls(black, unit, (colour / unit).astype(np.float32))


def with_relative_colour(contexts: Rows, tint: NDArray[np.float32]) -> Rows:
    """Turn the colours of the two sides, in place, into those of the step and of the ground."""
    contexts[:, STEP_COLOUR] -= contexts[:, SIDE_COLOUR]
    contexts[:, STEP_COLOUR] /= np.exp(contexts[:, HEIGHT, None]) + _FAINT_STEP
    contexts[:, SIDE_COLOUR] -= tint
    return contexts


def standardised(measures: Rows) -> Rows:
    """In units under which edges of one kind differ by about 1 along every axis."""
    return measures @ WHITENING


def squared_distances(ours: NDArray[np.floating], theirs: NDArray[np.floating]) -> NDArray[np.floating]:
    """From each of N vectors to each of M, as (N, M)."""
    squares = ours @ (-2 * theirs.T)
    squares += (ours * ours).sum(axis=1)[:, None]
    squares += (theirs * theirs).sum(axis=1)
    return squares
