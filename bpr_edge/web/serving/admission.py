"""Which requests may work now, which may wait, and which are turned away."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

from werkzeug.exceptions import HTTPException

from bpr_edge.batch.memory_gate import LOOK_UP_SECONDS, MemoryGate
from bpr_edge.files.limits import memory_bytes
from bpr_edge.files.page import TooLargeError
from bpr_edge.kernels.bands import available_cores
from bpr_edge.options import ServiceOptions
from bpr_edge.web.refusals import busy
from bpr_edge.web.settings import MEGA

from .heap import release_free_memory

Outcome = TypeVar("Outcome")

SHARE_OF_MEMORY = 0.5
UPLOADS_SHARE = 0.15  # Of the budget. Decoders hold a waiting request's file in memory.
LARGE_REQUEST_BYTES = 400 * MEGA  # What smaller requests free is better kept for the next.


class Admission:
    """A fixed set of workers behind a short queue, within a memory budget."""

    def __init__(self, options: ServiceOptions, is_preparing: Callable[[], bool] = bool) -> None:
        self._is_preparing = is_preparing
        self.cores = available_cores()
        self.workers = options.workers or self.cores
        self.places = self.workers + options.queue
        self.patience = options.queue_seconds
        budget = options.max_memory * MEGA if options.max_memory else memory_bytes() * SHARE_OF_MEMORY
        self.upload_budget = int(budget * UPLOADS_SHARE)
        self.work_budget = int(budget) - self.upload_budget
        self.gate = MemoryGate(self.work_budget)
        self.admitted = self.uploaded = 0
        self._pool = ThreadPoolExecutor(self.workers, "bpr-edge-worker")
        self._counting = threading.Lock()

    @contextmanager
    def place(self, upload_bytes: int) -> Iterator[None]:
        """Hold one of the places, or refuse at once."""
        with self._counting:
            if self.admitted >= self.places:
                raise busy("its queue is full")
            if self.admitted and self.uploaded + upload_bytes > self.upload_budget:
                raise busy("it holds too many uploads")
            self.admitted += 1
            self.uploaded += upload_bytes
        try:
            yield
        finally:
            with self._counting:
                self.admitted -= 1
                self.uploaded -= upload_bytes

    def run(self, work: Callable[[int], Outcome], need: int, go_on: Callable[[], None]) -> Outcome:
        """Call `work` with a thread count, once a worker and `need` bytes are free, unless `go_on` raises."""
        if need > self.work_budget:
            raise TooLargeError(
                f"too large: this needs about {need // MEGA:,} MB and the server has "
                f"{self.work_budget // MEGA:,} MB for work; send a smaller image or raise --max-memory"
            )
        future = self._pool.submit(self._when_free, work, need, go_on)
        deadline = time.monotonic() + self.patience
        while not (wait([future], LOOK_UP_SECONDS).done or future.running()):
            try:
                go_on()
                if self._is_preparing():  # The workers are waiting for the compiler, and are not overloaded.
                    deadline = time.monotonic() + self.patience
                if time.monotonic() > deadline:
                    raise busy(f"no worker came free in {self.patience:g} s")
            except HTTPException:
                if future.cancel():
                    raise
        try:
            return future.result()
        finally:
            del future  # An error's traceback would otherwise keep the pixels until the next collection.

    def _when_free(self, work: Callable[[int], Outcome], need: int, go_on: Callable[[], None]) -> Outcome:
        with self.gate.holding(need, self.patience, go_on) as has_room:
            if not has_room:
                raise busy(f"no memory came free in {self.patience:g} s")
            go_on()
            try:
                return work(max(1, self.cores // max(self.admitted, 1)))
            finally:
                if need > LARGE_REQUEST_BYTES:
                    release_free_memory()
