"""The coarse grid on which levels are gathered. It is centred, so turning a picture turns its grid."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .lanes import LANES

CELL = 16
# About this many cells along a side are examined closely, and never fewer than one in so many.
_EXAMINED_CELLS, _SPARSEST = 14, 4


class Axis(NamedTuple):
    """The cells along one side of a picture. They overlap a little where the side does not divide evenly."""

    starts: NDArray[np.intp]
    cell_before: NDArray[np.intp]  # For each pixel, the first of the two cells that it lies between,
    way_to_next: NDArray[np.float32]  # and how far it is from that one's middle to the other's.
    stretches: NDArray[np.intp]  # The starts of runs of at most `LANES` pixels with one `cell_before`.
    examined: NDArray[np.bool_]  # Every few cells, counted from both ends.


@lru_cache(maxsize=16)
def axis(length: int) -> Axis:
    """At least two cells. On a side shorter than a cell they reach into its mirror images."""
    count = max(-(-length // CELL), 2)
    count += count % 2 and length % 2  # A middle cell cannot be centred on an odd side.
    slack, cells = length - CELL, np.arange(count)
    starts = np.rint(np.linspace(min(slack, 0), max(slack, 0), count)).astype(np.intp)
    starts[::-1][: count // 2] = slack - starts[: count // 2]
    middles = starts + (CELL - 1) / 2
    place = (
        np.interp(np.arange(length + LANES), middles, cells) if slack > 0 else np.full(length + LANES, 0.5)
    )
    before = np.minimum(place.astype(np.intp), count - 2)
    firsts = np.append(0, np.ceil(middles))[:, None] + np.arange(0, CELL, LANES)
    stretches = np.unique(firsts.clip(0, length - 1)).astype(np.intp)
    every = min(count // _EXAMINED_CELLS + 1, _SPARSEST)
    examined = np.minimum(cells, cells[::-1]) % every == every // 2
    return Axis(starts, before, (place - before).astype(np.float32), stretches, examined)
