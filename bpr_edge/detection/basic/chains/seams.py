"""Chains that touch a seam between two bands wait until all bands are in, and are then judged whole."""

from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.components import number_groups, pair
from bpr_edge.kernels.compiling import kernel

from .linking import LENGTH, SUMS


class Parts(NamedTuple):
    """The parts of chains that one band leaves open. Part 0 is chain 0."""

    chains: NDArray[np.uint32]  # Their numbers in the band.
    sums: NDArray[np.int32]
    above: NDArray[np.uint32]  # The part of each ridge in the row above the band,
    last: NDArray[np.uint32]  # and in its last row. The next band has the same ridges above it.
    pixels: NDArray[np.uint32]  # (spot, part)


@kernel
def open_parts(
    row_starts: NDArray[np.intp],
    spots: NDArray[np.uint32],
    labels: NDArray[np.uint32],
    sums: NDArray[np.int32],
) -> tuple:
    """The fields of `Parts`, from those of `Chains`."""
    above, last = labels[: row_starts[1]].copy(), labels[row_starts[-3] : row_starts[-2]].copy()
    parts, chains = np.zeros(len(sums), np.uint32), np.zeros(len(above) + len(last) + 1, np.uint32)
    count, pixel_count = 1, 0
    for seam in above, last:
        for ridge, chain in enumerate(seam):
            if chain and not parts[chain]:
                parts[chain], chains[count] = count, chain
                count, pixel_count = count + 1, pixel_count + sums[chain, LENGTH]
            seam[ridge] = parts[chain]
    part_sums = np.empty((count, SUMS), np.int32)
    for part in range(count):
        for index in range(SUMS):
            part_sums[part, index] = sums[chains[part], index]
    pixels, listed = np.empty((pixel_count + 1, 2), np.uint32), np.uint64(0)
    flat = pixels.reshape(-1).view(np.uint64)
    for ridge in range(np.uintp(row_starts[1]), np.uintp(row_starts[-2])):
        own = parts[labels[ridge]]
        flat[listed] = pair(own, spots[ridge])
        listed += np.uint64(own != 0)
    return chains[:count], part_sums, above, last, pixels[:pixel_count]


def join_parts(bands: list[Parts]) -> tuple[list[NDArray[np.uint32]], NDArray[np.int32]]:
    """For the bands from the top down: the whole chain of each part, and the sums of those."""
    firsts = [0, *accumulate(len(parts.chains) for parts in bands)]
    wholes, sums = _join(
        np.concatenate([parts.last + first for parts, first in zip(bands[:-1], firsts, strict=False)]),
        np.concatenate([parts.above + first for parts, first in zip(bands[1:], firsts[1:], strict=False)]),
        np.concatenate([parts.sums for parts in bands]),
    )
    return [wholes[first:stop] for first, stop in pairwise(firsts)], sums


@kernel
def _join(
    upper: NDArray[np.uint32], lower: NDArray[np.uint32], sums: NDArray[np.int32]
) -> tuple[NDArray[np.uint32], NDArray[np.int32]]:
    joins = np.empty(len(upper), np.uint64)
    for ridge in range(len(joins)):
        joins[ridge] = pair(upper[ridge], lower[ridge])
    wholes, count = number_groups(joins, len(sums))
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
