"""Ordering curves for a plotter or a cutter.

After each, the pen goes to the nearest end that is still to be drawn. But a loop waits for all that lies
inside it, or the part would drop out before its holes were cut.
"""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.geometry.contours.path import Curves
from bpr_edge.kernels.compiling import kernel

CELL = 16  # The side of the squares in which ends are filed, in pixels.


def for_plotting(curves: Curves) -> tuple[Curves, NDArray[np.intp]]:
    """The same curves from the top left on, and the number that each had.

    An open one may be reversed, and a loop may begin elsewhere.
    """
    if len(curves) < 2:
        return curves, np.arange(len(curves))
    ends = curves.points[np.stack([curves.starts[:-1], curves.starts[1:] - 1], axis=1).ravel()]
    cells = (np.maximum(ends, 0) // CELL).astype(np.intp)
    boxes = np.hstack(
        [extreme.reduceat(curves.points, curves.starts[:-1]) for extreme in (np.minimum, np.maximum)]
    )
    heads, following = _file(cells)
    # The smallest loops claim their contents first, so each curve is claimed by the one just round it.
    loops = np.flatnonzero(curves.closed)
    loops = loops[np.argsort((boxes[loops, 2:] - boxes[loops, :2]).sum(axis=1), kind="stable")]
    around = _loops_around(curves.points, curves.starts, loops, boxes, heads, following)
    points, tour = _tour(curves.points, curves.starts, curves.closed, ends, heads, following, around)
    return curves.taking(points, np.r_[0, np.diff(curves.starts)[tour].cumsum()], curves.closed[tour]), tour


@kernel
def _file(cells: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each square a linked list of the ends in it. Curve k has the ends 2k and 2k + 1."""
    heads, following = (
        np.full((cells[:, 0].max() + 1, cells[:, 1].max() + 1), -1),
        np.empty(len(cells), np.intp),
    )
    for end in range(len(cells)):
        following[end] = heads[cells[end, 0], cells[end, 1]]
        heads[cells[end, 0], cells[end, 1]] = end
    return heads, following


@kernel
def _loops_around(
    points: NDArray[np.float64],
    starts: NDArray[np.intp],
    loops: NDArray[np.intp],
    boxes: NDArray[np.float64],
    heads: NDArray[np.intp],
    following: NDArray[np.intp],
) -> NDArray[np.intp]:
    """For each curve, the loop that it lies in, or -1."""
    around, is_done = np.full(len(boxes), -1), np.ones(len(boxes), np.bool_)
    is_done[loops] = False
    for loop in loops:
        top, left, bottom, right = boxes[loop, 0], boxes[loop, 1], boxes[loop, 2], boxes[loop, 3]
        inside = [0][:0]
        for row in range(int(max(top, 0) // CELL), min(int(bottom // CELL) + 1, heads.shape[0])):
            for column in range(int(max(left, 0) // CELL), min(int(right // CELL) + 1, heads.shape[1])):
                end = heads[row, column]
                while end >= 0:
                    curve = end // 2
                    fits = top <= boxes[curve, 0] and left <= boxes[curve, 1]
                    fits = fits and boxes[curve, 2] <= bottom and boxes[curve, 3] <= right
                    if fits and end % 2 and is_done[curve] and around[curve] < 0:
                        inside.append(curve)
                    end = following[end]
        is_done[loop] = True
        if not inside:
            continue
        # Where the loop crosses the middle of each row, in order. An odd number precede a point inside.
        first, size, width = starts[loop], starts[loop + 1] - starts[loop], right + 2
        crossings = [0.0][:0]
        for at in range(size):
            one, other = points[first + at], points[first + (at + 1) % size]
            for row in range(int(np.ceil(min(one[0], other[0]))), int(np.ceil(max(one[0], other[0])))):
                crossings.append(
                    row * width + one[1] + (row - one[0]) * (other[1] - one[1]) / (other[0] - one[0])
                )
        ordered = np.array(crossings)
        ordered.sort()
        for curve in inside:
            # The point nearest to the middle of a row speaks for the curve.
            own = points[starts[curve] : starts[curve + 1]]
            point = own[np.abs(own[:, 0] - np.rint(own[:, 0])).argmin()]
            if np.searchsorted(ordered, np.rint(point[0]) * width + point[1]) % 2:
                around[curve] = loop
    return around


@kernel
def _tour(
    points: NDArray[np.float64],
    starts: NDArray[np.intp],
    closed: NDArray[np.bool_],
    ends: NDArray[np.float64],
    heads: NDArray[np.intp],
    following: NDArray[np.intp],
    around: NDArray[np.intp],
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The points and the curves in the order of drawing."""
    rows, columns = heads.shape
    order, tour = np.empty(len(points), np.intp), np.empty(len(closed), np.intp)
    waits = np.zeros(len(closed) + 1, np.intp)  # For how many others. A curve that is drawn waits for ever.
    for loop in around:
        waits[loop] += 1
    pen_row = pen_column = 0.0
    count = 0
    for turn in range(len(closed)):
        home_row, home_column = int(max(pen_row, 0) // CELL), int(max(pen_column, 0) // CELL)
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
                        if square < least and not waits[end // 2]:
                            nearest, least = end, square
                        end = following[end]
            ring += 1
        curve = tour[turn] = nearest // 2
        waits[curve] = 1
        waits[around[curve]] -= 1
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
