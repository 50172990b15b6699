"""The window that the cover judges: 3×3 samples, of which the outer ones lie just clear of the stroke."""

import numpy as np
from numpy.typing import NDArray

# A line's label says which way it runs: (label - 1) * 45°, from +column towards +row. Light ones follow.
DARK_LINES, LIGHT_LINES = range(1, 5), range(5, 9)
WIDEST_HALF = 20  # No stroke's middle is further than this from the ground.


def spacing(half_widths: NDArray[np.floating]) -> NDArray[np.floating]:
    """How far apart the samples lie, for a stroke whose middle is this far from the ground."""
    return 1.3 * half_widths + 1


def sample_windows(
    plane: NDArray[np.float32], at: NDArray[np.intp], half_widths: NDArray[np.floating]
) -> NDArray[np.float32]:
    """(N, 3, 3) windows round flat places in a plane. Its border pixels repeat."""
    offsets = np.rint(spacing(np.minimum(half_widths, WIDEST_HALF))).astype(np.intp)[:, None] * np.arange(
        -1, 2
    )
    rows, columns = (
        np.clip(middle[:, None] + offsets, 0, size - 1)
        for middle, size in zip(np.divmod(at, plane.shape[1]), plane.shape, strict=True)
    )
    return plane[rows[:, :, None], columns[:, None, :]]
