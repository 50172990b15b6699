"""Sweeping up dust: the tiny ring that a speck leaves, when no other edge is near it.

Length alone cannot tell dust from the pieces of small print, but those have company.
"""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.compiled import kernel, step

from .bitmap import MARGIN, Bitmap
from .lanes import WORD

# A ring fits within this many pixels of its middle, as that of a 3×3 speck does,
_RING = 2
# and nothing else lies within this many. The dot of an i has its stem nearer than that.
_ALONE = 7


@kernel
def sweep(bitmap: Bitmap) -> Bitmap:
    """The map without its dust. Rows are taken in chunks, so that the working memory stays small."""
    stride, words = bitmap.shape[1], bitmap.reshape(-1)
    first, stop = MARGIN * stride, len(words) - MARGIN * stride
    chunk, halo = max(64, 4096 // stride) * stride, (_ALONE + _RING) * stride + 1
    room = min(chunk, stop - first) + 2 * halo
    flanks, wide, middles = np.empty(room, np.uint64), np.empty(room, np.uint64), np.empty(room, np.uint64)
    swept = words.copy()
    for start in range(first, stop, chunk):
        size = min(chunk, stop - start)
        origin = start - halo
        for at in range(1, size + 2 * halo - 1):
            flanks[np.uintp(at)] = _within(words, origin + at, _RING + 1, _ALONE)
            wide[np.uintp(at)] = flanks[np.uintp(at)] | _within(words, origin + at, 0, _RING)
        for at in range(_ALONE * stride + 1, size + 2 * halo - _ALONE * stride - 1):
            company = flanks[np.uintp(at)]
            for rows in range(1, _RING + 1):
                company |= flanks[np.uintp(at - rows * stride)] | flanks[np.uintp(at + rows * stride)]
            for rows in range(_RING + 1, _ALONE + 1):
                company |= wide[np.uintp(at - rows * stride)] | wide[np.uintp(at + rows * stride)]
            middles[np.uintp(at)] = ~company
        for at in range(halo, halo + size):
            reached = np.uint64(0)
            for rows in range(-_RING, _RING + 1):
                reached |= middles[np.uintp(at + rows * stride)]
            wide[np.uintp(at)] = reached
        for at in range(halo + 1, halo + size - 1):
            swept[np.uintp(origin + at)] &= ~_within(wide, at, 0, _RING)
    return swept.reshape(bitmap.shape)


@step
def _within(words: NDArray[np.uint64], at: int, nearest: int, farthest: int) -> np.uint64:
    """For each pixel of a word: whether its row has a pixel that many columns to either side."""
    before, own, after = words[np.uintp(at - 1)], words[np.uintp(at)], words[np.uintp(at + 1)]
    found = own if nearest == 0 else np.uint64(0)
    for columns in range(max(nearest, 1), farthest + 1):
        near, far = np.uint64(columns), np.uint64(WORD - columns)
        found |= own << near | before >> far | own >> near | after << far
    return found
