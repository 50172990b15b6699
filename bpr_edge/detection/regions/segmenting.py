"""The stages of segmenting, in order."""

from bpr_edge.detection.planes import smoothed_planes
from bpr_edge.detection.regions.cells import Labels, cut_into_cells
from bpr_edge.detection.regions.graph import Graph
from bpr_edge.detection.regions.looks import cell_sums, standardise
from bpr_edge.detection.regions.merging import LINE_WEIGHTS, WEIGHTS, merge_weakest
from bpr_edge.detection.scanner import Scanner
from bpr_edge.detection.smoothing import Denoising

# Edges too weak to be drawn still show where a gap should close. Tuned for covering.
WALL_STRENGTH = 0.33
SLOPE_BLUR = 2.0  # Under which the slope at a border is taken. Tuned likewise.


def segment(scanner: Scanner, sensitivity: float) -> Labels:
    """The regions that a scanner's edges close off, numbered from 1."""
    cells, graph = cell_graph(scanner)
    regions = merge_weakest(graph, sensitivity, LINE_WEIGHTS if scanner.finds_lines else WEIGHTS)
    return (regions + 1)[cells]


def cell_graph(scanner: Scanner) -> tuple[Labels, Graph]:
    """The finest regions, and the graph from which merging starts."""
    picture, strength = scanner.picture, scanner.strength()
    walls = strength >= WALL_STRENGTH
    strength *= walls
    colours = smoothed_planes(picture, Denoising(), 0, picture.height)
    spread, mean_slope = standardise(colours)
    cells, count = cut_into_cells(walls, colours, spread)
    sums = cell_sums(cells, count, colours, spread, mean_slope)
    del colours
    smooth = smoothed_planes(picture, Denoising(max(SLOPE_BLUR, scanner.scale)), 0, picture.height)
    return cells, Graph.of(cells, sums, strength, smooth, spread)
