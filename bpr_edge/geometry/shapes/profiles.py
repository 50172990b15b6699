"""Placing an outline between the pixels, at the centroid of the slope across each crack.

That keeps the area under the edge's profile, as Trujillo-Pino's partial area method does. It needs no
smoothing, so strokes one pixel wide keep their width, which the operator of `contours.subpixel` would double.
"""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.links import Grid
from bpr_edge.detection.stages.planes import Planes
from bpr_edge.geometry.contours.subpixel import COLOUR_HANDICAP
from bpr_edge.kernels.compiling import kernel, step

from .level_lines import OUTSIDE

REACH = 24
FURTHEST = 2.0  # A centroid any further from its crack is that of a ramp of light, and not of this edge.
TAIL = 0.02  # A profile ends where its slope falls to this share of the steepest.
# Between these variances the slope gives way to its square, which feels less of a neighbouring edge but is
# biased on a profile of two or three pixels.
SHARP, BLURRED = 0.5, 0.9
# A crack is skipped where the image is this much steeper along it: its row or column grazes the edge.
GRAZING = 1.2
# A crack's facts: the variance of the blur, the rise outwards, and the slope of brightness.
VARIANCE, RISE, SLOPE_DOWN, SLOPE_RIGHT = range(4)
SKIPPED, PLACED, ON_FRAME = range(3)


@kernel
def place_cracks(
    planes: Planes, flags: Grid, cracks: NDArray[np.int32]
) -> tuple[NDArray[np.float64], NDArray[np.float32], NDArray[np.uint8]]:
    """For each crack a point, its facts and its kind."""
    points, facts = np.empty((len(cracks), 2)), np.zeros((len(cracks), 4), np.float32)
    kinds = np.full(len(cracks), PLACED, np.uint8)
    for crack in range(len(cracks)):
        row, column, down, right = cracks[crack, 0], cracks[crack, 1], cracks[crack, 2], cracks[crack, 3]
        shift = 0.5
        if flags[row + down + 1, column + right + 1] & OUTSIDE:
            kinds[crack] = ON_FRAME
        else:
            plane, across = 0, planes[0, row + down, column + right] - planes[0, row, column]
            facts[crack, SLOPE_DOWN], facts[crack, SLOPE_RIGHT] = across * down, across * right
            steepest = COLOUR_HANDICAP * abs(across)
            for other in range(1, len(planes)):
                rise = planes[other, row + down, column + right] - planes[other, row, column]
                if abs(rise) > steepest:
                    plane, across, steepest = other, rise, abs(rise)
            facts[crack, RISE] = across
            along = _along(planes, plane, flags, row, column, down, right)
            if abs(along) > GRAZING * abs(across):
                kinds[crack] = SKIPPED
            elif across:
                shift, variance = _centroid(planes, plane, flags, row, column, down, right, across)
                shift = min(max(shift, 0.5 - FURTHEST), 0.5 + FURTHEST)
                facts[crack, VARIANCE] = variance * across**2 / (across**2 + along**2)
        points[crack, 0], points[crack, 1] = row + shift * down, column + shift * right
    return points, facts, kinds


@step
def _along(planes: Planes, plane: int, flags: Grid, row: int, column: int, down: int, right: int) -> float:
    """The slope along a crack."""
    total = 0.0
    for side in range(2):
        y, x = row + side * down, column + side * right
        if not (flags[y + right + 1, x + down + 1] | flags[y - right + 1, x - down + 1]) & OUTSIDE:
            total += planes[plane, y + right, x + down] - planes[plane, y - right, x - down]
    return total / 4


@step
def _centroid(
    planes: Planes, plane: int, flags: Grid, row: int, column: int, down: int, right: int, across: float
) -> tuple[float, float]:
    """The mean and the variance of the slope's profile, in pixels from the figure's pixel."""
    mass, moment, steepest = 1.0, 0.0, 1.0
    squared_mass, squared_moment, squared_spread = 1.0, 0.0, 0.0
    for way in (-1, 1):
        y, x = row + (way > 0) * down, column + (way > 0) * right
        least = 1.0
        for k in range(1, REACH):
            to_y, to_x = y + way * down, x + way * right
            if flags[to_y + 1, to_x + 1] & OUTSIDE:
                break
            slope = way * (planes[plane, to_y, to_x] - planes[plane, y, x]) / across
            # A slope that rises again from a trough is another edge's.
            if slope < TAIL * steepest or (least < steepest / 2 and slope > 1.5 * least):
                break
            y, x, steepest, least = to_y, to_x, max(steepest, slope), min(least, slope)
            mass, moment = mass + slope, moment + slope * way * k
            squared_mass, squared_moment = squared_mass + slope**2, squared_moment + slope**2 * way * k
            squared_spread += (slope * k) ** 2
    squared_mean = squared_moment / squared_mass
    variance = 2 * (squared_spread / squared_mass - squared_mean**2)  # Squaring halves a Gaussian's.
    share = min(max((variance - SHARP) / (BLURRED - SHARP), 0), 1)
    return 0.5 + share * squared_mean + (1 - share) * moment / mass, variance
