"""The scores of a set of maps, and how they are written out."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bpr_edge.evaluation.measures.berkeley import Counts, Point
from bpr_edge.evaluation.measures.distances import Distances

from .measures import berkeley


@dataclass(frozen=True)
class ImageScores:
    """One image's best point, and its distances at the threshold that is best for the whole set."""

    name: str
    threshold: float
    precision: float
    recall: float
    f: float
    pratt: float
    hausdorff: float
    hausdorff95: float
    radius: float


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found.

    Attributes
    ----------
    ods, ois, ap
        F at the best common threshold, F at each image's best, and the area under the curve.
    threshold, precision, recall
        The point of the curve at which ``ods`` is reached.
    pratt, hausdorff, hausdorff95
        Means over the images, at the best of the thresholds that were tried. Distances are in pixels.
    radius
        The matching radius in pixels, or None if it differs between the images. Each row has its own.
    curve
        Precision, recall and F at each threshold.
    images
        A row for each image.
    notes
        What was assumed about the input, or looks odd in it.
    """

    ods: float
    ois: float
    ap: float
    threshold: float
    precision: float
    recall: float
    pratt: float
    hausdorff: float
    hausdorff95: float
    radius: float | None
    curve: tuple[Point, ...]
    images: tuple[ImageScores, ...]
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        counts: Counts,
        thresholds: NDArray[np.float64],
        distances: Sequence[Distances],
        radii: Sequence[float],
        notes: Sequence[str] = (),
    ) -> Self:
        """Sum up the counts of a set, (images, thresholds, 4)."""
        total = counts.sum(axis=0)
        best = berkeley.best_point(total, thresholds)
        curve = np.c_[thresholds, *berkeley.precision_recall(total), berkeley.f_measure(total)]
        return cls(
            best.f,
            float(berkeley.f_measure(berkeley.best_of_each(counts))),
            berkeley.average_precision(total),
            best.threshold,
            best.precision,
            best.recall,
            *Distances(*np.mean(distances, axis=0).tolist()),
            radius=radii[0] if len(set(radii)) == 1 else None,
            curve=tuple(Point(*row) for row in curve.tolist()),
            images=tuple(
                ImageScores(name, *berkeley.best_point(own, thresholds), *apart, radius)
                for name, own, apart, radius in zip(names, counts, distances, radii, strict=True)
            ),
            notes=tuple(notes),
        )

    @property
    def radius_text(self) -> str:
        """Scores mean little without it."""
        least, most = (f"{extreme(row.radius for row in self.images):.3g}" for extreme in (min, max))
        return f"Matching radius {least if least == most else f'{least} to {most}'} px"

    def as_dict(self) -> dict[str, Any]:
        """The same as plain values, ready for JSON."""
        return asdict(self) | {"curve": [point._asdict() for point in self.curve]}


@dataclass(frozen=True)
class RegionEvaluation:
    """What `evaluate_regions` found: the covering of the whole set, from 0 to 1, and of each image."""

    covering: float
    images: tuple[tuple[str, float], ...]

    def as_dict(self) -> dict[str, Any]:
        """The same as plain values, ready for JSON."""
        rows = [{"name": name, "covering": covering} for name, covering in self.images]
        return {"covering": self.covering, "images": rows}
