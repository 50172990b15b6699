"""Training a model on many images, from full edge maps or from painted marks."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from bpr_edge.detection.image import SourceImage
from bpr_edge.detector import Detector
from bpr_edge.evaluation.pairing import Item, Sources, pair
from bpr_edge.evaluation.room import TRAINING_BYTES, check_room
from bpr_edge.options import Polarity, TrainOptions, TruthKind, takes_options
from bpr_edge.recognition.lesson import KEEP, MAX_SAMPLES, Memory, Samples
from bpr_edge.recognition.model import Model
from bpr_edge.teaching.learning.dense_lessons import Pixels, fit_dense
from bpr_edge.teaching.marks import UselessMarksError
from bpr_edge.teaching.teacher import exercise_for, give_lesson, lesson_of, merged, with_lesson

from .sheets import Painted, Score, Sheet, Traced, choose_kind, read_sheet

Progress = Callable[[Sequence[Any], str], Iterable[Any]]
Pairs = list[tuple[Item, Item]]

# Many images show more kinds of edge than one does.
_EFFORT = 6
_FEWEST_SAMPLES = 8
# With full truth, wanted edges are given each of these weights, and the best on this much of it is chosen.
_KEEP_WEIGHTS = (0.5, 1.0, 2.0)
_CHOOSING_IMAGES, _CHOOSING_PIXELS = 24, 2**23
# The shares of their votes that are left, in turn, to spheres that score under the starting model.
_HELD_BACK = (0.75, 0.5, 0.25)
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
    before = after = None
    if course.kind == "edges":
        model, before, after = course.no_worse(course.from_edges(rest), kept_out)
    else:
        model = course.from_marks(course.start.model, rest, "Learning")
        if kept_out and model is not course.start.model:
            before, after = course.score(kept_out, [course.start.model, model])
        # Marks are few and each was painted for a reason, so none is left unlearned.
        model, rest = course.from_marks(model, kept_out, "Learning the rest"), pairs
        if model is course.start.model:
            raise _no_truth(pairs)
        if _is_worse(after, before):
            course.notes.append("the other images' marks did not carry over to the kept-out ones; give more")
    if before is None:
        course.notes.append("no image with truth was kept out, so there is no score")
    model = replace(
        model, description=model.description if checked.description is None else checked.description
    )
    names = [[image.name for image, _ in part] for part in (rest, kept_out)]
    return Training(model, course.kind, names[0], names[1], before, after, list(dict.fromkeys(course.notes)))


class _Course:
    """The stages of one training. Images are read one at a time, and again when needed, so any number fit."""

    def __init__(self, start: Detector, options: TrainOptions, progress: Progress, pairs: Pairs) -> None:
        self.start, self.options, self.progress = start, options, progress
        check_room(chain(*pairs), TRAINING_BYTES, start.options.model)
        self.kind = choose_kind(progress(pairs, "Checking"), options)
        self.notes: list[str] = []

    def from_marks(self, model: Model, pairs: Pairs, stage: str) -> Model:
        """Each image is taught in turn, and all count as one lesson."""
        for one in self.progress(pairs, stage):
            sheet = self._read(one)
            assert isinstance(sheet, Painted)
            faults = ["it has no green or red marks"]
            if sheet.keep.any() or sheet.drop.any():
                try:
                    model, faults = give_lesson(
                        self.start.with_model(model), sheet.pixels, sheet.keep, sheet.drop
                    )
                except UselessMarksError as error:
                    faults = [str(error)]
            self.notes += [f"{one[1].origin}: {fault}" for fault in faults]
        if model.memory and len(model.lessons) > len(self.start.model.lessons):
            return replace(
                model, memory=merged(model.memory, len(self.start.model.lessons), len(model.lessons))
            )
        return model

    def from_edges(self, pairs: Pairs) -> Model:
        """The best of some covers over the model's candidates, and of one over every pixel."""
        start, parts, dense_parts = self.start.model, [], []
        for one in self.progress(pairs, "Learning"):
            sheet = self._read(one)
            assert isinstance(sheet, Traced)
            exercise = exercise_for(self.start, SourceImage.of(sheet.pixels))
            part, pixels = sheet.samples(exercise, max(MAX_SAMPLES // 2 // len(pairs), _FEWEST_SAMPLES))
            parts.append(part)
            dense_parts.append(pixels)
        samples, pixels = Samples.joined(parts), Pixels.joined(dense_parts)
        is_keep, memory = samples.labels == KEEP, exercise.memory
        if pixels.targets.max() < 0.5 and not is_keep.any():
            raise _no_truth(pairs)
        lesson = lesson_of(self.start, exercise, np.sum(is_keep), np.sum(~is_keep))
        weights = samples.weights * np.float32(_EFFORT / (samples.weights.sum() + 1e-9))
        trials: list[Memory] = []
        for weight in self.progress(_KEEP_WEIGHTS, "Fitting"):
            weighed = samples._replace(weights=np.where(is_keep, weight * weights, weights))
            trials.append(with_lesson(memory, lesson, weighed, _EFFORT))
        # Earlier lessons are about the model's own edges, so those must then stay.
        dense = fit_dense(pixels, memory.dense, replaces=not start.lessons)
        trials.append(
            replace(with_lesson(memory, lesson, Samples.none()) if dense.replaces else trials[1], dense=dense)
        )
        models = [replace(start, memory=trial) for trial in trials]
        size = exercise.view.image.height * exercise.view.image.width
        scores = self.score(
            _spread(pairs, min(_CHOOSING_IMAGES, _CHOOSING_PIXELS // size + 1)), models, "Choosing"
        )
        return models[int(np.argmax([score["f"] if score else 0 for score in scores]))]

    def score(self, pairs: Pairs, models: list[Model], stage: str = "Scoring") -> list[Score | None]:
        counts = np.zeros((len(models), 4), np.int64)
        for one in self.progress(pairs, stage):
            sheet = self._read(one)
            if isinstance(sheet, Painted):
                sheet.resolve(exercise_for(self.start, SourceImage.of(sheet.pixels)))
            counts += [sheet.count(self.start.with_model(model)) for model in models]
        score = Traced.score if self.kind == "edges" else Painted.score
        return [score(one) if counts.any() else None for one in counts]

    def no_worse(self, model: Model, pairs: Pairs) -> tuple[Model, Score | None, Score | None]:
        """The model, held back until it scores as well as the start; and the start's score and its own."""
        before, after = self.score(pairs, [self.start.model, model])
        if not _is_worse(after, before):
            return model, before, after
        trials = [_held_back(model, share) for share in _HELD_BACK]
        for trial, after in zip(trials, self.score(pairs, trials), strict=True):
            if not _is_worse(after, before):
                self.notes.append("the lesson was held back until it scored as well as the starting model")
                return trial, before, after
        self.notes.append(
            "every lesson scored under the starting model, so that is unchanged; give more truth"
        )
        return self.start.model, before, before

    def _read(self, one: tuple[Item, Item]) -> Sheet:
        return read_sheet(*one, self.kind, self.options)


def _held_back(model: Model, share: float) -> Model:
    assert model.memory
    kinds = model.memory.kinds
    return replace(model, memory=replace(model.memory, kinds=kinds._replace(votes=share * kinds.votes)))


def _no_truth(pairs: Pairs) -> ValueError:
    return ValueError(
        f"{pairs[0][1].origin}: none of the truth lies on an edge of its image; check that the files "
        "belong together"
    )


def _is_worse(after: Score | None, before: Score | None) -> bool:
    return after is not None and before is not None and [*after.values()][-1] < [*before.values()][-1]


def _spread(pairs: Pairs, count: int) -> Pairs:
    """Up to `count`, evenly spaced."""
    count = min(count, len(pairs))
    return [pairs[(2 * index + 1) * len(pairs) // (2 * count)] for index in range(count)]
