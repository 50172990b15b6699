"""The paper's front end: the 3×3 window around each pixel of the denoised picture."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.options import DetectOptions
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.model_file import ModelError

from .levels import estimate_levels
from .picture import Picture
from .scan import scan
from .scanner import Scanner
from .spheres import arrange
from .tuning import TUNING, Tuning


class WindowFrontEnd:
    """Runs a model that was trained on 3×3 windows."""

    def __init__(self, model: Model, tuning: Tuning = TUNING) -> None:
        centres = model.cover.centres
        if centres.shape[1] != 9 or np.abs(centres.sum(axis=1)).max() > 1e-3:
            raise ModelError("model: its centres are not 3×3 windows with a mean of zero")
        self.cover = model.cover
        self.spheres = arrange(model.cover)
        self.tuning = tuning

    def scanner(self, picture: Picture, options: DetectOptions, threads: int) -> "WindowScanner":
        return WindowScanner(self, picture, options, threads)


class WindowScanner(Scanner):
    def __init__(
        self, front_end: WindowFrontEnd, picture: Picture, options: DetectOptions, threads: int
    ) -> None:
        super().__init__(picture, threads)
        self.front_end = front_end
        self.levels = estimate_levels(picture, options, threads, front_end.tuning)
        self.scale = self.levels.denoising.sigma
        self.band_rows = max(self.band_rows, 8 * self.levels.denoising.reach)
        self.tiers = (self.levels.tier,)

    def band_ridges(self, top: int, bottom: int) -> NDArray[np.uint8]:
        return scan(self.picture, self.front_end.spheres, self.levels, (top, bottom))

    def band_patterns(self, top: int, bottom: int) -> NDArray[np.uint8]:
        return scan(self.picture, self.front_end.spheres, self.levels, (top, bottom), patterns=True)
