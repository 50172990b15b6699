"""Soft maps, paths and regions."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from skimage.measure import find_contours, regionprops_table
from skimage.segmentation import felzenszwalb

from benchmarks import shapes
from benchmarks.images import TWELVE_MP, TWO_MP, photograph
from benchmarks.peers import HAS_EDGE_DRAWING, blur_and_canny, run_edge_drawing, slope
from benchmarks.speed.detection import ours, small_photographs
from benchmarks.speed.job import Job, plain
from bpr_edge import Detector, region_table


def path_jobs() -> Iterator[Job]:
    grey = photograph(TWO_MP)
    yield Job("`strength`, 2 MP", [grey], ours("strength"), {"Sobel, not thinned": plain(slope)})
    whole_pixels = {"Canny, `findContours`": plain(_outlines)}
    if HAS_EDGE_DRAWING:
        whole_pixels["Edge Drawing"] = plain(lambda grey: run_edge_drawing(grey).getSegments())
    contours = {"Canny, `find_contours`": plain(lambda grey: find_contours(blur_and_canny(grey), 127))}
    yield Job("`trace`, 0.15 MP", small_photographs(10), ours("trace"), whole_pixels | contours, turns=2)
    yield Job("`trace`, 2 MP", [grey], ours("trace"), whole_pixels | contours, turns=2)
    yield Job("`trace`, 12 MP", [photograph(TWELVE_MP)], ours("trace"), whole_pixels)
    parts = {
        "Otsu, `findContours`": plain(shapes.by_opencv),
        "Otsu, `find_contours`": plain(shapes.by_skimage),
    }
    drawn = {name: grey for name, grey, _ in shapes.drawings()}
    yield Job("`shapes`, 2 MP", [drawn["plate"]], ours("shapes"), parts)
    for name in "horse", "text", "plate":
        file, peer = shapes.as_pgm(drawn[name]), {"potrace, as a process": plain(shapes.theirs)}
        yield Job(f"Shapes to SVG, {name}", [file], plain(shapes.ours), peer, threads=(1,))


def region_jobs() -> Iterator[Job]:
    peer = {"`felzenszwalb`": plain(partial(felzenszwalb, scale=300, sigma=2, min_size=1200))}
    yield Job("`segment`, colour, 0.15 MP", small_photographs(4, colour=True), ours("segment"), peer, turns=2)
    colour = photograph(TWO_MP, colour=True)
    yield Job("`segment`, colour, 2 MP", [colour], ours("segment"), peer, turns=2)
    labels = Detector().segment(colour)
    table = partial(regionprops_table, labels, properties=("area", "centroid", "intensity_mean"))
    peer = {"`regionprops_table`": plain(table)}
    yield Job("`region_table`, 2 MP", [colour], plain(partial(region_table, labels)), peer, threads=(1,))


def _outlines(grey: np.ndarray) -> object:
    return cv2.findContours(blur_and_canny(grey), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
