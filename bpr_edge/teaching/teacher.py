"""Giving a model a lesson."""

from dataclasses import replace
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from bpr_edge.detection.image import SourceImage
from bpr_edge.options import DetectOptions
from bpr_edge.recognition.lesson import MAX_LESSONS, MAX_SAMPLES, Lesson, Memory, Samples
from bpr_edge.recognition.model import Model

from .learning.dense_lessons import dense_lesson
from .learning.exercise import Exercise
from .learning.generalising import Generalisation
from .learning.kinds import uncontradicted
from .marks import UselessMarksError, as_masks, bare_stretches
from .response import TaughtFrontEnd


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
    masks, faults = as_masks(keep, drop, (image.height, image.width))
    exercise = exercise_for(detector, image)
    read = [exercise.read(*one) for one in masks.items()]
    if dense := dense_lesson(exercise, *read):
        exercise, read = dense, [dense.read(*one) for one in masks.items()]
    # A dense cover has learned from drop marks on bare ground too.
    for marks in read[:1] if dense else read:
        faults += marks.fault(marks.sizes() == 0, "touch no edge")
    if not any(len(marks.at) for marks in read):
        raise UselessMarksError(f"no mark is usable: {'; '.join(faults)}; mark edges as either keep or drop")
    wanted, unwanted, samples = *read, Samples.none()
    if not (dense and dense.memory.dense and dense.memory.dense.replaces):
        meant = Generalisation(exercise, *read)
        wanted, unwanted, samples, faults = meant.keep, meant.drop, meant.samples, faults + meant.faults
    faults += bare_stretches(wanted, exercise.found)
    lesson = lesson_of(detector, exercise, len(wanted.at), len(unwanted.at))
    memory, disobeyed = exercise.corrected(with_lesson(exercise.memory, lesson, samples), wanted, unwanted)
    return replace(detector.model, memory=memory), faults + disobeyed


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
