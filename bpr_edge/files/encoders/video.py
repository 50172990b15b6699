"""Video, by OpenCV's FFmpeg, which writes only to a named file."""

import itertools
import shutil
import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np

from bpr_edge.files.drawing import Bits
from bpr_edge.files.encoders import Sheet
from bpr_edge.files.page import Pixels

STILLS_A_SECOND = 10  # For pages that come with no frame rate.
_FASTEST = 1000


def _write(extension: str, codec: str, stream: BinaryIO, sheets: Iterable[Sheet], pixel_count: int) -> None:
    sheets = iter(sheets)
    first = next(sheets)
    frame, rate = _frame(first), first.frame_rate or 0
    with tempfile.TemporaryDirectory() as folder:
        path, count = Path(folder, f"video.{extension}"), 0
        writer = cv2.VideoWriter(
            str(path),
            cv2.CAP_FFMPEG,
            cv2.VideoWriter.fourcc(*codec),
            rate if 0 < rate <= _FASTEST else STILLS_A_SECOND,
            frame.shape[1::-1],
            frame.ndim == 3,
        )
        if not writer.isOpened():
            raise ValueError(f"OpenCV cannot write frames of this size as .{extension}; write .tif")
        try:
            for following in itertools.chain([frame], map(_frame, sheets)):
                if following.shape != frame.shape:
                    raise ValueError("its pages differ in size, and a video's frames cannot; write .tif")
                writer.write(following)
                count += 1
        finally:
            writer.release()
        if _count_packets(path) != count:  # The writer tells of no error.
            raise OSError(f"the video could not be written whole in {Path(folder).parent}; make room there")
        with path.open("rb") as written:
            shutil.copyfileobj(written, stream)


write_mp4, write_mov = partial(_write, "mp4", "mp4v"), partial(_write, "mov", "mp4v")
write_avi, write_mkv = partial(_write, "avi", "FFV1"), partial(_write, "mkv", "FFV1")


def _frame(sheet: Sheet) -> Pixels:
    """OpenCV would cut an odd side short, so its last row or column is repeated."""
    samples = sheet.drawing.levels() if isinstance(sheet.drawing, Bits) else np.asarray(sheet.drawing)
    even = cv2.copyMakeBorder(samples, 0, len(samples) % 2, 0, samples.shape[1] % 2, cv2.BORDER_REPLICATE)
    return even if even.ndim == 2 else cv2.cvtColor(even, cv2.COLOR_RGB2BGR, dst=even)


def _count_packets(path: Path) -> int:
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1])
    count = sum(iter(capture.grab, False))
    capture.release()
    return count
