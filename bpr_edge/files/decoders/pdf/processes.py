"""Calling `renderer`. PDFium is not thread-safe, and a PDF of two kilobytes can ask it for all memory."""

import atexit
import os
import pickle
import shlex
import subprocess
import sys
from contextlib import suppress
from typing import Any, BinaryIO

from bpr_edge.files.page import ImageError, TooLargeError

_COMMAND = [sys.executable, "-P", "-m", f"{__package__}.renderer"]
_ENDING_SECONDS = 5
_idle: list["Process"] = []  # Starting one takes longer than drawing a page.


class Process:
    def __init__(self) -> None:
        self.child = subprocess.Popen(
            _COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for this process, whose end ends the other.
        )

    @classmethod
    def take(cls) -> "Process":
        with suppress(IndexError):
            while (process := _idle.pop()).child.poll() is not None:
                process.end()
            return process
        return cls()

    def give_back(self) -> None:
        if self.child.poll() is None:
            self.call(None, "close")
            _idle.append(self)

    def call(self, file: BinaryIO | None, method: str, *arguments: object) -> Any:
        assert self.child.stdin and self.child.stdout
        message: object = method, arguments
        try:
            while True:
                pickle.dump(message, self.child.stdin, protocol=5)
                self.child.stdin.flush()
                kind, value = pickle.load(self.child.stdout)
                if kind != "read" or file is None:
                    break
                file.seek(value[0])
                message = file.read(value[1])
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                self.child.wait(_ENDING_SECONDS)
            self.end()
            if self.child.returncode == 1:  # Python's own status for an error.
                raise ImageError(f"PDFium cannot start; see why with: {shlex.join(_COMMAND)}") from None
            raise TooLargeError(
                "too large: a page takes too much time or memory to draw; save it as an image"
            ) from None
        except BaseException:
            self.end()
            raise
        if kind != "done":
            raise ValueError(value)
        return value

    def end(self) -> None:
        with suppress(BrokenPipeError), self.child:
            self.child.kill()
        self.child.wait()


@atexit.register
def _end_idle() -> None:
    while _idle:
        _idle.pop().end()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
