"""The same edges, stronger and fainter.

Three strokes show one cell or one scratch, and its strength is an accident. Without this, a lesson would part
a faint scratch from a dark cell by strength, when their shapes part every scratch from every cell.
"""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.recognition.lesson import UNMARKED, Examples
from bpr_edge.teaching.context import CONTRAST, TOLERANCE, strengthened

# The deviation of log contrast that marks of one kind are given, if they have less. Tuned on drawn lessons.
_USUAL_SPREAD = 0.35
# So many separate marks show their kind's real range.
_MANY_MARKS = 20
_FEWEST = 200


def lacking_variance(contexts: NDArray[np.float32], marks: int) -> float:
    """By how much some marks' log contrast varies less than one kind of edge does."""
    if not len(contexts) or marks >= _MANY_MARKS:
        return 0.0
    return max(_USUAL_SPREAD**2 - float((contexts[:, CONTRAST] * TOLERANCE[CONTRAST]).var()), 0.0)


def varied(examples: Examples, lacking: dict[int, float]) -> Examples:
    """Examples, in units of each measure's tolerance, with the variance that each label lacks added."""
    random, parts = np.random.default_rng(0), [examples.take(examples.labels == UNMARKED)]
    # Both kinds are copied alike, so that neither gains weight.
    copies = max(_FEWEST // max(int(np.sum(examples.labels != UNMARKED)), 1), 1)
    for label, variance in lacking.items():
        marks = examples.take(np.repeat(np.flatnonzero(examples.labels == label), copies))
        if variance:
            # Evenly, for tails would reach into the other kind.
            changes = random.uniform(-1, 1, len(marks.labels)) * np.sqrt(3 * variance)
            changed = strengthened(marks.contexts * TOLERANCE, changes)
            changed /= TOLERANCE
            marks = marks._replace(contexts=changed)
        parts.append(marks)
    return Examples.joined(parts)
