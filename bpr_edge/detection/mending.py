"""Mending a linked map: close the small gaps at corners and junctions, and make every line one pixel wide.

Every rule here is the same under turns and mirrors, and none depends on the order in which pixels are visited.
"""

import math
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from bpr_edge.compiled import kernel, step

from .bitmap import MARGIN, ONE, Bitmap, neighbours, place
from .lanes import WORD, lowest_bit

# A loose end looks this far, and a little further straight ahead. Its surroundings, 7×7, fit in a word.
REACH = 3
_SIDE = 2 * REACH + 1
_WIDEST_TURN = math.radians(65)
_NEIGHBOURS = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]
_NEAREST = np.uint64(sum(1 << (down + REACH) * _SIDE + right + REACH for down, right in _NEIGHBOURS))
_CHUNK = 1024


def mend(bitmap: Bitmap, width: int) -> Bitmap:
    """Mend the map in place, and return it."""
    _mend(bitmap, width, _column_parities(width), _bridges())
    return bitmap


@lru_cache(maxsize=16)
def _column_parities(width: int) -> NDArray[np.uint64]:
    """As words: whether each column is an odd number of steps from the middle."""
    columns = np.arange(-WORD, -(-width // WORD) * WORD + WORD)
    return np.packbits(np.abs(2 * columns - width + 1) // 2 % 2, bitorder="little").view(np.uint64)


@kernel
def _mend(
    bitmap: Bitmap, width: int, column_parities: NDArray[np.uint64], bridges: NDArray[np.uint64]
) -> None:
    for turn in range(3):
        places, marks = _marked_words(bitmap, turn == 1)
        if turn == 1:
            _bridge(bitmap, places, marks, width, bridges)
        else:
            _slim(bitmap, places, marks, column_parities)


@step
def _corners(own: np.uint64, around: tuple) -> np.uint64:
    """The pixels in the corner of a staircase or a T, whose neighbours touch without them."""
    east, south_east, south, south_west, west, north_west, north, north_east = around
    return own & (
        (north & east & ~south & ~west & ~south_west)
        | (east & south & ~west & ~north & ~north_west)
        | (south & west & ~north & ~east & ~north_east)
        | (west & north & ~east & ~south & ~south_east)
        | (north & south & (east ^ west))
        | (east & west & (north ^ south))
    )


@step
def _ends(own: np.uint64, around: tuple) -> np.uint64:
    """The pixels with exactly one neighbour."""
    some = several = np.uint64(0)
    for side in around:
        several |= some & side
        some |= side
    return own & some & ~several


@step
def _marked_words(bitmap: Bitmap, want_ends: bool) -> tuple[NDArray[np.uint32], NDArray[np.uint64]]:
    """The words that hold a loose end, or else a corner, and those pixels. They are few."""
    flat, stride = bitmap.reshape(-1), bitmap.shape[1]
    first, stop = MARGIN * stride, len(flat) - MARGIN * stride
    places, marks = np.empty(stop - first + 1, np.uint32), np.empty(stop - first + 1, np.uint64)
    count = 0
    for start in range(first, stop, _CHUNK):
        size, listed = min(_CHUNK, stop - start), count
        for offset in range(size):  # On its own, this loop vectorises.
            own, around = flat[np.uintp(start + offset)], neighbours(flat, stride, start + offset)
            marks[np.uintp(listed + offset)] = _ends(own, around) if want_ends else _corners(own, around)
        for offset in range(size):
            mark = marks[np.uintp(listed + offset)]
            places[np.uintp(count)], marks[np.uintp(count)] = start + offset, mark
            count += mark != 0
    return places[:count], marks[:count]


@step
def _slim(
    bitmap: Bitmap, places: NDArray[np.uint32], marks: NDArray[np.uint64], column_parities: NDArray[np.uint64]
) -> None:
    """Drop the corners. Two side by side must not both go, so the colours of a chessboard take turns.

    The board is laid from the middle of the picture.
    """
    flat, stride, height = bitmap.reshape(-1), bitmap.shape[1], len(bitmap) - 2 * MARGIN
    for colour in range(2):
        for index in range(len(places)):
            at = np.intp(places[index])
            row, word = divmod(at, stride)
            flip = np.uint64(0) - np.uint64((abs(2 * (row - MARGIN) - height + 1) // 2 + colour) & 1)
            spare = (
                marks[index]
                & (column_parities[word] ^ flip)
                & _corners(flat[at], neighbours(flat, stride, at))
            )
            flat[at] ^= spare & ~(spare << ONE)  # The two middle columns of an even width share a colour.


@cache
def _bridges() -> NDArray[np.uint64]:
    """By the place of an end's one neighbour: rows of (target, way to it, rank), nearest and straightest first.

    Row 0 holds all the targets together.
    """
    tables = np.zeros((_SIDE**2, _SIDE**2 // 2, 3), np.uint64)
    for trail in _NEIGHBOURS:
        heading = -np.array(trail)
        targets = []
        for target in np.argwhere(np.ones((_SIDE, _SIDE))) - REACH:
            if np.abs(target).max() > 1:
                turn = math.acos(
                    max(min(target @ heading / (math.hypot(*target) * math.hypot(*heading)), 1), 0)
                )
                if turn < _WIDEST_TURN:
                    way = sum(1 << _place(pixel) for pixel in _way_to(target, heading))
                    targets.append((1 << _place(target), way, round(1000 * (math.hypot(*target) + turn))))
        targets.sort(key=lambda row: row[2])
        tables[_place(-heading), : len(targets) + 1] = [(sum(row[0] for row in targets), 0, 0), *targets]
    return tables


def _place(offset: NDArray[np.int64]) -> int:
    return int((offset[0] + REACH) * _SIDE + offset[1] + REACH)


def _way_to(target: NDArray[np.int64], heading: NDArray[np.int64]) -> list[NDArray[np.int64]]:
    """The pixels between an end and its target, keeping the end's heading for as long as that gains ground."""
    way, at = [], np.zeros(2, np.int64)
    while (left := np.abs(target - at).max()) > 1:
        at = at + (heading if np.abs(target - at - heading).max() < left else np.sign(target - at))
        way.append(at)
    return way


@step
def _bridge(
    bitmap: Bitmap,
    places: NDArray[np.uint32],
    marks: NDArray[np.uint64],
    width: int,
    bridges: NDArray[np.uint64],
) -> None:
    """Join each loose end to the nearest edge ahead of it, or to the border."""
    height = len(bitmap) - 2 * MARGIN
    planned = []  # Drawn afterwards, so that no bridge leads to another.
    for index in range(len(places)):
        row, word = divmod(np.intp(places[index]), bitmap.shape[1])
        row, ends = row - MARGIN, marks[index]
        while ends:
            column = (word - 1) * WORD + lowest_bit(ends)
            ends &= ends - ONE
            surroundings = _surroundings(bitmap, row, column)
            trail = lowest_bit(surroundings & _NEAREST)
            way = _best_way(surroundings, bridges, trail)
            down, right = REACH - trail // _SIDE, REACH - trail % _SIDE
            if not way:
                for ahead in range(1, _way_ahead(bitmap, row, column, down, right) + 1):
                    planned.append((row + ahead * down, column + ahead * right))
            if not (0 <= row + 2 * down < height and 0 <= column + 2 * right < width):
                way |= ONE << np.uint64(_SIDE**2 - 1 - trail)
            while way:
                offset = lowest_bit(way)
                way &= way - ONE
                planned.append((row + offset // _SIDE - REACH, column + offset % _SIDE - REACH))
    for row, column in planned:
        if 0 <= row < height and 0 <= column < width:
            at, bit = place(row, column)
            bitmap[at] |= bit


@step
def _surroundings(bitmap: Bitmap, row: int, column: int) -> np.uint64:
    (_, word), _ = place(row, column - REACH)
    shift = np.uint64((column - REACH) & (WORD - 1))
    found = np.uint64(0)
    for line in range(_SIDE):
        at = np.uintp(row + line - REACH + MARGIN)
        pixels = (bitmap[at, word] >> shift) | (
            bitmap[at, word + ONE] << ONE << (np.uint64(WORD - 1) - shift)
        )
        found |= (pixels & np.uint64(2**_SIDE - 1)) << np.uint64(line * _SIDE)
    return found


@step
def _way_ahead(bitmap: Bitmap, row: int, column: int, down: int, right: int) -> int:
    """How many pixels straight on lead to an edge beyond `REACH`, or 0. A strong edge hides a weak one that far."""
    further = _surroundings(bitmap, row + REACH * down, column + REACH * right)
    if further & _NEAREST:
        return REACH
    shift = down * _SIDE + right
    return REACH + 1 if further & (_NEAREST << np.uint64(max(shift, 0)) >> np.uint64(max(-shift, 0))) else 0


@step
def _best_way(surroundings: np.uint64, bridges: NDArray[np.uint64], trail: int) -> np.uint64:
    """The way to the best target, or to both where two mirror each other."""
    way = np.uint64(0)
    if surroundings & bridges[trail, 0, 0]:
        best = 1
        while not surroundings & bridges[trail, best, 0]:
            best += 1
        way = bridges[trail, best, 1]
        if (
            bridges[trail, best + 1, 2] == bridges[trail, best, 2]
            and surroundings & bridges[trail, best + 1, 0]
        ):
            way |= bridges[trail, best + 1, 1]
    return way
