"""PBM, PGM, PPM and PFM. Pillow drops 16-bit colour to 8 bits and reads only a file's first image."""

import math
import re
from typing import BinaryIO, NamedTuple

import numpy as np

from bpr_edge.files.limits import check_count
from bpr_edge.files.page import CutOffError, Decoder, Page, Pixels
from bpr_edge.files.viewing.orientation import Orientation
from bpr_edge.files.viewing.tones import to_full_range

_GAP = rb"(?:\s|#[^\r\n]*+)++"
_HEADER = re.compile(
    rb"\s*+P(?:(?P<bitmap>[14])|(?P<tones>[2356Ff]))%b(?P<width>\d{1,9})%b(?P<height>\d{1,9})"
    rb"(?(tones)%b(?P<largest>[-+.\deE]{1,30}))(?:#[^\r\n]*+)?\s" % (_GAP, _GAP, _GAP)
)
_COMMENT = re.compile(rb"#[^\r\n]*")


class _Image(NamedTuple):
    magic: bytes
    shape: tuple[int, ...]
    largest: float  # In a float map, its sign gives the byte order.
    raster: memoryview


class Pnm(Decoder):
    def __init__(self, stream: BinaryIO) -> None:
        data, at = stream.read(), 0
        self.images: list[_Image] = []
        while header := _HEADER.match(data, at):
            image, at = _locate(data, header)
            self.images.append(image)
            check_count(len(self.images))
        if not self.images or re.match(rb"\s*P[1-6Ff]", data[at : at + 8]):
            raise CutOffError
        self.sizes = [(image.shape[0], image.shape[1]) for image in self.images]

    def page(self, index: int) -> Page:
        return Orientation().page(_decode(self.images[index]), None)


def _locate(data: bytes, header: re.Match[bytes]) -> tuple[_Image, int]:
    """The image that a header describes, and where it ends."""
    magic, height, width = header["bitmap"] or header["tones"], int(header["height"]), int(header["width"])
    shape = (height, width, 3) if magic in b"36F" else (height, width)
    largest = float(header["largest"] or 1)
    if magic not in b"Ff" and not (largest.is_integer() and 0 < largest < 1 << 16):
        raise ValueError(f"its largest value is given as {largest:g}")
    start = header.end()
    if magic in b"123":
        end = len(data)
    else:
        packed = height * math.ceil(width / 8)
        end = start + (packed if magic == b"4" else math.prod(shape) * _sample_type(magic, largest).itemsize)
        # Windows programs may end the header with CR LF, which the format does not provide for.
        if data[start - 1 : start + 1] == b"\r\n" and end + 1 == len(data):
            start, end = start + 1, end + 1
    if end > len(data):
        raise CutOffError
    return _Image(magic, shape, largest, memoryview(data)[start:end]), end


def _sample_type(magic: bytes, largest: float) -> np.dtype[np.generic]:
    if magic in b"Ff":
        return np.dtype("<f4" if largest < 0 else ">f4")
    return np.dtype(">u2" if largest > 255 else "u1")


def _decode(image: _Image) -> Pixels:
    magic, shape, largest, raster = image
    if magic in b"123":
        samples = _parse_text(image)
    elif magic == b"4":
        samples = np.unpackbits(np.frombuffer(raster, np.uint8).reshape(shape[0], -1), axis=1, count=shape[1])
    else:
        samples = np.frombuffer(raster, _sample_type(magic, largest)).reshape(shape)
    if magic in b"Ff":
        return samples[::-1].astype(np.float32)
    if samples.min() < 0 or samples.max() > largest:
        raise ValueError(f"it holds values outside 0 to {largest:g}")
    return to_full_range(1 - samples if magic in b"14" else samples, int(largest))


def _parse_text(image: _Image) -> Pixels:
    text = _COMMENT.sub(b"", image.raster).strip()
    if b"P" in text:
        raise ValueError("text follows its image")
    if image.magic == b"1":  # Bits need no spaces between them.
        samples = np.frombuffer(text.translate(None, b" \t\r\n\v\f"), np.uint8) - np.uint8(ord("0"))
    else:
        samples = np.fromstring(text, np.int32, sep=" ")
    if len(samples) < math.prod(image.shape):
        raise CutOffError
    return samples[: math.prod(image.shape)].reshape(image.shape)
