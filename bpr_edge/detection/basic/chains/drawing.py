"""Drawing chains, each with its own value."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.basic.window_scan import Band, profile_margin
from bpr_edge.detection.stages.hysteresis import THRESHOLD
from bpr_edge.kernels.bitmap import MARGIN, Bitmap, place
from bpr_edge.kernels.compiling import borrowing_kernel, kernel
from bpr_edge.kernels.layers import Floats
from bpr_edge.kernels.powers import exp2
from bpr_edge.kernels.shuffles import bytes_from
from bpr_edge.kernels.simd import WORD

# Log odds that double a ridge's value. The bytes then span odds from about 1 in 150 to 200 to 1.
_ODDS_AN_OCTAVE = 1.6


@kernel
def ridge_values(odds: Floats, eagerness: float) -> Floats:
    """From 1 to 255, and `THRESHOLD` where the odds, helped by the eagerness, are even. Chain 0 has 0."""
    values = np.empty(len(odds), np.float32)
    for chain in range(len(odds)):
        value = np.float32(THRESHOLD) * exp2(
            (odds[chain] + np.float32(eagerness)) * np.float32(1 / _ODDS_AN_OCTAVE)
        )
        values[chain] = min(max(value, np.float32(1)), np.float32(255))
    values[0] = 0
    return values


@kernel
def draw_chains(
    spots: NDArray[np.uint32],
    labels: NDArray[np.uint32],
    values: Floats,
    band: Band,
    stride: int,
    bitmap: Bitmap,
) -> None:
    """Fill a band's rows with the chains whose value reaches the threshold."""
    margin, rows, kept = profile_margin(band.spacing), band.bottom - band.top, np.empty(len(values), np.uint8)
    for chain in range(len(values)):
        kept[chain] = values[chain] >= THRESHOLD
    plane, words = np.zeros((rows + 2 * margin) * stride + WORD, np.uint8), bitmap.shape[1] - 2
    for ridge in range(len(labels)):
        plane[spots[ridge]] = kept[labels[ridge]]
    for row in range(rows):
        own, start = np.uintp(band.top + row + MARGIN), (row + margin) * stride + margin
        for word in range(words):
            bitmap[own, np.uintp(word + 1)] = bytes_from(plane, start + word * WORD, 1)
        bitmap[own, words] &= ~np.uint64(0) >> np.uint64(-band.width % WORD)


@borrowing_kernel
def draw_parts(pixels: NDArray[np.uint32], values: Floats, band: Band, stride: int, bitmap: Bitmap) -> None:
    """Add those of a band's (spot, part) whose value reaches the threshold."""
    margin = profile_margin(band.spacing)
    row, start = band.top, margin * stride + margin
    for index in range(len(pixels)):
        while pixels[index, 0] >= start + stride:
            row, start = row + 1, start + stride
        at, bit = place(row, pixels[index, 0] - start)
        bitmap[at] |= bit * np.uint64(values[pixels[index, 1]] >= THRESHOLD)


@borrowing_kernel
def paint_chains(
    row_starts: NDArray[np.intp],
    spots: NDArray[np.uint32],
    labels: NDArray[np.uint32],
    values: NDArray[Any],
    margin: int,
    stride: int,
    rows: NDArray[Any],
) -> None:
    for row in range(len(rows)):
        start = np.uintp((row + margin) * stride + margin)
        for ridge in range(np.uintp(row_starts[row + 1]), np.uintp(row_starts[row + 2])):
            rows[row, spots[ridge] - start] = values[labels[ridge]]
