"""The first pass: what each cell of the coarse grid holds."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.stages.smoothing import (
    Band,
    Denoising,
    Smoother,
    plan_smoothing,
    read_band,
    smooth_row,
)
from bpr_edge.kernels.bands import BAND_PIXELS, cut, share
from bpr_edge.kernels.compiling import borrowing_kernel, step
from bpr_edge.kernels.rings import Memory, Ring, first_aligned, row_at
from bpr_edge.kernels.simd import (
    SIMD_WIDTH,
    Simd,
    absolute,
    larger,
    largest,
    load,
    multiply_add,
    smaller,
    spread,
    total,
    where,
)

from .grid import CELL, Axis, axis
from .jpeg_blocks import Steps, block_step, count_steps

Cells = NDArray[np.float32]

# The planes of `Cells`: means over a cell's pixels, taken from the 3×3 window around each.
(
    DATA,  # The share of the cell that is not missing.
    ACTIVITY,  # |dx| + |dy|
    ENERGY,  # The square of that.
    MEAN_DX,  # Strokes and noise leave these two near zero; steps and shading do not.
    MEAN_DY,
    VARIANCE,
    SKEW,  # The third central moment.
    HIGHEST,
    LOWEST,
    # The rest describe the image as a whole, so only some cells are examined for them.
    EXAMINED,  # Like DATA, but 0 for the others, whose further planes are not set.
    TWIST,  # |dxx·dyy|, which ramps and upright edges leave at zero.
    TWIST_ENERGY,  # The square of that.
    BEND_ENERGY,  # (dxx + dyy)², which blur takes away.
    ISOTROPY,  # 1 if the slopes point every way, as in noise; 0 if all along one line, as in stripes.
    LEVEL_SHARE,  # The share of pixels with next to no slope: most, in a drawing of flat tones.
    IMPULSE_ENERGY,  # The square of how far a pixel lies beyond all eight of its neighbours.
) = range(16)
_MEASURES = 16
_STRIPS = CELL // SIMD_WIDTH
_NEXT_TO_NO_SLOPE = 1 / 32  # Of the cell's activity.


class CellStatistics(NamedTuple):
    cells: Cells  # (measure, row, column). In colour, a cell is its busiest plane.
    block_step: float  # Not looked for after smoothing, and then 0.


def measure_cells(image: SourceImage, denoising: Denoising, threads: int) -> CellStatistics:
    """Measure the image as it is after some denoising."""
    down, across = axis(image.height), axis(image.width)
    cells = np.empty((_MEASURES, len(down.starts), len(across.starts)), np.float32)
    plan, size = _plan((image.height, image.width, image.channels), image.values.has_missing, denoising)
    spacing = denoising.spacing

    def measure_band(cell_rows: tuple[int, int]) -> Steps | None:
        first, stop = cell_rows
        top, last_top = down.starts.item(first), down.starts.item(stop - 1)
        band = read_band(image, denoising, top - spacing, last_top + CELL + spacing + 1)
        _measure_band(np.zeros(size, np.float32), plan, band, spacing, down, across, first, stop, cells)
        bottom = down.starts.item(stop) if stop < len(down.starts) else image.height
        return None if denoising.sigma else count_steps(image, band, top, bottom)

    rows = max(BAND_PIXELS // image.width, 8 * denoising.reach, 4 * CELL)
    steps = share(measure_band, cut(len(down.starts), rows // CELL, threads), threads)
    counted = [part for part in steps if part is not None]
    return CellStatistics(cells, block_step(sum(counted[1:], counted[0])) if counted else 0.0)


@lru_cache(maxsize=32)
def _plan(shape: tuple[int, int, int], has_missing: bool, denoising: Denoising) -> tuple[Smoother, int]:
    margin = denoising.spacing + max(CELL - shape[1], 0)
    plan, layout = plan_smoothing(shape, has_missing, denoising, CELL + 2 * denoising.spacing, margin)
    return plan, layout.size


@borrowing_kernel
def _measure_band(
    memory: Memory,
    plan: Smoother,
    band: Band,
    spacing: int,
    down: Axis,
    across: Axis,
    first: int,
    stop: int,
    cells: Cells,
) -> None:
    memory = memory[first_aligned(memory) :]
    first_wanted = down.starts[first] - spacing
    row = first_wanted - 2 * plan.reach
    for cell_row in range(first, stop):
        top = down.starts[cell_row]
        while row < top + CELL + spacing:
            smooth_row(memory, plan, band, row, first_wanted)
            row += 1
        for column in range(len(across.starts)):
            left, cell = across.starts[column], (np.uintp(cell_row), np.uintp(column))
            busiest, shift = _busiest_plane(memory, plan, top, left, spacing) if plan.planes > 1 else (0, 0.0)
            walk = _Walk(plan.smooth, busiest, top, left, spacing)
            found = _measure(memory, walk, plan.has_missing)
            for measure in range(EXAMINED):
                cells[measure][cell] = found[measure]
            cells[HIGHEST][cell], cells[LOWEST][cell] = found[HIGHEST] + shift, found[LOWEST] + shift
            cells[EXAMINED][cell] = 0
            if down.examined[cell_row] and across.examined[column]:
                finer = _examine(memory, walk, found[ACTIVITY])
                for measure in range(_MEASURES - EXAMINED):
                    cells[EXAMINED + measure][cell] = finer[measure]


class _Walk(NamedTuple):
    """Where a cell lies in the smoothed rows."""

    ring: Ring
    plane: int
    top: int
    left: int
    spacing: int


@step
def _row(walk: _Walk, offset: int) -> int:
    return row_at(walk.ring, walk.top + offset, walk.plane) + walk.left


@step
def _strip(cell: _Walk, index: int) -> _Walk:
    """One of the cell's strips of `SIMD_WIDTH` columns."""
    return _Walk(cell.ring, cell.plane, cell.top, cell.left + index * SIMD_WIDTH, cell.spacing)


@step
def _busiest_plane(memory: Memory, plan: Smoother, top: int, left: int, spacing: int) -> tuple[int, float]:
    """The plane with the widest range in the cell, and what moves its levels to the cell's brightness."""
    busiest, widest, brightness, shift = 0, 0.0, 0.0, 0.0
    for plane in range(plan.planes):
        walk = _Walk(plan.smooth, plane, top, left, spacing)
        highest, lowest = spread(-np.inf), spread(np.inf)
        for offset in range(CELL):
            for part in range(0, CELL, SIMD_WIDTH):
                own = load(memory, _row(walk, offset) + part)
                highest, lowest = larger(own, highest), smaller(own, lowest)
        high, low = largest(highest), -largest(0 - lowest)
        if plane == 0:
            brightness = (high + low) / 2
        if high - low > widest:
            busiest, widest, shift = plane, high - low, brightness - (high + low) / 2
    return busiest, shift


@step
def _slopes(memory: Memory, walk: _Walk, offset: int) -> tuple[Simd, Simd]:
    at, above, below = (
        _row(walk, offset),
        _row(walk, offset - walk.spacing),
        _row(walk, offset + walk.spacing),
    )
    return load(memory, at + walk.spacing) - load(memory, at - walk.spacing), load(memory, below) - load(
        memory, above
    )


@step
def _measure(memory: Memory, cell: _Walk, has_missing: bool) -> tuple:
    # Moments are taken about a value of the cell's own, or float32 would lose them.
    origin = memory[np.uintp(_row(cell, 0))]
    origin = origin if origin == origin else np.float32(0)
    across = down = activity = energy = first = second = third = spread(0)
    count, highest, lowest = spread(CELL * _STRIPS), spread(-np.inf), spread(np.inf)
    # Each descent takes every `spacing`-th row of a strip, so that a row is loaded once for three windows.
    for descent in range(_STRIPS * cell.spacing):
        walk, start = _strip(cell, descent % _STRIPS), descent // _STRIPS
        at = _row(walk, start)
        north, own = load(memory, _row(walk, start - walk.spacing)), load(memory, at)
        offset = start
        while offset < CELL:
            offset += walk.spacing
            below = _row(walk, offset)
            south = load(memory, below)
            dx, dy = load(memory, at + walk.spacing) - load(memory, at - walk.spacing), south - north
            level = own - origin
            if has_missing:
                whole = (dx == dx) & (dy == dy) & (level == level)
                dx, dy, level = where(whole, dx, 0), where(whole, dy, 0), where(whole, level, 0)
                count = where(whole, count, count - 1)
            slope = absolute(dx) + absolute(dy)
            across, down, activity = across + dx, down + dy, activity + slope
            energy = multiply_add(slope, slope, energy)
            first, second = first + level, multiply_add(level, level, second)
            third = multiply_add(level * level, level, third)
            highest, lowest = larger(own, highest), smaller(own, lowest)
            at, north, own = below, own, south
    share, each = _counted(count)
    mean, square = total(first) * each, total(second) * each
    return (
        share,
        total(activity) * each,
        total(energy) * each,
        total(across) * each,
        total(down) * each,
        max(square - mean * mean, np.float32(0)),
        total(third) * each - mean * (np.float32(3) * square - np.float32(2) * mean * mean),
        largest(highest),
        -largest(0 - lowest),
    )


@step
def _examine(memory: Memory, cell: _Walk, activity: float) -> tuple:
    count = twist = twist_energy = bend_energy = impulse_energy = xx = xy = yy = level = spread(0)
    for index in range(_STRIPS * CELL):
        walk, offset = _strip(cell, index % _STRIPS), index // _STRIPS
        north, above_dxx, above_high, above_low = _three(memory, walk, offset - walk.spacing)
        south, below_dxx, below_high, below_low = _three(memory, walk, offset + walk.spacing)
        own, dxx, high, low = _three(memory, walk, offset)
        twisted = absolute(multiply_add(dxx, -2, above_dxx + below_dxx))
        bent = dxx + multiply_add(own, -2, north + south)
        high = larger(larger(larger(north, south), larger(above_high, below_high)), high)
        low = smaller(smaller(smaller(north, south), smaller(above_low, below_low)), low)
        speck = larger(larger(own - high, low - own), 0)
        whole = twisted == twisted  # It draws on all nine pixels, so it is NaN if any is missing.
        count, twist = where(whole, count + 1, count), where(whole, twist + twisted, twist)
        dx, dy = _slopes(memory, walk, offset)
        xx, xy, yy = _add(whole, dx, dx, xx), _add(whole, dx, dy, xy), _add(whole, dy, dy, yy)
        level = where(absolute(dx) + absolute(dy) < activity * _NEXT_TO_NO_SLOPE, level + 1, level)
        twist_energy = _add(whole, twisted, twisted, twist_energy)
        bend_energy, impulse_energy = (
            _add(whole, bent, bent, bend_energy),
            _add(whole, speck, speck, impulse_energy),
        )
    share, each = _counted(count)
    return (
        share,
        total(twist) * each,
        total(twist_energy) * each,
        total(bend_energy) * each,
        _isotropy(total(xx), total(xy), total(yy)),
        total(level) * each,
        total(impulse_energy) * each,
    )


@step
def _isotropy(xx: float, xy: float, yy: float) -> np.float32:
    return np.float32(4 * (xx * yy - xy * xy) / ((xx + yy) ** 2 + 1e-30))


@step
def _three(memory: Memory, walk: _Walk, offset: int) -> tuple[Simd, Simd, Simd, Simd]:
    """One row of a window: its middle, its second difference, and its brighter and darker end."""
    at = _row(walk, offset)
    west, own, east = load(memory, at - walk.spacing), load(memory, at), load(memory, at + walk.spacing)
    return own, multiply_add(own, -2, west + east), larger(west, east), smaller(west, east)


@step
def _add(mask: Simd, left: Simd, right: Simd, so_far: Simd) -> Simd:
    return where(mask, multiply_add(left, right, so_far), so_far)


@step
def _counted(count: Simd) -> tuple:
    """The share of a cell that was counted, and the weight of one pixel in a mean."""
    pixels = total(count)
    return pixels / np.float32(CELL * CELL), np.float32(1) / max(pixels, np.float32(1))
