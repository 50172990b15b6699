"""One picture's candidates, labelled from marks and sampled for learning."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.bands import share
from bpr_edge.recognition.lesson import DROP, KEEP, MARK_NAMES, UNMARKED, Examples
from bpr_edge.recognition.sifting import are_indistinct, strays

from .candidates import Candidates, Proposer
from .context import TOLERANCE, TOLERANCES
from .marks import meant, strokes
from .view import View

# The most pixels taken from a picture for each kind of mark, and for the model's edges and its non-edges.
MARKED_SAMPLES, UNMARKED_SAMPLES = 600, 400
# Any broad stroke meets a few peaks of noise. To touch an edge, it must meet one this many times as strong as
# grain, or have this share of its pixels beside fainter ones.
_CLEAR_OF_GRAIN, _STEADY_SHARE = 1.6, 0.2
# A mark of more pixels than this is a brush stroke, which also crosses edges that it does not mean.
_LARGEST_DOT = 30
# Among those are the ones under this share of the contrast of the stroke's stronger edges.
_BYSTANDER_SHARE, _STRONGER_QUANTILE = 0.4, 0.8


class Marking(NamedTuple):
    """What a user's marks say about the candidates, and what was wrong with them."""

    labels: NDArray[np.int64]
    strokes: NDArray[np.int64]  # The brush stroke that gave each label, or 0.
    counts: NDArray[np.int64]  # For each label, the separate marks that were of use.
    faults: list[str]


class Sampled(NamedTuple):
    examples: Examples
    pixels: Candidates
    faults: list[str]


class Exercise:
    """A picture under an untaught model, ready to be marked."""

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
        self._clear = self.candidates.is_edge | (self.contrasts > _CLEAR_OF_GRAIN * view.survey.grain)

    def marking(self, keep: NDArray[np.bool_], drop: NDArray[np.bool_]) -> Marking:
        """Each marked pixel pulls on the candidate that it means, and the harder pull labels it."""
        both = keep & drop
        faults = (
            [f"{np.count_nonzero(both)} pixels contradict themselves, being marked both keep and drop"]
            if both.any()
            else []
        )
        pulls, brushes = np.zeros((2, DROP + 1, len(self.real)), np.int64)
        counts = np.zeros(DROP + 1, np.int64)
        for label, mask in (KEEP, keep & ~both), (DROP, drop & ~both):
            if not mask.any():
                continue
            targets, stroke = meant(mask, self.candidates, self.contrasts, self.view.scale), strokes(mask)
            sizes, useful = np.bincount(stroke), np.append(self.real, False)[targets]
            idle = np.bincount(stroke, useful) < _STEADY_SHARE * sizes
            idle &= np.bincount(stroke, np.append(self._clear, False)[targets]) == 0
            useful &= ~idle[stroke]
            pulls[label] = np.bincount(targets[useful], minlength=len(self.real))
            brushes[label, targets[useful]] = np.where(sizes[stroke] > _LARGEST_DOT, stroke, 0)[useful]
            counts[label] = np.count_nonzero(np.bincount(stroke, useful))
            if idle.any():
                row, column = divmod(int(np.flatnonzero(mask)[idle[stroke].argmax()]), mask.shape[1])
                faults.append(
                    f"{np.count_nonzero(idle)} of {np.count_nonzero(sizes)} {MARK_NAMES[label]} marks "
                    f"touch no edge (the first is at row {row}, column {column})"
                )
        tied = pulls[KEEP] == pulls[DROP]
        if (torn := np.count_nonzero(tied & (pulls[KEEP] > 0))) and not both.any():
            faults.append(f"keep and drop marks contradict each other on {torn} edge pixels")
        labels = np.where(
            tied | both[self.candidates.rows, self.candidates.columns], UNMARKED, pulls.argmax(axis=0)
        )
        return Marking(labels, brushes[labels, np.arange(len(labels))], counts, faults)

    def sampled(self, marking: Marking, most: int = MARKED_SAMPLES) -> Sampled:
        """An even sample of the marks without their strays, and of all the model's edges and non-edges."""
        is_edge, unmarked = self.candidates.is_edge, min(most, UNMARKED_SAMPLES)
        picks = [sample(marking.labels == label, most) for label in (KEEP, DROP)]
        picks += [sample(kind, unmarked) for kind in (is_edge, self.real & ~is_edge)]
        at, labels = np.concatenate(picks), np.repeat([KEEP, DROP, UNMARKED, UNMARKED], list(map(len, picks)))
        examples = self._described(at, labels)
        faults = marking.faults
        if are_indistinct(examples):
            faults = [*faults, "keep and drop marks contradict each other: they lie on edges that look alike"]
        stroke = np.where(labels == UNMARKED, 0, marking.strokes[at] * np.where(labels == KEEP, 1, -1))
        places = np.column_stack([self.candidates.rows[at], self.candidates.columns[at]]) / self.view.scale
        out, contrasts = strays(examples, stroke != 0, places), self.contrasts[at]
        for one in np.unique(stroke[(stroke != 0) & ~out]):
            own = (stroke == one) & ~out
            out[own] = contrasts[own] < _BYSTANDER_SHARE * np.quantile(contrasts[own], _STRONGER_QUANTILE)
        return Sampled(examples.take(~out), self.candidates.take(at[~out]), faults)

    def _described(self, at: NDArray[np.intp], labels: NDArray[np.int64]) -> Examples:
        """Some candidates as examples, in units of each measure's tolerance."""
        rows, columns = self.candidates.rows[at], self.candidates.columns[at]
        contexts = np.empty((len(at), len(TOLERANCES)), np.float32)

        def describe(band: tuple[int, int]) -> None:
            inside = (rows >= band[0]) & (rows < band[1])
            if inside.any():
                contexts[inside] = self.view.band(*band).contexts(rows[inside], columns[inside])

        share(describe, self._bands, self.view.base.threads)
        return Examples(contexts / TOLERANCE, labels.astype(np.int64), self.candidates.is_edge[at])


def sample(members: NDArray[np.bool_], most: int) -> NDArray[np.intp]:
    """Up to `most` of the true places, the same every time."""
    return np.random.default_rng(0).permutation(np.flatnonzero(members))[:most]
