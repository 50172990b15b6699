"""PDF pages as a viewer shows them. PDFium hides damage, so that is looked for here."""

import math
import os
import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from io import BytesIO
from typing import BinaryIO

import cv2
import numpy as np
import pypdfium2 as pdfium
from isal import isal_zlib
from pypdfium2 import raw

from bpr_edge.files.decoders.jpeg import Jpeg
from bpr_edge.files.limits import check_count
from bpr_edge.files.page import POINTS_PER_INCH, CutOffError, Decoder, ImageError, Load, Page, Pixels

from .layout import Layout
from .masks import mask_sizes

# PDFium allows one call at a time in a process. Its objects are closed under this too, and never collected.
_PDFIUM = threading.RLock()
_TAIL_BYTES = _BLOCK_BYTES = 1 << 20
_OBJECT = re.compile(rb"\d\s+\d+\s+obj\b")
_JPX_SIZE, _LONGEST_JPEG = re.compile(rb"\xff\x4f\xff\x51.{4}(.{4})(.{4})", re.DOTALL), 65500
_LOCKED = (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
_IMAGE_BYTES, _CANVAS_BYTES = 8, 4  # For each pixel. PDFium keeps a decoded image and a converted one.


class Pdf(Decoder):
    def __init__(self, stream: BinaryIO) -> None:
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - _TAIL_BYTES))
        _, ending, after = stream.read().rpartition(b"%%EOF")
        if not ending or _OBJECT.search(after):
            raise CutOffError
        self.masks = mask_sizes(stream)
        try:
            with _PDFIUM:
                self.document = pdfium.PdfDocument(stream)
                count = len(self.document)
        except pdfium.PdfiumError as error:
            if error.err_code in _LOCKED:
                raise ImageError(
                    "the PDF needs a password; remove it, as with: qpdf --decrypt --password=WORD IN OUT"
                ) from None
            raise
        self.sizes, self.loads = [], []
        try:
            check_count(count)
            for index in range(count):
                with self._opened(index) as (_, layout):
                    stored = sum(math.prod(placed.size) for placed in layout.images) * _IMAGE_BYTES
                self.sizes.append(layout.size)
                self.loads.append(Load(decoded_bytes=stored + math.prod(layout.size) * _CANVAS_BYTES))
        except BaseException:
            self.close()
            raise

    def load(self, index: int) -> Load:
        return self.loads[index]

    def page(self, index: int) -> Page:
        with self._opened(index) as (page, layout):
            for placed in layout.images:
                _check(placed.image)
            pixels = _drawn(page, layout)
            if (pixels[::8] == 255).all():  # Other codings are too slow to decode twice without a reason.
                for placed in layout.images:
                    placed.image.get_bitmap().close()
        # The resolution that gives the page's own size again.
        across, down = np.round(layout.size[::-1] / layout.points * POINTS_PER_INCH, 4).tolist()
        return Page(_grey_if_colourless(pixels), (across, down))

    def close(self) -> None:
        with _PDFIUM:
            self.document.close()

    @contextmanager
    def _opened(self, index: int) -> Iterator[tuple[pdfium.PdfPage, Layout]]:
        with _PDFIUM, closing(self.document[index]) as page:
            yield page, Layout(page, self.masks)


def _drawn(page: pdfium.PdfPage, layout: Layout) -> Pixels:
    height, width = layout.size
    pixels = np.full((height, width, 3), 255, np.uint8)
    canvas = raw.FPDFBitmap_CreateEx(width, height, raw.FPDFBitmap_BGR, pixels.ctypes.data, 3 * width)
    if not canvas:
        raise MemoryError
    layout.snap_images()
    matrix, clip = raw.FS_MATRIX(*layout.grid[:2].T.flat), raw.FS_RECTF(0, 0, width, height)
    raw.FPDF_RenderPageBitmapWithMatrix(canvas, page, matrix, clip, raw.FPDF_ANNOT)
    raw.FPDFBitmap_Destroy(canvas)
    return pixels


def _grey_if_colourless(bgr: Pixels) -> Pixels:
    if not (bgr[::16, ::4, 0] != bgr[::16, ::4, 2]).any():
        blue, green, red = cv2.split(bgr)
        if np.array_equal(blue, green) and np.array_equal(blue, red):
            return blue
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB, dst=bgr)


def _check(image: pdfium.PdfImage) -> None:
    """Raise if an image is larger than its dictionary says, or is damaged and its coding can tell."""
    filters, data, (width, height) = image.get_filters(), bytes(image.get_data()), image.get_px_size()
    if filters[:1] == ["FlateDecode"]:
        inflater = isal_zlib.decompressobj()
        for _ in range(1 + width * height * _IMAGE_BYTES // _BLOCK_BYTES):
            inflater.decompress(data, _BLOCK_BYTES)
            data = inflater.unconsumed_tail
    elif filters == ["JPXDecode"] and (header := _JPX_SIZE.search(data)):
        _check_pixels(int.from_bytes(header[1]) * int.from_bytes(header[2]), width * height)
    elif filters == ["DCTDecode"]:
        try:
            jpeg = Jpeg(BytesIO(data))
            # A sheet feeder does not know the height as it begins. PDFium then takes the dictionary's.
            if 0 < min(jpeg.sizes[0]) <= max(jpeg.sizes[0]) <= _LONGEST_JPEG:
                _check_pixels(math.prod(jpeg.sizes[0]), width * height)
            if math.prod(jpeg.sizes[0]) == width * height:
                jpeg.page(0)
        except CutOffError:
            raise ValueError("a JPEG in it ends early") from None


def _check_pixels(coded: int, stated: int) -> None:
    if coded > 2 * stated + _BLOCK_BYTES:
        raise ValueError("an image in it is larger than it says")
