"""Centre lines of the scans against the skeleton of their ink. Every method is tuned on the same 20 pages."""

import sys
from dataclasses import replace
from itertools import product

import numpy as np
from skimage.filters import apply_hysteresis_threshold, gaussian, sato, threshold_otsu, threshold_sauvola
from skimage.morphology import remove_small_objects, skeletonize

from benchmarks.datasets import load
from bpr_edge import Detector
from bpr_edge.evaluation.measures.berkeley import count, f_measure

SAUVOLA_SETTINGS = list(product((0, 0.7, 1.2), (11, 15, 25, 51), (0.05, 0.075, 0.1, 0.15, 0.2)))
SATO_SIGMAS = [(1, 1.5), (1, 2, 3), (1.5, 2.5), (1.5,), (2,), (2, 3)]
# The peers drop loose pieces of skeleton up to this size, or none, whichever scores higher.
LARGEST_SPECK = 10


def skeletons(ink: np.ndarray):
    skeleton = skeletonize(ink)
    yield "", skeleton
    yield ", specks dropped", remove_small_objects(skeleton, max_size=LARGEST_SPECK, connectivity=2)


def sauvola(grey: np.ndarray):
    for blur, window, k in SAUVOLA_SETTINGS:
        smooth = gaussian(grey, blur)
        for cleaning, lines in skeletons(smooth < threshold_sauvola(smooth, window, k, r=0.5)):
            yield f"blur {blur}, window {window}, k {k}{cleaning}", lines


def ridges(grey: np.ndarray):
    for sigmas in SATO_SIGMAS:
        response = sato(grey.astype(np.float32), sigmas, mode="reflect")
        for low, high in ((0.7, 0.7), (1, 1), (1.3, 1.3), (0.7, 1.5), (1, 1.6), (1, 2.2)):
            ink = apply_hysteresis_threshold(response, *np.multiply((low, high), threshold_otsu(response)))
            for cleaning, lines in skeletons(ink):
                yield f"σ {sigmas}, {low} and {high} × Otsu{cleaning}", lines


def ours(grey: np.ndarray):
    for sensitivity in (0.4, 0.45, 0.5, 0.55, 0.6):
        yield f"sensitivity {sensitivity}", Detector("lines", sensitivity).detect(grey)


def without_cover(grey: np.ndarray):
    """The same front end, with spheres so large that they reject nothing but the wrong polarity."""
    model = Detector("lines").model
    model = replace(model, cover=replace(model.cover, radii=np.full_like(model.cover.radii, 2)))
    for sensitivity in (0.35, 0.4, 0.45, 0.5, 0.55):
        yield f"sensitivity {sensitivity}", Detector(model, sensitivity).detect(grey)


METHODS = {"lines": ours, "uncovered": without_cover, "sauvola": sauvola, "sato": ridges}


def main(names: list[str]) -> None:
    pages = load("ink")
    for name in names or METHODS:
        totals = {}
        for page in pages:
            for setting, lines in METHODS[name](page.image):
                totals[setting] = totals.get(setting, 0) + count(lines, page.truth)
        best = max(totals, key=lambda setting: f_measure(totals[setting]))
        print(f"{name}: F {f_measure(totals[best]):.3f} at {best}, the best of {len(totals)}")
        if name == "lines":
            print(f"  by default F {f_measure(totals['sensitivity 0.5']):.3f}")


if __name__ == "__main__":
    main(sys.argv[1:])
