"""PDF pages as a viewer shows them. PDFium hides damage, so that is looked for here."""

import math
import os
import re
import threading
from io import BytesIO
from typing import Any, BinaryIO

from isal import isal_zlib

from bpr_edge.files.decoders.jpeg import Jpeg
from bpr_edge.files.limits import check_count
from bpr_edge.files.page import CutOffError, Decoder, ImageError, Load, Page
from bpr_edge.kernels.bands import available_cores

from .masks import mask_sizes
from .processes import Process

_TAIL_BYTES = _BLOCK_BYTES = 1 << 20
_OBJECT = re.compile(rb"\d\s+\d+\s+obj\b")
_MOST_PIXEL_BYTES = 9  # Four inks of 16 bits, and a row's filter.
# A server opens every upload that waits in its queue, and each must not have a process of its own.
_LISTING = threading.Semaphore(available_cores())


class Pdf(Decoder):
    process: Process | None = None

    def __init__(self, stream: BinaryIO) -> None:
        self.stream, self.length = stream, stream.seek(0, os.SEEK_END)
        stream.seek(max(0, self.length - _TAIL_BYTES))
        _, ending, after = stream.read().rpartition(b"%%EOF")
        if not ending or _OBJECT.search(after):
            raise CutOffError
        self.masks = mask_sizes(stream)
        with _LISTING:
            try:
                if (count := self._open()) is None:
                    raise ImageError(
                        "the PDF needs a password; remove it, as with: qpdf --decrypt --password=WORD IN OUT"
                    )
                check_count(count)
                measured = [self._call("measure", index) for index in range(count)]
            finally:
                self.close()
        self.sizes, self.needs = [size for size, _ in measured], [need for _, need in measured]

    def load(self, index: int) -> Load:
        return Load(decoded_bytes=self.needs[index])

    def page(self, index: int) -> Page:
        pixels, (across, down), images = self._call("draw", index, self.needs[index])
        for image in images:
            _check(*image)
        return Page(pixels, (across, down))

    def close(self) -> None:
        process, self.process = self.process, None
        if process:
            process.give_back()

    def _open(self) -> int | None:
        self.process = Process.take()
        return self._call("open", self.length, self.masks)

    def _call(self, method: str, *arguments: object) -> Any:
        if self.process is None or self.process.child.returncode is not None:
            self._open()
        assert self.process
        return self.process.call(self.stream, method, *arguments)


def _check(filters: list[str], data: bytes, pixels: int) -> None:
    """Raise if an image is damaged, where its coding can tell."""
    if filters[:1] == ["FlateDecode"]:
        inflater = isal_zlib.decompressobj()
        for _ in range(1 + pixels * _MOST_PIXEL_BYTES // _BLOCK_BYTES):
            inflater.decompress(data, _BLOCK_BYTES)
            data = inflater.unconsumed_tail
    elif filters == ["DCTDecode"]:
        try:
            jpeg = Jpeg(BytesIO(data))
            if math.prod(jpeg.sizes[0]) == pixels:  # A sheet feeder may not know the height as it begins.
                jpeg.page(0)
        except CutOffError:
            raise ValueError("a JPEG in it ends early") from None
