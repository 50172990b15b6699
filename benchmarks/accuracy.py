"""F of `basic`, or of a model file, beside the peers: ``python -m benchmarks.accuracy [MODEL]``."""

import sys
from itertools import product

import cv2
import numpy as np
from skimage.filters import threshold_otsu

import bpr_edge
from benchmarks.datasets import SETS, load, score
from benchmarks.peers import PEERS, canny_at, gradient
from bpr_edge.evaluation.measures.berkeley import count, f_measure

SCALES = (None, 0.7, 1.5)
SENSITIVITIES = (0.35, 0.4, 0.45, 0.5, 0.55, 0.6)
CANNY_SIGMAS = (0.7, 1.0, 1.4, 2.0, 2.8)
# Canny's high threshold, from an image's gradient lengths.
CANNY_RULES = {
    **{
        f"{factor} × Otsu": lambda lengths, factor=factor: factor * threshold_otsu(lengths)
        for factor in (0.5, 0.75, 1, 1.25, 1.5, 1.75, 2)
    },
    **{
        f"quantile {share}": lambda lengths, share=share: np.quantile(lengths, share)
        for share in (0.7, 0.8, 0.85, 0.9, 0.94, 0.97)
    },
}


def main(model: str = "basic") -> None:
    cv2.setNumThreads(1)
    rivals = {"bpr-edge": bpr_edge.Detector(model, threads=1).detect, **PEERS}
    pages = load("scans") + load("scans-more")
    collections = sorted({page.name.split("_")[0] for page in pages})
    print(f"{'':28}", *(f"{name:>9}" for name in (*SETS, "mean", *collections, "worst")))
    for name, detect in rivals.items():
        scores = [score(detect, load(dataset)) for dataset in SETS]
        counts = {page.name: count(detect(page.image), page.truth) for page in pages}
        by_collection = [
            f_measure(sum(counts[page] for page in counts if page.startswith(one))) for one in collections
        ]
        print(
            f"{name:28}",
            *(
                f"{f:9.3f}"
                for f in (*scores, np.mean(scores), *by_collection, min(map(f_measure, counts.values())))
            ),
        )
    print("\nBest settings for each set")
    for dataset in SETS:
        ours = {
            f"scale {scale}, sensitivity {sensitivity}": bpr_edge.Detector(
                model, sensitivity, scale, 1
            ).detect
            for scale, sensitivity in product(SCALES, SENSITIVITIES)
        }
        cannies = {
            f"σ {sigma}, {rule}": _canny(sigma, rule) for sigma, rule in product(CANNY_SIGMAS, CANNY_RULES)
        }
        for name, tried in ("bpr-edge", ours), ("Canny", cannies):
            f, setting = max((score(detect, load(dataset)), setting) for setting, detect in tried.items())
            print(f"{dataset:6} {name:9} {f:.4f} at {setting}")


def _canny(sigma: float, rule: str):
    def detect(grey: np.ndarray) -> np.ndarray:
        dx, dy = gradient(grey, sigma)
        return canny_at(dx, dy, float(CANNY_RULES[rule](cv2.magnitude(dx, dy))))

    return detect


if __name__ == "__main__":
    main(*sys.argv[1:])
