"""An image's descriptors, worked out a slab of rows at a time so that memory stays bounded."""

import threading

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


class Description:
    """Serves rows of descriptors to any thread. Tiles overlap by the U-Net's reach: no seam shows."""

    def __init__(self, unet: UNet, exposure: Exposure, threads: int) -> None:
        self.unet, self.exposure, self.threads = unet, exposure, threads
        self.height, self.width = exposure.height, exposure.width
        reach = unet.layout.reach
        self._slabs = self._pieces(self.height, max(min(TILE_SIDE, SLAB_PIXELS // self.width), 2 * reach))
        self._kept: dict[tuple[int, int], NDArray[np.uint8]] = {}
        self._lock = threading.Lock()

    def rows(self, top: int, bottom: int) -> NDArray[np.uint8]:
        """(4, rows, width). Where no edge may lie, the evidence nearby is 0."""
        parts = [
            self._slab(start, stop)[:, max(top - start, 0) : bottom - start]
            for start, stop in self._slabs
            if start < bottom and top < stop
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def at(self, rows: NDArray[np.integer], columns: NDArray[np.integer]) -> NDArray[np.uint8]:
        """(4, N), for pixels in any order."""
        found = np.zeros((DESCRIPTOR_LENGTH, len(rows)), np.uint8)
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
        slab = np.zeros((DESCRIPTOR_LENGTH, bottom - top, self.width), np.uint8)
        if self.exposure.is_blank:
            slab[1:3] = ZERO
            return slab
        reach = self.unet.layout.reach
        above = min(top, reach)
        own_rows = slice(above, above + bottom - top)
        pixels, barred = self.exposure.rows(top - above, min(bottom + reach, self.height))
        for left, right in self._pieces(self.width, TILE_SIDE):
            before = min(left, reach)
            tile = self.unet.describe(pixels[:, left - before : right + reach], self.threads)
            slab[:, :, left:right] = tile[:, own_rows, before : before + right - left]
        if self.exposure.is_negative:
            np.negative(slab[1:3], out=slab[1:3])  # Bytes wrap, so this mirrors them around ZERO.
        if barred is not None:
            slab[3][barred[own_rows]] = 0
        return slab

    def _pieces(self, length: int, longest: int) -> list[tuple[int, int]]:
        layout = self.unet.layout
        if length <= longest + 2 * layout.reach:
            return [(0, length)]
        periods = cut(-(-length // layout.period), longest // layout.period)
        return [(start * layout.period, min(stop * layout.period, length)) for start, stop in periods]
