"""Gap closing: close the small gaps at corners and junctions, and make every line one pixel wide.

Every rule is the same under turns and mirrors, and none depends on the order in which pixels are visited.
"""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.bitmap import MARGIN, ONE, Bitmap, neighbours
from bpr_edge.kernels.compiling import kernel, step
from bpr_edge.kernels.simd import WORD

from .bridges import SHORT_BRIDGES, bridge, bridges

_CHUNK = 1024


def close_gaps(bitmap: Bitmap, width: int, reach: int = SHORT_BRIDGES) -> Bitmap:
    """Close the gaps in place, and return it."""
    bridge_and_slim(bitmap, width, bridges(), reach)
    return bitmap


@step
def _column_parities(width: int, words: int) -> NDArray[np.uint64]:
    """As words: whether each column is an odd number of steps from the middle."""
    parities = np.zeros(words, np.uint64)
    for bit in range(words * WORD):
        parities[bit // WORD] |= np.uint64(abs(2 * (bit - WORD) - width + 1) // 2 % 2) << np.uint64(
            bit % WORD
        )
    return parities


@kernel
def bridge_and_slim(
    bitmap: Bitmap,
    width: int,
    tables: NDArray[np.uint64],
    reach: int,
) -> None:
    places, marks = _marked_words(bitmap, True)
    bridge(bitmap, places, marks, width, tables, reach)
    places, marks = _marked_words(bitmap, False)
    _slim(bitmap, places, marks, _column_parities(width, bitmap.shape[1]))


@step
def _corners(own: np.uint64, around: tuple) -> np.uint64:
    """The pixels in the corner of a staircase or a T, whose neighbours touch without them."""
    east, south_east, south, south_west, west, north_west, north, north_east = around
    return own & (
        (north & east & ~south & ~west & ~south_west)
        | (east & south & ~west & ~north & ~north_west)
        | (south & west & ~north & ~east & ~north_east)
        | (west & north & ~east & ~south & ~south_east)
        | (north & south & (east ^ west))
        | (east & west & (north ^ south))
    )


@step
def _ends(own: np.uint64, around: tuple) -> np.uint64:
    """The pixels with exactly one neighbour."""
    some = several = np.uint64(0)
    for side in around:
        several |= some & side
        some |= side
    return own & some & ~several


@step
def _marked_words(bitmap: Bitmap, want_ends: bool) -> tuple[NDArray[np.uint32], NDArray[np.uint64]]:
    """The words that hold a loose end, or else a corner, and those pixels. They are few."""
    flat, stride = bitmap.reshape(-1), bitmap.shape[1]
    first, stop = MARGIN * stride, len(flat) - MARGIN * stride
    places, marks = np.empty(stop - first + 1, np.uint32), np.empty(stop - first + 1, np.uint64)
    count = 0
    for start in range(first, stop, _CHUNK):
        size, listed = min(_CHUNK, stop - start), count
        for offset in range(size):  # On its own, this loop vectorises.
            own, around = flat[np.uintp(start + offset)], neighbours(flat, stride, start + offset)
            marks[np.uintp(listed + offset)] = _ends(own, around) if want_ends else _corners(own, around)
        for offset in range(size):
            mark = marks[np.uintp(listed + offset)]
            places[np.uintp(count)], marks[np.uintp(count)] = start + offset, mark
            count += mark != 0
    return places[:count], marks[:count]


@step
def _slim(
    bitmap: Bitmap, places: NDArray[np.uint32], marks: NDArray[np.uint64], column_parities: NDArray[np.uint64]
) -> None:
    """Drop the corners. Two side by side must not both go, so the colours of a chessboard take turns.

    The board is laid from the middle of the image.
    """
    flat, stride, height = bitmap.reshape(-1), bitmap.shape[1], len(bitmap) - 2 * MARGIN
    for colour in range(2):
        for index in range(len(places)):
            at = int(places[index])
            row, word = np.intp(places[index] // np.uint32(stride)), places[index] % np.uint32(stride)
            flip = np.uint64(0) - np.uint64((abs(2 * (row - MARGIN) - height + 1) // 2 + colour) & 1)
            spare = (
                marks[index]
                & (column_parities[word] ^ flip)
                & _corners(flat[at], neighbours(flat, stride, at))
            )
            flat[at] ^= spare & ~(spare << ONE)  # The two middle columns of an even width share a colour.
