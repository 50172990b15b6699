"""One-to-one matching of found pixels with each labeller's, within a radius.

The Berkeley code solves an assignment in which leaving a pixel out costs far more than any distance. Here
pairs are made nearest first and then rearranged until no more fit. That gives the greatest possible number of
pairs, and leaves nearly the same pixels over.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from bpr_edge.compiled import kernel, step

Indices = NDArray[np.int32]
FREE = -1
# Pairs further apart than this are left to the search, which does not visit every offset of a large radius.
NEAREST_FIRST_RADIUS = 16
# The mark of a pixel that a failed search reached: no later search can gain by passing through it.
SPENT = np.iinfo(np.int32).max


def match(edges: NDArray[np.bool_], outlines: tuple[Indices, ...], radius: float) -> tuple[int, int]:
    """Count the found pixels that match any labeller, and the labelled pixels that are matched.

    Parameters
    ----------
    edges
        The found pixels, (H, W).
    outlines
        For each labeller, the (row, column) of the labelled pixels, (N, 2).
    radius
        The greatest distance between the pixels of a pair.

    Examples
    --------
    >>> match(np.eye(4, dtype=bool), (np.array([[0, 1], [3, 0]], np.int32),), radius=1)
    (1, 1)
    """
    height, width = edges.shape
    ranks = _ranks(np.ascontiguousarray(edges).ravel())
    offsets, half_widths = _disc(min(radius, float(np.hypot(height, width))))
    matched = np.zeros(ranks[-1], bool)
    pairs = 0
    for outline in outlines:
        paired = _pair(ranks, height, width, outline, offsets, half_widths) != FREE
        matched |= paired
        pairs += int(np.count_nonzero(paired))
    return int(np.count_nonzero(matched)), pairs


@lru_cache(maxsize=64)
def _disc(radius: float) -> tuple[Indices, Indices]:
    """The near offsets within a radius, nearest first, and the half-width of each row of the whole disc."""
    near = int(min(radius, NEAREST_FIRST_RADIUS))
    offsets = np.mgrid[-near : near + 1, -near : near + 1].reshape(2, -1).T
    squares = (offsets**2).sum(axis=1)
    order = np.argsort(squares, kind="stable")[: np.count_nonzero(squares <= radius**2)]
    half_widths = np.sqrt(radius**2 - np.arange(int(radius) + 1) ** 2)
    return np.ascontiguousarray(offsets[order], np.int32), half_widths.astype(np.int32)


@kernel
def _ranks(edges: NDArray[np.bool_]) -> Indices:
    """How many found pixels come before each place. Those of a span of a row are then a range."""
    ranks = np.empty(len(edges) + 1, np.int32)
    ranks[0] = count = 0
    for at in range(len(edges)):
        count += edges[at]
        ranks[at + 1] = count
    return ranks


@step
def _span(ranks: Indices, width: int, row: int, column: int, half_width: int) -> tuple[int, int]:
    start = row * width
    return ranks[start + max(column - half_width, 0)], ranks[start + min(column + half_width + 1, width)]


@kernel
def _pair(
    ranks: Indices, height: int, width: int, outline: Indices, offsets: Indices, half_widths: Indices
) -> Indices:
    """For each found pixel, the labelled pixel that it is paired with, or FREE."""
    owner = np.full(ranks[-1], FREE, np.int32)
    partner = np.full(len(outline), FREE, np.int32)
    reach = len(half_widths) - 1

    single = np.empty(len(outline), np.int32)
    singles = 0
    for point in range(len(outline)):
        row, column = outline[point, 0], outline[point, 1]
        for other in range(max(row - reach, 0), min(row + reach + 1, height)):
            first, last = _span(ranks, width, other, column, half_widths[abs(other - row)])
            if first < last:
                single[singles] = point
                singles += 1
                break

    for offset in range(len(offsets)):
        left = 0
        for point in single[:singles]:
            row, column = outline[point, 0] + offsets[offset, 0], outline[point, 1] + offsets[offset, 1]
            if 0 <= row < height and 0 <= column < width:
                found = ranks[row * width + column]
                if ranks[row * width + column + 1] > found and owner[found] == FREE:
                    owner[found], partner[point] = point, found
                    continue
            single[left] = point
            left += 1
        singles = left

    # From each pixel left over, search breadth first for a chain of pairs that can all move up by one.
    seen_by = np.full(len(owner), FREE, np.int32)
    came_from = np.empty(len(owner), np.int32)
    queue = np.empty(len(outline), np.int32)
    for start in single[:singles]:
        queue[0] = start
        head, tail, vacancy = 0, 1, FREE
        while head < tail and vacancy == FREE:
            point = queue[head]
            head += 1
            row, column = outline[point, 0], outline[point, 1]
            for other in range(max(row - reach, 0), min(row + reach + 1, height)):
                first, last = _span(ranks, width, other, column, half_widths[abs(other - row)])
                for found in range(first, last):
                    if seen_by[found] < start:  # Starts rise, so this is "not seen now, and not spent".
                        seen_by[found], came_from[found] = start, point
                        if owner[found] == FREE:
                            vacancy = found
                        else:
                            queue[tail] = owner[found]
                            tail += 1
        if vacancy == FREE:
            for point in queue[1:tail]:
                seen_by[partner[point]] = SPENT
        while vacancy != FREE:
            point = came_from[vacancy]
            owner[vacancy] = point
            partner[point], vacancy = vacancy, partner[point]
    return owner
