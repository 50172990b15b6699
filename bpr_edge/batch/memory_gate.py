"""Waiting for a share of a fixed amount of memory."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOOK_UP_SECONDS = 0.05


class MemoryGate:
    """Lets work in, in order of arrival, while what it holds together stays within `total` bytes."""

    def __init__(self, total: int) -> None:
        self.total = total
        self.held = self.holders = 0
        self._released = threading.Condition()
        self._turn = threading.Lock()

    @contextmanager
    def holding(
        self, need: int, patience: float = math.inf, go_on: Callable[[], None] = lambda: None
    ) -> Iterator[bool]:
        """Yield whether there was room within `patience` seconds. If so, it is held until the block ends.

        `go_on` is called now and then, and may raise to end the wait.
        """
        # Taking turns keeps small jobs from overtaking a large one for ever.
        with self._turn, self._released:
            deadline = time.monotonic() + patience
            while not (has_room := self.held + need <= self.total) and time.monotonic() < deadline:
                go_on()
                self._released.wait(LOOK_UP_SECONDS)
            self.held, self.holders = self.held + need * has_room, self.holders + has_room
        try:
            yield has_room
        finally:
            with self._released:
                self.held, self.holders = self.held - need * has_room, self.holders - has_room
                self._released.notify_all()
