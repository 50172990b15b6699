"""How far a lesson may overrule the untaught model: as far as its marks show that model to be wrong.

Brush strokes and a few clicks are orders. Many scattered pixels are a sample, in which some marks lie on the
wrong edge and rare kinds of edge are missing, so they are weighed against the image.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.recognition.lesson import DROP, KEEP, LEAST_TRUST, MAX_ODDS

# All of these are log odds or counts, tuned on scans from three models and on drawn lessons.
# The trust in an edge at the model's threshold: after any number of marks, and what is added after only one.
_TRUST, _TRUST_UNTESTED = 2.0, 4.0
# Added where the drop marks all lie on the model's edges. Those are its weak ones, so the spheres learn
# what the margin already says.
_TRUST_RECOUNTED = 0.4
# The trust against a sample of drop marks alone, whose spheres nothing has tested.
_TRUST_ALONE = 5.0
# The trust left in edges as strong as most of those marked for dropping, once the marks are believed.
_TRUST_DISPROVED, _MOST_OF = 1.0, 0.75
# Orders are obeyed on this share of their pixels at least, with these log odds to spare.
_OBEYED, _SPARE = 0.9, 0.5
# Evidence under the first is clearly against an edge, and up to the second it is in doubt.
_CLEARLY_AGAINST, _CLEARLY_FOR = -3.0, 2.0
# From so many clear edges for each doubtful one, the marked edges begin to be a kind apart, and then are one.
_ALWAYS_DOUBTFUL = 0.005
_APART, _APART_ORDERED = (2.5, 4.5), (1.0, 2.5)
# A count of marks is doubted by this many of its deviations.
_DEVIATIONS = 2.0
# The share of the keep marks from which a model counts as good at finding them.
_GOOD_RECALL = 0.8
# Even a perfect model seems to miss this share of the keep marks, which fall on a ripple beside their edge.
_MISPLACED = 0.004
# Orders add up to this many times the edges that their misses suggest. Any brush meets this share of misses.
_ORDERED_REACH, _BYSTANDERS = 3.0, 0.05
_BARS = np.arange(1.0, 6.0, 0.25)


class Heard(NamedTuple):
    """Some pixels: the spheres' evidence that each is wanted, and the untaught model's margin."""

    evidence: NDArray[np.float64]
    margins: NDArray[np.float32]

    def of_edges(self) -> "Heard":
        return Heard(self.evidence[self.margins > 0], self.margins[self.margins > 0])

    def apartness(self) -> float:
        """How many pixels are clearly unwanted for each that is in doubt.

        A good model's false edges shade into its true ones. Ruled lines do not shade into handwriting.
        """
        against = np.count_nonzero(self.evidence < _CLEARLY_AGAINST)
        doubtful = np.count_nonzero(self.evidence < _CLEARLY_FOR) - against
        return against / (doubtful + _ALWAYS_DOUBTFUL * len(self.evidence) + 1)

    def added(self) -> NDArray[np.intp]:
        """How many of the model's non-edges clear each of `_BARS`."""
        return (self.evidence[self.margins < 0, None] > _BARS).sum(axis=0)

    def dropped(self, trusts: NDArray[np.float64]) -> NDArray[np.intp]:
        """How many edges go at each trust."""
        return (self.evidence[:, None] < -np.maximum(trusts + self.margins[:, None], LEAST_TRUST)).sum(axis=0)


def priors(marks: dict[int, Heard], population: Heard, is_order: NDArray[np.bool_]) -> NDArray[np.float64]:
    """`Lesson.priors`, from the marks of each label and an even sample of the pixels among which they lie."""
    keep, drop = marks[KEEP], marks[DROP]
    bar = _bar_to_add(keep, population, is_order[KEEP])
    return np.array([-bar, _trust_in_edges(keep, drop, population.of_edges(), is_order[DROP])])


def _bar_to_add(keep: Heard, population: Heard, is_order: bool) -> float:
    """The share of the keep marks that a bar recovers says how many of the pixels that it adds are wanted."""
    if not len(keep.margins):
        return MAX_ODDS
    found, recovered = np.count_nonzero(keep.margins > 0) + 1, keep.added()
    added = population.added() / (np.count_nonzero(population.margins > 0) + 1)
    if is_order:
        if found <= recovered[0] or population.of_edges().apartness() > _APART_ORDERED[1]:
            return _BARS[0]
        return _BARS[added <= _ORDERED_REACH * np.maximum(recovered / found - _BYSTANDERS, 0)].min(
            initial=MAX_ODDS
        )
    goodness = min(found / (len(keep.margins) + 1) / _GOOD_RECALL, 1) ** 2
    doubt = goodness * (_DEVIATIONS * np.sqrt(recovered) + 1 + _MISPLACED * found)
    # An added pixel raises F if it is more likely wanted than not.
    gains = 2 * (recovered - doubt) / found - added
    return _BARS[gains.argmax()] if gains.max() > 0 else MAX_ODDS


def _trust_in_edges(keep: Heard, drop: Heard, edges: Heard, is_order: bool) -> float:
    """A sample overrules only edges that the model doubts, unless it shows a whole kind to be false."""
    errors, has_keep, keep = drop.of_edges(), len(keep.margins) > 0, keep.of_edges()
    cautious = _TRUST + _TRUST_UNTESTED / np.sqrt(len(keep.margins) + 1)
    if not len(errors.margins):
        # The stroke fell where the model happens to miss its kind.
        return -MAX_ODDS if is_order and edges.apartness() > _APART_ORDERED[1] else cautious
    cautious += _TRUST_RECOUNTED * len(errors.margins) / len(drop.margins)
    bold = _TRUST_DISPROVED - float(np.quantile(errors.margins, _MOST_OF))
    if not has_keep:  # The spheres hold no edge that is unlike the marks.
        return bold if is_order else _TRUST_ALONE
    if is_order:
        needed = -float(np.quantile(errors.evidence + errors.margins, _OBEYED)) - _SPARE
        cautious = min(max(needed, bold), cautious)
    trust = float(np.interp(edges.apartness(), _APART_ORDERED if is_order else _APART, (cautious, bold)))
    if is_order:
        return trust
    # Or else enough keep marks show that what goes holds few wanted edges.
    trusts = np.linspace(trust, bold, 8)
    lost = keep.dropped(trusts)
    gains = edges.dropped(trusts) / max(len(edges.margins), 1)
    gains -= (
        2 * (lost + _DEVIATIONS * np.sqrt(lost) + _DEVIATIONS**2 * (trusts < trust)) / (len(keep.margins) + 1)
    )
    return float(trusts[gains.argmax()])
