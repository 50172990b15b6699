"""The stages of tracing, in order."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.response import EdgeResponse
from bpr_edge.kernels.compiling import kernel
from bpr_edge.options import TraceOptions

from .cleaning import clean
from .continuing import Numbers, continue_chains
from .dots import DOT_LENGTH, dot_loops, take_dots
from .path import Curves
from .placing import place, strength_of
from .simplifying import simplify
from .smoothing import normals_of, smooth
from .walking import NO_JUNCTION, walk

# At a corner or a junction a gap may be this many times as wide, up to a limit in pixels. Blur weakens a
# tip's edges first, and a strong edge hides a weak one near it.
JUNCTION_GAPS, WIDEST_JUNCTION_GAP = 4, 32
# An edge frays into tiny loops. They go if shorter than `min_length` times the sum of this and the blur.
BUBBLE = 1.0


def trace(response: EdgeResponse, options: TraceOptions) -> Curves:
    """The edges that a response finds, as curves."""
    ridges = response.ridges()
    junction_gap = 0 if response.finds_lines else min(JUNCTION_GAPS * options.gap, WIDEST_JUNCTION_GAP)
    edges = response.edges(ridges)
    dots = take_dots(edges) if response.finds_lines else np.empty((0, 2), np.intp)
    grid, pixels = clean(edges, options.gap, options.min_length, junction_gap)
    chains = walk(grid, pixels, options.min_length)
    points, slopes, blur = place(response, chains.pixels)
    taken, starts, closed, junctions = continue_chains(chains, points, slopes, ridges.shape)
    kept = ~_are_bubbles(starts, closed, junctions, options.min_length * (BUBBLE + blur))
    sizes = np.diff(starts)
    stays = kept.repeat(sizes)
    taken, junctions, starts, closed = (
        taken[stays],
        junctions[stays],
        np.append(0, sizes[kept].cumsum()),
        closed[kept],
    )
    points, (height, width) = points.take(taken, axis=0), ridges.shape
    corners = smooth(points, starts, closed, np.full(len(closed), blur), (0.0, height - 1.0, width - 1.0))
    met = np.flatnonzero(junctions != NO_JUNCTION)
    _meet(points, starts, closed, met, junctions[met])
    normals = normals_of(points, starts, closed, slopes.take(taken, axis=0))
    curves = Curves(points, normals, strength_of(ridges, chains.pixels).take(taken), starts, closed)
    # A loop begins at a corner if it has one, so that simplifying leaves a square four points.
    for loop in np.flatnonzero(closed & (corners > 0)):
        for values in (curves.points, curves.normals, curves.strength):
            own = values[starts[loop] : starts[loop + 1]]
            own[:] = np.concatenate([own[corners[loop] :], own[: corners[loop]]])
    if len(dots) and options.min_length <= DOT_LENGTH:
        curves = curves.followed_by(dot_loops(dots, ridges))
    return simplify(curves, options.simplify) if options.simplify else curves


@kernel
def _are_bubbles(
    starts: Numbers, closed: NDArray[np.bool_], junctions: Numbers, least: float
) -> NDArray[np.bool_]:
    """Which paths leave another and return to it so soon that the loop has fewer than `least` points."""
    paths, places = np.full((2, junctions.max() + 2 if len(junctions) else 0), -1)
    for path in range(len(closed)):
        for at in range(starts[path] + (not closed[path]), starts[path + 1] - (not closed[path])):
            if junctions[at] != NO_JUNCTION:
                paths[junctions[at]], places[junctions[at]] = path, at
    are_bubbles = np.zeros_like(closed)
    for path in range(len(closed)):
        one, other = junctions[starts[path]], junctions[starts[path + 1] - 1]
        host, apart = paths[one], abs(places[one] - places[other])
        if not closed[path] and 0 <= host == paths[other] != path:
            apart = min(apart, starts[host + 1] - starts[host] - apart) if closed[host] else apart
            are_bubbles[path] = apart + starts[path + 1] - starts[path] < least
    return are_bubbles


def _meet(
    points: NDArray[np.float64], starts: Numbers, closed: NDArray[np.bool_], met: Numbers, junctions: Numbers
) -> None:
    """Move the ends at each junction onto the path that runs through it, or else to their middle."""
    is_end = np.zeros(len(points), bool)
    is_end[starts[:-1][~closed]] = is_end[starts[1:][~closed] - 1] = True
    is_end = is_end[met]
    sums = np.stack([np.bincount(junctions, points[met, axis]) for axis in (0, 1)], axis=1)
    meetings = sums / np.maximum(np.bincount(junctions), 1)[:, None]
    meetings[junctions[~is_end]] = points[met[~is_end]]
    points[met[is_end]] = meetings[junctions[is_end]]
