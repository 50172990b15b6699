"""What each cell looks like, as sums over its pixels: moments, and histograms of texture and colour."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.planes import Planes
from bpr_edge.kernels.compiling import kernel, step

from .cells import Labels

Sums = NDArray[np.float64]

# The columns. TEXTURE is six octaves of slope, each lying or standing. Every plane then has a histogram.
AREA, SQUARES, MEANS, TEXTURE = 0, 1, 2, 5
BINS = 12
BRIGHTNESS, TINTS = TEXTURE + BINS, TEXTURE + 2 * BINS
# Bins to one standard deviation of the image. Tints vary less than brightness. Tuned for covering.
BRIGHTNESS_BINS, TINT_BINS = 2.5, 6.0


@kernel
def standardise(planes: Planes) -> tuple[float, float]:
    """Move each plane's mean, and its missing pixels, to 0. Returns the spread and the mean slope."""
    variance = slopes = 0.0
    for values in planes.reshape(len(planes), -1):
        count = total = squares = 0.0
        for value in values:
            if value == value:
                count, total, squares = count + 1, total + value, squares + np.float64(value) ** 2
        mean = total / max(count, 1)
        variance += squares / max(count, 1) - mean * mean
        for at in range(len(values)):
            values[at] = values[at] - mean if values[at] == values[at] else 0
    for row in range(planes.shape[1]):
        for column in range(planes.shape[2]):
            down, right = steps_at(planes, 0, row, column)
            slopes += abs(down) + abs(right)
    return np.sqrt(max(variance, 1e-12)), max(slopes / planes[0].size, 1e-12)


@step
def steps_at(planes: Planes, plane: int, row: int, column: int) -> tuple[float, float]:
    """Central differences down and across. The border pixels repeat."""
    z, y, x = np.uintp(plane), np.uintp(row), np.uintp(column)
    above, below = np.uintp(max(row - 1, 0)), np.uintp(min(row + 1, planes.shape[1] - 1))
    left, right = np.uintp(max(column - 1, 0)), np.uintp(min(column + 1, planes.shape[2] - 1))
    return planes[z, below, x] - planes[z, above, x], planes[z, y, right] - planes[z, y, left]


@kernel
def cell_sums(cells: Labels, count: int, planes: Planes, spread: float, mean_slope: float) -> Sums:
    """The sums of standardised planes, with levels in units of the spread."""
    sums = np.zeros((count, BRIGHTNESS + len(planes) * BINS))
    per_spread, per_slope = 1 / spread, 2**2.5 / mean_slope
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            cell = np.uintp(cells[row, column])
            sums[cell, AREA] += 1
            down, right = steps_at(planes, 0, row, column)
            slope = (abs(down) + abs(right)) * per_slope
            octave = (slope >= 1) + (slope >= 2) + (slope >= 4) + (slope >= 8) + (slope >= 16)
            sums[cell, np.uintp(TEXTURE + 2 * octave + (abs(down) > abs(right)))] += 1
            for plane in range(len(planes)):
                level = planes[plane, row, column] * per_spread
                sums[cell, MEANS + plane] += level
                sums[cell, SQUARES] += level * level
                place = min(max(level * (TINT_BINS if plane else BRIGHTNESS_BINS) + BINS / 2, 0), BINS - 1)
                sums[cell, np.uintp(BRIGHTNESS + plane * BINS + int(place))] += 1
    return sums
