"""How far each pixel stands out from the ground on both sides of it, as a stroke does and a step does not."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.picture import Picture
from bpr_edge.detection.planes import smoothed_planes
from bpr_edge.detection.smoothing import Denoising

Plane = NDArray[np.float32]

# Whatever this square fits in is ground. It must not fit where two of the widest strokes, 15 px, cross.
GROUND_SQUARE = np.ones((31, 31), np.uint8)
# The ground is what most of a square of this side is like.
SURROUNDINGS = 63
# A band is read with this many more pixels on every side, which is as far as any later stage looks.
MARGIN = 64
# The ground rests on the peaks of the noise, about this many deviations up.
NOISE_PEAKS = 2.0
# Ink takes away a share of the light, so depth is divided by the ground's level, and a shadow changes nothing.
# These shares of white are added first, for dark strokes and for light ones, whose ground may be black.
LEAST_GROUND = (0.08, 0.5)


class Exposure(NamedTuple):
    """How a picture is read. Levels are those of `Picture.rows`."""

    denoising: Denoising
    noise: float  # The deviation left after denoising.
    black: float  # The level of no light.
    white: float  # How far the brightest level lies above that.


class Depths(NamedTuple):
    """A band with its margins. Each pair is for dark strokes and for light ones."""

    brightness: Plane
    depths: tuple[Plane, Plane]
    noises: tuple[Plane, Plane]  # One deviation of noise, in the units of depth.
    # Where the surroundings lie between the ground, 0, and the pixel, 1. Between two dark strokes the paper
    # is a light stroke of a kind, and this tells it from a real one.
    leans: tuple[Plane, Plane]


def measure_depths(picture: Picture, exposure: Exposure, top: int, bottom: int) -> Depths:
    first, stop = max(top - MARGIN, 0), min(bottom + MARGIN, picture.height)
    rows = smoothed_planes(picture, exposure.denoising, first, stop)[0]
    # Repeating the border lets a stroke run out of the picture, and makes a strip along the border ground.
    margins = (first - top + MARGIN, bottom + MARGIN - stop), (MARGIN, MARGIN)
    brightness = np.pad(rows, margins, mode="edge") - np.float32(exposure.black)
    known = ~np.isnan(brightness) if picture.values.has_missing else None
    around = (
        _mean(brightness)
        if known is None
        else _mean(np.where(known, brightness, 0)) / (_mean(np.float32(known)) + 1e-6)
    )
    found = []
    for sign, operation, least in zip((1, -1), (cv2.MORPH_CLOSE, cv2.MORPH_OPEN), LEAST_GROUND, strict=True):
        # Missing data takes the side of the strokes, so that it is never the ground of one.
        filled = (
            brightness
            if known is None
            else np.where(known, brightness, np.float32(exposure.white * (sign < 0)))
        )
        ground = cv2.morphologyEx(filled, operation, GROUND_SQUARE)
        rise = cv2.absdiff(ground, filled) if known is None else cv2.absdiff(ground, filled) * known
        per_level = 1 / (ground + np.float32(least * exposure.white))
        depth = np.maximum(rise - np.float32(NOISE_PEAKS * exposure.noise), 0) * per_level
        found.append(
            (depth, np.float32(exposure.noise) * per_level, sign * (ground - around) / (rise + 1e-3))
        )
    return Depths(brightness, *zip(*found, strict=True))


def _mean(plane: NDArray) -> NDArray:
    return cv2.blur(plane, (SURROUNDINGS, SURROUNDINGS))
