"""`detect` beside its peers, as the first table of ``docs/performance.md``."""

import re
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path

import click
import cv2
import numpy as np
from skimage.feature import canny

import bpr_edge
from benchmarks.datasets import load
from benchmarks.timing import best_times
from benchmarks.whole_process import mosaics

PAGE = Path(__file__).resolve().parents[1] / "docs" / "performance.md"
HEADER = (
    "| Input | Peer | Ours, ms | Peer, ms | Ratio | Ratio, two threads | Bytes a pixel |\n|" + " --- |" * 7
)


def blur_and_canny(image: np.ndarray) -> np.ndarray:
    return cv2.Canny(cv2.GaussianBlur(image, (5, 5), 0), 50, 150)


def tiled(height: int, width: int, *, colour: bool = False) -> list[np.ndarray]:
    picture = next(mosaics(height, width))
    return [cv2.cvtColor(picture, cv2.COLOR_BGR2RGB if colour else cv2.COLOR_BGR2GRAY)]


def photographs() -> Iterator[tuple[str, list[np.ndarray], Callable]]:
    yield "Photographs, 0.15 MP", [sample.image for sample in load("bsds")], blur_and_canny
    yield "Photographs, 2 MP", tiled(1200, 1600), blur_and_canny
    yield "Photographs, 12 MP", tiled(3000, 4000), blur_and_canny


def others() -> Iterator[tuple[str, list[np.ndarray], Callable]]:
    yield "Photographs, 100 MP", tiled(10_000, 10_000), blur_and_canny
    yield (
        "Photographs, 64×64",
        [sample.image[99:163, 99:163].copy() for sample in load("bsds")],
        blur_and_canny,
    )
    yield "Scans, 0.3 to 1.3 MP", [sample.image for sample in load("scans")], blur_and_canny
    noise = np.random.default_rng(0).normal(128, 25, (1200, 1600))
    yield "Noise, 2 MP", [noise.clip(0, 255).astype(np.uint8)], blur_and_canny
    yield "Blank page, 2 MP", [np.full((1200, 1600), 245, np.uint8)], blur_and_canny
    yield "Colour, 0.15 MP", [sample.image for sample in load("bsds", colour=True, every=2)], blur_and_canny
    yield "Colour, 2 MP", tiled(1200, 1600, colour=True), blur_and_canny
    yield "16-bit, 2 MP", [tiled(1200, 1600)[0] * np.uint16(257)], canny
    yield "float32, 2 MP", [tiled(1200, 1600)[0] / np.float32(255)], canny


def extra_bytes(image: np.ndarray) -> float:
    """Peak memory for each pixel, the result included."""
    tracemalloc.start()
    bpr_edge.detect(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / (image.shape[0] * image.shape[1])


def row(name: str, images: list[np.ndarray], peer: Callable) -> str:
    times = []
    for threads in (1, 2):
        cv2.setNumThreads(threads)
        times.append(best_times([bpr_edge.Detector(threads=threads).detect, peer], images, 15, 0.7))
    ours, theirs = times[0]
    ratios = " | ".join(f"{peer_time / own:.2f}×" for own, peer_time in times)
    peer_name = "`skimage`" if peer is canny else "`cv2`"
    memory = extra_bytes(images[0])
    return f"| {name} | {peer_name} | {ours * 1e3:.3g} | {theirs * 1e3:.3g} | {ratios} | {memory:.1f} |"


@click.command()
@click.option("--short", is_flag=True, help="Only the 8-bit grey photographs of 0.15, 2 and 12 MP.")
@click.option("--write", is_flag=True, help="Replace the first table of docs/performance.md.")
def main(short: bool, write: bool) -> None:
    rows = [row(*case) for cases in ([photographs] if short else [photographs, others]) for case in cases()]
    table = "\n".join([HEADER, *rows]) + "\n"
    click.echo(table)
    if write:
        PAGE.write_text(re.sub(r"(^\|.*\n)+", table, PAGE.read_text("utf-8"), count=1, flags=re.M), "utf-8")


if __name__ == "__main__":
    main()
