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
# The surroundings are the median of a square of this many samples, this far apart.
SURROUNDINGS, SURROUNDINGS_STEP = 31, 4
# A band is read with this many more pixels on every side, which is as far as any later stage looks.
MARGIN = 64
# The ground rests on the peaks of the noise, about this many deviations up.
NOISE_PEAKS = 2.0
# Ink takes away a share of the light. Depth is divided by the ground's level, so a shadow changes nothing.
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

    inside: tuple[slice, slice]  # The band itself.
    brightness: Plane
    depths: tuple[Plane, Plane]
    noises: tuple[Plane, Plane]  # One deviation of noise, in the units of depth.
    # Between two dark strokes the paper is a light stroke of a kind. Such a gap is nearer in level to its
    # surroundings than to its ground, and a real stroke is not.
    gaps: tuple[NDArray[np.bool_], NDArray[np.bool_]]


def measure_depths(picture: Picture, exposure: Exposure, top: int, bottom: int) -> Depths:
    first, stop = max(top - MARGIN, 0), min(bottom + MARGIN, picture.height)
    rows = smoothed_planes(picture, exposure.denoising, first, stop)[0]
    # Repeating the border lets a stroke run out of the picture, and makes a strip along the border ground.
    # The margin of a very narrow picture is narrow too, or it would be most of the work.
    down, across = min(MARGIN, picture.height + 1), min(MARGIN, picture.width + 1)
    margins = (first - top + down, bottom + down - stop), (across, across)
    brightness = np.pad(rows, margins, mode="edge") - np.float32(exposure.black)
    known = ~np.isnan(brightness) if picture.values.has_missing else None
    surroundings = _surroundings(brightness, exposure.white)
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
        # At the rim of a shadow either level may be the surroundings. A stroke must stand out from both.
        doubtful = (cv2.erode if sign > 0 else cv2.dilate)(surroundings, np.ones((3, 3), np.uint8))
        around = cv2.resize(doubtful, brightness.shape[::-1])
        per_level = 1 / (ground + np.float32(least * exposure.white))
        depth = np.maximum(rise - np.float32(NOISE_PEAKS * exposure.noise), 0) * per_level
        found.append((depth, np.float32(exposure.noise) * per_level, 2 * sign * (ground - around) > rise))
    return Depths(np.s_[down:-down, across:-across], brightness, *zip(*found, strict=True))


def _surroundings(brightness: Plane, white: float) -> NDArray:
    samples = brightness[::SURROUNDINGS_STEP, ::SURROUNDINGS_STEP] * np.float32(255 / white)
    known = ~np.isnan(samples)
    if not known.all():
        samples[~known] = np.median(samples[known]) if known.any() else 0
    # OpenCV takes wide medians of bytes only.
    median = cv2.medianBlur(cv2.convertScaleAbs(samples), SURROUNDINGS)
    return median * np.float32(white / 255)
