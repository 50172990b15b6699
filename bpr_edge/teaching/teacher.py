"""Giving a model a lesson."""

from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bpr_edge.detection.front_ends import make_ready
from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.response import EdgeResponse
from bpr_edge.options import DetectOptions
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
from bpr_edge.teaching.learning.fitting import Learned, learn
from bpr_edge.teaching.learning.sifting import drops_a_kind, merged, thinned, with_anchors
from bpr_edge.teaching.learning.trusting import Heard, priors
from bpr_edge.teaching.learning.varying import lacking_variance, varied

from .candidates import Proposer
from .context import BY_DIRECTION, CONTRAST, TOLERANCE
from .exercise import Exercise, Findings
from .marks import as_mask
from .view import View, views_for, white_of

# Missed edges are looked for down to this share of the contrast of the faint wanted marks.
_FLOOR_SHARE, _FAINT_QUANTILE = 0.6, 0.02
# Of each label, when lessons are joined. More would take a lesson past a second.
_CACHED = 800


class Pupil(Protocol):
    """What a lesson needs of a detector."""

    model: Model
    options: DetectOptions
    threads: int | None


class Setting(NamedTuple):
    """How a lesson measures images, and the lesson that it continues, if any."""

    scale: int
    white: float
    earlier: Lesson | None


def give_lesson(
    detector: Pupil, pixels: ArrayLike, keep: ArrayLike | None, drop: ArrayLike | None
) -> tuple[Model, list[str]]:
    """`Detector.teach` for threads: the taught model, and as text what would have been warnings."""
    image = SourceImage.of(pixels)
    shape = image.height, image.width
    masks = as_mask(keep, "keep", shape), as_mask(drop, "drop", shape)
    if not (masks[0].any() or masks[1].any()):
        raise ValueError("there are no marks; pass keep, drop or both, as masks that are true on some edges")
    proposer = proposer_for(detector, image)
    setting = choose_setting(detector.model, proposer.base)
    exercise = Exercise(proposer, View(proposer.base, setting.scale, setting.white))
    marking = exercise.marking(*masks)
    if (marking.labels == UNMARKED).all():
        raise ValueError(f"no mark is usable: {'; '.join(marking.faults)}; mark edges as either keep or drop")
    findings, _, faults = exercise.sampled(marking)
    return with_lesson(detector.model, setting, findings), faults


def proposer_for(detector: Pupil, image: SourceImage) -> Proposer:
    """The image under the detector's model as it was before any lesson."""
    front_end = make_ready(detector.model)
    return Proposer(front_end, image, detector.options, front_end.useful_threads(image, detector.threads))


def choose_setting(model: Model, base: EdgeResponse) -> Setting:
    materials = [view.survey.material for view in views_for(model.lessons, base)]
    if earlier := same_material(model.lessons, materials):
        return Setting(earlier.scale, earlier.white, earlier)
    return Setting(min(max(round(base.scale), 1), MAX_SCALE), white_of(base.image), None)


def with_lesson(model: Model, setting: Setting, findings: Findings, effort: int = 1) -> Model:
    """The model with a new lesson. That comes last, and replaces any that it continues."""
    most, earlier, examples = min(_CACHED * effort, MAX_CACHE // 3), setting.earlier, findings.examples
    lacking = {label: lacking_variance(examples.of(label), findings.counts[label]) for label in (KEEP, DROP)}
    # No keep mark bounds drop marks that come alone. They take a whole kind of edge, or else stay close.
    is_local = KEEP not in examples.labels and not drops_a_kind(examples)
    if is_local:
        lacking[DROP] = 0
    elif KEEP not in examples.labels:
        findings = findings._replace(is_order=np.arange(DROP + 1) == DROP)
    cache = varied(with_anchors(thinned(examples, most), BY_DIRECTION, is_local=is_local), lacking)
    cache = thinned(Examples.joined([cache, findings.strangers]), most)
    if earlier:
        cache = merged(earlier.cache._replace(contexts=earlier.cache.contexts / TOLERANCE), cache, most)
    learned = learn(cache, max(effort, 2 if earlier else 1))
    odds = _priors(learned, findings, earlier)
    # Stored in the measures' own units, so that tuning a tolerance changes no saved lesson.
    learned.metric[:-1] /= TOLERANCE[:, None]
    cache = cache._replace(contexts=cache.contexts * TOLERANCE)
    floor = _floor(examples, earlier)
    lesson = Lesson(*learned, odds, cache, setting.scale, setting.white, floor, findings.material)
    return replace(model, lessons=(*(other for other in model.lessons if other is not earlier), lesson))


def _priors(learned: Learned, findings: Findings, earlier: Lesson | None) -> NDArray[np.float64]:
    def heard(pixels: Examples) -> Heard:
        return Heard(learned.evidence(pixels.contexts), pixels.margins)

    examples = findings.examples
    marks = {label: heard(examples.take(examples.labels == label)) for label in (KEEP, DROP)}
    odds = priors(marks, heard(findings.population), findings.is_order)
    if earlier:  # What earlier marks showed to be wrong with the model is still wrong.
        return np.array([max(odds[0], earlier.priors[0]), min(odds[1], earlier.priors[1])])
    return odds


def _floor(examples: Examples, earlier: Lesson | None) -> float | None:
    floors = [] if earlier is None or earlier.floor is None else [earlier.floor]
    if KEEP in examples.labels:
        faint = np.quantile(examples.of(KEEP)[:, CONTRAST], _FAINT_QUANTILE) * TOLERANCE[CONTRAST]
        floors.append(_FLOOR_SHARE * float(np.exp(faint)))
    return min(floors, default=None)
