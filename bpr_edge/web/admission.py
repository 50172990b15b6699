"""Which requests may work now, which may wait, and which are turned away."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

from bpr_edge.detection.bands import available_cores
from bpr_edge.files.limits import memory_bytes
from bpr_edge.files.page import TooLargeError
from bpr_edge.options import ServiceOptions

from .heap import release_free_memory
from .refusals import busy
from .settings import MEGA

Outcome = TypeVar("Outcome")

SHARE_OF_MEMORY = 0.5
UPLOADS_SHARE = 0.15  # Of the budget. Decoders hold a waiting request's file in memory.
LARGE_REQUEST_BYTES = 400 * MEGA  # What smaller requests free is better kept for the next.


class Admission:
    """A fixed set of workers behind a short queue, within a memory budget."""

    def __init__(self, options: ServiceOptions) -> None:
        self.cores = available_cores()
        self.workers = options.workers or self.cores
        self.places = self.workers + options.queue
        self.patience = options.queue_seconds
        budget = options.max_memory * MEGA if options.max_memory else memory_bytes() * SHARE_OF_MEMORY
        self.upload_budget = int(budget * UPLOADS_SHARE)
        self.work_budget = int(budget) - self.upload_budget
        self.admitted = self.working = self.uploaded = self.reserved = 0
        self._pool = ThreadPoolExecutor(self.workers, "bpr-edge-worker")
        self._changed = threading.Condition()
        self._turn = threading.Lock()

    @contextmanager
    def place(self, upload_bytes: int) -> Iterator[None]:
        """Hold one of the places, or refuse at once."""
        with self._changed:
            if self.admitted >= self.places:
                raise busy("its queue is full")
            if self.admitted and self.uploaded + upload_bytes > self.upload_budget:
                raise busy("it holds too many uploads")
            self.admitted += 1
            self.uploaded += upload_bytes
        try:
            yield
        finally:
            with self._changed:
                self.admitted -= 1
                self.uploaded -= upload_bytes

    def run(self, work: Callable[[int], Outcome], need: int) -> Outcome:
        """Call `work` with a thread count, once a worker and `need` bytes are free."""
        if need > self.work_budget:
            raise TooLargeError(
                f"too large: this needs about {need // MEGA:,} MB and the server has "
                f"{self.work_budget // MEGA:,} MB for work; send a smaller image or raise --max-memory"
            )
        future = self._pool.submit(self._when_free, work, need)
        wait([future], self.patience)
        if future.cancel():
            raise busy(f"no worker came free in {self.patience:g} s")
        try:
            return future.result()
        finally:
            del future  # An error's traceback would otherwise keep the pixels until the next collection.

    def _when_free(self, work: Callable[[int], Outcome], need: int) -> Outcome:
        # Taking turns keeps small requests from overtaking a large one for ever.
        with self._turn, self._changed:
            if not self._changed.wait_for(lambda: self.reserved + need <= self.work_budget, self.patience):
                raise busy(f"no memory came free in {self.patience:g} s")
            self.reserved += need
            self.working += 1
        try:
            return work(max(1, self.cores // max(self.admitted, 1)))
        finally:
            if need > LARGE_REQUEST_BYTES:
                release_free_memory()
            with self._changed:
                self.reserved -= need
                self.working -= 1
                self._changed.notify_all()
