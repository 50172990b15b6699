"""Compiling or loading every kernel before a request needs it. The container's build runs this file."""

import threading
import time
from collections.abc import Callable, Iterator
from io import BytesIO

import cv2
import numpy as np
from PIL import Image

from bpr_edge.detector import Detector
from bpr_edge.evaluation.reports.comparison import compare
from bpr_edge.files.formats import FORMATS
from bpr_edge.files.page import Page, Pixels
from bpr_edge.files.page_detector import for_page
from bpr_edge.files.reading import open_image
from bpr_edge.files.writing import render
from bpr_edge.kernels.compiling import COMPILER
from bpr_edge.options import OutputOptions
from bpr_edge.teaching.teacher import give_lesson
from bpr_edge.web.serving.heap import release_free_memory

from .models import Models

SIDE = 192
_LOOK_UP_SECONDS = 0.02


def warm(models: Models) -> None:
    for _ in _steps(models):
        pass


class Warmer:
    """Warms a service that is already answering. Requests go first, and compile what they need themselves."""

    def __init__(self, models: Models, is_busy: Callable[[], object]) -> None:
        def warm_between_requests() -> None:
            for _ in _steps(models):
                while is_busy():
                    time.sleep(_LOOK_UP_SECONDS)

        self._thread = threading.Thread(target=warm_between_requests, name="bpr-edge-warmer", daemon=True)

    def start(self) -> None:
        """Return when all is loaded, which takes seconds, or at once when something has to be compiled."""
        self._thread.start()
        while self._thread.is_alive() and not COMPILER.has_compiled:
            self._thread.join(_LOOK_UP_SECONDS)

    @property
    def is_at_work(self) -> bool:
        return self._thread.is_alive()


def _steps(models: Models) -> Iterator[object]:
    """Each model on each kind of image, each format, a lesson and a comparison. The commonest come first."""
    grey, basic = _scene(), Detector()
    colour = np.dstack([grey, grey // 2, 255 - grey])
    Image.fromarray(colour).save(stream := BytesIO(), "JPEG")
    clean = np.tile(cv2.medianBlur(grey, 3), (4, 4))  # Large enough to be cut into bands.
    yield basic.detect_rows(clean)
    yield basic.detect(clean)
    with_holes = np.where(np.eye(SIDE), np.nan, grey).astype(np.float32)
    deep = np.uint16(grey * np.linspace(100, 200, SIDE))
    kinds = (
        grey,
        colour,
        clean,
        grey > 128,
        grey.astype(np.uint16),
        deep,
        np.dstack([deep] * 3),
        deep / np.float32(7),
        with_holes,
    )
    for model in models.values():
        detector = Detector(model)
        with open_image(stream) as file:
            for name, row in FORMATS.items():
                if row.suits(model):
                    yield render(file, detector, OutputOptions.checked(format=name))
        for pixels in kinds:
            yield detector.strength(pixels)
        yield Detector(model, scale=6).detect(grey)
    yield basic.detect(clean[:64, :64])
    yield for_page(basic, Page(grey, further=(grey.T.copy(),))).detect(grey)
    upper = np.indices(grey.shape)[0] < SIDE / 2
    for pixels in grey, colour, with_holes:
        taught = Detector(give_lesson(basic, pixels, upper, ~upper)[0])
        yield taught.explain(pixels, *taught.trace(pixels)[0].points[0].astype(int))
    yield basic.explain(grey, *np.argwhere(basic.detect(grey))[0])
    yield compare(grey, basic.detect(grey)).png()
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
