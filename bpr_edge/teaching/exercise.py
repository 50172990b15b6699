"""One image's candidates, labelled from marks and sampled for learning."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.bands import share
from bpr_edge.recognition.lesson import DROP, KEEP, UNMARKED, Examples
from bpr_edge.teaching.learning.sifting import are_indistinct, strangers

from .brushwork import Brushwork
from .candidates import Candidates, Proposer
from .context import TOLERANCE, TOLERANCES
from .marks import Marking, Mask, read_marks
from .pooling import STEPS
from .view import View

# The most pixels taken from an image for each kind of mark, and for the model's edges and its non-edges.
SAMPLES = 600
# The population that marks are weighed against has this many pixels for each of `SAMPLES`.
_POPULATION = 6


class Findings(NamedTuple):
    """All that a lesson is made from."""

    examples: Examples
    population: Examples  # An even sample of the candidates among which the marks were made.
    strangers: Examples  # Pixels elsewhere that are like none of those.
    counts: NDArray[np.int64]  # For each label, its separate marks.
    is_order: NDArray[np.bool_]  # For each label, whether its marks are to be obeyed, or are a sample.
    material: NDArray[np.float64]

    @classmethod
    def joined(cls, parts: Sequence["Findings"]) -> "Findings":
        examples, populations, unlike, counts, orders, materials = zip(*parts, strict=True)
        return cls(
            Examples.joined(examples),
            Examples.joined(populations),
            Examples.joined(unlike),
            np.sum(counts, axis=0),
            np.any(orders, axis=0),
            np.median(materials, axis=0),
        )


class Sampled(NamedTuple):
    findings: Findings
    pixels: Candidates  # Where the examples lie.
    faults: list[str]


class Exercise:
    """An image under an untaught model, ready to be marked."""

    def __init__(self, proposer: Proposer, view: View) -> None:
        self.view = view
        self._bands = view.bands()
        proposer.prepare_for_missed()

        def look(band: tuple[int, int]) -> tuple[NDArray, ...]:
            found = proposer.candidates(*band, missed=True)
            found = found.take(found.is_edge | found.is_addable)
            return *found, view.band(*band).contrasts(found.rows, found.columns)

        *fields, self.contrasts = map(
            np.concatenate, zip(*share(look, self._bands, view.base.threads), strict=True)
        )
        self.candidates = Candidates(*fields)
        #: Which candidates are more than grain.
        self.real = self.candidates.is_edge | (self.contrasts > view.survey.grain)

    def marking(self, keep: Mask, drop: Mask) -> Marking:
        return read_marks(
            keep, drop, self.candidates, self.contrasts, self.view.survey.grain, self.view.scale
        )

    def sampled(self, marking: Marking, most: int = SAMPLES) -> Sampled:
        """An even sample of the marks without their strays, and of all the model's edges and non-edges."""
        is_edge = self.candidates.is_edge
        picks = [sample(marking.labels == label, most) for label in (KEEP, DROP)]
        picks += [sample(kind, most) for kind in (is_edge, self.real & ~is_edge)]
        at, labels = np.concatenate(picks), np.repeat([KEEP, DROP, UNMARKED, UNMARKED], list(map(len, picks)))
        pixels = self.candidates.take(at)
        brushwork = Brushwork.of(marking, at, labels, pixels)
        # A sample says nothing of how common things are elsewhere.
        is_beside = self._beside(marking) | brushwork.is_order.any()
        among = sample(self.real & is_beside, _POPULATION * most)
        contexts = self._contexts(np.concatenate([at, among])) / TOLERANCE
        examples = Examples(contexts[: len(at)], labels.astype(np.int64), pixels.margins)
        population = Examples(
            contexts[len(at) :], np.full(len(among), UNMARKED), self.candidates.take(among).margins
        )
        faults = marking.faults
        if are_indistinct(examples):
            faults = [*faults, "keep and drop marks contradict each other: they lie on edges that look alike"]
        meant, material = ~brushwork.unmeant(examples, self.contrasts[at]), self.view.survey.material
        unlike = strangers(examples, population, is_beside[at])
        findings = Findings(
            examples.take(meant), population, unlike, marking.counts, brushwork.is_order, material
        )
        return Sampled(findings, pixels.take(meant), faults)

    def _beside(self, marking: Marking) -> NDArray[np.bool_]:
        """The candidates in the box around the marks."""
        inside, marked = np.ones(len(self.real), bool), marking.labels != UNMARKED
        for places in self.candidates[:2] if marked.any() else ():
            inside &= (places >= places[marked].min() - STEPS) & (places <= places[marked].max() + STEPS)
        return inside

    def _contexts(self, at: NDArray[np.intp]) -> NDArray[np.float32]:
        """Of some real candidates. Each is averaged along its edge, so their neighbours are measured too."""
        rows, columns = self.candidates[:2]
        contexts = np.empty((len(at), len(TOLERANCES)), np.float32)

        def describe(band: tuple[int, int]) -> None:
            inside = (rows[at] >= band[0]) & (rows[at] < band[1])
            if inside.any():
                top, bottom = rows[at[inside]].min() - STEPS, rows[at[inside]].max() + STEPS + 1
                near = np.flatnonzero(self.real & (rows >= top) & (rows < bottom))
                few = np.searchsorted(near, at[inside])
                contexts[inside] = self.view.band(int(top), int(bottom)).contexts(
                    rows[near], columns[near], few
                )

        share(describe, self._bands, self.view.base.threads)
        return contexts


def sample(members: NDArray[np.bool_], most: int) -> NDArray[np.intp]:
    """Up to `most` of the true places, the same every time."""
    return np.random.default_rng(0).permutation(np.flatnonzero(members))[:most]
