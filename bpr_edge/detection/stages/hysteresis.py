"""Hysteresis: a connected component of ridge pixels is kept or dropped whole, by the sum of its votes.

Bands are linked apart. A component that touches a band's first or last row is kept for the time being; when
all bands are in, such parts are joined across the seams, and the components that fall short are erased.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.bitmap import MARGIN, ONE, Bitmap, place
from bpr_edge.kernels.compiling import borrowing_kernel, kernel

from .components import components_of, join_components, pair

# A ridge map is uint8: 0 where there is no ridge, and this value for a ridge that is just at its threshold.
THRESHOLD = 24

# The columns of a table of seam pixels. A part's sum stands beside only one of its pixels.
_ROW, _COLUMN, _PART, _SUM = range(4)


class Hysteresis(NamedTuple):
    """Ridges from `lowest` up component together. A component stays if its votes add up to `quorum`.

    A ridge's vote is its value, held between `floor` and `ceiling`, less `cost`.
    """

    lowest: int
    ceiling: int
    cost: int
    quorum: int
    floor: int = 0


def link_seams(seams: list[NDArray[np.int64]], hysteresis: Hysteresis, bitmap: Bitmap) -> None:
    """Settle the components that touch a seam, given each band's seam pixels from the top down."""
    if len(seams) > 1:
        _settle_seams(np.concatenate(seams), hysteresis.quorum, bitmap)


@kernel
def link_band(
    ridges: NDArray[np.uint8], top: int, hysteresis: Hysteresis, bitmap: Bitmap
) -> NDArray[np.int64]:
    """Draw a band's components, and return its seam pixels. Rows of `ridges` are padded to whole words."""
    row_starts, columns, labels, roots, sums = components_of(
        ridges, hysteresis.lowest, hysteresis.ceiling, hysteresis.cost, hysteresis.floor
    )
    quorum = hysteresis.quorum
    rows = len(row_starts) - 1
    first_seam = np.full(len(sums), -1, np.int32)
    seam = np.empty((row_starts[1] + row_starts[rows] - row_starts[rows - 1], 4), np.int64)
    count = 0
    for row in range(0, rows, max(rows - 1, 1)):
        has_band_beside = (row == 0 and top > 0) or (
            row == rows - 1 and top + rows < len(bitmap) - 2 * MARGIN
        )
        for pixel in range(row_starts[row], row_starts[row + has_band_beside]):
            root = roots[labels[pixel]]
            is_first = first_seam[root] < 0
            if is_first:
                first_seam[root] = count
            # A part is named by the way back to its first seam pixel, which survives stacking the tables.
            seam[count, _ROW], seam[count, _COLUMN] = top + row, columns[pixel]
            seam[count, _PART], seam[count, _SUM] = count - first_seam[root], sums[root] * is_first
            count += 1
    kept = np.empty(len(sums), np.uint8)
    for label in range(len(sums)):
        kept[label] = (sums[roots[label]] >= quorum) | (first_seam[roots[label]] >= 0)
    draw_ridges(row_starts, columns, labels, kept, 1, top, bitmap)
    return seam[:count]


@kernel
def _settle_seams(seam: NDArray[np.int64], quorum: int, bitmap: Bitmap) -> None:
    joins = np.empty(4 * len(seam), np.uint64)
    sums = np.empty(len(seam), np.int64)
    count = above = 0
    for pixel in range(len(seam)):
        row, column, sums[pixel] = seam[pixel, _ROW], seam[pixel, _COLUMN], seam[pixel, _SUM]
        joins[count] = pair(pixel, pixel - seam[pixel, _PART])
        count += 1
        while (seam[above, _ROW], seam[above, _COLUMN]) < (row - 1, column - 1):
            above += 1
        for other in range(above, min(above + 3, pixel)):
            if seam[other, _ROW] == row - 1 and seam[other, _COLUMN] <= column + 1:
                joins[count] = pair(pixel, other)
                count += 1
    roots = join_components(joins[:count], sums)
    to_erase = [
        (seam[at, _ROW], seam[at, _COLUMN])
        for at in range(len(seam))
        if roots[at] == at and sums[at] < quorum
    ]
    while to_erase:
        row, column = to_erase.pop()
        for near_row in range(row - 1, row + 2):
            for near_column in range(column - 1, column + 2):
                at, bit = place(near_row, near_column)
                if bitmap[at] & bit:
                    bitmap[at] ^= bit
                    to_erase.append((near_row, near_column))


@borrowing_kernel
def draw_ridges(
    row_starts: NDArray[np.intp],
    columns: NDArray[np.uint32],
    labels: NDArray[np.uint32],
    values: NDArray[Any],
    lowest: int,
    top: int,
    bitmap: Bitmap,
) -> None:
    """Draw the listed pixels whose label has a value from `lowest` up, into empty rows from `top` on."""
    for row in range(len(row_starts) - 1):
        # Built up in a register, and stored whole each time, so that no pixel waits for the one before.
        word, last = np.uint64(0), np.uint64(0)
        for pixel in range(np.uintp(row_starts[row]), np.uintp(row_starts[row + 1])):
            column = np.uint64(columns[pixel])
            at = (column >> np.uint64(6)) + ONE
            word = (word if at == last else np.uint64(0)) | np.uint64(values[labels[pixel]] >= lowest) << (
                column & np.uint64(63)
            )
            bitmap[np.uintp(top + row + MARGIN), at], last = word, at
