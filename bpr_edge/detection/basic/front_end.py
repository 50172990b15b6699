"""The paper's front end: the 3×3 window around each pixel, and the chains that such windows make."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.response import ReadyFrontEnd
from bpr_edge.detection.stages.bridges import bridges
from bpr_edge.options import DetectOptions
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.model_file import ModelError

from .calibration import calibrate
from .context.grid import CELL
from .response import WindowResponse, leaning
from .thumbnails import MOST_PIXELS, detect_thumbnail
from .weights import Weights, basic_weights
from .window_cover import arrange

_WINDOW_SIZE = 9
# Every sphere is tested at every pixel, so these bound the time that a model file can ask for.
MAX_SPHERES = {"cosine": 256, "hausdorff": 64}


class WindowFrontEnd(ReadyFrontEnd):
    """Runs a model of 3×3 windows. One of version 1 has no chain cover, and takes `basic`'s."""

    def __init__(self, model: Model) -> None:
        centres = model.cover.centres
        if centres.shape[1] != _WINDOW_SIZE or np.abs(centres.sum(axis=1)).max() > 1e-3:
            raise ModelError("model: its centres are not 3×3 windows with a mean of zero")
        most = MAX_SPHERES[model.cover.rule]
        if len(centres) > most:
            raise ModelError(
                f"model: it has {len(centres)} spheres; the {model.cover.rule} rule takes {most}"
            )
        self.cover, self.spheres = model.cover, arrange(model.cover)
        self.weights = Weights.of(model.front_end.weights) if model.front_end.version > 1 else basic_weights()
        if not self.spheres.are_steps:
            self.weights = self.weights.for_any_profile()
        wheel = self.spheres.wheel
        is_usual = wheel is not None and self.cover.rule == "cosine"
        self._arrays: tuple[Any, ...] = (
            (bridges(), wheel, *self.weights[:-1], *self.weights.voters) if is_usual else ()
        )

    def edges(self, image: SourceImage, options: DetectOptions, threads: int) -> NDArray[np.bool_]:
        is_small = image.height * image.width <= MOST_PIXELS and min(image.height, image.width) >= CELL
        if is_small and image.is_bytes and self._arrays and options.scale is None:
            pixels = image.rows(0, image.height)
            edges = detect_thumbnail(pixels, image.channels, *leaning(options.sensitivity), *self._arrays)
            if edges.size:
                return edges
        return super().edges(image, options, threads)

    def response(self, image: SourceImage, options: DetectOptions, threads: int) -> WindowResponse:
        calibration = calibrate(image.as_bytes(), options.scale, self.weights.choices, threads)
        return WindowResponse(
            image, threads, self.cover, self.spheres, self.weights, calibration, options.sensitivity
        )
