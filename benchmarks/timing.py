"""Timing rivals against each other in one run."""

import time
from collections.abc import Callable, Sequence


def best_times(
    rivals: Sequence[Callable], inputs: Sequence, rounds: int = 7, budget: float = 2.0
) -> list[float]:
    """Each rival's seconds for one input, in its best round. Taking turns shares out slow spells."""
    best, deadline = [float("inf")] * len(rivals), time.perf_counter() + budget
    for rival in rivals:
        rival(inputs[0])
    for finished in range(rounds):
        if finished >= 3 and time.perf_counter() > deadline:  # The first may compile or fault in memory.
            break
        for index, rival in enumerate(rivals):
            start = time.perf_counter()
            for item in inputs:
                rival(item)
            best[index] = min(best[index], (time.perf_counter() - start) / len(inputs))
    return best
