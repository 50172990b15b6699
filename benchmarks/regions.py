"""Regions beside ``felzenszwalb`` on BSDS500 validation. Name parts to run only those: speed, colour, grey.

Each method's best setting is chosen on these same images. The full search takes seven minutes.
"""

import sys
from functools import partial
from itertools import product

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt
from skimage.measure import regionprops_table
from skimage.segmentation import felzenszwalb, watershed

from benchmarks.datasets import load
from benchmarks.paths import SIZES, milliseconds
from benchmarks.whole_process import mosaics
from bpr_edge import Detector, region_table
from bpr_edge.detection.regions.cells import cut_into_cells
from bpr_edge.evaluation.covering import covered

_SCALES_AND_SIGMAS = [
    (200, 2),
    (300, 2),
    (250, 1.4),
    (400, 1.4),
    (400, 0.8),
    (600, 0.8),
    (280, 0.8),
    (400, 0.5),
]
PEER_SETTINGS = [
    {"scale": scale, "sigma": sigma, "min_size": size}
    for (scale, sigma), size in product(_SCALES_AND_SIGMAS, (400, 1200))
]


def covering(segment, samples) -> float:
    part, whole = sum(covered(segment(sample.image), sample.truth) for sample in samples)
    return part / whole


def accuracy(colour: bool) -> None:
    samples = load("bsds", colour=colour)
    for sensitivity in (0.45, 0.5, 0.55, 0.6):
        segment = Detector(sensitivity=sensitivity).segment
        print(f"segment, sensitivity {sensitivity}: {covering(segment, samples):.3f}")
    for setting in PEER_SETTINGS:
        print(
            f"felzenszwalb, {setting}: {covering(partial(felzenszwalb, **setting), samples):.3f}", flush=True
        )


def speed() -> None:
    cv2.setNumThreads(1)
    detector = Detector(threads=1)
    for size in SIZES:
        image = next(mosaics(*size))
        print(f"{image.size / 3e6:.2f} MP in colour, one thread, ms")
        jobs = {"segment": partial(detector.segment, image)}
        if size != SIZES[-1]:  # There the peers would take a minute.
            walls, labels = detector.detect(image), detector.segment(image)
            planes, relief = image.transpose(2, 0, 1).astype(np.float32, "C"), -distance_transform_edt(~walls)
            jobs |= {
                "felzenszwalb": partial(felzenszwalb, image, **PEER_SETTINGS[3]),
                "our cells": partial(cut_into_cells, walls, planes, planes.std()),
                "skimage's watershed": partial(watershed, relief),
                "our table": partial(region_table, labels, image),
                "skimage's": partial(
                    regionprops_table, labels, image, ("area", "centroid", "intensity_mean")
                ),
            }
        for name, job in jobs.items():
            print(f"  {name} {milliseconds(job, runs=2):.1f}")


PARTS = {"speed": speed, "colour": partial(accuracy, True), "grey": partial(accuracy, False)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        print(part)
        PARTS[part]()
