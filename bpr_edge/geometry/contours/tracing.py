"""The stages of tracing, in order."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.response import EdgeResponse
from bpr_edge.detection.stages.hysteresis import THRESHOLD
from bpr_edge.options import TraceOptions

from .cleaning import clean
from .path import Curves
from .placing import place
from .simplifying import simplify
from .smoothing import normals_of, smooth
from .walking import NO_JUNCTION, Chains, walk


def trace(response: EdgeResponse, options: TraceOptions) -> Curves:
    """The edges that a response finds, as curves."""
    ridges = response.ridges()
    chains = walk(*clean(response.edges(ridges), options.gap, options.min_length), options.min_length)
    points, slopes, blur = place(response, chains.pixels)
    ends, meeting_points = _junctions(chains, points)
    points[ends] = meeting_points
    points, corners = smooth(points, chains.starts, chains.closed, blur)
    np.clip(points, 0, np.subtract(ridges.shape, 1.0), out=points)
    points[ends] = meeting_points
    normals = normals_of(points, chains.starts, chains.closed, slopes)
    heights = ridges[tuple(chains.pixels.T)].astype(np.float32)
    curves = Curves(points, normals, heights / (heights + THRESHOLD), chains.starts, chains.closed)
    # A free loop begins at a corner if it has one, so that simplifying leaves a square four points.
    for loop in np.flatnonzero(chains.closed & (corners > 0) & (chains.junctions[:, 0] == NO_JUNCTION)):
        for values in (curves.points, curves.normals, curves.strength):
            own = values[chains.starts[loop] : chains.starts[loop + 1]]
            own[:] = np.concatenate([own[corners[loop] :], own[: corners[loop]]])
    return simplify(curves, options.simplify) if options.simplify else curves


def _junctions(chains: Chains, points: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The indices of the points that lie at a junction, and for each the middle of its junction."""
    firsts = chains.starts[:-1]
    ends = np.stack([firsts, np.where(chains.closed, firsts, chains.starts[1:] - 1)], axis=1)
    met = chains.junctions != NO_JUNCTION
    ends, junctions = ends[met], chains.junctions[met]
    sums = np.stack([np.bincount(junctions, points[ends, axis])[junctions] for axis in (0, 1)], axis=1)
    return ends, sums / np.bincount(junctions)[junctions, None]
