"""The stages of segmenting, and the rule that decides which regions merge."""

from typing import NamedTuple

from bpr_edge.detection.planes import smoothed_planes
from bpr_edge.detection.regions.cells import cut_into_cells
from bpr_edge.detection.regions.graph import Graph
from bpr_edge.detection.smoothing import Denoising


class Merging(NamedTuple):
    wall: float = 0.1
    share: float = 0.25
    strength: float = 1.0
    drawn: float = 0.5
    floor: float = 0.02
    base: float = 0.1
    colour: float = 1.0
    chroma: float = 2.0
    area: float = 0.5
    short: float = 0.0
    closed: float = 0.0
    level: float = 0.0


def prepare(scanner, wall):
    picture = scanner.picture
    strength = scanner.strength()
    strength[strength < wall] = 0
    planes = smoothed_planes(picture, Denoising(), 0, picture.height)
    cells, count = cut_into_cells(strength > 0, planes)
    return cells, Graph.of(cells, count, strength, planes)
