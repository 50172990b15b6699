"""HEIC. libheif applies the file's own rotation, which the EXIF orientation only repeats."""

import re
from typing import BinaryIO

import numpy as np
import pi_heif

from bpr_edge.files.page import Decoder, Page
from bpr_edge.files.viewing.exif import read_exif
from bpr_edge.files.viewing.orientation import Orientation
from bpr_edge.files.viewing.tones import to_full_range

from .boxes import boxes, check_complete

# An item's type with, for "mime", its name and content type; and the type of an auxiliary image.
_LABEL = re.compile(
    rb"infe(?:[\0-\2].{7}|.{10})(mime[^\0]*\0[^\0]*|....)|auxC....([^\0]*)",
    re.DOTALL,
)


class Heic(Decoder):
    def __init__(self, stream: BinaryIO) -> None:
        self.data = stream.read()
        check_complete(self.data)
        _check_labels(self.data)
        images = self._open()
        # A viewer opens at the primary image, wherever it is stored.
        self.order = sorted(range(len(images)), key=lambda index: index != images.primary_index)
        self.sizes = [(images[index].size[1], images[index].size[0]) for index in self.order]

    def page(self, index: int) -> Page:
        # Opened anew, because an open file keeps all that it decodes.
        image = self._open()[self.order[index]]
        orientation, dpi = read_exif(image.info["exif"])
        samples = np.asarray(image)
        if samples.itemsize > 1:
            samples = to_full_range(samples, (1 << image.info["bit_depth"]) - 1)
        return Orientation().page(samples, orientation.dpi(dpi), premultiplied=image.premultiplied_alpha)

    def _open(self) -> pi_heif.HeifFile:
        # Its own widening is a shift, which leaves white short of full scale and opaque a little clear.
        return pi_heif.open_heif(self.data, convert_hdr_to_8bit=False, hdr_to_16bit=False)


def _check_labels(data: bytes) -> None:
    """pi-heif 1.4 brings the whole process down when one of these is not valid UTF-8."""
    for name, start, end in boxes(data):
        if name in (b"meta", b"moov"):
            for label in _LABEL.finditer(data, start, end):
                (label[1] or label[2]).decode()
