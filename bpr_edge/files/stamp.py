"""The stamp that ends a result: a checksum of all that comes before it.

It tells a result from anybody else's file wherever the result is moved, and stops matching once it is edited.
"""

import os
import re
import struct
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import xxhash

from .png_chunks import png_chunk

_PREFIX = b"bpr-edge result "
_STAMP = re.compile(re.escape(_PREFIX) + rb"([0-9a-f]{16})")
_BLANK = _PREFIX + b"0" * 16
_FOOTER_BYTES = 64  # From the stamp's first byte to the end of the file, at most.
_READ_BYTES = 1 << 20


def checksum(stream: BinaryIO, length: int | None = None) -> str:
    """The 64-bit XXH3 hash of a file, or of its first `length` bytes."""
    left = stream.seek(0, os.SEEK_END) if length is None else length
    stream.seek(0)
    digest = xxhash.xxh3_64()
    while left and (block := stream.read(min(left, _READ_BYTES))):
        digest.update(block)
        left -= len(block)
    return digest.hexdigest()


def file_checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return checksum(stream)


def add_stamp(stream: BinaryIO, footer: Callable[[bytes], bytes]) -> None:
    """End a file, open for reading and writing, with `footer(stamp)`."""
    opening = footer(_BLANK).partition(_BLANK)[0]
    stream.seek(0, os.SEEK_END)
    stream.write(opening)
    stream.write(footer(_PREFIX + checksum(stream).encode())[len(opening) :])


def is_stamped(stream: BinaryIO) -> bool:
    """Whether a file is a result, just as it was written."""
    start = stream.seek(max(0, stream.seek(0, os.SEEK_END) - _FOOTER_BYTES))
    found = _STAMP.search(stream.read(_FOOTER_BYTES))
    return found is not None and checksum(stream, start + found.start()) == found[1].decode()


def bare_footer(stamp: bytes) -> bytes:
    """For files that state their own length, so that readers never come to what follows."""
    return stamp


def jpeg_footer(stamp: bytes) -> bytes:
    """A comment, and the marker that ends the image."""
    return b"\xff\xfe" + struct.pack(">H", 2 + len(stamp)) + stamp + b"\xff\xd9"


def png_footer(stamp: bytes) -> bytes:
    return png_chunk(b"tEXt", b"Software\0" + stamp) + png_chunk(b"IEND", b"")
