"""Closing the small gaps at corners and junctions: a loose end is joined to the nearest edge ahead of it."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.bitmap import MARGIN, ONE, Bitmap, place
from bpr_edge.kernels.compiling import step
from bpr_edge.kernels.simd import WORD, count_bits, lowest_bit, pick, shifted_pair

Offset = tuple[int, int]

# An end looks at a patch of 7×7 pixels, one bit each, whose middle lies two steps ahead of it.
_SIDE, _HALF, _AHEAD = 7, 3, 2
# It reaches within a cone, and further straight on, since a strong edge hides a weak one that far.
_WIDEST_TURN, _STRAIGHT = math.radians(65), math.radians(15)
# Long bridges close the junctions of plain images, but tie texture into tangles; and on a page even short
# ones mostly cap strokes that have merely faded. Each reach is (in the cone, straight on).
NO_BRIDGES, SHORT_BRIDGES, LONG_BRIDGES = range(3)
_REACHES = (1, 1), (2, 2), (3, 5)
# A map with no more loose ends than this is plain, whatever its source.
_FEW_ENDS = 64
# The columns of the table of bridges. Its last rows for each heading hold sets of targets, and a way.
_WAY, _COST = range(2)
_NEAR_MIDDLE = np.uint64(0b111 * (1 + 2**_SIDE + 2 ** (2 * _SIDE)) << (_HALF - 1) * (_SIDE + 1))  # Its 3×3.
_ALL_TARGETS, _TO_LEFT, _TO_RIGHT, _ACROSS = range(_SIDE**2, _SIDE**2 + 4)


@cache
def bridges() -> NDArray[np.uint64]:
    """A table for each reach."""
    return np.array([_bridges_within(*reach) for reach in _REACHES])


def _bridges_within(in_cone: int, straight_on: int) -> NDArray[np.uint64]:
    """By the places of an end's neighbour in its 3×3 and of a target in its patch: the way and its cost."""
    table = np.zeros((9, _SIDE**2 + 4, 2), np.uint64)
    for trail in (0, 1, 2, 3, 5, 6, 7, 8):
        heading = 1 - trail // 3, 1 - trail % 3
        table[trail, _ACROSS, _WAY] = _patch_bit(heading, heading) | 1 << _SIDE**2 // 2
        for bit in range(_SIDE**2):
            target = bit // _SIDE - _HALF + _AHEAD * heading[0], bit % _SIDE - _HALF + _AHEAD * heading[1]
            swing = math.remainder(math.atan2(*target) - math.atan2(*heading), math.tau)
            turn = abs(swing)
            reach = straight_on if turn < _STRAIGHT else in_cone if turn < _WIDEST_TURN else 0
            if 1 < _steps(target, (0, 0)) <= reach:
                way = sum(_patch_bit(pixel, heading) for pixel in _way_to(target, heading))
                table[trail, bit] = way, round(1000 * (math.hypot(*target) + turn))
                table[trail, _ALL_TARGETS, _WAY] |= np.uint64(1 << bit)
                if turn >= _STRAIGHT and straight_on > in_cone:
                    table[trail, _TO_LEFT if swing < 0 else _TO_RIGHT, _WAY] |= np.uint64(1 << bit)
    return table


def _steps(one: Offset, other: Offset) -> int:
    return max(abs(one[0] - other[0]), abs(one[1] - other[1]))


def _patch_bit(pixel: Offset, heading: Offset) -> int:
    return 1 << (pixel[0] - _AHEAD * heading[0] + _HALF) * _SIDE + pixel[1] - _AHEAD * heading[1] + _HALF


def _way_to(target: Offset, heading: Offset) -> list[Offset]:
    """The pixels between an end and its target, keeping the end's heading while that gains ground."""
    way, (row, column) = [], (0, 0)
    while (left := _steps(target, (row, column))) > 1:
        if _steps(target, (row + heading[0], column + heading[1])) < left:
            row, column = row + heading[0], column + heading[1]
        else:
            row += (target[0] > row) - (target[0] < row)
            column += (target[1] > column) - (target[1] < column)
        way.append((row, column))
    return way


@step
def bridge(
    bitmap: Bitmap,
    places: NDArray[np.uint32],
    ends: NDArray[np.uint64],
    width: int,
    tables: NDArray[np.uint64],
    reach: int,
) -> None:
    """Bridge from the `ends` in the words at `places`. All look before any draws, so order cannot matter."""
    height, stride = len(bitmap) - 2 * MARGIN, np.uint32(bitmap.shape[1])
    count = 0
    for index in range(len(ends)):
        count += count_bits(ends[index])
    reach = LONG_BRIDGES if count <= _FEW_ENDS else reach
    if reach == NO_BRIDGES:
        return
    table = tables[reach]
    sightings = np.empty((count + 1, 4), np.int64)
    count = 0
    for index in range(len(places)):
        row, left = int(np.intp(places[index] // stride)) - MARGIN, ends[index]
        while left:
            column = (np.intp(places[index] % stride) - 1) * WORD + lowest_bit(left)
            left &= left - ONE
            trail = lowest_bit(_patch(bitmap, row - 1, column - 1, 3) & ~np.uint64(1 << 4))
            down, right = 1 - trail // 3, 1 - trail % 3
            top, side = row + _AHEAD * down - _HALF, column + _AHEAD * right - _HALF
            targets = _patch(bitmap, top, side, _SIDE) & table[np.uintp(trail), _ALL_TARGETS, _WAY]
            # The border counts as an edge two steps straight on, which is the patch's middle.
            outside = (np.uintp(top + _HALF) >= np.uintp(height)) | (
                np.uintp(side + _HALF) >= np.uintp(width)
            )
            targets |= np.uint64(outside) << np.uint64(_SIDE**2 // 2)
            sighting = sightings[np.uintp(count)]
            sighting[0], sighting[1], sighting[2], sighting[3] = top, side, trail, targets
            count += targets != 0
    for index in range(count):
        top, side = sightings[index, 0], sightings[index, 1]
        way = _way_on(np.uint64(sightings[index, 3]), table, np.uintp(sightings[index, 2]))
        while way:
            bit = np.uint8(lowest_bit(way))
            way &= way - ONE
            row, column = top + np.intp(bit // _SIDE), side + np.intp(bit % _SIDE)
            if 0 <= row < height and 0 <= column < width:
                at, mask = place(row, column)
                bitmap[at] |= mask


@step
def _patch(bitmap: Bitmap, top: int, left: int, side: int) -> np.uint64:
    """A square of pixels, row after row, as the low bits of one word."""
    (first, word), _ = place(top, left)
    shift = np.uint64(left & (WORD - 1))
    found = np.uint64(0)
    for line in range(side):
        row = first + np.uintp(line)
        pixels = shifted_pair(bitmap[row, word + ONE], bitmap[row, word], shift)
        found |= (pixels & np.uint64((1 << side) - 1)) << np.uint64(line * side)
    return found


@step
def _way_on(targets: np.uint64, table: NDArray[np.uint64], trail: np.uintp) -> np.uint64:
    """An end with targets to both sides is at a crossing, so it goes straight on to meet the others."""
    left, right = targets & table[trail, _TO_LEFT, _WAY], targets & table[trail, _TO_RIGHT, _WAY]
    way = _cheapest_way(targets, table, trail)
    is_blocked = targets & ~(left | right) & _NEAR_MIDDLE
    return table[trail, _ACROSS, _WAY] if left and right and not is_blocked else way


@step
def _cheapest_way(targets: np.uint64, table: NDArray[np.uint64], trail: np.uintp) -> np.uint64:
    """The way to the nearest and straightest target, or to both where two mirror each other."""
    way, least = np.uint64(0), ~np.uint64(0)
    while targets:
        target = np.uintp(lowest_bit(targets))
        targets &= targets - ONE
        cost, its_way = table[trail, target, _COST], table[trail, target, _WAY]
        way = pick(cost < least, its_way, pick(cost == least, way | its_way, way))
        least = min(least, cost)
    return way
