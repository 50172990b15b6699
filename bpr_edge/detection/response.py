"""The edge response: what every front end gives for one image, and the last stages, which they share."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.bridges import SHORT_BRIDGES
from bpr_edge.detection.stages.components import in_words
from bpr_edge.detection.stages.gap_closing import close_gaps
from bpr_edge.detection.stages.hysteresis import THRESHOLD, Hysteresis, link_band, link_seams
from bpr_edge.detection.stages.ink import Inking, ink_within
from bpr_edge.detection.stages.soft_map import soft_by_component
from bpr_edge.kernels.bands import BAND_PIXELS, PIXELS_PER_THREAD, available_cores, cut, share
from bpr_edge.kernels.bitmap import Bitmap, empty_bitmap, erase, to_array
from bpr_edge.options import DetectOptions, OptionError
from bpr_edge.recognition.patterns import step_name

from .image import SourceImage


class EdgeResponse(ABC):
    """One image as one model sees it.

    A subclass gives the ridges and patterns of any band of rows. They must not depend on where the bands
    are cut, since the thread count decides that.
    """

    hysteresis = Hysteresis(THRESHOLD, 255, 0, 0)
    #: The σ, in pixels, of the detail that the edges follow.
    scale: float = 1.0
    #: Whether the edges are the middles of strokes and not their sides.
    finds_lines = False
    #: Whether the edges lie on the image's own steepest pixels.
    lies_on_slopes = False
    #: Whether the sphere that takes a vector is the one in which it lies deepest, and not the nearest.
    ranks_by_membership = False
    #: The rank at which impulse noise was removed, or 0.
    impulse_rank = 0
    bridge_reach = SHORT_BRIDGES
    #: Set by a model that tells ink from paper.
    inking: Inking | None = None

    def __init__(self, image: SourceImage, threads: int) -> None:
        self.image = image
        self.threads = threads
        self.band_rows = max(BAND_PIXELS // image.width, 64)

    @abstractmethod
    def band_ridges(self, top: int, bottom: int) -> NDArray[np.uint8]:
        """Ridges: 0 for none, `THRESHOLD` for one at its threshold. Zeros may follow each row."""

    @abstractmethod
    def band_patterns(self, top: int, bottom: int) -> NDArray[np.uint8]:
        """The pattern at each pixel. Anything may follow each row."""

    @abstractmethod
    def unit_at(self, row: int, column: int) -> NDArray[np.floating] | None:
        """The vector that is put to the model's cover at a pixel, or None where it has no pattern."""

    def descriptors_at(
        self, rows: NDArray[np.integer], columns: NDArray[np.integer]
    ) -> NDArray[np.float32] | None:
        """What a network made of some pixels, if the front end has one."""
        return None

    def explain_chain(self, row: int, column: int) -> str:
        """The verdict on a pixel's chain as a sentence, if a chain cover gave one."""
        return ""

    def bands(self) -> list[tuple[int, int]]:
        return cut(self.image.height, self.band_rows, self.threads)

    def ridges(self) -> NDArray[np.uint8]:
        return self._whole(self.band_ridges)

    def patterns(self) -> NDArray[np.uint8]:
        return self._whole(self.band_patterns)

    def linked(self, ridges: NDArray[np.uint8] | None = None) -> Bitmap:
        """The ridges that hysteresis keeps: the image's own, or others given in their place."""
        bitmap = empty_bitmap(self.image.height, self.image.width)

        def link(band: tuple[int, int]) -> NDArray[np.int64]:
            found = self.band_ridges(*band) if ridges is None else ridges[slice(*band)]
            return link_band(in_words(found), band[0], self.hysteresis, bitmap)

        link_seams(share(link, self.bands(), self.threads), self.hysteresis, bitmap)
        return bitmap

    def bitmap(self, ridges: NDArray[np.uint8] | None = None) -> Bitmap:
        """`linked`, with its gaps closed."""
        return self.closed(self.linked(ridges))

    def closed(self, bitmap: Bitmap) -> Bitmap:
        """Close its gaps in place."""
        close_gaps(bitmap, self.image.width, self.bridge_reach)
        if self.image.values.has_missing:  # A bridge may have crossed some.
            for top, bottom in self.bands():
                erase(bitmap, top, ~np.isfinite(self.image.raw_rows(top, bottom)).all(axis=2))
        return bitmap

    def edges(self, ridges: NDArray[np.uint8] | None = None) -> NDArray[np.bool_]:
        return to_array(self.bitmap(ridges), self.image.width)

    def strength(self) -> NDArray[np.float32]:
        """Each ridge's margin over the cut, squeezed into 0..1. The edges are those at 0.5 or more."""
        ridges = self.ridges()
        return soft_by_component(ridges, self.hysteresis, self.edges(ridges))

    def ink_bitmap(self) -> Bitmap:
        """The ink that the edges enclose. Like `bitmap`, it reads the image in bands."""
        if self.inking is None:
            raise OptionError("model: this one does not tell ink from paper; use the model 'scan'")
        return ink_within(self.bitmap(), self.inking, self.image, self.bands(), round(self.scale))

    def band_soft_edges(self, top: int, bottom: int) -> NDArray[np.uint8]:
        """The unthinned soft map in bytes. Unless a model has one of its own, it is the ridges, blurred."""
        import cv2  # Slow to load, and the default model detects without it.

        sigma = max(self.scale, 1.0)
        reach = round(3 * sigma)
        first, last = max(top - reach, 0), min(bottom + reach, self.image.height)
        ridges = self.band_ridges(first, last)[:, : self.image.width]
        taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
        # A straight line keeps its strength. Sums of whole numbers do not depend on the bands.
        taps, levels = np.rint(256 * taps), np.arange(256)
        strengths = np.rint(255 * levels / (levels + THRESHOLD))[ridges]
        soft = cv2.sepFilter2D(strengths, -1, taps, taps)[top - first : bottom - first] / (256 * taps.sum())
        return np.minimum(soft + 0.5, 255).astype(np.uint8)

    def soft_edges(self) -> NDArray[np.uint8]:
        return self._whole(self.band_soft_edges)

    def _whole(self, of_band: Callable[[int, int], NDArray[np.uint8]]) -> NDArray[np.uint8]:
        whole = np.empty((self.image.height, self.image.width), np.uint8)

        def fill(band: tuple[int, int]) -> None:
            whole[slice(*band)] = of_band(*band)[:, : self.image.width]

        share(fill, self.bands(), self.threads)
        return whole


class ReadyFrontEnd(ABC):
    """A model made ready to run. It is shared between threads, so it keeps nothing about any image."""

    #: A second thread is worth waking on an image this many times smaller than usual.
    thread_appetite = 1

    @abstractmethod
    def response(self, image: SourceImage, options: DetectOptions, threads: int) -> EdgeResponse: ...

    def options(self, given: DetectOptions) -> DetectOptions:
        """The options that count, where the model has a say in them."""
        return given

    def edges(self, image: SourceImage, options: DetectOptions, threads: int) -> NDArray[np.bool_]:
        return self.response(image, options, threads).edges()

    def pattern_name(self, label: int) -> str:
        """A label of the model's cover, in words."""
        return step_name(label)

    def useful_threads(self, image: SourceImage, allowed: int | None) -> int:
        useful = self.thread_appetite * image.height * image.width // PIXELS_PER_THREAD
        return min(allowed or available_cores(), useful) if useful > 1 else 1
