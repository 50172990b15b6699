"""How far marks reach: which of an image's unmarked edges are of their kind. Knows vectors, not images."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.recognition.fitting import fit_spheres
from bpr_edge.recognition.lesson import KEEP, KINDS, UNMARKED, Samples
from bpr_edge.recognition.measures import (
    AXIS,
    CONTRAST,
    DIRECTION,
    TOLERANCE,
    Rows,
    squared_distances,
    standardised,
)

Flags = NDArray[np.bool_]

# All of this was tuned on drawn lessons, on ruled scans and, for what is no kind, on photographs.
# Distances are between `standardised` measures. This is added to each variance, so that no accident of one
# stroke decides.
_DOUBT, _ROUNDS = 8.0, 6
# A kind's mean lies this far from the rest's, or less if it is sure; and half of its members lie at most this
# far from the marks.
_GAPS, _FAR = (6.5, 5.0), 5.5
# For each edge half way between it and the rest it has so many clear members, times that median distance.
_VALLEY, _TWIN_VALLEY = 0.75, 5
_TWIN = 2.0  # Edges this near to each other are nearly the same.
_MUCH, _NEARLY_ALL = 0.3, 0.85
# Missed ridges are of the kind of some keep marks if most lie this near, and are at most this much fainter.
_ALIKE, _FAINTER = 3.0, 0.3
# What an edge's axis counts for: usually, and where nothing else tells edges apart.
_USUAL, _TURNED = 0.25, 2.5
# A kind runs one way if so much of it has at least this cosine of twice the angle.
_ONE_WAY, _PARALLEL = 0.7, 0.7
_UNTURNED = np.ones(len(TOLERANCE), np.float32)
_UNTURNED[DIRECTION] = 0
# An earlier sample is forgotten if the opposite ones alike to it have this share of the weight of its own.
_CONTRADICTED = 0.3
# The log odds beyond the untaught model's at which a sample of dots might overrule it.
_BARS = np.arange(-2.0, 8.0, 0.25)
# A count of dots is doubted by this many of its deviations, and by one more.
_DEVIATIONS = 0.5
_MISPLACED = 0.004  # The share of the dots that fall on a ripple beside their edge.
_FAMILIAR = 4.5  # Dots say nothing of what lies further than this from all that they change beside them.
_FOLDS, _PLAN = 3, KINDS._replace(spheres=16, jitter=0.5, steps=100)
_BLOCK = 2**18  # Distances at a time.


class Kind(NamedTuple):
    """The edges beyond a plane, on whose axis they lie at 1 and the rest of their image at -1."""

    axis: NDArray[np.floating]
    offset: float
    marked: Rows
    way: NDArray[np.floating] | None = None  # If it runs one way, as ruling does.
    reach: float = _TWIN

    def sides(self, points: Rows) -> NDArray[np.floating]:
        return points @ self.axis - self.offset

    def holds(self, measures: Rows) -> Flags:
        held = self.sides(points := standardised(measures)) > 0
        if self.way is not None:  # What runs otherwise belongs to it only as a twin.
            turned = held & (measures[:, AXIS] @ self.way < _PARALLEL)
            held[turned] = distances_to(points[turned] * _UNTURNED, self.marked * _UNTURNED) < self.reach
        return held


def find_kind(
    marked: Rows, aims: NDArray, edges: Rows, others: Rows, opposite: Rows, crossed: float, is_sure: bool
) -> Kind | None:
    """The kind that some marks show, if it stands apart from the rest of the image.

    Ruled lines stand apart from handwriting, but a photograph's edges shade into one another, so a valley
    must lie between kind and rest, unless it `is_sure` that the marks show one. It is sought among the
    `edges`, then by direction, then among the `others` too. It holds at most the share `crossed` of the
    `opposite` marks.
    """
    marked, edges, others, against = map(standardised, (marked, edges, others, opposite))
    for rest, by_axis in (against, _USUAL), (against, _TURNED), (others, _USUAL):
        pool, weights = np.vstack([edges, rest]), np.ones(marked.shape[1], np.float32)
        weights[AXIS] = by_axis
        if not (len(pool) and (plane := _part(marked * weights, aims, pool * weights))):
            continue
        kind = Kind(plane[0] * weights, plane[1], marked)
        kind, sides = kind._replace(marked=marked[kind.sides(marked) > 0]), kind.sides(pool)
        members = pool[sides > 0]
        if not (len(kind.marked) and len(members)) or 2 / np.linalg.norm(plane[0]) < _GAPS[is_sure]:
            continue
        apart, furthest = np.quantile(distances_to(members * weights, kind.marked * weights), (0.5, 0.9))
        valley = np.sum(sides > 0.5) / (np.sum(np.abs(sides) < 0.4) + 3) / max(apart, _TWIN)
        is_clear = is_sure or (valley > _VALLEY and (by_axis == _USUAL or apart < _TWIN))
        # The more of the edges a kind takes, the more its members must be like the marks.
        taken = np.sum(sides[: len(edges)] > 0) / max(len(edges), 1)
        is_near = apart < (_ALIKE if taken > _MUCH and not is_sure else _FAR)
        if not (is_clear and is_near and (taken < _NEARLY_ALL or furthest < 1.3 * _TWIN)):
            continue
        way = kind.marked[:, AXIS].sum(axis=0)
        way /= np.linalg.norm(way) + 1e-9
        if np.mean(members[:, AXIS] * TOLERANCE[AXIS] @ way > _PARALLEL) > _ONE_WAY:
            kind = kind._replace(way=way)
        if kind.holds(opposite).sum() <= crossed * len(opposite):
            return kind
    # Failing a plane, the kind is the marks' twins, if few edges lie just beyond those.
    distances = distances_to(edges * _UNTURNED, marked * _UNTURNED)
    for reach in 0.6 * _TWIN, _TWIN:
        within, beyond = (int(np.sum(distances < limit)) for limit in (reach, 1.4 * reach))
        kind = Kind(0 * marked[0], -1, marked, np.zeros(2), reach)
        is_clear = within > _TWIN_VALLEY * (beyond - within + 10) or (is_sure and reach == _TWIN)
        if is_clear and kind.holds(opposite).sum() <= crossed * len(opposite):
            return kind
    return None


def look_alike(ours: Rows, theirs: Rows) -> bool:
    """Whether nearly all of each of two sets of marks have twins in the other."""
    ours, theirs = standardised(ours), standardised(theirs)
    sides = ((ours, theirs), (theirs, ours)) if len(ours) and len(theirs) else ()
    return bool(sides) and all(np.mean(distances_to(*side) < 0.6 * _TWIN) > _NEARLY_ALL for side in sides)


def are_alike(missed: Rows, marked: Rows, is_kind: bool) -> Flags:
    """Which missed ridges are like the marked edges. Those must be a kind, or be like most that is missed."""
    if not (len(missed) and len(marked)):
        return np.zeros(len(missed), bool)
    is_as_strong = missed[:, CONTRAST] > np.quantile(marked[:, CONTRAST], 0.05) - _FAINTER
    apart = distances_to(standardised(missed), standardised(marked))
    is_most = 2 * np.sum(is_as_strong & (apart < _ALIKE)) > len(missed)
    return is_as_strong & (apart < (_FAR if is_most else (_ALIKE + _FAR) / 2 * is_kind))


def _part(marked: NDArray, aims: NDArray, pool: NDArray) -> tuple[NDArray, float] | None:
    """Fisher's discriminant between marks and pool, each of which holds some of the other's kind.

    However mixed they are, their means differ along the line that parts the kinds. Both are then sorted by
    the plane, and it is drawn again.
    """
    samples, side = np.vstack([marked, pool]), np.arange(len(marked) + len(pool)) < len(marked)
    weights = np.append(aims**2 / np.sum(aims**2), np.full(len(pool), 1 / len(pool)))
    for _ in range(_ROUNDS):
        shares = weights / np.where(side, weights[side].sum(), weights[~side].sum())
        ours, theirs = (shares * side) @ samples, (shares * ~side) @ samples
        centred = samples - np.where(side[:, None], ours, theirs)
        spread = (centred.T * shares) @ centred / 2 + _DOUBT * np.eye(len(ours))
        axis = np.linalg.solve(spread, ours - theirs)
        axis *= 2 / (axis @ (ours - theirs) + 1e-12)
        side = samples @ axis > (offset := axis @ (ours + theirs) / 2)
        if side.all() or not side.any():
            return None
    return axis, offset


def distances_to(ours: Rows, theirs: Rows) -> NDArray[np.floating]:
    """From each of ours to the nearest of theirs."""
    blocks = np.array_split(ours, len(ours) * len(theirs) // _BLOCK + 1)
    squares = [squared_distances(block, theirs).min(axis=1, initial=np.inf) for block in blocks]
    return np.sqrt(np.concatenate(squares).clip(0))


def distances_to_kin(measures: Rows, samples: Samples) -> NDArray[np.floating]:
    """From each pixel to the nearest sample of a dropped kind."""
    return distances_to(standardised(measures), standardised(samples.measures[samples.is_dropped_kin]))


def are_kin(measures: Rows, samples: Samples) -> Flags:
    """Which pixels lie nearer to a dropped kind than to any other sample."""
    others = distances_to(standardised(measures), standardised(samples.measures[~samples.is_dropped_kin]))
    return distances_to_kin(measures, samples) < np.minimum(others, 1.5 * _FAR)


def uncontradicted(earlier: Samples, later: Samples) -> Samples:
    """New marks win where they say the opposite of earlier samples, and only there."""
    stays, known = np.ones(len(earlier.labels), bool), standardised(earlier.measures)
    for is_wanted in False, True:
        new = later.take((later.labels != UNMARKED) & (later.is_wanted == is_wanted))
        for lesson in np.unique(earlier.lessons):
            at = np.flatnonzero((earlier.is_wanted != is_wanted) & (earlier.lessons == lesson))
            against = (squared_distances(known[at], standardised(new.measures)) < _ALIKE**2) @ new.weights
            near = at[against > 0]
            own = (squared_distances(known[near], known[at]) < _ALIKE**2) @ earlier.weights[at]
            stays[near] = against[against > 0] < _CONTRADICTED * own
    return earlier.take(stays)


def overruled_by_dots(dots: Samples, population: Samples, is_beside: Flags) -> Flags:
    """The pixels on which scattered dots show the untaught model to be wrong.

    The keep dots are a sample of the wanted edges. So the share of them that a change wins or loses, set
    against the share of the edges `is_beside` them that it adds or removes, says whether it raises F.
    """
    is_edge, is_keep = population.margins > 0, dots.labels == KEEP
    weights = 1 / np.maximum(np.bincount(dots.labels), len(is_keep) / 8)[dots.labels]
    odds, priors = population.margins.copy(), dots.margins
    points, dot_odds = standardised(dots.measures), priors.copy()
    # Each dot is judged by spheres that have not seen it.
    for fold in np.arange(len(is_keep)) % _FOLDS == np.arange(_FOLDS if len(is_keep) > 1 else 0)[:, None]:
        spheres = fit_spheres(points[~fold], is_keep[~fold], weights[~fold], priors[~fold], _PLAN, 0 * priors)
        dot_odds[fold] += spheres.vote(points[fold])
        odds += spheres.vote(standardised(population.measures)) / _FOLDS
    found = dots.margins[is_keep] > 0
    edges_a_dot = population.weights[is_edge & is_beside].sum() / (found.sum() + 1)
    overruled = np.zeros(len(odds), bool)
    for sign, pixels, own in (-1, is_edge, found), (1, ~is_edge, ~found):
        changed = (population.weights * (pixels & is_beside)) @ (sign * odds[:, None] > _BARS)
        wanted = (sign * dot_odds[is_keep][own, None] > _BARS).sum(axis=0)
        wanted = wanted - sign * (_DEVIATIONS * np.sqrt(wanted) + 1 + _MISPLACED * found.sum())
        # A pixel raises F if it is more likely wanted than not.
        gains = sign * (2 * wanted * edges_a_dot - changed)
        if gains.max() > 0:
            chosen = pixels & (sign * odds > _BARS[gains.argmax()])
            points = standardised(population.measures[chosen])
            overruled[chosen] = distances_to(points, points[is_beside[chosen]]) < _FAMILIAR
    return overruled
