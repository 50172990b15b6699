"""Choose the settings of the comparison's Sobel and Canny: the best mean F over the three sets."""

import numpy as np

from benchmarks.datasets import SETS, load, score
from bpr_edge.evaluation.reports import baselines
from bpr_edge.options import CompareOptions

SIGMAS = (0.7, 1.0, 1.4, 2.0)
OTSUS = (0.75, 1.0, 1.25, 1.5, 1.75)


def mean_f(baseline, sigma: float, factor: float) -> float:
    options = CompareOptions(blur=sigma)
    return np.mean([score(lambda grey: baseline(grey, options).detect(factor), load(name)) for name in SETS])


def main() -> None:
    for baseline, usual in (
        (baselines.sobel, baselines.SOBEL_OTSUS),
        (baselines.canny, baselines.CANNY_OTSUS),
    ):
        print(f"{baseline.__name__}, × Otsu", *(f"{otsus:5}" for otsus in OTSUS))
        for sigma in SIGMAS:
            print(f"  σ {sigma:<9}", *(f"{mean_f(baseline, sigma, otsus / usual):.3f}" for otsus in OTSUS))


if __name__ == "__main__":
    main()
