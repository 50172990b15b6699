"""The sizes of images' masks, which PDFium does not tell. A layered scan may keep its sharp text in one.

An image's dictionary is never compressed or encrypted, so it can be found in the file's bytes.
"""

import re
from collections.abc import Iterator
from typing import BinaryIO

from bpr_edge.files.limits import MAX_PIECES, check_count
from bpr_edge.files.page import Size

_BLOCK_BYTES, _DICTIONARY_BYTES = 8 << 20, 4096
_WIDTH, _HEIGHT = (re.compile(rb"/%s\s+(\d{1,10})\b(?!\s+\d)" % side) for side in (b"Width", b"Height"))
_MASK = re.compile(rb"/S?Mask\s+(\d{1,10})\s+\d+\s+R")
_NUMBER = re.compile(rb"(\d{1,10})\s+\d+\s*$")


def mask_sizes(stream: BinaryIO) -> dict[Size, Size]:
    """For each size of image that has a mask, the largest size among it and its masks."""
    sizes, masked = {}, []
    for count, (number, size, entries) in enumerate(_images(stream)):
        check_count(count, "images", MAX_PIECES)
        sizes[number] = size
        masked += [(size, int(mask)) for mask in _MASK.findall(entries)]
    largest: dict[Size, Size] = {}
    for size, mask in masked:
        largest[size] = max(largest.get(size, size), sizes.get(mask, size), key=lambda own: own[0] * own[1])
    return largest


def _images(stream: BinaryIO) -> Iterator[tuple[int, Size, bytes]]:
    """Each image's object number, size and dictionary. Blocks overlap, so some come twice."""
    stream.seek(0)
    text = b""
    while block := stream.read(_BLOCK_BYTES):
        text = text[-2 * _DICTIONARY_BYTES :] + block
        for width in _WIDTH.finditer(text):
            start = text.rfind(b"obj", max(width.start() - _DICTIONARY_BYTES, 0), width.start())
            end = text.find(b"stream", width.end(), width.end() + _DICTIONARY_BYTES)
            if min(start, end) < 0:
                continue
            number, height = (
                _NUMBER.search(text[max(start - 24, 0) : start]),
                _HEIGHT.search(text, start, end),
            )
            if number and height:
                yield int(number[1]), (int(height[1]), int(width[1])), text[start:end]
