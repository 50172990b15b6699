"""For benchmarks of the command: pictures to feed it, and the time and memory of a whole process."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.datasets import DATA

# Inputs are kept here between runs, since making them takes longer than measuring.
WORKSPACE = Path(tempfile.gettempdir(), "bpr-edge-benchmarks")
DETECT = [sys.executable, "-m", "bpr_edge", "detect", "--quiet"]
# A child's peak counts its parent's memory at the fork, so a small process stands in between.
_LAUNCHER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost(*command: object) -> Cost:
    """Wall time and peak resident memory of a command, on Linux."""
    os.sync()
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)])
    return Cost(time.perf_counter() - start, int(peak) * 1024 / 1e6)


def mosaics(height: int, width: int) -> Iterator[np.ndarray]:
    """Colour pictures without end, each tiled from other BSDS500 photographs."""
    photographs = [cv2.imread(str(path)) for path in sorted(DATA.glob("bsds500/**/*.jpg"))]
    tiles = [photograph for photograph in photographs if photograph.shape[:2] == (321, 481)]
    chance = np.random.default_rng(0)
    while True:
        grid = chance.integers(len(tiles), size=(height // 321 + 1, width // 481 + 1))
        yield np.vstack([np.hstack([tiles[index] for index in row]) for row in grid])[:height, :width]


def jpeg_folder(count: int, *, grey: bool = False) -> Path:
    """A folder of JPEGs of one megapixel, at quality 90. Beyond 500, the pictures repeat as hard links."""
    folder = WORKSPACE / f"{'grey' if grey else 'colour'}-{count}"
    if not (folder / f"{count - 1:05}.jpg").exists():
        folder.mkdir(parents=True, exist_ok=True)
        pictures = mosaics(866, 1155)
        for number in range(count):
            path = folder / f"{number:05}.jpg"
            path.unlink(missing_ok=True)
            if number >= 500:
                path.hardlink_to(folder / f"{number % 500:05}.jpg")
            else:
                picture = cv2.cvtColor(next(pictures), cv2.COLOR_BGR2GRAY) if grey else next(pictures)
                cv2.imwrite(str(path), picture, [cv2.IMWRITE_JPEG_QUALITY, 90])
    return folder
