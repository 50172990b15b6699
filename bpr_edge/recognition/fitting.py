"""Fitting the wide spheres of a lesson, which carry marks to samples of their kind."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import kernel

from .cover import Cover
from .measures import Rows, squared_distances
from .vote import RIM, Voters

_F = np.float32
# Appended to a point before it is scaled to unit length, as in ART-2, so that distances survive that.
_LIFT = 32.0
_BATCH = 256
_NOISE_ROWS = 4096
# Adam's step for the centres and the radii, and for the votes.
_RATE, _VOTE_RATE = 0.03, 0.2
_FIRST_VOTE = 4


class Spheres(NamedTuple):
    """A cover whose spheres vote in log odds, by a sample's membership in them."""

    projection: Rows  # (measures + 1, D), the affine map into the space of the spheres.
    centres: Rows
    radii: NDArray[np.float32]
    votes: NDArray[np.float32]

    @classmethod
    def none(cls, measures: int) -> "Spheres":
        return cls(np.zeros((measures + 1, 1), _F), np.empty((0, 1), _F), np.empty(0, _F), np.empty(0, _F))

    def distances(self, samples: Rows) -> Rows:
        """From each sample to each centre, as (N, K)."""
        places = samples @ self.projection[:-1] + self.projection[-1]
        return np.sqrt(squared_distances(places, self.centres).clip(0))

    def vote(self, samples: Rows) -> NDArray[np.float32]:
        """0 for a sample that no sphere holds. A sample's result does not depend on the others."""
        if not len(self.votes):
            return np.zeros(len(samples), _F)
        centres = np.column_stack([self.centres, np.full(len(self.votes), _LIFT)])
        lengths = np.linalg.norm(centres, axis=1)
        labels = np.ones(len(lengths), np.int64)
        cover = Cover(centres / lengths[:, None], np.minimum(self.radii / lengths, 2), labels)
        points = _lifted(np.ascontiguousarray(samples.T), self.projection)
        return Voters.of(cover, self.votes).vote(points)


class Plan(NamedTuple):
    """How a cover is fitted. Lengths are in the samples' units."""

    spheres: int
    dimensions: int
    radius: float  # Of a new sphere.
    jitter: float  # The deviation of the noise that is added to each sample, each time that it is shown.
    steps: int
    decay: float  # The pull of each vote towards silence.


def chances(odds: NDArray[np.floating]) -> NDArray[np.floating]:
    """From log odds."""
    return 0.5 + 0.5 * np.tanh(odds / 2)


def fit_spheres(
    samples: Rows, targets: NDArray, weights: NDArray, priors: NDArray, plan: Plan, leeways: NDArray
) -> Spheres:
    """Spheres whose votes, added to the log odds `priors`, give each sample the chance `targets`.

    Spheres are committed at samples that the priors get wrong. Then the projection, the centres, the radii
    and the votes descend the logistic loss together. The same input gives the same spheres.
    A sample whose leeway is 1 may get a higher chance for nothing, and one with -1 a lower.
    """
    random, shares = np.random.default_rng(0), weights.astype(float) / weights.sum(dtype=float)
    middle = (shares @ samples).astype(_F)
    samples, targets, priors = samples - middle, targets.astype(_F), priors.astype(_F)
    axes = np.linalg.eigh((samples.T * shares) @ samples)[1][:, ::-1][:, : plan.dimensions]
    projection, errors = (axes / plan.radius).astype(_F), targets - chances(priors)
    seeds = _seeds(samples @ projection, shares * (np.abs(errors) + 0.02), plan.spheres, random)
    # A sphere's tightness is the logarithm of one over its squared radius.
    centres, tightness, votes = (
        samples[seeds] @ projection,
        np.zeros(len(seeds), _F),
        _FIRST_VOTE * errors[seeds],
    )
    fitted, rates = (projection, centres, tightness, votes), (_RATE / plan.radius, _RATE, _RATE, _VOTE_RATE)
    means, squares = ([np.zeros_like(values) for values in fitted] for _ in range(2))
    noise = _F(plan.jitter) * random.standard_normal((_NOISE_ROWS + _BATCH, samples.shape[1]), _F)
    for step, at in enumerate(random.choice(len(samples), (plan.steps, _BATCH), p=shares)):
        shown = samples[at] + noise[random.integers(_NOISE_ROWS) :][:_BATCH]
        places, inverse = shown @ projection, np.exp(tightness)
        depths = squared_distances(places, centres) * inverse
        memberships = np.maximum(1 - depths, 0)
        voices = memberships * memberships
        heard = voices.sum(axis=1) + _F(RIM)
        voted = voices @ votes / heard
        misses = (chances(priors[at] + voted) - targets[at]) / (_BATCH * heard)
        misses *= misses * leeways[at] <= 0
        pulls = memberships * misses[:, None] * (voted[:, None] - votes) * (4 * inverse)
        slopes = (
            shown.T @ (pulls.sum(axis=1)[:, None] * places - pulls @ centres),
            pulls.sum(axis=0)[:, None] * centres - pulls.T @ places,
            (pulls * depths).sum(axis=0) / (2 * inverse),
            misses @ voices + plan.decay * votes,
        )
        pace = (1 - step / plan.steps) * (1 - 0.99 ** (step + 1)) ** 0.5 / (1 - 0.9 ** (step + 1))
        for values, slope, mean, square, rate in zip(fitted, slopes, means, squares, rates, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            values -= rate * pace * mean / (np.sqrt(square) + 1e-6)
    return Spheres(np.vstack([projection, -middle @ projection]), centres, np.exp(-tightness / 2), votes)


@kernel
def _lifted(columns: Rows, projection: Rows) -> Rows:
    """(measures, N) samples, projected and lifted, as (N, D + 1)."""
    points = np.full((columns.shape[1], projection.shape[1] + 1), _LIFT, np.float32)
    sums = np.empty(_BATCH, np.float32)
    for first in range(0, len(points), _BATCH):
        count = min(_BATCH, len(points) - first)
        for axis in range(projection.shape[1]):
            sums[:] = projection[-1, axis]
            for measure in range(len(columns)):
                values, weight = columns[measure, first : first + count], projection[measure, axis]
                for index in range(count):
                    sums[index] += weight * values[index]
            for index in range(count):
                points[first + index, axis] = sums[index]
    return points


def _seeds(places: Rows, needs: NDArray[np.float64], count: int, random: np.random.Generator) -> list[int]:
    """Samples drawn by their need and by their distance from those drawn before."""
    seeds, apart = [], np.ones(len(places))
    for _ in range(count):
        sums = np.cumsum(needs * apart + 1e-12)
        seeds.append(int(np.searchsorted(sums, random.random() * sums[-1])))
        apart = np.minimum(apart, squared_distances(places, places[seeds[-1], None])[:, 0].clip(0))
    return seeds
