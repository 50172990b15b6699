"""Which neighbours of an edge pixel it is joined to.

Maps here are flat uint8 grids with a blank frame one pixel wide, so that every pixel has eight neighbours.
A diagonal neighbour counts only if no side neighbour lies between. A staircase is then a simple chain, and
only a real fork has three links.
"""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import kernel, step
from bpr_edge.kernels.simd import count_bits, lowest_bit

Grid = NDArray[np.uint8]

# Directions run anticlockwise from east; the even ones are the sides.
ROW_STEPS = np.array([0, -1, -1, -1, 0, 1, 1, 1])
COLUMN_STEPS = np.array([1, 1, 0, -1, -1, -1, 0, 1])
DEGREE = np.array([code.bit_count() for code in range(256)], np.uint8)
FIRST_DIRECTION = np.array([(code & -code).bit_length() - 1 for code in range(256)], np.int8)


def set_places(grid: NDArray[np.uint8 | np.bool_]) -> NDArray[np.intp]:
    """As `np.flatnonzero`, which takes several times as long on a sparse map."""
    bits = np.packbits(grid, axis=None, bitorder="little")
    return _set_bits(np.append(bits, np.zeros(-len(bits) % 8, np.uint8)).view(np.uint64))


@kernel
def _set_bits(words: NDArray[np.uint64]) -> NDArray[np.intp]:
    count = 0
    for word in words:
        count += count_bits(word)
    places, count = np.empty(count, np.intp), 0
    for at, word in enumerate(words):
        while word:
            places[np.uintp(count)], word = 64 * at + lowest_bit(word), word & (word - np.uint64(1))
            count += 1
    return places


@step
def neighbours(grid: Grid, width: int, at: int) -> int:
    """One bit for each direction in which a pixel is set."""
    # Unsigned places spare each read the test for a negative index.
    above, here, below = np.uintp(at - width - 1), np.uintp(at - 1), np.uintp(at + width - 1)
    one, two = np.uintp(1), np.uintp(2)
    return int(
        grid[here + two]
        | grid[above + two] << 1
        | grid[above + one] << 2
        | grid[above] << 3
        | grid[here] << 4
        | grid[below] << 5
        | grid[below + one] << 6
        | grid[below + two] << 7
    )


@step
def links(grid: Grid, width: int, at: int) -> int:
    """One bit for each direction in which a pixel is joined."""
    code = neighbours(grid, width, at)
    sides = code & 0b01010101
    return code & ~(sides << 1 | sides >> 1 | sides << 7)


@step
def follow(code: int, width: int, at: int) -> tuple[int, int]:
    """The pixel at the first of some links, and the bit of the link that leads back from it."""
    direction = FIRST_DIRECTION[code]
    return at + ROW_STEPS[direction] * width + COLUMN_STEPS[direction], 1 << (direction ^ 4)
