"""Placing edge points between the pixels.

Blur pulls the steepest point of a curved edge inwards, and pushes the zero of the Laplacian outwards by as
much. So the point is put where the second derivative across the edge, plus half of that along it, is zero
(Verbeek and van Vliet's PLUS operator). That is free of the bias without knowing the blur.
"""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.planes import Planes
from bpr_edge.kernels.compiling import kernel, step

# A colour difference places an edge only where it is this much steeper than brightness:
# files keep brightness sharper.
COLOUR_HANDICAP = 2.0


@kernel
def place_on_edges(
    smooth: Planes,
    top: int,
    pixels: NDArray[np.int32],
    chosen: NDArray[np.intp],
    reach: int,
    points: NDArray[np.float64],
    slopes: NDArray[np.float32],
) -> NDArray[np.float32]:
    """Fill in ``points`` and ``slopes`` for the chosen pixels, in a band that begins at row ``top``.

    A point moves along its row or column, whichever is nearer to the normal, by no more than ``reach``.
    It stays on its pixel where the image shows no edge that near. Returns the variance of the edge's
    profile at each chosen pixel, or 0 where it stayed.
    """
    planes, height, width = smooth.shape
    variances = np.zeros(len(chosen), np.float32)
    for number, index in enumerate(chosen):
        row, column = pixels[index, 0] - top, int(pixels[index, 1])
        down, right, down2, right2, mixed = _derivatives(smooth, 0, row, column)
        slopes[index, 0], slopes[index, 1] = down, right
        plane, steepest = 0, COLOUR_HANDICAP**2 * (down * down + right * right)
        for other in range(1, planes):
            found = _derivatives(smooth, other, row, column)
            if found[0] ** 2 + found[1] ** 2 > steepest:
                plane, steepest = other, found[0] ** 2 + found[1] ** 2
                down, right, down2, right2, mixed = found
        points[index, 0], points[index, 1] = row + top, column
        # The normal is kept from this pixel, so that the operator is linear in the image.
        inverse = 1 / (np.float64(down) ** 2 + np.float64(right) ** 2)
        cos2, cos_sin = np.float64(down) ** 2 * inverse, np.float64(down) * right * inverse
        here = (1 + cos2) * down2 + (2 - cos2) * right2 + 2 * cos_sin * mixed
        upright = cos2 > 0.5
        # The operator is positive on the dark side of the edge.
        towards = 1 if (here > 0) == ((down if upright else right) > 0) else -1
        row_step, column_step = (towards, 0) if upright else (0, towards)
        for moved in range(reach):
            row, column = row + row_step, column + column_step
            if not (0 <= row < height and 0 <= column < width):
                break
            _, _, down2, right2, mixed = _derivatives(smooth, plane, row, column)
            there = (1 + cos2) * down2 + (2 - cos2) * right2 + 2 * cos_sin * mixed
            if here * there <= 0 and here != there:  # False for missing data.
                shift = moved + here / (here - there)
                points[index, 0] += row_step * shift
                points[index, 1] += column_step * shift
                # On a Gaussian profile, this is the first derivative over the third.
                variances[number] = abs((down if upright else right) / (here - there))
                break
            here = there
    return variances


@step
def _derivatives(
    smooth: Planes, plane: int, row: int, column: int
) -> tuple[float, float, float, float, float]:
    """First and second differences down and across, and the mixed one. The border pixels repeat."""
    above, below = np.uintp(max(row - 1, 0)), np.uintp(min(row + 1, smooth.shape[1] - 1))
    left, right = np.uintp(max(column - 1, 0)), np.uintp(min(column + 1, smooth.shape[2] - 1))
    z, y, x = np.uintp(plane), np.uintp(row), np.uintp(column)
    twice = smooth[z, y, x] + smooth[z, y, x]
    return (
        smooth[z, below, x] - smooth[z, above, x],
        smooth[z, y, right] - smooth[z, y, left],
        smooth[z, below, x] + smooth[z, above, x] - twice,
        smooth[z, y, right] + smooth[z, y, left] - twice,
        (smooth[z, below, right] - smooth[z, below, left] - smooth[z, above, right] + smooth[z, above, left])
        / 4,
    )
