"""The eight EXIF and TIFF orientations."""

from typing import Any, NamedTuple

import numpy as np

from bpr_edge.files.page import Dpi, Page, Pixels, Size

from .alpha import flatten


class Orientation(NamedTuple):
    """What shows a stored image upright: first the transposition, then the flips."""

    transposed: bool = False
    upside_down: bool = False
    mirrored: bool = False

    @classmethod
    def from_tag(cls, value: Any) -> "Orientation":
        """Viewers show an image as stored when its tag is missing or out of range."""
        return cls(value in (5, 6, 7, 8), value in (3, 4, 7, 8), value in (2, 3, 6, 7))

    def size(self, height: int, width: int) -> Size:
        return (width, height) if self.transposed else (height, width)

    def dpi(self, stored: Dpi | None) -> Dpi | None:
        return (stored[1], stored[0]) if stored and self.transposed else stored

    def upright(self, stored: Pixels) -> Pixels:
        """A packed array that may be written to. It is `stored` itself where that will do."""
        if not any(self):
            return np.require(stored, requirements=["C", "W"])
        import cv2

        # As bytes, since OpenCV does not know every type of sample.
        pixels: Pixels = np.ascontiguousarray(stored).reshape(*stored.shape[:2], -1).view(np.uint8)
        if self.transposed:
            pixels = cv2.transpose(pixels)
        if self.upside_down or self.mirrored:
            axis = -1 if self.upside_down and self.mirrored else int(self.mirrored)
            pixels = cv2.flip(pixels, axis, pixels if self.transposed else None)
        return pixels.view(stored.dtype).reshape(*self.size(*stored.shape[:2]), *stored.shape[2:])

    def page(self, stored: Pixels, dpi: Dpi | None, *, premultiplied: bool = False) -> Page:
        """The upright page of a stored image: grey or RGB, which may end in alpha."""
        flat = flatten(stored, premultiplied=premultiplied)
        opacity = None if flat.opacity is None else self.upright(flat.opacity[:])
        return Page(self.upright(flat.pixels), self.dpi(dpi), opacity=opacity)
