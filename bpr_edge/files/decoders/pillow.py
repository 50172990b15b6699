"""BMP and WebP, and the base of every decoder that leaves headers and frames to Pillow.

Plugins are called directly. `Image.open` would guess the format again and apply a size limit of its own.
"""

from io import BytesIO
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL import Image, ImageFile

from bpr_edge.files.exif import read_exif
from bpr_edge.files.page import CutOffError, Page, Pixels, stated_dpi
from bpr_edge.files.tones import cmyk_to_rgb, flatten, look_up

_WEBP_ANIMATION = 2


class PillowDecoder:
    """A file whose frames all have the size of the first."""

    def __init__(self, image: ImageFile.ImageFile) -> None:
        self.image = image
        self.orientation, exif_dpi = read_exif(image.info.get("exif"))
        self.dpi = stated_dpi(*image.info["dpi"]) if "dpi" in image.info else exif_dpi
        self.sizes = [self.orientation.size(image.height, image.width)] * self.count_frames()

    def count_frames(self) -> int:
        return int(getattr(self.image, "n_frames", 1))

    def page(self, index: int) -> Page:
        return self.orientation.page(self.frame(index), self.dpi)

    def frame(self, index: int) -> Pixels:
        self.image.seek(index)
        return shown_pixels(self.image)


class Bmp(PillowDecoder):
    def __init__(self, stream: BinaryIO) -> None:
        from PIL.BmpImagePlugin import BmpImageFile

        self.stream = stream
        super().__init__(BmpImageFile(stream))
        self.tile = self.image.tile[0]

    def frame(self, index: int) -> Pixels:
        match self.tile:
            # The common kind is plain samples, which Pillow would copy three times over.
            case "raw", _, offset, ("BGR", stride, direction):
                import cv2

                self.stream.seek(offset)
                width, height = self.image.size
                samples = self.stream.read(stride * height)
                if len(samples) < stride * (height - 1) + 3 * width:
                    raise CutOffError
                stored = np.ndarray((height, width, 3), np.uint8, samples, strides=(stride, 3, 1))
                rgb = cv2.cvtColor(stored, cv2.COLOR_BGR2RGB)
                return cv2.flip(rgb, 0, rgb) if direction < 0 else rgb
        return super().frame(index)


class WebP(PillowDecoder):
    def __init__(self, stream: BinaryIO) -> None:
        from PIL.WebPImagePlugin import WebPImageFile

        declared = 8 + int.from_bytes(stream.read(8)[4:], "little")
        if stream.seek(0, 2) < declared:
            raise CutOffError
        stream.seek(0)
        self.data = stream.read()
        super().__init__(WebPImageFile(BytesIO(self.data)))

    def frame(self, index: int) -> Pixels:
        # Pillow sends even a still picture through libwebp's slower decoder of animations.
        animated = self.data[12:16] == b"VP8X" and self.data[20] & _WEBP_ANIMATION
        return super().frame(index) if animated else flatten(imagecodecs.webp_decode(self.data))


def shown_pixels(image: Image.Image) -> Pixels:
    """Decode the current frame to grey or RGB."""
    image.load()
    if image.mode == "CMYK":
        return cmyk_to_rgb(np.asarray(image))
    if image.mode == "I;16":
        return np.asarray(image)
    if image.has_transparency_data:
        return flatten(np.asarray(image.convert("LA" if image.mode in ("1", "L", "LA") else "RGBA")))
    if image.mode == "P":
        return look_up(np.asarray(image), np.array(image.getpalette(), np.uint8).reshape(-1, 3))
    plain = "L" if image.mode in ("1", "L") else "RGB"
    return np.asarray(image if image.mode == plain else image.convert(plain))
