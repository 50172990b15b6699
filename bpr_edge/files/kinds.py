"""Telling a file's kind by its first bytes. Its name decides nothing."""

import re
from pathlib import Path
from typing import NamedTuple

HEAD_BYTES = 200
VIDEO = "video"


class Kind(NamedTuple):
    name: str
    signature: re.Pattern[bytes]
    decoder: str  # "module:class" in `decoders`, imported when the first such file is met.
    suffixes: str


def _kind(name: str, signature: bytes, decoder: str, suffixes: str) -> Kind:
    return Kind(name, re.compile(signature, re.DOTALL), decoder, suffixes)


_VIDEOS = (
    rb"....ftyp(iso.|mp4.|avc1|qt  |M4V.|3g..|MSNV|XAVC|dash|mmp4|f4v )|\0...(moov|mdat|wide)",
    rb"RIFF....AVI |\x1a\x45\xdf\xa3|\0\0\x01\xba|\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    rb"G\x40[\0\x11].{185}G|....G\x40[\0\x11].{189}G",  # Transport streams have only a byte to each packet.
)

KINDS = (
    # First, since its preamble may pose as a TIFF. Older files begin with their first tag.
    _kind(
        "DICOM",
        rb".{128}DICM|[\x02\x08]\0[\0\x01\x05\x08\x16]\0(UL|OB|CS|UI|[\x02-\x40]\0\0\0.{2,64}\x08\0)",
        "dicom.decoder:Dicom",
        ".dcm .dicom",
    ),
    _kind("JPEG", rb"\xff\xd8\xff", "jpeg:Jpeg", ".jpg .jpeg .jpe .jfif"),
    _kind("PNG", rb"\x89PNG\r\n\x1a\n", "png:Png", ".png .apng"),
    _kind("TIFF", rb"II[*+]\0|MM\0[*+]", "tiff.decoder:Tiff", ".tif .tiff"),
    _kind("PDF", rb"(\xef\xbb\xbf)?\s*%PDF-", "pdf.decoder:Pdf", ".pdf"),
    _kind("GIF", rb"GIF8[79]a", "gif:Gif", ".gif"),
    _kind("WebP", rb"RIFF....WEBP", "webp:WebP", ".webp"),
    # "BM" and "P1" also begin text files, so these look further into the header.
    _kind("BMP", rb"BM.{12}[\x28\x34\x38\x6c\x7c]\0\0\0.{12}[\x03\x06]\0\0\0", "bmp:BitFieldBmp", ".bmp"),
    _kind("BMP", rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0", "bmp:Bmp", ".bmp"),
    _kind("PNM", rb"P[1-6Ff]\s*#|P[1-6Ff]\s+\d+(\s+\d+\s|\s*#)", "pnm:Pnm", ".pbm .pgm .ppm .pnm .pfm"),
    _kind("JPEG 2000", rb"\0\0\0\x0cjP  \r\n|\xff\x4f\xff\x51", "jpeg2000:Jpeg2000", ".jp2 .j2k .jpf .jpx"),
    _kind("AVIF", rb"....ftyp(....){0,8}?avi[fs]", "avif:Avif", ".avif .avifs"),
    _kind("HEIC", rb"....ftyp(he[iv][cxms]|m[is]f1)", "heic:Heic", ".heic .heif .hif"),
    _kind(VIDEO, b"|".join(_VIDEOS), "video:Video", ".mp4 .m4v .mov .avi .mkv .webm .mpg .mpeg .wmv"),
)
SUFFIXES = frozenset(suffix for kind in KINDS for suffix in kind.suffixes.split())
# macOS leaves one of these, named "._photo.jpg", beside each file that it copies to a foreign disk.
_APPLE_DOUBLE = b"\x00\x05\x16\x07"


def kind_of(head: bytes) -> Kind | None:
    """The kind of image that begins with these bytes, if any."""
    return next((kind for kind in KINDS if kind.signature.match(head)), None)


def is_video(head: bytes) -> bool:
    return (kind := kind_of(head)) is not None and kind.name == VIDEO


def why_unknown(head: bytes) -> str:
    """The cause and the way out, for a file of no kind."""
    if not head:
        return "the file is empty; copy it again"
    return (
        f"not an image in a known format; use one of {', '.join(dict.fromkeys(kind.name for kind in KINDS))}"
    )


def looks_like_image(name: str, head: bytes) -> bool:
    """Whether a file is an image, or is named like one and so must be a broken one."""
    if kind_of(head):
        return name.upper() != "DICOMDIR"  # The index of a disc.
    return name[name.rfind(".") :].lower() in SUFFIXES and not head.startswith(_APPLE_DOUBLE)


def is_image(path: Path) -> bool:
    """Whether a file in a folder should be read as a still image, and not passed over."""
    if not path.is_file():
        return False
    with path.open("rb", buffering=0) as stream:
        head = stream.read(HEAD_BYTES)
    return looks_like_image(path.name, head) and not is_video(head)
