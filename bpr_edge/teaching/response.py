"""An image under a taught model: lessons overrule the model where their spheres hold a pixel."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.front_ends import make_ready
from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.response import EdgeResponse, ReadyFrontEnd
from bpr_edge.detection.stages.bridges import NO_BRIDGES
from bpr_edge.detection.stages.components import in_words
from bpr_edge.detection.stages.gap_closing import close_gaps
from bpr_edge.detection.stages.hysteresis import THRESHOLD, Hysteresis, link_band, link_seams
from bpr_edge.detection.stages.soft_map import soft_by_ridge
from bpr_edge.kernels.bands import share
from bpr_edge.kernels.bitmap import MARGIN, Bitmap, empty_bitmap, to_array
from bpr_edge.options import DetectOptions
from bpr_edge.recognition.lesson import applicable, prior_odds
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.model_file import ModelError
from bpr_edge.recognition.patterns import FLAT, REJECTED

from .candidates import Candidates, Proposer
from .context import TOLERANCES
from .pooling import STEPS
from .verdict import Judge
from .view import MATERIAL_LENGTH, views_for

# Over the whole range of sensitivity, a lesson's log odds move by this much: less than a
# clear vote, so that marks are obeyed at any sensitivity.
_SENSITIVITY_SPAN = 3.0
# Evidence under this is none: the next lesson is asked, and after the last the model's word stands.
SILENT = 0.25
# In pixels: a chain that a lesson adds, or leaves of a longer one, is a crumb under this. Tuned on scans and
# on drawn lessons.
_SHORTEST = 10
# A sure pixel counts for more than one. Most if it was added, since gaps part those from a model's own edges.
_SUREST_LEFT, _SUREST_ADDED = THRESHOLD * 3 // 2, THRESHOLD * 3


class Verdicts(NamedTuple):
    candidates: Candidates
    lessons: NDArray[np.intp]  # The lesson that spoke for each, or -1.
    evidence: NDArray[np.float32]
    ridges: NDArray[np.uint8]


class TaughtFrontEnd(ReadyFrontEnd):
    """Runs a model's own front end, and then its lessons."""

    def __init__(self, model: Model) -> None:
        for lesson in model.lessons:
            if len(lesson.metric) != len(TOLERANCES) + 1 or len(lesson.material) != MATERIAL_LENGTH:
                raise ModelError("model: its lessons do not describe pixels as this release does")
        self.untaught = make_ready(model)
        self.thread_appetite = self.untaught.thread_appetite
        self.judges = [Judge(lesson) for lesson in model.lessons]

    def response(self, image: SourceImage, options: DetectOptions, threads: int) -> "TaughtResponse":
        return TaughtResponse(self, Proposer(self.untaught, image, options, threads), options.sensitivity)


class TaughtResponse(EdgeResponse):
    def __init__(self, front_end: TaughtFrontEnd, proposer: Proposer, sensitivity: float) -> None:
        self.proposer, self.base = proposer, proposer.base
        super().__init__(self.base.image, self.base.threads)
        self.scale, self.judges = self.base.scale, front_end.judges
        self.impulse_rank, self.ranks_by_membership = self.base.impulse_rank, self.base.ranks_by_membership
        self._eagerness = np.float32(_SENSITIVITY_SPAN * (sensitivity - 0.5))
        lessons = [judge.lesson for judge in self.judges]
        self.views = views_for(lessons, self.base)
        #: The lessons that are asked about this image, in turn.
        self.order = applicable(lessons, [view.survey.material for view in self.views])
        self._adds = any(self._floor(index) < math.inf for index in self.order)
        if self._adds:
            proposer.prepare_for_missed()
        self.finds_lines = self.views[0].on_lines

    def bands(self) -> list[tuple[int, int]]:
        return self.views[self.order[0]].bands()

    def band_ridges(self, top: int, bottom: int) -> NDArray[np.uint8]:
        found, _, _, values = self.verdicts(top, bottom)
        ridges = np.zeros((bottom - top, self.image.width), np.uint8)
        ridges[found.rows - top, found.columns] = values
        return ridges

    def bitmap(self, ridges: NDArray[np.uint8] | None = None) -> Bitmap:
        """The model's own linked and mended edges, with the lessons' changes, and without their crumbs."""
        height, width, untaught = self.image.height, self.image.width, self.proposer.bitmap
        shortest = min(_SHORTEST, height, width)
        wanted, whole, long_before = (empty_bitmap(height, width) for _ in range(3))
        by_ridge, by_length = (
            Hysteresis(THRESHOLD, 255, 0, shortest * THRESHOLD),
            Hysteresis(1, 1, 0, shortest),
        )

        def link(band: tuple[int, int]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
            top, bottom = band
            now = in_words(self.band_ridges(top, bottom) if ridges is None else ridges[top:bottom])
            before = in_words(to_array(untaught[top : bottom + 2 * MARGIN], width).view(np.uint8))
            now = np.minimum(now, _SUREST_ADDED - before * np.uint8(_SUREST_ADDED - _SUREST_LEFT))
            link_band(now, top, by_ridge._replace(quorum=0), wanted)
            return link_band(now, top, by_ridge, whole), link_band(before, top, by_length, long_before)

        seams = share(link, self.bands(), self.threads)
        link_seams([seam for seam, _ in seams], by_ridge, whole)
        link_seams([seam for _, seam in seams], by_length, long_before)
        # A chain that was always short is no crumb.
        whole |= wanted & untaught & ~long_before
        return whole if np.array_equal(whole, untaught) else close_gaps(whole, width, NO_BRIDGES)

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

    def unit_at(self, row: int, column: int) -> NDArray[np.floating] | None:
        return self.base.unit_at(row, column)

    def verdicts(self, top: int, bottom: int) -> Verdicts:
        """What becomes of each candidate in some rows."""
        found, first, last = self.around(top, bottom)
        speakers, margins = np.full(len(found.rows), -1), found.margins
        evidence, priors = np.zeros((2, len(found.rows)), np.float32)
        for index in self.order:
            if (speakers[found.is_edge | found.is_addable] >= 0).all():
                break
            at, contexts = self.asked(index, found, first, last)
            said = self.judges[index].evidence(contexts)
            new = (speakers[at] < 0) & (np.abs(said) > SILENT)
            at = at[new]
            speakers[at], evidence[at] = index, said[new]
            priors[at] = prior_odds(self.judges[index].lesson.priors, margins[at])
        at = np.flatnonzero(speakers >= 0)
        margins[at] = _overruled(margins[at], priors[at] + self._eagerness, evidence[at])
        own = (found.rows >= top) & (found.rows < bottom)
        ridges = np.minimum(THRESHOLD * np.exp(margins[own]), 255).astype(np.uint8)
        return Verdicts(found.take(own), speakers[own], evidence[own], ridges)

    def around(self, top: int, bottom: int) -> tuple[Candidates, int, int]:
        """The candidates that the contexts in some rows depend on, and their own rows."""
        first, last = max(top - STEPS, 0), min(bottom + STEPS, self.image.height)
        return self.proposer.candidates(first, last, missed=self._adds), first, last

    def asked(
        self, index: int, found: Candidates, top: int, bottom: int
    ) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        """The model's edges and the candidates that a lesson may add, with their contexts."""
        view, is_asked = self.views[index], found.is_edge
        band = view.band(top, bottom)
        if (least := max(self._floor(index), view.survey.grain)) < math.inf:
            is_asked = is_asked | (found.is_addable & (band.contrasts(found.rows, found.columns) > least))
        at = np.flatnonzero(is_asked)
        return at, band.contexts(found.rows[at], found.columns[at])

    def _floor(self, index: int) -> float:
        """The least contrast that a lesson adds. Infinite if no vote of its could outweigh the model."""
        lesson = self.judges[index].lesson
        is_outweighed = lesson.votes.max() + lesson.priors[0] + self._eagerness < 0
        return math.inf if lesson.floor is None or is_outweighed else lesson.floor


def _overruled(
    margins: NDArray[np.float32], priors: NDArray[np.float32], evidence: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Margins moved towards the odds of prior and evidence; all the way once evidence is the larger."""
    moved = np.minimum(np.abs(evidence) / np.maximum(np.abs(priors), SILENT), 1)
    return (1 - moved) * margins + moved * (priors + evidence) / 2
