"""Why one pixel is, or is not, an edge."""

import operator
from dataclasses import asdict, dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.front_ends import make_ready
from bpr_edge.detection.response import EdgeResponse
from bpr_edge.kernels.bitmap import to_array
from bpr_edge.recognition.corrections import placed
from bpr_edge.recognition.fitting import Spheres
from bpr_edge.recognition.lesson import DROP, KEEP, MARK_NAMES
from bpr_edge.recognition.measures import squared_distances, standardised
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.patterns import FLAT, REJECTED
from bpr_edge.recognition.rules import distances

from .response import TaughtResponse

# The log odds that are reported for a pixel which was itself marked.
_MARKED_ODDS = 8.0


@dataclass(frozen=True)
class Explanation:
    """What became of a pixel.

    Attributes
    ----------
    is_edge, strength, pattern : what `detect`, `strength` and `patterns` give there.
    lesson : the index of the lesson whose marks the sphere stands for, or None if it is the model's own.
    sphere : the index of the sphere that took the pixel, or None if none did.
    nearest : that sphere, or else the one whose surface is nearest. None if no sphere was asked.
    label, distance, radius : the nearest's label, the distance from its centre, and its radius.
    evidence : the lesson's log odds that the edge is wanted; 0 if no lesson spoke.
    note : what else decided: a mark at this place, the dense cover, or the verdict on the pixel's chain.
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
    note: str = ""

    def as_dict(self) -> dict[str, Any]:
        """The fields, and the sentence under ``text``, ready for JSON."""
        return {**asdict(self), "text": str(self)}

    def __str__(self) -> str:
        return f"{self._sphere_text()} {self.note}".rstrip()

    def _sphere_text(self) -> str:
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
            along = f" The odds are {np.exp(min(abs(self.evidence), 20)):.1f} to 1 that it is {wanted}."
            return text + (along if self.evidence else " The untaught model's word stands.")
        if self.pattern not in (REJECTED, FLAT) and not self.is_edge and not self.note:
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
    note = response.explain_chain(row, column)
    if model.lessons and (heard := _hearing(cast(TaughtResponse, response), row, column)):
        heard.setdefault("note", note)
        return Explanation(*facts, **heard)
    unit = response.unit_at(row, column)
    if unit is None:
        return Explanation(*facts)
    apart = distances(model.cover.rule, unit[None].astype(float), model.cover.centres)[0]
    found = _match(apart, model.cover.radii, response.ranks_by_membership)
    label = int(model.cover.labels[found["nearest"]])
    if facts[-1] == FLAT != label:  # The contrast gate comes before the cover.
        return Explanation(*facts)
    return Explanation(*facts, label=make_ready(model).pattern_name(label), note=note, **found)


def _inside(name: str, index: int, length: int) -> int:
    if not (hasattr(type(index), "__index__") and 0 <= index < length):
        raise ValueError(f"{name} must be a whole number from 0 to {length - 1}, not {index!r}")
    return operator.index(index)


def _hearing(response: TaughtResponse, row: int, column: int) -> dict[str, Any] | None:
    """The fields for the lessons' word on a pixel, if they were asked about it."""
    verdicts, memory = response.verdicts(row, row + 1), response.memory
    at = np.flatnonzero(verdicts.candidates.columns[verdicts.asked] == column)
    measures, vote = verdicts.measures[at], float(verdicts.votes[at].sum())
    if len(at) and (sphere := int(verdicts.corrections[at[0]])) >= 0:
        centre, radius, keeps, lesson = (field[sphere] for field in memory.corrections)
        apart = np.linalg.norm(placed(np.array([row]), np.array([column]), measures) - centre)
        sphere += len(memory.kinds.votes)
        return {
            **{"sphere": sphere, "nearest": sphere, "distance": float(apart), "radius": float(radius)},
            **{"lesson": int(lesson), "label": MARK_NAMES[KEEP if keeps else DROP]},
            **{"evidence": _MARKED_ODDS if keeps else -_MARKED_ODDS, "note": "It was marked at this place."},
        }
    if len(at) and len(memory.kinds.votes) and len(memory.samples.lessons) and (vote or not memory.dense):
        nearest = squared_distances(standardised(measures), standardised(memory.samples.measures)).argmin()
        return _voted(memory.kinds, measures, vote) | {"lesson": int(memory.samples.lessons[nearest])}
    if (
        memory.dense
        and len(memory.dense.spheres.votes)
        and (memory.dense.replaces or not _is_own(response, row, column))
    ):
        from .dense import PRIOR, features_at

        features = features_at(response.proposer.view, np.array([row * response.image.width + column]))
        odds = float(memory.dense.spheres.vote(features)[0]) + PRIOR
        note = "This cover judges every pixel, and edges are the middles of what it holds."
        return _voted(memory.dense.spheres, features, odds) | {
            "lesson": len(memory.lessons) - 1,
            "note": note,
        }
    return None


def _is_own(response: TaughtResponse, row: int, column: int) -> bool:
    return bool(to_array(response.proposer.bitmap, response.image.width)[row, column])


def _voted(spheres: Spheres, measures: NDArray[np.float32], vote: float) -> dict[str, Any]:
    """Of the spheres that hold a pixel, one that voted with the rest speaks for them."""
    apart = spheres.distances(measures)[0]
    agrees = (spheres.votes * vote > 0) & (apart < spheres.radii)
    found = _match(np.where(agrees, apart, np.inf) if agrees.any() else apart, spheres.radii, True)
    return found | {
        "label": MARK_NAMES[KEEP if spheres.votes[found["nearest"]] > 0 else DROP],
        "evidence": vote,
    }


def _match(apart: NDArray[np.floating], radii: NDArray[np.floating], by_membership: bool) -> dict[str, Any]:
    """Of the spheres that hold a vector the nearest, or the one in which it lies deepest, takes it."""
    holds = apart <= radii
    ranks = np.where(holds, apart / radii if by_membership else apart, np.inf)
    nearest = int((ranks if holds.any() else apart - radii).argmin())
    return {
        "sphere": nearest if holds.any() else None,
        "nearest": nearest,
        "distance": float(apart[nearest]),
        "radius": float(radii[nearest]),
    }
