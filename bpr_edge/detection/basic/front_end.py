"""The paper's front end: the 3×3 window around each pixel of the denoised image."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.response import EdgeResponse, ReadyFrontEnd
from bpr_edge.detection.stages.bridges import LONG_BRIDGES, NO_BRIDGES
from bpr_edge.detection.stages.planes import smoothed_planes
from bpr_edge.kernels.bands import cut
from bpr_edge.kernels.bitmap import Bitmap, empty_bitmap
from bpr_edge.options import DetectOptions
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.model_file import ModelError
from bpr_edge.recognition.patterns import busiest_shape

from . import hausdorff_scan
from .calibration import FINEST_SCALE, calibrate, drawing_likeness
from .grid import CELL
from .tuning import TUNING, Tuning
from .window_cover import arrange
from .window_scan import scan

_WINDOW_SIZE = 9
# Every sphere is tested at every pixel, so these bound the time that a model file can ask for.
MAX_SPHERES = {"cosine": 256, "hausdorff": 64}


class WindowFrontEnd(ReadyFrontEnd):
    """Runs a model that was trained on 3×3 windows."""

    # Far past the end of the option's range: every threshold then rests on its floor, which noise sets.
    eager_sensitivity = 2.0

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

    def response(self, image: SourceImage, options: DetectOptions, threads: int) -> "WindowResponse":
        kind = WindowResponse if self.cover.rule == "cosine" else HausdorffResponse
        return kind(self, image, options, threads)


class WindowResponse(EdgeResponse):
    lies_on_slopes = True

    def __init__(
        self, front_end: WindowFrontEnd, image: SourceImage, options: DetectOptions, threads: int
    ) -> None:
        super().__init__(image, threads)
        self.front_end = front_end
        self.calibration = calibrate(image, options, threads, front_end.tuning)
        self.scale = self.calibration.denoising.sigma
        self.impulse_rank = self.calibration.denoising.impulse_rank
        self.band_rows = max(self.band_rows, 8 * self.calibration.denoising.reach)
        self.hysteresis = self.calibration.hysteresis
        if drawing_likeness(self.calibration.statistics) > 0.5:
            self.bridge_reach = LONG_BRIDGES
        elif self.calibration.page > 0.5:
            self.bridge_reach = NO_BRIDGES
        self.removes_small_components = self.scale >= FINEST_SCALE and min(image.height, image.width) >= CELL

    def bitmap(self, ridges: NDArray[np.uint8] | None = None) -> Bitmap:
        # In colour, the span would not show two tints that meet just where two cells do.
        if ridges is None and self.image.channels == 1 and not self.calibration.statistics.span:
            return empty_bitmap(self.image.height, self.image.width)
        return super().bitmap(ridges)

    def band_ridges(self, top: int, bottom: int) -> NDArray[np.uint8]:
        ridges = self._scan_ridges(top, bottom)
        if blind := self.calibration.blind_border:
            ridges[:, :blind] = ridges[:, max(self.image.width - blind, 0) :] = 0
            ridges[: max(blind - top, 0)] = ridges[max(self.image.height - blind - top, 0) :] = 0
        return ridges

    def band_patterns(self, top: int, bottom: int) -> NDArray[np.uint8]:
        return scan(self.image, self.front_end.spheres, self.calibration, (top, bottom), patterns=True)

    def unit_at(self, row: int, column: int) -> NDArray[np.floating] | None:
        denoising = self.calibration.denoising
        spacing = denoising.spacing
        top = max(row - spacing, 0)
        planes = smoothed_planes(self.image, denoising, top, min(row + spacing + 1, self.image.height))
        mirrored = np.pad(planes, ((0, 0), (spacing, spacing), (spacing, spacing)), mode="symmetric")
        return busiest_shape(mirrored[:, row - top :: spacing, column::spacing][:, :3, :3])

    def _scan_ridges(self, top: int, bottom: int) -> NDArray[np.uint8]:
        return scan(self.image, self.front_end.spheres, self.calibration, (top, bottom))


class HausdorffResponse(WindowResponse):
    """For a match rule that the kernel does not have."""

    def bands(self) -> list[tuple[int, int]]:
        return cut(self.image.height, max(hausdorff_scan.BAND_PIXELS // self.image.width, 8), self.threads)

    def band_patterns(self, top: int, bottom: int) -> NDArray[np.uint8]:
        return hausdorff_scan.scan_patterns(self.windows(top, bottom), self.front_end.cover)

    def windows(self, top: int, bottom: int) -> hausdorff_scan.Windows:
        return hausdorff_scan.read_windows(self.image, self.calibration, top, bottom)

    def _scan_ridges(self, top: int, bottom: int) -> NDArray[np.uint8]:
        return hausdorff_scan.scan_ridges(self.windows(top, bottom), self.front_end.cover)
