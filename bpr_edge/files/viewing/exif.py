"""What is taken from EXIF data: which way is up, the resolution, and whether that means anything."""

import struct

from bpr_edge.files.page import Dpi, tagged_dpi

from .orientation import Orientation

_ORIENTATION, _X_RESOLUTION, _Y_RESOLUTION, _RESOLUTION_UNIT = 274, 282, 283, 296
_CAMERA_DIRECTORY, _EXPOSURE_TIME, _FOCAL_LENGTH = 34665, 33434, 37386
_SHORT, _LONG, _RATIONAL = 3, 4, 5
_ENTRY_BYTES = 12


def read_exif(block: bytes | None) -> tuple[Orientation, Dpi | None]:
    """Like a viewer, use what can be read of a damaged block and say nothing of the rest."""
    tags = _numbers(block.removeprefix(b"Exif\0\0")) if block else {}
    dpi = tagged_dpi(tags.get(_X_RESOLUTION), tags.get(_Y_RESOLUTION), tags.get(_RESOLUTION_UNIT))
    return Orientation.from_tag(tags.get(_ORIENTATION)), dpi


def is_from_camera(block: bytes | None) -> bool:
    """Whether the image was taken through a lens, so that its resolution says nothing of the subject."""
    block = (block or b"").removeprefix(b"Exif\0\0")
    start = int(_numbers(block).get(_CAMERA_DIRECTORY, 0))
    return bool(start and _numbers(block, start).keys() & {_EXPOSURE_TIME, _FOCAL_LENGTH})


def _numbers(block: bytes, start: int = 0) -> dict[int, float]:
    """The single numbers in a directory, or in the first. Pillow's parser warns, and is ten times slower."""
    order = "<" if block.startswith(b"II") else ">"
    tags: dict[int, float] = {}
    try:
        start = start or struct.unpack_from(order + "I", block, 4)[0]
        (count,) = struct.unpack_from(order + "H", block, start)
        for entry in range(start + 2, start + 2 + count * _ENTRY_BYTES, _ENTRY_BYTES):
            code, kind, _, value = struct.unpack_from(order + "HHII", block, entry)
            if kind == _SHORT:
                (tags[code],) = struct.unpack_from(order + "H", block, entry + 8)
            elif kind == _LONG:
                tags[code] = value
            elif kind == _RATIONAL and value + 8 <= len(block):
                above, below = struct.unpack_from(order + "II", block, value)
                tags[code] = above / below if below else 0
    except struct.error:
        pass
    return tags
