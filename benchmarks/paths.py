"""Tracing: its accuracy on a disc, what ordering saves a plotter, and its time on one long path."""

from functools import partial

import numpy as np

from benchmarks.images import TWO_MP, photograph
from benchmarks.measuring import best_times
from bpr_edge import Detector
from bpr_edge.geometry.contours.path import Curves
from bpr_edge.geometry.curves.ordering import for_plotting
from tests.geometry.shapes import disc, painted, places, serpentine

CENTRE, RADIUS, SEEDS = 47.3 + 48.6j, 20.3, 100


def long_path() -> None:
    for side in (500, 1000, 2000, 4000):
        trace = partial(Detector(threads=1).trace, simplify=0.1)
        (path,) = trace(stripe := serpentine(side))
        each = 1e9 * best_times([partial(trace, stripe)])[0] / path.length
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

    curves = Curves.of(Detector().trace(photograph(TWO_MP)))
    print(f"Ordering cuts pen-up travel to {travel(for_plotting(curves)[0]) / travel(curves):.1%}")


if __name__ == "__main__":
    accuracy()
    pen_travel()
    long_path()
