"""The same edges, stronger and fainter.

Three strokes show one cell or one scratch, and its strength is an accident. Without this, a lesson would part
a faint scratch from a dark cell by strength, when their shapes part every scratch from every cell.
"""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.recognition.lesson import DROP, KEEP, UNMARKED, Examples

from .context import CONTRAST, TOLERANCE, strengthened

# The deviation of log contrast that marks of one kind are given, if they have less. Tuned on drawn lessons.
_USUAL_SPREAD = 0.35
_FEWEST = 200


def lacking_variance(contexts: NDArray[np.float32]) -> float:
    """By how much some marks' log contrast varies less than one kind of edge does. 0 if there are none."""
    if not len(contexts):
        return 0.0
    return max(_USUAL_SPREAD**2 - float((contexts[:, CONTRAST] * TOLERANCE[CONTRAST]).var()), 0.0)


def varied(examples: Examples) -> Examples:
    """Examples, in units of each measure's tolerance, with each kind of mark spread over some strengths."""
    random, parts = np.random.default_rng(0), [examples.take(examples.labels == UNMARKED)]
    # Both kinds are copied alike, since their numbers say how far to trust the model.
    copies = max(_FEWEST // max(np.count_nonzero(examples.labels != UNMARKED), 1), 1)
    for label in KEEP, DROP:
        marks = examples.take(np.repeat(np.flatnonzero(examples.labels == label), copies))
        if lacking := lacking_variance(marks.contexts):
            # Evenly, for tails would reach into the other kind.
            changes = random.uniform(-1, 1, len(marks.labels)) * np.sqrt(3 * lacking)
            marks = marks._replace(contexts=strengthened(marks.contexts * TOLERANCE, changes) / TOLERANCE)
        parts.append(marks)
    return Examples.joined(parts)
