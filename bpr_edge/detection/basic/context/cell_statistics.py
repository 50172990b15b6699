"""The first pass: what each cell of the grid holds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.planes import MIDDLE_GREY
from bpr_edge.kernels.compiling import borrowing_step, kernel, shared_step
from bpr_edge.kernels.layers import BATCH
from bpr_edge.kernels.simd import (
    Simd,
    absolute,
    is_whole,
    lanes_of,
    larger,
    largest,
    load,
    smaller,
    spread_like,
    total,
    where,
)

from .grid import CELL, GUTTER, cell_count, cell_start

# (measure, cell). Cells come row after row, with the grid's gutters, and then a spare batch.
Cells = NDArray[np.float32]

# Means over a cell's pixels, in the image's levels. In colour, a cell is its plane of the widest range.
(
    DATA,  # The share of the cell that is not missing.
    SLOPE,  # |dx| + |dy|
    PEAK,  # The largest slope.
    WIDE_SLOPE,  # The slope over twice the distance, which blur and coarse grain raise.
    TWIST,  # |dxx·dyy|, which noise raises, and ramps and upright edges leave at zero.
    IMPULSE,  # How far a pixel lies beyond all eight of its neighbours.
    FLAT,  # The share of pixels with no slope at all: most, in a drawing.
    RANGE,
    LEAN,  # How far the middle of the range lies above the mean: below 0 for dark marks on a light ground.
    TONE,  # The mean brightness.
) = range(10)
_MEASURES = 10
_NO_SLOPE = 2e-4  # Above the rounding of float32, on values up to 256.


@shared_step
def empty_cells(height: int, width: int) -> Cells:
    return np.zeros((_MEASURES, cell_count(height) * (cell_count(width) + GUTTER) + BATCH), np.float32)


@shared_step
def cell_margin(width: int, spacing: int) -> int:
    """What the planes need all round."""
    return 2 * spacing + max(CELL - width, 0)


@kernel
def measure_cells(
    planes: NDArray[Any],
    height: int,
    width: int,
    spacing: int,
    first: int,
    stop: int,
    cells: Cells,
) -> None:
    """Measure some rows of cells, in planes that hold just those and a margin."""
    flat, (_, rows, stride) = planes.reshape(-1), planes.shape
    margin, columns = cell_margin(width, spacing), cell_count(width)
    apart = 1 if is_whole(flat) else spacing
    for cell_row in range(first, stop):
        top = cell_start(cell_row, height) - cell_start(first, height) + margin
        for column in range(columns):
            at = top * stride + cell_start(column, width) + margin
            brightness = tones = _tones(flat, at, stride)
            busiest = at
            for other in range(at + rows * stride, len(flat), rows * stride):
                found = _tones(flat, other, stride)
                if _extent(flat, other, stride, found) > _extent(flat, busiest, stride, tones):
                    busiest, tones = other, found
            high, low, mean = tones
            cell = np.uintp(cell_row * (columns + GUTTER) + column)
            slopes = _slopes(flat, busiest, stride, apart)
            if slopes[DATA]:
                for measure in range(RANGE):
                    cells[measure, cell] = slopes[measure]
                cells[RANGE, cell], cells[LEAN, cell] = high - low, (high + low) / np.float32(2) - mean
                cells[TONE, cell] = brightness[2] + np.float32(MIDDLE_GREY * (is_whole(flat)))


@borrowing_step
def _extent(flat: NDArray[Any], corner: int, stride: int, tones: tuple) -> float:
    """A cell's range, and a little for a step along its side, which leaves that at zero."""
    above, below, far = corner - stride - 1, corner + CELL * stride - 1, CELL + 1
    return (
        tones[0]
        - tones[1]
        + (abs(flat[above] - flat[below + far]) + abs(flat[below] - flat[above + far])) / 16
    )


@borrowing_step
def _tones(flat: NDArray[Any], corner: int, stride: int) -> tuple:
    """The highest, lowest and mean value of a cell."""
    highest, lowest = spread_like(flat, -1000), spread_like(flat, 1000)
    count = summed = spread_like(flat, 0)
    for strip in range(corner, corner + CELL, lanes_of(flat)):
        for row in range(CELL):
            own = load(flat, strip + row * stride)
            highest, lowest = larger(own, highest), smaller(own, lowest)
            count, summed = where(own == own, count + 1, count), where(own == own, summed + own, summed)
    return largest(highest), -largest(0 - lowest), total(summed) / max(total(count), np.float32(1))


@borrowing_step
def _slopes(flat: NDArray[Any], corner: int, stride: int, apart: int) -> tuple:
    """The measures before `RANGE`. Sums of 16 rows of bytes stay within 16 bits."""
    count = slopes = peak = wide_slopes = twists = impulses = sloping = spread_like(flat, 0)
    down = apart * stride
    for strip in range(corner, corner + CELL, lanes_of(flat)):
        # Two loops, since the values of both would not fit in the registers.
        for row in range(CELL):
            at = strip + row * stride
            slope, wide_slope = _slope(flat, at, apart, down), _slope(flat, at, 2 * apart, 2 * down)
            known = (slope == slope) & (wide_slope == wide_slope)
            slope = where(known, slope, 0)
            count, slopes, peak = where(known, count + 1, count), slopes + slope, larger(slope, peak)
            wide_slopes = wide_slopes + where(known, wide_slope, 0)
            sloping = sloping + where(slope > _NO_SLOPE, 1, 0)
        middle, below = _row(flat, strip - down, apart), _row(flat, strip, apart)
        for row in range(CELL):
            at = strip + row * stride
            if apart > 1:
                middle, below = _row(flat, at - down, apart), _row(flat, at, apart)
            above, middle, below = middle, below, _row(flat, at + down, apart)
            twist = absolute((above[1] - middle[1]) - (middle[1] - below[1]))
            high, low = (
                larger(larger(above[4], middle[2]), below[4]),
                smaller(smaller(above[5], middle[3]), below[5]),
            )
            impulse = larger(larger(middle[0] - high, low - middle[0]), 0)
            twists, impulses = (
                twists + where(twist == twist, twist, 0),
                impulses + where(twist == twist, impulse, 0),
            )
    pixels = total(count)
    each = np.float32(1) / max(pixels, np.float32(1))
    return (
        pixels / np.float32(CELL * CELL),
        total(slopes) * each,
        largest(peak),
        total(wide_slopes) * each,
        total(twists) * each,
        total(impulses) * each,
        (pixels - total(sloping)) * each,
    )


@borrowing_step
def _slope(flat: NDArray[Any], at: int, across: int, down: int) -> Simd:
    dx, dy = load(flat, at + across) - load(flat, at - across), load(flat, at + down) - load(flat, at - down)
    return absolute(dx) + absolute(dy)


@borrowing_step
def _row(flat: NDArray[Any], at: int, apart: int) -> tuple:
    """A window's row: its middle, its second difference, its brighter and darker end, and its extremes."""
    west, own, east = load(flat, at - apart), load(flat, at), load(flat, at + apart)
    high, low = larger(west, east), smaller(west, east)
    return own, (west - own) - (own - east), high, low, larger(high, own), smaller(low, own)
