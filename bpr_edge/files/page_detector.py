"""Detectors for work on files: one that searches all of a page's bands, and one that can be stopped."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import RowSource, SourceImage
from bpr_edge.detection.response import EdgeResponse
from bpr_edge.detector import Detector

from .page import Page, Pixels


def for_page(detector: Detector, page: Page) -> Detector:
    """A detector to be given `page.rows` or `page.pixels`, which also finds the edges of its other layers."""
    return _PageDetector(detector, page=page) if len(page.layers) > 1 else detector


def watched(detector: Detector, go_on: Callable[[], None]) -> Detector:
    """A detector that calls `go_on`, which may raise to stop it, for each band of rows that it reads."""
    return _PageDetector(detector, go_on=go_on)


class _PageDetector(Detector):
    page: Page | None = None
    go_on: Callable[[], None] | None = None

    def __init__(self, detector: Detector, **added: object) -> None:
        vars(self).update(vars(detector), **added)

    def _edges(self, image: SourceImage) -> NDArray[np.bool_]:
        return self._response(image).edges()

    def _response(self, image: SourceImage) -> EdgeResponse:
        if self.page is None:
            return self._of_one(image)
        from bpr_edge.detection.any_band import AnyBandResponse

        others = [partial(self._of_layer, layer, self.page.is_streamed) for layer in self.page.layers[1:]]
        return AnyBandResponse(self._of_one(image), others)

    def _of_layer(self, layer: RowSource, streamed: bool) -> EdgeResponse:
        return self._of_one(SourceImage(layer if streamed else layer[:]))

    def _of_one(self, image: SourceImage) -> EdgeResponse:
        if self.go_on:
            image.source = _WatchedRows(image.source, self.go_on)
        return super()._response(image)


class _WatchedRows:
    def __init__(self, rows: RowSource, go_on: Callable[[], None]) -> None:
        self.rows, self.go_on, self.shape, self.dtype = rows, go_on, rows.shape, rows.dtype

    def __getitem__(self, band: slice) -> Pixels:
        self.go_on()
        return self.rows[band]
