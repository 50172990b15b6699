"""The line front end: it proposes the middles of whatever stands out, and the cover judges them."""

import cv2
import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.response import EdgeResponse, ReadyFrontEnd
from bpr_edge.detection.stages.hysteresis import THRESHOLD, Hysteresis
from bpr_edge.detection.stages.thinning import peel
from bpr_edge.kernels.bands import cut, share
from bpr_edge.options import DetectOptions
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.model_file import ModelError
from bpr_edge.recognition.patterns import FLAT, REJECTED, busiest_shape

from .bodies import Bodies, DepthCut, find_bodies
from .depth import MARGIN, Depths, Plane, measure_depths
from .dots import find_dots
from .thresholds import DEEPEST, DEPTH_BINS, LineTuning, depth_threshold, measure_lighting
from .tips import trim_tips
from .windows import DARK_LINES, LIGHT_LINES, WIDEST_HALF, recognise, sample_windows

BAND_PIXELS, LEAST_BAND_ROWS = 2**21, 192  # Tall bands, because each is read with wide margins.
_COURSES = ("level", "falling", "upright", "rising")
KEPT_BANDS = 4  # Depths are needed twice. Those of the other bands are measured again, to bound the memory.
SENSITIVITY_SPAN = 16.0  # The threshold at sensitivity 0, over that at 1.
DOT_VOTES = 2  # In quorums: enough even on the rim of a sphere.
SURVEYED = 3  # Every so many rows set the threshold.


class LineFrontEnd(ReadyFrontEnd):
    """Runs a model that was trained on line patterns."""

    def __init__(self, model: Model, tuning: LineTuning = LineTuning()) -> None:  # noqa: B008
        cover = model.cover
        if cover.centres.shape[1] != 9 or cover.rule != "cosine" or cover.labels.max() > LIGHT_LINES[-1]:
            raise ModelError("model: its spheres are not 3×3 windows labelled as the eight lines")
        self.cover, self.tuning = cover, tuning

    def response(self, image: SourceImage, options: DetectOptions, threads: int) -> "LineResponse":
        return LineResponse(self, image, options, threads)

    def pattern_name(self, label: int) -> str:
        return f"{'dark' if label in DARK_LINES else 'light'} line, {_COURSES[(label - 1) % len(_COURSES)]}"


class LineResponse(EdgeResponse):
    finds_lines = True  # Tells tracing to look for the middles of strokes.

    def __init__(
        self, front_end: LineFrontEnd, image: SourceImage, options: DetectOptions, threads: int
    ) -> None:
        super().__init__(image, threads)
        self.cover, self.tuning = front_end.cover, front_end.tuning
        self.lighting = measure_lighting(image, self.bands(), options, threads, self.tuning)
        self.scale = self.lighting.denoising.sigma
        self.hysteresis = Hysteresis(
            1, 255, round(self.tuning.cost * THRESHOLD), round(self.tuning.quorum * THRESHOLD)
        )
        self._kept: dict[tuple[int, int], Depths] = {}
        histograms, energies = (
            np.sum(part, axis=0) for part in zip(*share(self._survey, self.bands(), threads), strict=True)
        )
        usual = int(np.argmax(energies))  # Strokes of the commoner polarity set the threshold for both.
        strictness = SENSITIVITY_SPAN ** (0.5 - options.sensitivity)
        threshold = strictness * depth_threshold(histograms[usual], self.tuning)
        self.cut = DepthCut(usual, threshold, self.tuning.noise_floor * strictness**0.5)

    def bands(self) -> list[tuple[int, int]]:
        """The same for any number of threads, so that rounding in running sums cannot change a pixel."""
        height, width = self.image.height, self.image.width
        return cut(height, max(BAND_PIXELS // (width + 2 * MARGIN), LEAST_BAND_ROWS))

    def band_ridges(self, top: int, bottom: int) -> NDArray[np.uint8]:
        depths = self._depths(top, bottom)
        ridges = np.zeros(depths.brightness.shape, np.uint8)
        for bodies in find_bodies(depths, self.cut, self.tuning):
            at, votes = self._middles(depths, bodies)
            # A rejected pixel, such as the middle of a crossing, still joins its neighbours.
            ridges.ravel()[at] = np.clip(np.rint(votes * THRESHOLD), 1, 255)
        return ridges[depths.inside]

    def band_patterns(self, top: int, bottom: int) -> NDArray[np.uint8]:
        depths = self._depths(top, bottom)
        patterns = np.full(depths.brightness.shape, FLAT, np.uint8)
        for bodies in find_bodies(depths, self.cut, self.tuning):
            room = _room(bodies.mask)
            at = np.flatnonzero(_only(bodies.mask, depths.inside))
            patterns.ravel()[at] = self._recognise(depths, bodies.light, room, at)[0]
        return patterns[depths.inside]

    def unit_at(self, row: int, column: int) -> NDArray[np.floating] | None:
        windows = self.windows_at(row, column)
        return None if windows is None else busiest_shape(windows)

    def windows_at(self, row: int, column: int) -> NDArray[np.float32] | None:
        """What the cover judges at a pixel, as (1, 3, 3), or None outside every stroke."""
        top, bottom = next(band for band in self.bands() if row < band[1])
        depths = self._depths(top, bottom)
        rows, columns = depths.inside
        at = np.array([(rows.start + row - top) * depths.brightness.shape[1] + columns.start + column])
        for bodies in reversed(find_bodies(depths, self.cut, self.tuning)):
            if bodies.mask.ravel()[at[0]]:
                return sample_windows(depths.brightness, at, _room(bodies.mask))
        return None

    def _depths(self, top: int, bottom: int) -> Depths:
        return self._kept.get((top, bottom)) or measure_depths(self.image, self.lighting, top, bottom)

    def _survey(self, band: tuple[int, int]) -> tuple[NDArray[np.intp], list[float]]:
        """For each polarity, a histogram of the depths, and the sum of their squares outside the gaps."""
        depths = self._depths(*band)
        if band in self.bands()[:KEPT_BANDS]:
            self._kept[band] = depths
        rows, columns = depths.inside
        inside, histograms, energies = np.s_[rows.start : rows.stop : SURVEYED, columns], [], []
        known = (
            (~np.isnan(depths.brightness[inside])).view(np.uint8) if self.image.values.has_missing else None
        )
        for depth, _, no_gap in depths.reliefs:
            histograms.append(cv2.calcHist([depth[inside]], [0], known, [DEPTH_BINS], [0, DEEPEST]).ravel())
            energies.append(cv2.norm(depth[inside], cv2.NORM_L2SQR, no_gap[inside].view(np.uint8)))
        return np.array(histograms, np.intp), energies

    def _middles(self, depths: Depths, bodies: Bodies) -> tuple[NDArray[np.intp], NDArray[np.floating]]:
        """The places of the skeleton, and each one's vote for keeping its chain."""
        room, middle, depth = _room(bodies.mask), bodies.mask, bodies.depth.ravel()
        grid, width, at = middle.view(np.uint8).ravel(), middle.shape[1], np.flatnonzero(middle)
        peel(middle, at.copy(), WIDEST_HALF)
        trim_tips(grid, width, at := at[middle.ravel()[at]], room)
        dots = find_dots(grid, width, at[middle.ravel()[at]], room, depth, bodies.light == self.cut.usual)
        at = at[_only(middle, depths.inside).ravel()[at] & (depth[at] >= 1)]
        labels, membership = self._recognise(depths, bodies.light, room, at)
        weights = (1 - self.tuning.membership * (1 - membership)) * (labels != REJECTED)
        # A dot is a whole chain in one pixel, so it casts a chain's votes.
        votes = np.minimum(depth[at], self.tuning.most_votes)
        votes[np.isin(at, dots)] = DOT_VOTES * (self.tuning.quorum + self.tuning.cost)
        return at, votes * weights

    def _recognise(
        self, depths: Depths, light: int, room: Plane, at: NDArray[np.intp]
    ) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """The label and the membership at some places. A line of the other polarity is rejected."""
        centres, cosines = (
            np.ascontiguousarray(one, np.float32) for one in (self.cover.centres.T, self.cover.cosines)
        )
        windows = sample_windows(depths.brightness, at, room).reshape(-1, 9)
        spheres, membership = recognise(windows, centres, cosines)
        is_own = np.isin(self.cover.labels, LIGHT_LINES if light else DARK_LINES)
        return np.append(self.cover.labels * is_own, REJECTED)[spheres], membership


def _room(body: NDArray[np.bool_]) -> Plane:
    """Each pixel's distance to the ground, flat. This also clears the body's frame, as thinning needs."""
    framed = _only(body, np.s_[1:-1, 1:-1]).view(np.uint8)
    return np.asarray(cv2.distanceTransform(framed, cv2.DIST_L2, cv2.DIST_MASK_3), np.float32).ravel()


def _only(mask: NDArray[np.bool_], inside: tuple[slice, slice]) -> NDArray[np.bool_]:
    """Clear a mask outside a box, in place."""
    rows, columns = inside
    mask[: rows.start] = mask[rows.stop :] = mask[:, : columns.start] = mask[:, columns.stop :] = False
    return mask
