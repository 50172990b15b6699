"""One response for several bands of a scene, in which an edge in any band counts, and counts once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.merging import MOST_REACH, merge_edges
from bpr_edge.kernels.bitmap import Bitmap, to_array

from .image import SourceImage
from .response import EdgeResponse

# One edge lies up to this many pixels apart in two bands, or this many times their scale.
_REACH, _SCALES = 2.5, 1.5
_FLAT = 9
_JUST_SHORT = np.float32(0.499)
_SAMPLES = 1 << 16


class AnyBandResponse(EdgeResponse):
    """Each band is judged alone, by its own levels and noise. Of two like edges, the earlier stays.

    `others` make their responses when called, so that only one is held at a time.
    """

    def __init__(self, first: EdgeResponse, others: Sequence[Callable[[], EdgeResponse]]) -> None:
        self.first, self.threads, self.band_rows = first, first.threads, first.band_rows
        self.finds_lines, self.lies_on_slopes = first.finds_lines, first.lies_on_slopes
        self.makers = [lambda: first, *others]
        self.merged = first.bitmap()
        # The bands that gave edges. A band of noise alone has no say in the scale, nor in placing points.
        self.givers = [self.makers[0]] if self.merged.any() else []
        self.scale, self.impulse_rank = first.scale, first.impulse_rank
        for make in others:
            other = make()
            scale = max(self.scale, other.scale) if self.givers else other.scale
            if merge_edges(self.merged, other.bitmap(), _reach(scale)):
                self.givers.append(make)
                self.scale, self.impulse_rank = scale, max(self.impulse_rank, other.impulse_rank)

    @cached_property
    def image(self) -> SourceImage:  # type: ignore[override]
        """An image that shows every edge, for placing points and comparing regions."""
        if len(self.givers) < 2:
            return (self.givers or self.makers)[0]().image
        return SourceImage(_blended(make().image for make in self.givers))

    def bitmap(self, ridges: NDArray[np.uint8] | None = None) -> Bitmap:
        return self.merged.copy()

    def edges(self, ridges: NDArray[np.uint8] | None = None) -> NDArray[np.bool_]:
        return to_array(self.merged, self.first.image.width)

    def ridges(self) -> NDArray[np.uint8]:
        return self._thin_union(make().ridges() for make in self.givers or self.makers[:1])

    def strength(self) -> NDArray[np.float32]:
        strength = self._thin_union(make().strength() for make in self.makers)
        return np.where(self.edges(), np.maximum(strength, 0.5), np.minimum(strength, _JUST_SHORT))

    def patterns(self) -> NDArray[np.uint8]:
        patterns = (self.givers or self.makers)[0]().patterns()
        for make in self.givers[1:]:
            own = make().patterns()
            np.copyto(patterns, own, where=(own % _FLAT > 0) & (patterns % _FLAT == 0))
        return patterns

    def band_ridges(self, top: int, bottom: int) -> NDArray[np.uint8]:
        return self.ridges()[top:bottom]

    def band_patterns(self, top: int, bottom: int) -> NDArray[np.uint8]:
        return self.patterns()[top:bottom]

    def unit_at(self, row: int, column: int) -> NDArray[np.floating] | None:
        return self.first.unit_at(row, column)

    def _thin_union(self, maps: Iterator[NDArray[Any]]) -> NDArray[Any]:
        """On the edges, the strongest band's value. Away from them, one of any ridges side by side."""
        import cv2

        side = 2 * int(_reach(self.scale)) + 1
        near, touching = np.ones((side, side), np.uint8), np.ones((3, 3), np.uint8)
        weak = next(maps)
        peak = weak.copy()
        for own in maps:
            np.maximum(peak, own, out=peak)
            stronger = own > cv2.dilate(weak, near)
            weak[cv2.dilate(stronger.view(np.uint8), near).view(np.bool_)] = 0
            np.copyto(weak, own, where=stronger)
        edges = self.edges()
        weak[cv2.dilate(edges.view(np.uint8), near).view(np.bool_)] = 0
        np.copyto(weak, cv2.dilate(peak, touching), where=edges)
        return weak


def _reach(scale: float) -> float:
    return min(max(_REACH, _SCALES * scale), MOST_REACH)


def _blended(images: Iterable[SourceImage]) -> NDArray[np.float32]:
    """The bands at equal spread, dealt out to three channels, with signs that keep them from cancelling."""
    blend, dealt = np.empty(0, np.float32), 0
    for image in images:
        planes = image.rows(0, image.height).reshape(image.height, image.width, -1).astype(np.float32)
        stride = image.height * image.width // _SAMPLES | 1
        sample = planes.reshape(-1, image.channels)[::stride]
        known = sample[np.isfinite(sample)]
        if known.size:
            planes -= known.mean()
            planes /= known.std() or 1
        np.nan_to_num(planes, copy=False)
        blend = blend if dealt else np.zeros((image.height, image.width, 3), np.float32)
        for plane in np.moveaxis(planes, 2, 0):
            agreement = blend.reshape(-1, 3)[::stride].sum(axis=1) @ plane.reshape(-1)[::stride]
            blend[..., dealt % 3] += plane if agreement >= 0 or image.channels == 3 else -plane
            dealt += 1
    return blend
