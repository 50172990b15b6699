"""Scores and memory of `photo` and `scan`: ``python -m benchmarks.learned_models --help``."""

import resource
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click
import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from skimage.feature import canny

from benchmarks.datasets import DATA, SCAN_RADIUS, Sample, load, score, score_soft
from benchmarks.regions import covering
from bpr_edge import Detector
from bpr_edge.detection.stages.hysteresis import THRESHOLD
from bpr_edge.detection.unet.response import candidates
from bpr_edge.evaluation.truth import Truth

PHONE_SIZE = (4000, 3000)


@click.group()
def main() -> None:
    """Measure the learned models."""


@main.command()
@click.argument("model")
def scores(model: str) -> None:
    """F at the default sensitivity and at the best one, on each set that MODEL was not trained on."""
    detector = Detector(model)
    sets = {"bsds colour": load("bsds", colour=True), "bsds grey": load("bsds"), "uded": load("uded")}
    if detector.model.front_end.kind != "scan":
        sets["scans"] = load("scans")
    for name, samples in sets.items():
        _report(name, detector, samples)
    if detector.model.front_end.kind == "photo":
        print(f"covering: {covering(detector.segment, sets['bsds colour']):.3f}")


@main.command()
@click.argument("trained_on_2009", type=click.Path(exists=True, path_type=Path))
@click.argument("trained_on_2010", type=click.Path(exists=True, path_type=Path))
def years(trained_on_2009: Path, trained_on_2010: Path) -> None:
    """Score two `scan` models, each on the other year's pages, at three resolutions."""
    for model, year in ((trained_on_2009, "2010"), (trained_on_2010, "2009")):
        samples = [sample for sample in load("scans") if sample.name.startswith(f"DIBCO{year}")]
        _report(year, Detector(model), samples)
        for zoom, radius in ((0.5, SCAN_RADIUS), (2, SCAN_RADIUS), (2, 2 * SCAN_RADIUS)):
            zoomed = [_zoomed(sample, zoom, radius) for sample in samples]
            print(f"{year} × {zoom}, within {radius:g} px: F {score(Detector(model).detect, zoomed):.3f}")


@main.command()
def readout() -> None:
    """The score of `photo` with the U-Net's first number in the cover's place, and with the cover."""
    detector, samples = Detector("photo"), load("bsds", colour=True)

    def plain(image: NDArray) -> NDArray:
        response = detector.response(image)
        descriptors = response.description.rows(0, len(image))
        found = candidates(descriptors, response.relief)
        response.clear_frame(found, 0)
        return found / (1 + np.exp(8 - descriptors[0] / 16))

    def covered(image: NDArray) -> NDArray:
        ridges = detector.response(image).ridges().astype(float)
        return ridges / (ridges + THRESHOLD)

    for name, strength in (("read-out", plain), ("cover", covered), ("cover and linking", detector.strength)):
        print(f"{name}: ODS {score_soft(strength, samples):.3f}")


@main.command()
@click.argument("model")
def memory(model: str) -> None:
    """The peak memory of a process that detects one 12-MP colour image."""
    with Image.open(min((DATA / "bsds500" / "images" / "val").iterdir())) as image:
        Detector(model).detect(cv2.resize(np.asarray(image), PHONE_SIZE))
    print(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def _report(name: str, detector: Detector, samples: Sequence[Sample]) -> None:
    print(
        f"{name}: F {score(detector.detect, samples):.3f}, ODS {score_soft(detector.strength, samples):.3f}"
    )


def _zoomed(sample: Sample, zoom: float, radius: float) -> Sample:
    """The page at another resolution. Its truth is the border of its resized ink."""
    resize = partial(
        cv2.resize,
        dsize=None,
        fx=zoom,
        fy=zoom,
        interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC,
    )
    with Image.open(DATA / "scans" / "ink" / f"{sample.name}.png") as file:
        ink = resize(np.asarray(file.convert("L"))) < 128
    return Sample(sample.name, resize(sample.image), Truth.of([canny(ink * 1.0)], radius=radius))


if __name__ == "__main__":
    main()
