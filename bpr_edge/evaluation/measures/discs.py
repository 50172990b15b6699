"""Finding the pixels of a set that lie within a radius, 64 at a time.

A pixel's place is its flat index in a bitmap whose margins are as wide as the radius, so no disc is clipped.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.bitmap import ONE, Bitmap
from bpr_edge.kernels.compiling import step
from bpr_edge.kernels.simd import WORD, lowest_bit

Indices = NDArray[np.intp]


class Disc(NamedTuple):
    """A disc on the flat bitmap of an image, as pieces of its rows."""

    stride: int  # In bits: a whole number of words.
    corner: int  # How far before its centre the square round it begins.
    bitmap_words: int
    words: Indices  # Where each piece begins, in words after the corner,
    masks: NDArray[np.uint64]  # and which of its bits are inside.

    def places(self, rows: NDArray[np.integer], columns: NDArray[np.integer]) -> Indices:
        return rows.astype(np.intp) * self.stride + columns + self.corner


class Pixels(NamedTuple):
    """A set of pixels, numbered in rising order of place."""

    places: Indices
    first_in_word: NDArray[np.int32]


@lru_cache(maxsize=16)
def disc_on(height: int, width: int, margin: float, radius: float) -> Disc:
    """Discs with the same margin, which is no less than their radii, have the same places."""
    down, across = int(min(margin, height - 1)), int(min(margin, width - 1))
    row_words = (width + 2 * across) // WORD + 1
    columns = np.arange((2 * across // WORD + 1) * WORD) - across
    inside = columns**2 <= np.minimum(radius**2 - np.arange(-down, down + 1)[:, None] ** 2, across**2)
    masks = np.packbits(inside, axis=1, bitorder="little").view(np.uint64)
    rows, words = np.nonzero(masks)
    stride, length = row_words * WORD, (height + 2 * down) * row_words + 2
    return Disc(stride, down * stride + across, length, rows * row_words + words, masks[rows, words])


@step
def numbered(places: Indices, disc: Disc) -> Pixels:
    first_in_word = np.empty(disc.bitmap_words, np.int32)
    for number in range(len(places) - 1, -1, -1):
        first_in_word[places[number] >> 6] = number
    return Pixels(places, first_in_word)


@step
def put(bits: Bitmap, at: int) -> None:
    bits[np.uintp(at >> 6)] |= ONE << np.uint64(at & 63)


@step
def clear(bits: Bitmap, at: int) -> None:
    bits[np.uintp(at >> 6)] &= ~(ONE << np.uint64(at & 63))


@step
def has(bits: Bitmap, at: int) -> bool:
    return bool(bits[np.uintp(at >> 6)] >> np.uint64(at & 63) & ONE)


@step
def take(bits: Bitmap, pixels: Pixels, at: int) -> int:
    """Clear a place, and give the number of its pixel."""
    clear(bits, at)
    number = int(pixels.first_in_word[np.uintp(at >> 6)])
    while pixels.places[np.uintp(number)] != at:
        number += 1
    return number


@step
def next_piece(bits: Bitmap, disc: Disc, centre: int, first: int) -> tuple[int, int]:
    """From the `first` piece of a disc on: the next that holds a set bit, and that bit's place or else -1."""
    corner = centre - disc.corner
    shift = np.uint64(corner & 63)
    for piece in range(first, len(disc.words)):
        word = np.uintp((corner >> 6) + disc.words[np.uintp(piece)])
        # In two steps, because a shift by 64 is undefined.
        window = bits[word] >> shift | bits[word + ONE] << ONE << (np.uint64(63) - shift)
        inside = window & disc.masks[np.uintp(piece)]
        if inside:
            return piece, corner + disc.words[np.uintp(piece)] * WORD + lowest_bit(inside)
    return first, -1
