"""Tracing: its speed beside its peers, its accuracy on a disc, and what ordering saves a plotter.

Edge Drawing is included under the contrib environment: see the top of benchmarks/peers.py.
"""

import gc
import timeit
from functools import partial

import cv2
import numpy as np
from skimage.measure import find_contours

from benchmarks.peers import HAS_EDGE_DRAWING, blurred_canny, run_edge_drawing
from benchmarks.whole_process import mosaics
from bpr_edge import Detector
from bpr_edge.detection.paths.ordering import for_plotting
from bpr_edge.detection.paths.path import Curves
from tests.geometry.shapes import disc, painted, places, serpentine

SIZES = ((321, 481), (1200, 1667), (3000, 4000))
CENTRE, RADIUS, SEEDS = 47.3 + 48.6j, 20.3, 100


def milliseconds(work, *arguments, runs: int = 5) -> float:
    return 1000 * min(
        timeit.repeat(partial(work, *arguments), "gc.enable()", number=1, repeat=runs, globals={"gc": gc})
    )


def photograph(height: int, width: int) -> np.ndarray:
    return cv2.cvtColor(next(mosaics(height, width)), cv2.COLOR_RGB2GRAY)


def speed() -> None:
    print("Megapixels, threads: ms for trace; its peers as multiples of that")
    for size in SIZES:
        grey = photograph(*size)
        for threads in (1, 2):
            cv2.setNumThreads(threads)
            ours = milliseconds(Detector(threads=threads).trace, grey)
            contours = milliseconds(lambda grey: find_contours(blurred_canny(grey), 0.5), grey, runs=1)
            print(
                f"{grey.size / 1e6:5.2f}, {threads}: {ours:6.1f}; find_contours {contours / ours:.1f}",
                end="",
            )
            if HAS_EDGE_DRAWING:
                drawing = milliseconds(lambda grey: run_edge_drawing(grey).getSegments(), grey, runs=3)
                print(f", Edge Drawing {drawing / ours:.1f}", end="")
            print()
    for side in (500, 1000, 2000, 4000):
        trace = partial(Detector(threads=1).trace, simplify=0.1)
        (path,) = trace(stripe := serpentine(side))
        each = 1e6 * milliseconds(trace, stripe, runs=2) / path.length
        print(f"A winding stripe of {path.length:,.0f} px: {each:.0f} ns for each")


def accuracy() -> None:
    print(f"A disc of contrast 150, {SEEDS} seeds: error of its diameter in pixels")
    for blur, noise in ((0, 0), (0, 10), (1, 5), (2, 0), (2, 5), (2, 10), (3, 5), (3, 10)):
        clean, errors = painted(disc(CENTRE, RADIUS), blur=blur), []
        for seed in range(SEEDS):
            paths = Detector().trace(clean + np.random.default_rng(seed).normal(0, noise, clean.shape))
            whole = len(paths) == 1 and paths[0].closed
            errors.append(2 * abs(abs(places(*paths) - CENTRE).mean() - RADIUS) if whole else np.inf)
        within = np.mean(np.array(errors) <= 0.1)
        print(f"blur {blur}, noise {noise:2}: median {np.median(errors):.3f}, within 0.1 in {within:.0%}")


def pen_travel() -> None:
    def travel(curves: Curves) -> float:
        firsts = curves.starts[:-1]
        lifts = curves.points[np.where(curves.closed, firsts, curves.starts[1:] - 1)]
        return np.hypot(*(curves.points[firsts[1:]] - lifts[:-1]).T).sum()

    curves = Curves.of(Detector().trace(photograph(*SIZES[1])))
    print(f"Ordering cuts pen-up travel to {travel(for_plotting(curves)) / travel(curves):.1%}")


if __name__ == "__main__":
    speed()
    accuracy()
    pen_travel()
