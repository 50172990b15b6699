"""TIFF: Deflate in strips, one page after another, with resolution and GeoTIFF placement."""

import itertools
from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
import tifffile
from isal import isal_zlib

from bpr_edge.files.drawing import Bits
from bpr_edge.files.encoders import DEFLATE_LEVEL, Sheet

_STRIP_BYTES = 1 << 18
_CLASSIC_TIFF_BYTES = 3.5e9  # Of the 4 GiB that it can address, leaving room for data that does not compress.


def write(stream: BinaryIO, sheets: Iterable[Sheet], pixel_count: int) -> None:
    sheets = iter(sheets)
    first = next(sheets)
    drawing = first.drawing
    pixel_bytes = 1 / 8 if isinstance(drawing, Bits) else np.asarray(drawing)[0, 0].nbytes
    with tifffile.TiffWriter(stream, bigtiff=pixel_count * pixel_bytes > _CLASSIC_TIFF_BYTES) as writer:
        for sheet in itertools.chain([first], sheets):
            _write_page(writer, sheet)


def _write_page(writer: tifffile.TiffWriter, sheet: Sheet) -> None:
    drawing = sheet.drawing
    if isinstance(drawing, Bits):
        samples, shape, dtype = drawing.packed, (len(drawing.packed), drawing.width), np.dtype(bool)
    else:
        samples = np.ascontiguousarray(drawing)
        shape, dtype = samples.shape, samples.dtype
    rows = max(1, _STRIP_BYTES // samples[0].nbytes)
    strips = (samples[top : top + rows].tobytes() for top in range(0, len(samples), rows))
    writer.write(
        (isal_zlib.compress(strip, DEFLATE_LEVEL) for strip in strips),
        shape=shape,
        dtype=dtype,
        photometric="rgb" if len(shape) == 3 else "minisblack",
        compression="adobe_deflate",
        rowsperstrip=rows,
        resolution=sheet.dpi,
        extratags=[(*tag, False) for tag in sheet.placement],
        software="bpr-edge",
        metadata=None,
    )
