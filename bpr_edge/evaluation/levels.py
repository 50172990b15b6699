"""What the pixels of an edge map or a truth image mean: their full scale, and which side is the edge."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.options import Polarity

# Edges are the lesser part of an image. Between these mean levels nobody can tell which part that is.
LIGHT_EDGES_BELOW, DARK_EDGES_ABOVE = 0.4, 0.7


class Levels(NamedTuple):
    """Edge strength from 0 to 1, (H, W), and the polarity that the image had. A blank one has none."""

    strength: NDArray[np.float32]
    polarity: Polarity | None


def map_levels(pixels: NDArray, polarity: Polarity) -> Levels:
    """A binary or soft edge map, on the scale of its type."""
    _check(pixels)
    low, high = float(pixels.min()), float(pixels.max())
    if low >= 0 and high <= 1:
        full = 1.0
    elif pixels.dtype == np.uint8:
        full = 255
    elif low >= 0 and ((pixels == 0) | (pixels == high)).all():
        full = high
    elif pixels.dtype == np.uint16:
        full = 65535
    elif low >= 0 and high <= 255 and pixels.dtype.kind in "iu":
        full = 255
    else:
        raise ValueError(f"the map runs from {low:g} to {high:g}; scale it to run from 0 to 1")
    return _edges_light(pixels.astype(np.float32) / np.float32(full), polarity, "map_polarity")


def truth_levels(pixels: NDArray, polarity: Polarity) -> Levels:
    """A drawing in any two tones, stretched so that they become 0 and 1."""
    _check(pixels)
    low, high = float(pixels.min()), float(pixels.max())
    if low == high:
        return Levels(np.zeros(pixels.shape[:2], np.float32), None)
    return _edges_light(
        (pixels.astype(np.float32) - low) / np.float32(high - low), polarity, "truth_polarity"
    )


def _check(pixels: NDArray) -> None:
    if (
        pixels.dtype.kind not in "biuf"
        or pixels.shape[2:] not in ((), (3,))
        or pixels.ndim < 2
        or not pixels.size
    ):
        raise ValueError(f"expected numbers of shape (H, W) or (H, W, 3), got {pixels.dtype} {pixels.shape}")
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise ValueError("some pixels are NaN or infinite; set them to the level of the background")


def _edges_light(levels: NDArray[np.float32], polarity: Polarity, option: str) -> Levels:
    mean = float(levels.mean())
    if polarity == "auto":
        if LIGHT_EDGES_BELOW < mean < DARK_EDGES_ABOVE:
            raise ValueError(
                f"it is {mean:.0%} white, so its edges could be light or dark; if it is an edge map, "
                f"set {option} (--{option.replace('_', '-')}) to light or dark"
            )
        polarity = "light" if mean <= LIGHT_EDGES_BELOW else "dark"
    strength = levels if polarity == "light" else 1 - levels
    if strength.ndim == 3:
        strength = strength.max(axis=2)  # A red line is as much an edge as a white one.
    return Levels(strength, polarity if strength.any() else None)
