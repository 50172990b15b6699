"""The window that the cover judges: 3×3 samples, of which the outer ones lie just clear of the stroke."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import kernel, shared_step

from .depth import Plane

# A line's label says which way it runs: (label - 1) * 45°, from +column towards +row. Light ones follow.
DARK_LINES, LIGHT_LINES = range(1, 5), range(5, 9)
WIDEST_HALF = 20  # No stroke's middle is further than this from the ground.


@shared_step
def spacing(half_width: float) -> float:
    """How far apart the samples lie, for a stroke whose middle is this far from the ground."""
    return 1.3 * half_width + 1


@kernel
def sample_windows(plane: Plane, at: NDArray[np.intp], room: Plane) -> NDArray[np.float32]:
    """(N, 3, 3) windows round flat places in a plane, whose border pixels repeat. `room` is flat too."""
    windows, (height, width) = np.empty((len(at), 3, 3), np.float32), plane.shape
    for index, place in enumerate(at):
        (row, column), apart = divmod(place, width), round(spacing(min(room[place], WIDEST_HALF)))
        for down in range(3):
            y = min(max(row + (down - 1) * apart, 0), height - 1)
            for right in range(3):
                windows[index, down, right] = plane[y, min(max(column + (right - 1) * apart, 0), width - 1)]
    return windows


@kernel
def recognise(windows: Plane, centres: Plane, cosines: Plane) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """`Cover.recognise` for the shapes of (N, 9) windows, with (9, K) centres. A flat one is rejected."""
    spheres, memberships = np.full(len(windows), -1), np.zeros(len(windows), np.float32)
    products = np.empty(len(cosines), np.float32)
    for index, window in enumerate(windows):
        mean, squares, best = window.sum() / np.float32(9), np.float32(0), np.float32(-np.inf)
        products[:] = 0
        for cell in range(9):
            value = window[cell] - mean
            squares += value * value
            for sphere in range(len(products)):
                products[sphere] += value * centres[cell, sphere]
        length = np.sqrt(squares)
        for sphere in range(len(products) if length > 1e-6 * abs(mean) else 0):
            if (products[sphere] >= cosines[sphere] * length) & (products[sphere] > best):
                best, spheres[index] = products[sphere], sphere
        if spheres[index] >= 0:
            memberships[index] = 1 - (1 - best / length) / (1 - cosines[spheres[index]])
    return spheres, memberships
