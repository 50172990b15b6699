"""Compiling or loading every kernel before the first request. The container's build runs this file."""

from io import BytesIO

import numpy as np
from PIL import Image

from bpr_edge.detector import Detector
from bpr_edge.evaluation.reports.comparison import compare
from bpr_edge.files.formats import FORMATS
from bpr_edge.files.page import Pixels
from bpr_edge.files.reading import open_image
from bpr_edge.files.writing import render
from bpr_edge.options import OutputOptions
from bpr_edge.teaching.teacher import give_lesson
from bpr_edge.web.serving.heap import release_free_memory

from .models import Models

SIDE = 160


def warm(models: Models) -> None:
    """Run each model on each kind of image, and each format, a lesson and a comparison."""
    grey = _scene()
    colour = np.dstack([grey, grey // 2, 255 - grey])
    with_holes = np.where(np.eye(SIDE), np.nan, grey).astype(np.float32)
    Image.fromarray(colour).save(stream := BytesIO(), "JPEG")
    for model in models.values():
        detector = Detector(model)
        for pixels in grey, colour, grey.astype(np.uint16), colour.astype(np.uint16), with_holes:
            detector.detect(pixels)
        Detector(model, scale=6).detect(grey)
        with open_image(stream) as file:
            for name in FORMATS:
                render(file, detector, OutputOptions.checked(format=name))
    Detector(threads=2).detect(np.tile(grey, (8, 8)))  # Large enough to be cut into bands.
    Detector().detect(np.where(np.eye(SIDE), 0, 255).astype(np.uint8))  # A stroke on paper counts as a page.
    upper = np.indices(grey.shape)[0] < SIDE / 2
    for pixels in grey, colour, with_holes:
        taught = Detector(give_lesson(Detector(), pixels, upper, ~upper)[0])
        taught.explain(pixels, *taught.trace(pixels)[0].points[0].astype(int))
    compare(grey, Detector().detect(grey)).png()
    release_free_memory()


def _scene() -> Pixels:
    """A disc, crossing strokes and dust: enough for every stage to have work."""
    rows, columns = np.indices((SIDE, SIDE)) / SIDE
    scene = np.full((SIDE, SIDE), 200, np.uint8)
    scene[np.hypot(rows - 0.25, columns - 0.5) < 0.18] = 110
    scene[(rows > 0.55) & (np.abs(np.abs(columns - 0.5) - np.abs(rows - 0.75)) < 0.015)] = 30
    scene[np.random.default_rng(0).random(scene.shape) < 0.02] = 0
    return scene


if __name__ == "__main__":
    warm(Models(None))
