"""Telling a file's kind by its first bytes. Its name decides nothing."""

import re
from pathlib import Path
from typing import NamedTuple

HEAD_BYTES = 64


class Kind(NamedTuple):
    name: str
    signature: re.Pattern[bytes]
    decoder: str  # "module:class" in `decoders`, imported when the first such file is met.
    suffixes: str


def _kind(name: str, signature: bytes, decoder: str, suffixes: str) -> Kind:
    return Kind(name, re.compile(signature, re.DOTALL), decoder, suffixes)


KINDS = (
    _kind("JPEG", rb"\xff\xd8\xff", "jpeg:Jpeg", ".jpg .jpeg .jpe .jfif"),
    _kind("PNG", rb"\x89PNG\r\n\x1a\n", "png:Png", ".png .apng"),
    _kind("TIFF", rb"II[*+]\0|MM\0[*+]", "tiff.decoder:Tiff", ".tif .tiff"),
    _kind("GIF", rb"GIF8[79]a", "gif:Gif", ".gif"),
    _kind("WebP", rb"RIFF....WEBP", "webp:WebP", ".webp"),
    # "BM" and "P1" also begin text files, so these two look further into the header.
    _kind("BMP", rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0", "bmp:Bmp", ".bmp"),
    _kind("PNM", rb"P[1-6Ff]\s*#|P[1-6Ff]\s+\d+(\s+\d+\s|\s*#)", "pnm:Pnm", ".pbm .pgm .ppm .pnm .pfm"),
    _kind("JPEG 2000", rb"\0\0\0\x0cjP  \r\n|\xff\x4f\xff\x51", "jpeg2000:Jpeg2000", ".jp2 .j2k .jpf .jpx"),
    _kind("AVIF", rb"....ftyp(....){0,8}?avi[fs]", "avif:Avif", ".avif .avifs"),
    _kind("HEIC", rb"....ftyp(he[iv][cxms]|m[is]f1)", "heic:Heic", ".heic .heif .hif"),
)
_SUFFIXES = frozenset(suffix for kind in KINDS for suffix in kind.suffixes.split())
# macOS leaves one of these, named "._photo.jpg", beside each file that it copies to a foreign disk.
_APPLE_DOUBLE = b"\x00\x05\x16\x07"


def kind_of(head: bytes) -> Kind | None:
    """The kind of image that begins with these bytes, if any."""
    return next((kind for kind in KINDS if kind.signature.match(head)), None)


def why_unknown(head: bytes) -> str:
    """The cause and the way out, for a file of no kind."""
    if not head:
        return "the file is empty; copy it again"
    if head.startswith(b"%PDF"):
        return "not an image but a PDF; draw its pages first, as with: pdftoppm -r 300 -png FILE page"
    return f"not an image in a known format; use one of {', '.join(kind.name for kind in KINDS)}"


def looks_like_image(name: str, head: bytes) -> bool:
    """Whether a file is an image, or is named like one and so must be a broken one."""
    if kind_of(head):
        return True
    return name[name.rfind(".") :].lower() in _SUFFIXES and not head.startswith(_APPLE_DOUBLE)


def is_image(path: Path) -> bool:
    """Whether a file in a folder should be read as an image, and not passed over as a stray file."""
    if not path.is_file():
        return False
    with path.open("rb", buffering=0) as stream:
        return looks_like_image(path.name, stream.read(HEAD_BYTES))
