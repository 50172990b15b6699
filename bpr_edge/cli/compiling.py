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

_LAST_STAGES = "bpr_edge.detection.basic.precompiling"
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
                    [sys.executable, "-P", "-m", _LAST_STAGES], stdin=quiet, stdout=quiet, stderr=quiet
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
