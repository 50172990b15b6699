"""Thinning a binary map to its skeleton, one pixel wide.

The rule is Guo and Hall's first (Communications of the ACM 32(3), 1989). The result equals that of
``skimage.morphology.thin``, but only pixels whose surroundings changed are looked at again.
"""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import kernel


def _is_removable(code: int, turn: int) -> bool:
    """The rule for one neighbourhood. Bits run anticlockwise from east; the second pass turns them by 4."""
    x = [bool(code >> ((bit + turn) % 8) & 1) for bit in range(9)]
    sides = (0, 2, 4, 6)
    crossings = sum(not x[k] and (x[k + 1] or x[k + 2]) for k in sides)
    pairs = min(sum(x[k] or x[k + 1] for k in sides), sum(x[k + 1] or x[k + 2] for k in sides))
    return crossings == 1 and 2 <= pairs <= 3 and not ((x[1] or x[2] or not x[7]) and x[0])


_REMOVABLE = np.array([[_is_removable(code, turn) for code in range(256)] for turn in (0, 4)])


def thin(edges: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Thin a binary map to lines one pixel wide, keeping what is connected.

    Examples
    --------
    >>> thin(np.ones((3, 7), bool)).sum(axis=1)
    array([0, 5, 0])
    """
    framed = np.zeros((edges.shape[0] + 2, edges.shape[1] + 2), bool)
    framed[1:-1, 1:-1] = edges
    peel(framed, np.flatnonzero(framed))
    return framed[1:-1, 1:-1]


def peel(framed: NDArray[np.bool_], pixels: NDArray[np.intp], layers: int | None = None) -> None:
    """Thin in place a contiguous map with a blank frame. The list of its set `pixels` is used up.

    With a limit on the layers taken off, a pixel's fate depends only on those within twice that distance.
    """
    passes = framed.size if layers is None else 2 * layers
    _peel(framed.view(np.uint8).ravel(), framed.shape[1], pixels, _REMOVABLE, passes)


@kernel
def _peel(
    grid: NDArray[np.uint8], width: int, queue: NDArray[np.intp], removable: NDArray[np.bool_], passes: int
) -> None:
    around = (1, 1 - width, -width, -1 - width, -1, width - 1, width, width + 1)
    # A pixel leaves the queue once it has survived both passes with nothing changing around it.
    passes_due = grid + grid
    doomed = np.empty_like(queue)
    waiting, turn = len(queue), 0
    while waiting and passes:
        kept = removed = 0
        for at in queue[:waiting]:
            code = 0
            for bit in range(8):
                code |= grid[at + around[bit]] << bit
            passes_due[at] -= 1
            if removable[turn, code]:
                doomed[removed] = at
                removed += 1
            elif passes_due[at]:
                queue[kept] = at
                kept += 1
        for at in doomed[:removed]:
            grid[at] = 0
        for at in doomed[:removed]:
            for offset in around:
                if grid[at + offset]:
                    if not passes_due[at + offset]:
                        queue[kept] = at + offset
                        kept += 1
                    passes_due[at + offset] = 2
        waiting, turn, passes = kept, 1 - turn, passes - 1
