"""Removing impulse noise: salt and pepper, and hot pixels."""

from bpr_edge.kernels.compiling import step
from bpr_edge.kernels.rings import Memory
from bpr_edge.kernels.simd import SIMD_WIDTH, Simd, larger, load, smaller, spread, store, where


@step
def remove_impulses(
    memory: Memory, above: int, middle: int, below: int, out: int, width: int, rank: int
) -> None:
    """Hold each pixel between the `rank`-th darkest and brightest of its eight neighbours.

    Rank 2 removes specks of one or two pixels and keeps lines and corners. Rank 4 is the median.
    """
    for x in range(0, width, SIMD_WIDTH):
        own = load(memory, middle + x)
        brightest = darkest = (spread(-1e30), spread(-1e30), spread(-1e30), spread(-1e30))
        for at in (above - 1, above, above + 1, middle - 1, middle + 1, below - 1, below, below + 1):
            neighbour = load(memory, at + x)
            neighbour = where(neighbour == neighbour, neighbour, own)
            brightest = _ranked(brightest, neighbour)
            darkest = _ranked(darkest, 0 - neighbour)
        store(memory, out + x, larger(0 - darkest[rank - 1], smaller(brightest[rank - 1], own)))


@step
def _ranked(best: tuple[Simd, Simd, Simd, Simd], value: Simd) -> tuple[Simd, Simd, Simd, Simd]:
    """The four largest so far, in falling order, after one more value."""
    return (
        larger(best[0], value),
        larger(best[1], smaller(best[0], value)),
        larger(best[2], smaller(best[1], value)),
        larger(best[3], smaller(best[2], value)),
    )
