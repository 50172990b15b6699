"""Brush strokes on real images: how well they are obeyed, how far they reach, and how lessons add up.

python -m benchmarks.strokes photographs [MODEL]
python -m benchmarks.strokes ruled
"""

import sys
import warnings
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

import bpr_edge
from benchmarks.datasets import DATA, Sample, load, pixels
from benchmarks.drawings import Mask
from benchmarks.drawn_lessons import near
from bpr_edge.evaluation.measures.berkeley import count, f_measure
from bpr_edge.geometry.contours.cleaning import clean
from bpr_edge.geometry.contours.walking import walk

BRUSH = 14
RULINGS = {"blue": (0.35, 0.52, 0.85), "grey": (0.45, 0.45, 0.45)}


class Ruled(NamedTuple):
    image: NDArray[np.uint8]
    ink: Mask
    ruling: Mask
    keep: Mask
    drop: Mask


def brushed(shape: tuple[int, ...], points: ArrayLike) -> Mask:
    """A stroke through (x, y) points. One point is a click."""
    line = np.rint(points).astype(np.int32)
    return cv2.polylines(np.zeros(shape[:2], np.uint8), [np.vstack([line, line[-1:]])], False, 1, BRUSH) > 0


def missed_contour(start: bpr_edge.Detector, image: NDArray, random: np.random.Generator) -> float:
    """The share of a faint contour, which a low-threshold Canny shows, that a keep stroke along it adds."""
    faint = (cv2.Canny(cv2.GaussianBlur(image, (0, 0), 1.5), 15, 40) > 0) & ~near(start.detect(image), 2)
    chains = walk(*clean(faint, 0, 5), 5)
    paths = [path[:90] for path in np.split(chains.pixels, chains.starts[1:-1]) if len(path) > 40]
    if not paths:
        return np.nan
    path = paths[random.integers(len(paths))]
    taught = start.teach(image, brushed(image.shape, path[:, ::-1] + random.integers(-2, 3, 2)))
    return near(taught.detect(image), 2)[tuple(path.T)].mean()


def on_photograph(
    start: bpr_edge.Detector, sample: Sample, random: np.random.Generator
) -> list[float] | None:
    """Two keep strokes along a labelled outline, and two drop strokes across edges far from any."""
    image, truths = sample.image, sample.truth.masks()
    edges, outlines = (
        start.detect(image),
        cv2.findContours(truths[0].view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0],
    )
    outline, clutter = (
        max(outlines, key=len)[:, 0],
        np.argwhere(edges & ~near(truths.any(axis=0), 10))[:, ::-1],
    )
    if not len(clutter):
        return None
    paths = [outline[first : first + 90] for first in random.integers(max(len(outline) - 90, 1), size=2)]
    keep = np.any([brushed(image.shape, path) for path in paths], axis=0)
    ways = [np.outer((-50, 50), (np.cos(angle), np.sin(angle))) for angle in random.uniform(0, np.pi, 2)]
    drop = np.any([brushed(image.shape, random.choice(clutter) + way) for way in ways], axis=0) & ~near(
        keep, 3
    )
    click = brushed(image.shape, [random.choice(np.argwhere(edges))[::-1]])
    after, alone, clicked = (
        start.teach(image, *masks).detect(image) for masks in ((keep, drop), (None, drop), (None, click))
    )
    return [
        1 - after[drop].sum() / edges[drop].sum(),
        missed_contour(start, image, random),
        near(after, 4)[tuple(np.vstack(paths).T[::-1])].mean(),
        f_measure(count(after, sample.truth)) - f_measure(count(edges, sample.truth)),
        *((edges & ~left).sum() / edges.sum() for left in (alone, clicked)),
    ]


def photographs(model: str = "basic") -> None:
    start, random = bpr_edge.Detector(model), np.random.default_rng(1)
    rows = np.array([row for one in load("bsds", colour=True) if (row := on_photograph(start, one, random))])
    names = (
        "marked edges dropped",
        "faint contour added",
        "marked outline found",
        "gain in F",
        "cost of drop strokes alone",
        "cost of a click",
    )
    for name, values in zip(names, rows.T, strict=True):
        values = values[~np.isnan(values)]
        spread = f"from {values.min():.3f} to {values.max():.3f}"
        print(f"{name:28} mean {values.mean():.3f}, {spread}, {np.mean(values >= 0.9):.0%} reach .9")


def ruled_scan(index: int, colour: tuple[float, ...]) -> Ruled:
    """A scan with lines drawn on, a stroke along the second line, and one across the densest writing."""
    path = sorted((DATA / "scans" / "images").iterdir())[index]
    grey, ink = (pixels(file, "L")[:550, :950] for file in (path, path.parents[1] / "ink" / path.name))
    spacing, lines = np.random.default_rng(index).integers(44, 58), np.zeros_like(grey)
    for row in range(spacing, len(grey) - 8, spacing):
        cv2.line(lines, (0, row), (grey.shape[1], row + 4), 255, 2, cv2.LINE_AA)
    image = grey[..., None] * (1 - lines[..., None] / 255 * 0.8 * (1 - np.array(colour)))
    density = cv2.blur(np.float32(ink < 128), (130, 10))[:-10, :-80]
    density[:10] = density[:, :80] = density[2 * spacing - 15 : 2 * spacing + 17] = 0
    row, column = np.unravel_index(density.argmax(), density.shape)
    keep = brushed(grey.shape, [(column - 65, row), (column + 65, row)])
    drop = brushed(grey.shape, [(130, 2 * spacing + 1), (260, 2 * spacing + 1)])
    return Ruled(image.astype(np.uint8), ink < 128, lines > 100, keep, drop)


def ruled_shares(pages: list[Ruled]) -> NDArray[np.float64]:
    """For each page, the untaught model's edges of writing that stay, and those of ruling that go."""
    start = bpr_edge.Detector()
    taught, found = start.teach(pages[0].image, pages[0].keep, pages[0].drop), []
    for page in pages[1:]:
        taught = taught.teach(page.image, page.keep)
    for page in pages:
        before, after = start.detect(page.image), taught.detect(page.image)
        writing, ruling = (
            before & near(one, 2) & ~near(other, 4) for one, other in (page[1:3], page[2:0:-1])
        )
        found.append((near(after, 1)[writing].mean(), 1 - after[ruling].sum() / max(ruling.sum(), 1)))
    return np.array(found)


def ruled() -> None:
    for name, colour in RULINGS.items():
        series = np.array(
            [
                ruled_shares([ruled_scan((first + 6 * turn) % 20, colour) for turn in range(4)])
                for first in range(20)
            ]
        )
        is_met = (series >= (0.85, 0.9)).all(axis=(1, 2))
        kept, gone = series.mean(axis=(0, 1))
        print(f"{name} ruling: {kept:.3f} kept, {gone:.3f} gone; four good pages in {is_met.sum()} of 20")
        for first in np.flatnonzero(~is_met):
            print(f"  from page {first}:", series[first].round(2).tolist())


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    {"photographs": photographs, "ruled": ruled}[sys.argv[1]](*sys.argv[2:])
