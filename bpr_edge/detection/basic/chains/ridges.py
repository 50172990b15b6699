"""Recognising each ridge's window, and measuring the edge there. Measures are whole numbers, to be summed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.basic.context.image_statistics import CONTRAST, GROUND
from bpr_edge.detection.basic.context.surroundings import FRACTIONS, MOST_OCTAVES, in_fractions
from bpr_edge.detection.basic.window_cover import WAY, as_window, match, match_wheel
from bpr_edge.detection.basic.window_scan import PROFILE_REACH, level_of
from bpr_edge.detection.stages.planes import MIDDLE_GREY
from bpr_edge.kernels.compiling import borrowing_step, kernel
from bpr_edge.kernels.layers import Floats
from bpr_edge.kernels.powers import rough_log2
from bpr_edge.kernels.shuffles import RECORD, gather_three, store_records
from bpr_edge.kernels.simd import (
    MOST_LANES,
    SIMD_WIDTH,
    Simd,
    clipped,
    is_whole,
    load,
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
LEVEL_ZERO = 2**12
# Windows and profiles take turns, so many ridges at a time. In one loop each would wait for the other.
_RUN = 256
_LEVEL, _COSINE, _SINE, _IMPURITY, _MIDDLE, _PER_HEIGHT, _NOTES = range(0, 7 * _RUN, _RUN)


@kernel
def measure_ridges(
    planes: NDArray[Any], spacing: int, places: NDArray[np.uint32], cover: Floats, statistics: Floats
) -> tuple[NDArray[np.int16], NDArray[np.int16]]:
    """The key and the record of each ridge. The cover is a `Spheres.wheel`, or else its table."""
    flat, stride, unit = planes.reshape(-1), planes.shape[2], level_of(planes)
    keys, records = np.empty(len(places), np.int16), np.empty(len(places) * RECORD, np.int16)
    notes, strides = np.empty(_NOTES, np.float32), np.empty(_RUN, np.int32)
    profiles = np.zeros(4 * _RUN, planes.dtype)
    across = 1 if is_whole(planes) else spacing
    down, plane_size = across * stride, np.float32(planes.shape[1] * stride)
    ground = statistics[GROUND] - np.float32(MIDDLE_GREY * (is_whole(planes)))
    per_contrast, count = np.float32(2) / statistics[CONTRAST], len(places) - MOST_LANES
    for first in range(0, count, _RUN):
        run = min(_RUN, count - first)
        for note in range(0, run, SIMD_WIDTH):
            at = first + note
            above, own = (
                gather_three(flat, places, at, -down, across),
                gather_three(flat, places, at, 0, across),
            )
            window = as_window(above + own + gather_three(flat, places, at, down, across))
            contrast, way = match_wheel(window, cover) if cover.ndim == 1 else match(window, cover, WAY)
            north_west, north, north_east, west = window.odd
            dx, dy = (north_east - north_west) - west, 0 - (north_east + north_west) - north
            squared = multiply_add(dx, dx, dy * dy)
            per_slope = 1 / root(squared + 1e-30)
            level = in_fractions(rough_log2(contrast * unit), MOST_OCTAVES)
            store(
                keys,
                at,
                where(contrast > 0, multiply_add(way, 2**LEVEL_BITS, level + (LEVEL_ZERO - 2**15)), 0),
            )
            cosine, sine = clipped(dx * per_slope, -1, 1), clipped(dy * per_slope, -1, 1)
            rows, columns = (
                nearest_whole(sine * (PROFILE_REACH / 2)),
                nearest_whole(cosine * (PROFILE_REACH / 2)),
            )
            store(strides, note, multiply_add(rows, down, columns * across))
            store(notes, _LEVEL + note, level)
            store(notes, _COSINE + note, cosine)
            store(notes, _SINE + note, sine)
            store(notes, _IMPURITY + note, 1 - squared / (6 * window.energy))
            store(notes, _MIDDLE + note, window.middle)
            store(notes, _PER_HEIGHT + note, 1 / (contrast + 1e-15))
        _sample_profiles(flat, places[first : first + run], strides, profiles)
        for note in range(0, run, SIMD_WIDTH):
            at, middle, per_height = (
                first + note,
                load(notes, _MIDDLE + note),
                load(notes, _PER_HEIGHT + note),
            )
            near_rise = _rise(profiles, note, middle) - _rise(profiles, _RUN + note, middle)
            bright, dark = _rise(profiles, 2 * _RUN + note, middle), _rise(profiles, 3 * _RUN + note, middle)
            tone = in_fractions(multiply_add(middle, unit, -ground) * per_contrast, 6)
            if len(planes) > 1:  # A colour difference has no tone.
                tone = where(load_floats(places, at) < plane_size, tone, 0)
            record = (
                load(notes, _LEVEL + note),
                nearest_whole(load(notes, _COSINE + note) * (4 * FRACTIONS)),
                nearest_whole(load(notes, _SINE + note) * (4 * FRACTIONS)),
                nearest_whole(root(clipped(load(notes, _IMPURITY + note), 0, 1)) * (8 * FRACTIONS)),
                in_fractions(near_rise * per_height, 6),
                in_fractions((bright - dark) * per_height, 6),
                in_fractions((bright + dark) * per_height, 6),
                tone,
            )
            store_records(records, at, record)
    return keys, records


@borrowing_step
def _sample_profiles(
    flat: NDArray[Any], places: NDArray[np.uint32], strides: NDArray[np.int32], profiles: NDArray[Any]
) -> None:
    """One stride to the brighter and to the darker side of each ridge, and then two."""
    for ridge in range(len(places)):
        place, stride = np.intp(places[ridge]), np.intp(strides[ridge])
        profiles[ridge], profiles[_RUN + ridge] = (
            flat[np.uintp(place + stride)],
            flat[np.uintp(place - stride)],
        )
        profiles[2 * _RUN + ridge] = flat[np.uintp(place + 2 * stride)]
        profiles[3 * _RUN + ridge] = flat[np.uintp(place - 2 * stride)]


@borrowing_step
def _rise(profiles: NDArray[Any], at: int, middle: Simd) -> Simd:
    """How much brighter than the ridge a sample is. Missing data counts as no brighter."""
    rise = load_floats(profiles, at) - middle
    return rise if is_whole(profiles) else where(rise == rise, rise, 0)
