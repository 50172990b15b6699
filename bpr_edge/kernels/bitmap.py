"""An edge map at one bit a pixel, so that 64 pixels are handled at once and huge maps fit in memory.

Column 0 is a word's lowest bit. Empty rows and an empty word on each side spare the kernels any border test.
"""

import numpy as np
from numpy.typing import NDArray

from .compiling import borrowing_kernel, kernel, shared_step, step
from .shuffles import store_bits
from .simd import WORD

Bitmap = NDArray[np.uint64]

MARGIN = 10
ONE = np.uint64(1)
_LAST = np.uint64(WORD - 1)
_REVERSED_BITS = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little"))


@shared_step
def empty_bitmap(height: int, width: int) -> Bitmap:
    return np.zeros((height + 2 * MARGIN, -(-width // WORD) + 2), np.uint64)


@kernel
def to_array(bitmap: Bitmap, width: int) -> NDArray[np.bool_]:
    height = len(bitmap) - 2 * MARGIN
    flat = np.empty(height * width + WORD, np.uint8)  # A row's last word runs over into the next row.
    for row in range(height):
        for column in range(0, width, WORD):
            store_bits(flat, row * width + column, bitmap[row + MARGIN, np.uintp(column // WORD + 1)])
    return flat[: height * width].view(np.bool_).reshape(height, width)


def to_packed(bitmap: Bitmap, width: int) -> NDArray[np.uint8]:
    """As ``np.packbits(to_array(...), axis=1)``, without the array."""
    packed = np.empty((len(bitmap) - 2 * MARGIN, -(-width // 8)), np.uint8)
    _reverse_bits(bitmap.view(np.uint8), packed)
    return packed


@borrowing_kernel
def _reverse_bits(bitmap: NDArray[np.uint8], packed: NDArray[np.uint8]) -> None:
    for row in range(len(packed)):
        for column in range(packed.shape[1]):
            packed[row, column] = _REVERSED_BITS[bitmap[row + MARGIN, column + WORD // 8]]


def erase(bitmap: Bitmap, top: int, pixels: NDArray[np.bool_]) -> None:
    """Clear the given pixels of the rows from `top` on."""
    packed = np.packbits(pixels, axis=1, bitorder="little")
    _inside(bitmap)[top : top + len(packed), : packed.shape[1]] &= ~packed


def _inside(bitmap: Bitmap) -> NDArray[np.uint8]:
    return bitmap.view(np.uint8)[MARGIN:-MARGIN, 8:-8]


@step
def neighbours(words: NDArray[np.uint64], stride: int, at: int) -> tuple:
    """The eight neighbours of each pixel of one word of a flattened bitmap, clockwise from the east."""
    north_west, north, north_east = beside(words, at - stride)
    west, _, east = beside(words, at)
    south_west, south, south_east = beside(words, at + stride)
    return east, south_east, south, south_west, west, north_west, north, north_east


@step
def beside(words: NDArray[np.uint64], at: int) -> tuple:
    """For the pixels of a word: their western neighbours, themselves, and their eastern neighbours."""
    before, own, after = words[np.uintp(at - 1)], words[np.uintp(at)], words[np.uintp(at + 1)]
    return own << ONE | before >> _LAST, own, own >> ONE | after << _LAST


@step
def place(row: int, column: int) -> tuple:
    """A pixel's index in the bitmap, and its bit in that word."""
    return (np.uintp(row + MARGIN), np.uintp((column >> 6) + 1)), ONE << np.uint64(column & (WORD - 1))
