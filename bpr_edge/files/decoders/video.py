"""Video, by OpenCV's FFmpeg. Frames are decoded in order, and only one is held."""

import io
import os
from typing import Any, BinaryIO

import cv2

from bpr_edge.files.limits import MAX_PAGES, check_count
from bpr_edge.files.page import CutOffError, Decoder, ImageError, Load, Page

from .boxes import boxes, check_complete

_MATROSKA, _AVI = b"\x1a\x45\xdf\xa3", b"RIFF"
_PACKETS_ONLY = [cv2.CAP_PROP_FORMAT, -1]
_RETRIES = 32  # FFmpeg reports a packet that it cannot decode just as it reports the end.
_PIXEL_BYTES = 64  # The frames that a codec refers back to, and those of its threads.


class _Reader(io.BufferedIOBase):
    """The kind of stream that OpenCV takes. An exception raised through it would end the process."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream
        self.error: BaseException | None = None

    def read(self, size: int | None = -1) -> bytes:
        try:
            return self.stream.read(-1 if size is None else size)
        except BaseException as error:
            self.error = error
            return b""

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        try:
            return self.stream.seek(offset, whence)
        except (OSError, ValueError, OverflowError):
            return -1


class Video(Decoder):
    """Only decoding tells how many frames there are, so `sizes` is put right when the end is met."""

    def __init__(self, stream: BinaryIO) -> None:
        has_index = _check_container(stream)
        self.reader, self.capture = _Reader(stream), cv2.VideoCapture()
        self.grabbed: int = 0
        count = 0 if has_index else self._count_packets()
        self._open([])
        count = count or int(self.capture.get(cv2.CAP_PROP_FRAME_COUNT))
        check_count(count, "frames")
        self.size = tuple(
            int(self.capture.get(key)) for key in (cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_WIDTH)
        )
        self.sizes = [(self.size[0], self.size[1])] * max(count, 1)
        self.frame_rate = self.capture.get(cv2.CAP_PROP_FPS)

    def load(self, index: int) -> Load:
        return Load(1, self.size[0] * self.size[1] * _PIXEL_BYTES)

    def has_page(self, index: int) -> bool:
        if index < self.grabbed - 1:
            self._open([])
        while self.grabbed <= index:
            if not self._grab():
                retries = min(len(self.sizes) - self.grabbed, _RETRIES)
                if not self.grabbed or any(self._grab() for _ in range(retries)):
                    raise ValueError(f"frame {self.grabbed + 1:,} cannot be decoded")
                del self.sizes[self.grabbed :]
                self.grabbed = MAX_PAGES + 2  # So that the next call starts again.
                return False
            self.grabbed += 1
            check_count(self.grabbed, "frames")
            if self.grabbed > len(self.sizes):
                self.sizes.append(self.sizes[0])
        return True

    def page(self, index: int) -> Page:
        if not self.has_page(index):
            raise ImageError(f"there is no page {index}; pages run from 0 to {len(self.sizes) - 1}")
        _, frame = self.capture.retrieve()
        return Page(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))

    def close(self) -> None:
        self.capture.release()

    def _open(self, settings: list[int]) -> None:
        self.capture.release()
        self.reader.seek(0)
        reader: Any = self.reader
        self.capture, self.grabbed = cv2.VideoCapture(reader, cv2.CAP_FFMPEG, settings), 0
        if not self.capture.isOpened():
            raise self.reader.error or ValueError("it has no pictures that FFmpeg can decode")

    def _grab(self) -> bool:
        found = self.capture.grab()
        if self.reader.error:
            raise self.reader.error
        return found

    def _count_packets(self) -> int:
        """Without an index OpenCV guesses from the duration, which may be the sound's."""
        self._open(_PACKETS_ONLY)
        count = 0
        while count <= MAX_PAGES and self._grab():
            count += 1
        return count


def _check_container(stream: BinaryIO) -> bool:
    """Refuse a file that is cut off, which FFmpeg takes for a shorter one. Tells if it counts its frames."""
    head, length = stream.read(256), stream.seek(0, os.SEEK_END)
    end = 0
    if head.startswith(_MATROSKA):
        for _ in (
            "header",
            "segment",
        ):  # Each has a name of four bytes, and a size that gives its own length.
            width = 9 - int.from_bytes(head[end + 4 : end + 5]).bit_length()
            unknown = (1 << 7 * width) - 1
            size = int.from_bytes(head[end + 4 : end + 4 + width]) & unknown
            end += 4 + width + (0 if size == unknown else size)
    elif head.startswith(_AVI):
        while head.startswith(_AVI) and (size := int.from_bytes(head[4:8], "little")) < 0xFFFFFFFF:
            end = stream.seek(end + 8 + size)
            head = stream.read(8)
    elif head[4:8].isalpha():
        check_complete(stream)
        names = {name for name, _, _ in boxes(stream)}
        if b"moov" not in names:
            raise CutOffError
        return b"moof" not in names
    if end > length:
        raise CutOffError
    return False
