"""Mending a linked map: close the small gaps at corners and junctions, and make every line one pixel wide.

Every rule here is the same under turns and mirrors, and none depends on the order in which pixels are visited.
"""

import math
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from bpr_edge.compiled import borrowing_kernel, step

from .bitmap import MARGIN, ONE, Bitmap, neighbours, place
from .lanes import WORD, lowest_bit

# A loose end looks this far, which bridges up to two pixels. Its surroundings, 7×7, fit in a word.
REACH = 3
_SIDE = 2 * REACH + 1
_WIDEST_TURN = math.radians(65)
_HEADINGS = ((0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1))


def mend(bitmap: Bitmap, width: int) -> Bitmap:
    """The mended map. The given one is used up."""
    parities = _column_parities(width)
    _slim(bitmap, parities)
    bridged = bitmap.copy()
    _bridge(bitmap, width, _bridges(), bridged)
    _slim(bridged, parities)
    return bridged


@lru_cache(maxsize=16)
def _column_parities(width: int) -> NDArray[np.uint64]:
    """As words: whether each column is an odd number of steps from the middle."""
    columns = np.arange(-WORD, -(-width // WORD) * WORD + WORD)
    return np.packbits(np.abs(2 * columns - width + 1) // 2 % 2, bitorder="little").view(np.uint64)


@borrowing_kernel
def _slim(bitmap: Bitmap, column_parities: NDArray[np.uint64]) -> None:
    """Drop each pixel in the corner of a staircase, whose neighbours touch without it.

    Two pixels side by side must not both go, so the two colours of a chessboard take turns. The board is
    laid from the middle of the picture. Its second colour follows a row behind the first.
    """
    height = len(bitmap) - 2 * MARGIN
    for front in range(height + 1):
        for colour in range(2):
            row = front - colour
            flip = np.uint64(0) - np.uint64((abs(2 * row - height + 1) // 2 + colour) & 1)
            for word in range(1, bitmap.shape[1] - 1):
                east, south_east, south, south_west, west, north_west, north, north_east = neighbours(
                    bitmap, row + MARGIN, word
                )
                corners = (
                    (north & east & ~south & ~west & ~south_west)
                    | (east & south & ~west & ~north & ~north_west)
                    | (south & west & ~north & ~east & ~north_east)
                    | (west & north & ~east & ~south & ~south_east)
                    | (north & south & (east ^ west))
                    | (east & west & (north ^ south))
                )
                at = np.uintp(row + MARGIN), np.uintp(word)
                spare = corners & bitmap[at] & (column_parities[at[1]] ^ flip)
                bitmap[at] ^= spare & ~(
                    spare << ONE
                )  # The two middle columns of an even width share a colour.


@cache
def _bridges() -> NDArray[np.uint64]:
    """For an end that trails each way: rows of (pixels to look for, pixels to add), the nearest and straightest first."""
    tables = []
    for trail in _HEADINGS:
        heading = -np.array(trail)
        targets = []
        for offset in np.ndindex(_SIDE, _SIDE):
            target = np.array(offset) - REACH
            if np.abs(target).max() > 1:
                turn = math.acos(min(target @ heading / (math.hypot(*target) * math.hypot(*heading)), 1))
                if turn < _WIDEST_TURN:
                    cost = round(math.hypot(*target) + turn, 3)
                    targets.append((cost, _bit(target), sum(map(_bit, _way_to(target, heading)))))
        targets.sort()
        costs = [cost for cost, _, _ in targets]
        everything = sum(bit for _, bit, _ in targets)
        table = [(everything, 0, 0)] + [(bit, way, costs.index(cost)) for cost, bit, way in targets]
        tables.append(table + [(0, 0, _SIDE**2)] * (_SIDE**2 // 2 - len(table)))
    return np.array(tables, np.uint64)


def _bit(offset: NDArray[np.int64]) -> int:
    return 1 << int((offset[0] + REACH) * _SIDE + offset[1] + REACH)


def _way_to(target: NDArray[np.int64], heading: NDArray[np.int64]) -> list[NDArray[np.int64]]:
    """The pixels between an end and its target, keeping the end's heading for as long as that gains ground."""
    way, at = [], np.zeros(2, np.int64)
    while (left := np.abs(target - at).max()) > 1:
        at = at + (heading if np.abs(target - at - heading).max() < left else np.sign(target - at))
        way.append(at)
    return way


@borrowing_kernel
def _bridge(bitmap: Bitmap, width: int, bridges: NDArray[np.uint64], out: Bitmap) -> None:
    """Join each loose end to the nearest edge ahead of it, or to the border."""
    height = len(bitmap) - 2 * MARGIN
    for row in range(height):
        for word in range(1, bitmap.shape[1] - 1):
            around = neighbours(bitmap, row + MARGIN, word)
            some = several = np.uint64(0)
            for side in range(8):
                several |= some & around[side]
                some |= around[side]
            ends = bitmap[row + MARGIN, word] & some & ~several
            while ends:
                bit = lowest_bit(ends)
                ends &= ends - ONE
                trail = 0
                for side in range(8):
                    trail += side * np.intp((around[side] >> np.uint64(bit)) & ONE)
                column = (word - 1) * WORD + bit
                way = _best_way(_surroundings(bitmap, row, column), bridges, trail)
                while way:
                    offset = lowest_bit(way)
                    way &= way - ONE
                    _draw(out, row + offset // _SIDE - REACH, column + offset % _SIDE - REACH, width)
                down, right = _HEADINGS[trail]
                if not (0 <= row - 2 * down < height and 0 <= column - 2 * right < width):
                    _draw(out, row - down, column - right, width)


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


@step
def _draw(bitmap: Bitmap, row: int, column: int, width: int) -> None:
    if 0 <= row < len(bitmap) - 2 * MARGIN and 0 <= column < width:
        at, bit = place(row, column)
        bitmap[at] |= bit
