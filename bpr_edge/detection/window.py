"""The paper's front end: the 3×3 window around each pixel of the denoised picture."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.options import DetectOptions
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.model_file import ModelError

from . import rule_scan
from .bands import cut
from .bitmap import Bitmap, empty_bitmap
from .bridging import LONG_BRIDGES, NO_BRIDGES
from .grid import CELL
from .levels import FINEST_SCALE, drawing_likeness, estimate_levels
from .picture import Picture
from .scan import scan
from .scanner import Scanner
from .spheres import arrange
from .tuning import TUNING, Tuning

_WINDOW_SIZE = 9
# Every sphere is tested at every pixel, so these bound the time that a model file can ask for.
MAX_SPHERES = {"cosine": 256, "hausdorff": 64}


class WindowFrontEnd:
    """Runs a model that was trained on 3×3 windows."""

    def __init__(self, model: Model, tuning: Tuning = TUNING) -> None:
        centres = model.cover.centres
        if centres.shape[1] != _WINDOW_SIZE or np.abs(centres.sum(axis=1)).max() > 1e-3:
            raise ModelError("model: its centres are not 3×3 windows with a mean of zero")
        most = MAX_SPHERES[model.cover.rule]
        if len(centres) > most:
            raise ModelError(
                f"model: it has {len(centres)} spheres; the {model.cover.rule} rule takes {most}"
            )
        self.cover = model.cover
        self.spheres = arrange(model.cover)
        self.tuning = tuning

    def scanner(self, picture: Picture, options: DetectOptions, threads: int) -> "WindowScanner":
        kind = WindowScanner if self.cover.rule == "cosine" else RuleScanner
        return kind(self, picture, options, threads)


class WindowScanner(Scanner):
    def __init__(
        self, front_end: WindowFrontEnd, picture: Picture, options: DetectOptions, threads: int
    ) -> None:
        super().__init__(picture, threads)
        self.front_end = front_end
        self.levels = estimate_levels(picture, options, threads, front_end.tuning)
        self.scale = self.levels.denoising.sigma
        self.band_rows = max(self.band_rows, 8 * self.levels.denoising.reach)
        self.tier = self.levels.tier
        if drawing_likeness(self.levels.summary) > 0.5:
            self.bridge_reach = LONG_BRIDGES
        elif self.levels.page > 0.5:
            self.bridge_reach = NO_BRIDGES
        self.sweeps_dust = self.scale >= FINEST_SCALE and min(picture.height, picture.width) >= CELL

    def bitmap(self, ridges: NDArray[np.uint8] | None = None) -> Bitmap:
        # In colour, the span would not show two tints that meet just where two cells do.
        if ridges is None and self.picture.channels == 1 and not self.levels.summary.span:
            return empty_bitmap(self.picture.height, self.picture.width)
        return super().bitmap(ridges)

    def band_ridges(self, top: int, bottom: int) -> NDArray[np.uint8]:
        ridges = self._scan_ridges(top, bottom)
        if blind := self.levels.blind_border:
            ridges[:, :blind] = ridges[:, max(self.picture.width - blind, 0) :] = 0
            ridges[: max(blind - top, 0)] = ridges[max(self.picture.height - blind - top, 0) :] = 0
        return ridges

    def band_patterns(self, top: int, bottom: int) -> NDArray[np.uint8]:
        return scan(self.picture, self.front_end.spheres, self.levels, (top, bottom), patterns=True)

    def _scan_ridges(self, top: int, bottom: int) -> NDArray[np.uint8]:
        return scan(self.picture, self.front_end.spheres, self.levels, (top, bottom))


class RuleScanner(WindowScanner):
    """For a match rule that the kernel does not have."""

    def bands(self) -> list[tuple[int, int]]:
        return cut(self.picture.height, max(rule_scan.BAND_PIXELS // self.picture.width, 8), self.threads)

    def band_patterns(self, top: int, bottom: int) -> NDArray[np.uint8]:
        return rule_scan.scan_patterns(self.windows(top, bottom), self.front_end.cover)

    def windows(self, top: int, bottom: int) -> rule_scan.Windows:
        return rule_scan.read_windows(self.picture, self.levels, top, bottom)

    def _scan_ridges(self, top: int, bottom: int) -> NDArray[np.uint8]:
        return rule_scan.scan_ridges(self.windows(top, bottom), self.front_end.cover)
