"""A lesson: spheres around wanted and unwanted edges on one kind of material."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .cover import Cover
from .patterns import REJECTED
from .rules import distances
from .supervision import Network

UNMARKED, KEEP, DROP = REJECTED, 1, 2
MARK_NAMES = {KEEP: "keep", DROP: "drop"}
DIMENSIONS = 16
# These bound a model's size, and the time that its lessons can take on any image.
MAX_LESSONS = 32
MAX_ASKED = 3
MAX_LESSON_SPHERES = 128
MAX_CACHE = 4096
MAX_SCALE = 4
MAX_ODDS = 8.0
# In log odds. However a lesson distrusts the untaught model, faint evidence leaves its edges alone.
LEAST_TRUST = 0.5
# A squared membership this small counts for half, so evidence fades out at a cover's rim.
RIM = 0.02
# Images this near each other are one material. Past the nearest lesson, those up to `_ALSO_ASKED` times
# as far are asked too.
_SAME_MATERIAL = 0.6
_ALSO_ASKED = 2.0


class Examples(NamedTuple):
    """Edge pixels: their measures, how each was marked, and what the untaught model made of it."""

    contexts: NDArray[np.float32]
    labels: NDArray[np.int64]
    margins: NDArray[np.float32]  # The logarithm of the ridge over its threshold: above 0 for an edge.

    @property
    def is_edge(self) -> NDArray[np.bool_]:
        return self.margins > 0

    def take(self, which: NDArray[np.bool_] | NDArray[np.intp]) -> "Examples":
        return Examples._make(field[which] for field in self)

    def of(self, label: int) -> NDArray[np.float32]:
        """The contexts that have a label."""
        return self.contexts[self.labels == label]

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True, eq=False)
class Lesson:
    """What was learned from the marks on one kind of image.

    Attributes
    ----------
    metric : (measures + 1, DIMENSIONS), the affine map from a pixel's measures to what the network sees.
    network : nodes labelled `KEEP` or `DROP`.
    votes : each node's log odds that what it holds is wanted.
    priors : the log odds, before any vote, for what the untaught model passes over and for an edge at that
        model's threshold. A stronger edge adds its margin.
    cache : the marks, and unmarked pixels that the spheres must leave alone, for teaching further.
    scale, white : the smoothing and the level of white at which pixels are measured.
    floor : the least contrast of an edge that the lesson may add, or None if it adds none.
    material : a description of the image.
    """

    metric: NDArray[np.float64]
    network: Network
    votes: NDArray[np.float64]
    priors: NDArray[np.float64]
    cache: Examples
    scale: int
    white: float
    floor: float | None
    material: NDArray[np.float64]

    def __post_init__(self) -> None:
        nodes, (contexts, labels, margins) = len(self.network.labels), self.cache
        if self.metric.shape[1:] != (DIMENSIONS,) or self.network.weights.shape[1] != DIMENSIONS:
            raise ValueError(f"a lesson's metric and network must have {DIMENSIONS} dimensions")
        if not 0 < nodes <= MAX_LESSON_SPHERES or not np.isin(self.cover.labels, (KEEP, DROP)).all():
            raise ValueError(f"a lesson has 1 to {MAX_LESSON_SPHERES} spheres, each to keep or to drop")
        if self.votes.shape != (nodes,) or self.priors.shape != (2,) or self.material.ndim != 1:
            raise ValueError("a lesson needs a vote for each sphere, two priors and a material")
        if max(np.abs(self.votes).max(), np.abs(self.priors).max()) > MAX_ODDS:
            raise ValueError(f"a lesson's log odds must be at most {MAX_ODDS:g}")
        fits = contexts.shape[1:] == (len(self.metric) - 1,)
        if not (fits and contexts.shape[:1] == labels.shape == margins.shape):
            raise ValueError("a lesson's cache does not fit its metric")
        known = labels.dtype.kind == "i" and np.isin(labels, (UNMARKED, KEEP, DROP)).all()
        if len(labels) > MAX_CACHE or not known:
            raise ValueError(f"a lesson's cache holds at most {MAX_CACHE} labelled pixels")
        if not (1 <= self.scale <= MAX_SCALE and 2**-10 <= self.white <= 1 and (self.floor or 0) >= 0):
            raise ValueError("a lesson's scale, white or floor is out of range")

    @cached_property
    def cover(self) -> Cover:
        return self.network.cover()


def prior_odds(priors: NDArray[np.float64], margins: NDArray[np.float32]) -> NDArray[np.float64]:
    """The log odds that each pixel is wanted, before the spheres vote."""
    return np.where(margins > 0, np.maximum(priors[1] + margins, LEAST_TRUST), priors[0])


def unit_vectors(contexts: NDArray[np.floating], metric: NDArray[np.float64]) -> NDArray[np.float64]:
    """What the network sees of (N, measures) contexts."""
    places = contexts @ metric[:-1] + metric[-1]
    return places / (np.linalg.norm(places, axis=1, keepdims=True) + 1e-30)


def voices(cover: Cover, units: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each sphere's share of the vote on each unit vector, (N, K)."""
    squares = np.maximum(1 - (distances("cosine", units, cover.centres) / cover.radii) ** 2, 0) ** 2
    return squares / (squares.sum(axis=1, keepdims=True) + RIM)


def applicable(lessons: Sequence[Lesson], materials: Sequence[NDArray[np.float64]]) -> list[int]:
    """The lessons to ask about an image, nearest first, given its material as each lesson measures it."""
    apart = _apart(lessons, materials)
    order = np.argsort(apart, kind="stable")[:MAX_ASKED]
    return [int(index) for index in order if apart[index] <= _ALSO_ASKED * apart.min()]


def same_material(lessons: Sequence[Lesson], materials: Sequence[NDArray[np.float64]]) -> Lesson | None:
    """The lesson that marks on an image belong to. With no room for another, that is the nearest."""
    apart = _apart(lessons, materials)
    if lessons and (apart.min() <= _SAME_MATERIAL or len(lessons) >= MAX_LESSONS):
        return lessons[int(apart.argmin())]
    return None


def _apart(lessons: Sequence[Lesson], materials: Sequence[NDArray[np.float64]]) -> NDArray[np.float64]:
    return np.array(
        [np.linalg.norm(one.material - seen) for one, seen in zip(lessons, materials, strict=True)]
    )
