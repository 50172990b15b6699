"""Cleaning an edge map before it is walked: pinholes are filled, gaps bridged and short spurs cut."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.links import DEGREE, Grid, follow, links, set_places
from bpr_edge.detection.stages.thinning import peel
from bpr_edge.kernels.compiling import borrowing_kernel, kernel, step

# An end's heading is taken over this many steps. A stub with fewer than the least has none to trust.
HEADING_STEPS, LEAST_HEADING_STEPS = 5, 2
HEADINGS = 32
# A bridge may turn this far from the heading: enough for a broken corner, too little for a parallel line.
WIDEST_TURN = np.radians(65)
# The arms of a blurred corner or junction stop short of it. They have this many steps, and go on straighter.
ARM_STEPS, NARROW_TURN = 14, np.radians(35)
LEAST_TURN, GREATEST_TURN = np.radians(35), np.radians(172)  # At a corner.


def clean(
    edges: NDArray[np.bool_], gap: float, min_length: float, junction_gap: float = 0
) -> tuple[Grid, NDArray[np.intp]]:
    """The cleaned map as a framed grid, (H + 2, W + 2), and the flat places of its pixels.

    Detection has closed the gaps of a pixel or two. These bridges are as long as the caller asks.
    """
    framed = np.pad(np.ascontiguousarray(edges), 1)
    grid, width = framed.view(np.uint8).ravel(), framed.shape[1]
    pixels = set_places(grid)
    peel(framed, np.concatenate([pixels, _fill_pinholes(grid, width, pixels)]))
    ends = _ends(grid, width, pixels)
    if gap:
        _cut_prongs(grid, width, ends)
        _bridge(grid, width, ends, _targets(gap, WIDEST_TURN), False)
    if junction_gap:
        _close_corners(grid, width, ends, float(junction_gap))
        _bridge(grid, width, ends, _targets(junction_gap, NARROW_TURN), True)
    _cut_spurs(grid, width, ends, float(min_length))
    return framed.view(np.uint8), set_places(grid)


@lru_cache(maxsize=8)
def _targets(gap: float, widest_turn: float) -> NDArray[np.intp]:
    """For each heading, the (row, column) offsets to which a bridge may lead, best first; then zeros."""
    reach = int(gap) + 1
    offsets = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
    lengths = np.hypot(*offsets.T)
    headings = np.arange(HEADINGS)[:, None] * 2 * np.pi / HEADINGS
    cosines = np.cos(np.arctan2(*offsets.T) - headings)
    allowed = (np.abs(offsets).max(axis=1) > 1) & (lengths <= gap + 1) & (cosines >= np.cos(widest_turn))
    order = np.argsort(np.where(allowed, lengths * (2 - cosines), np.inf), axis=1, kind="stable")
    order = order[:, : allowed.sum(axis=1).max()]
    return np.ascontiguousarray(offsets[order] * np.take_along_axis(allowed, order, axis=1)[..., None])


@kernel
def _fill_pinholes(grid: Grid, width: int, pixels: NDArray[np.intp]) -> NDArray[np.intp]:
    """Thinning keeps holes, and a hole of one pixel would split its line into a loop and two tails."""
    filled, count = np.empty_like(pixels), 0
    for above in pixels:
        hole = above + width
        if grid[hole - 1] & grid[hole + 1] and grid[hole + width] and not grid[hole]:
            grid[hole], filled[count] = 1, hole
            count += 1
    return filled[:count]


@kernel
def _ends(grid: Grid, width: int, pixels: NDArray[np.intp]) -> NDArray[np.intp]:
    count = 0
    for at in pixels:
        pixels[count] = at
        count += grid[at] & (DEGREE[links(grid, width, at)] == 1)
    return pixels[:count]


@borrowing_kernel
def _bridge(grid: Grid, width: int, ends: NDArray[np.intp], targets: NDArray[np.intp], arms: bool) -> None:
    """Draw a line from each free end to the best edge pixel ahead of it, or straight on to the border.

    For `arms`, only from a long one, and not to another free end: that would be a plain gap.
    """
    height = len(grid) // width
    for end in ends:
        at, steps = _walk_back(grid, width, end, ARM_STEPS if arms else HEADING_STEPS)
        row, column = divmod(end, width)
        is_short = steps < (ARM_STEPS if arms else LEAST_HEADING_STEPS)
        if is_short or row in (1, height - 2) or column in (1, width - 2):
            continue
        down, right = row - at // width, column - at % width
        heading = round(np.arctan2(down, right) * (HEADINGS / (2 * np.pi))) % HEADINGS
        for target in range(targets.shape[1]):
            rows, columns = targets[heading, target, 0], targets[heading, target, 1]
            if rows == 0 and columns == 0:
                break
            to_row, to_column = row + rows, column + columns
            if not (0 <= to_row < height and 0 <= to_column < width):
                continue
            on_frame = to_row in (0, height - 1) or to_column in (0, width - 1)
            ahead = 4 * abs(rows * right - columns * down) <= rows * down + columns * right
            if grid[to_row * width + to_column] or (on_frame and ahead):
                if not arms or on_frame or DEGREE[links(grid, width, to_row * width + to_column)] > 1:
                    _draw_between(grid, width, row, column, rows, columns)
                break


@borrowing_kernel
def _cut_prongs(grid: Grid, width: int, ends: NDArray[np.intp]) -> None:
    """Erase one pixel of a forked tip, which leaves an end with a heading."""
    for end in ends:
        code = links(grid, width, end)
        if DEGREE[code] == 1 and DEGREE[links(grid, width, follow(code, width, end)[0])] > 2:
            grid[end] = 0


@kernel
def _close_corners(grid: Grid, width: int, ends: NDArray[np.intp], reach: float) -> None:
    """Join the free ends of two arms that would meet a little way ahead. `ends` are in the order of rows."""
    tips, headings, count = np.empty(len(ends), np.complex128), np.empty(len(ends), np.complex128), 0
    for end in ends:
        at, steps = _walk_back(grid, width, end, ARM_STEPS)
        if steps == ARM_STEPS:
            tips[count] = complex(end // width, end % width)
            heading = tips[count] - complex(at // width, at % width)
            headings[count] = heading / abs(heading)
            count += 1
    for one in range(count):
        nearest, least = -1, reach
        for other in range(one + 1, count):
            between, turn = tips[other] - tips[one], -headings[other] * headings[one].conjugate()
            if between.real > least:
                break
            if abs(between.imag) > least or not (
                turn and np.cos(GREATEST_TURN) < turn.real < np.cos(LEAST_TURN)
            ):
                continue
            # How far ahead of each tip the two would cross.
            ahead = (between * headings[other].conjugate()).imag / turn.imag
            other_ahead = (between * headings[one].conjugate()).imag / turn.imag
            if abs(between) < least and min(ahead, other_ahead) > -2:
                nearest, least = other, abs(between)
        if nearest >= 0:
            tip, between, headings[nearest] = tips[one], tips[nearest] - tips[one], 0
            _draw_between(grid, width, int(tip.real), int(tip.imag), int(between.real), int(between.imag))


@step
def _walk_back(grid: Grid, width: int, end: int, most: int) -> tuple[int, int]:
    """The pixel some steps in from a free end, and how many there were before a fork or the other end."""
    at, steps, code = end, 0, links(grid, width, end) * grid[end]
    while DEGREE[code] == 1 and steps < most:
        at, back = follow(code, width, at)
        code = links(grid, width, at) & ~back
        steps += 1
    return at, steps


@step
def _draw_between(grid: Grid, width: int, row: int, column: int, rows: int, columns: int) -> None:
    steps = max(abs(rows), abs(columns))
    for k in range(1, steps):
        # The frame must stay blank.
        to_row = min(max(row + round(rows * k / steps), 1), len(grid) // width - 2)
        grid[to_row * width + min(max(column + round(columns * k / steps), 1), width - 2)] = 1


def _cut_spurs(grid: Grid, width: int, ends: NDArray[np.intp], min_length: float) -> None:
    """Erase each short branch with a free end. Shorter ones go first, so a fork keeps its longer prong."""
    lengths = _branches(grid, width, ends, min_length, False)
    short = lengths < min_length
    _branches(
        grid, width, ends[short][np.argsort(lengths[short].astype(int), kind="stable")], min_length, True
    )


@kernel
def _branches(
    grid: Grid, width: int, ends: NDArray[np.intp], enough: float, erase: bool
) -> NDArray[np.float64]:
    """Measure each end's branch in turn and, if asked, erase it unless it is by then long enough."""
    lengths = np.empty(len(ends))
    for number, end in enumerate(ends):
        lengths[number] = _branch(grid, width, end, enough, False)
        if erase and lengths[number] < enough:
            _branch(grid, width, end, enough, True)
    return lengths


@step
def _branch(grid: Grid, width: int, end: int, enough: float, erase: bool) -> float:
    """The length from a free end to the next fork or end, or `enough` if it is no less."""
    code = links(grid, width, end)
    if not grid[end] or DEGREE[code] != 1:
        return enough
    at, length = end, 0.0
    while DEGREE[code] == 1 and length < enough:
        length += 1 if code & 0b01010101 else np.sqrt(2)
        last = at
        at, back = follow(code, width, at)
        code = links(grid, width, at) & ~back
        if erase:
            grid[last] = 0
    return length
