"""JPEG 2000. Pillow keeps only 8 bits of deep colour, so OpenJPEG is asked for deep samples directly."""

import struct
from io import BytesIO
from typing import BinaryIO

import imagecodecs
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

from bpr_edge.files.page import CutOffError, Pixels
from bpr_edge.files.tones import cmyk_to_rgb, flatten, to_full_range

from .pillow import PillowDecoder

_START_OF_CODESTREAM, _END_OF_CODESTREAM = b"\xff\x4f\xff\x51", b"\xff\xd9"
_EXTENT_AT, _FIRST_DEPTH_AT = 8, 42


class Jpeg2000(PillowDecoder):
    def __init__(self, stream: BinaryIO) -> None:
        self.data = stream.read()
        start = self.data.find(_START_OF_CODESTREAM)
        if start < 0 or self.data.rfind(_END_OF_CODESTREAM) < start + _FIRST_DEPTH_AT:
            raise CutOffError
        self.bits = (self.data[start + _FIRST_DEPTH_AT] & 0x7F) + 1
        super().__init__(Jpeg2KImageFile(BytesIO(self.data)))
        # The box that Pillow reads the size from need not agree with the codestream that is decoded.
        right, bottom, left, top = struct.unpack_from(">4I", self.data, start + _EXTENT_AT)
        if (right - left, bottom - top) != self.image.size:
            raise ValueError("its two headers give different sizes")

    def frame(self, index: int) -> Pixels:
        if self.bits <= 8:
            return super().frame(index)
        samples = imagecodecs.jpeg2k_decode(self.data)
        if samples.dtype.kind == "u":
            samples = to_full_range(samples, (1 << self.bits) - 1)
        return cmyk_to_rgb(samples) if self.image.mode == "CMYK" else flatten(samples)
