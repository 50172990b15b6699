"""Teaching against a random forest, from marks on the left third of each scan, scored on the rest.

Wanted marks are pixels of the truth. Unwanted ones are pixels of a low-threshold Canny that lie off it, and
the forest judges that Canny's edges. It needs the `bench` dependency group.

    python -m benchmarks.teaching curve [MODEL...]   F from 10 to 1,000 marks of each kind
    python -m benchmarks.teaching harder [MODEL...]  the same with writing that shows through
    python -m benchmarks.teaching forest             the curve of the forest
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

import bpr_edge
from benchmarks.datasets import SCAN_RADIUS, Sample, load
from bpr_edge.evaluation.measures.berkeley import Counts, count, f_measure
from bpr_edge.evaluation.truth import Truth

Mask = NDArray[np.bool_]
MARKS = (10, 30, 100, 500, 1000)
CUTS = (0.5, 0.6, 0.7, 0.8, 0.9)
TREES = 50
NOTICEABLE = 0.002
SHOW_THROUGH = 0.6


class Marked(NamedTuple):
    keep: Mask
    drop: Mask
    rest: Truth

    def count(self, edges: Mask) -> Counts:
        return count(edges[:, -self.rest.shape[1] :], self.rest)


def low_canny(grey: NDArray[np.uint8]) -> Mask:
    return cv2.Canny(cv2.GaussianBlur(grey, (0, 0), 1), 10, 25) > 0


def marked_page(sample: Sample, marks: int, shown: Mask | None = None) -> Marked:
    """Up to `marks` of each kind. The unwanted ones are among the edges `shown`, or else `low_canny`'s."""
    truth, random = sample.truth.masks()[0], np.random.default_rng(0)
    third = truth.shape[1] // 3
    off = cv2.distanceTransform((~truth).view(np.uint8), cv2.DIST_L2, 5) > SCAN_RADIUS + 0.5
    masks = np.zeros((2, *truth.shape), bool)
    for mask, pool in zip(
        masks, (truth, off & (low_canny(sample.image) if shown is None else shown)), strict=True
    ):
        mask[tuple(random.permutation(np.argwhere(pool[:, :third]))[:marks].T)] = True
    return Marked(*masks, Truth.of([truth[:, third:]], radius=SCAN_RADIUS))


def features(grey: NDArray[np.uint8]) -> NDArray[np.float32]:
    from skimage.feature import multiscale_basic_features

    return multiscale_basic_features(grey, workers=1)


def grow_forest(described: NDArray[np.float32], marked: Marked) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    either = marked.keep | marked.drop
    return RandomForestClassifier(TREES, random_state=0).fit(described[either], marked.keep[either])


def forest_chances(
    forest: Any, described: NDArray[np.float32], grey: NDArray[np.uint8]
) -> NDArray[np.float64]:
    edges, chances = low_canny(grey), np.zeros(grey.shape)
    chances[edges] = forest.predict_proba(described[edges])[:, -1]
    return chances


def shown_through(sample: Sample) -> Sample:
    """A harder page, with more noise, and its own writing showing through from the back."""
    page = sample.image.astype(np.float32)
    back = np.minimum(cv2.GaussianBlur(page[::-1, ::-1], (0, 0), 1) / np.median(page), 1)
    harder = page * (1 - SHOW_THROUGH * (1 - back)) + np.random.default_rng(0).normal(0, 3, page.shape)
    return sample._replace(image=harder.clip(0, 255).astype(np.uint8))


def lesson_counts(start: bpr_edge.Detector, sample: Sample, *, on_its_own: bool) -> list[Counts]:
    """Untaught, and after a lesson of each size. The drop marks are on its own false edges, or on Canny's."""
    edges = start.detect(sample.image)
    pages = [marked_page(sample, marks, edges if on_its_own else None) for marks in MARKS]
    taught = (start.teach(sample.image, page.keep, page.drop).detect(sample.image) for page in pages)
    return [pages[0].count(found) for found in (edges, *taught)]


def curve(*models: str, change: Callable[[Sample], Sample] = lambda sample: sample) -> None:
    print(
        f"{'F':34}untaught", *(f"{marks:6}" for marks in MARKS), f"lessons that lose {NOTICEABLE}; the worst"
    )
    for model, on_its_own in product(models or ["basic"], (False, True)):
        start = bpr_edge.Detector(model)
        counts = [lesson_counts(start, change(sample), on_its_own=on_its_own) for sample in load("scans")]
        source = "its own" if on_its_own else "Canny's"
        print(f"{f'{model}, drop on {source} false edges':36}", summary(np.array(counts)), flush=True)


def summary(counts: Counts) -> str:
    """Of each page's `lesson_counts`."""
    each = f_measure(counts)
    gains = each[:, 1:] - each[:, :1]
    figures = " ".join(f"{f:6.4f}" for f in f_measure(counts.sum(axis=0)))
    return f"{figures} {np.count_nonzero(gains < -NOTICEABLE)} of {gains.size}; {gains.min():+.3f}"


def forest() -> None:
    counts = np.zeros((len(MARKS), len(CUTS), 4), np.int64)
    for sample in load("scans"):
        described = features(sample.image)
        for row, marks in zip(counts, MARKS, strict=True):
            marked = marked_page(sample, marks)
            chances = forest_chances(grow_forest(described, marked), described, sample.image)
            row += [marked.count(chances > cut) for cut in CUTS]
    scores = f_measure(counts)
    print(f"{'F':43}", *(f"{marks:6}" for marks in MARKS))
    print(f"{'forest':43}", *(f"{f:6.3f}" for f in scores[:, 0]))
    print(f"{'forest, cut tuned on the scored pixels':43}", *(f"{f:6.3f}" for f in scores.max(axis=1)))


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)  # Some of the random marks lie on grain.
    commands = {"curve": curve, "harder": partial(curve, change=shown_through), "forest": forest}
    commands[sys.argv[1] if sys.argv[1:] else "curve"](*sys.argv[2:])
