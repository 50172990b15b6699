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

Footer = Callable[[bytes], bytes]

# How each kind of file ends around its stamp.
FOOTERS: dict[str, Footer] = {
    "bare": lambda stamp: stamp,  # For files that state their own length, so that readers stop before it.
    "png": lambda stamp: png_chunk(b"tEXt", b"Software\0" + stamp) + png_chunk(b"IEND", b""),
    "jpeg": lambda stamp: b"\xff\xfe" + struct.pack(">H", 2 + len(stamp)) + stamp + b"\xff\xd9",
    "svg": lambda stamp: b"<!-- " + stamp + b" -->\n</svg>\n",
    "html": lambda stamp: b"\n<!-- " + stamp + b" -->\n",
    "pdf": lambda stamp: b"%" + stamp + b"\n",
    "dxf": lambda stamp: b"999\n" + stamp + b"\n  0\nEOF\n",
    "json": lambda stamp: b',"stamp":"' + stamp + b'"}\n',
    # Each container's own kind of padding.
    "mp4": lambda stamp: struct.pack(">I", 8 + len(stamp)) + b"free" + stamp,
    "avi": lambda stamp: b"JUNK" + struct.pack("<I", len(stamp)) + stamp,
    "mkv": lambda stamp: bytes([0xEC, 0x80 | len(stamp)]) + stamp,
}
RESULT, PAGE = b"result", b"page"  # A page is one of the numbered files of a result.

_STAMP = re.compile(rb"bpr-edge (result|page) ([0-9a-f]{16})")
_FOOTER_BYTES = 80  # At most.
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


def add_stamp(stream: BinaryIO, footer: Footer, kind: bytes = RESULT) -> None:
    """End a file, open for reading and writing, with `footer(stamp)`."""
    prefix = b"bpr-edge %s " % kind
    opening = footer(prefix + b"0" * 16).partition(prefix)[0]
    stream.seek(0, os.SEEK_END)
    stream.write(opening)
    stream.write(footer(prefix + checksum(stream).encode())[len(opening) :])


def stamp_of(stream: BinaryIO) -> bytes | None:
    """`RESULT` or `PAGE`, if a file is just as it was written. Nothing may follow the stamp's footer."""
    start = stream.seek(max(0, stream.seek(0, os.SEEK_END) - _FOOTER_BYTES))
    ending = stream.read(_FOOTER_BYTES)
    found = _STAMP.search(ending)
    if not found or not any(ending.endswith(footer(found[0])) for footer in FOOTERS.values()):
        return None
    return found[1] if checksum(stream, start + found.start()) == found[2].decode() else None


def is_stamped(stream: BinaryIO) -> bool:
    return stamp_of(stream) is not None
