"""Recognising each ridge's window, and measuring the edge there. Measures are whole numbers, to be summed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.basic.context.image_statistics import CONTRAST, GROUND
from bpr_edge.detection.basic.context.surroundings import in_fractions
from bpr_edge.detection.basic.window_cover import WAY, as_window, match, match_wheel
from bpr_edge.detection.basic.window_scan import PROFILE_REACH, level_of
from bpr_edge.detection.stages.planes import MIDDLE_GREY
from bpr_edge.kernels.compiling import borrowing_step, kernel
from bpr_edge.kernels.layers import Floats
from bpr_edge.kernels.powers import rough_log2
from bpr_edge.kernels.shuffles import RECORD, gather, gather_three, store_records
from bpr_edge.kernels.simd import (
    SIMD_WIDTH,
    Simd,
    clipped,
    is_whole,
    larger,
    load_floats,
    multiply_add,
    nearest_whole,
    root,
    store,
    where,
)

# A ridge's record.
(
    LEVEL,  # The logarithm of its contrast.
    COSINE,  # Of the way to its brighter side.
    SINE,
    IMPURITY,  # How far its window is from a plain slope.
    NEAR_RISE,  # The step between points 3 spacings to each side, over the contrast: the step's width.
    FAR_RISE,  # The same at 6 spacings. It is small for the flank of a line, and in texture.
    BULGE,  # How far those two points lie above the ridge.
    TONE,  # Its brightness over the image's ground.
) = range(RECORD)

# A key holds a ridge's pattern and level, for linking. It is 0 if the cover rejects the window.
LEVEL_BITS = 13
LEVEL_ZERO = 2**11


@kernel
def measure_ridges(
    planes: NDArray[Any], spacing: int, places: NDArray[np.uint32], cover: Floats, statistics: Floats
) -> tuple[NDArray[np.uint16], NDArray[np.int16]]:
    """The key and the record of each ridge. The cover is a `Spheres.wheel`, or else its table."""
    flat, stride, unit = planes.reshape(-1), planes.shape[2], level_of(planes)
    keys, records = np.empty(len(places), np.uint16), np.empty(len(places) * RECORD, np.int16)
    across = 1 if is_whole(planes) else spacing
    down, plane_size = across * stride, np.float32(planes.shape[1] * stride)
    ground = statistics[GROUND] - np.float32(MIDDLE_GREY * (is_whole(planes)))
    per_contrast = np.float32(1) / statistics[CONTRAST]
    for at in range(0, len(places) - SIMD_WIDTH, SIMD_WIDTH):
        above, middle = _three(flat, places, at, -down, across), _three(flat, places, at, down - down, across)
        window = as_window(above + middle + _three(flat, places, at, down, across))
        contrast, way = match_wheel(window, cover) if cover.ndim == 1 else match(window, cover, WAY)
        north_west, north, north_east, west = window.odd
        dx, dy = (north_east - north_west) - west, 0 - (north_east + north_west) - north
        squared = multiply_add(dx, dx, dy * dy)
        per_slope, per_height = 1 / root(squared + 1e-30), 1 / (contrast + 1e-15)
        cosine, sine = clipped(dx * per_slope, -1, 1), clipped(dy * per_slope, -1, 1)
        near = multiply_add(
            nearest_whole(sine * (PROFILE_REACH / 2)),
            down,
            nearest_whole(cosine * (PROFILE_REACH / 2)) * across,
        )
        near_rise = _sample(flat, places, at, near, window.middle) - _sample(
            flat, places, at, 0 - near, window.middle
        )
        bright, dark = (
            _sample(flat, places, at, near * 2, window.middle),
            _sample(flat, places, at, near * -2, window.middle),
        )
        level = in_fractions(rough_log2(contrast * unit), 30)
        tone = multiply_add(window.middle, unit, -ground) * per_contrast
        store(keys, at, where(contrast > 0, multiply_add(way, 2**LEVEL_BITS, level + LEVEL_ZERO), 0))
        record = (
            level,
            in_fractions(cosine * 4, 4),
            in_fractions(sine * 4, 4),
            in_fractions(8 * root(larger(1 - squared / (6 * window.energy), 0)), 8),
            in_fractions(near_rise * per_height, 6),
            in_fractions((bright - dark) * per_height, 6),
            in_fractions((bright + dark) * per_height, 6),
            # A colour difference has no tone.
            where(load_floats(places, at) < plane_size, in_fractions(2 * tone, 6), 0),
        )
        store_records(records, at, record)
    return keys, records


@borrowing_step
def _three(flat: NDArray[Any], places: NDArray[np.uint32], at: int, shift: int, across: int) -> tuple:
    if is_whole(flat):  # Its spacing is 1.
        return gather_three(flat, places, at, shift)
    return (
        gather(flat, places, at, shift - across),
        gather(flat, places, at, shift),
        gather(flat, places, at, shift + across),
    )


@borrowing_step
def _sample(flat: NDArray[Any], places: NDArray[np.uint32], at: int, shift: Simd, middle: Simd) -> Simd:
    """How much brighter than the ridge it is at some distance. Missing data counts as no brighter."""
    rise = gather(flat, places, at, shift) - middle
    return rise if is_whole(flat) else where(rise == rise, rise, 0)
