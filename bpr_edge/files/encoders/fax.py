"""CCITT Group 4, in which archives and OCR programs expect black and white pages. libtiff does the coding."""

from collections.abc import Iterator
from io import BytesIO

from PIL import Image, TiffImagePlugin

from bpr_edge.files.drawing import Bits

# Some programs take only a page in one strip. This is more than A4 at 600 DPI; Pillow holds it as bytes.
_STRIP_PIXELS = 36_000_000


def strip_rows(bits: Bits) -> int:
    return min(max(1, _STRIP_PIXELS // bits.width), len(bits.packed))


def group4_strips(bits: Bits) -> Iterator[bytes]:
    """Each strip's code, with black as 1."""
    rows = strip_rows(bits)
    for top in range(0, len(bits.packed), rows):
        strip, file = bits.packed[top : top + rows], BytesIO()
        image = Image.frombytes("1", (bits.width, len(strip)), strip.tobytes(), "raw", "1;I")
        image.save(file, "TIFF", compression="group4", tiffinfo={TiffImagePlugin.ROWSPERSTRIP: rows})
        file.seek(0)
        tags = TiffImagePlugin.TiffImageFile(file).tag_v2
        file.seek(tags[TiffImagePlugin.STRIPOFFSETS][0])
        yield file.read(tags[TiffImagePlugin.STRIPBYTECOUNTS][0])
