"""Regions and the borders between them, as sums that merging only has to add up."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.planes import Planes
from bpr_edge.kernels.compiling import kernel, step

from .cells import Labels
from .looks import AREA, Sums, steps_at

Borders = NDArray[np.float32]
LENGTH, STRENGTH, DRAWN, SLOPE = range(4)
_PARTS = 4


class Graph(NamedTuple):
    """Regions numbered from 0.

    Attributes
    ----------
    regions
        For each, the sums of `looks`.
    pairs
        The two regions at each border, the lower number first.
    borders
        For each, its LENGTH, the length that the detector has DRAWN, and sums of edge STRENGTH and of SLOPE.
    """

    regions: Sums
    pairs: Labels
    borders: Borders

    @classmethod
    def of(
        cls, cells: Labels, sums: Sums, strength: NDArray[np.float32], smooth: Planes, spread: float
    ) -> Self:
        pieces = _border_pieces(cells, strength, smooth, spread)
        return cls(sums, *gather_borders(*pieces, np.arange(len(sums), dtype=np.int32), len(sums)))

    def merged(self, borders: NDArray[np.intp]) -> tuple[Self, Labels]:
        """Merge across some borders, tried in order. Also gives each old region's new number.

        The smaller region joins the larger, across its first border or not at all. One that has just grown
        waits, because its borders have changed.
        """
        renumbered, regions = _merge(self.regions, self.pairs, borders)
        return type(self)(
            regions, *gather_borders(self.pairs, self.borders, renumbered, len(regions))
        ), renumbered


@kernel
def _border_pieces(
    cells: Labels, strength: NDArray[np.float32], smooth: Planes, spread: float
) -> tuple[Labels, Borders]:
    """One piece of border for each two pixels that lie side by side in different cells."""
    height, width = cells.shape
    total = 0
    for row in range(height):
        for column in range(width):
            total += cells[row, column] != cells[max(row - 1, 0), column]
            total += cells[row, column] != cells[row, max(column - 1, 0)]
    pairs, borders = np.empty((total, 2), np.int32), np.empty((total, _PARTS), np.float32)
    count = 0
    for row in range(height):
        for column in range(width):
            for y, x in ((max(row - 1, 0), column), (row, max(column - 1, 0))):
                if cells[row, column] != cells[y, x]:
                    here, there = strength[row, column], strength[y, x]
                    if here == there == 0:
                        here = _cut_corner(cells, strength, row, column, y, x)
                    # Between two pixels of one edge, the border crosses the edge and does not follow it.
                    length = 0.01 if min(here, there) > 0 else 1.0
                    pairs[count, 0], pairs[count, 1] = cells[row, column], cells[y, x]
                    borders[count, LENGTH] = length
                    borders[count, STRENGTH] = length * max(here, there)
                    borders[count, DRAWN] = length * (max(here, there) >= 0.5)
                    square = 0.0
                    for plane in range(len(smooth)):
                        down, right = steps_at(smooth, plane, row, column)
                        square += down * down + right * right
                    borders[count, SLOPE] = length * np.sqrt(square) / spread if square > 0 else 0
                    count += 1
    return pairs, borders


@step
def _cut_corner(cells: Labels, strength: NDArray[np.float32], row: int, column: int, y: int, x: int) -> float:
    """An edge passes inside a shape's corner pixel. If one of two pixels is such, the edge's strength."""
    one, other = _edges_beside(cells, strength, row, column), _edges_beside(cells, strength, y, x)
    return min(one) if max(other) == 0 else min(other) if max(one) == 0 else 0.0


@step
def _edges_beside(cells: Labels, strength: NDArray[np.float32], row: int, column: int) -> tuple[float, float]:
    """The strongest edge pixel of the same cell above or below, and to the left or right."""
    upright = lying = 0.0
    for side in (-1, 1):
        if 0 <= row + side < cells.shape[0] and cells[row + side, column] == cells[row, column]:
            upright = max(upright, strength[row + side, column])
        if 0 <= column + side < cells.shape[1] and cells[row, column + side] == cells[row, column]:
            lying = max(lying, strength[row, column + side])
    return upright, lying


@kernel
def gather_borders(pairs: Labels, borders: Borders, renumbered: Labels, count: int) -> tuple[Labels, Borders]:
    """Renumber the regions, drop the borders now inside one, and add up those between the same two."""
    # For each region, a linked list of its borders with regions of a higher number.
    heads, following = np.full(count, -1, np.int32), np.empty(len(pairs), np.int32)
    for border in range(len(pairs)):
        one, other = renumbered[pairs[border, 0]], renumbered[pairs[border, 1]]
        if one != other:
            following[border] = heads[min(one, other)]
            heads[min(one, other)] = border
    new_pairs, new_borders = np.empty_like(pairs), np.empty_like(borders)
    place_of = np.full(count, -1, np.int32)
    total = 0
    for low in range(count):
        first_own, border = total, heads[low]
        while border >= 0:
            high = max(renumbered[pairs[border, 0]], renumbered[pairs[border, 1]])
            fresh = place_of[high] < first_own
            if fresh:
                place_of[high] = total
                new_pairs[total, 0], new_pairs[total, 1] = low, high
                total += 1
            for part in range(borders.shape[1]):
                new_borders[place_of[high], part] = borders[border, part] + (
                    0 if fresh else new_borders[place_of[high], part]
                )
            border = following[border]
    return new_pairs[:total], new_borders[:total]


@kernel
def _merge(regions: Sums, pairs: Labels, borders: NDArray[np.intp]) -> tuple[Labels, Sums]:
    joins = np.full(len(regions), -1, np.int32)
    waits = np.zeros(len(regions), np.bool_)
    for border in borders:
        small, large = pairs[border, 0], pairs[border, 1]
        if regions[small, AREA] > regions[large, AREA]:
            small, large = large, small
        if joins[large] < 0 and not waits[small]:
            joins[small], waits[large] = large, True
        waits[small] = True
    renumbered = np.empty(len(regions), np.int32)
    count = 0
    for region in range(len(regions)):
        renumbered[region] = count
        count += joins[region] < 0
    sums = np.zeros((count, regions.shape[1]))
    for region in range(len(regions)):
        if joins[region] >= 0:
            renumbered[region] = renumbered[joins[region]]
        for part in range(regions.shape[1]):
            sums[renumbered[region], part] += regions[region, part]
    return renumbered, sums
