"""Lessons of format 1, which had a cover for each material. Their samples are fitted again as one memory."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from bpr_edge.options import DetectOptions

from .lesson import COARSEST, DROP, KEEP, MAX_SAMPLES, MEASURES, UNMARKED, Lesson, Memory, Samples
from .measures import CONTRAST, HEIGHT, LEVELS, SIDE_COLOUR, STEP_COLOUR, Tones, with_relative_colour

# A material held an image's dark, usual and bright levels, its two colour differences, and the logarithms of
# its calm, busy and strong slopes, each divided by this.
_MATERIAL_UNITS = np.array([0.2, 0.1, 0.15, 0.04, 0.04, 0.5, 1.5, 0.7])
_LARGEST_MEASURE = 20


class OldLesson(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    scale: int = Field(ge=1, le=COARSEST)
    white: float
    floor: float | None


def migrated(old_lessons: list[OldLesson], array: Callable[[str], NDArray]) -> Memory:
    """`array` gives a checked array of the file by its name."""
    lessons, parts, default = [], [], DetectOptions()
    for index, old in enumerate(old_lessons):
        contexts, labels, margins, material = (
            array(f"lesson{index}.{name}")
            for name in ("cache.contexts", "cache.labels", "cache.margins", "material")
        )
        if not (
            contexts.shape[1:] == (MEASURES,)
            and contexts.shape[:1] == labels.shape == margins.shape
            and material.shape == _MATERIAL_UNITS.shape
        ):
            raise ValueError("a lesson's samples do not fit its measures")
        measures = _relative(contexts, material)
        for label in UNMARKED, KEEP, DROP:
            parts.append(Samples.of(measures[labels == label], margins[labels == label], label, 1, index))
        # Format 1 did not save the options.
        options = {"sensitivity": default.sensitivity, "scale": default.scale, "measured_at": old.scale}
        lessons.append(Lesson(**options, keep=np.sum(labels == KEEP), drop=np.sum(labels == DROP)))
    samples = Samples.joined(parts).thinned(MAX_SAMPLES)
    samples = samples._replace(is_kin=samples.labels != UNMARKED)
    return replace(Memory.empty(), lessons=tuple(lessons), samples=samples, kinds=samples.fitted(2))


def _relative(contexts: NDArray[np.float32], material: NDArray[np.float32]) -> NDArray[np.float32]:
    """Levels were shares of the type's full scale."""
    dark, _, bright, *colour, _, _, strong = (material * _MATERIAL_UNITS).clip(-_LARGEST_MEASURE, 5)
    tones = Tones.of(dark, bright, np.exp(strong), np.array(colour))
    measures = contexts.copy()
    measures[:, [CONTRAST, HEIGHT]] -= np.log(tones.unit)
    measures[:, LEVELS] -= tones.black
    for columns in LEVELS, STEP_COLOUR, SIDE_COLOUR:
        measures[:, columns] /= tones.unit
    limits = -_LARGEST_MEASURE, _LARGEST_MEASURE
    return with_relative_colour(measures.clip(*limits), tones.tint).clip(*limits)
