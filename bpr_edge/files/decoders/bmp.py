"""BMP. Pillow reads the header, and the pixels wherever it is right and quick."""

import math
from typing import BinaryIO

import numpy as np
from PIL import Image
from PIL.BmpImagePlugin import BmpImageFile

from bpr_edge.files.page import CutOffError, Pixels

from .pillow import PillowDecoder, shown_pixels

_OLDEST_HEADER_BYTES = 12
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
        # Windows programs leave alpha at zero when they do not use it.
        unused_alpha = mode == "RGBA" and self.image.getchannel("A").getbbox() is None
        return shown_pixels(self.image.convert("RGB") if unused_alpha else self.image)
