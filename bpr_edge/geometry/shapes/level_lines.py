"""Walls between pixels, where the image passes through the middle level of an edge.

An edge map says which borders count, but it is a pixel thick, cuts off thin tips and has gaps. So the pixels
round each edge form a *band*, which is split at that edge's level. Where the level line leaves the band, as
round a tip or across a gap, the band follows it.
"""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.links import Grid
from bpr_edge.detection.stages.planes import Planes
from bpr_edge.geometry.contours.subpixel import COLOUR_HANDICAP
from bpr_edge.kernels.compiling import borrowing_kernel, step
from bpr_edge.kernels.simd import lowest_bit

# The flags of a pixel. DRAWN is the part of the band that lies at an edge. The frame and missing data are
# OUTSIDE. The last two are for the stages that follow.
BAND, LIGHT, DRAWN, WALL_RIGHT, WALL_BELOW, OUTSIDE, FIGURE, FOLLOWED = (1 << bit for bit in range(8))
WINDOW = 2  # An edge's level is halfway between the extremes this near to it.
# A level line is followed this far, and while it keeps this share of the slope that it set out with.
LONGEST_DETOUR, LEAST_SLOPE = 400, 0.2
_NEAREST_FIRST = np.array([(0, 0), (0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, -1), (-1, 1)])


def mark_band(planes: Planes, edges: NDArray[np.intp], has_missing: bool, has_sides: bool) -> Grid:
    """The flags of each pixel, in a frame that makes the rows whole words. `edges` are flat places."""
    _, height, width = planes.shape
    flags = np.zeros((height + 2, (width + 9) // 8 * 8), np.uint8)
    flags[0] = flags[-1] = flags[:, 0] = flags[:, width + 1 :] = OUTSIDE
    if has_missing:
        flags[1:-1, 1 : width + 1][np.isnan(planes[0])] = OUTSIDE
    # For each edge pixel: its row, its column, its plane, and a bit for each light pixel it has walled.
    owners, levels = np.zeros((len(edges), 4), np.int32), np.full(len(edges), np.inf, np.float32)
    _mark_band(planes, edges, has_sides, flags, owners, levels, np.empty((LONGEST_DETOUR, 4), np.intp))
    return flags


@borrowing_kernel
def _mark_band(
    planes: Planes,
    edges: NDArray[np.intp],
    has_sides: bool,
    flags: Grid,
    owners: NDArray[np.int32],
    levels: NDArray[np.float32],
    way: NDArray[np.intp],
) -> None:
    row, width = 0, planes.shape[2]
    for edge in range(len(edges)):
        while edges[edge] >= (row + 1) * width:
            row += 1
        owners[edge, 0], owners[edge, 1] = row, edges[edge] - row * width
        if has_sides:
            owners[edge, 2], levels[edge] = _level(planes, row, owners[edge, 1])
    # Each pixel goes to the nearest edge pixel. A centre line has no level, and its band is its own pixels.
    for first, stop in ((0, 1), (1, 5 * has_sides), (5, 9 * has_sides)):
        for edge in range(len(edges)):
            for near in range(first, stop):
                row, column = (
                    owners[edge, 0] + _NEAREST_FIRST[near, 0],
                    owners[edge, 1] + _NEAREST_FIRST[near, 1],
                )
                if not flags[np.uintp(row + 1), np.uintp(column + 1)] & (BAND | OUTSIDE):
                    owners[edge, 3] |= (
                        _mark(planes, owners[edge, 2], levels[edge], flags, row, column, BAND | DRAWN) << near
                    )
    for edge in range(len(edges)):
        marked = np.uint64(owners[edge, 3])
        while marked:
            near, marked = lowest_bit(marked), marked & (marked - np.uint64(1))
            row, column = owners[edge, 0] + _NEAREST_FIRST[near, 0], owners[edge, 1] + _NEAREST_FIRST[near, 1]
            _follow_from(planes, owners[edge, 2], levels[edge], flags, row, column, way)


@step
def _level(planes: Planes, row: int, column: int) -> tuple[int, float]:
    """The plane in which an edge shows best, and its level there."""
    best, level, widest = 0, np.inf, -1.0
    for plane in range(len(planes)):
        low, high = np.float32(np.inf), np.float32(-np.inf)
        for y in range(max(row - WINDOW, 0), min(row + WINDOW + 1, planes.shape[1])):
            for x in range(max(column - WINDOW, 0), min(column + WINDOW + 1, planes.shape[2])):
                value = planes[plane, np.uintp(y), np.uintp(x)]
                low, high = value if value < low else low, value if value > high else high
        spread = float(high - low) * (1.0 if plane else COLOUR_HANDICAP)
        if spread > widest:
            best, level, widest = plane, float(low + high) / 2, spread
    return best, level


@step
def _mark(planes: Planes, plane: int, level: float, flags: Grid, row: int, column: int, kind: int) -> int:
    """Add a pixel to the band, with a wall towards each neighbour on the other side of its level.

    Returns 1 if it is light and has a wall. The image's border pixels repeat, so the frame gets none.
    """
    z, y, x, one = np.uintp(plane), np.uintp(row), np.uintp(column), np.uintp(1)
    light = planes[z, y, x] > level
    above = (planes[z, np.uintp(max(row - 1, 0)), x] > level) != light
    left = (planes[z, y, np.uintp(max(column - 1, 0))] > level) != light
    below = (planes[z, np.uintp(min(row + 1, planes.shape[1] - 1)), x] > level) != light
    right = (planes[z, y, np.uintp(min(column + 1, planes.shape[2] - 1))] > level) != light
    flags[y + one, x + one] |= kind | LIGHT * light | WALL_RIGHT * right | WALL_BELOW * below
    flags[y, x + one] |= WALL_BELOW * above
    flags[y + one, x] |= WALL_RIGHT * left
    return int(light & (above | left | below | right))


@step
def _at(flags: Grid, row: int, column: int) -> int:
    return flags[np.uintp(row), np.uintp(column)]


@step
def _follow_from(
    planes: Planes, plane: int, level: float, flags: Grid, row: int, column: int, way: NDArray[np.intp]
) -> None:
    """Follow each level line that leaves the band beside a light pixel, and add it if it comes back."""
    _, height, width = planes.shape
    for side in range(1, 5):
        down, right = _NEAREST_FIRST[side, 0], _NEAREST_FIRST[side, 1]
        # Nearly always the band goes on both ways, so that is tested first and without a branch.
        y, x = row + 1, column + 1
        goes_on = _at(flags, y + right, x + down) & _at(flags, y + right + down, x + down + right)
        goes_on &= _at(flags, y - right, x - down) & _at(flags, y - right + down, x - down + right)
        to_row, to_column = min(max(row + down, 0), height - 1), min(max(column + right, 0), width - 1)
        is_light = planes[np.uintp(plane), np.uintp(to_row), np.uintp(to_column)] > level
        if not _at(flags, y + down, x + right) & ~goes_on & BAND * (not is_light):
            continue
        for turn in (-1, 1):
            for at in range(_detour(planes, plane, level, flags, row, column, down, right, turn, way)):
                for y, x in ((way[at, 0], way[at, 1]), (way[at, 2], way[at, 3])):
                    if not flags[y + 1, x + 1] & BAND:
                        _mark(planes, plane, level, flags, y, x, BAND)


@step
def _detour(
    planes: Planes,
    plane: int,
    level: float,
    flags: Grid,
    row: int,
    column: int,
    down: int,
    right: int,
    turn: int,
    way: NDArray[np.intp],
) -> int:
    """Walk between a light pixel and the dark one at (down, right) from it. Returns the steps, or 0."""
    slope = first_slope = planes[plane, row, column] - planes[plane, row + down, column + right]
    for steps in range(LONGEST_DETOUR):
        on_down, on_right = turn * right, -turn * down
        y, x = row + on_down, column + on_right
        ahead, beside = flags[y + 1, x + 1], flags[y + down + 1, x + right + 1]
        if (ahead | beside) & OUTSIDE or ahead & beside & BAND:
            return steps
        if planes[plane, y + down, x + right] > level:
            row, column, down, right = y + down, x + right, -on_down, -on_right
        elif planes[plane, y, x] > level:
            row, column = y, x
        else:
            down, right = on_down, on_right
        # A single step may lie nearly along the edge, so the slope is a running mean.
        slope += (planes[plane, row, column] - planes[plane, row + down, column + right] - slope) / 4
        if slope < LEAST_SLOPE * first_slope:
            break
        way[steps, 0], way[steps, 1], way[steps, 2], way[steps, 3] = row, column, row + down, column + right
    return 0
