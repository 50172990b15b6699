"""What every front end gives for one picture, and the linking that they all share."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .bands import BAND_PIXELS, cut, share
from .bitmap import Bitmap, empty_bitmap, erase, to_array
from .bridging import SHORT_BRIDGES
from .chains import in_words
from .dust import sweep
from .linking import THRESHOLD, Tier, link_band, link_seams
from .mending import mend
from .picture import Picture
from .soft import soft_by_chain


class Scanner(ABC):
    """One picture as one model sees it.

    A subclass gives the ridges and patterns of any band of rows. They must not depend on where the bands
    are cut, since the thread count decides that.
    """

    tier = Tier(THRESHOLD, 255, 0, 0)
    #: The σ, in pixels, of the detail that the edges follow.
    scale: float = 1.0
    #: Whether the edges are the middles of strokes and not their sides.
    finds_lines = False
    sweeps_dust = False
    bridge_reach = SHORT_BRIDGES

    def __init__(self, picture: Picture, threads: int) -> None:
        self.picture = picture
        self.threads = threads
        self.band_rows = max(BAND_PIXELS // picture.width, 64)

    @abstractmethod
    def band_ridges(self, top: int, bottom: int) -> NDArray[np.uint8]:
        """Thinned edges: 0 for none, `THRESHOLD` for one at its threshold. Zeros may follow each row."""

    @abstractmethod
    def band_patterns(self, top: int, bottom: int) -> NDArray[np.uint8]:
        """The pattern at each pixel. Anything may follow each row."""

    def bands(self) -> list[tuple[int, int]]:
        return cut(self.picture.height, self.band_rows, self.threads)

    def ridges(self) -> NDArray[np.uint8]:
        return self._whole(self.band_ridges)

    def patterns(self) -> NDArray[np.uint8]:
        return self._whole(self.band_patterns)

    def bitmap(self, ridges: NDArray[np.uint8] | None = None) -> Bitmap:
        """Link and mend the picture's ridges, or others given in their place."""
        bitmap = empty_bitmap(self.picture.height, self.picture.width)

        def link(band: tuple[int, int]) -> NDArray[np.int64]:
            found = self.band_ridges(*band) if ridges is None else ridges[slice(*band)]
            return link_band(in_words(found), band[0], self.tier, bitmap)

        link_seams(share(link, self.bands(), self.threads), self.tier, bitmap)
        bitmap = mend(bitmap, self.picture.width, self.bridge_reach)
        if self.picture.values.has_missing:  # A bridge may have crossed some.
            for top, bottom in self.bands():
                erase(bitmap, top, ~np.isfinite(self.picture.raw_rows(top, bottom)).all(axis=2))
        return sweep(bitmap) if self.sweeps_dust else bitmap

    def edges(self, ridges: NDArray[np.uint8] | None = None) -> NDArray[np.bool_]:
        return to_array(self.bitmap(ridges), self.picture.width)

    def strength(self) -> NDArray[np.float32]:
        """Each ridge's margin over the cut, squeezed into 0..1. The edges are those at 0.5 or more."""
        ridges = self.ridges()
        return soft_by_chain(ridges, self.tier, self.edges(ridges))

    def _whole(self, of_band: Callable[[int, int], NDArray[np.uint8]]) -> NDArray[np.uint8]:
        whole = np.empty((self.picture.height, self.picture.width), np.uint8)

        def fill(band: tuple[int, int]) -> None:
            whole[slice(*band)] = of_band(*band)[:, : self.picture.width]

        share(fill, self.bands(), self.threads)
        return whole
