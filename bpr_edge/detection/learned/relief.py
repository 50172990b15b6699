"""What thinning needs from descriptors: a height that crests on an edge, and the way across the edge."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from bpr_edge.compiled import kernel, step
from bpr_edge.detection.thinning import ACROSS_COLUMNS, ACROSS_ROWS, FALLING, RISING

from .layout import ZERO

Relief = Callable[[NDArray[np.uint8]], tuple[NDArray[np.float32], NDArray[np.uint8]]]

# Rows on each side that a relief's crests depend on.
RELIEF_REACH = 4


def outline_relief(descriptors: NDArray[np.uint8]) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    """An outline is a ridge of evidence. Neither side need be brighter, so its shape gives its direction."""
    return _ridge(np.pad(descriptors[0], RELIEF_REACH, mode="edge"))


def ink_relief(descriptors: NDArray[np.uint8]) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    """The ink's border is where the slope from ink to paper is steepest."""
    ink, across, down = (np.ascontiguousarray(plane) for plane in descriptors[:3])
    heights, directions = np.empty(ink.shape, np.float32), np.empty(ink.shape, np.uint8)
    _slope(ink.ravel(), across.ravel(), down.ravel(), heights.ravel(), directions.ravel())
    return heights, directions


@step
def _direction(cosine: np.float32, sine: np.float32) -> int:
    """The nearest of the four ways across an edge, given the cosine and sine of twice its angle."""
    straight = ACROSS_COLUMNS if cosine > 0 else ACROSS_ROWS
    slanting = FALLING if sine > 0 else RISING
    return straight if abs(cosine) >= abs(sine) else slanting


@kernel
def _slope(
    ink: NDArray[np.uint8],
    across: NDArray[np.uint8],
    down: NDArray[np.uint8],
    heights: NDArray[np.float32],
    directions: NDArray[np.uint8],
) -> None:
    for at in range(len(ink)):
        x, y = np.float32(across[at]) - np.float32(ZERO), np.float32(down[at]) - np.float32(ZERO)
        # Of two equally steep pixels, the inkier one crests.
        heights[at] = x * x + y * y + np.float32(ink[at]) * np.float32(1 / 256)
        directions[at] = _direction(x * x - y * y, np.float32(2) * x * y)


@kernel
def _ridge(padded: NDArray[np.uint8]) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    """Smooth with a 3×3 binomial, and compare with what lies two pixels away."""
    two = np.float32(2)
    smooth = np.empty((padded.shape[0] - 2, padded.shape[1] - 2), np.float32)
    sums = np.empty(padded.shape[1], np.float32)
    for row in range(len(smooth)):
        for at in range(len(sums)):
            sums[at] = (
                np.float32(padded[row, at])
                + two * np.float32(padded[row + 1, at])
                + np.float32(padded[row + 2, at])
            )
        for at in range(smooth.shape[1]):
            smooth[row, at] = sums[at] + two * sums[at + 1] + sums[at + 2]
    shape = padded.shape[0] - 2 * RELIEF_REACH, padded.shape[1] - 2 * RELIEF_REACH
    heights, directions = np.empty(shape, np.float32), np.empty(shape, np.uint8)
    for row in range(shape[0]):
        above, middle, below = smooth[row + 1], smooth[row + 3], smooth[row + 5]
        for at in range(shape[1]):
            # Equal neighbours are told apart by what lies beyond them.
            around = above[at + 3] + below[at + 3] + middle[at + 1] + middle[at + 5]
            heights[row, at] = middle[at + 3] + around * np.float32(1 / 256)
        for at in range(shape[1]):
            # Cresting along rows or columns alone keeps slanting outlines whole, which scores higher.
            in_row = middle[at + 1] + middle[at + 5]
            directions[row, at] = ACROSS_COLUMNS if in_row < above[at + 3] + below[at + 3] else ACROSS_ROWS
    return heights, directions
