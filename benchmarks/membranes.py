"""Edges that no built-in model proposes: the membranes in slices of nerve tissue.

Eight slices are learned, with their labels' skeletons as truth, and the other seven are scored within 3 px.

    python -m benchmarks.membranes [forest]
"""

import sys
import warnings

import cv2
import numpy as np
from skimage.morphology import skeletonize

import bpr_edge
from benchmarks.datasets import DATA, Sample, pixels, score
from benchmarks.drawn_lessons import near
from benchmarks.strokes import brushed
from bpr_edge.evaluation.truth import Truth

RADIUS, LEARNED, DOTS, STROKES = 3, 8, 500, 5


def slices() -> tuple[list[Sample], list[np.ndarray]]:
    """Each slice with its truth, and the masks of their membranes."""
    folder, names = DATA / "membranes", [f"{index}.png" for index in range(15)]
    walls = [pixels(folder / "labels" / name, "L") < 128 for name in names]
    truths = [Truth.of([skeletonize(wall)], radius=RADIUS) for wall in walls]
    images = [pixels(folder / "images" / name, "L") for name in names]
    return list(map(Sample, names, images, truths)), walls


def trained(samples: list[Sample], model: str) -> bpr_edge.Detector:
    images, truths = [one.image for one in samples], [one.truth.masks()[0] for one in samples]
    return bpr_edge.Detector(
        bpr_edge.train(images, truths, detector=bpr_edge.Detector(model), radius=RADIUS).model
    )


def dotted(sample: Sample, wall: np.ndarray, model: str) -> bpr_edge.Detector:
    """Taught with dots on the middles of one slice's membranes, and inside its cells."""
    masks, random = np.zeros((2, *wall.shape), bool), np.random.default_rng(0)
    for mask, pool in zip(masks, (sample.truth.masks()[0], ~wall), strict=True):
        mask.flat[random.choice(np.flatnonzero(pool), DOTS, replace=False)] = True
    with warnings.catch_warnings(action="ignore"):
        return bpr_edge.Detector(model).teach(sample.image, *masks)


def strokes_along(sample: Sample, seed: int) -> np.ndarray:
    """A few shaky strokes along a slice's membranes."""
    random, drawing = np.random.default_rng(seed), np.where(near(sample.truth.masks()[0], 1), 0, 255)
    paths = [
        path.points[:130:10, ::-1] for path in bpr_edge.Detector("lines").trace(drawing) if path.length > 60
    ]
    chosen = [paths[index] for index in random.choice(len(paths), STROKES, replace=False)]
    return np.any(
        [brushed(drawing.shape, path + random.normal(0, 1.5, path.shape)) for path in chosen], axis=0
    )


def stroked(sample: Sample, model: str, seed: int) -> bpr_edge.Detector:
    with warnings.catch_warnings(action="ignore"):
        return bpr_edge.Detector(model).teach(sample.image, strokes_along(sample, seed))


def regions_a_cell(
    detector: bpr_edge.Detector, samples: list[Sample], walls: list[np.ndarray]
) -> list[float]:
    cells = [cv2.connectedComponents((~wall).view(np.uint8), connectivity=4)[0] - 1 for wall in walls]
    return [detector.segment(one.image).max() / count for one, count in zip(samples, cells, strict=True)]


def forest_score(samples: list[Sample], walls: list[np.ndarray]) -> float:
    """Trees on scikit-image's features. Their map is smoothed, cut at its best, and thinned."""
    from skimage.feature import multiscale_basic_features
    from sklearn.ensemble import RandomForestClassifier

    described = [
        multiscale_basic_features(one.image, workers=1).reshape(one.image.size, -1) for one in samples
    ]
    at = np.random.default_rng(0).choice(walls[0].size, 8000)
    forest = RandomForestClassifier(50, min_samples_leaf=3, random_state=0).fit(
        np.concatenate([one[at] for one in described[:LEARNED]]),
        np.concatenate([wall.ravel()[at] for wall in walls[:LEARNED]]),
    )
    maps = [
        one._replace(
            image=cv2.GaussianBlur(forest.predict_proba(features)[:, 1].reshape(one.image.shape), (0, 0), 1)
        )
        for one, features in zip(samples[LEARNED:], described[LEARNED:], strict=True)
    ]
    return max(
        score(lambda chances, cut=cut: skeletonize(chances > cut), maps) for cut in (0.4, 0.5, 0.6, 0.7)
    )


def main() -> None:
    samples, walls = slices()
    if sys.argv[1:] == ["forest"]:
        print(f"Random forest: F {forest_score(samples, walls):.3f}")
        return
    for model in "lines", "basic":
        for name, detector in (
            ("untaught", bpr_edge.Detector(model)),
            *((f"{STROKES} strokes on slice {at}", stroked(samples[at], model, at)) for at in range(4)),
            (f"{2 * DOTS} dots on one slice", dotted(samples[0], walls[0], model)),
            ("trained", trained(samples[:LEARNED], model)),
        ):
            regions = regions_a_cell(detector, samples[LEARNED:], walls[LEARNED:])
            f = score(detector.detect, samples[LEARNED:])
            print(f"{model:6}{name:24} F {f:.3f}, {min(regions):.2f} to {max(regions):.2f} regions a cell")


if __name__ == "__main__":
    main()
