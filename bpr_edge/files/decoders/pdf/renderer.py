"""The process in which PDFium runs, under limits on time and memory. It loads nothing that it does not need.

Messages are pickles. It is sent a method's name and arguments, and answers ("done", value) or
("failed", cause). Meanwhile it asks ("read", (start, length)) for pieces of the file.
"""

import io
import math
import os
import pickle
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray
from pypdfium2 import raw

from .layout import Layout, Size

# What any page may take, besides what its pixels need.
_SECONDS, _BYTES = 20, 1_000_000_000
_SECONDS_PER_BYTE = 1e-7
_KEPT_BYTES = 64 << 20  # PDFium keeps all that it has read, so it is given the file anew after this much.
_IMAGE_BYTES, _CANVAS_BYTES = 8, 4  # For each pixel. PDFium keeps a decoded image and a converted one.


class _File(io.RawIOBase):
    """The other process's file."""

    def __init__(self, length: int) -> None:
        self.length, self.place, self.taken = length, 0, 0

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = 0) -> int:
        self.place = offset + (0, self.place, self.length)[whence]
        return self.place

    def readinto(self, buffer: Any) -> int:
        _send("read", (self.place, len(buffer)))
        count = len(data := pickle.load(sys.stdin.buffer))
        buffer[:count], self.place, self.taken = data, self.place + count, self.taken + count
        return count


class Renderer:
    document: pdfium.PdfDocument | None = None

    def open(self, length: int, masks: dict[Size, Size]) -> int | None:
        """The number of pages, or None if it needs a password."""
        self.close()
        _limit(0)
        self.file, self.masks = _File(length), masks
        try:
            self.document = pdfium.PdfDocument(io.BufferedReader(self.file))
        except pdfium.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                return None
            raise
        self.file.taken = 0
        return len(self.document)

    def close(self) -> None:
        if self.document is not None:
            self.document.close()
            self.document = None

    def measure(self, index: int) -> tuple[Size, int]:
        """A page's size, and the memory in which it is drawn."""
        with self._page(index, 0) as (_, layout):
            stored = sum(math.prod(placed.size) for placed in layout.images)
            return layout.size, stored * _IMAGE_BYTES + math.prod(layout.size) * _CANVAS_BYTES

    def draw(self, index: int, need: int) -> tuple[NDArray[np.uint8], list[float], list[tuple]]:
        """A page's pixels and resolution, and the filters, data and pixel count of each image on it."""
        with self._page(index, 2 * need) as (page, layout):
            pixels, images = _drawn(page, layout), [placed.image for placed in layout.images]
            if (pixels[::8] == 255).all():  # Too slow to do without a reason.
                for image in images:
                    if not (bitmap := raw.FPDFImageObj_GetBitmap(image)):
                        raise ValueError("an image in it cannot be decoded")
                    raw.FPDFBitmap_Destroy(bitmap)
            coded = [
                (one.get_filters(), bytes(one.get_data()), math.prod(one.get_px_size())) for one in images
            ]
        return _grey_if_colourless(pixels), layout.dpi, coded

    @contextmanager
    def _page(self, index: int, need: int) -> Iterator[tuple[pdfium.PdfPage, Layout]]:
        if self.file.taken > _KEPT_BYTES:
            self.open(self.file.length, self.masks)
        assert self.document is not None
        _limit(need + 2 * self.file.length)
        with closing(self.document[index]) as page:
            yield page, Layout(page, self.masks)


def _drawn(page: pdfium.PdfPage, layout: Layout) -> NDArray[np.uint8]:
    height, width = layout.size
    pixels = np.full((height, width, 3), 255, np.uint8)
    canvas = raw.FPDFBitmap_CreateEx(width, height, raw.FPDFBitmap_BGR, pixels.ctypes.data, 3 * width)
    if not canvas:
        raise MemoryError
    layout.snap_images()
    matrix, clip = raw.FS_MATRIX(*layout.grid[:2].T.flat), raw.FS_RECTF(0, 0, width, height)
    flags = raw.FPDF_ANNOT | raw.FPDF_REVERSE_BYTE_ORDER
    raw.FPDF_RenderPageBitmapWithMatrix(canvas, page, matrix, clip, flags)
    raw.FPDFBitmap_Destroy(canvas)
    return pixels


def _grey_if_colourless(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    is_grey = all((part[..., 0] == part[..., other]).all() for part in (rgb[::16], rgb) for other in (1, 2))
    return rgb[..., 0].copy() if is_grey else rgb


def _limit(need: int) -> None:
    """The system ends this process if the work that follows takes too much."""
    if sys.platform == "win32":
        return
    import resource

    seconds = math.ceil(time.process_time() + _SECONDS + need * _SECONDS_PER_BYTE)
    limits = {resource.RLIMIT_CPU: seconds, resource.RLIMIT_DATA: _BYTES + need, resource.RLIMIT_CORE: 0}
    for kind, wanted in limits.items():
        most = resource.getrlimit(kind)[1]
        with suppress(ValueError, OSError):  # macOS may refuse a limit on memory.
            resource.setrlimit(kind, (wanted if most == resource.RLIM_INFINITY else min(wanted, most), most))


def _send(kind: str, value: object) -> None:
    pickle.dump((kind, value), sys.stdout.buffer, protocol=5)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    renderer = Renderer()
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        method, arguments = pickle.load(sys.stdin.buffer)
        try:
            _send("done", getattr(renderer, method)(*arguments))
        except MemoryError:
            os.abort()  # As PDFium does.
        except Exception as error:
            _send("failed", str(error))
