"""Training a model on many images, from full edge maps or from painted marks."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import SourceImage
from bpr_edge.detector import Detector
from bpr_edge.evaluation.measures.berkeley import f_measure
from bpr_edge.evaluation.pairing import Item, Sources, pair
from bpr_edge.evaluation.room import TRAINING_BYTES, check_room
from bpr_edge.options import Polarity, TrainOptions, TruthKind, takes_options
from bpr_edge.recognition.lesson import DROP, KEEP, MAX_CACHE, MAX_ODDS
from bpr_edge.recognition.model import Model
from bpr_edge.teaching.exercise import Exercise, Findings
from bpr_edge.teaching.teacher import Setting, choose_setting, proposer_for, with_lesson
from bpr_edge.teaching.view import View

from .sheets import Painted, Score, Sheet, Traced, choose_kind, read_sheet

Progress = Callable[[Sequence[Any], str], Iterable[Any]]

# Many images show more kinds of edge than one does.
_EFFORT = 3
_FEWEST_SAMPLES = 8
# Full truth also shows how far to trust the untaught model. These log odds are tried on this much of it.
_TRUSTS = (MAX_ODDS, 4.0, 3.0, 2.0, 1.0, 0.0, -1.0, -2.0)
_BALANCING_IMAGES, _BALANCING_PIXELS = 24, 2**23
# The log odds of trust that are added, in turn, to a lesson that scores under its start.
_MORE_TRUST = (0.5, 1.0, 2.0, 3.0)
_DEFAULT = TrainOptions.model_construct()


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


@takes_options
def train(
    images: Sources,
    truth: Sources,
    *,
    detector: Detector | None = None,
    progress: Progress | None = None,
    truth_kind: TruthKind = _DEFAULT.truth_kind,
    hold_out: float = _DEFAULT.hold_out,
    description: str | None = _DEFAULT.description,
    radius: float | None = _DEFAULT.radius,
    truth_polarity: Polarity = _DEFAULT.truth_polarity,
) -> Training:
    """Train a model on images and their truth. The same input gives the same model.

    A lesson that scores under the starting model is held back until it does not, or else left out.

    Parameters
    ----------
    images, truth : files, folders, lists or dicts, paired as for `evaluate`. Truth is full edge maps
        (drawings or BSDS ``.mat`` files), or marks painted green (keep) and red (drop).
    detector : what to start from. Left out, ``basic``.
    progress : called with each stage's steps and its name, to return an iterable of them, as ``tqdm`` does.
    truth_kind, hold_out, description, radius, truth_polarity : see `TrainOptions`.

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
    checked = TrainOptions.among(locals())
    pairs = pair(images, truth, "image")
    course = _Course(detector or Detector(), checked, progress or (lambda steps, _: steps), pairs)
    kept_out = _spread(pairs, min(math.ceil(checked.hold_out * len(pairs)), len(pairs) - 1))
    rest = [one for one in pairs if not any(one is other for other in kept_out)]
    parts = course.gather(rest, "Learning")
    before = after = None
    if course.kind == "edges":
        model, before, after = course.no_worse(course.learn(parts, rest), kept_out)
    else:
        if kept_out and _has_marks(parts):
            before, after = course.score(kept_out, [course.start.model, course.learn(parts, rest)])
        # Marks are few and each was painted for a reason, so none is left unlearned.
        model, rest = course.learn(parts + course.gather(kept_out, "Learning the rest"), pairs), pairs
        if _is_worse(after, before):
            course.notes.append("the other images' marks did not carry over to the kept-out ones; give more")
            model = course.no_worse(model, pairs)[0]
    if before is None:
        course.notes.append("no image with truth was kept out, so there is no score")
    model = replace(
        model, description=model.description if checked.description is None else checked.description
    )
    names = [[image.name for image, _ in part] for part in (rest, kept_out)]
    return Training(model, course.kind, names[0], names[1], before, after, list(dict.fromkeys(course.notes)))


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

    def gather(self, pairs: list[tuple[Item, Item]], stage: str) -> list[Findings]:
        parts = []
        for one in self.progress(pairs, stage):
            sheet = self._read(one)
            exercise = self._exercise(sheet)
            findings, _, faults = exercise.sampled(sheet.marking(exercise), self._samples)
            if self.kind == "marks":
                self.notes += [f"{one[1].origin}: {fault}" for fault in faults]
            parts.append(findings)
        return parts

    def learn(self, parts: list[Findings], pairs: list[tuple[Item, Item]]) -> Model:
        findings = Findings.joined(parts)
        if not _has_marks(parts) or (self.kind == "edges" and KEEP not in findings.examples.labels):
            raise ValueError(
                f"{pairs[0][1].origin}: none of the truth lies on an edge of its image; check that the files "
                "belong together"
            )
        assert self._setting
        model = with_lesson(self.start.model, self._setting, findings, _EFFORT)
        return self._balanced(model, pairs) if self.kind == "edges" else model

    def score(self, pairs: list[tuple[Item, Item]], models: list[Model]) -> list[Score | None]:
        counts = np.zeros((len(models), 4), np.int64)
        for one in self.progress(pairs, "Scoring"):
            sheet = self._read(one)
            if isinstance(sheet, Painted):
                sheet.resolve(self._exercise(sheet))
            counts += [sheet.count(self.start.with_model(model)) for model in models]
        score = Traced.score if self.kind == "edges" else Painted.score
        return [score(one) if counts.any() else None for one in counts]

    def no_worse(
        self, model: Model, pairs: list[tuple[Item, Item]]
    ) -> tuple[Model, Score | None, Score | None]:
        """The model, held back until it scores as well as the start; and the start's score and its own."""
        before, after = self.score(pairs, [self.start.model, model])
        if not _is_worse(after, before):
            return model, before, after
        priors = model.lessons[-1].priors
        trials = [_with_priors(model, priors + np.array([-more, more])) for more in _MORE_TRUST]
        for trial, after in zip(trials, self.score(pairs, trials), strict=True):
            if not _is_worse(after, before):
                self.notes.append("the lesson was held back until it scored as well as the starting model")
                return trial, before, after
        self.notes.append(
            "every lesson scored under the starting model, so that is unchanged; give more truth"
        )
        return self.start.model, before, before

    def _balanced(self, model: Model, pairs: list[tuple[Item, Item]]) -> Model:
        """With the priors that score best on some training images. At first they change nothing."""
        sheets: list[Sheet] = []
        for one in _spread(pairs, _BALANCING_IMAGES):
            if sum(sheet.pixels.size for sheet in sheets) < _BALANCING_PIXELS:
                sheets.append(self._read(one))

        @cache
        def f_at(bar: float, trust: float) -> float:
            detector = self.start.with_model(_with_priors(model, np.array([-bar, trust])))
            return float(f_measure(np.sum([sheet.count(detector) for sheet in sheets], axis=0)))

        best = MAX_ODDS, MAX_ODDS
        for side, odds in self.progress(
            [(side, odds) for side in (1, 0, 1) for odds in _TRUSTS], "Balancing"
        ):
            trial = (best[0], odds) if side else (odds, best[1])
            if f_at(*trial) > f_at(*best):
                best = trial
        return _with_priors(model, np.array([-best[0], best[1]]))

    def _read(self, one: tuple[Item, Item]) -> Sheet:
        return read_sheet(*one, self.kind, self.options)

    def _exercise(self, sheet: Sheet) -> Exercise:
        proposer = proposer_for(self.start, SourceImage.of(sheet.pixels))
        self._setting = self._setting or choose_setting(self.start.model, proposer.base)
        return Exercise(proposer, View(proposer.base, self._setting.scale, self._setting.white))


def _with_priors(model: Model, priors: NDArray[np.float64]) -> Model:
    *others, lesson = model.lessons
    return replace(model, lessons=(*others, replace(lesson, priors=priors.clip(-MAX_ODDS, MAX_ODDS))))


def _is_worse(after: Score | None, before: Score | None) -> bool:
    return after is not None and before is not None and [*after.values()][-1] < [*before.values()][-1]


def _has_marks(parts: list[Findings]) -> bool:
    return any(KEEP in part.examples.labels or DROP in part.examples.labels for part in parts)


def _spread(pairs: list[tuple[Item, Item]], count: int) -> list[tuple[Item, Item]]:
    """Up to `count`, evenly spaced."""
    count = min(count, len(pairs))
    return [pairs[(2 * index + 1) * len(pairs) // (2 * count)] for index in range(count)]
