"""Removing impulse noise: salt and pepper, and hot pixels."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import kernel, step
from bpr_edge.kernels.simd import SIMD_WIDTH, Simd, larger, load, smaller, spread, store, where


@kernel
def remove_impulses(planes: NDArray[np.float32], rank: int) -> NDArray[np.float32]:
    """Hold each pixel between the `rank`-th darkest and brightest of its eight neighbours.

    Rank 2 removes specks of one or two pixels and keeps lines and corners. Rank 4 is the median.
    The planes lose a pixel at the top, the bottom and the left, and keep their stride.
    """
    count, rows, stride = planes.shape
    clean = np.zeros((count, rows - 2, stride), np.float32)
    source, target = planes.reshape(-1), clean.reshape(-1)
    for line in range(count * (rows - 2)):
        middle = (line + line // (rows - 2) * 2 + 1) * stride + 1
        above, below = middle - stride, middle + stride
        for x in range(0, stride - SIMD_WIDTH, SIMD_WIDTH):
            own = load(source, middle + x)
            brightest = darkest = (spread(-1e30), spread(-1e30), spread(-1e30), spread(-1e30))
            for at in (above - 1, above, above + 1, middle - 1, middle + 1, below - 1, below, below + 1):
                neighbour = load(source, at + x)
                neighbour = where(neighbour == neighbour, neighbour, own)
                brightest = _ranked(brightest, neighbour)
                darkest = _ranked(darkest, 0 - neighbour)
            store(target, line * stride + x, larger(0 - darkest[rank - 1], smaller(brightest[rank - 1], own)))
    return clean


@step
def _ranked(best: tuple[Simd, Simd, Simd, Simd], value: Simd) -> tuple[Simd, Simd, Simd, Simd]:
    """The four largest so far, in falling order, after one more value."""
    return (
        larger(best[0], value),
        larger(best[1], smaller(best[0], value)),
        larger(best[2], smaller(best[1], value)),
        larger(best[3], smaller(best[2], value)),
    )
