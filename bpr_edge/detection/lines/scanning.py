"""The line front end: it proposes the middles of whatever stands out, and the cover judges them."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.bands import cut, share
from bpr_edge.detection.levels import SENSITIVITY_SPAN
from bpr_edge.detection.lines.depth import MARGIN, Depths, measure_depths
from bpr_edge.detection.lines.levels import DEEPEST, DEPTH_BINS, LineTuning, choose_exposure, depth_threshold
from bpr_edge.detection.lines.tips import trim_tips
from bpr_edge.detection.lines.windows import DARK_LINES, LIGHT_LINES, sample_windows
from bpr_edge.detection.linking import THRESHOLD, Tier
from bpr_edge.detection.picture import Picture
from bpr_edge.detection.scanner import Scanner
from bpr_edge.detection.skeleton import peel
from bpr_edge.options import DetectOptions
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.model_file import ModelError
from bpr_edge.recognition.patterns import FLAT, REJECTED, shape_and_contrast

BAND_PIXELS, LEAST_BAND_ROWS = 2**21, 192  # Tall bands, because each is read with wide margins.
WIDEST_HALF = 20  # No stroke's middle is further than this from the ground.
WINDOWS_AT_ONCE = 512  # Their distances to all the spheres then stay in the processor's cache.


class LineFrontEnd:
    """Runs a model that was trained on line patterns."""

    def __init__(self, model: Model, tuning: LineTuning = LineTuning()) -> None:  # noqa: B008
        if model.cover.centres.shape[1] != 9 or model.cover.labels.max() > LIGHT_LINES[-1]:
            raise ModelError("model: its spheres are not 3×3 windows labelled as the eight lines")
        self.cover, self.tuning = model.cover, tuning

    def scanner(self, picture: Picture, options: DetectOptions, threads: int) -> "LineScanner":
        return LineScanner(self, picture, options, threads)


class _Strokes(NamedTuple):
    """One polarity of a band with its margins."""

    body: NDArray[np.bool_]
    depth: NDArray[np.float32]  # In thresholds.
    room: NDArray[np.float32]  # The distance to the ground, flat.
    labels: range


class LineScanner(Scanner):
    finds_lines = True  # Tells tracing to look for the middles of strokes.

    def __init__(
        self, front_end: LineFrontEnd, picture: Picture, options: DetectOptions, threads: int
    ) -> None:
        super().__init__(picture, threads)
        self.cover, self.tuning = front_end.cover, front_end.tuning
        self.exposure = choose_exposure(picture, self.bands(), options, threads, self.tuning)
        self.scale = self.exposure.denoising.sigma
        self.tier = Tier(1, 255, round(self.tuning.cost * THRESHOLD), round(self.tuning.quorum * THRESHOLD))
        self._only_band = (
            measure_depths(picture, self.exposure, 0, picture.height) if len(self.bands()) == 1 else None
        )
        histograms = np.sum(share(self._histograms, self.bands(), threads), axis=0)
        # Strokes of the commoner polarity set the threshold for both.
        self.usual = int(np.argmax(histograms[:, 1] @ np.arange(DEPTH_BINS) ** 2.0))
        self.strictness = SENSITIVITY_SPAN ** (0.5 - options.sensitivity)
        self.threshold = self.strictness * depth_threshold(histograms[self.usual, 0], self.tuning)

    def bands(self) -> list[tuple[int, int]]:
        """The same for any number of threads, so that rounding in running sums cannot change a pixel."""
        height, width = self.picture.height, self.picture.width
        return cut(height, max(BAND_PIXELS // (width + 2 * MARGIN), LEAST_BAND_ROWS))

    def band_ridges(self, top: int, bottom: int) -> NDArray[np.uint8]:
        depths = self._depths(top, bottom)
        ridges = np.zeros(depths.brightness.shape, np.uint8)
        for strokes in self._strokes(depths):
            middle = strokes.body.copy()
            peel(middle, np.flatnonzero(middle), WIDEST_HALF)
            trim_tips(middle.view(np.uint8).ravel(), middle.shape[1], np.flatnonzero(middle), strokes.room)
            at = np.flatnonzero(_only(middle & (strokes.depth >= 1), depths.inside))
            labels, membership = self._recognise(depths, strokes, at)
            votes = (
                np.minimum(strokes.depth.ravel()[at], self.tuning.most_votes)
                * (1 - self.tuning.membership * (1 - membership))
                * (labels != REJECTED)
            )
            # A rejected pixel, such as the middle of a crossing, still joins its neighbours.
            ridges.ravel()[at] = np.clip(np.rint(votes * THRESHOLD), 1, 255)
        return ridges[depths.inside]

    def band_patterns(self, top: int, bottom: int) -> NDArray[np.uint8]:
        depths = self._depths(top, bottom)
        patterns = np.full(depths.brightness.shape, FLAT, np.uint8)
        for strokes in self._strokes(depths):
            at = np.flatnonzero(_only(strokes.body.copy(), depths.inside))
            patterns.ravel()[at] = self._recognise(depths, strokes, at)[0]
        return patterns[depths.inside]

    def _depths(self, top: int, bottom: int) -> Depths:
        return self._only_band or measure_depths(self.picture, self.exposure, top, bottom)

    def _histograms(self, band: tuple[int, int]) -> NDArray[np.intp]:
        """For each polarity, the depths of all pixels and of those that are no gap between strokes."""
        depths = self._depths(*band)
        inside = depths.inside
        known = ~np.isnan(depths.brightness[inside])
        return np.array(
            [
                [
                    cv2.calcHist(
                        [depth[inside]], [0], mask.view(np.uint8), [DEPTH_BINS], [0, DEEPEST]
                    ).ravel()
                    for mask in (known, ~gaps[inside])
                ]
                for depth, gaps in zip(depths.depths, depths.gaps, strict=True)
            ]
        ).astype(np.intp)

    def _strokes(self, depths: Depths) -> list[_Strokes]:
        rare = self._polarity(depths, 1 - self.usual, ~depths.gaps[1 - self.usual])
        # The usual strokes are tested for gaps only near rare ones. Elsewhere that would lose faint ink.
        firm = (rare.body & (rare.depth >= 1)).view(np.uint8)
        if not firm.any():
            return [self._polarity(depths, self.usual, np.True_)]
        apart = cv2.dilate(firm, np.ones((31, 31), np.uint8)) == 0
        return [
            rare,
            self._polarity(depths, self.usual, apart | ~depths.gaps[self.usual]),
        ]

    def _polarity(self, depths: Depths, light: int, allowed: NDArray[np.bool_] | np.bool_) -> _Strokes:
        floor = np.float32(self.tuning.noise_floor * self.strictness**0.5) * depths.noises[light]
        depth = depths.depths[light]
        flank = self.tuning.flank * cv2.dilate(depth, np.ones((5, 5), np.uint8))
        in_thresholds = depth / np.maximum(floor, np.float32(self.threshold))
        body = (depth > flank) & (in_thresholds > self.tuning.body) & allowed
        room = cv2.distanceTransform(
            _only(body, np.s_[1:-1, 1:-1]).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_3
        )
        return _Strokes(
            body, in_thresholds, np.asarray(room, np.float32).ravel(), LIGHT_LINES if light else DARK_LINES
        )

    def _recognise(
        self, depths: Depths, strokes: _Strokes, at: NDArray[np.intp]
    ) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """The label and the membership at some places. A line of the other polarity is rejected."""
        labels, membership = np.zeros(len(at), np.int64), np.zeros(len(at))
        for first in range(0, len(at), WINDOWS_AT_ONCE):
            some = slice(first, first + WINDOWS_AT_ONCE)
            windows = sample_windows(
                depths.brightness, at[some], np.minimum(strokes.room[at[some]], WIDEST_HALF)
            )
            shapes, contrasts = shape_and_contrast(windows)
            sphere, membership[some] = self.cover.recognise(shapes)
            labels[some] = self.cover.labels[sphere] * ((sphere >= 0) & (contrasts > 0))
        return labels * np.isin(labels, strokes.labels), membership


def _only(mask: NDArray[np.bool_], inside: tuple[slice, slice]) -> NDArray[np.bool_]:
    """Clear a mask outside a box, in place."""
    rows, columns = inside
    mask[: rows.start] = mask[rows.stop :] = mask[:, : columns.start] = mask[:, columns.stop :] = False
    return mask
