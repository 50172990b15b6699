"""Ring buffers of rows, laid out in one flat block of memory so that a kernel needs only offsets."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .compiling import step

Memory = NDArray[np.float32]

_CACHE_LINE = 16  # Values. No run of lanes is longer.


class Ring(NamedTuple):
    """The latest rows of some planes. Each row has a margin on both sides."""

    start: int
    rows: int
    stride: int


class RingLayout:
    """Hands out rings, and knows how much memory they take together."""

    def __init__(self, width: int, margin: int) -> None:
        self._margin = round_up(margin, _CACHE_LINE)
        # An odd number of cache lines, or the rows of a ring would compete for the same few.
        self._stride = (round_up(width, _CACHE_LINE) + 2 * self._margin) | _CACHE_LINE
        self.size = _CACHE_LINE

    def ring(self, rows: int, planes: int = 1) -> Ring:
        rows = 1 << (rows - 1).bit_length()  # So that a row's place is a mask away, not a division.
        ring = Ring(self.size - _CACHE_LINE + self._margin, rows, self._stride)
        self.size += rows * planes * self._stride
        return ring


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


@step
def first_aligned(memory: Memory) -> int:
    """The first element that starts a cache line. `RingLayout.size` allows for those before it."""
    return int(-(np.intp(memory.ctypes.data) // memory.itemsize) % _CACHE_LINE)


@step
def row_at(ring: Ring, row: int, plane: int) -> int:
    """Where column 0 of a row lies."""
    return ring.start + (plane * ring.rows + (row & (ring.rows - 1))) * ring.stride


@step
def reflected(index: int, length: int) -> int:
    """Beyond its border an image is mirrored, so that the border is no edge."""
    if 0 <= index < length:
        return index
    if not -length <= index < 2 * length:
        index %= 2 * length
    return -1 - index if index < 0 else min(index, 2 * length - 1 - index)


@step
def mirror_margins(memory: Memory, at: int, width: int, margin: int) -> None:
    """Each column copies its twin across the nearer border, which for a narrow row may be a margin's."""
    for beyond in range(margin):
        memory[np.uintp(at - 1 - beyond)] = memory[np.uintp(at + beyond)]
        memory[np.uintp(at + width + beyond)] = memory[np.uintp(at + width - 1 - beyond)]
