"""PDFs as scanners and OCR programs build them."""

import zlib
from io import BytesIO

import imagecodecs
import numpy as np
from PIL import Image

from tests.files.images import pillow_bytes

FONT = "/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>"


class Document:
    def __init__(self):
        self.objects, self.pages, self.names = [b"", b"<</Type/Catalog/Pages 1 0 R>>"], [], ""

    def add(self, entries, data=None):
        body = f"<<{entries}>>" if data is None else f"<<{entries}/Length {len(data)}>>stream\n"
        self.objects.append(body.encode() + (b"" if data is None else data + b"\nendstream"))
        return len(self.objects)

    def named(self, entries, data):
        number = self.add(entries, data)
        self.names += f"/X{number} {number} 0 R"
        return number

    def image(self, pixels, coding="flate", more=""):
        """Its object number. Booleans are white where true."""
        colours = "" if "ImageMask" in more else f"/ColorSpace/Device{'RGB' if pixels.ndim == 3 else 'Gray'}"
        head = f"/Subtype/Image/Width {pixels.shape[1]}/Height {len(pixels)}{colours}{more}"
        entries, data = CODINGS[coding](pixels)
        return self.named(f"{head}/BitsPerComponent {1 if pixels.dtype == bool else 8}/Filter{entries}", data)

    def page(self, size, content, more=""):
        resources = f"/Resources<<{FONT}/XObject<<{self.names}>>>>"
        entries = f"/MediaBox[0 0 {size[0]} {size[1]}]/Contents {self.add('', content.encode())} 0 R"
        self.pages.append(self.add(f"/Type/Page/Parent 1 0 R{entries}{resources}{more}"))
        return self

    def scan(self, pixels, dpi=300, coding="flate", over="", under="", more=""):
        """A page of the image's size. As in most files, sizes are rounded."""
        size = np.round(72 * np.array(pixels.shape[1::-1]) / dpi, 2)
        return self.page(size, f"{under} {placed(self.image(pixels, coding), *size)} {over}", more)

    def bytes(self):
        kids = " ".join(f"{number} 0 R" for number in self.pages)
        self.objects[0] = f"<</Type/Pages/Count {len(self.pages)}/Kids[{kids}]>>".encode()
        content, table = b"%PDF-1.5\n", "0000000000 65535 f \n"
        for number, body in enumerate(self.objects, 1):
            table += f"{len(content):010} 00000 n \n"
            content += b"%d 0 obj\n%s\nendobj\n" % (number, body)
        count = len(self.objects) + 1
        trailer = f"trailer\n<</Size {count}/Root 2 0 R>>\nstartxref\n{len(content)}\n%%EOF\n"
        return content + f"xref\n0 {count}\n{table}{trailer}".encode()


def placed(number, width, height, left=0, bottom=0):
    return f"q {width} 0 0 {height} {left} {bottom} cm /X{number} Do Q "


def text(words, size=12, left=10, bottom=10, mode=0):
    return f"BT /F {size} Tf {mode} Tr {left} {bottom} Td ({words}) Tj ET "


def _group4(white):
    file = pillow_bytes(~white, "TIFF", compression="group4", tiffinfo={278: len(white)})
    tags = Image.open(BytesIO(file)).tag_v2
    return file[tags[273][0] :][: tags[279][0]]


def _jbig2(white):
    """A page information segment, and one generic region in the fax code."""

    def segment(number, kind, body):
        return number.to_bytes(4) + bytes([kind, 0, 1]) + len(body).to_bytes(4) + body

    size = white.shape[1].to_bytes(4) + len(white).to_bytes(4)
    return segment(0, 48, size + bytes(11)) + segment(1, 38, size + bytes(9) + b"\1" + _group4(white))


CODINGS = {
    "flate": lambda pixels: (
        "/FlateDecode",
        zlib.compress((np.packbits(pixels, axis=1) if pixels.dtype == bool else pixels).tobytes(), 1),
    ),
    "jpeg": lambda pixels: ("/DCTDecode", pillow_bytes(pixels, "JPEG", quality=90)),
    "jpx": lambda pixels: ("/JPXDecode", bytes(imagecodecs.jpeg2k_encode(pixels))),
    "fax": lambda white: (f"/CCITTFaxDecode/DecodeParms<</K -1/Columns {white.shape[1]}>>", _group4(white)),
    "jbig2": lambda white: ("/JBIG2Decode", _jbig2(white)),
}
