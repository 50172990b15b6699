"""From the marks on one image to weighted samples, which carry them as far as their evidence reaches."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.recognition.corrections import are_near
from bpr_edge.recognition.lesson import DROP, KEEP, UNMARKED, Samples
from bpr_edge.recognition.measures import NORMAL, Rows
from bpr_edge.teaching.candidates import drawn, grown
from bpr_edge.teaching.marks import CLICK, DOT, STROKE, Marks, Mask, without_outshone

from .exercise import Exercise, Indices
from .following import followed_line, in_line
from .kinds import Kind, are_alike, are_kin, distances_to_kin, find_kind, look_alike, overruled_by_dots

# The pixels that are drawn from the model's edges and from the rest, from each stroke, and from dots.
_POPULATION, _MARKED, _DOTS = 800, 300, 1000
_FOR_DOTS = 4  # Dots change few pixels, so they need this many times the population.
_GROUPS = 8  # The largest strokes of a label, each of which may show a kind.
_FEWEST_CLICKS = 3  # That show one together.
# The model's edges weigh 1, and a stroke that shows no kind can overrule about its own weight of them. It
# weighs this much for each pixel, up to a limit that is higher if opposite marks bound it.
_PIXEL_WEIGHT, _WEIGHT, _BOUNDED_WEIGHT = 1 / 600, 0.05, 0.25
_LEAST_MISSED_WEIGHT = 0.2
_DROPPED_WEIGHT = 1.6  # Scraps of ruling between letters are rare, but show more than a gap in an outline.
_FAINT = 0.35  # Of the contrast of a stroke's strong ridges.
# Marks look for a kind to overrule if this share of them is wrong.
_WRONG_SHARE = 0.3
# A keep stroke passes over a dropped kind if this share of it is something else, and that kind goes on
# outside it, between these distances in pixels.
_OWN_SHARE, _OUTSIDE = 0.15, (6, 24)
_LONGEST_PASSING = 2**14


class Generalisation:
    """What marks say about a sample of their image.

    Attributes
    ----------
    keep, drop : the marks, without the edges that they crossed by the way.
    samples : for the model's memory.
    """

    def __init__(self, exercise: Exercise, keep: Marks, drop: Marks) -> None:
        self._exercise, self.keep, self.drop = exercise, keep, drop
        has_dots = keep.are(DOT).any()
        self._at, self._population = exercise.population(_POPULATION * (_FOR_DOTS if has_dots else 1))
        population, is_edge = self._population, self._population.margins > 0
        self._is_shown = exercise.verdicts(exercise.memory, self._at, population.measures)
        # What an earlier lesson changed here says nothing about the untaught model.
        self._is_settled = self._is_shown == is_edge
        self.faults: list[str] = []
        # Drop marks come first, since keep strokes are often drawn across what is to go.
        dropped = self._follow_drop()
        kept = self._follow_keep(dropped)
        if has_dots:
            self._follow_dots()
        # Unmarked pixels bound the marks that could change them.
        is_labelled = population.labels != UNMARKED
        can_change = np.where(is_edge, len(self.drop.at) or DROP in population.labels, len(self.keep.at)) > 0
        least = _LEAST_MISSED_WEIGHT / max(int(np.sum(~is_edge)), 1)
        population.weights[~is_edge] = np.maximum(population.weights[~is_edge], least)
        population.weights[population.is_dropped_kin & is_edge] *= _DROPPED_WEIGHT
        parts = population.take(is_labelled), population.take(~is_labelled & can_change & self._is_settled)
        self.samples = Samples.joined(
            [kept, dropped, *(part.thinned(3 * _POPULATION // 2) for part in parts)]
        )

    def _label(self, which: Mask, label: int) -> None:
        self._population.labels[which], self._population.is_kin[which] = label, True

    def _members(self, kind: Kind) -> Mask:
        found, measures = self._exercise.found.take(self._at), self._population.measures
        held = kind.holds(measures)
        return held if kind.way is None else held | in_line(found.columns + 1j * found.rows, measures, held)

    def _follow_drop(self) -> Samples:
        self.drop, samples, kinds = self._sampled(
            self._clearest(self.drop), self._is_shown, self._measures(self.keep)
        )
        for kind in kinds:
            self._label(self._members(kind), DROP)
        return samples

    def _follow_keep(self, dropped: Samples) -> Samples:
        population, earlier = self._population, self._exercise.memory.samples
        if not len(self.keep.at):
            return Samples.none()
        self.keep = self._clearest(self._without_passing(Samples.joined([earlier, population, dropped])))
        measures = self._measures(self.keep)
        if look_alike(measures, dropped.measures):
            self.faults.append(
                "keep and drop marks contradict each other: they lie on edges that look alike, so each is "
                "obeyed only where it lies"
            )
        is_free = ~self._is_shown & ~population.is_kin
        # Unless the marks lie on a kind that was dropped, and so take that back.
        if are_kin(measures, earlier).mean() <= 1 - _OWN_SHARE:
            is_free &= ~self._stays_dropped(is_free)
        self.keep, samples, kinds = self._sampled(self.keep, is_free, dropped.measures)
        # Beside a dropped kind, the kept edges are a kind too.
        samples.is_kin[:] |= (is_kind := DROP in population.labels)
        is_added = is_free.copy()
        is_added[is_free] = are_alike(population.measures[is_free], samples.measures, is_kind)
        for kind in kinds:
            is_added |= is_free & kind.holds(population.measures)
        self._label(is_added, KEEP)
        return samples

    def _stays_dropped(self, is_hidden: Mask) -> Mask:
        """What earlier lessons dropped as a kind. This image shows anew where that kind ends."""
        measures, earlier = self._population.measures, self._exercise.memory.samples
        is_known, is_edge = is_hidden & are_kin(measures, earlier), self._population.margins > 0
        is_dropped = is_known & is_edge
        if is_dropped.any():
            apart = distances_to_kin(measures[is_dropped], earlier)
            surest, none = measures[is_dropped][apart <= np.median(apart)], measures[:0]
            if kind := find_kind(surest, np.ones(len(surest)), measures[is_edge], none, none, 0, False):
                is_dropped = is_edge & self._members(kind)
                self._is_settled |= is_edge
        self._label(is_dropped, DROP)
        return is_known | is_dropped

    def _follow_dots(self) -> None:
        exercise, population = self._exercise, self._population
        dots = [drawn(marks.at[marks.are(DOT)], _DOTS) for marks in (self.keep, self.drop)]
        samples = Samples.joined([exercise.samples(dots[0], KEEP), exercise.samples(dots[1], DROP)])
        ours, theirs = (
            np.column_stack(exercise.found.take(at).places) for at in (self._at, np.append(*dots))
        )
        is_beside = ((ours >= theirs.min(axis=0)) & (ours <= theirs.max(axis=0))).all(axis=1)
        overruled = overruled_by_dots(samples, population, is_beside) & ~population.is_kin
        population.labels[overruled] = np.where(population.margins > 0, DROP, KEEP)[overruled]

    def _measures(self, marks: Marks) -> Rows:
        return self._exercise.stretch.measures(drawn(marks.at, _MARKED))

    def _clearest(self, marks: Marks) -> Marks:
        exercise = self._exercise
        return without_outshone(marks, exercise.found, exercise.stretch.contrasts, exercise.view.scale)

    def _sampled(self, marks: Marks, can_change: Mask, opposite: Rows) -> tuple[Marks, Samples, list[Kind]]:
        """Marks without their bystanders, their samples, and the kinds that they show."""
        exercise, measures = self._exercise, self._population.measures
        is_meant, parts, kinds = np.ones(len(marks.at), bool), [], list[Kind]()
        limit = _BOUNDED_WEIGHT if len(self.keep.at) else _WEIGHT
        is_left = np.ones(len(measures), bool)  # Of no kind so far.
        for group, form in _groups(marks):
            # A stroke's faint ridges are obeyed, but say nothing of their like elsewhere.
            contrasts, is_edge = exercise.stretch.contrasts[marks.at[group]], exercise.found.is_edge
            is_clear = (contrasts >= _FAINT * np.quantile(contrasts, 0.9)) | is_edge[marks.at[group]]
            few, is_dropping = drawn(group[is_clear], _MARKED), form == STROKE and marks.label == DROP
            at, aims = marks.at[few], marks.aims[few]
            line = followed_line(exercise, marks.take(group)) if is_dropping else at[:0]
            if len(line):
                at, aims = drawn(line, _MARKED), np.ones(min(len(line), _MARKED), np.float32)
            samples = exercise.samples(at, marks.label, min(_PIXEL_WEIGHT * len(group), limit))
            aims = aims * (self._alignments(at, samples) if form == STROKE else 1)
            is_wrong = exercise.verdicts(exercise.memory, at, samples.measures) != samples.is_wanted
            # Strokes cross edges of the other kind, but clicks are aimed.
            crossed, kind = 1 - _OWN_SHARE if form == STROKE else _OWN_SHARE, None
            if is_dropping or is_wrong.mean() > _WRONG_SHARE:
                pools = measures[can_change & is_left], measures[~can_change & is_left]
                kind = find_kind(samples.measures, aims, *pools, opposite, crossed, len(line) > 0)
                kinds += [kind] if kind else []
            kind = kind or next(
                (one for one in kinds if one.holds(samples.measures) @ aims > 0.75 * aims.sum()), None
            )
            if kind:
                is_left &= ~kind.holds(measures)
                samples = samples.take(kind.holds(samples.measures))
                samples.is_kin[:] = True
            if kind and is_dropping:
                is_meant[group] = kind.holds(exercise.stretch.measures(marks.at[group]))
            if kind or form == STROKE:
                parts.append(samples)
        samples = Samples.joined(parts).thinned(2 * _MARKED)
        plain = ~samples.is_kin
        samples.weights[plain] *= min(2 * limit / (samples.weights[plain].sum() + 1e-9), 1)
        return marks.take(is_meant), samples, kinds

    def _alignments(self, at: Indices, samples: Samples) -> NDArray[np.float64]:
        """About 1 for an edge that runs along its stroke, and less for one that crosses it."""
        places = np.column_stack(self._exercise.found.take(at).places[::-1]).astype(float)
        places -= places.mean(axis=0)
        along = np.linalg.eigh(places.T @ places)[1][:, -1]
        return 1.1 - (samples.measures[:, NORMAL] @ along) ** 2

    def _without_passing(self, known: Samples) -> Marks:
        """The keep marks without a dropped kind, such as ruling, that merely passes under a stroke."""
        keep, found = self.keep, self._exercise.found
        under = drawn(np.flatnonzero(keep.are(STROKE)), _LONGEST_PASSING)
        if not (len(under) and known.is_kin.any()):
            return keep
        ring = grown(keep.mask, _OUTSIDE[1]) & ~grown(keep.mask, _OUTSIDE[0])
        outside = drawn(np.flatnonzero(ring[found.places] & self._exercise.is_real), 4 * _POPULATION)
        measures = self._exercise.stretch.measures(np.append(keep.at[under], outside))
        is_kin, passes = are_kin(measures, known.thinned(4 * _POPULATION)), np.zeros(len(keep.at), bool)
        passes[under] = is_kin[: len(under)]
        goes_on = are_near(*found.take(keep.at).places, *found.take(outside[is_kin[len(under) :]]).places)
        has_own = keep.sizes(~passes * keep.aims) >= _OWN_SHARE * keep.sizes(keep.aims)
        return keep.take(~(passes & ((keep.sizes(passes & goes_on) > 0) & has_own)[keep.marks]))


def _groups(marks: Marks) -> list[tuple[Indices, int]]:
    """The parts that may each show a kind: the largest strokes, the other strokes, and the clicks."""
    sizes, is_stroke = marks.sizes(), marks.are(STROKE)
    largest = np.argsort(-sizes * (marks.forms == STROKE), kind="stable")[:_GROUPS]
    groups = [((marks.marks == mark) & is_stroke, STROKE) for mark in largest]
    groups.append((~np.isin(marks.marks, largest) & is_stroke, STROKE))
    if np.count_nonzero(sizes * (marks.forms != STROKE)) >= _FEWEST_CLICKS:
        groups.append((~is_stroke, CLICK))
    return [(np.flatnonzero(group), form) for group, form in groups if group.any()]
