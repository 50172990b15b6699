"""PNG. Pillow keeps only 8 bits of 16-bit colour, so libpng decodes all but 8-bit animations."""

import struct
from collections.abc import Iterator
from functools import cached_property
from io import BytesIO
from typing import TYPE_CHECKING, BinaryIO

import imagecodecs

from bpr_edge.files.exif import read_exif
from bpr_edge.files.page import CM_PER_INCH, CutOffError, Page, Pixels, stated_dpi
from bpr_edge.files.tones import flatten

if TYPE_CHECKING:
    from PIL.Image import Image

SIGNATURE = b"\x89PNG\r\n\x1a\n"
METRES_PER_INCH = CM_PER_INCH / 100
_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")


class Png:
    def __init__(self, stream: BinaryIO) -> None:
        self.data = stream.read()
        self.chunks = list(_chunks(self.data))
        bodies = {name: chunk[8:-4] for name, chunk in reversed(self.chunks)}
        width, height, self.bits = struct.unpack_from(">IIB", bodies[b"IHDR"])
        self.orientation, self.dpi = read_exif(bytes(bodies.get(b"eXIf", b"")))
        if b"pHYs" in bodies:
            across, down, in_metres = struct.unpack_from(">II?", bodies[b"pHYs"])
            self.dpi = stated_dpi(_per_inch(across), _per_inch(down)) if in_metres else self.dpi
        names = [name for name, _ in self.chunks]
        frames = names.count(b"fcTL") if b"acTL" in bodies else 0
        # A still picture that comes before the animation is for viewers that cannot play it.
        self.hidden_frames = int(frames > 0 and names.index(b"IDAT") < names.index(b"fcTL"))
        self.animated = frames > 1 or self.hidden_frames > 0
        self.sizes = [self.orientation.size(height, width)] * max(frames, 1)

    def page(self, index: int) -> Page:
        return self.orientation.page(self._frame(index) if self.animated else self._still(), self.dpi)

    def _still(self) -> Pixels:
        # Without the other chunks libpng has no profiles or texts to inflate, or to print warnings about.
        needed = b"".join([SIGNATURE, *(chunk for name, chunk in self.chunks if name in _PIXEL_CHUNKS)])
        return flatten(imagecodecs.png_decode(needed))

    def _frame(self, index: int) -> Pixels:
        from bpr_edge.files.decoders.pillow import shown_pixels

        if self.bits == 16:
            return flatten(imagecodecs.apng_decode(self.data, index=index))
        if index + self.hidden_frames < self._animation.tell():
            del self._animation  # Pillow loses count of the frames when it rewinds.
        self._animation.seek(index + self.hidden_frames)
        return shown_pixels(self._animation)

    @cached_property
    def _animation(self) -> "Image":
        from PIL.PngImagePlugin import PngImageFile

        return PngImageFile(BytesIO(self.data))


def _per_inch(per_metre: int) -> float:
    """PNG counts whole pixels a metre, so 300 DPI is stored as 299.9994. Give back what was meant."""
    dpi = per_metre * METRES_PER_INCH
    return round(dpi) if abs(dpi - round(dpi)) < METRES_PER_INCH else dpi


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Each chunk's name, and the whole chunk with its length and checksum."""
    view, start, name = memoryview(data), len(SIGNATURE), b""
    while name != b"IEND":
        end = start + 12 + int.from_bytes(data[start : start + 4])
        if end > len(data):
            raise CutOffError
        name = data[start + 4 : start + 8]
        yield name, view[start:end]
        start = end
