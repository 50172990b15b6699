"""An image with its truth, which is either traced in full or painted here and there."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import SourceImage
from bpr_edge.detector import Detector
from bpr_edge.evaluation.inputs import is_drawing, read_pixels, read_truth
from bpr_edge.evaluation.measures.berkeley import Counts, count, f_measure, precision_recall
from bpr_edge.evaluation.pairing import Item
from bpr_edge.evaluation.truth import Truth
from bpr_edge.options import TrainOptions
from bpr_edge.recognition.lesson import DROP, KEEP, UNMARKED
from bpr_edge.teaching.exercise import Exercise, Sampled, sample
from bpr_edge.teaching.marks import Marking, Mask

from .painted import painted_marks

Score = dict[str, float]  # The last figure sums up the others.

# In pixels: an unwanted edge lies further from the truth than this, and than the matching radius.
_LEAST_DISTANCE = 2.5


@dataclass
class Traced:
    pixels: NDArray[Any]
    truth: Truth

    def marking(self, exercise: Exercise) -> Marking:
        """The edges on the truth are wanted, and those far from it are not."""
        traced, found = np.asarray(self.truth.masks().any(axis=0)), exercise.candidates
        labels = exercise.marking(traced, np.zeros_like(traced)).labels
        apart = cv2.distanceTransform((~traced).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
        far = exercise.real & (apart[found.rows, found.columns] > max(self.truth.radius, _LEAST_DISTANCE))
        labels[far] = UNMARKED
        # The model's false edges are far fewer than the faint clutter, and far harder: each gets half.
        false = far & found.is_edge
        labels[false] = labels[sample(far & ~found.is_edge, max(int(false.sum()), 100))] = DROP
        return Marking(labels, np.zeros_like(labels), {}, np.bincount(labels, minlength=DROP + 1), [])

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
    _meant: Sampled = field(init=False)

    def marking(self, exercise: Exercise) -> Marking:
        marking = exercise.marking(self.keep, self.drop)
        unpainted = not (self.keep.any() or self.drop.any())
        return marking._replace(faults=["it has no green or red marks"]) if unpainted else marking

    def resolve(self, exercise: Exercise) -> None:
        """Find the edges that the marks mean, for `count`."""
        self._meant = exercise.sampled(self.marking(exercise))

    def count(self, detector: Detector) -> Counts:
        """Unwanted pixels that are gone, all unwanted, wanted ones that are found, and all wanted."""
        findings, pixels, _ = self._meant
        near = cv2.dilate(detector.detect(self.pixels).view(np.uint8), np.ones((3, 3), np.uint8))
        found = near[pixels.rows, pixels.columns] > 0
        wanted, unwanted = (found[findings.examples.labels == label] for label in (KEEP, DROP))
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
