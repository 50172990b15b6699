"""The eight EXIF and TIFF orientations."""

from typing import Any, NamedTuple

import numpy as np

from bpr_edge.files.page import Dpi, Page, Pixels, Size


class Orientation(NamedTuple):
    """What shows a stored picture upright: first the transposition, then the flips."""

    transposed: bool = False
    upside_down: bool = False
    mirrored: bool = False

    @classmethod
    def from_tag(cls, value: Any) -> "Orientation":
        """Viewers show a picture as stored when its tag is missing or out of range."""
        return cls(value in (5, 6, 7, 8), value in (3, 4, 7, 8), value in (2, 3, 6, 7))

    def size(self, height: int, width: int) -> Size:
        return (width, height) if self.transposed else (height, width)

    def dpi(self, stored: Dpi | None) -> Dpi | None:
        return (stored[1], stored[0]) if stored and self.transposed else stored

    def flip(self, pixels: Pixels) -> Pixels:
        return pixels[:: -1 if self.upside_down else 1, :: -1 if self.mirrored else 1]

    def page(self, stored: Pixels, dpi: Dpi | None) -> Page:
        """The upright page of a stored picture."""
        if not any(self):
            return Page(np.require(stored, requirements=["C", "W"]), dpi)
        turned = self.flip(stored.swapaxes(0, 1) if self.transposed else stored)
        return Page(contiguous(turned), self.dpi(dpi))


def contiguous(pixels: Pixels) -> Pixels:
    """A packed copy of a turned view. Moving whole pixels is several times faster than moving samples."""
    if pixels.ndim == 2 or pixels.strides[2] != pixels.itemsize:
        return pixels.copy()
    whole_pixels = pixels.view(f"V{pixels.itemsize * pixels.shape[2]}")
    return whole_pixels.copy().view(pixels.dtype)
