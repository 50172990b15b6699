"""A picture under a taught model: lessons overrule the model where their spheres hold a pixel."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.front_ends import make_ready
from bpr_edge.detection.linking import THRESHOLD, Tier
from bpr_edge.detection.picture import Picture
from bpr_edge.detection.scanner import Scanner
from bpr_edge.detection.soft import soft_by_ridge
from bpr_edge.options import DetectOptions
from bpr_edge.recognition.lesson import applicable
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.model_file import ModelError
from bpr_edge.recognition.patterns import FLAT, REJECTED

from .candidates import Candidates, Proposer
from .context import AXIS, CONTRAST, TOLERANCES
from .verdict import ROUNDS, Judge, pooled
from .view import MATERIAL_LENGTH, views_for

# Over the whole range of sensitivity, a lesson's log odds move by this much: less than a
# clear vote, so that marks are obeyed at any sensitivity.
_SENSITIVITY_SPAN = 3.0
# Pooled evidence under this is none: the next lesson is asked, and after the last the model's word stands.
SILENT = 0.25
# A chain needs ridges that add up to this many thresholds, so lessons leave no crumbs. Tuned on scans.
_QUORUM = 12


class Verdicts(NamedTuple):
    candidates: Candidates
    lessons: NDArray[np.intp]  # The lesson that spoke for each, or -1.
    evidence: NDArray[np.float32]
    ridges: NDArray[np.uint8]


class TaughtFrontEnd:
    """Runs a model's own front end, and then its lessons."""

    def __init__(self, model: Model) -> None:
        for lesson in model.lessons:
            if len(lesson.metric) != len(TOLERANCES) + 1 or len(lesson.material) != MATERIAL_LENGTH:
                raise ModelError("model: its lessons do not describe pixels as this release does")
        self.untaught = make_ready(replace(model, lessons=()))
        self.judges = [Judge(lesson) for lesson in model.lessons]

    def scanner(self, picture: Picture, options: DetectOptions, threads: int) -> "TaughtScanner":
        return TaughtScanner(self, Proposer(self.untaught, picture, options, threads), options.sensitivity)


class TaughtScanner(Scanner):
    def __init__(self, front_end: TaughtFrontEnd, proposer: Proposer, sensitivity: float) -> None:
        self.proposer, self.base = proposer, proposer.base
        super().__init__(self.base.picture, self.base.threads)
        self.scale, self.judges = self.base.scale, front_end.judges
        self.tier = Tier(THRESHOLD, 255, 0, min(_QUORUM, self.picture.height, self.picture.width) * THRESHOLD)
        self._eagerness = np.float32(_SENSITIVITY_SPAN * (sensitivity - 0.5))
        lessons = [judge.lesson for judge in self.judges]
        self.views = views_for(lessons, self.base)
        #: The lessons that are asked about this picture, in turn.
        self.order = applicable(lessons, [view.survey.material for view in self.views])
        self._adds = any(lessons[index].floor is not None for index in self.order)
        if self._adds:
            proposer.prepare_for_missed()
        self.finds_lines = self.views[0].on_lines

    def bands(self) -> list[tuple[int, int]]:
        return self.views[self.order[0]].bands()

    def band_ridges(self, top: int, bottom: int) -> NDArray[np.uint8]:
        found, _, _, values = self.verdicts(top, bottom)
        ridges = np.zeros((bottom - top, self.picture.width), np.uint8)
        ridges[found.rows - top, found.columns] = values
        return ridges

    def band_patterns(self, top: int, bottom: int) -> NDArray[np.uint8]:
        return self.patterns()[top:bottom]

    def patterns(self) -> NDArray[np.uint8]:
        """The model's, but rejected where a lesson drops an edge, and recognised where one adds it."""
        patterns, edges = self.base.patterns(), self.edges()
        patterns[self.proposer.edges() & ~edges] = REJECTED
        if self._adds:
            added = edges & ((patterns == FLAT) | (patterns == REJECTED))
            patterns[added] = self.proposer.eager.patterns()[added]
        return patterns

    def strength(self) -> NDArray[np.float32]:
        ridges = self.ridges()
        return soft_by_ridge(ridges, self.edges(ridges))

    def verdicts(self, top: int, bottom: int) -> Verdicts:
        """What becomes of each candidate in some rows."""
        first, last = max(top - ROUNDS - 1, 0), min(bottom + ROUNDS + 1, self.picture.height)
        found = self.proposer.candidates(first, last, missed=self._adds)
        speakers = np.full(len(found.rows), -1)
        evidence, priors = np.zeros((2, len(found.rows)), np.float32)
        for index in self.order:
            if (speakers[found.is_edge | found.is_addable] >= 0).all():
                break
            at, said = self._ask(index, found, first, last)
            new = (speakers[at] < 0) & (np.abs(said) > SILENT)
            at = at[new]
            speakers[at], evidence[at] = index, said[new]
            priors[at] = self.judges[index].lesson.priors[found.is_edge[at].view(np.uint8)]
        own = np.flatnonzero(
            (found.rows >= top) & (found.rows < bottom) & ((found.ridges > 0) | (speakers >= 0))
        )
        found, speakers, evidence, priors = found.take(own), speakers[own], evidence[own], priors[own]
        ridges = np.where(
            found.is_edge, np.maximum(found.ridges, THRESHOLD), np.minimum(found.ridges, THRESHOLD - 1)
        )
        at = np.flatnonzero(speakers >= 0)
        ridges[at] = _overruled(ridges[at], priors[at] + self._eagerness, evidence[at])
        return Verdicts(found, speakers, evidence, ridges)

    def asked(self, index: int, found: Candidates, contrasts: NDArray[np.float32]) -> NDArray[np.bool_]:
        """A lesson judges the model's edges, and all that is nearly as strong as its faint keep marks."""
        floor = self.judges[index].lesson.floor
        least = max(math.inf if floor is None else floor, self.views[index].survey.grain)
        return found.is_edge | (found.is_addable & (contrasts > least))

    def _ask(
        self, index: int, found: Candidates, top: int, bottom: int
    ) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        band = self.views[index].band(top, bottom)
        at = np.flatnonzero(self.asked(index, found, band.contrasts(found.rows, found.columns)))
        rows, columns = found.rows[at], found.columns[at]
        contexts = band.contexts(rows, columns)
        looks = np.column_stack([contexts[:, CONTRAST], contexts[:, AXIS]])
        return at, pooled(self.judges[index].evidence(contexts), rows, columns, looks, ROUNDS)


def _overruled(
    ridges: NDArray[np.uint8], priors: NDArray[np.float32], evidence: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Ridges moved towards the odds of prior and evidence; all the way once evidence is the larger."""
    share = np.minimum(np.abs(evidence) / np.maximum(np.abs(priors), SILENT), 1)
    margins = (1 - share) * np.log((ridges + np.float32(0.5)) / THRESHOLD) + share * (priors + evidence) / 2
    return np.minimum(THRESHOLD * np.exp(margins), 255)
