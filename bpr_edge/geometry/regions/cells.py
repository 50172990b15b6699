"""Cutting an image into small cells that no edge runs through.

This is the watershed of the distance from the edges, so every gap in an edge is closed by the shortest way.
Each pixel simply climbs to its highest neighbour, which needs no queue and is several times as fast as
scikit-image's watershed.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import kernel, step

Labels = NDArray[np.int32]
WALL = -1
# Edges cut corners. So this near to one, a pixel is not given to a neighbour that lies across a step: a
# difference over this share of the image's spread, and over half of the greatest round the pixel.
NEAR_WALL, LEAST_STEP = 2.1, 0.5
PATIENT_ROUNDS = 2


def cut_into_cells(
    walls: NDArray[np.bool_], colours: NDArray[np.float32], spread: float
) -> tuple[Labels, int]:
    """Number the cells from 0, and count them. A wall pixel joins the neighbour that is nearest in colour."""
    room = cv2.distanceTransform((~walls).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    cells, count = _climb(np.asarray(room, np.float32), colours, LEAST_STEP * spread)
    if count:
        _share_out_walls(cells, colours, np.flatnonzero(cells == WALL), LEAST_STEP * spread)
    return np.maximum(cells, 0, out=cells), max(count, 1)


@kernel
def _climb(room: NDArray[np.float32], colours: NDArray[np.float32], least_step: float) -> tuple[Labels, int]:
    height, width = room.shape
    cells = np.empty((height, width), np.int32)
    # A pixel holds its cell's number, WALL, or -2 less the place of the neighbour to which it climbs.
    flat = cells.ravel()
    for row in range(height):
        for column in range(width):
            at, best = row * width + column, room[row, column]
            if best == 0:
                flat[at] = WALL
                continue
            # Level ground leads up and left but never down or right, so no climb goes round in a circle.
            y, x = row, column
            if row > 0 and room[row - 1, column] >= best:
                y, x, best = row - 1, column, room[row - 1, column]
            if column > 0 and room[row, column - 1] >= best:
                y, x, best = row, column - 1, room[row, column - 1]
            if column + 1 < width and room[row, column + 1] > best:
                y, x, best = row, column + 1, room[row, column + 1]
            if row + 1 < height and room[row + 1, column] > best:
                y, x = row + 1, column
            if room[row, column] < NEAR_WALL and _is_step(
                colours, row, column, _apart(colours, row, column, y, x), least_step
            ):
                flat[at] = WALL
                continue
            flat[at] = -2 - (y * width + x)
    count = 0
    for at in range(len(flat)):
        if flat[at] == -2 - at:
            higher = _next_on_ridge(flat, room, at)
            flat[at] = count if higher == at else -2 - higher
            count += higher == at
    for at in range(len(flat)):
        cell = flat[at]
        while cell < WALL:
            cell = flat[-2 - cell]
        on_the_way = at
        while flat[on_the_way] < WALL:
            following = -2 - flat[on_the_way]
            flat[on_the_way] = cell
            on_the_way = following
    return cells, count


@step
def _next_on_ridge(flat: Labels, room: NDArray[np.float32], peak: int) -> int:
    """Every pixel of a slanting ridge tops its four neighbours. It joins the next, if one of those does."""
    height, width = room.shape
    row, column = divmod(peak, width)
    for y, x in ((row - 1, column), (row, column - 1), (row, column + 1), (row + 1, column)):
        if 0 <= y < height and 0 <= x < width and flat[y * width + x] < WALL:
            to = -2 - flat[y * width + x]
            to_row, to_column = divmod(to, width)
            slanting = abs(to_row - row) == abs(to_column - column) == 1
            if slanting and (room[to_row, to_column], -to) > (room[row, column], -peak):
                return to
    return peak


@kernel
def _share_out_walls(
    cells: Labels, colours: NDArray[np.float32], waiting: NDArray[np.intp], least_step: float
) -> None:
    height, width = cells.shape
    flat = cells.ravel()
    chosen = np.empty(len(waiting), np.int32)
    count, rounds = len(waiting), 0
    while count:
        for number in range(count):
            row, column = divmod(waiting[number], width)
            chosen[number], nearest = WALL, np.inf
            for y, x in ((row - 1, column), (row, column - 1), (row, column + 1), (row + 1, column)):
                if 0 <= y < height and 0 <= x < width and cells[y, x] != WALL:
                    apart = _apart(colours, row, column, y, x)
                    if apart < nearest or chosen[number] == WALL:
                        chosen[number], nearest = cells[y, x], apart
            if rounds < PATIENT_ROUNDS and _is_step(colours, row, column, nearest, least_step):
                chosen[number] = WALL
        left = 0
        for number in range(count):
            flat[waiting[number]] = chosen[number]
            waiting[left] = waiting[number]
            left += chosen[number] == WALL
        count, rounds = left, rounds + 1


@step
def _apart(colours: NDArray[np.float32], row: int, column: int, y: int, x: int) -> float:
    total = 0.0
    for channel in range(len(colours)):
        total += abs(colours[channel, y, x] - colours[channel, row, column])
    return total


@step
def _is_step(colours: NDArray[np.float32], row: int, column: int, apart: float, least_step: float) -> bool:
    if apart < least_step:
        return False
    for y in range(max(row - 1, 0), min(row + 2, colours.shape[1])):
        for x in range(max(column - 1, 0), min(column + 2, colours.shape[2])):
            if _apart(colours, row, column, y, x) > 2 * apart:
                return False
    return True
