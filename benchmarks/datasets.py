"""The research data, which is not part of the repository: images with their prepared truth."""

import os
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bpr_edge.evaluation.bsds import read_mat
from bpr_edge.evaluation.measures.berkeley import best_point, count, count_soft, even_thresholds, f_measure
from bpr_edge.evaluation.truth import Truth

DATA = Path(os.environ.get("BPR_EDGE_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
SETS = ("scans", "uded", "bsds")
SCAN_RADIUS = 2.0

# Each set's folders of images and of truth. "ink" is the scans with their strokes' centre lines.
FOLDERS = {
    "scans": ("scans/images", "scans/truth"),
    "scans-more": ("scans-more/images", "scans-more/truth"),
    "ink": ("scans/images", "scans/ink"),
    "uded": ("uded/images", "uded/truth"),
    "bsds": ("bsds500/images/val", "bsds500/groundTruth/val"),
    "bsds-train": ("bsds500/images/train", "bsds500/groundTruth/train"),
}


class Sample(NamedTuple):
    name: str
    image: NDArray[np.uint8]
    truth: Truth


@cache
def load(name: str, *, colour: bool = False, every: int = 1) -> tuple[Sample, ...]:
    """A set of `FOLDERS`, in order of name. ``every=4`` takes a quarter of it."""
    images, truths = (sorted((DATA / folder).iterdir())[::every] for folder in FOLDERS[name])
    return tuple(
        Sample(image.stem, pixels(image, "RGB" if colour else "L"), _truth(name, truth))
        for image, truth in zip(images, truths, strict=True)
    )


def score(detect: Callable[[NDArray], NDArray], samples: Iterable[Sample]) -> float:
    """F of a binary detector over a set."""
    return float(f_measure(sum(count(detect(sample.image), sample.truth) for sample in samples)))


def score_soft(strength: Callable[[NDArray], NDArray], samples: Iterable[Sample], steps: int = 30) -> float:
    """F of a soft detector, whose maps run from 0 to 1, at the best threshold for the set (ODS)."""
    thresholds = even_thresholds(steps)
    counts = sum(count_soft(strength(sample.image), sample.truth, thresholds) for sample in samples)
    return best_point(counts, thresholds).f


def pixels(path: Path, mode: str) -> NDArray[np.uint8]:
    with Image.open(path) as image:
        return np.array(image.convert(mode))


def _truth(name: str, path: Path) -> Truth:
    if path.suffix == ".mat":
        return read_mat(path)
    white = pixels(path, "L") > 127
    return Truth.of([~white if name == "ink" else white], radius=None if name == "uded" else SCAN_RADIUS)
