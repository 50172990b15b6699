"""Learning which measures matter: a linear map under which the marked kinds of edge lie apart.

Samples come in units of each measure's tolerance.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float64]

# These were tuned together on scans and on drawn lessons.
# Doubt added to each measure's variance. It keeps a lesson from leaning on an accident of one stroke.
_DOUBT = 1.0
# What a tolerance counts for along the axes that part nothing, when the gap between two kinds counts for 1.
_REST = 0.04
# The same where there is only one kind, and so no gap.
_REST_ALONE = 0.2
# Kinds that overlap are not stretched apart: their gap counts as at least this many of their deviations.
_LEAST_GAP = 3.0
_PARTING_DOUBT, _PARTING_ROUNDS = 8.0, 3
_SMALLEST_GROUP = 4
_SMALLEST_TO_SPLIT = 24


def fit_metric(
    contrasts: Iterable[tuple[Samples, Samples, float]], measures: int, axes: int, groups: int
) -> Samples:
    """A (measures, axes) map, from weighted pairs of sample sets that should lie apart.

    Each set is split into up to `groups` groups, since unwanted edges may be both fainter and stronger than
    wanted ones. Each two opposite groups add Fisher's discriminant between them.
    """
    form, weights = np.zeros((measures, measures)), 0.0
    for ours, theirs, weight in contrasts:
        their_groups = _grouped(theirs, groups)
        for one in _grouped(ours, groups):
            for other in their_groups:
                share = weight * np.sqrt(len(one) / len(ours) * len(other) / len(theirs))
                axis = _discriminant(one, other)
                form += share * np.outer(axis, axis)
                weights += share
    form = form / weights + _REST**2 * np.eye(measures) if weights else _REST_ALONE**2 * np.eye(measures)
    values, vectors = np.linalg.eigh(form)
    return (vectors * np.sqrt(values))[:, ::-1][:, :axes]


def squared_distances(ours: NDArray[np.floating], theirs: NDArray[np.floating]) -> NDArray[np.float32]:
    """From each of N samples to each of M, as (N, M)."""
    middle = theirs.mean(axis=0)
    ours, theirs = (ours - middle).astype(np.float32), (theirs - middle).astype(np.float32)
    squares = ours @ (-2 * theirs.T)
    squares += (ours * ours).sum(axis=1)[:, None]
    squares += (theirs * theirs).sum(axis=1)
    return squares


def two_kinds(samples: NDArray[np.floating], side: NDArray[np.bool_], weights: Samples) -> Samples:
    """Part two sets that each hold some of the other's kind, given the set that each sample is in.

    However mixed they are, their means differ along the line that parts the kinds. Returns each sample's
    place along it, about 1 for the kind that the true side has more of, and -1 for the other.
    """
    weights = weights / np.where(side, weights[side].sum(), weights[~side].sum()) / 2
    places = np.where(side, 1.0, -1.0)
    for _ in range(_PARTING_ROUNDS):
        if side.all() or not side.any():
            break
        one, other = (np.average(samples[own], axis=0, weights=weights[own]) for own in (side, ~side))
        centred = samples - np.where(side[:, None], one, other)
        spread = (centred.T * weights) @ centred + _PARTING_DOUBT * np.eye(len(one))
        axis = np.linalg.solve(spread, one - other)
        places = (samples - (one + other) / 2) @ axis * 2 / (axis @ (one - other) + 1e-9)
        side = places > 0
    return places


def _discriminant(one: Samples, other: Samples) -> Samples:
    gap = one.mean(axis=0) - other.mean(axis=0)
    spread = (_covariance(one) + _covariance(other)) / 2
    axis = np.linalg.solve(spread + _DOUBT * np.eye(len(gap)), gap)
    deviation = np.sqrt(axis @ spread @ axis + 0.02 * axis @ axis)
    return axis / max(axis @ gap, _LEAST_GAP * deviation, 1e-9)


def _covariance(samples: Samples) -> Samples:
    centred = samples - samples.mean(axis=0)
    return centred.T @ centred / len(samples)


def _grouped(samples: Samples, most: int) -> list[Samples]:
    """Halve the most scattered group, again and again."""
    groups = [samples] if len(samples) else []
    while 0 < len(groups) < most:
        scatters = [
            len(group) * group.var(axis=0).sum() * (len(group) >= _SMALLEST_TO_SPLIT) for group in groups
        ]
        index = int(np.argmax(scatters))
        halves = _halved(groups[index]) if scatters[index] else None
        if halves is None:
            break
        groups[index : index + 1] = halves
    return groups


def _halved(group: Samples) -> list[Samples] | None:
    """Two means, started from a cut across the longest axis."""
    side = (group - group.mean(axis=0)) @ np.linalg.eigh(_covariance(group))[1][:, -1] > 0
    for _ in range(5):
        halves = [group[side], group[~side]]
        if min(map(len, halves)) < _SMALLEST_GROUP:
            return None
        side = squared_distances(group, np.array([half.mean(axis=0) for half in halves])).argmin(axis=1) == 0
    return halves
