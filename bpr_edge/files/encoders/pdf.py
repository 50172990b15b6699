"""PDF: each page is its image, without loss. Libraries hold all pages until the end, and date the file."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np
from isal import isal_zlib

from bpr_edge.files.drawing import Bits, Drawing
from bpr_edge.files.encoders import DEFLATE_LEVEL, Sheet
from bpr_edge.files.page import POINTS_PER_INCH

from .fax import group4_strips, strip_rows

_CATALOGUE, _PAGES = 1, 2
_NOMINAL_DPI = 96, 96


class _Objects:
    """Numbers each object, writes it at once, and keeps its place for the table that ends the file."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream, self.places = stream, dict.fromkeys((_CATALOGUE, _PAGES), 0)
        stream.write(b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n")

    def add(self, entries: str, data: bytes | None = None, number: int | None = None) -> str:
        """Returns a reference to it."""
        number = number or len(self.places) + 1
        self.places[number] = self.stream.tell()
        if data is None:
            self.stream.write(f"{number} 0 obj\n<<{entries}>>\nendobj\n".encode())
        else:
            self.stream.write(f"{number} 0 obj\n<<{entries}/Length {len(data)}>>\nstream\n".encode())
            self.stream.writelines([data, b"\nendstream\nendobj\n"])
        return f"{number} 0 R"

    def finish(self, root: str) -> None:
        start, count = self.stream.tell(), len(self.places) + 1
        table = "".join(f"{place:010} 00000 n \n" for place in self.places.values())
        trailer = f"trailer\n<</Size {count}/Root {root}>>\nstartxref\n{start}\n%%EOF\n"
        self.stream.write(f"xref\n0 {count}\n0000000000 65535 f \n{table}{trailer}".encode())


def write(stream: BinaryIO, sheets: Iterable[Sheet], pixel_count: int) -> None:
    objects = _Objects(stream)
    pages = [_add_page(objects, sheet) for sheet in sheets]
    tree = objects.add(f"/Type/Pages/Count {len(pages)}/Kids[{' '.join(pages)}]", number=_PAGES)
    objects.finish(objects.add(f"/Type/Catalog/Pages {tree}", number=_CATALOGUE))


def _add_page(objects: _Objects, sheet: Sheet) -> str:
    drawing = sheet.drawing
    height, width = (
        (len(drawing.packed), drawing.width) if isinstance(drawing, Bits) else np.shape(drawing)[:2]
    )
    across, down = (POINTS_PER_INCH / dpi for dpi in sheet.dpi or _NOMINAL_DPI)
    names, steps, below = "", "", height
    for number, (rows, coding, data) in enumerate(_strips(drawing)):
        image = objects.add(f"/Type/XObject/Subtype/Image/Width {width}/Height {rows}{coding}", data)
        names, below = f"{names}/I{number} {image}", below - rows
        steps += f"q {width * across:.4f} 0 0 {rows * down:.4f} 0 {below * down:.4f} cm /I{number} Do Q\n"
    return objects.add(
        f"/Type/Page/Parent {_PAGES} 0 R/MediaBox[0 0 {width * across:.4f} {height * down:.4f}]"
        f"/Resources<</XObject<<{names}>>>>/Contents {objects.add('', steps.encode())}"
    )


def _strips(drawing: Drawing) -> Iterator[tuple[int, str, bytes]]:
    """The images that make up a page, from the top: the height, coding and data of each."""
    if isinstance(drawing, Bits) and drawing.is_print:
        height, rows = len(drawing.packed), strip_rows(drawing)
        fax = f"/Filter/CCITTFaxDecode/DecodeParms<</K -1/Columns {drawing.width}>>"
        for top, code in zip(range(0, height, rows), group4_strips(drawing), strict=True):
            yield min(rows, height - top), f"/ColorSpace/DeviceGray/BitsPerComponent 1{fax}", code
        return
    samples, bits = (drawing.packed, 1) if isinstance(drawing, Bits) else (np.asarray(drawing), 8)
    coding = f"/ColorSpace/Device{'RGB' if samples.ndim == 3 else 'Gray'}/BitsPerComponent {bits}"
    yield len(samples), f"{coding}/Filter/FlateDecode", isal_zlib.compress(samples.tobytes(), DEFLATE_LEVEL)
