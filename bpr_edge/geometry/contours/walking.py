"""Walking a thin map into chains of pixels. Each link is used once, so the time follows the length."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.links import DEGREE, Grid, follow, links
from bpr_edge.kernels.compiling import kernel

NO_JUNCTION = -1
# Forks this few pixels apart, counting both, are one junction: a crossing seldom thins to one pixel.
JUNCTION_PIXELS = 3
_FORK = 2


class Chains(NamedTuple):
    """Chain ``k`` is ``pixels[starts[k]:starts[k + 1]]``, as (row, column). Its ends may be at junctions."""

    pixels: NDArray[np.int32]
    starts: NDArray[np.intp]
    closed: NDArray[np.bool_]
    junctions: NDArray[np.intp]


def walk(grid: Grid, pixels: NDArray[np.intp], min_length: float) -> Chains:
    """Take a framed grid apart. Loops shorter than ``min_length`` are left out."""
    flat, width = grid.ravel(), grid.shape[1]
    unused = np.zeros(grid.size, np.uint8)
    places, starts = _walk(flat, width, pixels, unused)
    return Chains(*_sort_out(flat, width, pixels[flat[pixels] == _FORK], places, starts, min_length))


@kernel
def _walk(
    grid: Grid, width: int, pixels: NDArray[np.intp], unused: Grid
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Chains as flat places; a loop ends on its first pixel again. Forks are marked in the grid."""
    nodes = np.empty_like(pixels)
    node_count = link_ends = node_links = 0
    for at in pixels:
        unused[at] = code = links(grid, width, at)
        link_ends += DEGREE[code]
        if DEGREE[code] != 2:
            nodes[node_count] = at
            node_count += 1
            node_links += DEGREE[code]
    for at in nodes[:node_count]:
        if DEGREE[unused[at]] > 2:
            grid[at] = _FORK

    most_chains = node_links // 2 + len(pixels) // 4
    places, starts = np.empty(link_ends // 2 + most_chains, np.intp), np.zeros(most_chains + 1, np.intp)
    count = chains = 0
    for beginnings in (nodes[:node_count], pixels):  # What the ends and forks leave over is plain loops.
        for first in beginnings:
            while unused[first]:
                at = places[count] = first
                count += 1
                code = int(unused[at])
                while code:
                    unused[at] = code & (code - 1)
                    at, back = follow(code, width, at)
                    unused[at] = code = unused[at] & ~back
                    places[count] = at
                    count += 1
                    if grid[at] == _FORK:
                        break
                chains += 1
                starts[chains] = count
    return places[:count], starts[: chains + 1]


@kernel
def _sort_out(
    grid: Grid,
    width: int,
    forks: NDArray[np.intp],
    places: NDArray[np.intp],
    starts: NDArray[np.intp],
    min_length: float,
) -> tuple[NDArray[np.int32], NDArray[np.intp], NDArray[np.bool_], NDArray[np.intp]]:
    """Number the junctions, drop the chains inside them, and turn places into rows and columns."""
    chains = len(starts) - 1
    junctions = np.full((chains, 2), NO_JUNCTION)
    kept = np.ones(chains, np.bool_)
    leader = np.arange(len(forks))
    members = np.ones(len(forks), np.intp)
    for chain in range(chains):
        size = starts[chain + 1] - starts[chain]
        first, last = places[starts[chain]], places[starts[chain + 1] - 1]
        for side, at in enumerate((first, last)):
            if grid[at] == _FORK:
                junctions[chain, side] = np.searchsorted(forks, at)
        one, other = junctions[chain, 0], junctions[chain, 1]
        if first == last:
            kept[chain] = size > min_length
        elif min(one, other) != NO_JUNCTION and size <= JUNCTION_PIXELS:
            one, other = leader[one], leader[other]
            if members[one] < members[other]:
                one, other = other, one
            # Only a lone fork joins a junction, so that a fine mesh cannot shrink to a point.
            if one == other or (members[other] == 1 and members[one] < 4):
                leader[other] = one
                members[one] += one != other
                kept[chain] = False

    pixels = np.empty((len(places), 2), np.int32)
    new_starts, closed = np.zeros(chains + 1, np.intp), np.zeros(chains, np.bool_)
    count = done = 0
    for chain in range(chains):
        if kept[chain]:
            first, stop = starts[chain], starts[chain + 1]
            closed[done] = places[first] == places[stop - 1]
            row = places[first] // width
            for at in places[first : stop - closed[done]]:
                row += (at >= (row + 1) * width) - np.intp(at < row * width)
                pixels[count, 0], pixels[count, 1] = row - 1, at - row * width - 1
                count += 1
            for side in range(2):
                fork = junctions[chain, side]
                junctions[done, side] = fork if fork == NO_JUNCTION else leader[fork]
            done += 1
            new_starts[done] = count
    return pixels[:count], new_starts[: done + 1], closed[:done], junctions[:done]
