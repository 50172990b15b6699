"""The nine basic 3×3 patterns: eight steps and the flat window."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

REJECTED = 0
# A step's label says where its brighter side lies: (label - 1) * 45°, from +column towards +row.
STEPS = range(1, 9)
FLAT = 9

_SIDES = ("right", "lower right", "bottom", "lower left", "left", "upper left", "top", "upper right")
_UPRIGHT = np.array([[-1, 0, 1], [-1, 0, 1], [-1, 0, 1]])
_DIAGONAL = np.array([[-1, -1, 0], [-1, 0, 1], [0, 1, 1]])
# Contrast below this share of a window's level is rounding error.
_ROUNDING = 1e-12


def basic_patterns() -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """The nine windows, (9, 3, 3), and their labels."""
    steps = [np.rot90(step, -turns) for turns in range(4) for step in (_UPRIGHT, _DIAGONAL)]
    return np.array([*steps, np.zeros((3, 3))], dtype=float), np.array([*STEPS, FLAT])


def shape_and_contrast(windows: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Split (..., 3, 3) windows into unit vectors of mean zero, and the lengths that those had.

    A flat window has no direction: its shape and its contrast are both zero.
    """
    values = np.asarray(windows, dtype=float)
    values = values.reshape(*values.shape[:-2], 9)
    centred = values - values.mean(axis=-1, keepdims=True)
    contrast = np.linalg.norm(centred, axis=-1, keepdims=True)
    contrast[contrast <= _ROUNDING * np.abs(values).max(axis=-1, keepdims=True)] = 0
    return np.divide(centred, contrast, out=np.zeros_like(centred), where=contrast > 0), contrast[..., 0]


def direction_label(windows: ArrayLike) -> NDArray[np.int64]:
    """The step whose direction is nearest to the slope of each (..., 3, 3) window."""
    values = np.asarray(windows, dtype=float)
    angle = np.arctan2((values * _UPRIGHT.T).sum(axis=(-2, -1)), (values * _UPRIGHT).sum(axis=(-2, -1)))
    return np.rint(angle / (np.pi / 4)).astype(np.int64) % len(STEPS) + STEPS.start


def symmetries(window: NDArray[np.float64]) -> NDArray[np.float64]:
    """The sixteen images of a window under quarter-turns, mirroring and negation."""
    return np.array(
        [
            sign * np.rot90(side, turns)
            for sign in (1, -1)
            for side in (window, window.T)
            for turns in range(4)
        ]
    )


def busiest_shape(windows: NDArray[np.floating]) -> NDArray[np.float64] | None:
    """The shape of the one of (N, 3, 3) windows with most contrast. None if they are flat or incomplete."""
    shapes, contrasts = shape_and_contrast(np.nan_to_num(windows))
    return shapes[contrasts.argmax()] if contrasts.any() and np.isfinite(windows).all() else None


def step_name(label: int) -> str:
    if label in STEPS:
        return f"step, brighter to the {_SIDES[label - STEPS.start]}"
    return "flat" if label == FLAT else f"pattern {label}"
