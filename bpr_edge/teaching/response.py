"""An image under a taught model: lessons overrule the model where their spheres hold a pixel."""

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
from bpr_edge.recognition.corrections import are_near, placed
from bpr_edge.recognition.lesson import COARSEST, TRUST, Memory, prior_odds
from bpr_edge.recognition.measures import Rows
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.patterns import FLAT, REJECTED

from .candidates import Candidates, Proposer
from .pooling import STEPS
from .view import View

_DEFAULT = DetectOptions.model_construct()
# Over the whole range of sensitivity, the log odds of a vote move by this much: less than a clear one.
_SENSITIVITY_SPAN = 3.0
# In pixels: a chain that a lesson adds, or leaves of a longer one, is a crumb under this. Tuned on scans and
# on drawn lessons.
_SHORTEST = 10
# A sure pixel counts for more than one. Most if it was added, since gaps part those from a model's own edges.
_SUREST_LEFT, _SUREST_ADDED = THRESHOLD * 3 // 2, THRESHOLD * 3
# The ridge of a pixel that was itself marked to be kept, which is never a crumb.
_MARKED = 255
# A lesson measures as an earlier one did, unless the image's scale is this many times finer or coarser.
_OTHER_SCALE = 1.8


class Verdicts(NamedTuple):
    candidates: Candidates
    ridges: NDArray[np.uint8]
    asked: NDArray[np.intp]  # Those that were put to the spheres. The other fields are theirs.
    measures: Rows
    votes: NDArray[np.float32]  # Of the kinds, in log odds.
    corrections: NDArray[np.intp]  # The correction that holds each, or -1.


class TaughtFrontEnd(ReadyFrontEnd):
    """Runs a model's own front end, and then its lessons."""

    def __init__(self, model: Model) -> None:
        self.untaught, self.memory = make_ready(model), model.memory or Memory.empty()
        self.thread_appetite = self.untaught.thread_appetite

    def options(self, given: DetectOptions) -> DetectOptions:
        """An option that is left at its default is as it was in the latest lesson."""
        names = [name for name in ("sensitivity", "scale") if getattr(given, name) == getattr(_DEFAULT, name)]
        taught = {name: getattr(lesson, name) for lesson in self.memory.lessons[-1:] for name in names}
        return given.model_copy(update=taught)

    def proposer(self, image: SourceImage, options: DetectOptions, threads: int, new: bool) -> Proposer:
        """The image, measured at the nearest scale of any lesson. A `new` lesson may choose its own."""
        options = self.options(options)
        base = self.untaught.response(image, options, threads)
        own = min(max(base.scale, 1), COARSEST)
        ratios = [
            (max(own / one.measured_at, one.measured_at / own), one.measured_at)
            for one in self.memory.lessons
        ]
        _, scale = min([*ratios, *([(_OTHER_SCALE, round(own))] if new else [])])
        return Proposer(self.untaught, View(base, scale), options, self.memory.dense)

    def response(self, image: SourceImage, options: DetectOptions, threads: int) -> "TaughtResponse":
        change = self.options(options).sensitivity - self.memory.lessons[-1].sensitivity
        proposer = self.proposer(image, options, threads, new=False)
        return TaughtResponse(proposer, self.memory, _SENSITIVITY_SPAN * change)


class TaughtResponse(EdgeResponse):
    def __init__(self, proposer: Proposer, memory: Memory, eagerness: float = 0.0) -> None:
        self.proposer, self.base, self.memory = proposer, proposer.view.base, memory
        super().__init__(self.base.image, self.base.threads)
        self.scale, self.finds_lines = self.base.scale, proposer.finds_lines
        self.impulse_rank, self.ranks_by_membership = self.base.impulse_rank, self.base.ranks_by_membership
        self._eagerness, self.inking = eagerness, self.base.inking

    def bands(self) -> list[tuple[int, int]]:
        return self.proposer.view.bands()

    def band_ridges(self, top: int, bottom: int) -> NDArray[np.uint8]:
        verdicts = self.verdicts(top, bottom)
        ridges = np.zeros((bottom - top, self.image.width), np.uint8)
        ridges[verdicts.candidates.rows - top, verdicts.candidates.columns] = verdicts.ridges
        return ridges

    def verdicts(self, top: int, bottom: int) -> Verdicts:
        """What becomes of each candidate in some rows."""
        around = self.proposer.candidates(max(top - STEPS, 0), min(bottom + STEPS, self.image.height))
        own, memory = slice(*np.searchsorted(around.rows, (top, bottom))), self.memory
        found, stretch = around.take(own), self.proposer.stretch(around)
        is_judged = are_judged(memory, found, stretch.contrasts[own], self.proposer.view.grain)
        asked = np.flatnonzero(is_judged | are_near(*found.places, *memory.corrections.places()))
        measures, votes = stretch.measures(asked + own.start), np.zeros(len(found.rows), np.float32)
        votes[asked] = memory.kinds.vote(measures) * is_judged[asked]
        margins = _overruled(found.margins, votes + self._eagerness * np.minimum(np.abs(votes), 1))
        ridges = np.minimum(THRESHOLD * np.exp(np.minimum(margins, 3)), _MARKED - 1).astype(np.uint8)
        holders = memory.corrections.holders(placed(*found.take(asked).places, measures))
        ridges[asked[holders >= 0]] = _MARKED * memory.corrections.keeps[holders[holders >= 0]]
        return Verdicts(found, ridges, asked, measures, votes[asked], holders)

    def bitmap(self, ridges: NDArray[np.uint8] | None = None) -> Bitmap:
        """The model's own finished edges, with the lessons' changes, and without their crumbs."""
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
            surest = _SUREST_ADDED - before * np.uint8(_SUREST_ADDED - _SUREST_LEFT)
            now = np.where(now == _MARKED, now, np.minimum(now, surest))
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
        patterns[to_array(self.proposer.bitmap, self.image.width) & ~edges] = REJECTED
        added = edges & ((patterns == FLAT) | (patterns == REJECTED))
        patterns[added] = self.proposer.eager.patterns()[added]
        return patterns

    def strength(self) -> NDArray[np.float32]:
        ridges = self.ridges()
        return soft_by_ridge(ridges, self.edges(ridges))

    def unit_at(self, row: int, column: int) -> NDArray[np.floating] | None:
        return self.base.unit_at(row, column)

    def explain_chain(self, row: int, column: int) -> str:
        return self.base.explain_chain(row, column)


def are_judged(memory: Memory, found: Candidates, contrasts: NDArray, grain: float) -> NDArray[np.bool_]:
    """The candidates that the kinds vote on."""
    return (found.is_edge | (contrasts > max(grain, memory.floor))) & bool(len(memory.kinds.votes))


def _overruled(margins: NDArray[np.float32], votes: NDArray[np.floating]) -> NDArray[np.float32]:
    """Margins after a vote. They change sides when the log odds do, and no vote leaves them as they are."""
    priors = prior_odds(margins)
    odds = priors + votes
    staying = np.copysign(np.maximum(np.abs(odds) - TRUST, np.abs(odds * margins / priors)), odds)
    return np.where(odds * priors > 0, staying, odds / 2)
