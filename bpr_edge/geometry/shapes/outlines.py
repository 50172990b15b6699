"""Following the cracks between figure and ground, which gives closed loops that never cross."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.links import Grid
from bpr_edge.kernels.compiling import kernel

from .level_lines import FIGURE, FOLLOWED


class Loops(NamedTuple):
    """Loop ``k`` is ``cracks[starts[k]:starts[k + 1]]``, with the figure on its left as the image is seen.

    A crack is a figure pixel's row and column, and the step down and right to its neighbour outside.
    `outlines` has the number of the outline that each loop is a hole in, or its own.
    """

    cracks: NDArray[np.int32]
    starts: NDArray[np.intp]
    outlines: NDArray[np.intp]


def follow_cracks(flags: Grid, runs: NDArray[np.intp], in_figure: NDArray[np.bool_]) -> Loops:
    """Figure pixels that touch at a corner are joined, so a thin slanting stroke is one shape."""
    spans = runs[np.flatnonzero(in_figure[1:] != in_figure[:-1]) + 1]
    return Loops(*_follow(flags.ravel(), flags.shape[1], spans[::2].copy(), spans[1::2].copy()))


@kernel
def _follow(
    flags: Grid, width: int, lefts: NDArray[np.intp], stops: NDArray[np.intp]
) -> tuple[NDArray[np.int32], NDArray[np.intp], NDArray[np.intp]]:
    """Suzuki and Abe's order: a span's left end starts an outline if it is new, and its right end a hole."""
    upward = 0
    for span in range(len(lefts)):
        own, above = flags[lefts[span] : stops[span]], flags[lefts[span] - width : stops[span] - width]
        for at in range(len(own)):
            own[at] |= np.uint8(FIGURE)
        for at in range(len(own)):
            upward += above[at] & FIGURE == 0
    cracks = np.empty((2 * (len(lefts) + upward), 4), np.int32)
    starts, outlines = np.zeros(2 * len(lefts) + 1, np.intp), np.empty(2 * len(lefts), np.intp)
    outline_of = np.full(len(lefts), -1)
    count = loops = 0
    for span in range(len(lefts)):
        for first, first_right in ((lefts[span], -1), (stops[span] - 1, 1)):
            if flags[first] & FOLLOWED if first_right > 0 else outline_of[span] >= 0:
                continue
            outlines[loops] = outline_of[span] if first_right > 0 else loops
            (row, column), down, right = divmod(first, width), 0, first_right
            while True:
                at = row * width + column
                if count > starts[loops] and at == first and right == first_right:
                    break
                cracks[count] = row - 1, column - 1, down, right
                count += 1
                if right > 0:
                    flags[at] |= FOLLOWED
                elif right < 0:
                    outline_of[np.searchsorted(lefts, at)] = outlines[loops]
                on_down, on_right = -right, down
                ahead = at + on_down * width + on_right
                if flags[ahead + down * width + right] & FIGURE:
                    row, column = row + on_down + down, column + on_right + right
                    down, right = -on_down, -on_right
                elif flags[ahead] & FIGURE:
                    row, column = row + on_down, column + on_right
                else:
                    down, right = on_down, on_right
            loops += 1
            starts[loops] = count
    return cracks[:count], starts[: loops + 1], outlines[:loops]
