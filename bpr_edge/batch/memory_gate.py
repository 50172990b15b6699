"""Waiting for a share of a fixed amount of memory."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class MemoryGate:
    """Lets work in, in order of arrival, while what it holds together stays within `total` bytes."""

    def __init__(self, total: int) -> None:
        self.total = total
        self.held = self.holders = 0
        self._released = threading.Condition()
        self._turn = threading.Lock()

    @contextmanager
    def holding(self, need: int, patience: float | None = None) -> Iterator[bool]:
        """Yield whether there was room within `patience` seconds. If so, it is held until the block ends."""
        # Taking turns keeps small jobs from overtaking a large one for ever.
        with self._turn, self._released:
            has_room = self._released.wait_for(lambda: self.held + need <= self.total, patience)
            self.held, self.holders = self.held + need * has_room, self.holders + has_room
        try:
            yield has_room
        finally:
            with self._released:
                self.held, self.holders = self.held - need * has_room, self.holders - has_room
                self._released.notify_all()
