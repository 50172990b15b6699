"""Cutting an image into bands of rows and sharing them between threads."""

import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import TypeVar

from bpr_edge.options import MAX_THREADS

from .cgroups import cpu_quota

Job = TypeVar("Job")
Result = TypeVar("Result")

# Smaller bands repeat more rows and more Python; larger ones gain nothing.
BAND_PIXELS = 2**20
# Waking a thread costs about as much as scanning a third of this.
PIXELS_PER_THREAD = 100_000


def available_cores() -> int:
    """The cores that this process may use. Threads beyond a container's quota would only be throttled."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(cores, cpu_quota()))


def cut(length: int, longest: int, threads: int = 1) -> list[tuple[int, int]]:
    """Even (start, stop) pieces of a range, as many for each thread, none longer than `longest`."""
    if threads == 1 and length <= longest:
        return [(0, length)]
    count = min(-(-length // (longest * threads)) * threads, length)
    return list(pairwise(length * index // count for index in range(count + 1)))


def share(work: Callable[[Job], Result], jobs: Sequence[Job], threads: int) -> list[Result]:
    """Do the jobs, taken in order, on the calling thread and up to ``threads - 1`` others."""
    if threads == 1 or len(jobs) == 1:
        return [work(job) for job in jobs]
    waiting = list(enumerate(jobs))[::-1]
    results: dict[int, Result] = {}

    def take_jobs() -> None:
        try:
            while True:
                try:
                    index, job = waiting.pop()
                except IndexError:
                    return
                results[index] = work(job)
        finally:
            waiting.clear()  # After an error or Ctrl-C the other threads stop too.

    others = [_pool().submit(take_jobs) for _ in range(min(threads, len(jobs)) - 1)]
    try:
        take_jobs()
    finally:
        for other in others:
            if not other.cancel():
                other.result()
    return [results[index] for index in range(len(jobs))]


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, "bpr-edge")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # A child has the pool but not its threads.
