"""`detect` on arrays: each size, kind of image, pixel type and model."""

from collections.abc import Iterator
from itertools import islice

import cv2
import numpy as np
from skimage.feature import canny
from skimage.filters import sato, threshold_otsu, threshold_sauvola
from skimage.morphology import skeletonize

from benchmarks.datasets import load
from benchmarks.images import SMALL, TWELVE_MP, TWO_MP, noise, photograph, photographs, repeated
from benchmarks.peers import blur_and_canny
from benchmarks.speed.job import Job, Rival, plain
from bpr_edge import Detector
from bpr_edge.recognition.model import Model

CANNY = {"Canny": plain(blur_and_canny)}


def ours(method: str = "detect", model: str | Model = "basic") -> Rival:
    return lambda threads: getattr(Detector(model, threads=threads), method)


def small_photographs(count: int = 60, *, colour: bool = False) -> list[np.ndarray]:
    return list(islice(photographs(SMALL, colour=colour), count))


def scans(every: int = 1) -> list[np.ndarray]:
    return [sample.image for sample in load("scans", every=every)]


def basic_jobs() -> Iterator[Job]:
    yield Job("Photographs, 0.15 MP", small_photographs(), ours(), CANNY)
    yield Job("Photographs, 2 MP", [photograph(TWO_MP)], ours(), CANNY)
    yield Job("Photographs, 12 MP", [photograph(TWELVE_MP)], ours(), CANNY)
    yield Job("Scans, 0.3 to 1.3 MP", scans(), ours(), CANNY)
    yield Job("Colour, 2 MP", [photograph(TWO_MP, colour=True)], ours(), CANNY)
    enlarged = [
        cv2.resize(image, None, fx=2.5, fy=2.5, interpolation=cv2.INTER_CUBIC)
        for image in small_photographs(12)
    ]
    yield Job("Smooth photographs, 1 MP", enlarged, ours(), CANNY)
    yield Job("Colour, 0.15 MP", small_photographs(30, colour=True), ours(), CANNY)
    thumbnails = [image[99:163, 99:163].copy() for image in small_photographs()]
    yield Job("Photographs, 64×64", thumbnails, ours(), CANNY)
    yield Job("Photographs, 100 MP", [photograph((10_000, 10_000))], ours(), CANNY)
    yield Job("Noise, 2 MP", [noise(TWO_MP)], ours(), CANNY)
    yield Job("Blank page, 2 MP", [np.full(TWO_MP, 245, np.uint8)], ours(), CANNY)
    deep = {"`skimage` Canny": plain(canny)}
    yield Job("16-bit, 2 MP", [photograph(TWO_MP) * np.uint16(257)], ours(), deep)
    yield Job("float32, 2 MP", [photograph(TWO_MP) / np.float32(255)], ours(), deep)


def model_jobs() -> Iterator[Job]:
    grey_canny = {"Canny, in grey": plain(lambda rgb: blur_and_canny(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)))}
    small = small_photographs(20, colour=True)
    yield Job("`photo`, colour, 0.15 MP", small, ours(model="photo"), grey_canny)
    large = photograph(TWELVE_MP, colour=True)
    yield Job("`photo`, colour, 12 MP", [large], ours(model="photo"), grey_canny)
    yield Job("`scan`, scans", scans(2), ours(model="scan"), CANNY)
    yield Job("`scan`, 12 MP", [repeated(scans()[0], TWELVE_MP)], ours(model="scan"), CANNY)
    sauvola = {"Sauvola": plain(lambda grey: grey < threshold_sauvola(grey, 25))}
    yield Job("`scan`'s ink, scans", scans(2), ours("ink", "scan"), sauvola)
    fine = cv2.resize(repeated(scans()[0], (2339, 1653)), None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)
    yield Job("`scan`'s ink, A4 at 600 DPI", [fine], ours("ink", "scan"), sauvola, turns=2)
    yield Job("`photo`'s soft edges, 0.15 MP", small, ours("soft_edges", "photo"), grey_canny)
    skeletons = {
        "`sato`, `skeletonize`": plain(_ridge_lines),
        "Sauvola, `skeletonize`": plain(_sauvola_lines),
    }
    yield Job("`lines`, scans", scans(5), ours(model="lines"), skeletons, turns=2)


def _ridge_lines(grey: np.ndarray) -> np.ndarray:
    """With a single σ and one threshold: the quickest of its settings, not the most accurate."""
    response = sato(grey.astype(np.float32), (1.5,), mode="reflect")
    return skeletonize(response > threshold_otsu(response))


def _sauvola_lines(grey: np.ndarray) -> np.ndarray:
    return skeletonize(grey < threshold_sauvola(grey, 25))
