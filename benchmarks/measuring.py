"""The time and memory of a call or of a whole process. Memory is read from Linux."""

import ctypes
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from bpr_edge.web.serving.heap import release_free_memory

BPR_EDGE = [sys.executable, "-m", "bpr_edge"]
DETECT = [*BPR_EDGE, "detect", "--quiet"]
MOST_TURNS = 30
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
# A child's peak counts its parent's memory at the fork, so a small process stands in between.
_LAUNCHER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def best_times(rivals: Sequence[Callable[[], object]], turns: int = 3, patience: float = 0.3) -> list[float]:
    """The seconds of each rival's best turn. Taking turns shares out the machine's slow spells.

    Each has so many turns, of which the first may compile or import, and more until `patience` is spent.
    """
    _keep_freed_memory()
    taken: list[list[float]] = [[] for _ in rivals]
    for turn in range(MOST_TURNS):
        for rival, own in zip(rivals, taken, strict=True):
            if turn < turns or len(own) * min(own) < patience:
                start = time.perf_counter()
                rival()
                own.append(time.perf_counter() - start)
    return [min(own) for own in taken]


def _keep_freed_memory() -> None:
    """Whether glibc hands memory back depends on what ran before, and page faults can slow Canny by half."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_MAX, 0)
    libc.mallopt(_M_TRIM_THRESHOLD, -1)


def resident_megabytes(pid: int, kind: str = "VmRSS") -> float:
    """A process's memory: VmRSS now, or VmHWM at its peak."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"{kind}:")[2].split()[0]) * 1024 / 1e6


def extra_megabytes(work: Callable[[], object], pid: int | None = None) -> float:
    """How far some work raises a process's memory at its peak. Unlike tracemalloc, this sees C libraries.

    Work on other threads needs `share_one_heap` first, or it may reuse their heaps unseen.
    """
    pid = pid or os.getpid()
    release_free_memory()
    before = resident_megabytes(pid)
    Path(f"/proc/{pid}/clear_refs").write_text("5")  # Forget earlier peaks.
    work()
    return resident_megabytes(pid, "VmHWM") - before


def process_cost(*command: object) -> Cost:
    """Wall time and peak memory of a command."""
    os.sync()
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)])
    return Cost(time.perf_counter() - start, int(peak) * 1024 / 1e6)
