"""Edge detection by biomimetic pattern recognition.

Names load on first use, so that ``bpr-edge --help`` does not wait for NumPy and Numba.
The public names are listed in ``__init__.pyi``.
"""

import os
import sys

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_opencv_threads: list[int] = []


def _stop_opencv_threads() -> None:
    """A forked child would have OpenCV's pool without its threads, and could wait for them for ever."""
    if hasattr(cv2 := sys.modules.get("cv2"), "setNumThreads") and cv2:
        _opencv_threads.append(cv2.getNumThreads())
        cv2.setNumThreads(1)


def _resume_opencv_threads() -> None:
    if _opencv_threads:
        sys.modules["cv2"].setNumThreads(_opencv_threads.pop())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_stop_opencv_threads,
        after_in_parent=_resume_opencv_threads,
        after_in_child=_resume_opencv_threads,
    )
