"""Where an edge may lie: a height that crests on it, and the way across it.

Descriptors give that way exactly. That scores higher than the nearest of four directions.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import kernel, step

from .layout import ZERO

# From (4, H, W) descriptors to heights, and to where they crest.
Relief = Callable[[NDArray[np.uint8]], tuple[NDArray[np.float32], NDArray[np.bool_]]]

# Rows on each side that a relief's crests depend on.
RELIEF_REACH = 3
_ONE, _TWO, _HALF = np.float32(1), np.float32(2), np.float32(0.5)
_TIE_BREAK = np.float32(2**-14)


def outline_relief(descriptors: NDArray[np.uint8]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """An outline is a ridge of evidence. Neither side need be brighter, so curvature gives its direction."""
    heights, found = _ridge(np.pad(descriptors[0], RELIEF_REACH, mode="edge"))
    return heights[2:-2, 2:-2], found


def ink_relief(descriptors: NDArray[np.uint8]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """The ink's border is where the slope from ink to paper is steepest."""
    heights, found = _slope(np.pad(descriptors[:3], ((0, 0), (1, 1), (1, 1)), mode="edge"))
    return heights[1:-1, 1:-1], found


@step
def _is_maximum(
    above: NDArray[np.float32],
    middle: NDArray[np.float32],
    below: NDArray[np.float32],
    at: int,
    cosine: np.float32,
    sine: np.float32,
) -> bool:
    """Whether it is no higher one pixel to either side, given twice the angle of the way across."""
    turn = cosine / (np.sqrt(cosine * cosine + sine * sine) + _TIE_BREAK)
    across, down = (
        np.sqrt(max(_HALF + _HALF * turn, np.float32(0))),
        np.sqrt(max(_HALF - _HALF * turn, np.float32(0))),
    )
    own, falling = middle[at], sine > 0
    north_west, north, north_east = above[at - 1], above[at], above[at + 1]
    south_west, south, south_east = below[at - 1], below[at], below[at + 1]
    beside, upright, corner = across * (_ONE - down), down * (_ONE - across), across * down
    right = beside * (middle[at + 1] - own) + upright * ((south if falling else north) - own)
    right += corner * ((south_east if falling else north_east) - own)
    left = beside * (middle[at - 1] - own) + upright * ((north if falling else south) - own)
    left += corner * ((north_west if falling else south_west) - own)
    return (right <= 0) & (left <= 0)


@kernel
def _slope(padded: NDArray[np.uint8]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    ink, across, down, zero = padded[0], padded[1], padded[2], np.float32(ZERO)
    heights = np.empty(ink.shape, np.float32)
    for row in range(len(ink)):
        for at in range(ink.shape[1]):
            x, y = np.float32(across[row, at]) - zero, np.float32(down[row, at]) - zero
            # Of two equally steep pixels, the inkier one crests.
            heights[row, at] = np.sqrt(x * x + y * y) + np.float32(ink[row, at]) * _TIE_BREAK
    found = np.empty((len(ink) - 2, ink.shape[1] - 2), np.bool_)
    for row in range(len(found)):
        above, middle, below = heights[row], heights[row + 1], heights[row + 2]
        for at in range(found.shape[1]):
            x, y = np.float32(across[row + 1, at + 1]) - zero, np.float32(down[row + 1, at + 1]) - zero
            found[row, at] = _is_maximum(above, middle, below, at + 1, x * x - y * y, _TWO * x * y)
    return heights, found


@kernel
def _ridge(padded: NDArray[np.uint8]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Smooth with a 3×3 binomial, and take second differences two pixels apart."""
    heights = np.empty((padded.shape[0] - 2, padded.shape[1] - 2), np.float32)
    sums = np.empty(padded.shape[1], np.float32)
    for row in range(len(heights)):
        for at in range(len(sums)):
            sums[at] = (
                np.float32(padded[row, at])
                + _TWO * np.float32(padded[row + 1, at])
                + np.float32(padded[row + 2, at])
            )
        for at in range(heights.shape[1]):
            # Equal sums are told apart by the pixel's own evidence.
            heights[row, at] = (
                sums[at]
                + _TWO * sums[at + 1]
                + sums[at + 2]
                + np.float32(padded[row + 1, at + 1]) / np.float32(256)
            )
    found = np.empty((len(heights) - 4, heights.shape[1] - 4), np.bool_)
    for row in range(len(found)):
        top, above, middle, below, bottom = (
            heights[row],
            heights[row + 1],
            heights[row + 2],
            heights[row + 3],
            heights[row + 4],
        )
        for at in range(found.shape[1]):
            cosine = top[at + 2] + bottom[at + 2] - middle[at] - middle[at + 4]
            sine = (top[at + 4] + bottom[at] - top[at] - bottom[at + 4]) * _HALF
            found[row, at] = _is_maximum(above, middle, below, at + 2, cosine, sine)
    return heights, found
