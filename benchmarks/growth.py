"""What ten times the pixels cost in time and memory, on one thread. Name some jobs, or none for all."""

from collections.abc import Callable
from functools import partial

import click
import cv2
import numpy as np

import bpr_edge
from benchmarks.images import Size, checks, noise, photograph
from benchmarks.measuring import best_times, extra_megabytes
from benchmarks.peers import blurred_canny, slope
from bpr_edge.web.serving.heap import share_one_heap

Work = Callable[[], object]

IMAGES: dict[str, Callable[[Size], np.ndarray]] = {
    "photograph": photograph,
    "noise": noise,
    "checks": checks,
    "deep-colour": lambda size: photograph(size, colour=True) * np.uint16(257),
}


def detector(model: str = "basic") -> bpr_edge.Detector:
    return bpr_edge.Detector(model, threads=1)


def grey(image: np.ndarray) -> np.ndarray:
    return (image[..., 1] >> 8).astype(np.uint8) if image.ndim == 3 else image


def truth(image: np.ndarray) -> np.ndarray:
    """Edges that lie a little off the image's own."""
    return np.roll(blurred_canny(grey(image)), (2, 1), axis=(0, 1))


def scoring(image: np.ndarray) -> Work:
    soft = slope(grey(image))
    return partial(bpr_edge.evaluate, soft / soft.max(), truth(image), threads=1, map_polarity="light")


def training(image: np.ndarray) -> Work:
    return partial(bpr_edge.train, image, blurred_canny(grey(image)), detector=detector(), radius=2)


JOBS: dict[str, Callable[[np.ndarray], Work]] = {
    "trace": lambda image: partial(detector().trace, image),
    "segment": lambda image: partial(detector().segment, image),
    "lines": lambda image: partial(detector("lines").detect, image),
    "compare": lambda image: partial(bpr_edge.compare, image, detector=detector()),
    "compare-truth": lambda image: partial(bpr_edge.compare, image, truth(image), detector=detector()),
    "evaluate": scoring,
    "evaluate-regions": lambda image: partial(bpr_edge.evaluate_regions, image, image[::-1], threads=1),
    "train": training,
}


def cost(job: str, image: str, megapixels: float) -> np.ndarray:
    """Seconds, and megabytes beyond the input's."""
    height = round(866 * megapixels**0.5)
    work, seconds = JOBS[job](IMAGES[image]((height, round(megapixels * 1e6 / height)))), []
    megabytes = extra_megabytes(lambda: seconds.extend(best_times([work], turns=2)))
    return np.array([*seconds, megabytes])


@click.command(help=__doc__)
@click.argument("jobs", nargs=-1, type=click.Choice(list(JOBS)))
@click.option("--image", "images", type=click.Choice(list(IMAGES)), multiple=True, default=list(IMAGES))
@click.option("--megapixels", default=10.0, help="The larger of the two sizes.")
def main(jobs: tuple[str, ...], images: tuple[str, ...], megapixels: float) -> None:
    cv2.setNumThreads(1)
    share_one_heap()
    for job in jobs or JOBS:
        for image in images:
            cost(job, image, megapixels / 10)  # Compiling is not counted.
            small, large = (cost(job, image, size) for size in (megapixels / 10, megapixels))
            seconds, memory = large / small
            print(
                f"{job:18}{image:13}{large[0]:7.2f} s, {seconds:5.1f}×;"
                f"{large[1] / megapixels:5.0f} bytes a pixel, {memory:4.1f}×",
                flush=True,
            )


if __name__ == "__main__":
    main()
