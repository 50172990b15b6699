"""``bpr-edge detect``."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

import click

from bpr_edge.options import BatchOptions, DetectOptions, OptionError, OutputOptions

from .flags import with_options

if TYPE_CHECKING:
    from bpr_edge.batch.outcome import Summary
    from bpr_edge.detector import Detector

    from .detect_progress import TerminalProgress

_INTERRUPTED = 130  # What a shell reports for Ctrl-C.


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=click.Path(readable=False))
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(readable=False),
    help="A folder; or, for one input, a file or - for standard output.",
)
@click.option("-q", "--quiet", is_flag=True, help="Print only errors.")
@with_options(detection=DetectOptions, written=OutputOptions, batch=BatchOptions)
def detect(
    inputs: tuple[str, ...],
    output: str,
    quiet: bool,
    detection: DetectOptions,
    written: OutputOptions,
    batch: BatchOptions,
) -> None:
    """Find the edges in images, PDFs, videos and folders of them.

    Folders are mirrored in the output. Run the same command again to do only what is missing or stale.
    An INPUT of - is standard input.

    \b
      bpr-edge detect scan.tif -o edges.png
      bpr-edge detect archive/ -o edges/ --format overlay
      bpr-edge detect letters.pdf -o clean.pdf --format ink
      bpr-edge detect part.png -o part.dxf --format shapes
      bpr-edge detect scene.tif -o shore.geojson --channel 4
    """
    from bpr_edge.detector import Detector
    from bpr_edge.files.formats import default_model

    check_inputs(inputs)
    piped = any(map(_is_pipe, (*inputs, output)))
    if piped and (len(inputs) > 1 or Path(inputs[0]).is_dir() or batch.scheduler):
        raise OptionError("a pipe carries one image, on this machine; use folders for more")
    chosen = detection.model_dump(exclude_unset=True)
    chosen.setdefault("model", default_model(written))
    detector = Detector(**chosen, threads=batch.threads)
    if piped:
        _through_pipe(inputs[0], output, detector, written, batch)
    else:
        _to_files(inputs, output, detector, written, batch, quiet)


def _is_pipe(name: str) -> bool:
    path = Path(name)
    return name in ("-", "/dev/stdin", "/dev/stdout") or path.is_fifo() or path.is_char_device()


def _to_files(
    inputs: tuple[str, ...],
    output: str,
    detector: "Detector",
    written: OutputOptions,
    batch: BatchOptions,
    quiet: bool,
) -> None:
    from bpr_edge.batch.detect_files import detect_files

    with reporting(output, batch, quiet) as progress:
        summary = detect_files(inputs, output, detector, progress=progress, **dict(written), **dict(batch))
    finish(inputs, summary, progress)


def check_inputs(inputs: tuple[str, ...]) -> None:
    if "" in inputs:
        raise OptionError("an input's name is empty")


@contextmanager
def reporting(output: str, batch: BatchOptions, quiet: bool) -> Iterator["TerminalProgress"]:
    from .detect_progress import TerminalProgress

    if batch.scheduler:
        logging.disable(logging.ERROR)  # Dask logs a traceback for each fault that is also raised.
    progress = TerminalProgress(output, quiet=quiet)
    try:
        yield progress
    except KeyboardInterrupt:
        progress.waiting("Interrupted; run the same command again to go on.")
        sys.exit(_INTERRUPTED)
    finally:
        progress.close()


def finish(inputs: tuple[str, ...], summary: "Summary", progress: "TerminalProgress") -> None:
    if summary.skipped == summary.total:
        only = f"; skipped: {progress.what_was_skipped()}" if summary.total else ""
        raise ValueError(f"{', '.join(inputs[:3])}: no images were found{only}")
    if summary.failed:
        sys.exit(1)


def _through_pipe(
    source: str, output: str, detector: "Detector", written: OutputOptions, batch: BatchOptions
) -> None:
    from bpr_edge.batch.pipes import from_pipe, to_pipe

    if output == "-" and sys.stdout.isatty():
        raise OptionError("standard output is a terminal; redirect it, or name a file")
    with cast(BinaryIO, click.open_file(source, "rb")) as stream:
        name = "standard input" if source == "-" else source
        if not _is_pipe(output):
            from_pipe(stream, name, output, detector, written, batch)
            return
        data = to_pipe(stream, name, output, detector, written, batch)
    with click.open_file(output, "wb") as sink:
        sink.write(data)
        sink.flush()
