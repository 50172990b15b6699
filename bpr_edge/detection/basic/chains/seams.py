"""Chains that touch a seam between two bands wait until all bands are in, and are then judged whole."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.basic.window_scan import Band
from bpr_edge.detection.stages.components import number_groups, pair
from bpr_edge.kernels.compiling import kernel

from .linking import LENGTH, SUMS, if_linked


class Parts(NamedTuple):
    """The parts of chains that one band leaves open."""

    chains: NDArray[np.uint32]  # Their numbers in the band.
    sums: NDArray[np.int32]
    pixels: NDArray[np.int32]  # (row, column, part)
    seam: NDArray[np.int32]  # (row, column, part, key) in the band's first and last rows.


@kernel
def open_parts(
    row_starts: NDArray[np.intp],
    columns: NDArray[np.uint32],
    keys: NDArray[np.uint16],
    labels: NDArray[np.uint32],
    sums: NDArray[np.int32],
    band: Band,
) -> tuple:
    """The fields of `Parts`, from those of `Chains`."""
    rows, parts = len(row_starts) - 1, np.full(len(sums), -1, np.int32)
    seam = np.empty((row_starts[1] + row_starts[rows] - row_starts[rows - 1], 4), np.int32)
    chains, part_sums = np.empty(len(seam), np.uint32), np.empty((len(seam), SUMS), np.int32)
    count = part_count = pixel_count = 0
    for row in range(0, rows, max(rows - 1, 1)):
        has_band_beside = (row == 0 and band.top > 0) or (row == rows - 1 and band.bottom < band.height)
        for ridge in range(row_starts[row], row_starts[row + has_band_beside]):
            chain = labels[ridge]
            if chain and parts[chain] < 0:
                parts[chain], chains[part_count] = part_count, chain
                for index in range(SUMS):
                    part_sums[part_count, index] = sums[chain, index]
                part_count, pixel_count = part_count + 1, pixel_count + sums[chain, LENGTH]
            seam[count, 0], seam[count, 1] = band.top + row, columns[ridge]
            seam[count, 2], seam[count, 3] = parts[chain], keys[ridge]
            count += chain != 0
    pixels, listed = np.empty((pixel_count + 1, 3), np.int32), np.uint64(0)
    for row in range(rows if pixel_count else 0):
        for ridge in range(np.uintp(row_starts[row]), np.uintp(row_starts[row + 1])):
            part = parts[labels[ridge]]
            pixels[listed, 0], pixels[listed, 1], pixels[listed, 2] = band.top + row, columns[ridge], part
            listed += np.uint64(part >= 0)
    return chains[:part_count], part_sums[:part_count], pixels[:pixel_count], seam[:count]


def join_parts(bands: list[Parts]) -> tuple[list[NDArray[np.uint32]], NDArray[np.int32]]:
    """For the bands from the top down: the whole chain of each part, and the sums of those."""
    counts = np.cumsum([0, *(len(parts.chains) for parts in bands)])
    for parts, first in zip(bands, counts, strict=False):
        parts.seam[:, 2] += first
    wholes, sums = _join(
        np.concatenate([parts.seam for parts in bands]), np.concatenate([parts.sums for parts in bands])
    )
    return np.split(wholes, counts[1:-1]), sums


@kernel
def _join(seam: NDArray[np.int32], sums: NDArray[np.int32]) -> tuple[NDArray[np.uint32], NDArray[np.int32]]:
    joins, count, above = np.empty(3 * len(seam), np.uint64), 0, 0
    for ridge in range(len(seam)):
        row, column = seam[ridge, 0], seam[ridge, 1]
        while (seam[above, 0], seam[above, 1]) < (row - 1, column - 1):
            above += 1
        for other in range(above, min(above + 3, ridge)):
            touches = seam[other, 0] == row - 1 and seam[other, 1] <= column + 1
            if touches and if_linked(np.uint64(seam[ridge, 3]), pair(1, seam[other, 3])):
                joins[count] = pair(seam[ridge, 2], seam[other, 2])
                count += 1
    wholes, count = number_groups(joins[:count], len(sums))
    wide = np.zeros((count, SUMS), np.int64)
    for part in range(len(sums)):
        for index in range(SUMS):
            wide[wholes[part], index] += sums[part, index]
    # Far past the longest length that counts, only a chain's means matter.
    for whole in range(count):
        excess = wide[whole, LENGTH] // 2**20 + 1
        for index in range(SUMS):
            sums[whole, index] = wide[whole, index] // excess if excess > 1 else wide[whole, index]
    return wholes, sums[:count]
