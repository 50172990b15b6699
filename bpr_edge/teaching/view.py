"""An image as lessons measure it: at their scale, and in shares of its own range of tones."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.response import EdgeResponse
from bpr_edge.detection.stages.planes import Planes, smoothed_planes
from bpr_edge.detection.stages.smoothing import Denoising
from bpr_edge.kernels.bands import PIXELS_PER_THREAD, cut
from bpr_edge.recognition.lesson import MEASURES
from bpr_edge.recognition.measures import LEARNED, Rows, Tones, with_relative_colour

from .context import COARSE, FLANKS, REACH, measure_context, measure_slopes, move_to_slopes
from .pooling import STEPS, Links, Places, linked, pooled, reached

_STRIPS, _SAMPLES_A_STRIP = 48, 512
# The lower quartile of white noise's slopes is .76 of their deviation, so this is about 3.4 deviations.
_ABOVE_GRAIN = 4.5
_BAND_PIXELS, _LEAST_BAND_ROWS = 2**20, 400


class View:
    """`grain` is the contrast that noise and paper reach, and `strong` that of the strong edges."""

    def __init__(self, base: EdgeResponse, scale: int) -> None:
        self.base, self.image, self.scale = base, base.image, scale
        levels, slopes = self._sample()
        zero = -float(self.image.values.offset) * self.image.values.gain
        calm, strong = np.quantile(slopes, [0.25, 0.995]).tolist()
        dark, usual, bright = np.quantile(levels[0], [0.01, 0.5, 0.99]).tolist()
        colour = np.median(levels[1:], axis=1) if len(levels) > 1 else np.zeros(2)
        black, unit, self.tint = Tones.of(dark - zero, bright - zero, strong, colour)
        self._black, self._gain = np.float32(black + zero), np.float32(1 / unit)
        self.grain, self.strong = _ABOVE_GRAIN * calm / unit, strong / unit
        self.usual, self.span = (usual - black - zero) / unit, max(bright - dark, strong) / unit or 1.0

    def planes(self, top: int, bottom: int, smoothing: float = 1.0) -> Planes:
        planes = self._smoothed(top, bottom, smoothing)
        planes[0] -= self._black
        planes *= self._gain
        return planes

    def bands(self) -> list[tuple[int, int]]:
        """Tall, so that few rows are read for context alone, and the same for any number of threads."""
        height, width = self.image.height, self.image.width
        rows = max(_BAND_PIXELS // width, _LEAST_BAND_ROWS * self.scale)
        return cut(
            height, rows, 2 if height * width > 2 * PIXELS_PER_THREAD and height > _LEAST_BAND_ROWS else 1
        )

    def _sample(self) -> tuple[Rows, NDArray[np.float32]]:
        """Levels and slopes along some rows."""
        height, width, reach = self.image.height, self.image.width, self.scale
        columns = np.linspace(0, width - 1, min(width, _SAMPLES_A_STRIP)).astype(np.int32)
        # Golden-ratio steps cannot fall in step with ruled lines.
        steps = np.arange(1, min(_STRIPS, height // 4 + 1) + 1) * 0.6180339887 % 1
        strips = []
        for row in np.unique((steps * height).astype(int)).tolist():
            top, slopes = max(row - reach, 0), np.empty((len(columns), 3), np.float32)
            strip = self._smoothed(top, min(row + reach + 1, height), 1.0)
            measure_slopes(strip, np.full(len(columns), row - top, np.int32), columns, reach, slopes)
            strips.append(np.vstack([strip[:, row - top, columns], slopes[:, 0]]))
        sample = np.hstack(strips)
        known = np.isfinite(sample).all(axis=0)
        sample = sample[:, known] if known.any() else np.zeros_like(sample)
        return sample[:-1], sample[-1]

    def _smoothed(self, top: int, bottom: int, smoothing: float) -> Planes:
        denoising = Denoising(smoothing * self.scale, impulse_rank=self.base.impulse_rank)
        return smoothed_planes(self.image, denoising, top, bottom)


class Stretch:
    """Some pixels in reading order, such as the candidates of a band, ready to be measured."""

    def __init__(self, view: View, rows: Places, columns: Places, on_lines: bool) -> None:
        self.view, self._pixels = view, (rows, columns)
        is_off_slope = on_lines or not view.base.lies_on_slopes
        reach = (REACH + FLANKS[-1] * is_off_slope) * view.scale
        top, bottom = (int(rows[0]), int(rows[-1]) + 1) if len(rows) else (0, 1)
        self._rows = max(top - reach, 0), min(bottom + reach, view.image.height)
        self._fine = view.planes(*self._rows)
        self._places = rows - np.int32(self._rows[0]), columns.copy()
        if is_off_slope:
            move_to_slopes(self._fine, *self._places, view.scale, on_lines)
        self._slopes = np.empty((len(rows), 3), np.float32)
        measure_slopes(self._fine, *self._places, view.scale, self._slopes)
        self.contrasts, self.normals = self._slopes[:, 0], self._slopes[:, 1:]

    @cached_property
    def links(self) -> Links:
        return linked(self._slopes, *self._pixels)

    @cached_property
    def _coarse(self) -> Planes:
        return self.view.planes(*self._rows, COARSE)

    def measures(self, at: NDArray[np.intp]) -> Rows:
        """Each is averaged along its edge, so the pixels `STEPS` around it must be among these."""
        if not len(at):
            return np.empty((0, MEASURES), np.float32)
        view, is_needed = self.view, reached(self.links, at, STEPS)
        contexts = np.zeros((np.count_nonzero(is_needed), MEASURES), np.float32)
        rows, columns = (values[is_needed] for values in self._places)
        measure_context(self._fine, self._coarse, rows, columns, view.scale, view.strong, contexts)
        learned = view.base.descriptors_at(*(values[is_needed] for values in self._pixels))
        if learned is not None:
            contexts[:, LEARNED] = learned[:, (0, -1)]
        return with_relative_colour(pooled(contexts, np.cumsum(is_needed) - 1, self.links, at), view.tint)
