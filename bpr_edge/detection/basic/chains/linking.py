"""Linking ridges into chains.

Two that touch are joined if their patterns differ by at most one step and their contrasts are alike.
Plain connected components would tie grass to the outline that it touches.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.basic.context.grid import GUTTER, cell_at, cell_count
from bpr_edge.detection.basic.context.surroundings import Context
from bpr_edge.detection.basic.window_scan import Band
from bpr_edge.detection.stages.components import number_groups, pair
from bpr_edge.kernels.bitmap import ONE
from bpr_edge.kernels.compiling import borrowing_step, kernel, step
from bpr_edge.kernels.shuffles import RECORD, add_record
from bpr_edge.kernels.simd import pick

from .ridges import LEVEL_BITS

# The sums of a chain: its ridges' records, then those of their cells.
SUMS, LENGTH = 2 * RECORD, RECORD
# In fractions of an octave: contrasts within 1.35 times each other.
_ALIKE = 14
_HALF = np.uint64(32)


class Chains(NamedTuple):
    """The ridges of a band, in reading order. Chain 0 gathers those that the window cover rejected."""

    row_starts: NDArray[np.intp]
    columns: NDArray[np.uint32]
    keys: NDArray[np.uint16]
    labels: NDArray[np.uint32]
    sums: NDArray[np.int32]  # (chain, SUMS). Integers, so that where bands are cut cannot change a pixel.


def _linked_differences() -> NDArray[np.int8]:
    """By the difference of two keys, all bits set if they are linked. Patterns wrap round as the key does."""
    table = np.zeros(2**16, np.int8)
    table[np.add.outer(np.arange(-1, 2) * 2**LEVEL_BITS, np.arange(-_ALIKE, _ALIKE + 1))] = -1
    return table


_LINKED = _linked_differences()


@step
def if_linked(key: np.uint64, other: np.uint64) -> np.uint64:
    """The upper half of `other` if the key in its lowest bits is linked to `key`, and otherwise 0."""
    return (other >> _HALF) & np.uint64(_LINKED[np.uint16(key - other)])


@kernel
def link(
    row_starts: NDArray[np.intp],
    columns: NDArray[np.uint32],
    keys: NDArray[np.uint16],
    records: NDArray[np.int16],
    band: Band,
    context: Context,
) -> tuple[NDArray[np.uint32], NDArray[np.int32]]:
    """The `labels` and `sums` of `Chains`."""
    labels, joins = np.empty(row_starts[-1] + 1, np.uint32), np.empty(3 * row_starts[-1] + 4, np.uint64)
    joins = joins[
        : _find_neighbours(row_starts, columns, keys, np.zeros((2, band.width + 2), np.uint64), labels, joins)
    ]
    chains, count = number_groups(joins, _label(keys, labels, joins))
    labels = labels[1:]
    sums = np.zeros(count * SUMS, np.int32)
    for row in range(len(row_starts) - 1):
        first_cell = cell_at(band.top + row, band.height) * (cell_count(band.width) + GUTTER)
        for ridge in range(np.uintp(row_starts[row]), np.uintp(row_starts[row + 1])):
            labels[ridge] = chain = chains[labels[ridge]]
            add_record(sums, 2 * np.intp(chain), records, np.intp(ridge))
            add_record(
                sums,
                2 * np.intp(chain) + 1,
                context,
                first_cell + cell_at(int(np.intp(columns[ridge])), band.width),
            )
    return labels, sums.reshape(count, SUMS)


@borrowing_step
def _find_neighbours(
    row_starts: NDArray[np.intp],
    columns: NDArray[np.uint32],
    keys: NDArray[np.uint16],
    seen: NDArray[np.uint64],
    parents: NDArray[np.uint32],
    joins: NDArray[np.uint64],
) -> int:
    """Give each ridge one earlier, linked neighbour, and `pair` it with any others. Returns how many pairs.

    Ridges count from 1. `seen` has the number and key at each column of two rows. No ridge waits for the
    result of the one before, so the processor works on several at once.
    """
    zero, two, count = np.uint64(0), np.uint64(2), np.uint64(0)
    for row in range(len(row_starts) - 1):
        above, here = seen[row & 1], seen[~row & 1]
        for ridge in range(np.uintp(row_starts[max(row - 2, 0)]), np.uintp(row_starts[max(row - 1, 0)])):
            here[np.uint64(columns[ridge]) + ONE] = 0
        for ridge in range(np.uintp(row_starts[row]), np.uintp(row_starts[row + 1])):
            column, key, number = np.uint64(columns[ridge]), np.uint64(keys[ridge]), np.uint64(ridge) + ONE
            west, north_west = if_linked(key, here[column]), if_linked(key, above[column])
            north, north_east = if_linked(key, above[column + ONE]), if_linked(key, above[column + two])
            here[column + ONE] = pick(key != zero, pair(number, key), zero)
            western = max(west, north_west)
            parents[number] = max(western, max(north, north_east))
            joins[count] = pair(western, north_east)
            count += np.uint64(min(western, north_east) != zero)
            if max(min(north, max(western, north_east)), min(west, north_west)):  # Seldom, on a thin ridge.
                for other in (north, north_west):
                    joins[count] = pair(number, other)
                    count += np.uint64(other != zero)
    return int(np.intp(count))


@borrowing_step
def _label(keys: NDArray[np.uint16], labels: NDArray[np.uint32], joins: NDArray[np.uint64]) -> int:
    """Turn each ridge's parent into a label, and pairs of ridges into pairs of labels. Returns how many."""
    labels[0], unused = 0, ONE
    for ridge in range(ONE, np.uint64(len(labels))):
        parent = labels[ridge]
        is_new = (parent == 0) & (keys[ridge - ONE] != 0)
        labels[ridge] = pick(is_new, unused, np.uint64(labels[parent]))
        unused += np.uint64(is_new)
    for join in range(len(joins)):
        joins[join] = pair(labels[joins[join] >> _HALF], labels[np.uint32(joins[join])])
    return int(np.intp(unused))
