"""Training a model on many images, from full edge maps or from painted marks."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.detector import Detector
from bpr_edge.detection.picture import Picture
from bpr_edge.detection.teaching.exercise import Exercise
from bpr_edge.detection.teaching.teacher import Setting, choose_setting, proposer_for, with_lesson
from bpr_edge.detection.teaching.view import View
from bpr_edge.evaluation.berkeley import f_measure
from bpr_edge.evaluation.pairing import Item, Sources, pair
from bpr_edge.evaluation.room import TRAINING_BYTES, check_room
from bpr_edge.options import TrainOptions
from bpr_edge.recognition.lesson import DROP, KEEP, MAX_CACHE, MAX_ODDS, Examples
from bpr_edge.recognition.model import Model

from .sheets import Painted, Score, Sheet, Traced, choose_kind, read_sheet

Progress = Callable[[Sequence[Any], str], Iterable[Any]]

# Many images show more kinds of edge than one does.
_EFFORT = 3
_FEWEST_SAMPLES = 8
# Full truth also shows how far to trust the untaught model. These log odds are tried on this much of it.
_TRUSTS = (MAX_ODDS, 4.0, 3.0, 2.0, 1.0, 0.3, -0.5, -1.0, -2.0)
_BALANCING_IMAGES, _BALANCING_PIXELS = 24, 2**23


@dataclass(frozen=True)
class Training:
    """The result of `train`.

    Attributes
    ----------
    kind : ``"edges"`` or ``"marks"``: what the truth was taken to be.
    learned_from, kept_out : the names of the images.
    before, after : the scores on the kept-out images, of the starting model and of one trained without them.
        For edges they hold ``precision``, ``recall`` and ``f``; for marks, the shares ``kept``, ``dropped``
        and ``obeyed``. None if no image was kept out.
    notes : what was wrong with the truth, or is worth knowing about the result.
    """

    model: Model
    kind: str
    learned_from: list[str]
    kept_out: list[str]
    before: Score | None
    after: Score | None
    notes: list[str]

    def as_dict(self) -> dict[str, Any]:
        """All but the model, ready for JSON."""
        return {name: value for name, value in vars(self).items() if name != "model"}


def train(
    images: Sources,
    truth: Sources,
    *,
    detector: Detector | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Training:
    """Train a model on images and their truth. The same input gives the same model.

    Parameters
    ----------
    images, truth : files, folders, lists or dicts, paired as for `evaluate`. Truth is full edge maps
        (drawings or BSDS ``.mat`` files), or marks painted green (keep) and red (drop).
    detector : what to start from. Left out, ``basic``.
    progress : called with each stage's steps and its name, to return an iterable of them, as ``tqdm`` does.
    **options : ``hold_out``, ``truth_kind``, ``truth_polarity``, ``radius`` and ``description``.

    Examples
    --------
    >>> image, truth = np.zeros((96, 96)), np.zeros((96, 96), bool)
    >>> image[48:] += 0.5
    >>> image[:, 64:] += 0.2
    >>> truth[:, 63] = True
    >>> training = train([image, image[::-1]], [truth, truth], radius=2)
    >>> training.before["f"] < 0.7, training.after["f"] > 0.95
    (True, True)
    """
    checked = TrainOptions.checked(**options)
    pairs = pair(images, truth, "image")
    course = _Course(detector or Detector(), checked, progress or (lambda steps, _: steps), pairs)
    kept_out = _spread(pairs, min(math.ceil(checked.hold_out * len(pairs)), len(pairs) - 1))
    rest = [one for one in pairs if not any(one is other for other in kept_out)]
    parts = course.gather(rest, "Learning")
    before = after = model = None
    if course.kind == "edges" or not kept_out or _has_marks(parts):
        model = course.learn(parts, rest)
        before, after = course.score(kept_out, model)
    if model is None or (course.kind == "marks" and kept_out):
        # Marks are few and each was painted for a reason, so none is left unlearned.
        model, rest = course.learn(parts + course.gather(kept_out, "Learning the rest"), pairs), pairs
    if before is None or after is None:
        course.notes.append("no image with truth was kept out, so there is no score")
    elif [*after.values()][-1] < [*before.values()][-1]:
        course.notes.append(
            "the starting model scored better on the kept-out images; give more truth, or keep it"
        )
    model = replace(
        model, description=model.description if checked.description is None else checked.description
    )
    names = [[image.name for image, _ in part] for part in (rest, kept_out)]
    return Training(model, course.kind, names[0], names[1], before, after, list(dict.fromkeys(course.notes)))


class _Part(NamedTuple):
    examples: Examples
    mark_counts: NDArray[np.int64]
    material: NDArray[np.float64]


class _Course:
    """The stages of one training. Images are read one at a time, and again when needed, so any number fit."""

    def __init__(
        self, start: Detector, options: TrainOptions, progress: Progress, pairs: list[tuple[Item, Item]]
    ) -> None:
        self.start, self.options, self.progress = start, options, progress
        check_room(chain(*pairs), TRAINING_BYTES, start.options.model)
        self.kind = choose_kind(progress(pairs, "Checking"), options)
        self.notes: list[str] = []
        self._samples = max(MAX_CACHE // 3 // len(pairs), _FEWEST_SAMPLES)
        self._setting: Setting | None = None

    def gather(self, pairs: list[tuple[Item, Item]], stage: str) -> list[_Part]:
        parts = []
        for one in self.progress(pairs, stage):
            sheet = self._read(one)
            exercise = self._exercise(sheet)
            marking = sheet.marking(exercise)
            examples, _, faults = exercise.sampled(marking, self._samples)
            if self.kind == "marks":
                self.notes += [f"{one[1].origin}: {fault}" for fault in faults]
            parts.append(_Part(examples, marking.counts, exercise.view.survey.material))
        return parts

    def learn(self, parts: list[_Part], pairs: list[tuple[Item, Item]]) -> Model:
        examples = Examples.joined([part.examples for part in parts])
        if not _has_marks(parts) or (self.kind == "edges" and KEEP not in examples.labels):
            raise ValueError(
                f"{pairs[0][1].origin}: none of the truth lies on an edge of its image; check that the files "
                "belong together"
            )
        assert self._setting
        material = np.median([part.material for part in parts], axis=0)
        counts = np.sum([part.mark_counts for part in parts], axis=0)
        model = with_lesson(self.start.model, self._setting, material, examples, counts, _EFFORT)
        return self._balanced(model, pairs) if self.kind == "edges" else model

    def score(self, pairs: list[tuple[Item, Item]], model: Model) -> tuple[Score | None, Score | None]:
        counts, detectors = np.zeros((2, 4), np.int64), (self.start, self.start.with_model(model))
        for one in self.progress(pairs, "Scoring"):
            sheet = self._read(one)
            if isinstance(sheet, Painted):
                sheet.resolve(self._exercise(sheet))
            counts += [sheet.count(detector) for detector in detectors]
        score = Traced.score if self.kind == "edges" else Painted.score
        return (score(counts[0]), score(counts[1])) if counts.any() else (None, None)

    def _balanced(self, model: Model, pairs: list[tuple[Item, Item]]) -> Model:
        """The model with the priors that score best on some training images."""
        sheets: list[Sheet] = []
        for one in _spread(pairs, _BALANCING_IMAGES):
            if sum(sheet.pixels.size for sheet in sheets) < _BALANCING_PIXELS:
                sheets.append(self._read(one))
        *others, lesson = model.lessons
        best, best_f = model, -1.0
        for side, trust in self.progress(
            [(side, trust) for side in (1, 0, 1) for trust in _TRUSTS], "Balancing"
        ):
            priors = best.lessons[-1].priors.copy()
            priors[side] = trust if side else -trust
            trial = replace(model, lessons=(*others, replace(lesson, priors=priors)))
            detector = self.start.with_model(trial)
            f = f_measure(np.sum([sheet.count(detector) for sheet in sheets], axis=0))
            if f > best_f:
                best, best_f = trial, float(f)
        return best

    def _read(self, one: tuple[Item, Item]) -> Sheet:
        return read_sheet(*one, self.kind, self.options)

    def _exercise(self, sheet: Sheet) -> Exercise:
        proposer = proposer_for(self.start, Picture.of(sheet.pixels))
        self._setting = self._setting or choose_setting(self.start.model, proposer.base)
        return Exercise(proposer, View(proposer.base, self._setting.scale, self._setting.white))


def _has_marks(parts: list[_Part]) -> bool:
    return any(KEEP in part.examples.labels or DROP in part.examples.labels for part in parts)


def _spread(pairs: list[tuple[Item, Item]], count: int) -> list[tuple[Item, Item]]:
    """Up to `count`, evenly spaced."""
    count = min(count, len(pairs))
    return [pairs[(2 * index + 1) * len(pairs) // (2 * count)] for index in range(count)]
