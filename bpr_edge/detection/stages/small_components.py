"""Removing small components: the tiny ring that a speck of dust leaves, when no other edge is near it.

Length alone cannot tell dust from the pieces of small print, but those have company.
"""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.bitmap import MARGIN, Bitmap
from bpr_edge.kernels.compiling import kernel, step
from bpr_edge.kernels.simd import WORD, shifted_pair

# A ring fits within this many pixels of its middle, as that of a 3×3 speck does,
_RING = 2
# and nothing else lies within this many. The dot of an i has its stem nearer than that.
_ALONE = 3 * _RING + 1


@kernel
def remove_small_components(bitmap: Bitmap) -> Bitmap:
    """The map without its dust. Rows are taken in chunks, so that the working memory stays small."""
    stride, words = bitmap.shape[1], bitmap.reshape(-1)
    first, stop = MARGIN * stride, len(words) - MARGIN * stride
    chunk, halo = max(64, 4096 // stride) * stride, (_ALONE + _RING) * stride + 1
    room = min(chunk, stop - first) + 2 * halo
    flanks, wide, tall = np.zeros(room, np.uint64), np.zeros(room, np.uint64), np.zeros(room, np.uint64)
    swept = np.zeros(len(words), np.uint64)
    for start in range(first, stop, chunk):
        size = min(chunk, stop - start)
        around = words[start - halo : start + size + halo]
        _along_rows(around, _RING + 1, _ALONE, flanks)
        _along_rows(around, 0, _ALONE, wide)
        _down_columns(wide, stride, tall)
        _down_columns(flanks, stride, wide)
        # A patch is three slabs of equal height, and the middle one has a hole for the ring.
        slab = (2 * _RING + 1) * stride
        beside, below, alone = wide[slab:], tall[2 * slab :], flanks[slab:]
        for at in range(len(below)):
            alone[at] = ~(tall[at] | beside[at] | below[at])
        _down_columns(flanks, stride, wide)
        _along_rows(wide, 0, _RING, tall)
        own, dust, out = words[start:], tall[halo:], swept[start:]
        for at in range(size):
            out[at] = own[at] & ~dust[at]
    return swept.reshape(bitmap.shape)


# Each of these loops has few arrays and counts from zero, or it would not vectorise.
@step
def _along_rows(words: NDArray[np.uint64], nearest: int, farthest: int, found: NDArray[np.uint64]) -> None:
    """For each pixel: whether its row has a pixel that many columns to either side."""
    for at in range(len(words) - 2):
        before, own, after = words[at], words[at + 1], words[at + 2]
        pixels = own if nearest == 0 else np.uint64(0)
        for columns in range(max(nearest, 1), farthest + 1):
            pixels |= shifted_pair(own, before, WORD - columns) | shifted_pair(after, own, columns)
        found[at + 1] = pixels


@step
def _down_columns(words: NDArray[np.uint64], stride: int, found: NDArray[np.uint64]) -> None:
    """For each pixel: whether its column has a pixel within `_RING` rows."""
    out = found[_RING * stride : -_RING * stride]
    for at in range(len(out)):
        pixels = np.uint64(0)
        for row in range(2 * _RING + 1):
            pixels |= words[np.uintp(at + row * stride)]
        out[at] = pixels
