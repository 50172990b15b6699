"""Dots: strokes of no length, such as that of an i. What tells one from a speck is the pen that made it."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.links import DEGREE, Grid, follow, links
from bpr_edge.kernels.compiling import kernel, step

from .depth import Plane

LONGEST_DOT = 4  # The pixels in its skeleton.
NEIGHBOURHOOD, LEAST_STROKE = 48, 12  # The pen is that of the strokes this near, if they have so many pixels.
# A dot's half width, give or take a pixel, and its depth, against the pen's. Tuned for F on the scans.
NARROWEST, WIDEST, PALEST = 0.85, 3.0, 0.75
LEAST_DEPTH = 2.3  # In thresholds. Noise makes fainter ones.
LONE_NARROWEST, LONE_WIDEST = 2.8, 9.0  # Its half width in pixels, away from all strokes.


@kernel
def find_dots(
    grid: Grid, width: int, pixels: NDArray[np.intp], room: Plane, depth: Plane, lone: bool
) -> NDArray[np.intp]:
    """Shrink each dot to its middle pixel, list those, and erase specks. `pixels` are in order.

    `lone` allows dots with no stroke near. In the rarer polarity those are the insides of small loops.
    """
    dots, count, way = np.empty_like(pixels), 0, np.empty(LONGEST_DOT, np.intp)
    for end in pixels:
        at, size, code = end, 1, links(grid, width, end)
        way[0] = end
        while DEGREE[code] == 1 and size < LONGEST_DOT:
            at, back = follow(code, width, at)
            way[size], code = at, links(grid, width, at) & ~back
            size += 1
        middle = way[size // 2]
        if not code and at >= end and grid[end] and depth[middle] >= LEAST_DEPTH:
            is_dot = _suits_pen(middle, grid, width, pixels, room, depth, lone)
            for at in way[:size]:
                grid[at] = is_dot and at == middle
            dots[count] = middle
            count += is_dot
    return dots[:count]


@step
def _suits_pen(
    dot: int, grid: Grid, width: int, pixels: NDArray[np.intp], room: Plane, depth: Plane, lone: bool
) -> bool:
    count, pen_room, pen_depth = 0, 0.0, 0.0
    for start in range(dot - NEIGHBOURHOOD * (width + 1), dot + NEIGHBOURHOOD * width, width):
        near = np.searchsorted(pixels, start)
        while near < len(pixels) and pixels[near] <= start + 2 * NEIGHBOURHOOD:
            at, near = pixels[near], near + 1
            if depth[at] >= PALEST * LEAST_DEPTH and DEGREE[links(grid, width, at)] == 2:
                count, pen_room, pen_depth = count + 1, pen_room + room[at], pen_depth + depth[at]
    if count < LEAST_STROKE:
        return lone and LONE_NARROWEST <= room[dot] <= LONE_WIDEST
    is_wide = NARROWEST * pen_room - count <= count * room[dot] <= WIDEST * pen_room + count
    return is_wide and count * depth[dot] >= PALEST * pen_depth
