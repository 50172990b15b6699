"""The second pass, fused over rows: smooth, test each window against the cover, and thin."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.compiled import borrowing_kernel, step
from bpr_edge.recognition.patterns import FLAT

from . import spheres as cover
from .grid import Axis, axis
from .lanes import LANES, WORD, any_lane, larger, load, multiply_add, root, smaller, spread, store, where
from .levels import Levels
from .linking import THRESHOLD
from .picture import Picture
from .rings import Memory, Ring, first_aligned, mirror_margins, reflected, round_up, row_at
from .smoothing import Band, Denoising, Smoother, plan_smoothing, read_band, smooth_row
from .thinning import is_crest

# A sharp step lies exactly between two pixels. Lowering each height by this share of its level gives the edge
# to the darker one, whichever way the picture is turned. It is far above rounding, and far below real differences.
TIE_BREAK = 2e-4


class _Plan(NamedTuple):
    smoother: Smoother
    spacing: int
    levels: Ring  # Planes: the gate and the threshold. Rows: the two of the grid that a row lies between.
    heights: Ring
    ridges: Ring  # Planes: a pixel's value should it prove to be a crest, and its direction.


def scan(
    picture: Picture,
    spheres: NDArray[np.float32],
    levels: Levels,
    membership: float,
    rows: tuple[int, int],
    *,
    patterns: bool = False,
) -> NDArray[np.uint8]:
    """The ridges of some rows, or their patterns, with zeros after each row up to a whole word.

    `membership` is the share of a ridge's contrast that is weighed by its membership of the cover.
    """
    top, bottom = rows
    denoising = levels.denoising
    plan, size = _plan(
        (picture.height, picture.width, picture.channels), picture.values.has_missing, denoising
    )
    band = read_band(picture, denoising, top - 1 - denoising.spacing, bottom + 1 + denoising.spacing)
    out = np.empty((bottom - top, round_up(picture.width, WORD)), np.uint8)
    grid = levels.thresholds, axis(picture.height), axis(picture.width)
    _scan_band(np.zeros(size, np.float32), plan, band, spheres, membership, grid, top, patterns, out)
    out[:, picture.width :] = 0
    return out


@lru_cache(maxsize=32)
def _plan(shape: tuple[int, int, int], has_missing: bool, denoising: Denoising) -> tuple[_Plan, int]:
    spacing = denoising.spacing
    smoother, layout = plan_smoothing(shape, has_missing, denoising, 2 * spacing + 1, spacing)
    return _Plan(smoother, spacing, layout.ring(2, 2), layout.ring(3), layout.ring(2, 2)), layout.size


@borrowing_kernel
def _scan_band(
    memory: Memory,
    plan: _Plan,
    band: Band,
    spheres: NDArray[np.float32],
    membership: float,
    grid: tuple[NDArray[np.float32], Axis, Axis],
    top: int,
    patterns: bool,
    out: NDArray[np.uint8],
) -> None:
    memory = memory[first_aligned(memory) :]
    thresholds, down, across = grid
    smoother, spacing = plan.smoother, plan.spacing
    spread_to = -1  # The last row of the grid that has been spread to full width.
    for row in range(top - 1 - 2 * (spacing + smoother.reach), top + len(out) + 1):
        smooth_row(memory, smoother, band, row + spacing, top - 1 - spacing)
        if row < top - 1:
            continue
        inside = reflected(row, smoother.height)
        before = np.intp(down.cell_before[inside])
        for grid_row in range(max(before, spread_to + 1), before + 2):
            _spread_levels(memory, plan.levels, thresholds, across, grid_row)
            spread_to = grid_row
        between = before, down.way_to_next[inside]
        if patterns:
            if top <= row < top + len(out):
                _label_row(memory, plan, spheres, between, row, out[row - top])
        else:
            _recognise_row(memory, plan, spheres, np.float32(membership), between, row)
            if row > top:
                _thin_row(memory, plan, row - 1, out[row - 1 - top])


@step
def _spread_levels(
    memory: Memory, ring: Ring, thresholds: NDArray[np.float32], across: Axis, row: int
) -> None:
    gates, levels = memory[row_at(ring, row, 0) :], memory[row_at(ring, row, 1) :]
    cell_gates, cell_levels = thresholds[0, row], thresholds[1, row]
    for x in range(len(across.cell_before)):
        cell, way = np.uintp(across.cell_before[x]), across.way_to_next[x]
        after = cell + np.uintp(1)
        gates[x] = cell_gates[cell] + way * (cell_gates[after] - cell_gates[cell])
        levels[x] = cell_levels[cell] + way * (cell_levels[after] - cell_levels[cell])


@step
def _level_rows(ring: Ring, between: tuple, plane: int) -> tuple:
    return row_at(ring, between[0], plane), row_at(ring, between[0] + 1, plane), between[1]


@step
def _level(memory: Memory, rows: tuple, x: int) -> Memory:
    upper = load(memory, rows[0] + x)
    return multiply_add(load(memory, rows[1] + x) - upper, rows[2], upper)


@step
def _window_rows(plan: _Plan, row: int) -> tuple[int, int, int]:
    ring = plan.smoother.smooth
    return row_at(ring, row - plan.spacing, 0), row_at(ring, row, 0), row_at(ring, row + plan.spacing, 0)


@step
def _window(memory: Memory, plan: _Plan, rows: tuple[int, int, int], x: int) -> cover.Window:
    """In colour, each pixel's window comes from the plane where it has most contrast."""
    window = cover.read_window(memory, rows[0] + x, rows[1] + x, rows[2] + x, plan.spacing)
    for _ in range(1, plan.smoother.planes):
        x += plan.smoother.smooth.rows * plan.smoother.smooth.stride
        window = cover.busier(
            window, cover.read_window(memory, rows[0] + x, rows[1] + x, rows[2] + x, plan.spacing)
        )
    return window


@step
def _recognise_row(
    memory: Memory, plan: _Plan, spheres: NDArray[np.float32], membership: float, between: tuple, row: int
) -> None:
    rows, heights = _window_rows(plan, row), row_at(plan.heights, row, 0)
    gates, thresholds = _level_rows(plan.levels, between, 0), _level_rows(plan.levels, between, 1)
    values, directions = row_at(plan.ridges, row, 0), row_at(plan.ridges, row, 1)
    for x in range(0, plan.smoother.width, LANES):
        window, gate = _window(memory, plan, rows, x), _level(memory, gates, x)
        shaped = window.energy > gate * gate
        # Zero, or NaN beside missing data, where nothing can be called a crest.
        height, value = window.energy * 0, spread(0)
        if any_lane(shaped):
            contrast = root(window.energy)
            found = cover.match(window, contrast, spheres, (cover.DIRECTION, cover.DIRECTION))
            height = where(shaped, multiply_add(window.middle, -TIE_BREAK, found.height), height)
            # Contrast × (1 - membership): how far the window lies towards its sphere's surface.
            doubt = (contrast - found.projection) / (1 - found.cosine)
            weighed = multiply_add(doubt, -membership, contrast)
            value = larger(smaller(weighed * THRESHOLD / _level(memory, thresholds, x), 255), 1)
            value = where((weighed > gate) & (found.projection > 0), value, 0)
            store(memory, directions + x, found.tag)
        store(memory, heights + x, height)
        store(memory, values + x, value)
    mirror_margins(memory, heights, plan.smoother.width, 1)


@step
def _thin_row(memory: Memory, plan: _Plan, row: int, out: NDArray[np.uint8]) -> None:
    ring = plan.heights
    above, middle, below = row_at(ring, row - 1, 0), row_at(ring, row, 0), row_at(ring, row + 1, 0)
    values, directions = row_at(plan.ridges, row, 0), row_at(plan.ridges, row, 1)
    for x in range(0, plan.smoother.width, LANES):
        crest = is_crest(memory, above + x, middle + x, below + x, load(memory, directions + x))
        store(out, x, where(crest, load(memory, values + x), 0))


@step
def _label_row(
    memory: Memory,
    plan: _Plan,
    spheres: NDArray[np.float32],
    between: tuple,
    row: int,
    out: NDArray[np.uint8],
) -> None:
    rows, gates = _window_rows(plan, row), _level_rows(plan.levels, between, 0)
    for x in range(0, plan.smoother.width, LANES):
        window, gate = _window(memory, plan, rows, x), _level(memory, gates, x)
        found = cover.match(window, root(window.energy), spheres, (cover.LABEL, cover.OPPOSITE_LABEL))
        # Missing data fails the comparison, matches no sphere, and so is rejected.
        store(out, x, where(gate * gate >= window.energy, FLAT, found.tag))
