"""PNG, written here because libraries take no packed bits and spend most of their time choosing filters."""

import struct
from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
from isal import isal_zlib

from bpr_edge.files.drawing import Bits
from bpr_edge.files.encoders import DEFLATE_LEVEL, Sheet
from bpr_edge.files.page import METRES_PER_INCH, Pixels
from bpr_edge.files.png_chunks import SIGNATURE, png_chunk

_GREY, _RGB = 0, 2
_NO_FILTER, _UP_FILTER = 0, 2
_BAND_BYTES = 1 << 19


def write(stream: BinaryIO, sheets: Iterable[Sheet], pixel_count: int) -> None:
    ((drawing, dpi, *_),) = sheets
    if isinstance(drawing, Bits):
        samples, width, bits = drawing.packed, drawing.width, 1
    else:
        samples = np.asarray(drawing)
        width, bits = samples.shape[1], 8 * samples.itemsize
        if samples.dtype not in (np.uint8, np.uint16):
            raise ValueError(f"PNG cannot hold {samples.dtype} values; write .tif or .npy")
    header = struct.pack(">IIBB3x", width, len(samples), bits, _RGB if samples.ndim == 3 else _GREY)
    stream.write(SIGNATURE + png_chunk(b"IHDR", header))
    if dpi:
        per_metre = (max(1, round(value / METRES_PER_INCH)) for value in dpi)
        stream.write(png_chunk(b"pHYs", struct.pack(">II?", *per_metre, True)))
    # Differences from the row above shrink an image, but double the marks in a sparse map.
    dense = bits > 1 and int(np.count_nonzero(samples[::16])) > samples[::16].size / 2
    compressor = isal_zlib.compressobj(DEFLATE_LEVEL)
    rows = max(1, _BAND_BYTES // samples[0].nbytes)
    for top in range(0, len(samples), rows):
        packed = compressor.compress(_scanlines(samples[top : top + rows], dense).data)
        if top + rows >= len(samples):
            packed += compressor.flush()
        if packed:
            stream.write(png_chunk(b"IDAT", packed))


def _scanlines(band: Pixels, dense: bool) -> Pixels:
    rows = np.ascontiguousarray(band, band.dtype.newbyteorder(">")).reshape(len(band), -1).view(np.uint8)
    lines = np.empty((len(rows), 1 + rows.shape[1]), np.uint8)
    lines[:, 0], lines[:, 1:] = _NO_FILTER, rows
    if dense:
        lines[1:, 0] = _UP_FILTER
        lines[1:, 1:] -= rows[:-1]
    return lines
