"""Placing the points of a centre line between the pixels: halfway between the stroke's two flanks."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.planes import Planes
from bpr_edge.kernels.compiling import kernel, step

REACH = 13  # Clears the widest stroke when it runs at 45°.
# The skeleton is nearer to the middle than this. A longer way means that another stroke was in it.
FURTHEST = 1.5


@kernel
def place_in_middles(
    smooth: Planes,
    top: int,
    pixels: NDArray[np.int32],
    chosen: NDArray[np.intp],
    reach: int,
    points: NDArray[np.float64],
    slopes: NDArray[np.float32],
) -> NDArray[np.float32]:
    """As `subpixel.place_on_edges`. A point moves along its row or column, whichever is more across."""
    for index in chosen:
        row, column = pixels[index, 0] - top, int(pixels[index, 1])
        height, down = _crossing(smooth, row, column, 1, 0, reach)
        width, right = _crossing(smooth, row, column, 0, 1, reach)
        points[index, 0] = row + top + (down if height <= width and abs(down) < FURTHEST else 0)
        points[index, 1] = column + (right if width < height and abs(right) < FURTHEST else 0)
        slopes[index, 0] = slopes[index, 1] = 0
    return np.zeros(len(chosen), np.float32)


@step
def _crossing(
    smooth: Planes, row: int, column: int, down: int, right: int, reach: int
) -> tuple[float, float]:
    """Along one axis: the stroke's width over its depth, or infinity, and the way to its middle."""
    before, after = (
        _rise(smooth, row, column, -down, -right, reach),
        _rise(smooth, row, column, down, right, reach),
    )
    # Along the stroke there is only noise to rise to, and on one side of it little more than that.
    if not (before * after > 0 and max(before / after, after / before) < 3):
        return np.inf, 0.0
    half = (before if abs(before) < abs(after) else after) / 2
    back, forth = (
        _way_to(smooth, row, column, -down, -right, half),
        _way_to(smooth, row, column, down, right, half),
    )
    return (back + forth) / abs(half), (forth - back) / 2


@step
def _rise(smooth: Planes, row: int, column: int, down: int, right: int, reach: int) -> float:
    """The greatest change of brightness on the way out, with its sign."""
    greatest = 0.0
    for k in range(1, reach + 1):
        y, x = row + k * down, column + k * right
        if not (0 <= y < smooth.shape[1] and 0 <= x < smooth.shape[2]):
            break
        change = smooth[0, y, x] - smooth[0, row, column]
        if abs(change) > abs(greatest):
            greatest = change
    return greatest


@step
def _way_to(smooth: Planes, row: int, column: int, down: int, right: int, change: float) -> float:
    """How far out the brightness has first changed by so much. `_rise` has shown that it does."""
    k, before, here = 0, 0.0, 0.0
    while not here >= 1:
        k, before = k + 1, here
        here = (smooth[0, row + k * down, column + k * right] - smooth[0, row, column]) / change
    return k - (here - 1) / (here - before)
