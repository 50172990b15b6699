"""What the cells say about the image as a whole.

No small part of it decides: these are quantiles, and means of capped values, that leave out frames and fills.
"""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import borrowing_step, kernel, step
from bpr_edge.kernels.layers import Floats
from bpr_edge.kernels.powers import log2, rough_log2
from bpr_edge.kernels.simd import SIMD_WIDTH, absolute, clipped, load, smaller, spread, total, where

from .cell_statistics import DATA, FLAT, IMPULSE, LEAN, PEAK, RANGE, SLOPE, TONE, TWIST, WIDE_SLOPE, Cells
from .grid import CELL, GUTTER, cell_count, cell_start

# The first of the statistics are ratios, for the networks. The rest are in the image's levels.
RATIOS = 24
(
    CONTRAST,  # The peak slope of a typical strong cell. The ratios are taken to it.
    CAP,  # No cell counts for more than this peak slope.
    GROUND,  # The usual brightness.
    POLARITY,  # -1 if all marks are darker than their ground, 1 if all are brighter.
    LEVEL,  # The step of its banding, or 0 if it can have none.
    NOISE,  # A standard deviation.
) = range(RATIOS, RATIOS + 6)
TINY = np.float32(1e-9)
# Ratios are logarithms, held within this many octaves.
OCTAVES = 8

# What the cells of a frame or a fill count for. In a drawing, that is all of them.
_FRAME_WEIGHT = np.float32(0.01)
# Histograms are indexed by the leading bits of a float32: 4 bins an octave, from 2^-20 to 2^12.
_BIN_SHIFT, _FIRST_BIN, _BINS = 21, (127 - 20) * 4, 128
_NOISE_TWIST = 4.79  # Of white noise with a deviation of 1.
# Steps of one level are banding only in a gradient, and that has more of them than this. A mask has one.
_BANDS = 3.5
_SHARES = (0.1, 0.5, 0.75, 0.97, 0.995)
_CAPPED_FROM, _ABOVE_CAPPED = 3, 1.5


@kernel
def image_statistics(
    cells: Cells, height: int, width: int, level: float, scale: float
) -> tuple[Floats, Floats]:
    """The statistics, and each cell's weight in them. `level` is one 8-bit step, or 0 if there is none."""
    weights = _weights(cells, height, width)
    histograms, everything = np.zeros((4, _BINS), np.float32), TINY
    darkest, brightest = np.float32(np.inf), np.float32(-np.inf)
    for cell in range(len(weights)):
        everything += weights[cell]
        if weights[cell] and cells[PEAK, cell]:
            middle, half = cells[TONE, cell] + cells[LEAN, cell], cells[RANGE, cell] / np.float32(2)
            darkest, brightest = min(darkest, middle - half), max(brightest, middle + half)
            histograms[0, _bin(cells[PEAK, cell])] += weights[cell]
            histograms[1, _bin(cells[SLOPE, cell])] += weights[cell]
            histograms[2, _bin(cells[TWIST, cell])] += weights[cell]
            histograms[3, min(max(int(cells[TONE, cell]) >> 1, 0), _BINS - 1)] += weights[cell]
    for histogram in histograms:
        for index in range(1, _BINS):
            histogram[index] += histogram[index - 1]
    level *= brightest - darkest > _BANDS * level
    found = np.empty(NOISE + 1, np.float32)
    for index, share in enumerate(_SHARES):
        found[index] = _quantile(histograms[0], share)
    for index in range(2):
        found[5 + index], found[7 + index] = (
            _quantile(histograms[1], _SHARES[index]),
            _quantile(histograms[2], _SHARES[index]),
        )
    found[CAP], found[NOISE] = (
        _ABOVE_CAPPED * found[_CAPPED_FROM],
        _quantile(histograms[2], 0.25) / _NOISE_TWIST,
    )
    found[GROUND], found[LEVEL], found[9] = 2 * _rank(histograms[3], 0.5), level, level
    _add_means(cells, weights, found)
    for index in range(12):
        found[index] = min(max(float(log2(found[index] / found[CONTRAST] + TINY)), -OCTAVES), OCTAVES)
    found[21], found[22] = histograms[0, -1] / everything, abs(found[POLARITY])
    # Noise leaves next to no pixel without a slope. The corners of a clean drawing only look like it.
    found[NOISE] *= max(1 - 2 * found[15], 0) * found[21]
    found[23] = log2(np.float32(scale))
    return found, weights


@borrowing_step
def _add_means(cells: Cells, weights: Floats, found: Floats) -> None:
    """Means over all cells that are not flat, and over the strong ones, weighed by their squared peak."""
    plain = peaks = strong = slopes = offset = spreading = lean = lean_size = spread(0)
    blur = strong_blur = rough = strong_rough = strong_peaks = impulse = strong_impulse = spread(0)
    flat = strong_flat = spread(0)
    cap = found[CAP]
    for at in range(0, len(weights) - SIMD_WIDTH, SIMD_WIDTH):
        peak, slope = smaller(load(cells[PEAK], at), cap), load(cells[SLOPE], at) + TINY
        weight = where(peak > 0, load(weights, at), 0)
        emphasis = weight * peak * peak
        plain, peaks, strong = plain + weight, peaks + weight * peak, strong + emphasis
        slopes = slopes + weight * smaller(slope, cap)
        off_ground = clipped(load(cells[TONE], at) - found[GROUND], -cap, cap)
        offset, spreading = offset + weight * off_ground, spreading + weight * absolute(off_ground)
        own = weight * clipped(load(cells[LEAN], at), -cap, cap)
        lean, lean_size = lean + own, lean_size + absolute(own)
        own = smaller(load(cells[WIDE_SLOPE], at) / slope, 3)
        blur, strong_blur = blur + weight * own, strong_blur + emphasis * own
        own = smaller(load(cells[TWIST], at) / slope, 4)
        rough, strong_rough = rough + weight * own, strong_rough + emphasis * own
        own = smaller(8 * load(cells[IMPULSE], at) / slope, 4)
        impulse, strong_impulse = impulse + weight * own, strong_impulse + emphasis * own
        own = load(cells[FLAT], at)
        flat, strong_flat = flat + weight * own, strong_flat + emphasis * own
        strong_peaks = strong_peaks + emphasis * rough_log2(load(cells[PEAK], at) / slope + 1)
    each, each_strong = np.float32(1) / (total(plain) + TINY), np.float32(1) / (total(strong) + TINY * TINY)
    found[CONTRAST] = total(strong) / (total(peaks) + TINY * TINY) + TINY
    found[GROUND] += total(offset) * each
    found[POLARITY] = total(lean) / (total(lean_size) + TINY)
    found[10], found[11] = total(slopes) * each, total(spreading) * each
    for index, summed in enumerate((blur, rough, impulse, flat)):
        found[12 + index] = total(summed) * each
    for index, summed in enumerate((strong_blur, strong_rough, strong_impulse, strong_flat, strong_peaks)):
        found[16 + index] = total(summed) * each_strong


@step
def _weights(cells: Cells, height: int, width: int) -> Floats:
    """A frame or a fill leaves cells that are wholly flat. They count for little, as do those near them."""
    rows, columns = cell_count(height), cell_count(width)
    stride, size = columns + GUTTER, cells.shape[1]
    is_flat, is_beside = np.zeros(size + 4, np.uint8), np.zeros(size + 4 * stride, np.uint8)
    data, ranges, own, beside = cells[DATA], cells[RANGE], is_flat[2:], is_beside[2 * stride :]
    for cell in range(size):
        own[cell] = (data[cell] > 0) & (ranges[cell] == 0)
    for cell in range(size):
        beside[cell] = (
            is_flat[cell] | is_flat[cell + 1] | is_flat[cell + 2] | is_flat[cell + 3] | is_flat[cell + 4]
        )
    weights = np.empty(size, np.float32)
    for cell in range(size):
        weights[cell] = data[cell] * _FRAME_WEIGHT
    # A thin frame lies in the outermost cells, and in any that overlap those.
    top, left = 1 + (cell_start(1, height) < CELL), 1 + (cell_start(1, width) < CELL)
    for row in range(top, rows - top):
        for cell in range(np.uintp(row * stride + left), np.uintp(row * stride + columns - left)):
            is_near = np.uint8(0)
            for near in range(5):
                is_near |= is_beside[cell + np.uintp(near * stride)]
            weights[cell] = weights[cell] if is_near else data[cell]
    return weights


@borrowing_step
def _bin(value: float) -> int:
    return min(max(int(np.float32(value).view(np.int32) >> _BIN_SHIFT) - _FIRST_BIN, 0), _BINS - 1)


@borrowing_step
def _rank(cumulative: NDArray[np.float32], share: float) -> float:
    """The place, in bins, with this share of the weight below it."""
    wanted, index = share * cumulative[-1], 0
    for bit in (64, 32, 16, 8, 4, 2, 1):
        index += bit * (cumulative[index + bit - 1] < wanted)
    below = cumulative[index - 1] if index else 0.0
    return index + (wanted - below) / (cumulative[index] - below + TINY)


@borrowing_step
def _quantile(cumulative: NDArray[np.float32], share: float) -> np.float32:
    return np.int32((_FIRST_BIN + _rank(cumulative, share)) * 2**_BIN_SHIFT).view(np.float32)
