"""Results that are stored as they are: arrays, and documents that their format has already put into bytes."""

from collections.abc import Iterable
from typing import BinaryIO

import numpy as np

from bpr_edge.files.drawing import Bits
from bpr_edge.files.encoders import Sheet
from bpr_edge.files.viewing.tones import bands


def write_array(stream: BinaryIO, sheets: Iterable[Sheet], pixel_count: int) -> None:
    ((drawing, *_),) = sheets
    if not isinstance(drawing, Bits):
        np.save(stream, np.asarray(drawing), allow_pickle=False)
        return
    header = {"descr": "|b1", "fortran_order": False, "shape": (len(drawing.packed), int(drawing.width))}
    np.lib.format.write_array_header_1_0(stream, header)
    for band in bands(drawing.packed):
        stream.write(np.unpackbits(drawing.packed[band], axis=1, count=drawing.width).data)


def write_document(stream: BinaryIO, sheets: Iterable[Sheet], pixel_count: int) -> None:
    ((drawing, *_),) = sheets
    assert isinstance(drawing, bytes)
    stream.write(drawing)
