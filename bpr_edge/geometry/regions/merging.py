"""Which regions merge: those with the weakest border first, until every border left is firm enough."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import kernel, step

from .cells import Labels
from .graph import DRAWN, LENGTH, SLOPE, STRENGTH, Borders, Graph
from .looks import AREA, BRIGHTNESS, MEANS, SQUARES, TEXTURE, TINTS, Sums

# Each round merges across this share of the borders. A smaller share is slower and no better.
ROUND_SHARE = 0.3
# A border with a lower mean strength has no edge along it, and never stays.
LEAST_STRENGTH = 0.1
# In a larger image than this an area counts for less, so that finer pixels do not mean finer regions.
USUAL_PIXELS, USUAL_AREA = 160_000, 3000
# A border counts as drawn from end to end between these shares, and in full from this length.
MOSTLY, WHOLLY, LEAST_CLEAN_LENGTH = 0.8, 0.92, 16
# The firmness needed at sensitivity 0, less that at 1.
SENSITIVITY_SPAN = 4.0


class Weights(NamedTuple):
    """A border's firmness is a sum of logarithms, weighted by these.

    They were tuned for covering on the BSDS500 training images: ``python -m training.tune_regions``.
    """

    strength: float = 0.83  # The mean strength of the edges along it.
    slope: float = 0.46  # The image's mean slope there.
    looks: float = 1.04  # The χ² distance between the two regions' histograms. Brightness counts once in it,
    texture: float = 2.3  # texture this many times,
    tint: float = 0.31  # and each tint this many.
    area: float = 0.4  # The smaller region's area.
    embrace: float = -0.62  # The border's length, against that region's width.
    # Extra for a border drawn from end to end between two plain regions, which keeps small and faint shapes.
    clean: float = 5.0
    plainness: float = 16.0  # The squared contrast, in the regions' variances, that earns half of that.
    needed: float = -0.67  # The firmness that a border needs at the default sensitivity.


WEIGHTS = Weights()
# The two sides of a stroke look alike, and its middle has no slope.
LINE_WEIGHTS = Weights(slope=0.0, looks=0.0, plainness=0.0, needed=-2.0)


def merge_weakest(graph: Graph, sensitivity: float, weights: Weights = WEIGHTS) -> Labels:
    """The number, from 0, of the region in which each cell ends up."""
    area_unit = USUAL_AREA * max(graph.regions[:, AREA].sum() / USUAL_PIXELS, 1) ** 0.5
    needed = weights.needed + SENSITIVITY_SPAN * (0.5 - sensitivity)
    rounds = []
    while True:
        firmness = _firmness(*graph, area_unit, weights)
        unmarked = graph.borders[:, STRENGTH] < LEAST_STRENGTH * graph.borders[:, LENGTH]
        weak = np.flatnonzero((firmness < needed) | unmarked)
        if not len(weak):
            break
        graph, renumbered = graph.merged(
            weak[np.argsort(firmness[weak])[: int(ROUND_SHARE * len(firmness)) + 1]]
        )
        rounds.append(renumbered)
    regions = np.arange(len(graph.regions), dtype=np.int32)
    for renumbered in reversed(rounds):
        regions = regions[renumbered]
    return regions


@kernel
def _firmness(
    regions: Sums, pairs: Labels, borders: Borders, area_unit: float, weights: Weights
) -> NDArray[np.float32]:
    means = np.empty(regions.shape, np.float32)
    for region in range(len(regions)):
        each = 1 / regions[region, AREA]
        for part in range(regions.shape[1]):
            means[region, part] = regions[region, part] * each
        variance = regions[region, SQUARES] * each
        for part in range(MEANS, TEXTURE):
            variance -= (regions[region, part] * each) ** 2
        means[region, SQUARES] = max(variance, 0)
    firmness = np.empty(len(pairs), np.float32)
    for border in range(len(pairs)):
        one, other = pairs[border, 0], pairs[border, 1]
        looks = (
            weights.texture * _chi_square(means, one, other, TEXTURE, BRIGHTNESS)
            + _chi_square(means, one, other, BRIGHTNESS, TINTS)
            + weights.tint * _chi_square(means, one, other, TINTS, regions.shape[1])
        )
        square = 1e-12
        for part in range(MEANS, TEXTURE):
            square += (means[one, part] - means[other, part]) ** 2
        plain = square / (square + weights.plainness * (means[one, SQUARES] + means[other, SQUARES]))
        area, length = min(regions[one, AREA], regions[other, AREA]), borders[border, LENGTH]
        whole = min(max((borders[border, DRAWN] / length - MOSTLY) / (WHOLLY - MOSTLY), 0), 1)
        # The small terms keep one weak cue from deciding alone.
        firmness[border] = (
            weights.strength * np.log(np.float32(borders[border, STRENGTH] / length + 0.07))
            + weights.slope * np.log(np.float32(borders[border, SLOPE] / length + 0.02))
            + weights.looks * np.log(np.float32(looks + 0.1))
            + weights.area * np.log(np.float32(area / area_unit))
            + weights.embrace * np.log(np.float32(length / np.sqrt(area) + 0.05))
            + weights.clean * whole * plain * min(length / LEAST_CLEAN_LENGTH, 1) ** 2
        )
    return firmness


@step
def _chi_square(means: NDArray[np.float32], one: int, other: int, first: int, stop: int) -> float:
    total = np.float32(0)
    for part in range(np.uintp(first), np.uintp(stop)):
        here, there = means[np.uintp(one), part], means[np.uintp(other), part]
        total += (here - there) ** 2 / (here + there + np.float32(1e-6))
    return float(total)
