"""The second pass, fused over rows: smooth, test each window against the cover, suppress non-maxima.

Every window is projected on the spheres' centres. The rest of the work is spent only on the runs of pixels
in which some projection reaches the threshold.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.stages.hysteresis import THRESHOLD
from bpr_edge.detection.stages.nms import is_maximum
from bpr_edge.detection.stages.smoothing import (
    Band,
    Denoising,
    Smoother,
    plan_smoothing,
    read_band,
    smooth_row,
)
from bpr_edge.kernels.compiling import borrowing_kernel, step
from bpr_edge.kernels.rings import Memory, Ring, first_aligned, mirror_margins, round_up, row_at
from bpr_edge.kernels.simd import (
    SIMD_WIDTH,
    WORD,
    Simd,
    any_lane,
    larger,
    load,
    multiply_add,
    smaller,
    spread,
    store,
    where,
)
from bpr_edge.recognition.patterns import FLAT

from .calibration import Calibration
from .grid import Axis, axis
from .window_cover import (
    DIRECTION,
    LABEL,
    Match,
    Spheres,
    Wheel,
    Window,
    busier,
    match,
    match_wheel,
    odd_energy,
    read_wheel,
    read_window,
)

# A sharp step lies exactly between two pixels. Lowering each height by this share of its level gives the edge
# to the darker one, whichever way the image is turned. It is far above rounding, and far below real
# differences.
TIE_BREAK = 8e-5
# A step's window has 1.5 times the energy of its two central differences, and one that a sphere holds under
# this.
_MOST_ENERGY = 2.0


class _Plan(NamedTuple):
    smoother: Smoother
    spacing: int
    # From the first plane to each other. A tuple, so that grey is compiled without the loop.
    plane_offsets: tuple[int, ...]
    gains: Ring  # The rows of the grid that the latest two rows lie between, at full width.
    heights: Ring
    runs: Ring  # The first columns of the runs that may hold a ridge.


class _Gains(NamedTuple):
    """Where one row's gains come from."""

    upper: int
    lower: int
    way: float


def scan(
    image: SourceImage,
    spheres: Spheres,
    levels: Calibration,
    rows: tuple[int, int],
    *,
    patterns: bool = False,
) -> NDArray[np.uint8]:
    """The ridges of some rows, or their patterns. Rows run on to a whole word, for ridges with zeros."""
    top, bottom = rows
    denoising = levels.denoising
    plan, size = _plan((image.height, image.width, image.channels), image.values.has_missing, denoising)
    band = read_band(image, denoising, top - 1 - denoising.spacing, bottom + 1 + denoising.spacing)
    out = np.empty((bottom - top, round_up(image.width, WORD)), np.uint8)
    grid = levels.gains, axis(image.height), axis(image.width)
    _scan_band(np.zeros(size, np.float32), plan, band, *spheres, grid, top, patterns or None, out)
    return out


@lru_cache(maxsize=32)
def _plan(shape: tuple[int, int, int], has_missing: bool, denoising: Denoising) -> tuple[_Plan, int]:
    spacing = denoising.spacing
    smoother, layout = plan_smoothing(shape, has_missing, denoising, 2 * spacing + 2, spacing)
    offsets = tuple(plane * smoother.smooth.rows * smoother.smooth.stride for plane in range(smoother.planes))
    return _Plan(smoother, spacing, offsets, layout.ring(3), layout.ring(3), layout.ring(2)), layout.size


@borrowing_kernel
def _scan_band(
    memory: Memory,
    plan: _Plan,
    band: Band,
    table: NDArray[np.float32],
    wheel: NDArray[np.float32] | None,
    grid: tuple[NDArray[np.float32], Axis, Axis],
    top: int,
    patterns: bool | None,
    out: NDArray[np.uint8],
) -> None:
    memory = memory[first_aligned(memory) :]
    cell_gains, down, across = grid
    smoother, spacing = plan.smoother, plan.spacing
    spread_to = -1  # The last row of the grid that has been spread to full width.
    run_count = int(np.intp(0))  # A plain 0 would be a type of its own, and compile the steps twice.
    for row in range(top - 1 - 2 * (spacing + smoother.reach), top + len(out) + 1):
        smooth_row(memory, smoother, band, row + spacing, top - 1 - spacing)
        if row < top - 1:
            continue
        inside = min(max(row, 0), smoother.height - 1)
        before = down.cell_before[inside]
        for grid_row in range(max(before, spread_to + 1), before + 2):
            _spread_gains(memory, row_at(plan.gains, grid_row, 0), cell_gains[grid_row], across)
            spread_to = grid_row
        if patterns is None:
            runs_above = run_count
            run_count = _project_row(memory, plan, table, wheel, _gains_at(plan, down, inside), row)
            if row > top:  # Suppression needs the row below.
                gains = _gains_at(plan, down, row - 1)
                _recognise_row(memory, plan, table, wheel, gains, row - 1, runs_above, out[row - 1 - top])
        elif top <= row < top + len(out):
            _label_row(memory, plan, table, _gains_at(plan, down, row), row, out[row - top])


@step
def _gains_at(plan: _Plan, down: Axis, row: int) -> _Gains:
    before = down.cell_before[row]
    return _Gains(row_at(plan.gains, before, 0), row_at(plan.gains, before + 1, 0), down.way_to_next[row])


@step
def _spread_gains(memory: Memory, out: int, gains: NDArray[np.float32], across: Axis) -> None:
    for x in across.stretches:
        cell = across.cell_before[x]
        store(
            memory,
            out + x,
            multiply_add(load(across.way_to_next, x), gains[cell + 1] - gains[cell], gains[cell]),
        )


@step
def _gain(memory: Memory, gains: _Gains, x: int) -> Simd:
    upper = load(memory, gains.upper + x)
    return multiply_add(load(memory, gains.lower + x) - upper, gains.way, upper)


@step
def _window_rows(plan: _Plan, row: int) -> tuple[int, int, int]:
    ring = plan.smoother.smooth
    return row_at(ring, row - plan.spacing, 0), row_at(ring, row, 0), row_at(ring, row + plan.spacing, 0)


@step
def _colour_may_win(
    memory: Memory, plan: _Plan, rows: tuple[int, int, int], x: int, brightness: Window, gain: Simd
) -> bool:
    """Whether any of these pixels has a colour step that rivals its brightness and nears the threshold."""
    steepest = spread(0)
    for plane in range(1, len(plan.plane_offsets)):
        at = x + plan.plane_offsets[plane]
        dx = load(memory, rows[1] + at + plan.spacing) - load(memory, rows[1] + at - plan.spacing)
        dy = load(memory, rows[2] + at) - load(memory, rows[0] + at)
        steepest = larger(multiply_add(dx, dx, dy * dy), steepest)
    most = steepest * _MOST_ENERGY
    return any_lane((most > odd_energy(brightness)) & (most * (gain * gain) > THRESHOLD**2))


@step
def _with_colour(memory: Memory, plan: _Plan, rows: tuple[int, int, int], x: int, window: Window) -> Window:
    """Each pixel's window from the plane where it has most contrast, given the one from brightness."""
    for plane in range(1, len(plan.plane_offsets)):
        at = x + plan.plane_offsets[plane]
        window = busier(window, read_window(memory, rows[0] + at, rows[1] + at, rows[2] + at, plan.spacing))
    return window


@step
def _window_at(memory: Memory, plan: _Plan, rows: tuple[int, int, int], x: int, gain: Simd) -> Window:
    window = read_window(memory, rows[0] + x, rows[1] + x, rows[2] + x, plan.spacing)
    if len(plan.plane_offsets) > 1 and _colour_may_win(memory, plan, rows, x, window, gain):
        return _with_colour(memory, plan, rows, x, window)
    return window


@step
def _matched(window: Window, table: NDArray[np.float32], wheel: Wheel | None) -> Match:
    return match(window, table, DIRECTION) if wheel is None else match_wheel(window, wheel)


@step
def _project_row(
    memory: Memory,
    plan: _Plan,
    table: NDArray[np.float32],
    wheel: NDArray[np.float32] | None,
    gains: _Gains,
    row: int,
) -> int:
    """Store a row's heights, list its runs that may hold a ridge, and count those."""
    rows, heights, runs = _window_rows(plan, row), row_at(plan.heights, row, 0), row_at(plan.runs, row, 0)
    listed, columns = runs, memory.view(np.int32)
    weights = None if wheel is None else read_wheel(wheel)
    for x in range(0, plan.smoother.width, SIMD_WIDTH):
        gain = _gain(memory, gains, x)
        window = _window_at(memory, plan, rows, x, gain)
        found = _matched(window, table, weights)
        store(memory, heights + x, multiply_add(window.middle, -TIE_BREAK, found.height))
        # Always written and sometimes kept, since a branch here would be mispredicted.
        columns[np.uintp(listed)] = x
        listed += any_lane(found.height * gain >= THRESHOLD)
    if plan.smoother.has_missing:
        _hide_unknown(memory, plan, rows, heights)
    mirror_margins(memory, heights, plan.smoother.width, 1)
    return listed - runs


@step
def _hide_unknown(memory: Memory, plan: _Plan, rows: tuple[int, int, int], heights: int) -> None:
    """Beside missing data the height is unknown, so it hides any crest next to it."""
    for x in range(0, plan.smoother.width, SIMD_WIDTH):
        energy = read_window(memory, rows[0] + x, rows[1] + x, rows[2] + x, plan.spacing).energy
        store(memory, heights + x, where(energy == energy, load(memory, heights + x), np.inf))


@step
def _recognise_row(
    memory: Memory,
    plan: _Plan,
    table: NDArray[np.float32],
    wheel: NDArray[np.float32] | None,
    gains: _Gains,
    row: int,
    run_count: int,
    out: NDArray[np.uint8],
) -> None:
    rows, ring, runs = _window_rows(plan, row), plan.heights, row_at(plan.runs, row, 0)
    above, middle, below = row_at(ring, row - 1, 0), row_at(ring, row, 0), row_at(ring, row + 1, 0)
    for x in range(len(out)):
        out[x] = 0
    columns, weights = memory.view(np.int32), None if wheel is None else read_wheel(wheel)
    for listed in range(runs, runs + run_count):
        x = int(np.intp(columns[np.uintp(listed)]))
        gain = _gain(memory, gains, x)
        window = _window_at(memory, plan, rows, x, gain)
        found = _matched(window, table, weights)
        crest = is_maximum(memory, above + x, middle + x, below + x, found.tag)
        value = found.projection * gain
        store(out, x, where(crest & (value >= THRESHOLD), smaller(value, 255), 0))
    for x in range(plan.smoother.width, len(out)):
        out[x] = 0


@step
def _label_row(
    memory: Memory, plan: _Plan, table: NDArray[np.float32], gains: _Gains, row: int, out: NDArray[np.uint8]
) -> None:
    rows = _window_rows(plan, row)
    for x in range(0, plan.smoother.width, SIMD_WIDTH):
        window = read_window(memory, rows[0] + x, rows[1] + x, rows[2] + x, plan.spacing)
        window, gain = _with_colour(memory, plan, rows, x, window), _gain(memory, gains, x)
        # Missing data fails the gate, matches no sphere, and so is rejected.
        is_flat = window.energy * (gain * gain) < THRESHOLD**2
        store(out, x, where(is_flat, FLAT, match(window, table, LABEL).tag))
