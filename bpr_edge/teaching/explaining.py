"""Why one pixel is, or is not, an edge."""

import operator
from dataclasses import asdict, dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.front_ends import make_ready
from bpr_edge.detection.response import EdgeResponse
from bpr_edge.recognition.cover import Cover
from bpr_edge.recognition.lesson import MARK_NAMES, unit_vectors
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.patterns import FLAT, REJECTED
from bpr_edge.recognition.rules import distances

from .response import TaughtResponse


@dataclass(frozen=True)
class Explanation:
    """What became of a pixel.

    Attributes
    ----------
    is_edge, strength, pattern : what `detect`, `strength` and `patterns` give there.
    lesson : the index of the lesson whose spheres are meant below, or None for the model's own.
    sphere : the index of the sphere that took the pixel, or None if none did.
    nearest : that sphere, or else the one whose surface is nearest. None if no sphere was asked.
    label, distance, radius : the nearest's label, the distance from its centre, and its radius.
    evidence : the lesson's log odds that the edge is wanted; 0 if no lesson spoke.
    """

    row: int
    column: int
    is_edge: bool
    strength: float
    pattern: int
    lesson: int | None = None
    sphere: int | None = None
    nearest: int | None = None
    label: str | None = None
    distance: float | None = None
    radius: float | None = None
    evidence: float = 0.0

    def as_dict(self) -> dict[str, Any]:
        """The fields, and the sentence under ``text``, ready for JSON."""
        return {**asdict(self), "text": str(self)}

    def __str__(self) -> str:
        verdict = f"Row {self.row}, column {self.column} is {'an' if self.is_edge else 'not an'} edge"
        if self.nearest is None:
            cause = "it is flat" if self.pattern == FLAT else "data is missing beside it"
            return f"{verdict}: {cause}, so no sphere was asked."
        owner = "the model" if self.lesson is None else f"lesson {self.lesson}"
        sphere = f"sphere {self.nearest} of {owner} ({self.label})"
        measures = f"{self.distance:.3f} from its centre, and the radius is {self.radius:.3f}"
        if self.sphere is None:
            text = f"{verdict}: no sphere took it. The nearest is {sphere}; the pixel lies {measures}."
        else:
            text = f"{verdict}: {sphere} took it. It lies {measures}."
        if self.lesson is not None:
            wanted = "wanted" if self.evidence > 0 else "unwanted"
            along = f" The odds are {np.exp(abs(self.evidence)):.1f} to 1 that it is {wanted}."
            return text + (along if self.evidence else " The untaught model's word stands.")
        if self.pattern not in (REJECTED, FLAT) and not self.is_edge:
            return (
                f"{text} {'Its edge is too weak.' if self.strength else 'It is off the crest, or too weak.'}"
            )
        return text


def explain(response: EdgeResponse, model: Model, row: int, column: int) -> Explanation:
    """A lesson's account of a pixel if one was asked about it, and otherwise the model's own."""
    row, column = (
        _inside("row", row, response.image.height),
        _inside("column", column, response.image.width),
    )
    strength = float(response.strength()[row, column])
    facts = row, column, strength >= 0.5, strength, int(response.patterns()[row, column])
    if model.lessons and (heard := _hearing(cast(TaughtResponse, response), row, column)):
        index, context, evidence = heard
        lesson = model.lessons[index]
        found = _match(lesson.cover, unit_vectors(context, lesson.metric)[0])
        found["label"] = MARK_NAMES[lesson.cover.labels[found["nearest"]]]
        return Explanation(*facts, lesson=index, evidence=evidence, **found)
    unit = response.unit_at(row, column)
    if unit is None:
        return Explanation(*facts)
    found = _match(model.cover, unit, by_membership=response.ranks_by_membership)
    label = int(model.cover.labels[found["nearest"]])
    if facts[-1] == FLAT != label:  # The contrast gate comes before the cover.
        return Explanation(*facts)
    return Explanation(*facts, label=make_ready(model).pattern_name(label), **found)


def _inside(name: str, index: int, length: int) -> int:
    if not (hasattr(type(index), "__index__") and 0 <= index < length):
        raise ValueError(f"{name} must be a whole number from 0 to {length - 1}, not {index!r}")
    return operator.index(index)


def _hearing(
    response: TaughtResponse, row: int, column: int
) -> tuple[int, NDArray[np.float32], float] | None:
    """The lesson that spoke for a pixel or else was first asked, the pixel's context, and the evidence."""
    found, speakers, evidence, _ = response.verdicts(row, row + 1)
    at = np.flatnonzero(found.columns == column)
    if not len(at):
        return None
    index = int(speakers[at[0]]) if speakers[at[0]] >= 0 else response.order[0]
    found, top, bottom = response.around(row, row + 1)
    asked, contexts = response.asked(index, found, top, bottom)
    is_it = (found.rows[asked] == row) & (found.columns[asked] == column)
    return (index, contexts[is_it], float(evidence[at[0]])) if is_it.any() else None


def _match(cover: Cover, unit: NDArray[np.floating], by_membership: bool = False) -> dict[str, Any]:
    """Of the spheres that hold a vector the nearest, or the one in which it lies deepest, takes it."""
    apart = distances(cover.rule, unit[None].astype(float), cover.centres)[0]
    holds = apart <= cover.radii
    ranks = np.where(holds, apart / cover.radii if by_membership else apart, np.inf)
    nearest = int((ranks if holds.any() else apart - cover.radii).argmin())
    return {
        "sphere": nearest if holds.any() else None,
        "nearest": nearest,
        "distance": float(apart[nearest]),
        "radius": float(cover.radii[nearest]),
    }
