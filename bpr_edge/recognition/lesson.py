"""What a model was taught: one memory of samples, and the covers that are fitted to it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from bpr_edge.options import MAX_SCALE

from .corrections import MAX_CORRECTIONS, WIDEST, Corrections
from .fitting import Plan, Spheres, chances, fit_spheres
from .measures import CONTRAST, TOLERANCES, WHITENING, Rows, standardised

UNMARKED, KEEP, DROP = range(3)
MARK_NAMES = {KEEP: "keep", DROP: "drop"}
MEASURES, DENSE_FEATURES = len(TOLERANCES), 24
# These bound a model's size, and the time that it can take on any image.
MAX_LESSONS = 256
MAX_SAMPLES = 2**14
MAX_SPHERES = 128
COARSEST = 4
# The log odds of the untaught model's verdict at its threshold. Votes must outweigh them.
TRUST = 2.0
# Missed edges are looked for down to this share of the contrast of the faint wanted ones.
_OF_FAINTEST = 0.6
# Tuned on drawn lessons and on scans.
KINDS = Plan(spheres=32, dimensions=16, radius=12.0, jitter=1.0, steps=300, decay=1e-4)


class Lesson(BaseModel):
    """One call of `teach` or `train`: the detector's options, and how many edge pixels were marked."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    sensitivity: float = Field(ge=0, le=1)
    scale: float | None = Field(gt=0, le=MAX_SCALE)
    measured_at: int = Field(ge=1, le=COARSEST)  # The smoothing of the measures, in pixels.
    keep: int = Field(ge=0)
    drop: int = Field(ge=0)


class Samples(NamedTuple):
    """Edge pixels of the taught images."""

    measures: Rows
    margins: NDArray[np.float32]  # The logarithm of the ridge over its threshold: above 0 for an edge.
    labels: NDArray[np.int64]  # What is `UNMARKED` is to stay as the untaught model has it.
    weights: NDArray[np.float32]
    is_kin: NDArray[np.bool_]  # Whether it is of a kind that stands apart from the image's other edges.
    lessons: NDArray[np.int64]

    @classmethod
    def of(cls, measures: Rows, margins: NDArray, label: int, weight: float, lesson: int = 0) -> "Samples":
        """Of one label, with `weight` to share between them."""
        count = len(margins)
        labels, lessons = np.full(count, label, np.int64), np.full(count, lesson, np.int64)
        weights = np.full(count, weight / max(count, 1), np.float32)
        return cls(measures, margins.astype(np.float32), labels, weights, np.zeros(count, bool), lessons)

    @classmethod
    def none(cls) -> "Samples":
        return cls.of(np.empty((0, MEASURES), np.float32), np.empty(0), UNMARKED, 0)

    @classmethod
    def joined(cls, parts: Sequence["Samples"]) -> "Samples":
        return cls(*map(np.concatenate, zip(cls.none(), *parts, strict=True)))

    @property
    def is_wanted(self) -> NDArray[np.bool_]:
        return np.where(self.labels == UNMARKED, self.margins > 0, self.labels == KEEP)

    @property
    def is_dropped_kin(self) -> NDArray[np.bool_]:
        return self.is_kin & (self.labels == DROP)

    def take(self, which: NDArray[np.bool_] | NDArray[np.intp]) -> "Samples":
        return Samples._make(field[which] for field in self)

    def thinned(self, most: int) -> "Samples":
        """At most so many. Light samples go first, and pass their weight to those that stay."""
        kept, weights = lightened(self.weights, most)
        return self.take(kept)._replace(weights=weights)

    def fitted(self, effort: int = 1) -> Spheres:
        """The spheres that give these samples their labels."""
        # A kind is to be overruled even on an image where the untaught model is surer or less sure of it.
        hardest = np.where(self.labels == KEEP, np.minimum(self.margins, -1), np.maximum(self.margins, 1))
        priors = prior_odds(np.where(self.is_kin, hardest, self.margins))
        if not self.labels.any():
            return Spheres.none(MEASURES)
        targets = np.where(self.labels == UNMARKED, chances(priors), self.labels == KEEP)
        leeways = np.sign(priors) * (self.labels == UNMARKED)
        plan = KINDS._replace(spheres=min(effort, 2) * KINDS.spheres, steps=effort * KINDS.steps)
        # Kinds that stand apart are to be known on other images. What shades into the rest needs a fine line.
        plan = plan._replace(jitter=plan.jitter if self.is_kin.any() else plan.jitter / 2)
        spheres = fit_spheres(standardised(self.measures), targets, self.weights, priors, plan, leeways)
        spheres.projection[:-1] = WHITENING @ spheres.projection[:-1]
        return spheres


class Dense(NamedTuple):
    """A cover over the features of every pixel, for edges at which the untaught model has no candidate."""

    spheres: Spheres
    features: Rows  # Its samples,
    targets: NDArray[np.float32]  # how near each lies to a wanted edge, from 0 to 1,
    weights: NDArray[np.float32]  # and their weights.
    finds_lines: bool
    replaces: bool  # Whether the untaught model's edges are left out.


@dataclass(frozen=True, eq=False)
class Memory:
    """All lessons together.

    Attributes
    ----------
    kinds : wide spheres over the measures, fitted to `samples`. They carry marks to other edges.
    corrections : tight spheres over measures and place, around the marked pixels. They overrule all else.
    """

    lessons: tuple[Lesson, ...]
    samples: Samples
    kinds: Spheres
    corrections: Corrections
    dense: Dense | None = None

    @classmethod
    def empty(cls) -> "Memory":
        return cls((), Samples.none(), Spheres.none(MEASURES), Corrections.none())

    @cached_property
    def floor(self) -> float:
        """The least contrast of an edge that the kinds may add. Only keep marks can add any."""
        contrasts = self.samples.measures[self.samples.labels == KEEP, CONTRAST]
        return _OF_FAINTEST * math.exp(min(np.quantile(contrasts, 0.02), 1)) if len(contrasts) else math.inf

    def __post_init__(self) -> None:
        if len(self.lessons) > MAX_LESSONS:
            raise ValueError(f"a model holds at most {MAX_LESSONS} lessons")
        _check_spheres(self.kinds, MEASURES)
        _check_rows(self.samples, MEASURES, MAX_SAMPLES, "samples")
        _check_rows(self.corrections, MEASURES + 2, MAX_CORRECTIONS, "corrections")
        if self.dense:
            _check_spheres(self.dense.spheres, DENSE_FEATURES)
            _check_rows(self.dense[1:4], DENSE_FEATURES, MAX_SAMPLES, "samples")
        weights = np.concatenate([self.samples.weights, self.dense.weights if self.dense else []])
        if not ((weights > 0).all() and np.isin(self.samples.labels, (UNMARKED, KEEP, DROP)).all()):
            raise ValueError("a lesson's samples need labels, and weights above 0")
        centres, radii, _, corrected_in = self.corrections
        if not ((radii > 0) & (radii <= WIDEST)).all() or (np.diff(centres[:, 0]) < 0).any():
            raise ValueError("a lesson's corrections are out of range or out of order")
        if not np.isin(np.append(self.samples.lessons, corrected_in), range(len(self.lessons))).all():
            raise ValueError("its samples name lessons that it does not have")


def prior_odds(margins: NDArray[np.float32]) -> NDArray[np.float32]:
    """The log odds that each pixel is wanted, before any sphere votes."""
    return margins + np.copysign(np.float32(TRUST), margins)


def lightened(weights: NDArray[np.float32], most: int) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Priority sampling: up to `most` places, and weights under which any sum stays about the same."""
    if len(weights) <= most:
        return np.arange(len(weights)), weights
    priorities = weights / (1 - np.random.default_rng(len(weights)).random(len(weights)))
    order = np.argsort(-priorities, kind="stable")
    kept = np.sort(order[:most])
    return kept, np.maximum(weights[kept], priorities[order[most]]).astype(np.float32)


def _check_spheres(spheres: Spheres, measures: int) -> None:
    shape = spheres.projection.shape
    if len(shape) != 2 or not shape[0] == measures + 1 > shape[1] > 0 or (spheres.radii < 1e-3).any():
        raise ValueError("a lesson's spheres do not fit its measures")
    _check_rows(spheres[1:], shape[1], MAX_SPHERES, "spheres")


def _check_rows(fields: Sequence[NDArray], width: int, most: int, name: str) -> None:
    rows, *columns = fields
    if rows.shape[1:] != (width,) or any(column.shape != rows.shape[:1] for column in columns):
        raise ValueError(f"a lesson's {name} do not fit its measures")
    if len(rows) > most:
        raise ValueError(f"lessons have at most {most} {name}")
