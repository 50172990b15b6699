"""BMP. Pillow reads the header, and the pixels wherever it is right and quick."""

import math
import struct
from typing import BinaryIO

import numpy as np
from PIL import Image
from PIL.BmpImagePlugin import BmpImageFile

from bpr_edge.files.page import METRES_PER_INCH, CutOffError, Decoder, Page, Pixels, metric_dpi
from bpr_edge.files.viewing.orientation import Orientation
from bpr_edge.files.viewing.tones import to_full_range

from .pillow import PillowDecoder, shown_pixels

_OLDEST_HEADER_BYTES = 12
_MASKS_AT, _HEADER_BYTES_WITH_ALPHA, _ALPHA_BIT_FIELDS = 54, 56, 6
_PACKED_INDICES = {1: "P;1", 4: "P;4", 8: "P"}


class Bmp(PillowDecoder):
    def __init__(self, stream: BinaryIO) -> None:
        self.data = stream.read()
        stream.seek(0)
        super().__init__(BmpImageFile(stream))
        self.tile = self.image.tile[0]
        self.bits = self.data[24 if self.data[14] == _OLDEST_HEADER_BYTES else 28]

    def frame(self, index: int) -> Pixels:
        match self.tile:
            case "raw", _, offset, (layout, stride, direction):
                return self._uncompressed(memoryview(self.data)[offset:], layout, stride, direction)
        return super().frame(index)

    def _uncompressed(self, rows: memoryview, layout: str, stride: int, direction: int) -> Pixels:
        mode, (width, height) = self.image.mode, self.image.size
        if len(rows) < stride * (height - 1) + math.ceil(width * self.bits / 8):
            raise CutOffError
        if layout == "BGR":  # The common kind, which Pillow would copy three times over.
            import cv2

            stored = np.ndarray((height, width, 3), np.uint8, rows, strides=(stride, 3, 1))
            rgb = cv2.cvtColor(stored, cv2.COLOR_BGR2RGB)
            return cv2.flip(rgb, 0, rgb) if direction < 0 else rgb
        if mode in ("1", "L"):
            # Pillow drops a palette of greys, and then guesses the depth from the number of its colours.
            packing = _PACKED_INDICES[self.bits]
            indices = np.asarray(
                Image.frombytes("P", (width, height), rows, "raw", packing, stride, direction)
            )
            return indices if mode == "L" else (indices > 0) * np.uint8(255)
        return shown_pixels(self.image)


class BitFieldBmp(Decoder):
    """A BMP whose header gives each channel's bits. Pillow knows a few layouts, and no alpha in 16 bits."""

    def __init__(self, stream: BinaryIO) -> None:
        self.data = stream.read()
        if len(self.data) < _MASKS_AT + 12:
            raise CutOffError
        self.offset, header, width, self.height, self.bits, compression, *per_metre = struct.unpack_from(
            "<10xIIii2xHI4xii", self.data
        )
        has_alpha = header >= _HEADER_BYTES_WITH_ALPHA or compression == _ALPHA_BIT_FIELDS
        masks = struct.unpack_from("<4I" if has_alpha else "<3I", self.data, _MASKS_AT)
        self.masks = [mask for mask in masks if mask] if any(masks) else [0xFF0000, 0xFF00, 0xFF, 0xFF << 24]
        if self.bits not in (16, 24, 32) or len(self.masks) < 3 or max(self.masks) >> self.bits:
            raise ValueError("its bit fields do not fit its pixels")
        self.dpi = metric_dpi(*(count * METRES_PER_INCH for count in per_metre))
        self.sizes = [(abs(self.height), width)]

    def page(self, index: int) -> Page:
        (height, width), size = self.sizes[0], self.bits // 8
        stride = (width * size + 3) // 4 * 4
        if len(self.data) < self.offset + stride * (height - 1) + width * size:
            raise CutOffError
        stored = np.ndarray((height, width, size), np.uint8, self.data, self.offset, (stride, size, 1))
        channels = [_field(stored[::-1] if self.height > 0 else stored, mask) for mask in self.masks]
        # Windows programs leave alpha at zero when they do not use it.
        channels = channels if channels[-1].any() else channels[:3]
        if any(channel.itemsize > 1 for channel in channels):
            channels = [own if own.itemsize > 1 else own * np.uint16(257) for own in channels]
        return Orientation().page(np.dstack(channels), self.dpi)


def _field(stored: Pixels, mask: int) -> Pixels:
    shift = (mask & -mask).bit_length() - 1
    if mask >> shift == 0xFF and shift % 8 == 0:
        return stored[..., shift // 8]
    bits = (mask >> shift).bit_length()
    shift, bits = shift + max(bits - 16, 0), min(bits, 16)
    values = stored.view(f"<u{stored.shape[2]}")[..., 0]
    return to_full_range(values >> shift & (1 << bits) - 1, (1 << bits) - 1)
