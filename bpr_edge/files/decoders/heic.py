"""HEIC. libheif applies the file's own rotation, which the EXIF orientation only repeats."""

import re
from typing import BinaryIO

import numpy as np
import pi_heif

from bpr_edge.files.exif import read_exif
from bpr_edge.files.orientation import Orientation
from bpr_edge.files.page import Page
from bpr_edge.files.tones import flatten

from .boxes import boxes, check_complete

# An item's type with, for "mime", its name and content type; and the type of an auxiliary image.
_LABEL = re.compile(
    rb"infe(?:[\0-\2].{7}|.{10})(mime[^\0]*\0[^\0]*|....)|auxC....([^\0]*)",
    re.DOTALL,
)


class Heic:
    def __init__(self, stream: BinaryIO) -> None:
        self.data = stream.read()
        check_complete(self.data)
        _check_labels(self.data)
        images = self._open()
        # A viewer opens at the primary image, wherever it is stored.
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


def _check_labels(data: bytes) -> None:
    """pi-heif 1.4 brings the whole process down when one of these is not valid UTF-8."""
    for name, start, end in boxes(data):
        if name in (b"meta", b"moov"):
            for label in _LABEL.finditer(data, start, end):
                (label[1] or label[2]).decode()
