"""The first pass: what each cell of the coarse grid holds."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from bpr_edge.compiled import borrowing_kernel, step

from .bands import BAND_PIXELS, cut, share
from .grid import CELL, axis
from .lanes import Lanes, absolute, larger, largest, load, multiply_add, smaller, spread, total, where
from .picture import Picture
from .rings import Memory, first_aligned, row_at
from .smoothing import Band, Denoising, Smoother, plan_smoothing, read_band, smooth_row

Cells = NDArray[np.float32]

# The planes of `Cells`: means over a cell's pixels, taken from the 3×3 window around each.
(
    DATA,  # The share of the cell that is not missing.
    ACTIVITY,  # |dx| + |dy|
    ENERGY,  # The square of that.
    RAMP,  # The length of the mean (dx, dy), which strokes and noise leave near zero.
    TWIST,  # |dxx·dyy|, which ramps and upright edges leave at zero.
    TWIST_ENERGY,  # The square of that.
    BEND_ENERGY,  # (dxx + dyy)², which blur takes away.
    SPECK_ENERGY,  # The square of how far a pixel lies beyond all eight of its neighbours.
    VARIANCE,
    SKEW,  # The third central moment.
    HIGHEST,
    LOWEST,
) = range(12)
_MEASURES = 12


def survey(picture: Picture, denoising: Denoising, threads: int) -> Cells:
    """Measure the denoised picture, as (measure, row, column). In colour, a cell is its busiest plane."""
    tops, lefts = axis(picture.height).starts, axis(picture.width).starts
    cells = np.empty((_MEASURES, len(tops), len(lefts)), np.float32)
    plan, size = _plan(
        (picture.height, picture.width, picture.channels), picture.values.has_missing, denoising
    )
    spacing = denoising.spacing

    def survey_band(rows: tuple[int, int]) -> None:
        first, stop = rows
        band = read_band(picture, denoising, int(tops[first]) - spacing, int(tops[stop - 1]) + CELL + spacing)
        _survey_band(np.zeros(size, np.float32), plan, band, spacing, tops, lefts, first, stop, cells)

    rows = max(BAND_PIXELS // picture.width, 8 * denoising.reach, 4 * CELL)
    share(survey_band, cut(len(tops), rows // CELL, threads), threads)
    return cells


@lru_cache(maxsize=32)
def _plan(shape: tuple[int, int, int], has_missing: bool, denoising: Denoising) -> tuple[Smoother, int]:
    margin = denoising.spacing + max(CELL - shape[1], 0)
    plan, layout = plan_smoothing(shape, has_missing, denoising, CELL + 2 * denoising.spacing, margin)
    return plan, layout.size


@borrowing_kernel
def _survey_band(
    memory: Memory,
    plan: Smoother,
    band: Band,
    spacing: int,
    tops: NDArray[np.intp],
    lefts: NDArray[np.intp],
    first: int,
    stop: int,
    cells: Cells,
) -> None:
    memory = memory[first_aligned(memory) :]
    first_wanted = tops[first] - spacing
    row = first_wanted - 2 * plan.reach
    for cell_row in range(first, stop):
        top = tops[cell_row]
        while row < top + CELL + spacing:
            smooth_row(memory, plan, band, row, first_wanted)
            row += 1
        for plane in range(plan.planes):
            for column in range(len(lefts)):
                found = _measure_cell(memory, plan, plane, top, lefts[column], spacing)
                if plane == 0 or found[ENERGY] > cells[ENERGY, cell_row, column]:
                    for measure in range(_MEASURES):
                        cells[measure, cell_row, column] = found[measure]


@step
def _measure_cell(memory: Memory, plan: Smoother, plane: int, top: int, left: int, spacing: int) -> tuple:
    ring = plan.smooth
    wrap = ring.rows * ring.stride
    end = row_at(ring, 0, plane) + left + wrap
    # Moments are taken about a value of the cell's own, or float32 would lose them.
    origin = memory[row_at(ring, top, plane) + left]
    origin = origin if origin == origin else np.float32(0)
    count = across = down = activity = energy = twist = twist_energy = bend_energy = speck_energy = spread(0)
    first = second = third = spread(0)
    highest, lowest = spread(-np.inf), spread(np.inf)
    # Each walk keeps two rows in registers. With a spacing above 1, several walks interleave.
    for start in range(top, top + min(spacing, CELL)):
        at = row_at(ring, start - spacing, plane) + left
        above = _three(memory, at, spacing)
        at = row_at(ring, start, plane) + left
        middle = _three(memory, at, spacing)
        for _ in range(start, top + CELL, spacing):
            at += spacing * ring.stride
            at -= wrap * (at >= end)
            below = _three(memory, at, spacing)
            own, dx, dxx, brighter, darker = middle
            dy, ends = below[0] - above[0], below[0] + above[0]
            twisted = absolute(multiply_add(dxx, -2, above[2] + below[2]))
            bent = dxx + multiply_add(own, -2, ends)
            brighter = larger(larger(larger(above[0], above[3]), larger(below[0], below[3])), brighter)
            darker = smaller(smaller(smaller(above[0], above[4]), smaller(below[0], below[4])), darker)
            speck = larger(larger(own - brighter, darker - own), 0)
            slope, level = absolute(dx) + absolute(dy), own - origin
            whole = twisted == twisted  # It draws on all nine pixels, so it is NaN if any is missing.
            count = where(whole, count + 1, count)
            across, down = where(whole, across + dx, across), where(whole, down + dy, down)
            activity, energy = where(whole, activity + slope, activity), _add(whole, slope, slope, energy)
            twist, twist_energy = (
                where(whole, twist + twisted, twist),
                _add(whole, twisted, twisted, twist_energy),
            )
            bend_energy, speck_energy = (
                _add(whole, bent, bent, bend_energy),
                _add(whole, speck, speck, speck_energy),
            )
            first, second = where(whole, first + level, first), _add(whole, level, level, second)
            third = _add(whole, level * level, level, third)
            highest, lowest = larger(own, highest), smaller(own, lowest)
            above, middle = middle, below
    pixels = total(count)
    each = np.float32(1) / max(pixels, np.float32(1))
    mean, square = total(first) * each, total(second) * each
    mean_dx, mean_dy = total(across) * each, total(down) * each
    return (
        pixels / np.float32(CELL * CELL),
        total(activity) * each,
        total(energy) * each,
        np.sqrt(mean_dx * mean_dx + mean_dy * mean_dy),
        total(twist) * each,
        total(twist_energy) * each,
        total(bend_energy) * each,
        total(speck_energy) * each,
        max(square - mean * mean, np.float32(0)),
        total(third) * each - mean * (np.float32(3) * square - np.float32(2) * mean * mean),
        largest(highest),
        -largest(0 - lowest),
    )


@step
def _three(memory: Memory, at: int, spacing: int) -> tuple[Lanes, Lanes, Lanes, Lanes, Lanes]:
    """One row of a window: its middle, first and second difference, and its brighter and darker end."""
    west, own, east = load(memory, at - spacing), load(memory, at), load(memory, at + spacing)
    return own, east - west, multiply_add(own, -2, west + east), larger(west, east), smaller(west, east)


@step
def _add(mask: Lanes, left: Lanes, right: Lanes, so_far: Lanes) -> Lanes:
    return where(mask, multiply_add(left, right, so_far), so_far)
