"""One image from standard input, or to standard output."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import BinaryIO

from bpr_edge.detector import Detector
from bpr_edge.files.formats import FILE_TYPES, settle
from bpr_edge.files.guard import input_refusal
from bpr_edge.files.reading import open_image
from bpr_edge.files.writing import render
from bpr_edge.options import BatchOptions, OptionError, OutputOptions

from .detect_files import detect_files
from .target import file_extension


def to_pipe(
    stream: BinaryIO, name: str, output: str, detector: Detector, written: OutputOptions, batch: BatchOptions
) -> bytes:
    """The whole result, so that an error leaves nothing half written in the pipe."""
    extension = Path(output).suffix[1:].lower()
    written = settle(written, extension if extension in FILE_TYPES else None)
    with open_image(stream, name=name, max_megapixels=batch.max_megapixels) as file:
        return render(file, detector, written, way_to_pages="write numbered files with -o FOLDER").data


def from_pipe(
    stream: BinaryIO, name: str, output: str, detector: Detector, written: OutputOptions, batch: BatchOptions
) -> None:
    """Go by way of a temporary file, so that the output has every safeguard that a named input's has."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "piped")
        if file_extension(output, [copy]) is None:
            raise OptionError(
                f"{name} has no name to give a result in a folder; name a file, such as edges.png"
            )
        if Path(output).exists() and _is_same_file(os.fstat(stream.fileno()), Path(output).stat()):
            raise input_refusal(output)
        with copy.open("wb") as sink:
            shutil.copyfileobj(stream, sink)
        summary = detect_files(copy, output, detector, **dict(written), **dict(batch))
    for failure in summary.failures:
        raise ValueError(str(failure.reason).replace(str(copy), name))


def _is_same_file(one: os.stat_result, other: os.stat_result) -> bool:
    """Where all files are numbered 0, their size and time must tell them apart."""
    return os.path.samestat(one, other) and (one.st_size, one.st_mtime_ns) == (
        other.st_size,
        other.st_mtime_ns,
    )
