"""Dropping the points that a curve does not need, by Douglas and Peucker's rule."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import kernel

from .path import Curves

# A winding curve can make every split peel off one turn, which takes quadratic time. Past this many splits
# that leave nearly everything on one side, the split is sought in the middle half alone.
MAX_LOPSIDED_SPLITS = 8


def simplify(curves: Curves, tolerance: float) -> Curves:
    """Keep the ends, and enough points that no dropped one is further than ``tolerance`` from the curve."""
    kept = np.flatnonzero(_needed(curves.points, curves.starts, curves.closed, float(tolerance)))
    return curves.taking(kept, np.searchsorted(kept, curves.starts), curves.closed)


@kernel
def _farthest(points: NDArray[np.float64], start: int, end: int, first: int, stop: int) -> tuple[int, float]:
    """Of the points from first to stop, the one farthest from the segment from start to end, and how far."""
    down, right = points[end, 0] - points[start, 0], points[end, 1] - points[start, 1]
    inverse = 1 / max(down * down + right * right, 1e-18)
    farthest, greatest = first, 0.0
    for at in range(first, stop):
        y, x = points[at, 0] - points[start, 0], points[at, 1] - points[start, 1]
        along = min(max((y * down + x * right) * inverse, 0.0), 1.0)
        square = (y - along * down) ** 2 + (x - along * right) ** 2
        if square > greatest:
            farthest, greatest = at, square
    return farthest, np.sqrt(greatest)


@kernel
def _needed(
    points: NDArray[np.float64], starts: NDArray[np.intp], closed: NDArray[np.bool_], tolerance: float
) -> NDArray[np.bool_]:
    needed = np.zeros(len(points), np.bool_)
    for curve in range(len(closed)):
        first, stop = starts[curve], starts[curve + 1]
        # A loop's last span ends on its first point, which stands here as `stop`.
        last = stop if closed[curve] else stop - 1
        needed[first] = True
        needed[stop - 1] = not closed[curve]
        # Loops are split twice whatever the tolerance, so that they keep an inside.
        loop = closed[curve] or (points[first, 0] == points[last, 0] and points[first, 1] == points[last, 1])
        spans = [(first, last, 0, 2 if loop else 0)]
        while spans:
            start, end, lopsided, forced = spans.pop()
            end_point = first if end == stop else end
            split, distance = _farthest(points, start, end_point, start + 1, end)
            if end - start < 2 or (distance <= tolerance and forced <= 0):
                continue
            quarter = (end - start) // 4
            if min(split - start, end - split) < quarter // 4:
                lopsided += 1
                if lopsided > MAX_LOPSIDED_SPLITS:
                    split, _ = _farthest(points, start, end_point, start + quarter, end - quarter)
            needed[split] = True
            spans.append((start, split, lopsided, forced - 1))
            spans.append((split, end, lopsided, forced - 1))
    return needed
