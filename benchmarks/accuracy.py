"""F of `basic` on the three sets: with no settings, on images unseen by tuning, and at its best."""

import numpy as np

import bpr_edge
from benchmarks.datasets import SETS, load, score
from benchmarks.peers import PEERS
from training.tuned_on import unseen

SCALES = (None, 0.8, 0.9, 1.5)
SENSITIVITIES = (0.35, 0.4, 0.45, 0.5, 0.55, 0.6)


def main() -> None:
    rivals = {"bpr-edge": bpr_edge.Detector(threads=1).detect, **PEERS}
    for title, samples in ("All images", load), ("Unseen by tuning", unseen):
        print(f"\n{title:28}", *(f"{name:>6}" for name in (*SETS, "mean")))
        for name, detect in rivals.items():
            scores = [score(detect, samples(dataset)) for dataset in SETS]
            print(f"{name:28}", *(f"{f:6.3f}" for f in (*scores, np.mean(scores))))
    print("\nBest settings for each set")
    for dataset in SETS:
        tried = {
            (scale, sensitivity): score(
                bpr_edge.Detector("basic", sensitivity, scale, 1).detect, load(dataset)
            )
            for scale in SCALES
            for sensitivity in SENSITIVITIES
        }
        scale, sensitivity = best = max(tried, key=tried.__getitem__)
        print(f"{dataset:6} {tried[best]:.4f} at scale {scale}, sensitivity {sensitivity}")


if __name__ == "__main__":
    main()
