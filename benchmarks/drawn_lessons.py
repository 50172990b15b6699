"""Lessons of three strokes on one drawn image, scored on other images of the kind.

No threshold parts the wanted edges from the unwanted ones in any of these.
"""

import warnings
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

import bpr_edge
from benchmarks.drawings import Drawing, Mask, ruled_page, scratched_cells, varied_cells, varied_page

# The constants of teaching were tuned on varied kinds under 130.
UNSEEN_KINDS = range(130, 160)
LEAST_KEPT, LEAST_GONE = 0.95, 0.9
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
    wanted = _border(drawing.wanted) & ~near(drawing.unwanted, 4)
    unwanted = _border(drawing.unwanted) & ~near(_border(drawing.wanted), 4)
    found = near(edges, 2)
    return float(found[wanted].mean()), float(1 - found[unwanted].mean())


def lesson_shares(
    start: bpr_edge.Detector, draw: Callable[[int], Drawing], seed: int, *sides: str
) -> NDArray:
    """The mean `shares` on three other images after a lesson on one, for each choice of its masks."""
    lesson, others = draw(seed), [draw(1000 + 3 * seed + index) for index in range(3)]
    found = []
    for names in sides or ["keep drop"]:
        with warnings.catch_warnings(action="ignore"):  # Rough strokes may overlap.
            taught = start.teach(lesson.image, **{name: getattr(lesson, name) for name in names.split()})
        found.append(np.mean([shares(taught.detect(other.image), other) for other in others], axis=0))
    return np.squeeze(found)


def near(mask: Mask, reach: int) -> Mask:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)) > 0


def _border(mask: Mask) -> Mask:
    return mask & near(~mask, 1)


def summary(lessons: list[tuple[Callable[[int], Drawing], int]]) -> str:
    """A row of the table, from each lesson's drawing and seed."""
    start = bpr_edge.Detector()
    before = [shares(start.detect(one.image), one) for one in (draw(seed) for draw, seed in lessons)]
    after, alone = np.stack([lesson_shares(start, *one, "keep drop", "drop") for one in lessons], axis=1)
    pairs = np.mean(before, axis=0), after.mean(axis=0), after.min(axis=0), alone.mean(axis=0)
    met = np.count_nonzero((after >= (LEAST_KEPT, LEAST_GONE)).all(axis=1))
    return " ".join(f"{kept:6.3f} /{gone:5.3f}" for kept, gone in pairs) + f"  {met} of {len(lessons)}"


def main() -> None:
    titles = (f"{title:>13}" for title in ("untaught", "mean", "worst", "drop alone"))
    print(f"{'Wanted kept / unwanted gone':30}", *titles, " met")
    for name, draw in KINDS.items():
        print(f"{name:30}", summary([(draw, seed) for seed in range(10)]), flush=True)
    for name, draw in ("varied pages", varied_page), ("varied cells", varied_cells):
        print(f"{name:30}", summary([(partial(draw, kind), kind) for kind in UNSEEN_KINDS]), flush=True)


if __name__ == "__main__":
    main()
