"""Which pixels are the bodies of strokes, given their depths and the image's threshold."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import kernel

from .depth import GROUND_SQUARE, Depths, Mask, Plane, Relief
from .thresholds import LineTuning

FLANK_SQUARE = np.ones((5, 5), np.uint8)


class DepthCut(NamedTuple):
    usual: int  # The image's commoner polarity: 0 for dark strokes and 1 for light ones.
    threshold: float
    deviations: float  # Where it is more, the threshold is this many deviations of noise.


class Bodies(NamedTuple):
    """One polarity of a band with its margins."""

    light: int
    mask: Mask
    depth: Plane  # In thresholds.


def find_bodies(depths: Depths, cut: DepthCut, tuning: LineTuning) -> list[Bodies]:
    """Those of the rarer polarity, if any reaches the threshold, and then the usual ones."""

    def bodies(light: int, exempt: Mask) -> Bodies:
        relief = depths.reliefs[light]
        limits = np.array([cut.threshold, cut.deviations, tuning.flank, tuning.body], np.float32)
        return Bodies(light, *_bodies(relief, cv2.dilate(relief.depth, FLANK_SQUARE), exempt, *limits))

    rare = bodies(1 - cut.usual, np.zeros(depths.brightness.shape, bool))
    firm = rare.mask & (rare.depth >= 1)
    if not firm.any():
        return [bodies(cut.usual, ~firm)]
    # The usual strokes are tested for gaps only near rare ones. Elsewhere that would lose faint ink.
    return [rare, bodies(cut.usual, cv2.dilate(firm.view(np.uint8), GROUND_SQUARE) == 0)]


@kernel
def _bodies(
    relief: Relief,
    deepest: NDArray,
    exempt: Mask,
    threshold: float,
    deviations: float,
    flank: float,
    body: float,
) -> tuple[Mask, Plane]:
    """A body is deep enough, is not the flank of a deeper one and, unless `exempt`, is no gap."""
    depths, noises, no_gap = relief
    mask, in_thresholds = np.empty_like(exempt), np.empty_like(depths)
    for row in range(mask.shape[0]):
        for column in range(mask.shape[1]):
            at = row, column
            in_thresholds[at] = own = depths[at] / max(deviations * noises[at], threshold)
            mask[at] = (own > body) & (depths[at] > flank * deepest[at]) & (exempt[at] | no_gap[at])
    return mask, in_thresholds
