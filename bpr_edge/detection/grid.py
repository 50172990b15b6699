"""The coarse grid on which levels are gathered. It is centred, so turning a picture turns its grid."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .lanes import LANES

CELL = LANES


class Axis(NamedTuple):
    """The cells along one side of a picture. They overlap a little where the side does not divide evenly."""

    starts: NDArray[np.intp]
    cell_before: NDArray[np.uint32]  # For each pixel, the first of the two cells that it lies between,
    way_to_next: NDArray[np.float32]  # and how far it is from that one's middle to the other's.


@lru_cache(maxsize=16)
def axis(length: int) -> Axis:
    """At least two cells. On a side shorter than a cell they reach into its mirror images."""
    count = max(-(-length // CELL), 2)
    count += count % 2 and length % 2  # A middle cell cannot be centred on an odd side.
    slack = length - CELL
    starts = np.rint(np.linspace(min(slack, 0), max(slack, 0), count)).astype(np.intp)
    starts[::-1][: count // 2] = slack - starts[: count // 2]
    if slack > 0:
        place = np.interp(np.arange(length), starts + (CELL - 1) / 2, np.arange(count))
    else:
        place = np.full(length, 0.5)
    before = np.minimum(place.astype(np.uint32), count - 2)
    return Axis(starts, before, (place - before).astype(np.float32))
