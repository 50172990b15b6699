"""One strip or tile through libtiff, which is quicker at LZW and Group 4 and notices damage in both."""

import struct

import imagecodecs

from bpr_edge.files.page import Pixels

_ENTRY, _LONG, _HEADER_BYTES = struct.Struct("<HHII"), 4, 8


def decode_segment(
    data: bytes, compression: int, fill_order: int, shape: tuple[int, int], bits: int
) -> Pixels:
    """libtiff opens only files, so the segment becomes one: a grey image of this shape and depth."""
    tags = {256: shape[1], 257: shape[0], 258: bits, 259: compression, 262: 1, 266: fill_order}
    tags |= {273: _HEADER_BYTES, 278: shape[0], 279: len(data)}
    header = b"II*\0" + struct.pack("<I", _HEADER_BYTES + len(data))
    entries = (_ENTRY.pack(code, _LONG, 1, value) for code, value in tags.items())
    file = b"".join([header, data, struct.pack("<H", len(tags)), *entries, bytes(4)])
    return imagecodecs.tiff_decode(file).reshape(shape)
