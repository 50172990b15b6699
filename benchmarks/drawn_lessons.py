"""Lessons of three strokes on one drawn picture, scored on other pictures of the kind.

No threshold parts the wanted edges from the unwanted ones in any of these.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

import bpr_edge

Mask = NDArray[np.bool_]
SHAPE = (384, 512)
_FINE = 4  # Drawn this many times as large and then reduced, for soft borders.


class Drawing(NamedTuple):
    image: NDArray[np.uint8]
    wanted: Mask  # The things' areas, not their edges.
    unwanted: Mask
    keep: Mask
    drop: Mask


def ruled_page(seed: int, *, ink: float = 40, noise: float = 3, slant: float = 0) -> Drawing:
    """Faint handwriting across darker ruled lines. The keep strokes cross the ruling too."""
    random = np.random.default_rng(seed)
    heights = np.arange(random.uniform(25, 45), SHAPE[0] - 20, random.uniform(40, 52))
    tilt = slant * random.uniform(-1, 1) * SHAPE[1]
    rules = [np.array([(0, y), (SHAPE[1], y + tilt)]) for y in heights]
    words = []
    for y in heights[1:]:
        for x in np.arange(20, SHAPE[1] - 110, 125):
            turn = np.linspace(0, random.uniform(22, 30), 300)
            rise = random.uniform(9, 15) * (1 + 0.4 * np.sin(0.37 * turn + random.uniform(0, 6)))
            across = x + random.uniform(0, 15) + 3.4 * turn + random.uniform(4, 8) * np.cos(turn)
            words.append(np.column_stack([across, y - random.uniform(8, 20) + rise * np.sin(turn)]))
    writing, ruling = _drawn(words, 2.5), _drawn(rules, 2)
    image = random.uniform(215, 235) - np.maximum(ink * random.uniform(0.85, 1.15) * writing, 120 * ruling)
    keep = _drawn([words[1][[0, -1]], words[-3][[0, -1]]], 18)
    drop = _drawn([_part(rules[3], 0.3, 0.7)], 9)
    return _finished(image, noise, random, writing, ruling, keep, drop)


def scratched_cells(seed: int, *, hollow: bool = False, scratch: float = 70, noise: float = 4) -> Drawing:
    """Oval cells, filled or outlined, among straight scratches of any direction and a like contrast."""
    random = np.random.default_rng(seed)
    turn = np.linspace(0, 2 * np.pi, 120)
    outlines, image = [], np.full(SHAPE, random.uniform(80, 95))
    for y, x in np.ndindex(3, 4):
        oval = random.uniform(20, 36) * np.cos(turn) + 1j * random.uniform(20, 36) * np.sin(turn)
        middle = complex(64 + 128 * x, 64 + 128 * y) + complex(*random.uniform(-20, 20, 2))
        points = middle + oval * np.exp(1j * random.uniform(0, 3))
        outlines.append(np.column_stack([points.real, points.imag]))
        image += random.uniform(50, 80) * _drawn(outlines[-1:], 2 if hollow else None)
    lines, scratches = [], np.zeros(SHAPE)
    for _ in range(7):
        angle, middle = random.uniform(0, np.pi), random.uniform(0.25, 0.75, 2) * SHAPE[::-1]
        lines.append(middle + np.outer((-1, 1), (np.cos(angle), np.sin(angle))) * random.uniform(90, 200))
        scratches = np.maximum(
            scratches, random.uniform(0.75, 1.25) * _drawn(lines[-1:], random.uniform(1.5, 2.5))
        )
    cells = _drawn(outlines, 2 if hollow else None)
    keep, drop = _drawn([outlines[0][:70], outlines[11][50:]], 11), _drawn([_part(lines[0], 0.1, 0.9)], 9)
    return _finished(image + scratch * scratches, noise, random, cells, scratches, keep, drop)


KINDS: dict[str, Callable[[int], Drawing]] = {
    "handwriting, ruled lines": ruled_page,
    "very faint handwriting": partial(ruled_page, ink=16, noise=1.5),
    "noisy, slanted ruling": partial(ruled_page, noise=6, slant=0.04),
    "cells, bright scratches": scratched_cells,
    "cells, dark scratches": partial(scratched_cells, scratch=-60),
    "outlined cells, scratches": partial(scratched_cells, hollow=True),
}


def shares(edges: Mask, drawing: Drawing) -> tuple[float, float]:
    """The share of wanted borders that is found, and of unwanted that is not. Crossings are neither."""
    wanted = _border(drawing.wanted) & ~_near(drawing.unwanted, 4)
    unwanted = _border(drawing.unwanted) & ~_near(_border(drawing.wanted), 4)
    found = _near(edges, 2)
    return float(found[wanted].mean()), float(1 - found[unwanted].mean())


def lesson_shares(
    start: bpr_edge.Detector, draw: Callable[[int], Drawing], seed: int, sides: str = "keep drop"
) -> NDArray:
    """The mean `shares` on three other pictures after a lesson on one."""
    lesson = draw(seed)
    with warnings.catch_warnings(action="ignore"):  # Rough strokes may overlap.
        taught = start.teach(lesson.image, **{side: getattr(lesson, side) for side in sides.split()})
    others = [draw(1000 + 3 * seed + index) for index in range(3)]
    return np.mean([shares(taught.detect(other.image), other) for other in others], axis=0)


def _drawn(lines: list[NDArray], width: float | None) -> NDArray[np.float32]:
    canvas = np.zeros(np.multiply(SHAPE, _FINE), np.uint8)
    points = [np.rint(line * _FINE).astype(np.int32) for line in lines]
    if width is None:
        cv2.fillPoly(canvas, points, 255)
    else:
        cv2.polylines(canvas, points, False, 255, round(width * _FINE))
    return cv2.resize(canvas, SHAPE[::-1], interpolation=cv2.INTER_AREA) / np.float32(255)


def _part(line: NDArray, start: float, stop: float) -> NDArray:
    return line[0] + np.outer((start, stop), line[1] - line[0])


def _finished(image: NDArray, noise: float, random: np.random.Generator, *layers: NDArray) -> Drawing:
    noisy = cv2.GaussianBlur(image, (0, 0), 0.6) + random.normal(0, noise, SHAPE)
    return Drawing(noisy.clip(0, 255).round().astype(np.uint8), *(layer > 0.4 for layer in layers))


def _near(mask: Mask, reach: int) -> Mask:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)) > 0


def _border(mask: Mask) -> Mask:
    return mask & _near(~mask, 1)


def main() -> None:
    start = bpr_edge.Detector()
    print(
        f"{'Wanted kept / unwanted gone':30}{'untaught':>14}{'mean of 10':>14}{'worst':>14}{'drop alone':>14}"
    )
    for name, draw in KINDS.items():
        before = np.mean([shares(start.detect(draw(seed).image), draw(seed)) for seed in range(3)], axis=0)
        after = np.array([lesson_shares(start, draw, seed) for seed in range(10)])
        alone = np.mean([lesson_shares(start, draw, seed, "drop") for seed in range(10)], axis=0)
        pairs = before, after.mean(axis=0), after.min(axis=0), alone
        print(f"{name:30}", *(f"{kept:6.3f} /{gone:5.3f}" for kept, gone in pairs))


if __name__ == "__main__":
    main()
