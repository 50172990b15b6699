"""Scores and memory of `photo` and `scan`: ``python -m benchmarks.learned_models --help``."""

import resource
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby

import click
import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from benchmarks.datasets import DATA, Sample, load, pixels, score, score_soft
from benchmarks.regions import covering
from bpr_edge import Detector
from bpr_edge.detection.unet.response import candidates
from bpr_edge.evaluation.measures.berkeley import best_point, count, count_soft, f_measure
from bpr_edge.kernels.bitmap import to_array

PHONE_SIZE = (4000, 3000)


@click.group()
def main() -> None:
    """Measure the learned models."""


@main.command()
@click.argument("model", default="photo")
def outlines(model: str) -> None:
    """F at the default sensitivity and at the best one, and the covering of `segment`."""
    detector, colour = Detector(model), load("bsds", colour=True)
    for name, samples in {"bsds colour": colour, "bsds grey": load("bsds"), "uded": load("uded")}.items():
        default, best = score(detector.detect, samples), score_soft(detector.strength, samples)
        print(f"{name}: F {default:.3f}, ODS {best:.3f}", flush=True)
    print(f"covering: {covering(detector.segment, colour):.3f}")


@main.command()
@click.argument("model", default="scan")
@click.option("--only", default="", help="The start of a collection's name.")
@click.option("--zoom", default=1, help="Enlarge the pages so many times, and score the masks alone.")
def ink(model: str, only: str, zoom: int) -> None:
    """For each collection of scans, the mean F of the masks and the F of the outlines."""
    detector = Detector(model)
    enlarged = partial(cv2.resize, dsize=None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    for name, samples in groupby(_scans(only), lambda sample: sample.name.partition("_")[0]):
        masks, counts = [], np.zeros(4)
        for sample in samples:
            truth = enlarged(pixels(next(DATA.glob(f"scans*/ink/{sample.name}.png")), "L")) < 128
            response = detector.response(enlarged(sample.image))
            masks.append(mask_f(to_array(response.ink_bitmap(), truth.shape[1]), truth))
            counts += count(response.edges(), sample.truth) if zoom == 1 else 0
        outlines = f", outlines {f_measure(counts):.3f}" if zoom == 1 else ""
        print(f"{name}: masks {np.mean(masks):.3f}, the worst {min(masks):.3f}{outlines}", flush=True)


@main.command()
@click.argument("model", type=click.Choice(["photo", "scan"]))
def ablation(model: str) -> None:
    """ODS with each step after the U-Net added in turn, on images that it was not trained on."""
    detector, samples = (
        Detector(model, scale=1),
        load("bsds", colour=True) if model == "photo" else _scans("Nabuco"),
    )
    responses = [detector.response(sample.image) for sample in samples]
    cover, relief = responses[0].cover, responses[0].relief

    def judged(judge: Callable[[NDArray], NDArray]) -> list[NDArray]:
        maps = []
        for response in responses:
            descriptors = response.description.rows(0, response.image.height)
            found = candidates(descriptors, relief)
            maps.append(np.zeros(found.shape, np.float32))
            maps[-1][found] = 1 + judge(np.ascontiguousarray(descriptors[:, found]))
        return maps

    read_out = (
        (lambda parts: parts[0] / 255) if model == "photo" else lambda parts: np.hypot(*parts[1:3] - 128.0)
    )
    edges = sum(response.edges().sum() for response in responses)
    for name, maps in (
        ("the U-Net's own number", judged(read_out)),
        ("the cover's axis, without spheres", judged(lambda parts: cover.space.points(parts)[:, 0])),
        ("the cover", judged(cover.strengths)),
        ("the cover and hysteresis", [response.strength() for response in responses]),
    ):
        ranked = -np.sort(-np.concatenate([soft[soft > 0] for soft in maps]))
        cuts = np.unique(ranked.take((edges * np.linspace(0.85, 1.25, 9)).astype(int), mode="clip"))
        counts = sum(count_soft(soft, sample.truth, cuts) for soft, sample in zip(maps, samples, strict=True))
        print(f"{name}: ODS {best_point(counts, cuts).f:.3f}", flush=True)


@main.command()
@click.argument("model")
def memory(model: str) -> None:
    """The peak memory of a process that detects one 12-MP colour image."""
    with Image.open(min((DATA / "bsds500" / "images" / "val").iterdir())) as image:
        Detector(model).detect(cv2.resize(np.asarray(image), PHONE_SIZE))
    print(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def mask_f(found: NDArray[np.bool_], truth: NDArray[np.bool_]) -> float:
    return float(2 * (found & truth).sum() / (found.sum() + truth.sum()))


def _scans(start: str) -> Sequence[Sample]:
    return [sample for sample in (*load("scans"), *load("scans-more")) if sample.name.startswith(start)]


if __name__ == "__main__":
    main()
