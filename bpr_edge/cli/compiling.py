"""The first run after an install: say that it compiles, and give part of that work to a second core."""

import atexit
import logging
import subprocess
import sys

import click


class _FirstRun(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from bpr_edge.kernels.bands import available_cores

        click.echo(record.getMessage(), err=True)
        if available_cores() > 1:
            # Numba compiles under one lock, so this takes a process. Its work arrives through the cache.
            quiet = subprocess.DEVNULL
            helper = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__], stdin=quiet, stdout=quiet, stderr=quiet
            )
            atexit.register(helper.wait)
            atexit.register(helper.kill)


def watch_for_compiling() -> None:
    logger = logging.getLogger("bpr_edge.kernels.compiling")
    logger.handlers, logger.propagate = [_FirstRun()], False
    logger.setLevel(logging.INFO)


def _compile_last_stages() -> None:
    """Those that come after the scan, and are the same for every model and type of pixel."""
    import numpy as np

    from bpr_edge.detection.response import EdgeResponse
    from bpr_edge.detection.stages.gap_closing import close_gaps
    from bpr_edge.detection.stages.hysteresis import link_band, link_seams
    from bpr_edge.detection.stages.small_components import remove_small_components
    from bpr_edge.kernels.bitmap import empty_bitmap, to_packed
    from bpr_edge.kernels.simd import WORD

    bitmap, ridges = empty_bitmap(2, WORD), np.zeros((1, WORD), np.uint8)
    link_seams(
        [link_band(ridges, top, EdgeResponse.hysteresis, bitmap) for top in range(2)],
        EdgeResponse.hysteresis,
        bitmap,
    )
    to_packed(remove_small_components(close_gaps(bitmap, WORD)), WORD)


if __name__ == "__main__":
    _compile_last_stages()
