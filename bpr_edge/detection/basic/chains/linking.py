"""Linking ridges into chains.

Two that touch are joined if their patterns differ by at most one step and their contrasts are alike.
Plain connected components would tie grass to the outline that it touches.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.basic.context.grid import GUTTER, cell_at, cell_count
from bpr_edge.detection.basic.context.surroundings import Context
from bpr_edge.detection.basic.window_scan import Band, profile_margin
from bpr_edge.detection.stages.components import number_groups
from bpr_edge.kernels.bitmap import ONE
from bpr_edge.kernels.compiling import borrowing_step, kernel, step
from bpr_edge.kernels.shuffles import RECORD, add_record, gather_three_whole
from bpr_edge.kernels.simd import (
    MOST_LANES,
    Simd,
    absolute,
    pick,
    store,
    where,
)

from .ridges import LEVEL_BITS

# The sums of a chain: its ridges' records, then those of their cells. `TOUCHES` counts neighbouring ridges.
SUMS, TOUCHES, LENGTH = 2 * RECORD, RECORD, RECORD + 1
# In fractions of an octave: contrasts within 1.35 times each other.
_ALIKE = 14
# A ridge's code has a bit for each earlier neighbour that it is linked to, or else one if it starts a chain.
_STARTS = 16
_HAS_THREE_LINKS = np.array([code.bit_count() > 2 for code in range(_STARTS + 1)])


class Chains(NamedTuple):
    """The ridges of a band and the row to each side, as `scan` lists them.

    Chain 0 gathers those that the window cover rejected.
    """

    row_starts: NDArray[np.intp]
    spots: NDArray[np.uint32]
    keys: NDArray[np.int16]
    labels: NDArray[np.uint32]
    # (chain, SUMS), over the band's own rows. Integers, so that where bands are cut cannot change a pixel.
    sums: NDArray[np.int32]


@kernel
def link(
    row_starts: NDArray[np.intp],
    spots: NDArray[np.uint32],
    keys: NDArray[np.int16],
    records: NDArray[np.int16],
    band: Band,
    stride: int,
    context: Context,
) -> tuple[NDArray[np.uint32], NDArray[np.int32]]:
    """The `labels` and `sums` of `Chains`."""
    margin, rows = profile_margin(band.spacing), band.bottom - band.top
    codes, touches = _neighbourhoods(spots, keys, stride, (rows + 2 * margin) * stride)
    labels, joins = np.empty(row_starts[-1], np.uint32), np.empty(3 * row_starts[-1] + 1, np.uint64)
    count, join_count = _label(spots, codes, stride, labels, joins.view(np.uint32))
    chains, count = number_groups(joins[:join_count], count)
    sums, cells = np.zeros(count * SUMS, np.int32), np.empty(band.width, np.uint32)
    for column in range(band.width):
        cells[column] = cell_at(column, band.width)
    for ridge in range(len(labels)):
        labels[ridge] = chains[labels[ridge]]
    for row in range(rows):
        first_cell = cell_at(band.top + row, band.height) * (cell_count(band.width) + GUTTER)
        first_spot = np.uintp((row + margin) * stride + margin)
        for ridge in range(np.uintp(row_starts[row + 1]), np.uintp(row_starts[row + 2])):
            record, cell = 2 * np.intp(labels[ridge]), first_cell + cells[spots[ridge] - first_spot]
            add_record(sums, record, records, np.intp(ridge), 0)
            add_record(sums, record + 1, context, cell, touches[ridge])
    return labels, sums.reshape(count, SUMS)


@step
def _neighbourhoods(
    spots: NDArray[np.uint32], keys: NDArray[np.int16], stride: int, size: int
) -> tuple[NDArray[np.int16], NDArray[np.int32]]:
    """Each ridge's code, and how many others it touches."""
    plane, count = np.zeros(size, np.int16), len(spots) - MOST_LANES
    codes, touches = np.empty(len(spots), np.int16), np.empty(len(spots), np.int32)
    for ridge in range(count):
        plane[spots[ridge]] = keys[ridge]
    for at in range(0, count, MOST_LANES):
        west, own, east = gather_three_whole(plane, spots, at, 0)
        links, empty = _if_linked(own, west, 1), _count_empty(west, east, own)
        north_west, north, north_east = gather_three_whole(plane, spots, at, -stride)
        links = (
            links
            + _if_linked(own, north_west, 2)
            + _if_linked(own, north, 4)
            + _if_linked(own, north_east, 8)
        )
        empty = empty + _count_empty(north_west, north, north_east)
        store(codes, at, where(own == 0, 0, where(links > 0, links, _STARTS)))
        store(touches, at, 8 - empty - _count_empty(*gather_three_whole(plane, spots, at, stride)))
    return codes, touches


@borrowing_step
def _count_empty(first: Simd, second: Simd, third: Simd) -> Simd:
    return where(first == 0, 1, 0) + where(second == 0, 1, 0) + where(third == 0, 1, 0)


@borrowing_step
def _if_linked(key: Simd, other: Simd, bit: int) -> Simd:
    """The bit, or 0. Patterns wrap round as the key does, and an empty pixel's level is like no other."""
    half_turn = 2 ** (LEVEL_BITS - 1)
    return where(absolute(absolute(absolute(key - other) - half_turn) - half_turn) > _ALIKE, 0, bit)


@step
def _label(
    spots: NDArray[np.uint32],
    codes: NDArray[np.int16],
    stride: int,
    labels: NDArray[np.uint32],
    joins: NDArray[np.uint32],
) -> tuple[int, int]:
    """Give each ridge a linked neighbour's label or a new one, and list labels that meet. Counts both."""
    backs = np.zeros((4, _STARTS + 1), np.uint32)  # How far back each link leads, the last repeated.
    for links in range(_STARTS):
        found = 0
        for bit, back in enumerate((1, stride + 1, stride, stride - 1)):
            for index in range(found, 4 * (links >> bit & 1)):
                backs[index, links] = back
            found += links >> bit & 1
    last = np.uint32(0)
    while last < stride + 2:
        last = np.uint32(2 * last + 1)
    recent, unused, count = np.zeros(last + 1, np.uint32), ONE, np.uint64(0)
    for ridge in range(len(labels)):
        spot, code = spots[ridge], np.uint64(np.uint16(codes[ridge]))
        recent[spot & last] = pick(code != 0, unused, code)  # What a ridge without links reads back.
        label, other = recent[spot - backs[0, code] & last], recent[spot - backs[1, code] & last]
        labels[ridge] = recent[spot & last] = label
        joins[count + count], joins[count + count + ONE] = label, other
        count, unused = count + np.uint64(label != other), unused + code // np.uint64(_STARTS)
        if _HAS_THREE_LINKS[code]:  # Seldom, on a thin ridge.
            for index in 2, 3:
                joins[count + count], joins[count + count + ONE] = (
                    label,
                    recent[spot - backs[index, code] & last],
                )
                count += ONE
    return int(np.intp(unused)), int(np.intp(count))
