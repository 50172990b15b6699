"""The stages of segmenting, in order."""

from bpr_edge.detection.response import EdgeResponse
from bpr_edge.detection.stages.planes import smoothed_planes
from bpr_edge.detection.stages.smoothing import Denoising

from .cells import Labels, cut_into_cells
from .graph import Graph
from .looks import cell_sums, standardise
from .merging import LINE_WEIGHTS, WEIGHTS, merge_weakest

# Edges too weak to be drawn still show where a gap should close. Tuned for covering.
WALL_STRENGTH = 0.33
SLOPE_BLUR = 2.0  # Under which the slope at a border is taken. Tuned likewise.


def segment(response: EdgeResponse, sensitivity: float) -> Labels:
    """The regions that a response's edges close off, numbered from 1."""
    cells, graph = cell_graph(response)
    regions = merge_weakest(graph, sensitivity, LINE_WEIGHTS if response.finds_lines else WEIGHTS)
    return (regions + 1)[cells]


def cell_graph(response: EdgeResponse) -> tuple[Labels, Graph]:
    """The finest regions, and the graph from which merging starts."""
    image, strength = response.image, response.strength()
    walls = strength >= WALL_STRENGTH
    strength *= walls
    colours = smoothed_planes(image, Denoising(), 0, image.height)
    spread, mean_slope = standardise(colours)
    cells, count = cut_into_cells(walls, colours, spread)
    sums = cell_sums(cells, count, colours, spread, mean_slope)
    del colours
    smooth = smoothed_planes(image, Denoising(max(SLOPE_BLUR, response.scale)), 0, image.height)
    return cells, Graph.of(cells, sums, strength, smooth, spread)
