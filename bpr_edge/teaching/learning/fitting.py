"""Learning a lesson: a metric from the marks, spheres by supervised ART 2, and a vote for each sphere."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.recognition.lesson import (
    DIMENSIONS,
    DROP,
    KEEP,
    MAX_LESSON_SPHERES,
    MAX_ODDS,
    UNMARKED,
    Examples,
    unit_vectors,
    voices,
)
from bpr_edge.recognition.supervision import Network, cycle

from .metric import fit_metric, squared_distances

# All of these were tuned together on scans and on drawn lessons.
# The constant that is appended before ART 2 scales a vector to unit length, so that distances survive that.
_LIFT = 6.0
# A new sphere's radius, where the gap between the two kinds of mark is 1.
_RADIUS = 0.8
# ART depends on the order of its samples, so several networks each see a draw, and pool their nodes.
_NETWORKS = 5
_SHOWN = 80
_CYCLES = 8
_GROUPS = 3
# A sample is shown only if this share of its neighbours agrees with it. A stray shrinks a sphere for good.
_NEIGHBOURS, _AGREEMENT = 15, 0.6
# A sphere's log odds before the marks are counted, and how firmly it is held to that.
_VOTE, _VOTE_HOLD = 4.0, 0.5
# The two kinds of mark weigh the same in all, unless one mark would then count for more than this many.
_HEAVIEST_MARK = 4.0
# Marks of one kind alone give nothing to count, so each sphere votes this.
_VOTE_ALONE = 5.5


class Learned(NamedTuple):
    """See `Lesson`."""

    metric: NDArray[np.float64]
    network: Network
    votes: NDArray[np.float64]

    def evidence(self, contexts: NDArray[np.float32]) -> NDArray[np.float64]:
        """The log odds that each pixel is wanted, by the vote of the spheres that hold it; 0 if none does."""
        return voices(self.network.cover(), unit_vectors(contexts, self.metric)) @ self.votes


def learn(examples: Examples, effort: int = 1) -> Learned:
    """Cover the marks with spheres that hold no opposite mark and no unmarked pixel.

    Contexts come in units of each measure's tolerance. More `effort` suits marks on more kinds of edge.
    """
    # A first metric shows which samples lie among the wrong kind, and the second is free of them.
    places = examples.contexts @ _metric(examples, effort)[:-1]
    typical = examples.take(_agreeing(places, examples.labels))
    metric = _metric(typical, effort)
    network = _network(unit_vectors(typical.contexts, metric), typical.labels, effort)
    sides = np.where(network.labels == KEEP, 1.0, -1.0)
    if KEEP not in examples.labels or DROP not in examples.labels:
        return Learned(metric, network, _VOTE_ALONE * sides)
    marks = examples.take(examples.labels != UNMARKED)
    shares = voices(network.cover(), unit_vectors(marks.contexts, metric))
    votes = _votes(shares, marks.labels == KEEP, _VOTE * sides)
    return Learned(metric, network, votes)


def _metric(examples: Examples, effort: int) -> NDArray[np.float64]:
    contexts, labels, is_edge = examples.contexts.astype(float), examples.labels, examples.is_edge
    keep, drop, unmarked = contexts[labels == KEEP], contexts[labels == DROP], labels == UNMARKED
    contrasts = (
        (keep, drop, 1.0),
        (drop, contexts[unmarked & is_edge], 0.3),
        (keep, contexts[unmarked & ~is_edge], 0.3),
    )
    axes = fit_metric(contrasts, contexts.shape[1], DIMENSIONS - 1, _GROUPS * effort)
    metric = np.zeros((len(axes) + 1, DIMENSIONS))
    metric[:-1, :-1], metric[-1, :-1], metric[-1, -1] = axes, -contexts[~unmarked].mean(axis=0) @ axes, _LIFT
    return metric


def _agreeing(places: NDArray[np.float64], labels: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Wilson's editing, with each label given the same weight. No label loses all its samples."""
    counts = np.bincount(labels)
    neighbours = min(_NEIGHBOURS, counts[counts > 0].min())
    near = labels[np.argpartition(squared_distances(places, places), neighbours - 1, axis=1)[:, :neighbours]]
    weights = 1 / counts[near]
    agrees = (weights * (near == labels[:, None])).sum(axis=1) >= _AGREEMENT * weights.sum(axis=1)
    return agrees | ~np.isin(labels, labels[agrees])


def _network(units: NDArray[np.float64], labels: NDArray[np.int64], effort: int) -> Network:
    random, blank = np.random.default_rng(0), Network.untrained(DIMENSIONS)
    vigilance = float(blank.match_at(np.array(_RADIUS / _LIFT)))
    networks = []
    for _ in range(_NETWORKS):
        keep, drop, unmarked = (
            random.permutation(np.flatnonzero(labels == label))[: _SHOWN * effort]
            for label in (KEEP, DROP, UNMARKED)
        )
        shown = np.concatenate([random.permutation(np.concatenate([keep, drop])), unmarked])
        nodes = MAX_LESSON_SPHERES // _NETWORKS
        network, wrong = cycle(blank, units[shown], labels[shown], vigilance, nodes, _CYCLES)
        # The last cycle's new nodes have yet to be shut out of what they hold wrongly.
        # So have all nodes out of the unmarked pixels that were not drawn, for no vote speaks for those.
        anchors = np.flatnonzero(labels == UNMARKED)
        last = np.concatenate([shown[wrong], anchors[network.cover().classify(units[anchors]) != UNMARKED]])
        networks.append(cycle(network, units[last], labels[last], vigilance, 0, 1)[0])
    return Network(
        np.concatenate([network.weights for network in networks]),
        np.concatenate([network.labels for network in networks]),
        np.concatenate([network.vigilances for network in networks]),
    )


def _votes(
    shares: NDArray[np.float64], wanted: NDArray[np.bool_], usual: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The log odds for each sphere that best explain the marks, by Newton's method. No vote changes side."""
    weights = np.minimum(0.5 / np.where(wanted, wanted.mean(), 1 - wanted.mean()), _HEAVIEST_MARK)
    votes = np.zeros_like(usual)
    for _ in range(8):
        chances = 0.5 + 0.5 * np.tanh(shares @ votes / 2)
        slope = shares.T @ (weights * (chances - wanted)) + _VOTE_HOLD * (votes - usual)
        bend = (shares.T * (weights * chances * (1 - chances))) @ shares + _VOTE_HOLD * np.eye(len(votes))
        votes -= np.linalg.solve(bend, slope)
    return np.sign(usual) * np.clip(np.sign(usual) * votes, 0, MAX_ODDS)
