"""Shapes beside thresholding, and their SVG beside potrace's: ``python -m benchmarks.shapes [PART...]``.

The parts are polygons, washers and potrace. The last needs potrace on the PATH.
"""

import io
import subprocess
import sys
from functools import partial

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage.data import horse
from skimage.measure import find_contours

from benchmarks.datasets import DATA
from benchmarks.measuring import best_times
from bpr_edge import Detector, read_image
from bpr_edge.files.reading import open_image
from bpr_edge.files.writing import render
from bpr_edge.geometry.fits import fit_circle
from bpr_edge.options import OutputOptions
from tests.geometry.reading import apart, densely, svg_outlines
from tests.geometry.shapes import area_and_perimeter, polygon

DETECTOR, FINE = Detector(threads=1), 8


def by_opencv(grey: np.ndarray) -> list[np.ndarray]:
    mask = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1]
    return [ring[:, 0, ::-1] for ring in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]]


def by_skimage(grey: np.ndarray) -> list[np.ndarray]:
    """At the middle between the two tones, which is more exact than Otsu's level."""
    light = grey > cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[0]
    return find_contours(grey, (np.median(grey[light][::7]) + np.median(grey[~light][::7])) / 2 + 1e-3)


def by_shapes(grey: np.ndarray) -> list[np.ndarray]:
    return [path.points for shape in DETECTOR.shapes(grey) for path in (shape.outline, *shape.holes)]


METHODS = {"shapes": by_shapes, "findContours": by_opencv, "find_contours": by_skimage}


def polygons() -> None:
    print("Worst error of area and of perimeter, in %, over 40 polygons of 3 to 8 sides, about 150 px across")
    random, drawn = np.random.default_rng(7), []
    while len(drawn) < 40:
        sides = random.integers(3, 9)
        turns = (np.arange(sides) + random.uniform(-0.2, 0.2, sides) + random.random()) / sides
        corners = 110 + 110j + random.uniform(63, 90, sides) * np.exp(2j * np.pi * turns)
        steps = np.roll(corners, -1) - corners
        drawn += [corners] * int(abs(np.angle(steps / np.roll(steps, 1), deg=True)).min() > 22)
    for blur, noise in ((0, 0), (1, 0), (2, 0), (3, 0), (1, 3), (3, 3)):
        images = [polygon(corners, blur=blur, noise=noise, seed=seed) for seed, corners in enumerate(drawn)]
        worst = {}
        for name, method in METHODS.items():
            found = [area_and_perimeter(max(method(image), key=len) @ (1, 1j)) for image in images]
            worst[name] = 100 * abs(np.divide(found, [*map(area_and_perimeter, drawn)]) - 1).max(axis=0)
        print(
            f"blur {blur}, noise {noise}:", {name: errors.round(2).tolist() for name, errors in worst.items()}
        )


def washers() -> None:
    true = np.loadtxt(DATA / "washers/measured.csv", delimiter=",", skiprows=1)[:, 2]
    print("Outer diameters against the measuring machine, after one scale factor. All use our circle fit.")
    for light, radius in (("backlit", 680), ("ring-lit", 378)):
        files = sorted((DATA / "washers" / light).iterdir())
        images = [cv2.cvtColor(read_image(file), cv2.COLOR_RGB2GRAY) for file in files]
        for name, method in METHODS.items():
            circles = (
                [fit_circle(1.0 * ring) for ring in method(image) if len(ring) > 1500] for image in images
            )
            found = np.array([min((c.radius for c in own), key=lambda r: abs(r - radius)) for own in circles])
            errors = 1000 * (found * true.mean() / found.mean() - true)
            print(
                f"{light}, {name}: scatter {errors.std(ddof=1):.1f} µm; parts 11 to 15 {errors[10:].round(1)}"
            )


def drawings():
    """Names, grey images and true outlines. Those of drawn images are known to an eighth of a pixel."""
    yield "horse", horse() * np.uint8(255), [ring @ (1, 1j) for ring in find_contours(horse(), 0.5)]
    text, part = (
        Image.new("L", (800 * FINE, 400 * FINE), 255),
        Image.new("L", (1600 * FINE, 1200 * FINE), 255),
    )
    for line in range(6):
        words = "Sphinx of black quartz, judge 1850 vows"
        ImageDraw.Draw(text).text(
            (20 * FINE, (60 * line + 20.3) * FINE), words, 0, ImageFont.load_default((22 + 4 * line) * FINE)
        )
    pen = ImageDraw.Draw(part)
    pen.rounded_rectangle(np.multiply((100.3, 100.6, 1500.2, 1100.4), FINE).tolist(), 90 * FINE, 0)
    pen.regular_polygon((800 * FINE, 600 * FINE, 180 * FINE), 6, 10, 255)
    for turn in np.exp(2j * np.pi * np.arange(12) / 12):
        pen.circle(((800 + 560 * turn.real) * FINE, (600 + 380 * turn.imag) * FINE), 40 * FINE, 255)
    for name, fine in (("text", text), ("plate", part)):
        rings = cv2.findContours(np.uint8(np.asarray(fine) < 128), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
        truth = [(np.r_[ring, ring[:1]][:, 0] + 0.5) @ (1j, 1) / FINE - (0.5 + 0.5j) for ring in rings]
        grey = np.asarray(fine.reduce(FINE))
        yield name, grey, truth
        yield f"{name}, black and white", np.uint8(grey > 127) * np.uint8(255), truth


def as_pgm(grey: np.ndarray) -> bytes:
    Image.fromarray(grey).save(file := io.BytesIO(), "PPM")
    return file.getvalue()


def ours(file: bytes) -> bytes:
    with open_image(file) as image:
        return render(image, DETECTOR, OutputOptions(format="shapes", extension="svg")).data


def theirs(file: bytes) -> bytes:
    return subprocess.run(["potrace", "--svg"], input=file, capture_output=True, check=True).stdout


def potrace() -> None:
    print("From PGM to SVG: segments, bytes, mean and worst distance from the truth, and time")
    start = best_times([partial(subprocess.run, ["potrace", "--version"], capture_output=True)])[0]
    print(f"potrace's times include {1000 * start:.1f} ms for its process")
    for name, grey, truth in drawings():
        jobs = [partial(method, as_pgm(grey)) for method in (ours, theirs)]
        pages = (lambda z: z, lambda z, height=grey.shape[0]: z.conj() / 10 + 1j * height)
        for job, to_page, seconds in zip(jobs, pages, best_times(jobs), strict=True):
            outlines = svg_outlines(svg := job(), to_page)
            errors = apart([outline.places for outline in outlines], [*map(densely, truth)])
            count = sum(len(outline.commands) for outline in outlines)
            print(
                f"{name}, {job.func.__name__}: {count}, {len(svg):,} B, "
                f"{errors.mean():.2f} and {errors.max():.2f} px, {1000 * seconds:.1f} ms"
            )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for part in sys.argv[1:] or ("polygons", "washers", "potrace"):
        {"polygons": polygons, "washers": washers, "potrace": potrace}[part]()
