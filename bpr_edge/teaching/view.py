"""An image as a lesson measures it: at the lesson's scale, and in levels that compare between images."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.response import EdgeResponse
from bpr_edge.detection.stages.planes import Planes, smoothed_planes
from bpr_edge.detection.stages.smoothing import Denoising
from bpr_edge.kernels.bands import PIXELS_PER_THREAD, cut
from bpr_edge.recognition.lesson import Lesson

from .context import (
    COARSE,
    FLANKS,
    LEARNED,
    REACH,
    TOLERANCES,
    measure_context,
    measure_contrasts,
    move_to_slopes,
)
from .pooling import Places, linked, pooled, reached

Sample = tuple[NDArray[np.float32], NDArray[np.float32]]

# A material is an image's dark, usual and bright levels, its two colour differences, and the logarithms of
# its calm, busy and strong slopes. This is how much each may differ between images of one kind.
_MATERIAL_TOLERANCES = np.array([0.2, 0.1, 0.15, 0.04, 0.04, 0.5, 1.5, 0.7])
MATERIAL_LENGTH = len(_MATERIAL_TOLERANCES)
_STRIPS, _SAMPLES_A_STRIP = 48, 512
# The lower quartile of white noise's slopes is .76 of their deviation, so this is about 3.4 deviations.
_ABOVE_GRAIN = 4.5
_SMALLEST_SLOPE = 1e-3
_BAND_PIXELS, _LEAST_BAND_ROWS = 2**20, 400
_FULL_SCALES = {1: 255.0, 2: 65535.0}


class Material(NamedTuple):
    """An image in a few numbers, from a sample of its rows."""

    grain: float  # The contrast that noise and paper reach.
    strong: float  # The contrast of its strong edges.
    material: NDArray[np.float64]  # Images of one kind lie within about 0.5 of each other.


def white_of(image: SourceImage) -> float:
    """The share of its type's full scale that an image uses, such as 1/16 for 12 bits held in 16."""
    largest = _largest(image)
    share = largest / _full_scale(math.ceil(math.log(largest / 2, 256)))
    return (
        1.0 if share > 0.25 or (image.values.level and largest <= 255) else 2.0 ** math.ceil(math.log2(share))
    )


class View:
    """`white` is that of the image the lesson was taught on. Views of one image may share `samples`."""

    def __init__(
        self, base: EdgeResponse, scale: int, white: float, samples: dict[int, Sample] | None = None
    ) -> None:
        self._samples = {} if samples is None else samples
        self.base, self.image, self.scale, self.white = base, base.image, scale, white
        self.on_lines = base.finds_lines
        self.is_off_slope = not base.lies_on_slopes
        # The same image may come as bytes, as 16 bits or from 0 to 1. The nearest reading is taken.
        is_bytes = self.image.source.dtype == np.uint8
        white *= _full_scale(1 if is_bytes else round(math.log(_largest(self.image) / white, 256)))
        values = self.image.values
        self._gain, self._black = (
            np.float32(1 / values.gain / white),
            np.float32(float(values.offset) / white),
        )

    def planes(self, top: int, bottom: int, smoothing: float = 1.0) -> Planes:
        planes = self._smoothed(top, bottom, smoothing)
        planes *= self._gain
        if self._black:
            planes[0] += self._black
        return planes

    def bands(self) -> list[tuple[int, int]]:
        """Tall, so that few rows are read for context alone, and the same for any number of threads."""
        height, width = self.image.height, self.image.width
        rows = max(_BAND_PIXELS // width, _LEAST_BAND_ROWS * self.scale)
        return cut(
            height, rows, 2 if height * width > 2 * PIXELS_PER_THREAD and height > _LEAST_BAND_ROWS else 1
        )

    def band(self, top: int, bottom: int) -> "BandView":
        return BandView(self, top, bottom)

    @cached_property
    def survey(self) -> Material:
        levels, slopes = self._sample
        if not len(slopes):
            return Material(0.0, 0.0, np.zeros(MATERIAL_LENGTH))
        calm, busy, strong = np.quantile(slopes, [0.25, 0.9, 0.995]) * self._gain
        colour = np.median(levels[1:], axis=1) * self._gain if len(levels) > 1 else np.zeros(2)
        brightness = np.quantile(levels[0], [0.01, 0.5, 0.99]) * self._gain + self._black
        texture = np.log(np.array([calm, busy, strong]) + _SMALLEST_SLOPE)
        material = np.concatenate([brightness, colour, texture]) / _MATERIAL_TOLERANCES
        return Material(_ABOVE_GRAIN * float(calm), float(strong), material)

    @property
    def _sample(self) -> Sample:
        """Levels and slopes along some rows, in the image's own units."""
        if self.scale not in self._samples:
            height, width, reach = self.image.height, self.image.width, self.scale
            columns = np.linspace(0, width - 1, min(width, _SAMPLES_A_STRIP)).astype(np.int32)
            # Golden-ratio steps cannot fall in step with ruled lines.
            steps = np.arange(1, min(_STRIPS, height // 4 + 1) + 1) * 0.6180339887 % 1
            levels, slopes = [], []
            for row in np.unique((steps * height).astype(int)).tolist():
                top = max(row - reach, 0)
                strip = self._smoothed(top, min(row + reach + 1, height), 1.0)
                slopes.append(np.empty(len(columns), np.float32))
                measure_contrasts(
                    strip, np.full(len(columns), row - top, np.int32), columns, reach, slopes[-1]
                )
                levels.append(strip[:, row - top, columns])
            level = np.concatenate(levels, axis=1)
            known = np.isfinite(level).all(axis=0)
            self._samples[self.scale] = level[:, known], np.concatenate(slopes)[known]
        return self._samples[self.scale]

    def _smoothed(self, top: int, bottom: int, smoothing: float) -> Planes:
        denoising = Denoising(smoothing * self.scale, impulse_rank=self.base.impulse_rank)
        return smoothed_planes(self.image, denoising, top, bottom)


def views_for(lessons: Sequence[Lesson], base: EdgeResponse) -> list[View]:
    """A view for each lesson. Lessons that measure alike share one."""
    samples: dict[int, Sample] = {}
    views = {key: View(base, *key, samples) for key in {(lesson.scale, lesson.white) for lesson in lessons}}
    return [views[lesson.scale, lesson.white] for lesson in lessons]


class BandView:
    """Measures pixels in rows `top` to `bottom`."""

    def __init__(self, view: View, top: int, bottom: int) -> None:
        self.view = view
        reach = (REACH + FLANKS[-1] * view.is_off_slope) * view.scale
        self._rows = max(top - reach, 0), min(bottom + reach, view.image.height)
        self._fine = view.planes(*self._rows)

    def contrasts(self, rows: Places, columns: Places) -> NDArray[np.float32]:
        found = np.empty(len(rows), np.float32)
        measure_contrasts(self._fine, *self._places(rows, columns), self.view.scale, found)
        return found

    def contexts(
        self, rows: Places, columns: Places, few: NDArray[np.intp] | None = None
    ) -> NDArray[np.float32]:
        """For pixels in reading order, or a `few` of them, a column for each of `TOLERANCES`."""
        coarse = self.view.planes(*self._rows, COARSE)
        found = self._measured(coarse, rows, columns, is_brief=few is not None)
        links = linked(found, rows, columns)
        if few is None:
            return pooled(found, links, np.arange(len(rows)))
        at = reached(links, few)
        found[at] = self._measured(coarse, rows[at], columns[at], is_brief=False)
        return pooled(found, links, few)

    def _measured(
        self, coarse: Planes, rows: Places, columns: Places, *, is_brief: bool
    ) -> NDArray[np.float32]:
        view, found = self.view, np.zeros((len(rows), len(TOLERANCES)), np.float32)
        places = self._places(rows, columns)
        measure_context(self._fine, coarse, *places, view.scale, view.survey.strong, is_brief, found)
        if not is_brief and (descriptors := view.base.descriptors_at(rows, columns)) is not None:
            found[:, LEARNED] = descriptors[:, (0, -1)]
        return found

    def _places(self, rows: Places, columns: Places) -> tuple[Places, Places]:
        rows, columns = rows - np.int32(self._rows[0]), columns.copy()
        if self.view.is_off_slope:
            move_to_slopes(self._fine, rows, columns, self.view.scale, self.view.on_lines)
        return rows, columns


def _largest(image: SourceImage) -> float:
    """The largest magnitude in the image, to within a factor of two."""
    values = image.values
    return min(max(abs(float(values.offset)), float(values.offset) + 255 / values.gain, 1e-300), 1e300)


def _full_scale(byte_count: int) -> float:
    return _FULL_SCALES.get(byte_count, 256.0**byte_count)
