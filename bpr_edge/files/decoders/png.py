"""PNG, by OpenCV's libpng.

Pillow keeps only 8 bits of 16-bit colour, and fills a short stream with black. imagecodecs corrupts the
interpreter's reference counts with each file that libpng refuses.
"""

import struct
from collections.abc import Iterator
from functools import cached_property
from io import BytesIO
from itertools import islice
from typing import TYPE_CHECKING, BinaryIO

import cv2
import numpy as np
from isal.isal_zlib import crc32

from bpr_edge.files.limits import MAX_PIECES, check_count
from bpr_edge.files.page import METRES_PER_INCH, CutOffError, Decoder, Page, Pixels, metric_dpi
from bpr_edge.files.png_chunks import SIGNATURE
from bpr_edge.files.viewing.exif import read_exif
from bpr_edge.files.viewing.tones import white_level

if TYPE_CHECKING:
    from PIL.Image import Image

_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_NEEDED_CHUNKS = (*_PIXEL_CHUNKS, b"acTL", b"fcTL", b"fdAT")
_GREY, _GREY_AND_ALPHA = 0, 4


class Png(Decoder):
    def __init__(self, stream: BinaryIO) -> None:
        self.data = stream.read()
        self.chunks = list(islice(_chunks(self.data), MAX_PIECES + 1))
        check_count(len(self.chunks), "chunks", MAX_PIECES)
        self.bodies = bodies = {name: chunk[8:-4] for name, chunk in reversed(self.chunks)}
        width, height, self.bits, self.colour_type = struct.unpack_from(">IIBB", bodies[b"IHDR"])
        self.orientation, self.dpi = read_exif(bytes(bodies.get(b"eXIf", b"")))
        if b"pHYs" in bodies:
            across, down, in_metres = struct.unpack_from(">II?", bodies[b"pHYs"])
            if in_metres:
                self.dpi = metric_dpi(across * METRES_PER_INCH, down * METRES_PER_INCH)
        names = [name for name, _ in self.chunks]
        before_pixels = names[: names.index(b"IDAT")]
        frames = names.count(b"fcTL") if before_pixels.count(b"acTL") == 1 else 0
        # A still image that comes before the animation is for viewers that cannot play it.
        self.hidden_frames = int(frames > 0 and b"fcTL" not in before_pixels)
        self.animated = frames + self.hidden_frames > 1
        self.sizes = [self.orientation.size(height, width)] * max(frames, 1)

    def page(self, index: int) -> Page:
        return self.orientation.page(self._frame(index) if self.animated else self._still(), self.dpi)

    def _still(self) -> Pixels:
        # Without the other chunks libpng has no profiles or texts to inflate, or to print warnings about.
        needed = b"".join([SIGNATURE, *(chunk for name, chunk in self.chunks if name in _PIXEL_CHUNKS)])
        return self._shown(cv2.imdecode(np.frombuffer(needed, np.uint8), cv2.IMREAD_UNCHANGED))

    def _frame(self, index: int) -> Pixels:
        from .pillow import shown_pixels

        if self.bits == 16:
            _, animation = cv2.imdecodeanimation(np.frombuffer(self.data, np.uint8), index, 1)
            return self._shown(animation.frames[0])
        if index + self.hidden_frames < self._animation.tell():
            del self._animation  # Pillow loses count of the frames when it rewinds.
        self._animation.seek(index + self.hidden_frames)
        return shown_pixels(self._animation)

    def _shown(self, decoded: Pixels | None) -> Pixels:
        if decoded is None:
            raise ValueError("its pixels do not fit its header")
        if decoded.ndim == 2:
            return self._without_key(decoded)
        if self.colour_type in (_GREY, _GREY_AND_ALPHA):
            return decoded[..., ::3]
        # Screenshots have an alpha channel that is opaque all over.
        if decoded.shape[2] == 4 and decoded[..., 3].min() == white_level(decoded.dtype):
            return cv2.cvtColor(decoded, cv2.COLOR_BGRA2RGB)
        order = cv2.COLOR_BGR2RGB if decoded.shape[2] == 3 else cv2.COLOR_BGRA2RGBA
        return cv2.cvtColor(decoded, order, dst=decoded)

    def _without_key(self, grey: Pixels) -> Pixels:
        """OpenCV overlooks the one level that a grey image may declare transparent."""
        if b"tRNS" not in self.bodies:
            return grey
        white = np.iinfo(grey.dtype).max
        largest = (1 << self.bits) - 1
        key = (int.from_bytes(self.bodies[b"tRNS"]) & largest) * (white // largest)
        return np.dstack([grey, (grey != key) * grey.dtype.type(white)])

    @cached_property
    def _animation(self) -> "Image":
        from PIL.PngImagePlugin import PngImageFile

        return PngImageFile(BytesIO(self.data))


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Each chunk's name, and the whole chunk with its length and checksum."""
    view, start, name = memoryview(data), len(SIGNATURE), b""
    while name != b"IEND":
        end = start + 12 + int.from_bytes(data[start : start + 4])
        if end > len(data):
            raise CutOffError
        name, chunk = data[start + 4 : start + 8], view[start:end]
        if crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:]):
            yield name, chunk
        elif name in _NEEDED_CHUNKS or not name.isalpha():
            raise ValueError("a checksum does not match")
        start = end
