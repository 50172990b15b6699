"""The base of every decoder that leaves headers and frames to Pillow.

Plugins are called directly. `Image.open` would guess the format again and apply a size limit of its own.
"""

import numpy as np
from PIL import Image, ImageFile

from bpr_edge.files.page import Decoder, Page, Pixels, metric_dpi
from bpr_edge.files.viewing.exif import read_exif
from bpr_edge.files.viewing.tones import cmyk_to_rgb, look_up


class PillowDecoder(Decoder):
    """A file whose frames all have the size of the first."""

    def __init__(self, image: ImageFile.ImageFile) -> None:
        self.image = image
        self.orientation, exif_dpi = read_exif(image.info.get("exif"))
        self.dpi = metric_dpi(*image.info["dpi"]) if "dpi" in image.info else exif_dpi
        self.sizes = [self.orientation.size(image.height, image.width)] * self.count_frames()

    def count_frames(self) -> int:
        return int(getattr(self.image, "n_frames", 1))

    def page(self, index: int) -> Page:
        return self.orientation.page(self.frame(index), self.dpi)

    def frame(self, index: int) -> Pixels:
        self.image.seek(index)
        return shown_pixels(self.image)


def shown_pixels(image: Image.Image) -> Pixels:
    """Decode the current frame to grey or RGB, which may end in alpha."""
    image.load()
    if image.mode == "CMYK":
        return cmyk_to_rgb(np.asarray(image))
    if image.mode == "I;16":
        return np.asarray(image)
    if image.has_transparency_data:
        return np.asarray(image.convert("LA" if image.mode in ("1", "L", "LA") else "RGBA"))
    if image.mode == "P":
        return look_up(np.asarray(image), np.array(image.getpalette(), np.uint8).reshape(-1, 3))
    plain = "L" if image.mode in ("1", "L") else "RGB"
    return np.asarray(image if image.mode == plain else image.convert(plain))
