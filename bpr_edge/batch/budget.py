"""A cap on the pixels that one process works on at once, so that large files do not add up."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from bpr_edge.detection.bands import available_cores
from bpr_edge.files.limits import BYTES_PER_PIXEL, memory_bytes

_PIXELS_PER_CORE = 50_000_000  # Lets every core have a photograph from an ordinary camera.
_SHARE_OF_MEMORY = 0.5
_SMALL_PIXELS = 4_000_000  # A core always has room for this much, so such pages are not counted.


class PixelBudget:
    def __init__(self) -> None:
        self.held = 0
        self.released = threading.Condition()
        self.queue = threading.Lock()

    @cached_property
    def total(self) -> int:
        by_memory = int(memory_bytes() * _SHARE_OF_MEMORY / BYTES_PER_PIXEL)
        return min(by_memory, _PIXELS_PER_CORE * available_cores())

    @contextmanager
    def holding(self, pixels: int) -> Iterator[bool]:
        """Wait until there is room for a page. Yields whether it leaves no room for another like it."""
        if pixels <= _SMALL_PIXELS:
            yield False
            return
        share = min(pixels, self.total)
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


PIXEL_BUDGET = PixelBudget()
