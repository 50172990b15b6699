"""JPEG. libjpeg fills what it cannot read with grey and only warns, so its warnings are errors here."""

import math
import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from typing import BinaryIO

import simplejpeg

from bpr_edge.files.limits import MAX_PIECES, check_count
from bpr_edge.files.page import CutOffError, Decoder, ImageError, Page, Pixels, tagged_dpi
from bpr_edge.files.viewing.exif import is_from_camera, read_exif

_JFIF, _EXIF, _START_OF_SCAN = 0xE0, 0xE1, 0xDA
_FRAME_HEADERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_SEQUENTIAL_FRAMES, _ALL_COEFFICIENTS = (0xC0, 0xC1), b"\x00\x3f\x00"
_METADATA = range(0xE1, 0xEE)  # The segments at either end of this range say how colour is stored.
_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_END_OF_IMAGE = b"\xff\xd9"
# libjpeg's words for image data that is lost. Its other warnings are about quirks of cameras' headers.
_DATA_LOST = re.compile(r"premature end of data|bad \w+ code|instead of RST|Inconsistent progression")
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0xd([0-79])")
# Webcams pad their image data. Much more than this is left over only when decoding lost its way.
_MOST_PADDING_BYTES = 64
_ARITHMETIC_FRAMES = range(0xC9, 0xD0)
_MOST_PIXELS_PER_BYTE = 8 * 64  # Huffman coding spends at least a bit on each block of 64.


class Jpeg(Decoder):
    def __init__(self, stream: BinaryIO) -> None:
        self.data = stream.read()
        frame = exif = self.dpi = None
        for marker, start, end in _segments(self.data):
            if marker in _FRAME_HEADERS:
                frame = struct.unpack_from(">BHHB", self.data, start)
                self.coding = marker
            elif marker == _JFIF and self.data.startswith(b"JFIF\0", start):
                unit, across, down = struct.unpack_from(">BHH", self.data, start + 7)
                self.dpi = tagged_dpi(across, down, unit + 1)
            elif marker == _EXIF and exif is None and self.data.startswith(b"Exif\0", start):
                exif = self.data[start + 6 : end]
        self.scan_start = end
        if frame is None:
            raise ImageError("the JPEG file has no frame header")
        bits, height, width, self.channels = frame
        if bits != 8:
            raise ImageError(f"{bits}-bit JPEG is not supported; convert it to 16-bit PNG or TIFF")
        self.orientation, exif_dpi = read_exif(exif)
        self.dpi, self.is_from_camera = self.dpi or exif_dpi, is_from_camera(exif)
        self.sizes = [self.orientation.size(height, width)]

    def page(self, index: int) -> Page:
        too_short = math.prod(self.sizes[0]) > len(self.data) * _MOST_PIXELS_PER_BYTE
        if too_short and self.coding not in _ARITHMETIC_FRAMES:
            raise CutOffError  # libjpeg would first fill gigabytes with grey.
        page = self.orientation.page(self._decode(), self.dpi)
        return replace(page, dpi_from="camera") if self.is_from_camera else page

    def _decode(self) -> Pixels:
        try:
            return self._decode_strictly(self.data)
        except ValueError:
            # Only the first warning is reported, and one about the header would hide one about the image.
            tidied = self._tidied()
        try:
            return self._decode_strictly(tidied)
        except ValueError as warning:
            self._refuse_if_damaged(str(warning))
        # Pillow reads on after a harmless warning, and knows the rarer kinds of chroma subsampling.
        from PIL.JpegImagePlugin import JpegImageFile

        from .pillow import shown_pixels

        return shown_pixels(JpegImageFile(BytesIO(tidied)))

    def _decode_strictly(self, data: bytes) -> Pixels:
        grey = self.channels == 1
        pixels = simplejpeg.decode_jpeg(data, "GRAY" if grey else "RGB", strict=True)
        return pixels[..., 0] if grey else pixels

    def _tidied(self) -> bytes:
        """The file without the harmless faults that cameras write, such as stray bytes between segments."""
        parts, ending = [self.data[:2]], b""
        for marker, start, end in _segments(self.data):
            segment = bytearray(self.data[start - 4 : end])
            if marker == _JFIF and segment.startswith(b"JFIF\0", 4):
                segment[9] = 1
            elif marker == _START_OF_SCAN and self.coding in _SEQUENTIAL_FRAMES:
                segment[-3:] = _ALL_COEFFICIENTS
                # Some phones leave out the end marker. If one scan holds the whole image, libjpeg tells
                # whether anything else is missing, unless zeros stand in for it.
                if self.data[start] == self.channels and not self.data.endswith(b"\0\0"):
                    ending = _END_OF_IMAGE
            if marker not in _METADATA:
                parts.append(bytes(segment))
        return b"".join([*parts, self.data[self.scan_start :], ending])

    def _refuse_if_damaged(self, warning: str) -> None:
        end = self.data.find(_END_OF_IMAGE, self.scan_start)
        if end < 0 or "Premature end of JPEG" in warning:
            raise CutOffError
        unread = int(left_over[1]) if (left_over := _LEFT_OVER.search(warning)) else 0
        if left_over and left_over[2] == "9":  # Zeros up to a block's size may come before the end marker.
            unread = len(self.data[end - unread : end].strip(b"\0\xff"))
        if _DATA_LOST.search(warning) or unread > _MOST_PADDING_BYTES:
            raise ValueError(warning)


def _segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """The marker, start and end of each segment up to the image data."""
    end, count = 2, 0
    while found := _SEGMENT.search(data, end):
        check_count(count := count + 1, "segments", MAX_PIECES)
        marker, end = found[1][0], found.start(2) + max(2, int.from_bytes(found[2]))
        if end > len(data):
            break
        yield marker, found.end(), end
        if marker == _START_OF_SCAN:
            return
    raise CutOffError
