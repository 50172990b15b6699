"""WebP, still or animated."""

from io import BytesIO
from typing import BinaryIO

import imagecodecs
from PIL.WebPImagePlugin import WebPImageFile

from bpr_edge.files.page import CutOffError, Pixels

from .pillow import PillowDecoder

_ANIMATION = 2


class WebP(PillowDecoder):
    def __init__(self, stream: BinaryIO) -> None:
        self.data = stream.read()
        if len(self.data) < 8 + int.from_bytes(self.data[4:8], "little"):
            raise CutOffError
        super().__init__(WebPImageFile(BytesIO(self.data)))

    def frame(self, index: int) -> Pixels:
        # Pillow sends even a still image through libwebp's slower decoder of animations.
        animated = self.data[12:16] == b"VP8X" and self.data[20] & _ANIMATION
        return super().frame(index) if animated else imagecodecs.webp_decode(self.data)
