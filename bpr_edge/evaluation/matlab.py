"""Cells, structs and numbers from a MATLAB level 5 file.

SciPy's reader trusts the type codes in a file, and one damaged byte can crash the process. Truth files
are uploaded to the server, so this reader checks everything that it uses.
"""

import math
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

HEADER_BYTES = 128
MAX_UNPACKED_BYTES = 1 << 29  # A BSDS file unpacks to 3 MB.
MAX_DEPTH = 4
MAX_ELEMENTS = 4096  # In one cell or struct.

_MATRIX, _COMPRESSED = 14, 15
_NUMBER_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_CELL, _STRUCT, _NUMBER_CLASSES = 1, 2, range(6, 16)

Element = tuple[int, memoryview]


def read_variable(content: bytes, name: str) -> Any:
    """One variable: a cell as a list, a struct as a list of dicts, numbers as an array, all else as None."""
    if content[124:HEADER_BYTES] != b"\x00\x01IM":
        raise ValueError("not a little-endian MATLAB file of version 5 to 7; save it again with -v7")
    room = MAX_UNPACKED_BYTES
    for kind, body in _elements(memoryview(content)[HEADER_BYTES:]):
        if kind == _COMPRESSED:
            unpacked = _unpack(body, room)
            room -= len(unpacked)
            kind, body = next(_elements(unpacked), (0, unpacked))
        if kind == _MATRIX and any(label == name.encode() for _, label in list(_elements(body))[2:3]):
            return _value(body, depth=0)
    raise ValueError(f"it holds no variable named {name}")


def _damaged(what: str) -> ValueError:
    return ValueError(f"the file is damaged ({what}); copy it again")


def _unpack(body: memoryview, room: int) -> memoryview:
    stream = zlib.decompressobj()
    try:
        unpacked = stream.decompress(body, room + 1)
    except zlib.error as error:
        raise _damaged("it does not unpack") from error
    if len(unpacked) > room:
        raise ValueError(
            f"it unpacks to over {MAX_UNPACKED_BYTES >> 20} MB; give truth this large as an image"
        )
    if not stream.eof:
        raise _damaged("it ends early")
    return memoryview(unpacked)


def _elements(content: memoryview) -> Iterator[Element]:
    at = 0
    for _ in range(MAX_ELEMENTS):
        if at >= len(content):
            return
        kind, size = (int.from_bytes(content[word : word + 4], "little") for word in (at, at + 4))
        start = at + 8
        if kind >> 16:  # Up to four bytes are packed into the tag itself.
            kind, size, start = kind & 0xFFFF, kind >> 16, at + 4
        if start + size > len(content):
            raise _damaged("it ends early")
        yield kind, content[start : start + size]
        at = start + size if kind == _COMPRESSED else at + (start + size - at + 7) // 8 * 8
    raise ValueError(f"it holds over {MAX_ELEMENTS} parts, which no truth file does")


def _numbers(element: Element) -> np.ndarray:
    kind, body = element
    if kind not in _NUMBER_TYPES or len(body) % np.dtype(_NUMBER_TYPES[kind]).itemsize:
        raise _damaged("numbers of an unknown type")
    return np.frombuffer(body, "<" + _NUMBER_TYPES[kind])


def _value(body: memoryview, depth: int) -> Any:
    parts = list(_elements(body))
    if len(parts) < 4 or depth > MAX_DEPTH:
        return None
    (_, flags), (shape_type, _), _, *contents = parts
    if len(flags) != 8 or _NUMBER_TYPES.get(shape_type) != "i4":
        raise _damaged("an array without a header")
    shape = _numbers(parts[1]).tolist()
    if not 2 <= len(shape) <= 32 or min(shape) < 0:
        raise _damaged("an array without a size")
    if flags[0] in _NUMBER_CLASSES:
        return _counted(_numbers(contents[0]), math.prod(shape)).reshape(shape, order="F")
    if flags[0] == _CELL:
        return [_value(cell, depth + 1) for _, cell in _counted(contents, math.prod(shape))]
    if flags[0] == _STRUCT and len(contents) > 2:
        (_, width_bytes), (_, text), *fields = contents
        width = max(int.from_bytes(width_bytes, "little"), 1)
        _counted(fields, math.prod(shape) * (len(text) // width))
        names = [
            bytes(text[at : at + width]).split(b"\0")[0].decode("latin-1")
            for at in range(0, len(text), width)
        ]
        values = [_value(field, depth + 1) for _, field in fields]
        return [dict(zip(names, values[at:], strict=False)) for at in range(0, len(values), len(names))]
    return None


def _counted(items: Any, expected: int) -> Any:
    if len(items) != expected:
        raise _damaged("an array does not have its stated size")
    return items
