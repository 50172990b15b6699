"""One job, done by bpr-edge and by its peers, and its rows in the table."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np

from benchmarks.measuring import best_times, extra_megabytes

Rival = Callable[[int], Callable[[Any], object]]
"""Given a number of threads, the function to time. OpenCV's own threads are set to the same number."""

HEADINGS = [
    *("Job", "Peer"),
    *("Ours, ms", "Theirs, ms", "Ratio"),
    *("Ours, 2 threads", "Theirs, 2 threads", "Ratio, 2 threads"),
    "Bytes a pixel",
]
LEAST_WEIGHED_PIXELS = 1_000_000  # Resident memory moves in steps too large for less.


class Job(NamedTuple):
    name: str
    inputs: Sequence[Any]
    ours: Rival
    peers: Mapping[str, Rival]
    threads: tuple[int, ...] = (1, 2)
    turns: int = 3
    pieces: int = 1  # Times are given for one of the pieces in an input.

    def rows(self) -> list[list[str]]:
        """A row for each peer."""
        times = {threads: self._race(threads) for threads in self.threads}
        rows = []
        for place, peer in enumerate(self.peers, 1):
            first = place == 1
            row = [self.name * first, peer]
            for threads in (1, 2):
                if seconds := times.get(threads):
                    ours, theirs = seconds[0], seconds[place]
                    row += [_milliseconds(ours) * first, _milliseconds(theirs), _ratio(theirs / ours)]
                else:
                    row += [""] * 3
            rows.append([*row, self._bytes_a_pixel() if first else ""])
        return rows

    def _race(self, threads: int) -> list[float]:
        def turn(work: Callable[[Any], object]) -> None:
            for one in self.inputs:
                work(one)

        cv2.setNumThreads(threads)
        rivals = [partial(turn, rival(threads)) for rival in (self.ours, *self.peers.values())]
        return [seconds / len(self.inputs) / self.pieces for seconds in best_times(rivals, self.turns)]

    def _bytes_a_pixel(self) -> str:
        image = self.inputs[0]
        if not isinstance(image, np.ndarray) or (pixels := np.prod(image.shape[:2])) < LEAST_WEIGHED_PIXELS:
            return ""
        return _rounded(1e6 * extra_megabytes(partial(self.ours(self.threads[0]), image)) / pixels, 2)


def plain(work: Callable[[Any], object]) -> Rival:
    """A rival that has no threads, or only OpenCV's."""
    return lambda threads: work


def _milliseconds(seconds: float) -> str:
    return _rounded(1000 * seconds, 3)


def _ratio(ratio: float) -> str:
    return f"{_rounded(ratio, 2)}×"


def _rounded(number: float, digits: int) -> str:
    return f"{number:,.0f}" if number >= 10 ** (digits - 1) - 0.05 else f"{number:#.{digits}g}"
