"""One image's candidates under what a model knows so far, and the corrections that make it obey marks."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from bpr_edge.recognition.corrections import MAX_CORRECTIONS, are_near, placed
from bpr_edge.recognition.lesson import KEEP, UNMARKED, Memory, Samples, prior_odds
from bpr_edge.recognition.measures import Rows
from bpr_edge.teaching.candidates import Proposer, drawn
from bpr_edge.teaching.marks import CLICK, DOT, Marks, Mask, component_numbers, drawing_of, read_marks
from bpr_edge.teaching.pooling import reached
from bpr_edge.teaching.response import are_judged

Indices = NDArray[np.intp]

# The share of the edges that the clicks of a lesson may take, unless a contour touches no other, and is
# closed or one of few.
_CLICK_SHARE, _ALONE = 0.12, 0.95
# The share of a mark that must be obeyed.
_OBEYED = 0.9
# Of more marked pixels than this, only the wrong ones get corrections.
_MOST_HELD = 2**13


class Exercise:
    """Candidates are named by their indices in `found`."""

    def __init__(self, proposer: Proposer, memory: Memory) -> None:
        self.proposer, self.view, self.memory = proposer, proposer.view, memory
        self.found = proposer.candidates(0, self.view.image.height)
        self.stretch = proposer.stretch(self.found)
        self.is_real = self.found.is_edge | (self.stretch.contrasts > self.view.grain)

    def read(self, label: int, mask: Mask) -> Marks:
        return read_marks(label, mask, self.found, self.stretch.contrasts, self.view.grain, self.view.scale)

    def samples(self, at: Indices, label: int = UNMARKED, weight: float = 1.0) -> Samples:
        return Samples.of(self.stretch.measures(at), self.found.margins[at], label, weight)

    def population(self, most: int) -> tuple[Indices, Samples]:
        """An even sample of the model's edges, which weigh 1, and of the real ridges that it missed."""
        pools = [np.flatnonzero(self.is_real & (self.found.is_edge == side)) for side in (True, False)]
        parts = [drawn(pool, most) for pool in pools]
        weights = [max(len(pool) / most, 1) / (len(pools[0]) + 1) for pool in pools]
        at, each = np.concatenate(parts), np.repeat(weights, list(map(len, parts)))
        return at, self.samples(at)._replace(weights=each.astype(np.float32))

    def verdicts(self, memory: Memory, at: Indices, measures: Rows) -> Mask:
        """Which of some candidates are edges under a memory."""
        found = self.found.take(at)
        votes = memory.kinds.vote(measures) * are_judged(
            memory, found, self.stretch.contrasts[at], self.view.grain
        )
        holders = memory.corrections.holders(placed(found.rows, found.columns, measures))
        keeps = np.append(memory.corrections.keeps, False)
        return np.where(holders >= 0, keeps[holders], prior_odds(found.margins) + votes > 0)

    def corrected(self, memory: Memory, keep: Marks, drop: Marks) -> tuple[Memory, list[str]]:
        """With corrections that obey the marks, and sentences on those that they cannot."""
        labels, is_dot = np.zeros(len(self.is_real), np.int8), np.zeros(len(self.is_real), bool)
        clicks = sum(int(np.sum(marks.forms == CLICK)) for marks in (keep, drop))
        for marks in keep, drop:
            labels[self._contours(marks, clicks)] = marks.label
        for marks in keep, drop:
            labels[marks.at], is_dot[marks.at] = marks.label, marks.are(DOT)
        at = np.flatnonzero(are_near(*self.found.places, *self.found.take(labels > 0).places))
        measures, labels = self.stretch.measures(at), labels[at]
        now = self.verdicts(memory, at, measures)
        wanted = np.where(labels > 0, labels == KEEP, now)
        # What is right today is held too, since later lessons move the wide spheres.
        held = (labels > 0) & ~is_dot[at] & (wanted | self.found.is_edge[at]) & (now == wanted)
        order = np.append(np.flatnonzero(now != wanted), np.flatnonzero(held & (held.sum() <= _MOST_HELD)))
        points = placed(*self.found.take(at).places, measures)
        corrections = memory.corrections.extended(points, wanted, order, len(memory.lessons) - 1)
        memory, faults = replace(memory, corrections=corrections), []
        is_wrong, changed = np.zeros(len(self.is_real), bool), np.flatnonzero(now != wanted)
        is_wrong[at[changed]] = self.verdicts(memory, at[changed], measures[changed]) != wanted[changed]
        for marks in keep, drop:
            faults += marks.fault(
                marks.sizes(is_wrong[marks.at]) > (1 - _OBEYED) * marks.sizes(),
                "are not obeyed in full: they cover too many edges that look like those around them",
            )
        if len(corrections.radii) == MAX_CORRECTIONS:
            faults.append("the model is full, so its oldest marks now hold only as far as their kinds do")
        return memory, faults

    def _contours(self, marks: Marks, clicks: int) -> Indices:
        """The contours that the clicks lie on, each as far as its share of the edges allows."""
        found, contours = self.found, [np.empty(0, np.intp)]
        clicked = np.flatnonzero((marks.forms == CLICK) & (marks.sizes() > 0))
        figures = np.zeros(len(found.rows), np.int32)
        if len(clicked):
            figures[found.is_edge] = component_numbers(found.take(found.is_edge), marks.mask.shape)
        for click in clicked:
            own = marks.at[marks.marks == click]
            contour = np.flatnonzero(reached(self.stretch.links, own, len(found.rows)))
            touched = np.isin(figures, figures[own[found.is_edge[own]]])
            is_alone = bool(touched[contour].sum() > _ALONE * touched.sum())
            if is_alone and figures.max() * _CLICK_SHARE > 1:
                ground = ~drawing_of(found.take(touched), marks.mask.shape)
                is_alone = cv2.connectedComponents(ground.view(np.uint8), connectivity=4)[0] > 2
            apart = np.hypot(*(places[contour] - places[own[0]] for places in found.places))
            most = None if is_alone else int(_CLICK_SHARE * np.count_nonzero(found.is_edge) / clicks)
            contours.append(contour[np.argsort(apart)[:most]])
        return np.concatenate(contours)
