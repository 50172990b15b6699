"""A cap on the memory that one process gives to pages at once, so that large files do not add up."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from bpr_edge.detection.bands import available_cores
from bpr_edge.files.limits import ALWAYS_FREE_BYTES, memory_bytes

_PIXELS_PER_CORE = 50_000_000  # Lets every core have a photograph from an ordinary camera.
_SHARE_OF_MEMORY = 0.5


class MemoryBudget:
    def __init__(self) -> None:
        self.held = 0
        self.released = threading.Condition()
        self.queue = threading.Lock()

    @cached_property
    def total(self) -> int:
        return int(memory_bytes() * _SHARE_OF_MEMORY)

    @contextmanager
    def holding(self, pixels: int, need: int) -> Iterator[bool]:
        """Wait for room for a page that needs so many bytes. Yields whether none like it fits beside it."""
        if need <= ALWAYS_FREE_BYTES:
            yield False
            return
        # However much memory there is, huge pages take turns, and each then has all the threads.
        by_size = self.total * pixels // (_PIXELS_PER_CORE * available_cores())
        share = min(max(need, by_size), self.total)
        # The queue keeps smaller pages from overtaking a large one for ever.
        with self.queue, self.released:
            self.released.wait_for(lambda: self.held + share <= self.total)
            self.held += share
        try:
            yield 2 * share > self.total
        finally:
            with self.released:
                self.held -= share
                self.released.notify_all()


MEMORY_BUDGET = MemoryBudget()
