"""HEIC. libheif applies the file's own rotation, which the EXIF orientation only repeats."""

from typing import BinaryIO

import numpy as np
import pi_heif

from bpr_edge.files.decoders.boxes import check_complete
from bpr_edge.files.exif import read_exif
from bpr_edge.files.orientation import Orientation
from bpr_edge.files.page import Page
from bpr_edge.files.tones import flatten


class Heic:
    def __init__(self, stream: BinaryIO) -> None:
        self.data = stream.read()
        check_complete(self.data)
        images = self._open()
        # A viewer opens at the primary picture, wherever it is stored.
        self.order = sorted(range(len(images)), key=lambda index: index != images.primary_index)
        self.sizes = [(images[index].size[1], images[index].size[0]) for index in self.order]

    def page(self, index: int) -> Page:
        image = self._open()[
            self.order[index]
        ]  # Opened anew, because an open file keeps all that it decodes.
        orientation, dpi = read_exif(image.info["exif"])
        pixels = flatten(np.asarray(image), premultiplied=image.premultiplied_alpha)
        return Orientation().page(pixels, orientation.dpi(dpi))

    def _open(self) -> pi_heif.HeifFile:
        return pi_heif.open_heif(self.data, convert_hdr_to_8bit=False)
