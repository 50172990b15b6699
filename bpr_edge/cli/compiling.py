"""The first run after an install: say that it compiles, share that with a second core, let Ctrl-C end it."""

import atexit
import logging
import os
import signal
import subprocess
import sys
import threading
from typing import Any, NoReturn

import click

_helpers: list[subprocess.Popen[bytes]] = []


class _FirstRun(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from bpr_edge.kernels.bands import available_cores

        click.echo(record.getMessage(), err=True)
        if available_cores() > 1:
            # Numba compiles under one lock, so this takes a process. Its work arrives through the cache.
            quiet = subprocess.DEVNULL
            _helpers.append(
                subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__], stdin=quiet, stdout=quiet, stderr=quiet
                )
            )
            atexit.register(_end_helpers)


def watch_for_compiling() -> None:
    logger = logging.getLogger("bpr_edge.kernels.compiling")
    logger.handlers, logger.propagate = [_FirstRun()], False
    logger.setLevel(logging.INFO)
    is_usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if is_usual and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, _interrupt)
        click.get_current_context().call_on_close(
            lambda: signal.signal(signal.SIGINT, signal.default_int_handler)
        )


def leave_now(status: int) -> NoReturn:
    """End without waiting for other threads. Results and kernels are put in place whole."""
    _end_helpers()
    sys.stderr.flush()
    os._exit(status)


def _end_helpers() -> None:
    for helper in _helpers:
        helper.kill()
        helper.wait()


def _interrupt(*arguments: Any) -> None:
    """A thread that compiles cannot be stopped, and an orderly end would wait for it."""
    compiling = sys.modules.get("bpr_edge.kernels.compiling")
    if hasattr(compiling, "COMPILER") and compiling.COMPILER.is_compiling:  # type: ignore[union-attr]
        os.write(2, b"\nInterrupted; run the same command again to go on.\n")
        leave_now(128 + signal.SIGINT)
    signal.default_int_handler(*arguments)


def _compile_last_stages() -> None:
    """Those that follow the scan, which are the same for every image. They are about half of the work."""
    import numpy as np

    from bpr_edge.detection.basic.chains import chain_cover, drawing, linking, seams
    from bpr_edge.detection.basic.weights import basic_weights
    from bpr_edge.detection.basic.window_scan import Band
    from bpr_edge.detection.stages.gap_closing import close_gaps
    from bpr_edge.detection.stages.hysteresis import draw_ridges
    from bpr_edge.kernels.bitmap import empty_bitmap, to_packed

    # A band of one row, with no ridge.
    band, bitmap, weights = Band(1, 1, 0, 1, 1), empty_bitmap(1, 1), basic_weights()
    ridges, records = (
        (np.zeros(2, np.intp), np.empty(0, np.uint32), np.empty(0, np.uint16)),
        np.empty(0, np.int16),
    )
    labels, sums = linking.link(*ridges, records, band, records)
    odds = chain_cover.judge(sums, 1.0, 0.0, weights.limits, weights.metric, *weights.voters, None)
    values = drawing.ridge_values(odds, 0.0)
    draw_ridges(*ridges[:2], labels, values, 1, 0, bitmap)
    to_packed(close_gaps(bitmap, 1), 1)
    parts = seams.Parts(*seams.open_parts(*ridges, labels, sums, band))
    seams.join_parts([parts])
    drawing.draw_pixels(parts.pixels, values, bitmap)


if __name__ == "__main__":
    _compile_last_stages()
