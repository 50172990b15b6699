"""The coarse grid on which levels are gathered. It is centred, so turning an image turns its grid."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import borrowing_kernel
from bpr_edge.kernels.simd import SIMD_WIDTH

CELL = 16
# About this many cells along a side are examined closely, and never fewer than one in so many.
_EXAMINED_CELLS, _SPARSEST = 14, 4


class Axis(NamedTuple):
    """The cells along one side of an image. They overlap a little where the side does not divide evenly."""

    starts: NDArray[np.intp]
    cell_before: NDArray[np.intp]  # For each pixel, the first of the two cells that it lies between,
    way_to_next: NDArray[np.float32]  # and how far it is from that one's middle to the other's.
    stretches: NDArray[np.intp]  # The starts of runs of at most `SIMD_WIDTH` pixels with one `cell_before`.
    examined: NDArray[np.bool_]  # Every few cells, counted from both ends.


@lru_cache(maxsize=16)
def axis(length: int) -> Axis:
    """At least two cells. On a side shorter than a cell they reach into its mirror images."""
    count = max(-(-length // CELL), 2)
    count += count % 2 and length % 2  # A middle cell cannot be centred on an odd side.
    found = Axis(
        np.empty(count, np.intp),
        np.empty(length + SIMD_WIDTH, np.intp),
        np.empty(length + SIMD_WIDTH, np.float32),
        np.empty((count + 1) * CELL // SIMD_WIDTH, np.intp),
        np.empty(count, np.bool_),
    )
    _lay_out(length, *found)
    return found


# Compiled because in a folder of scans nearly every image has a new size.
@borrowing_kernel
def _lay_out(
    length: int,
    starts: NDArray[np.intp],
    cell_before: NDArray[np.intp],
    way_to_next: NDArray[np.float32],
    stretches: NDArray[np.intp],
    examined: NDArray[np.bool_],
) -> None:
    count, slack = len(starts), length - CELL
    every = min(count // _EXAMINED_CELLS + 1, _SPARSEST)
    for cell in range((count + 1) // 2):
        start = min(slack, 0) + round(cell * (abs(slack) / (count - 1)))
        starts[count - 1 - cell], starts[cell] = slack - start, start
        examined[count - 1 - cell] = examined[cell] = cell % every == every // 2
    cell = 0
    for pixel in range(len(cell_before)):
        while cell < count - 2 and pixel >= starts[cell + 1] + CELL // 2:
            cell += 1
        way = (
            (pixel - starts[cell] - (CELL - 1) / 2) / (starts[cell + 1] - starts[cell]) if slack > 0 else 0.5
        )
        cell_before[pixel], way_to_next[pixel] = cell, min(max(way, 0.0), 1.0)
    for index in range(len(stretches)):
        after = index * SIMD_WIDTH // CELL
        first = starts[after - 1] + CELL // 2 if after else 0
        stretches[index] = min(max(first + index * SIMD_WIDTH % CELL, 0), length - 1)
