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
from bpr_edge.kernels.compiling import kernel, step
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


@step
def are_linked(key: np.uint64, other: np.uint64) -> np.bool_:
    """One subtraction compares both fields of two keys, and the patterns wrap round as the key does."""
    apart = (key - other + np.uint64(2**LEVEL_BITS + _ALIKE)) & np.uint64(0xFFFF)
    return ((apart & np.uint64(2**LEVEL_BITS - 1)) <= np.uint64(2 * _ALIKE)) & (
        apart < np.uint64(3 * 2**LEVEL_BITS)
    )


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
    labels, joins, label_count = _label(row_starts, columns, keys, band.width)
    chains, count = number_groups(joins, label_count)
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


@step
def _label(
    row_starts: NDArray[np.intp], columns: NDArray[np.uint32], keys: NDArray[np.uint16], width: int
) -> tuple[NDArray[np.uint32], NDArray[np.uint64], int]:
    """Give each ridge a linked neighbour's label or a new one, and note the labels that meet."""
    labels, joins = np.empty(row_starts[-1], np.uint32), np.empty(3 * row_starts[-1] + 1, np.uint64)
    seen = np.zeros((2, width + 2), np.uint64)  # The label and key at each column of the last two rows.
    zero, two = np.uint64(0), np.uint64(2)
    unused, join_count = ONE, zero
    for row in range(len(row_starts) - 1):
        above, here = seen[row & 1], seen[~row & 1]
        for ridge in range(np.uintp(row_starts[max(row - 2, 0)]), np.uintp(row_starts[max(row - 1, 0)])):
            here[np.uint64(columns[ridge]) + ONE] = 0
        for ridge in range(np.uintp(row_starts[row]), np.uintp(row_starts[row + 1])):
            column, key = np.uint64(columns[ridge]), np.uint64(keys[ridge])
            west, north_west = _if_linked(key, here[column]), _if_linked(key, above[column])
            north, north_east = _if_linked(key, above[column + ONE]), _if_linked(key, above[column + two])
            label = max(max(north_west, north), max(north_east, west))
            # Less 1, a missing neighbour wraps round to the largest number.
            if (
                min(min(north_west - ONE, north - ONE), min(north_east - ONE, west - ONE)) < label - ONE
                and label
            ):
                for other in (west, north_west, north, north_east):
                    joins[join_count] = pair(label, other)
                    join_count += np.uint64((other != zero) & (other != label))
            is_new = (label == zero) & (key != zero)
            label = pick(is_new, unused, label)
            unused += np.uint64(is_new)
            labels[ridge], here[column + ONE] = label, pair(label, key)
    return labels, joins[:join_count], int(np.intp(unused))


@step
def _if_linked(key: np.uint64, seen: np.uint64) -> np.uint64:
    return pick(are_linked(key, seen), seen >> _HALF, np.uint64(0))
