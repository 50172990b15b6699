"""One image under a window model: scan each band, link its ridges into chains, and judge those."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.response import EdgeResponse
from bpr_edge.detection.stages.hysteresis import THRESHOLD
from bpr_edge.detection.stages.planes import padded_planes, raw_planes, stride_for
from bpr_edge.detection.stages.smoothing import WHOLE_TAPS, blur
from bpr_edge.detection.stages.soft_map import soft_by_ridge
from bpr_edge.kernels.bands import share
from bpr_edge.kernels.bitmap import Bitmap, empty_bitmap, to_array
from bpr_edge.kernels.layers import Floats
from bpr_edge.kernels.simd import MOST_LANES
from bpr_edge.recognition.cover import Cover
from bpr_edge.recognition.patterns import FLAT, busiest_shape, shape_and_contrast

from .calibration import BAND_PIXELS, USUAL_SCALE, Calibration, specialise
from .chains.chain_cover import judge
from .chains.drawing import draw_chains, draw_parts, paint_chains, ridge_values
from .chains.linking import LENGTH, Chains, link
from .chains.ridges import measure_ridges
from .chains.seams import Parts, join_parts, open_parts
from .context.grid import CELL
from .context.image_statistics import POLARITY
from .weights import REJECTED_ODDS, Weights
from .window_cover import Spheres
from .window_scan import Band, label_windows, profile_margin, scan

Rows = tuple[int, int]
Ridges = NDArray[np.uint8]

# From the middle of the range of sensitivity to either end, the log odds that a chain needs move this far,
_SENSITIVITY_ODDS = 4.0
# and towards the upper end the gate falls by this factor.
_SENSITIVITY_GATE = 2.5
# Fewer, and much of the work would go on margins and seams.
_LEAST_BAND_ROWS = 128
_USUAL_TAPS = np.array(WHOLE_TAPS, np.float32) / np.float32(2 * sum(WHOLE_TAPS) - WHOLE_TAPS[0])


def leaning(sensitivity: float) -> tuple[float, float]:
    """What is added to each chain's log odds, and what the gate is multiplied by."""
    return _SENSITIVITY_ODDS * (2 * sensitivity - 1), min(_SENSITIVITY_GATE ** (1 - 2 * sensitivity), 1.0)


class WindowResponse(EdgeResponse):
    """A ridge's value follows its chain's odds, so the shared hysteresis has nothing left to decide."""

    lies_on_slopes = True

    def __init__(
        self,
        image: SourceImage,
        threads: int,
        cover: Cover,
        spheres: Spheres,
        weights: Weights,
        calibration: Calibration,
        sensitivity: float,
    ) -> None:
        super().__init__(image, threads)
        self.cover, self.spheres, self.weights = cover, spheres, weights
        self._pixels, self.bridge_reach = calibration.image, calibration.bridge_reach
        self.denoising, self.statistics = calibration.denoising, calibration.statistics
        self.network, self.metric = specialise(
            self.statistics, weights.router, weights.context, weights.metric
        )
        self.context = calibration.context(self.network, threads)
        self.scale, _, self.impulse_rank = self.denoising
        self.band_rows = max(BAND_PIXELS // image.width, _LEAST_BAND_ROWS, 16 * self.denoising.radius)
        self.eagerness, self.strictness = leaning(sensitivity)
        # Of a band's smoothed planes.
        self.margin = profile_margin(self.denoising.spacing)
        self.stride = stride_for(image.width + 2 * (self.margin + self.denoising.reach))
        # A chain across a very narrow image cannot be long.
        self.stretch = max(CELL / min(image.height, image.width), 1) / max(self.scale, USUAL_SCALE)

    def chains(self, rows: Rows) -> Chains:
        band, (table, wheel, _) = self._band(rows), self.spheres
        planes = self._planes(rows, may_be_whole=wheel is not None and self.cover.rule == "cosine")
        cover = table if wheel is None else wheel
        row_starts, spots, places = scan(planes, band, cover, self.context, self.strictness)
        keys, records = measure_ridges(planes, band.spacing, places, cover, self.statistics)
        if self.cover.rule != "cosine":
            keys[: len(places) - MOST_LANES] *= self._classify(planes, places[:-MOST_LANES]) > 0
        labels, sums = link(row_starts, spots, keys, records, band, self.stride, self.context)
        return Chains(row_starts, spots, keys, labels, sums)

    def pixels_of(self, spots: NDArray[np.uint32], top: int = 0) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows and columns of some spots in the band that starts at `top`."""
        rows, columns = np.divmod(spots.astype(np.intp), self.stride)
        return rows + (top - self.margin), columns - self.margin

    def odds(self, sums: NDArray[np.int32], described: Floats | None = None) -> Floats:
        """The chain cover's log odds that each chain is an edge."""
        weights, polarity = self.weights, float(self.statistics[POLARITY])
        return judge(sums, self.stretch, polarity, weights.limits, self.metric, *weights.voters, described)

    def linked(self, ridges: Ridges | None = None) -> Bitmap:
        return self._drawn() if ridges is None else super().linked(ridges)

    def ridges(self) -> Ridges:
        ridges = np.zeros((self.image.height, self.image.width), np.uint8)
        self._drawn(ridges)
        return ridges

    def band_ridges(self, top: int, bottom: int) -> Ridges:
        found = []
        for index, rows in enumerate(self.bands()):
            if rows[0] < bottom and top < rows[1]:
                chains = self.chains(rows)
                values, ridges = (
                    self._values(chains),
                    np.zeros((rows[1] - rows[0], self.image.width), np.uint8),
                )
                for open_chains, settled in self._settled[index : index + 1]:
                    values[open_chains] = settled
                self._paint(chains, values, ridges)
                found.append(ridges[max(top - rows[0], 0) : bottom - rows[0]])
        return np.concatenate(found)

    def strength(self) -> NDArray[np.float32]:
        strength = np.zeros((self.image.height, self.image.width), np.float32)
        linked = self._drawn(strength, lambda values: soft_by_ridge(values, values >= THRESHOLD))
        changed = np.flatnonzero(to_array(linked ^ self.closed(linked.copy()), self.image.width))
        flat = strength.ravel()  # What gap closing added lies on the cut, and what it dropped just under.
        flat[changed] = soft_by_ridge(np.full(len(changed), THRESHOLD, np.float32), flat[changed] < 0.5)
        return strength

    def band_patterns(self, top: int, bottom: int) -> Ridges:
        planes, band = self._planes((top, bottom), may_be_whole=False), self._band((top, bottom))
        labels = label_windows(planes, band, self.spheres.table, self.context, self.strictness)
        if self.cover.rule != "cosine":
            margin, (_, plane_rows, stride) = profile_margin(band.spacing), planes.shape
            rows, columns = np.nonzero(labels[:, : band.width] != FLAT)
            places = (rows + margin) * stride + columns + margin
            labels[rows, columns] = self._classify(
                planes, places[:, None] + np.arange(len(planes)) * plane_rows * stride
            )
        return labels

    def unit_at(self, row: int, column: int) -> NDArray[np.floating] | None:
        planes, spacing = self._planes((row, row + 1), may_be_whole=False), self.denoising.spacing
        near = profile_margin(spacing) + spacing * np.arange(-1, 2)
        return busiest_shape(planes[:, near[:, None], near + column])

    def chain_labels(self) -> NDArray[np.int32]:
        """A number for each chain, wanted or not, and 0 elsewhere."""
        chains = self.chains((0, self.image.height))
        labels = np.zeros((self.image.height, self.image.width), np.int32)
        self._paint(chains, np.arange(len(chains.sums), dtype=np.int32), labels)
        return labels

    def explain_chain(self, row: int, column: int) -> str:
        chains = self.chains((0, self.image.height))
        is_there = (
            chains.spots[: len(chains.labels)] == (row + self.margin) * self.stride + column + self.margin
        )
        if not (chain := int(chains.labels[is_there].sum())):
            return ""
        odds = float(self.odds(chains.sums[chain : chain + 1])[0])
        subject = f"Its chain has {chains.sums[chain, LENGTH]:,} pixels"
        if math.isclose(odds, REJECTED_ODDS, abs_tol=1e-4):
            return f"{subject}, and no sphere of the chain cover holds it."
        odds += self.eagerness
        verdict = "for" if odds >= 0 else "against"
        return f"{subject}, and the chain cover votes {math.exp(abs(odds)):,.1f} to 1 {verdict} it."

    def _drawn(
        self, canvas: NDArray[Any] | None = None, shade: Callable[[Floats], Floats] = np.asarray
    ) -> Bitmap:
        """The accepted chains. A canvas gets every chain, in the shade of its value."""
        bitmap = empty_bitmap(self.image.height, self.image.width)

        def draw(rows: Rows, chains: Chains, values: Floats) -> None:
            draw_chains(chains.spots, chains.labels, values, self._band(rows), self.stride, bitmap)
            if canvas is not None:
                self._paint(chains, shade(values), canvas[slice(*rows)])

        for rows, parts, values in self._judge_bands(draw):
            draw_parts(parts.pixels, values, self._band(rows), self.stride, bitmap)
            if canvas is not None:
                canvas[self.pixels_of(parts.pixels[:, 0], rows[0])] = shade(values)[parts.pixels[:, 1]]
        return bitmap

    def _paint(self, chains: Chains, values: NDArray[Any], rows: NDArray[Any]) -> None:
        paint_chains(chains.row_starts, chains.spots, chains.labels, values, self.margin, self.stride, rows)

    def _judge_bands(self, draw: Callable[[Rows, Chains, Floats], None]) -> list[tuple[Rows, Parts, Floats]]:
        """Draw each band's own chains. Returns the parts that the bands left open, with their values."""
        bands = self.bands()

        def judge_band(rows: Rows) -> Any:
            chains, parts = self.chains(rows), None
            values = self._values(chains)
            if len(bands) > 1:
                parts = Parts(*open_parts(chains.row_starts, chains.spots, chains.labels, chains.sums))
                values[parts.chains] = 0
            draw(rows, chains, values)
            return parts

        left_open = share(judge_band, bands, self.threads)
        if len(bands) == 1:
            return []
        wholes, sums = join_parts(left_open)
        values = ridge_values(self.odds(sums), self.eagerness)
        values[[whole[0] for whole in wholes]] = 0
        return [*zip(bands, left_open, (values[whole] for whole in wholes), strict=True)]

    @cached_property
    def _settled(self) -> list[tuple[NDArray[np.uint32], Floats]]:
        return [(parts.chains, values) for _, parts, values in self._judge_bands(lambda *_: None)]

    def _values(self, chains: Chains) -> Floats:
        return ridge_values(self.odds(chains.sums), self.eagerness)

    def _band(self, rows: Rows) -> Band:
        return Band(self.image.height, self.image.width, *rows, self.denoising.spacing)

    def _planes(self, rows: Rows, *, may_be_whole: bool) -> NDArray[Any]:
        margin, is_usual = profile_margin(self.denoising.spacing), self.scale == USUAL_SCALE
        if may_be_whole and is_usual and self._pixels.is_bytes and not self.impulse_rank:
            return blur(raw_planes(self._pixels, *rows, margin + len(WHOLE_TAPS) - 1, np.int16), WHOLE_TAPS)
        return padded_planes(self._pixels, self.denoising, *rows, margin, _USUAL_TAPS if is_usual else None)

    def _classify(self, planes: NDArray[Any], places: NDArray[Any]) -> NDArray[np.int64]:
        """Labels in plain NumPy, for a rule that the kernels lack. Of a row of places, the busiest counts."""
        near = self.denoising.spacing * np.arange(-1, 2)
        labels = np.empty(len(places), np.int64)
        for first in range(0, len(places), BAND_PIXELS // 8):
            some = places[first : first + BAND_PIXELS // 8]
            windows = planes.ravel()[
                some.reshape(len(some), -1, 1, 1) + near[:, None] * planes.shape[2] + near
            ]
            shapes, contrasts = shape_and_contrast(np.nan_to_num(windows))
            labels[first : first + len(some)] = self.cover.classify(
                shapes[np.arange(len(some)), contrasts.argmax(axis=1)]
            )
        return labels
