"""Following a TIFF's chain of directories to its end.

tifffile takes a broken chain for a shorter one, and drops a tag whose value lies past the end of the file.
Either would lose pages or meaning without a word.
"""

import os
import struct
from typing import BinaryIO

from bpr_edge.files.limits import check_count
from bpr_edge.files.page import CutOffError

# Pixel scale, tie points, transformation, the three key tables, and rational polynomial coefficients.
PLACEMENT_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
GDAL_NODATA = 42113
OVERVIEW, MASK = 1, 4  # Flags of a directory that is not a page.
# Bit depths, strips, resolution, palette, tiles, extra samples, sample formats and JPEG tables.
_NEEDED_TAGS = {258, 273, 279, 282, 283, 320, 324, 325, 338, 339, 347, GDAL_NODATA, *PLACEMENT_TAGS}
_TYPE_BYTES = {3: 2, 4: 4, 5: 8, 12: 8, 16: 8}


def count_directories(stream: BinaryIO) -> int:
    """How many directories there are. Raises `CutOffError` unless all that they need is in the file."""
    length = stream.seek(0, os.SEEK_END)

    def read(at: int, size: int) -> bytes:
        if at + size > length:
            raise CutOffError
        stream.seek(at)
        return stream.read(size)

    header = read(0, 4)
    order, big = "<" if header.startswith(b"II") else ">", b"+" in header
    counter, link, entry = (
        struct.Struct(order + code) for code in ("Q Q HHQQ" if big else "H I HHII").split()
    )
    seen, link_at = set(), link.size
    while (start := link.unpack(read(link_at, link.size))[0]) and start not in seen:
        seen.add(start)
        check_count(len(seen))
        (count,) = counter.unpack(read(start, counter.size))
        entries = read(start + counter.size, count * entry.size)
        for code, kind, values, offset in entry.iter_unpack(entries):
            size = values * _TYPE_BYTES.get(kind, 1)
            if code in _NEEDED_TAGS and size > link.size and offset + size > length:
                raise CutOffError
        link_at = start + counter.size + len(entries)
    return len(seen)
