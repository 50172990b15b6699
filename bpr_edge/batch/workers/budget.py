"""A cap on the memory that one process gives to pages at once, so that large files do not add up."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from bpr_edge.batch.memory_gate import MemoryGate
from bpr_edge.files.limits import ALWAYS_FREE_BYTES, memory_bytes
from bpr_edge.kernels.bands import available_cores

_PIXELS_PER_CORE = 50_000_000  # Lets every core have a photograph from an ordinary camera.
_SHARE_OF_MEMORY = 0.5


class MemoryBudget:
    @cached_property
    def gate(self) -> MemoryGate:
        return MemoryGate(int(memory_bytes() * _SHARE_OF_MEMORY))

    @contextmanager
    def holding(self, pixels: int, need: int) -> Iterator[bool]:
        """Wait for room for a page that needs so many bytes. Yields whether none like it fits beside it."""
        if need <= ALWAYS_FREE_BYTES:
            yield False
            return
        # However much memory there is, huge pages take turns, and each then has all the threads.
        total = self.gate.total
        share = min(max(need, total * pixels // (_PIXELS_PER_CORE * available_cores())), total)
        with self.gate.holding(share):
            yield 2 * share > total


MEMORY_BUDGET = MemoryBudget()
