"""GIF, still or animated."""

import struct
from typing import BinaryIO

from PIL.GifImagePlugin import GifImageFile

from bpr_edge.files.limits import check_count
from bpr_edge.files.page import CutOffError, Size

from .pillow import PillowDecoder

_FRAME, _EXTENSION, _TRAILER = b",!;"


class Gif(PillowDecoder):
    def __init__(self, stream: BinaryIO) -> None:
        try:
            self.canvases = _canvases(stream.read())
        except (IndexError, struct.error):
            raise CutOffError from None
        stream.seek(0)
        super().__init__(GifImageFile(stream))
        self.sizes = self.canvases

    def count_frames(self) -> int:
        return len(self.canvases)


def _canvases(data: bytes) -> list[Size]:
    """The canvas at each frame, which grows where a frame overhangs it.

    Pillow learns that only by decoding, and takes a file that is cut between frames for a shorter one.
    """
    width, height, flags = struct.unpack_from("<HHB", data, 6)
    at = 13 + _palette_bytes(flags)
    canvases = []
    while (block := data[at]) != _TRAILER:
        if block == _FRAME:
            left, top, across, down, flags = struct.unpack_from("<4HB", data, at + 1)
            height, width = max(height, top + down), max(width, left + across)
            canvases.append((height, width))
            check_count(len(canvases))
            at = _past_sub_blocks(data, at + 11 + _palette_bytes(flags))
        else:
            at = _past_sub_blocks(data, at + 2) if block == _EXTENSION else at + 1
    return canvases


def _palette_bytes(flags: int) -> int:
    return 6 << (flags & 7) if flags & 0x80 else 0


def _past_sub_blocks(data: bytes, at: int) -> int:
    while data[at]:
        at += data[at] + 1
    return at + 1
