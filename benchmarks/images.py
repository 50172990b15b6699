"""Images of any size to measure on, as arrays and as files."""

import itertools
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.datasets import DATA, pixels

Size = tuple[int, int]

SMALL, ONE_MP, TWO_MP, TWELVE_MP = (321, 481), (866, 1155), (1200, 1667), (3000, 4000)
# Files are kept here between runs, since making them takes longer than measuring.
WORKSPACE = Path(tempfile.gettempdir(), "bpr-edge-benchmarks")
DISTINCT_FILES = 500


def photographs(size: Size, *, colour: bool = False) -> Iterator[NDArray[np.uint8]]:
    """Images without end, each tiled from other BSDS500 photographs."""
    tiles, chance = _tiles("RGB" if colour else "L"), np.random.default_rng(0)
    while True:
        grid = chance.integers(len(tiles), size=-(-np.array(size) // SMALL))
        whole = np.vstack([np.hstack([tiles[index] for index in row]) for row in grid])
        yield np.ascontiguousarray(whole[: size[0], : size[1]])


def photograph(size: Size, *, colour: bool = False) -> NDArray[np.uint8]:
    return next(photographs(size, colour=colour))


def repeated(image: NDArray, size: Size) -> NDArray:
    """A page, or its truth, laid side by side to fill a size."""
    return np.tile(image, -(-np.array(size) // image.shape))[: size[0], : size[1]].copy()


def noise(size: Size) -> NDArray[np.uint8]:
    return np.random.default_rng(0).normal(128, 25, size).clip(0, 255).astype(np.uint8)


def checks(size: Size) -> NDArray[np.uint8]:
    """About as many edges and regions as an image can have."""
    return repeated(np.kron(np.uint8([[0, 255], [255, 0]]), np.ones((5, 5), np.uint8)), size)


def encoded(image: NDArray, suffix: str = ".jpg") -> bytes:
    """A file's content. JPEG has quality 90."""
    stored = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    return cv2.imencode(suffix, stored, [cv2.IMWRITE_JPEG_QUALITY, 90] * (suffix == ".jpg"))[1].tobytes()


def smooth_photographs(*, colour: bool) -> Iterator[NDArray[np.uint8]]:
    """BSDS500 photographs enlarged to one megapixel. They have few edges, which suits Canny best."""
    tiles = itertools.cycle(_tiles("RGB" if colour else "L"))
    return (cv2.resize(tile, None, fx=2.5, fy=2.5, interpolation=cv2.INTER_CUBIC) for tile in tiles)


def jpeg_folder(count: int, *, colour: bool, smooth: bool = False) -> Path:
    """A folder of JPEGs of one megapixel. Beyond `DISTINCT_FILES`, they repeat as hard links."""
    folder = WORKSPACE / f"{'smooth-' * smooth}{'colour' if colour else 'grey'}-{count}"
    if not (folder / f"{count - 1:05}.jpg").exists():
        folder.mkdir(parents=True, exist_ok=True)
        images = smooth_photographs(colour=colour) if smooth else photographs(ONE_MP, colour=colour)
        for number in range(count):
            path = folder / f"{number:05}.jpg"
            path.unlink(missing_ok=True)
            if number < DISTINCT_FILES:
                path.write_bytes(encoded(next(images)))
            else:
                path.hardlink_to(folder / f"{number % DISTINCT_FILES:05}.jpg")
    return folder


@cache
def _tiles(mode: str) -> list[NDArray[np.uint8]]:
    every = (pixels(path, mode) for path in sorted(DATA.glob("bsds500/**/*.jpg")))
    return [tile for tile in every if tile.shape[:2] == SMALL]
