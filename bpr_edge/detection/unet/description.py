"""An image's descriptors, worked out a slab of rows at a time so that memory stays bounded."""

import threading
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.bands import cut

from .exposure import Exposure
from .layout import DESCRIPTOR_LENGTH, ZERO
from .network import UNet

# Larger tiles waste less on their margins, and need more memory: about 20 bytes a pixel.
TILE_SIDE = 1792
SLAB_PIXELS = 2**23
_SLABS_KEPT = 2
# An overview is this many times smaller. A third scored higher than a half, in less time.
OVERVIEW = 3


class Description:
    """Serves rows of descriptors to any thread. Tiles overlap by the U-Net's reach: no seam shows.

    With `overview`, descriptors have a fifth part: the evidence in a smaller copy, where whole objects fit.
    """

    def __init__(self, unet: UNet, exposure: Exposure, threads: int, overview: bool = False) -> None:
        self.unet, self.exposure, self.threads = unet, exposure, threads
        self.height, self.width = exposure.height, exposure.width
        self._parts, self._coarsest = DESCRIPTOR_LENGTH + overview, OVERVIEW if overview else 1
        tallest = max(min(TILE_SIDE, SLAB_PIXELS // self.width), 2 * unet.layout.reach)
        self._slabs = self._pieces(self.height, tallest, unet.layout.period * self._coarsest)
        self._kept: dict[tuple[int, int], NDArray[np.uint8]] = {}
        self._lock = threading.Lock()

    def rows(self, top: int, bottom: int) -> NDArray[np.uint8]:
        """(parts, rows, width). Where no edge may lie, the evidence nearby is 0."""
        parts = [
            self._slab(start, stop)[:, max(top - start, 0) : bottom - start]
            for start, stop in self._slabs
            if start < bottom and top < stop
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def at(self, rows: NDArray[np.integer], columns: NDArray[np.integer]) -> NDArray[np.uint8]:
        """(parts, N), for pixels in any order."""
        found = np.zeros((self._parts, len(rows)), np.uint8)
        for start, stop in self._slabs:
            inside = np.flatnonzero((rows >= start) & (rows < stop))
            if len(inside):
                found[:, inside] = self._slab(start, stop)[:, rows[inside] - start, columns[inside]]
        return found

    def _slab(self, top: int, bottom: int) -> NDArray[np.uint8]:
        with self._lock:  # The U-Net uses all the threads itself.
            if (top, bottom) not in self._kept:
                if len(self._kept) == _SLABS_KEPT:
                    del self._kept[next(iter(self._kept))]
                self._kept[top, bottom] = self._describe(top, bottom)
            return self._kept[top, bottom]

    def _describe(self, top: int, bottom: int) -> NDArray[np.uint8]:
        slab = np.zeros((self._parts, bottom - top, self.width), np.uint8)
        if self.exposure.is_blank:
            slab[1:3] = ZERO
            return slab
        reach = self.unet.layout.reach * self._coarsest
        above = min(top, reach)
        own_rows = slice(above, above + bottom - top)
        pixels, barred = self.exposure.rows(top - above, min(bottom + reach, self.height))
        self._fill(slab[:DESCRIPTOR_LENGTH], pixels, above)
        if self._parts > DESCRIPTOR_LENGTH:
            whole = cv2.copyMakeBorder(
                pixels, 0, -len(pixels) % OVERVIEW, 0, -self.width % OVERVIEW, cv2.BORDER_REFLECT
            )
            size = whole.shape[1] // OVERVIEW, len(whole) // OVERVIEW
            evidence = np.empty((1, *size[::-1]), np.uint8)
            # Mirrored, so that the U-Net errs in other places than at full size.
            self._fill(
                evidence[..., ::-1], cv2.flip(cv2.resize(whole, size, interpolation=cv2.INTER_AREA), 1), 0
            )
            slab[-1] = enlarged(evidence[0], OVERVIEW)[own_rows, : self.width]
        if self.exposure.is_negative:
            np.negative(slab[1:3], out=slab[1:3])  # Bytes wrap, so this mirrors them around ZERO.
        if barred is not None:
            slab[3][barred[own_rows]] = 0
        return slab

    def _fill(self, parts: NDArray[np.uint8], pixels: NDArray[Any], top: int) -> None:
        """The first parts of the descriptors of some pixels, from the row `top` on."""
        (count, rows, width), reach = parts.shape, self.unet.layout.reach
        above = min(top, reach)
        for left, right in self._pieces(width, TILE_SIDE, self.unet.layout.period):
            before = min(left, reach)
            tile = self.unet.describe(
                pixels[top - above : top + rows + reach, left - before : right + reach], self.threads
            )
            parts[..., left:right] = tile[:count, above : above + rows, before : before + right - left]

    def _pieces(self, length: int, longest: int, period: int) -> list[tuple[int, int]]:
        if length <= longest + 2 * self.unet.layout.reach:
            return [(0, length)]
        periods = cut(-(-length // period), longest // period)
        return [(start * period, min(stop * period, length)) for start, stop in periods]


def enlarged(plane: NDArray[np.uint8], factor: int) -> NDArray[Any]:
    """By linear interpolation in whole numbers, so that a pixel is the same in any band."""
    return cv2.resize(plane, None, fx=factor, fy=factor, interpolation=cv2.INTER_LINEAR_EXACT)
