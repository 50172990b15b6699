"""Ordering curves for a plotter: after each, the pen goes to the nearest end that is still to be drawn."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import kernel

from .path import Curves

CELL = 16  # The side of the squares in which ends are filed, in pixels.


def for_plotting(curves: Curves) -> Curves:
    """The same curves from the top left on. An open one may be reversed, and a loop may begin elsewhere."""
    if not len(curves):
        return curves
    ends = curves.points[np.stack([curves.starts[:-1], curves.starts[1:] - 1], axis=1).ravel()]
    cells = (np.maximum(ends, 0) // CELL).astype(np.intp)
    points, tour = _tour(curves.points, curves.starts, curves.closed, ends, cells)
    return curves.taking(points, np.r_[0, np.diff(curves.starts)[tour].cumsum()], curves.closed[tour])


@kernel
def _tour(
    points: NDArray[np.float64],
    starts: NDArray[np.intp],
    closed: NDArray[np.bool_],
    ends: NDArray[np.float64],
    cells: NDArray[np.intp],
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The points and the curves in the order of drawing. Curve k has the ends 2k and 2k + 1."""
    rows, columns = cells[:, 0].max() + 1, cells[:, 1].max() + 1
    heads, following = np.full((rows, columns), -1), np.empty(len(ends), np.intp)
    for end in range(len(ends)):
        following[end] = heads[cells[end, 0], cells[end, 1]]
        heads[cells[end, 0], cells[end, 1]] = end

    order, tour = np.empty(len(points), np.intp), np.empty(len(closed), np.intp)
    drawn = np.zeros(len(closed), np.bool_)
    pen_row = pen_column = 0.0
    count = 0
    for turn in range(len(closed)):
        home_row, home_column = int(pen_row // CELL), int(pen_column // CELL)
        nearest, least, ring = -1, np.inf, 0
        # Nothing in this ring of squares or beyond it is nearer than its inner side.
        while ring == 0 or ((ring - 1) * CELL) ** 2 < least:
            for row in range(max(home_row - ring, 0), min(home_row + ring + 1, rows)):
                stride = 1 if abs(row - home_row) == ring else 2 * ring
                first = max(home_column - ring, 0) if stride == 1 else home_column - ring
                for column in range(first, min(home_column + ring + 1, columns), stride):
                    end = heads[row, column] if column >= 0 else -1
                    while end >= 0:
                        square = (ends[end, 0] - pen_row) ** 2 + (ends[end, 1] - pen_column) ** 2
                        if square < least and not drawn[end // 2]:
                            nearest, least = end, square
                        end = following[end]
            ring += 1
        curve = tour[turn] = nearest // 2
        drawn[curve] = True
        first, size = starts[curve], starts[curve + 1] - starts[curve]
        entry, heading = (size - 1, -1) if nearest % 2 else (0, 1)
        if closed[curve]:
            for at in range(size):
                square = (points[first + at, 0] - pen_row) ** 2 + (points[first + at, 1] - pen_column) ** 2
                if square < least:
                    entry, least = at, square
        for along in range(size):
            order[count + along] = first + (entry + heading * along) % size
        count += size
        last = order[count - size if closed[curve] else count - 1]
        pen_row, pen_column = points[last, 0], points[last, 1]
    return order, tour
