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
_DOUBT, _ROUNDS = 6.0, 6
# A kind's mean lies this far from the rest's, and its members lie at most this far from the marks (median).
_GAP, _FAR = 6.5, 5.5
# For each edge half way between it and the rest it has so many clear members, times that median distance.
_VALLEY = 0.75
_CLEARER = 2  # A later way of parting must be this many times as clear.
# Failing a plane, twins lie within one of these distances, and outnumber those just beyond it by so much.
_TWIN_REACHES, _TWIN_VALLEY = (1.2, 2.0), 5
# A kind that is nearly all of the edges must be nearly the same as the marks.
_NEARLY_ALL, _NEARLY_THE_SAME = 0.85, 2.0
# Missed ridges are of the kind of some keep marks if most lie this near, and are at most this much fainter.
_ALIKE, _FAINTER = 3.0, 0.3
# What an edge's axis counts for: usually, and where that tells edges apart much better.
_BY_DIRECTION = 0.5, 2.5
# A kind runs one way if so much of it, and of all the edges, has at least this cosine of twice the angle.
_ONE_WAY, _COMMON, _PARALLEL = 0.7, 0.2, 0.7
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


class Plane(NamedTuple):
    """Between one kind of edge and the rest of an image, which lie at 1 and -1 on its axis."""

    axis: NDArray[np.floating]
    offset: float

    def holds(self, measures: Rows) -> Flags:
        return standardised(measures) @ self.axis > self.offset


class Twins(NamedTuple):
    """The edges that are nearly the same as some marked ones."""

    marked: Rows
    reach: float
    weights: NDArray[np.float32] | float = 1.0

    def holds(self, measures: Rows) -> Flags:
        return distances_to(standardised(measures) * self.weights, self.marked * self.weights) < self.reach


class Parallels(NamedTuple):
    """A kind that runs one way, as ruling does. What runs otherwise belongs to it only as a twin."""

    plane: Plane
    way: NDArray[np.floating]
    twins: Twins

    def holds(self, measures: Rows) -> Flags:
        return self.plane.holds(measures) & (
            (measures[:, AXIS] @ self.way > _PARALLEL) | self.twins.holds(measures)
        )


Kind = Plane | Twins | Parallels


def find_kind(
    marked: Rows, aims: NDArray, edges: Rows, others: Rows, opposite: Rows, crossed: float
) -> Kind | None:
    """The kind that some marks show, if a clear gap parts it from the rest of the image.

    Ruled lines stand apart from handwriting, but a photograph's edges shade into one another. The kind is
    sought among the `edges`, among the `others` too, and by direction; the clearest gap wins. It holds at
    most the share `crossed` of the `opposite` marks.
    """

    def spares(kind: Kind) -> bool:
        return int(kind.holds(opposite).sum()) <= crossed * len(opposite)

    usual, turned = np.ones((2, marked.shape[1]), np.float32)
    usual[AXIS], turned[AXIS] = _BY_DIRECTION
    marked, edges, others = map(standardised, (marked, edges, others))
    best: Kind | None = None
    kind: Kind
    clearest = _VALLEY
    for pool, weights in (edges, usual), (np.vstack([edges, others]), usual), (edges, turned):
        ours, pool = marked * weights, pool * weights
        if not (len(pool) and (plane := _part(ours, aims, pool))):
            continue
        # A stroke over two kinds means the one that the opposite marks have less of.
        share = np.average(ours @ plane.axis > plane.offset, weights=aims)
        if share < _NEARLY_ALL and Plane(plane.axis * weights, plane.offset).holds(
            opposite
        ).sum() > share * len(opposite):
            plane = Plane(-plane.axis, -plane.offset)
        sides, core = pool @ plane.axis - plane.offset, ours[ours @ plane.axis > plane.offset]
        if not (len(core) and (sides > 0).any()):
            continue
        apart, furthest = np.quantile(distances_to(pool[sides > 0], core), (0.5, 0.9))
        takes_all = np.sum(sides[: len(edges)] > 0) > _NEARLY_ALL * len(edges)
        valley = np.sum(sides > 0.5) / (np.sum(np.abs(sides) < 0.4) + 3) / max(apart, _NEARLY_THE_SAME)
        if apart < _ALIKE:  # However clear a rare kind is, the rest puts more edges half way.
            valley *= max(_COMMON / np.mean(sides > 0), 1)
        if (
            2 / np.linalg.norm(plane.axis) > _GAP
            and apart < (_FAR if weights is usual else _NEARLY_THE_SAME)
            and (furthest < 1.3 * _NEARLY_THE_SAME or not takes_all)
            and valley > clearest
            and spares(kind := Plane(plane.axis * weights, plane.offset))
        ):
            best, clearest = kind, _CLEARER * (_VALLEY if takes_all else valley)
    if isinstance(best, Plane):
        ways = edges[edges @ best.axis > best.offset, AXIS] * TOLERANCE[AXIS]
        way = ways.sum(axis=0) / (np.linalg.norm(ways.sum(axis=0)) + 1e-9)
        if np.sum(ways @ way > _PARALLEL) > max(_ONE_WAY * len(ways), _COMMON * len(edges)):
            blind = np.ones_like(usual)
            blind[DIRECTION] = 0
            return Parallels(
                best, way, Twins(marked[marked @ best.axis > best.offset], _TWIN_REACHES[-1], blind)
            )
        return best
    distances = distances_to(edges, marked)
    for reach in _TWIN_REACHES:
        within, beyond = (int(np.sum(distances < limit)) for limit in (reach, 1.4 * reach))
        if within > _TWIN_VALLEY * (beyond - within + 10) and spares(kind := Twins(marked, reach)):
            return kind
    return None


def look_alike(ours: Rows, theirs: Rows) -> bool:
    """Whether nearly all of each of two sets of marks have twins in the other."""
    sides = ((ours, theirs), (theirs, ours)) if len(ours) and len(theirs) else ()
    shares = [Twins(standardised(one), _TWIN_REACHES[0]).holds(other).mean() for one, other in sides]
    return min(shares, default=0) > _NEARLY_ALL


def are_alike(missed: Rows, marked: Rows, is_kind: bool) -> Flags:
    """Which missed ridges are like the marked edges. Those must be a kind, or be like most that is missed."""
    if not (len(missed) and len(marked)):
        return np.zeros(len(missed), bool)
    is_as_strong = missed[:, CONTRAST] > np.quantile(marked[:, CONTRAST], 0.05) - _FAINTER
    apart = distances_to(standardised(missed), standardised(marked))
    is_most = 2 * np.sum(is_as_strong & (apart < _ALIKE)) > len(missed)
    return is_as_strong & (apart < (_FAR if is_most else (_ALIKE + _FAR) / 2 * is_kind))


def _part(marked: NDArray, aims: NDArray, pool: NDArray) -> Plane | None:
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
        kind = Plane(axis, axis @ (ours + theirs) / 2)
        side = samples @ axis > kind.offset
        if side.all() or not side.any():
            return None
    return kind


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
