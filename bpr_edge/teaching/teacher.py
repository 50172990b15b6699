"""Giving a model a lesson."""

from dataclasses import replace
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from bpr_edge.detection.image import SourceImage
from bpr_edge.options import DetectOptions
from bpr_edge.recognition.lesson import DROP, KEEP, MAX_LESSONS, MAX_SAMPLES, Lesson, Memory, Samples
from bpr_edge.recognition.model import Model

from .dense import dense_lesson, fit_dense
from .exercise import Exercise
from .generalising import Generalisation
from .kinds import uncontradicted
from .marks import DOT, UselessMarksError, as_mask
from .response import TaughtFrontEnd

_DENSE_EFFORT = 0.3  # More would take a lesson past a second.


class Pupil(Protocol):
    """What a lesson needs of a detector."""

    model: Model
    options: DetectOptions
    threads: int | None


def give_lesson(
    detector: Pupil, pixels: ArrayLike, keep: ArrayLike | None, drop: ArrayLike | None
) -> tuple[Model, list[str]]:
    """`Detector.teach` for threads: the taught model, and as text what would have been warnings."""
    image = SourceImage.of(pixels)
    shape = image.height, image.width
    wanted, unwanted = as_mask(keep, "keep", shape), as_mask(drop, "drop", shape)
    if not (wanted.any() or unwanted.any()):
        raise ValueError("there are no marks; pass keep, drop or both, as masks that are true on some edges")
    both, faults = wanted & unwanted, []
    if both.any():
        row, column = divmod(int(both.argmax()), image.width)
        faults.append(
            f"{np.count_nonzero(both)} pixels contradict themselves, being marked both keep and drop "
            f"(the first is at row {row}, column {column})"
        )
    exercise, masks = exercise_for(detector, image), {KEEP: wanted & ~both, DROP: unwanted & ~both}
    marks = [exercise.read(*one) for one in masks.items()]
    if missed := dense_lesson(exercise.view, marks[0], marks[1], exercise.found, exercise.is_real):
        # A sample of dots that the model mostly misses shows that its edges are not the wanted ones.
        on_edges = np.count_nonzero(marks[0].sizes(exercise.found.is_edge[marks[0].at]))
        replaces = not detector.model.lessons and 2 * on_edges < np.count_nonzero(marks[0].forms == DOT)
        dense = fit_dense(missed, exercise.memory.dense, bool(replaces), _DENSE_EFFORT)
        exercise = Exercise(exercise.proposer.with_dense(dense), replace(exercise.memory, dense=dense))
        marks = [exercise.read(*one) for one in masks.items()]
    for some in marks[: 1 if missed else 2]:  # A dense cover has learned from drop marks on bare ground too.
        faults += some.fault(some.sizes() == 0, "touch no edge")
    if not any(len(some.at) for some in marks):
        raise UselessMarksError(f"no mark is usable: {'; '.join(faults)}; mark edges as either keep or drop")
    meant = Generalisation(exercise, *marks)
    lesson = lesson_of(detector, exercise, len(meant.keep.at), len(meant.drop.at))
    memory = with_lesson(exercise.memory, lesson, meant.samples)
    memory, disobeyed = exercise.corrected(memory, meant.keep, meant.drop)
    return replace(detector.model, memory=memory), faults + meant.faults + disobeyed


def exercise_for(detector: Pupil, image: SourceImage) -> Exercise:
    front_end = TaughtFrontEnd(detector.model)
    threads = front_end.useful_threads(image, detector.threads)
    return Exercise(front_end.proposer(image, detector.options, threads, new=True), front_end.memory)


def lesson_of(detector: Pupil, exercise: Exercise, keep: int, drop: int) -> Lesson:
    options = TaughtFrontEnd(detector.model).options(detector.options)
    return Lesson(
        sensitivity=options.sensitivity,
        scale=options.scale,
        measured_at=exercise.view.scale,
        keep=keep,
        drop=drop,
    )


def with_lesson(memory: Memory, lesson: Lesson, samples: Samples, effort: int = 1) -> Memory:
    """A memory that has grown by some samples, with its kinds fitted again if any of them is marked."""
    if len(memory.lessons) == MAX_LESSONS:
        memory = merged(memory, 0, 2)
    memory = replace(memory, lessons=(*memory.lessons, lesson))
    if not samples.labels.any():
        return memory
    samples.lessons[:] = len(memory.lessons) - 1
    samples = Samples.joined([uncontradicted(memory.samples, samples), samples]).thinned(MAX_SAMPLES)
    effort = max(effort, min(len(np.unique(samples.lessons)), 2))
    return replace(memory, samples=samples, kinds=samples.fitted(effort))


def merged(memory: Memory, first: int, stop: int) -> Memory:
    """With some lessons counted as one. Nothing that was learned changes."""
    some = memory.lessons[first:stop]
    one = some[-1].model_copy(
        update={name: sum(getattr(lesson, name) for lesson in some) for name in ("keep", "drop")}
    )
    numbers = np.arange(len(memory.lessons))
    numbers -= (numbers - first).clip(0, len(some) - 1)
    return replace(
        memory,
        lessons=(*memory.lessons[:first], one, *memory.lessons[stop:]),
        samples=memory.samples._replace(lessons=numbers[memory.samples.lessons]),
        corrections=memory.corrections._replace(lessons=numbers[memory.corrections.lessons]),
    )
