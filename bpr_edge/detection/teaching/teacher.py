"""Giving a model a lesson."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bpr_edge.detection.picture import Picture
from bpr_edge.detection.scanner import Scanner
from bpr_edge.recognition.learning import learn
from bpr_edge.recognition.lesson import (
    DROP,
    KEEP,
    MAX_CACHE,
    MAX_SCALE,
    UNMARKED,
    Examples,
    Lesson,
    same_material,
)
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.sifting import clutter, merged, thinned, with_anchors

from .candidates import Proposer, untaught
from .context import BY_DIRECTION, CONTRAST, TOLERANCE
from .exercise import Exercise
from .marks import as_mask
from .varying import lacking_variance, varied
from .view import View, views_for, white_of

if TYPE_CHECKING:
    from bpr_edge.detection.detector import Detector

# Missed edges are looked for down to this share of the contrast of the faint wanted marks.
_FLOOR_SHARE, _FAINT_QUANTILE = 0.6, 0.02
# The least log odds that a filter bank's edge is right. It was trained on far more than any lesson's marks.
_BANK_TRUST = 2.5
# Of each label, when lessons are joined. More would take a lesson past a second.
_CACHED = 800


class Setting(NamedTuple):
    """How a lesson measures pictures, and the lesson that it continues, if any."""

    scale: int
    white: float
    earlier: Lesson | None


def give_lesson(
    detector: "Detector", image: ArrayLike, keep: ArrayLike | None, drop: ArrayLike | None
) -> tuple[Model, list[str]]:
    """`Detector.teach` for threads: the taught model, and as text what would have been warnings."""
    picture = Picture.of(image)
    shape = picture.height, picture.width
    masks = as_mask(keep, "keep", shape), as_mask(drop, "drop", shape)
    if not (masks[0].any() or masks[1].any()):
        raise ValueError("there are no marks; pass keep, drop or both, as masks that are true on some edges")
    proposer = proposer_for(detector, picture)
    setting = choose_setting(detector.model, proposer.base)
    exercise = Exercise(proposer, View(proposer.base, setting.scale, setting.white))
    marking = exercise.marking(*masks)
    if (marking.labels == UNMARKED).all():
        raise ValueError(f"no mark is usable: {'; '.join(marking.faults)}; mark edges as either keep or drop")
    examples, _, faults = exercise.sampled(marking)
    material = exercise.view.survey.material
    return with_lesson(detector.model, setting, material, examples, marking.counts), faults


def proposer_for(detector: "Detector", picture: Picture) -> Proposer:
    """The picture under the detector's model as it was before any lesson."""
    return Proposer(untaught(detector.model), picture, detector.options, detector.threads_for(picture))


def choose_setting(model: Model, base: Scanner) -> Setting:
    materials = [view.survey.material for view in views_for(model.lessons, base)]
    if earlier := same_material(model.lessons, materials):
        return Setting(earlier.scale, earlier.white, earlier)
    return Setting(min(max(round(base.scale), 1), MAX_SCALE), white_of(base.picture), None)


def with_lesson(
    model: Model,
    setting: Setting,
    material: NDArray[np.float64],
    examples: Examples,
    mark_counts: NDArray[np.int64],
    effort: int = 1,
) -> Model:
    """The model with a lesson from the examples. That comes last, and replaces any that it continues.

    `mark_counts` holds, for each label, the number of separate marks that the examples come from.
    """
    most, earlier = min(_CACHED * effort, MAX_CACHE // 3), setting.earlier
    lacking = {label: lacking_variance(examples.of(label), mark_counts[label]) for label in (KEEP, DROP)}
    cache = varied(with_anchors(thinned(examples, most), BY_DIRECTION), lacking)
    if earlier:
        cache = merged(earlier.cache._replace(contexts=earlier.cache.contexts / TOLERANCE), cache, most)
    # Only keep marks that show their whole range of strength can say what is too faint to be wanted.
    implied = [] if lacking[KEEP] or KEEP not in examples.labels else [clutter(cache, examples)]
    marked = int(np.sum(np.append(examples.labels, earlier.cache.labels if earlier else []) != UNMARKED))
    learned = learn(Examples.joined([cache, *implied]), marked, max(effort, 2 if earlier else 1))
    if model.front_end.weights:
        learned.priors[1] = max(learned.priors[1], _BANK_TRUST)
    # Stored in the measures' own units, so that tuning a tolerance changes no saved lesson.
    learned.metric[:-1] /= TOLERANCE[:, None]
    cache = cache._replace(contexts=cache.contexts * TOLERANCE)
    lesson = Lesson(*learned, cache, setting.scale, setting.white, _floor(examples, earlier), material)
    return replace(model, lessons=(*(other for other in model.lessons if other is not earlier), lesson))


def _floor(examples: Examples, earlier: Lesson | None) -> float | None:
    floors = [] if earlier is None or earlier.floor is None else [earlier.floor]
    if KEEP in examples.labels:
        faint = np.quantile(examples.of(KEEP)[:, CONTRAST], _FAINT_QUANTILE) * TOLERANCE[CONTRAST]
        floors.append(_FLOOR_SHARE * float(np.exp(faint)))
    return min(floors, default=None)
