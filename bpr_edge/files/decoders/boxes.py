"""The container of nested boxes that AVIF, HEIC, JPEG 2000 and MP4 share."""

import os
from collections.abc import Iterator
from io import BytesIO
from typing import BinaryIO

from bpr_edge.files.limits import MAX_PIECES, check_count
from bpr_edge.files.page import CutOffError

_ESSENTIAL = (b"ftyp", b"meta", b"moov", b"moof", b"mdat")


def boxes(content: bytes | BinaryIO) -> Iterator[tuple[bytes, int, int]]:
    """The name of each outermost box, and where its content starts and ends."""
    stream = BytesIO(content) if isinstance(content, bytes) else content
    length, at, count = stream.seek(0, os.SEEK_END), 0, 0
    while at < length:
        check_count(count := count + 1, "boxes", MAX_PIECES)
        stream.seek(at)
        head = stream.read(16)
        if not (name := head[4:8]).rstrip().isalnum():
            return
        size, header = int.from_bytes(head[:4]), 8
        if size == 1:
            size, header = int.from_bytes(head[8:]), 16
        end = at + size if size >= header else length
        yield name, at + header, end
        at = end


def check_complete(content: bytes | BinaryIO) -> None:
    """Refuse a file that ends inside its headers or image data. Phones append other things after those."""
    length = len(content) if isinstance(content, bytes) else content.seek(0, os.SEEK_END)
    if any(end > length and name in _ESSENTIAL for name, _, end in boxes(content)):
        raise CutOffError
