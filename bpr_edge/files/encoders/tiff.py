"""TIFF: strips of Deflate or Group 4, with resolution, GeoTIFF placement and a stack's axes."""

import itertools
from collections.abc import Iterable, Iterator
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
            _write_page(writer, sheet, is_first=sheet is first)
    if _is_fax(first):  # tifffile takes coded strips only under a compression that it could do itself.
        stream.seek(0)
        with tifffile.TiffFile(stream, name="result") as written:
            for page in written.pages:
                page.aspage().tags["Compression"].overwrite(tifffile.COMPRESSION.CCITTFAX4)


def _is_fax(sheet: Sheet) -> bool:
    return isinstance(sheet.drawing, Bits) and sheet.drawing.is_print and not sheet.stack


def _write_page(writer: tifffile.TiffWriter, sheet: Sheet, *, is_first: bool) -> None:
    drawing, stack = sheet.drawing, sheet.stack
    if isinstance(drawing, Bits):
        # Programs for microscopy take no compressed 1-bit stacks.
        samples, dtype = drawing.packed, np.dtype(np.uint8 if stack else bool)
        shape: tuple[int, ...] = len(samples), drawing.width
    else:
        samples = np.ascontiguousarray(drawing)
        shape, dtype = samples.shape, samples.dtype
    rows = max(1, _STRIP_BYTES // samples[0].nbytes)
    strips = (samples[top : top + rows] for top in range(0, len(samples), rows))
    if stack and isinstance(drawing, Bits):
        strips = (Bits(strip, drawing.width).levels() for strip in strips)
    coded: Iterator[bytes] = (isal_zlib.compress(strip.tobytes(), DEFLATE_LEVEL) for strip in strips)
    photometric = "rgb" if len(shape) == 3 else "minisblack"
    if isinstance(drawing, Bits) and _is_fax(sheet):
        from .fax import group4_strips, strip_rows

        coded, rows, photometric = group4_strips(drawing), strip_rows(drawing), "miniswhite"
    own_units = stack and stack.resolution
    writer.write(
        coded,
        shape=shape,
        dtype=dtype,
        photometric=photometric,
        compression="adobe_deflate",
        rowsperstrip=rows,
        resolution=own_units or sheet.dpi,
        resolutionunit="none" if own_units else None,
        description=stack.description(3 if len(shape) == 3 else 1, dtype) if stack and is_first else None,
        extratags=[(*tag, False) for tag in sheet.placement],
        software="bpr-edge",
        metadata=None,
    )
