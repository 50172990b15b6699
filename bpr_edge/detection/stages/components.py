"""The connected components of one band: the groups of ridge pixels that touch, corners included."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.bitmap import ONE, Bitmap, beside
from bpr_edge.kernels.compiling import borrowing_step, kernel, step
from bpr_edge.kernels.shuffles import bytes_from
from bpr_edge.kernels.simd import WORD, count_bits, lowest_bit, pick

UNROLLED = 8
_HALF = np.uint64(32)


class Components(NamedTuple):
    """The ridge pixels of a band in reading order, and what each component adds up to."""

    row_starts: NDArray[np.intp]
    columns: NDArray[np.uint32]
    labels: NDArray[np.uint32]  # `roots[label]` is the pixel's component.
    roots: NDArray[np.uint32]
    sums: NDArray[np.int64]  # Integers, so that the order in which bands finish cannot change a pixel.


def in_words(ridges: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """With zeros after each row up to a whole word, as the kernels need."""
    short = -ridges.shape[1] % WORD
    return np.pad(ridges, ((0, 0), (0, short))) if short else np.ascontiguousarray(ridges)


@kernel
def find_components(ridges: NDArray[np.uint8], lowest: int, ceiling: int, cost: int, floor: int) -> tuple:
    """`components_of`, for Python."""
    return components_of(ridges, lowest, ceiling, cost, floor)


@step
def components_of(ridges: NDArray[np.uint8], lowest: int, ceiling: int, cost: int, floor: int) -> tuple:
    """Label the ridges and sum their votes, as in a `Hysteresis`. Returns the fields of `Components`."""
    votes = np.empty(256, np.int64)
    for value in range(256):
        votes[value] = min(max(value, floor), ceiling) - cost
    bits, pixel_count, label_count, join_count = _pack(ridges, lowest)
    row_starts, columns = _list_pixels(bits, pixel_count)
    labels = np.empty(pixel_count, np.uint32)
    sums = np.zeros(label_count + 1, np.int64)
    joins = np.empty(join_count + 1, np.uint64)
    join_count = _label(ridges, votes, row_starts, columns, labels, sums, joins)
    return row_starts, columns, labels, join_components(joins[:join_count], sums), sums


@step
def _pack(ridges: NDArray[np.uint8], lowest: int) -> tuple[Bitmap, int, int, int]:
    """The pixels as bits, and how many there are, how many start a component and how many may join two."""
    rows, words = ridges.shape[0], ridges.shape[1] // WORD
    bits = np.zeros((rows + 1, words + 2), np.uint64)
    flat = ridges.reshape(-1)
    pixels = starts = joins = 0
    for row in range(rows):
        for word in range(words):
            bits[row + 1, word + 1] = bytes_from(flat, (row * words + word) * WORD, lowest)
    packed = bits.reshape(-1)
    for at in range(words + 3, len(packed) - 1):
        (west, own, _), (north_west, north, north_east) = beside(packed, at), beside(packed, at - words - 2)
        western = west | north_west | north
        pixels += count_bits(own)
        starts += count_bits(own & ~(western | north_east))
        joins += count_bits(own & north_east & western)
    return bits, pixels, starts, joins


@step
def _list_pixels(bits: Bitmap, count: int) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
    """Where each row starts in the list, and the columns. The bits have a spare row above and word beside."""
    row_starts = np.zeros(len(bits), np.intp)
    columns = np.empty(count + UNROLLED, np.uint32)
    for row in range(1, len(bits)):
        listed = row_starts[row - 1]
        for word in range(1, bits.shape[1] - 1):
            listed = list_bits(bits[row, word], (word - 1) * WORD, columns, listed)
        row_starts[row] = listed
    return row_starts, columns


@borrowing_step
def list_bits(word: np.uint64, first: int, places: NDArray[np.uint32], at: int) -> int:
    """List the set bits from `at` on, the lowest bit being place `first`. Returns where the list then ends.

    It writes several at a time, even past the last: a loop that ends at each word's count is mispredicted.
    """
    end = at + count_bits(word)
    while True:
        for offset in range(UNROLLED):
            places[np.uintp(at + offset)] = first + lowest_bit(word)
            word &= word - ONE
        at += UNROLLED
        if not word:
            return end


@step
def _label(
    ridges: NDArray[np.uint8],
    votes: NDArray[np.int64],
    row_starts: NDArray[np.intp],
    columns: NDArray[np.uint32],
    labels: NDArray[np.uint32],
    sums: NDArray[np.int64],
    joins: NDArray[np.uint64],
) -> int:
    """Give each pixel an earlier neighbour's label or a new one, and note labels that meet. No branches."""
    seen = np.zeros((2, ridges.shape[1] + 2), np.uint32)
    zero, two = np.uint64(0), np.uint64(2)
    unused, label, join_count = ONE, zero, zero
    for row in range(len(ridges)):
        above, here, values = seen[row & 1], seen[~row & 1], ridges[row]
        if row_starts[row] > row_starts[max(row - 2, 0)]:
            for index in range(len(here)):
                here[index] = 0
        next_column = ~zero
        for pixel in range(np.uintp(row_starts[row]), np.uintp(row_starts[row + 1])):
            column = np.uint64(columns[pixel])
            # West, north-west and north touch one another, so any of their labels will do. North-east may
            # not.
            northern = np.uint64(max(above[column], above[column + ONE]))
            eastern = np.uint64(above[column + two])
            earlier = pick(northern != zero, northern, eastern)
            label = pick(column == next_column, label, pick(earlier != zero, earlier, unused))
            unused += np.uint64((earlier == zero) & (column != next_column))
            joins[join_count] = pair(label, eastern)
            join_count += np.uint64((eastern != zero) & (eastern != label))
            labels[pixel] = here[column + ONE] = label
            sums[label] += votes[values[column]]
            next_column = column + ONE
    return int(np.intp(join_count))


@step
def pair(first: int | np.integer, second: int | np.integer) -> np.uint64:
    """Two labels in one word."""
    return np.uint64(first) << _HALF | np.uint64(second)


@step
def join_components(joins: NDArray[np.uint64], sums: NDArray[np.int64]) -> NDArray[np.uint32]:
    """Each label's root, given the `pair`s that belong together. The roots' sums become their components'."""
    roots = _union_find(joins, len(sums))
    for label in range(len(sums)):
        roots[label] = root = roots[roots[label]]
        sums[root] += sums[label] * (root != label)
    return roots


@step
def number_groups(joins: NDArray[np.uint64], count: int) -> tuple[NDArray[np.uint32], int]:
    """Each label's group, given the `pair`s that belong together, and the number of groups."""
    groups, unused = _union_find(joins, count), np.uint64(0)
    for label in range(count):
        lower = groups[label]
        groups[label] = pick(lower == label, unused, np.uint64(groups[lower]))
        unused += np.uint64(lower == label)
    return groups, int(np.intp(unused))


@step
def _union_find(joins: NDArray[np.uint64], count: int) -> NDArray[np.uint32]:
    """For each label, a lower one that it is joined to, or itself if it is the lowest of its group."""
    roots = np.empty(count, np.uint32)
    for label in range(count):
        roots[label] = label
    for join in range(len(joins)):
        first, second = _root(roots, np.uint32(joins[join] >> _HALF)), _root(roots, np.uint32(joins[join]))
        roots[max(first, second)] = min(first, second)
    return roots


@step
def _root(roots: NDArray[np.uint32], label: np.uint32) -> np.uint32:
    label = roots[roots[label]]  # Nearly always far enough, which makes the loop's test predictable.
    while roots[label] != label:
        roots[label] = roots[roots[label]]
        label = roots[label]
    return label
