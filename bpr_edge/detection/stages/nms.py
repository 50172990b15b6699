"""Non-maximum suppression: of the pixels across an edge, keep the one where it is highest."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import borrowing_kernel, step
from bpr_edge.kernels.rings import Memory, round_up
from bpr_edge.kernels.simd import SIMD_WIDTH, WORD, Mask, Simd, larger, load, smaller, store, where

# The way across an edge, in steps of 45° from +column towards +row: a step's label less one, modulo four.
ACROSS_COLUMNS, FALLING, ACROSS_ROWS, RISING = range(4)


@step
def is_maximum(heights: Memory, north: int, at: int, south: int, direction: Simd) -> Mask:
    """Whether each pixel is at least as high as its two neighbours across the edge.

    Both ties pass, so no side is favoured; heights should carry their own tie-break. A slanting edge
    must crest along a row or a column too, or it would come out as a staircase two pixels thick.
    """
    above, middle, below = _triple(heights, north), _triple(heights, at), _triple(heights, south)
    in_row, in_column = larger(middle[0], middle[2]), larger(above[1], below[1])
    falling, rising = larger(above[0], below[2]), larger(above[2], below[0])
    is_rising, is_across_rows = direction == RISING, direction == ACROSS_ROWS
    slanting = larger(where(is_rising, rising, falling), smaller(in_row, in_column))
    upright = where(is_across_rows, in_column, in_row)
    return middle[1] >= where(is_rising | (direction == FALLING), slanting, upright)


def suppress_non_maxima(heights: NDArray[np.floating], directions: NDArray[np.integer]) -> NDArray[np.bool_]:
    """`is_maximum` for whole arrays. Past their first and last rows and columns they are mirrored."""
    rows, columns = heights.shape
    stride = round_up(columns + 2, WORD)
    padded = np.zeros((2, rows + 3, stride), np.float32)
    padded[0, : rows + 2, : columns + 2] = np.pad(heights, 1, mode="edge")
    padded[1, 1 : rows + 1, 1 : columns + 1] = directions
    found = np.empty((rows, stride), np.uint8)
    _suppress_non_maxima(padded[0].ravel(), padded[1].ravel(), stride, found.ravel())
    return found[:, :columns].view(np.bool_)


@step
def _triple(heights: Memory, at: int) -> tuple[Simd, Simd, Simd]:
    return load(heights, at - 1), load(heights, at), load(heights, at + 1)


@borrowing_kernel
def _suppress_non_maxima(heights: Memory, directions: Memory, stride: int, found: NDArray[np.uint8]) -> None:
    for at in range(0, len(found), SIMD_WIDTH):
        middle = at + stride + 1
        crest = is_maximum(heights, middle - stride, middle, middle + stride, load(directions, middle))
        store(found, at, where(crest, 1, 0))
