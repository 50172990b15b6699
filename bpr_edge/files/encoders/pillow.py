"""JPEG, WebP and BMP, for programs that take nothing else."""

from collections.abc import Iterable
from io import BytesIO
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image

from bpr_edge.files.drawing import Bits
from bpr_edge.files.encoders import Sheet

_LONGEST_SIDE = {"JPEG": 65500, "WEBP": 16383}
_LARGEST_JFIF_DPI, _LARGEST_BMP_DPI = 65535, 5e7


def write_jpeg(stream: BinaryIO, sheets: Iterable[Sheet], pixel_count: int) -> None:
    (sheet,) = sheets
    dpi = sheet.dpi if sheet.dpi and max(sheet.dpi) <= _LARGEST_JFIF_DPI else (0, 0)
    # Lines one pixel wide need high quality and full-size colour. The footer brings its own end marker.
    stream.write(_encode(sheet, "JPEG", quality=95, subsampling=0, dpi=dpi).removesuffix(b"\xff\xd9"))


def write_webp(stream: BinaryIO, sheets: Iterable[Sheet], pixel_count: int) -> None:
    (sheet,) = sheets
    exif = Image.Exif()
    if sheet.dpi:
        exif[ExifTags.Base.XResolution], exif[ExifTags.Base.YResolution] = sheet.dpi
    stream.write(_encode(sheet, "WEBP", lossless=True, method=1, quality=25, exif=exif if sheet.dpi else b""))


def write_bmp(stream: BinaryIO, sheets: Iterable[Sheet], pixel_count: int) -> None:
    (sheet,) = sheets
    dpi = sheet.dpi if sheet.dpi and max(sheet.dpi) <= _LARGEST_BMP_DPI else (0, 0)
    stream.write(_encode(sheet, "BMP", dpi=dpi))


def _encode(sheet: Sheet, kind: str, **settings: Any) -> bytes:
    samples = sheet.drawing.levels() if isinstance(sheet.drawing, Bits) else np.asarray(sheet.drawing)
    if max(samples.shape) > _LONGEST_SIDE.get(kind, np.inf):
        raise ValueError(
            f"{kind} holds no more than {_LONGEST_SIDE[kind]:,} pixels a side; write .png or .tif"
        )
    encoded = BytesIO()
    Image.fromarray(samples).save(encoded, kind, **settings)
    return encoded.getvalue()
