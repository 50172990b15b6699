"""How far each pixel stands out from the ground on both sides of it, as a stroke does and a step does not."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.stages.planes import smoothed_planes
from bpr_edge.detection.stages.smoothing import Denoising
from bpr_edge.kernels.compiling import kernel

Plane = NDArray[np.float32]
Mask = NDArray[np.bool_]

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
WHITE = 65535  # The ground is found in 16 bits, which OpenCV does twice as fast as floats.


class Lighting(NamedTuple):
    """How an image is read. Levels are those of `SourceImage.rows`."""

    denoising: Denoising
    noise: float  # The deviation left after denoising.
    black: float  # The level of no light.
    white: float  # How far the brightest level lies above that.


class Relief(NamedTuple):
    """The dark strokes of a band, or the light ones."""

    depth: Plane
    noise: Plane  # One deviation of noise, in the units of depth.
    # Between two dark strokes the paper is a light stroke of a kind. Such a gap is nearer in level to its
    # surroundings than to its ground, and a real stroke is not.
    no_gap: Mask


class Depths(NamedTuple):
    """A band with its margins."""

    inside: tuple[slice, slice]  # The band itself.
    brightness: Plane  # From 0 to WHITE.
    reliefs: list[Relief]  # Dark, then light.


def measure_depths(image: SourceImage, lighting: Lighting, top: int, bottom: int) -> Depths:
    first, stop = max(top - MARGIN, 0), min(bottom + MARGIN, image.height)
    rows = smoothed_planes(image, lighting.denoising, first, stop)[0]
    rows -= np.float32(lighting.black)
    rows *= np.float32(WHITE / lighting.white)
    # Repeating the border lets a stroke run out of the image, and makes a strip along the border ground.
    # The margin of a very narrow image is narrow too, or it would be most of the work.
    down, across = min(MARGIN, image.height + 1), min(MARGIN, image.width + 1)
    brightness = np.pad(rows, ((first - top + down, bottom + down - stop), (across, across)), mode="edge")
    surroundings, noise = _surroundings(brightness), np.float32(lighting.noise * WHITE / lighting.white)

    def relief(light: bool) -> Relief:
        # Missing data takes the side of the strokes, so that it is never the ground of one.
        levels = _in_whole_levels(brightness.ravel(), np.float32(WHITE * light)).reshape(brightness.shape)
        ground = cv2.morphologyEx(levels, cv2.MORPH_OPEN if light else cv2.MORPH_CLOSE, GROUND_SQUARE)
        # At the rim of a shadow either level may be the surroundings. A stroke must stand out from both.
        doubtful = (cv2.dilate if light else cv2.erode)(surroundings, np.ones((3, 3), np.uint8))
        around = cv2.resize(doubtful, brightness.shape[::-1])
        least = np.float32(LEAST_GROUND[light] * WHITE)
        return Relief(*_against_ground(brightness, levels, ground, around, light, least, noise))

    return Depths(np.s_[down:-down, across:-across], brightness, [relief(False), relief(True)])


def _surroundings(brightness: Plane) -> NDArray:
    samples = brightness[::SURROUNDINGS_STEP, ::SURROUNDINGS_STEP] * np.float32(255 / WHITE)
    known = ~np.isnan(samples)
    if not known.all():
        samples[~known] = np.median(samples[known]) if known.any() else 0
    # OpenCV takes wide medians of bytes only.
    median = cv2.medianBlur(cv2.convertScaleAbs(samples), SURROUNDINGS)
    return median * np.float32(WHITE / 255)


@kernel
def _in_whole_levels(brightness: Plane, missing: np.float32) -> NDArray[np.uint16]:
    levels = np.empty(len(brightness), np.uint16)
    for at in range(len(brightness)):
        level = brightness[at] if brightness[at] == brightness[at] else missing
        levels[at] = np.int32(np.rint(min(max(level, np.float32(0)), np.float32(WHITE))))
    return levels


@kernel
def _against_ground(
    brightness: Plane,
    levels: NDArray,
    ground: NDArray,
    around: NDArray,
    light: bool,
    least: np.float32,
    noise: np.float32,
) -> tuple[Plane, Plane, Mask]:
    depths, noises, no_gap = (
        np.empty_like(brightness),
        np.empty_like(brightness),
        np.empty(levels.shape, np.bool_),
    )
    zero, twice, peaks = np.float32(0), np.float32(-2 if light else 2), np.float32(NOISE_PEAKS) * noise
    for row in range(levels.shape[0]):
        for column in range(levels.shape[1]):
            at = row, column
            level = np.float32(ground[at])
            rise = abs(level - np.float32(levels[at])) * np.float32(brightness[at] == brightness[at])
            per_level = np.float32(1) / (level + least)
            depths[at], noises[at] = max(rise - peaks, zero) * per_level, noise * per_level
            no_gap[at] = twice * (level - around[at]) <= rise
    return depths, noises, no_gap
