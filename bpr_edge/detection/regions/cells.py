"""Cutting a picture into small cells that no edge runs through.

This is the watershed of the distance from the edges, so every gap in an edge is closed by the shortest way.
Each pixel simply climbs to its highest neighbour, which needs no queue. benchmarks/regions.py times
scikit-image's watershed on the same job.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from bpr_edge.compiled import kernel

Labels = NDArray[np.int32]
WALL = -1


def cut_into_cells(walls: NDArray[np.bool_], colours: NDArray[np.float32]) -> tuple[Labels, int]:
    """Number the cells from 0, and count them. A wall pixel joins the neighbour that is nearest in colour."""
    room = cv2.distanceTransform((~walls).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    cells, count = _climb(np.asarray(room, np.float32))
    if count:
        _share_out_walls(cells, colours, np.flatnonzero(walls))
    return np.maximum(cells, 0, out=cells), max(count, 1)


@kernel
def _climb(room: NDArray[np.float32]) -> tuple[Labels, int]:
    height, width = room.shape
    cells = np.empty((height, width), np.int32)
    # A pixel holds its cell's number, WALL, or -2 less the place of the neighbour to which it climbs.
    flat = cells.ravel()
    count = 0
    for row in range(height):
        for column in range(width):
            at, best = row * width + column, room[row, column]
            if best == 0:
                flat[at] = WALL
                continue
            # Level ground leads up and left but never down or right, so no climb goes round in a circle.
            to = at
            if row > 0 and room[row - 1, column] >= best:
                to, best = at - width, room[row - 1, column]
            if column > 0 and room[row, column - 1] >= best:
                to, best = at - 1, room[row, column - 1]
            if column + 1 < width and room[row, column + 1] > best:
                to, best = at + 1, room[row, column + 1]
            if row + 1 < height and room[row + 1, column] > best:
                to = at + width
            flat[at] = count if to == at else -2 - to
            count += to == at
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


@kernel
def _share_out_walls(cells: Labels, colours: NDArray[np.float32], waiting: NDArray[np.intp]) -> None:
    height, width = cells.shape
    flat = cells.ravel()
    chosen = np.empty(len(waiting), np.int32)
    count = len(waiting)
    while count:  # One round serves all but the middles of junctions.
        for number in range(count):
            row, column = divmod(waiting[number], width)
            chosen[number], nearest = WALL, np.inf
            for y, x in ((row - 1, column), (row, column - 1), (row, column + 1), (row + 1, column)):
                if 0 <= y < height and 0 <= x < width and cells[y, x] != WALL:
                    apart = 0.0
                    for channel in range(len(colours)):
                        apart += abs(colours[channel, y, x] - colours[channel, row, column])
                    if apart < nearest or chosen[number] == WALL:
                        chosen[number], nearest = cells[y, x], apart
        left = 0
        for number in range(count):
            flat[waiting[number]] = chosen[number]
            waiting[left] = waiting[number]
            left += chosen[number] == WALL
        count = left
