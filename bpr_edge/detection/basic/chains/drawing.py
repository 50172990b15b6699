"""Drawing chains, each with its own value."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.hysteresis import THRESHOLD
from bpr_edge.kernels.bitmap import Bitmap, place
from bpr_edge.kernels.compiling import borrowing_kernel, kernel
from bpr_edge.kernels.powers import exp2

# Log odds that double a ridge's value. The bytes then span odds from about 1 in 150 to 200 to 1.
_ODDS_AN_OCTAVE = 1.6


@kernel
def ridge_values(odds: NDArray[np.float32], eagerness: float) -> NDArray[np.float32]:
    """From 1 to 255, and `THRESHOLD` where the odds, helped by the eagerness, are even."""
    values = np.empty(len(odds), np.float32)
    for chain in range(len(odds)):
        value = np.float32(THRESHOLD) * exp2(
            (odds[chain] + np.float32(eagerness)) * np.float32(1 / _ODDS_AN_OCTAVE)
        )
        values[chain] = min(max(value, np.float32(1)), np.float32(255))
    return values


@borrowing_kernel
def draw_pixels(pixels: NDArray[np.int32], values: NDArray[np.float32], bitmap: Bitmap) -> None:
    """Set those of the (row, column, index into the values) that reach the threshold."""
    for index in range(len(pixels)):
        at, bit = place(pixels[index, 0], pixels[index, 1])
        bitmap[at] |= bit * np.uint64(values[np.uintp(pixels[index, 2])] >= THRESHOLD)


@borrowing_kernel
def paint_ridges(
    row_starts: NDArray[np.intp],
    columns: NDArray[np.uint32],
    labels: NDArray[np.uint32],
    values: NDArray[Any],
    rows: NDArray[Any],
) -> None:
    for row in range(len(rows)):
        for ridge in range(np.uintp(row_starts[row]), np.uintp(row_starts[row + 1])):
            rows[row, columns[ridge]] = values[labels[ridge]]
