"""An image with its truth, which is either traced in full or painted here and there."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import SourceImage
from bpr_edge.detector import Detector
from bpr_edge.evaluation.inputs import is_drawing, read_pixels, read_truth
from bpr_edge.evaluation.measures.berkeley import Counts, count, f_measure, precision_recall
from bpr_edge.evaluation.pairing import Item
from bpr_edge.evaluation.truth import Truth
from bpr_edge.options import TrainOptions
from bpr_edge.recognition.lesson import DROP, KEEP, Samples
from bpr_edge.teaching.candidates import Candidates, grown
from bpr_edge.teaching.learning.dense_lessons import Pixels, sample_pixels
from bpr_edge.teaching.learning.exercise import Exercise
from bpr_edge.teaching.learning.generalising import Generalisation
from bpr_edge.teaching.marks import Mask, distances_from, drawing_of

from .painted import painted_marks

Score = dict[str, float]  # The last figure sums up the others.

# In pixels: an unwanted edge lies further from the truth than this, and than the matching radius.
_LEAST_DISTANCE = 2.0
_PIXELS_A_SAMPLE = 16  # A dense cover needs more, since few pixels lie near an edge.


@dataclass
class Traced:
    pixels: NDArray[Any]
    truth: Truth

    def samples(self, exercise: Exercise, most: int) -> tuple[Samples, Pixels]:
        """Of the candidates, labelled as the scorer would, and of all the pixels."""
        traced, found = np.asarray(self.truth.masks().any(axis=0)), exercise.found
        radius, edges = (
            max(self.truth.radius, _LEAST_DISTANCE),
            drawing_of(found.take(found.is_edge), traced.shape),
        )
        is_wanted = found.is_edge & (distances_from(traced)[found.places] <= radius)
        # Truth that no edge matches goes to the ridge that pulls hardest on it.
        missed = exercise.read(KEEP, traced & (distances_from(edges) > radius)).at
        is_wanted[missed[~found.is_edge[missed]]] = True
        at, samples = exercise.population(most)
        samples = samples._replace(
            labels=np.where(is_wanted[at], KEEP, DROP),
            weights=samples.weights * (np.count_nonzero(edges) + 1),
        )
        everywhere = np.ones_like(traced), float(traced.sum() + 1)
        return samples, sample_pixels(exercise.view, traced, _PIXELS_A_SAMPLE * most, everywhere)

    def count(self, detector: Detector) -> Counts:
        return count(detector.detect(self.pixels), self.truth)

    @staticmethod
    def score(counts: Counts) -> Score:
        precision, recall = precision_recall(counts)
        return {"precision": float(precision), "recall": float(recall), "f": float(f_measure(counts))}


@dataclass
class Painted:
    pixels: NDArray[Any]
    keep: Mask
    drop: Mask
    _meant: list[Candidates] = field(init=False)

    def resolve(self, exercise: Exercise) -> None:
        """Find the edges that the marks mean, for `count`."""
        meant = Generalisation(exercise, exercise.read(KEEP, self.keep), exercise.read(DROP, self.drop))
        self._meant = [
            exercise.found.take(marks.at[exercise.is_real[marks.at]]) for marks in (meant.keep, meant.drop)
        ]

    def count(self, detector: Detector) -> Counts:
        """Unwanted pixels that are gone, all unwanted, wanted ones that are found, and all wanted."""
        near = grown(detector.detect(self.pixels), 1)
        wanted, unwanted = (near[pixels.places] for pixels in self._meant)
        return np.array([np.count_nonzero(~unwanted), len(unwanted), np.count_nonzero(wanted), len(wanted)])

    @staticmethod
    def score(counts: Counts) -> Score:
        """The shares of the marks that are obeyed, for each kind that there is, and their mean."""
        shares = {
            name: float(part / whole)
            for name, (part, whole) in (("kept", counts[2:]), ("dropped", counts[:2]))
            if whole
        }
        return {**shares, "obeyed": sum(shares.values()) / len(shares)}


Sheet = Traced | Painted


def read_sheet(image: Item, truth: Item, kind: str, options: TrainOptions) -> Sheet:
    pixels = read_pixels(image)
    with image.blamed():
        source = SourceImage.of(pixels)
    shape = source.height, source.width
    if kind == "edges":
        traced = read_truth(truth, options)
        with image.blamed():
            traced.check_size(shape, "image")
        return Traced(pixels, traced)
    keep, drop = painted_marks(read_pixels(truth), pixels)
    with image.blamed():
        Truth(keep.shape[:2], (), 0).check_size(shape, "image")
    return Painted(pixels, keep, drop)


def choose_kind(pairs: Iterable[tuple[Item, Item]], options: TrainOptions) -> str:
    """Truth is marks if it has both paints, and edges if it has neither."""
    if options.truth_kind != "auto":
        return options.truth_kind
    painted: dict[str, Item] = {}
    for image, truth in pairs:
        if len(painted) < 2 and is_drawing(truth) and (pixels := read_pixels(truth)).ndim == 3:
            for paint, mask in zip(("green", "red"), painted_marks(pixels, read_pixels(image)), strict=True):
                if mask.any():
                    painted.setdefault(paint, truth)
    if len(painted) == 1:
        ((paint, truth),) = painted.items()
        raise ValueError(
            f"{truth.origin}: {paint} alone could be edges drawn in {paint}, or marks on edges to "
            f"{'keep' if paint == 'green' else 'drop'}; set truth_kind (--truth-kind) to edges or marks"
        )
    return "marks" if painted else "edges"
