"""What every front end gives for one picture, and the linking that they all share."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .bands import BAND_PIXELS, cut, share
from .bitmap import Bitmap, empty_bitmap, erase, to_array
from .bridging import SHORT_BRIDGES
from .chains import Chains, find_chains
from .dust import sweep
from .lanes import WORD
from .linking import THRESHOLD, Tier, link_band, link_seams
from .mending import mend
from .picture import Picture

# How much of a pixel's soft strength is its own, the rest being its chain's. Tuned for ODS on photographs.
_OWN_SHARE = 0.3


class Scanner(ABC):
    """One picture as one model sees it.

    A subclass gives the ridges and patterns of any band of rows. They must not depend on where the bands
    are cut, since the thread count decides that.
    """

    tiers: tuple[Tier, ...] = (Tier(THRESHOLD, 255, 0, 0),)
    #: The σ, in pixels, of the detail that the edges follow.
    scale: float = 1.0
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
        layers = [(tier, empty_bitmap(self.picture.height, self.picture.width)) for tier in self.tiers]

        def link(band: tuple[int, int]) -> list[NDArray[np.int64]]:
            found = _in_words(self.band_ridges(*band) if ridges is None else ridges[slice(*band)])
            return [link_band(found, band[0], *layer) for layer in layers]

        seams = share(link, self.bands(), self.threads)
        for index, layer in enumerate(layers):
            link_seams([band[index] for band in seams], *layer)
        bitmap = layers.pop()[1]
        while layers:
            bitmap |= layers.pop()[1]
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
        strength = np.zeros(ridges.shape, np.float32)
        for tier in self.tiers:
            at, margin = _margins(ridges, tier)
            soft = margin / (1 + margin)
            strength.ravel()[at] = np.maximum(strength.ravel()[at], soft)
        return agree(strength, self.edges(ridges))

    def _whole(self, of_band: Callable[[int, int], NDArray[np.uint8]]) -> NDArray[np.uint8]:
        whole = np.empty((self.picture.height, self.picture.width), np.uint8)

        def fill(band: tuple[int, int]) -> None:
            whole[slice(*band)] = of_band(*band)[:, : self.picture.width]

        share(fill, self.bands(), self.threads)
        return whole


def agree(strength: NDArray[np.float32], edges: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Make a soft map agree with the mended edges, in place: what mending added is 0.5, what it dropped 0."""
    flat = strength.ravel()
    at = np.flatnonzero((flat >= 0.5) != edges.ravel())
    flat[at] = 0.5 * edges.ravel()[at]
    return strength


def _margins(ridges: NDArray[np.uint8], tier: Tier) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Where a tier's ridges are, and by what factor their contrast could fall before they were dropped."""
    chains = Chains(*find_chains(_in_words(ridges), tier.lowest, tier.ceiling, tier.cost, tier.floor))
    chain = chains.roots[chains.labels]
    row_offsets = np.arange(len(ridges)) * ridges.shape[1]
    at = np.repeat(row_offsets, np.diff(chains.row_starts)) + chains.columns[: len(chain)]
    costs = tier.cost * np.bincount(chain, minlength=len(chains.sums))
    kept = (chains.sums >= tier.quorum)[chain]
    of_chain = ((chains.sums + costs) / np.maximum(tier.quorum + costs, 1)).astype(np.float32)[chain]
    own = ridges.ravel()[at] / np.float32(THRESHOLD)
    margin = of_chain ** (1 - _OWN_SHARE) * own**_OWN_SHARE if tier.quorum else own
    return at, np.where(kept, np.maximum(margin, 1), np.minimum(margin, 0.999))


def _in_words(ridges: NDArray[np.uint8]) -> NDArray[np.uint8]:
    short = -ridges.shape[1] % WORD
    return np.pad(ridges, ((0, 0), (0, short))) if short else np.ascontiguousarray(ridges)
