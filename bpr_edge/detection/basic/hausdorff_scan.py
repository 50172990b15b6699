"""The scan in plain NumPy, for the Hausdorff match rule. It is some hundred times slower than the kernel."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.stages.hysteresis import THRESHOLD
from bpr_edge.detection.stages.nms import suppress_non_maxima
from bpr_edge.detection.stages.planes import smoothed_planes
from bpr_edge.recognition.cover import Cover
from bpr_edge.recognition.patterns import FLAT, REJECTED, shape_and_contrast

from .calibration import Calibration
from .grid import axis
from .window_cover import direction
from .window_scan import TIE_BREAK

# Each window is compared point by point, so a band is kept small.
BAND_PIXELS = 2**15


class Windows(NamedTuple):
    """The window at each pixel of some rows and of one more row on each side."""

    shapes: NDArray[np.float64]
    contrasts: NDArray[np.float64]
    middles: NDArray[np.float32]
    gains: NDArray[np.float32]


def read_windows(image: SourceImage, levels: Calibration, top: int, bottom: int) -> Windows:
    spacing = levels.denoising.spacing
    planes = smoothed_planes(image, levels.denoising, top - 1 - spacing, bottom + 1 + spacing)
    planes = np.pad(planes, ((0, 0), (0, 0), (spacing, spacing)), mode="symmetric")
    windows = sliding_window_view(planes, (2 * spacing + 1,) * 2, axis=(1, 2))[..., ::spacing, ::spacing]
    shapes, contrasts = shape_and_contrast(windows)
    busiest = (contrasts.argmax(axis=0), *np.indices(contrasts.shape[1:]))
    gains = _spread(levels.gains, image.height, np.arange(top - 1, bottom + 1).clip(0, image.height - 1))
    gains = _spread(gains.T, image.width, np.arange(image.width)).T
    return Windows(shapes[busiest], contrasts[busiest], windows[..., 1, 1][busiest], gains)


def scan_ridges(windows: Windows, cover: Cover) -> NDArray[np.uint8]:
    sphere = _spheres(windows, cover)
    dots = windows.shapes @ cover.centres.T * windows.contrasts[..., None]
    projections = np.where(sphere < 0, 0, np.take_along_axis(dots, sphere[..., None], axis=2)[..., 0])
    directions = np.array([direction(centre) for centre in cover.centres])[sphere]
    return thinned(windows, dots.max(axis=2), projections, directions)


def thinned(
    windows: Windows,
    heights: NDArray[np.float64],
    projections: NDArray[np.float64],
    directions: NDArray[np.int64],
) -> NDArray[np.uint8]:
    """The ridge map of the rows that were asked for."""
    heights = np.nan_to_num(heights - TIE_BREAK * windows.middles, nan=np.inf)
    values = projections * windows.gains
    is_ridge = suppress_non_maxima(heights, directions) & (values >= THRESHOLD)
    return np.where(is_ridge, np.minimum(values, 255), 0).astype(np.uint8)[1:-1]


def scan_patterns(windows: Windows, cover: Cover) -> NDArray[np.uint8]:
    sphere = _spheres(windows, cover)
    labels = np.where(sphere < 0, REJECTED, cover.labels[sphere])
    return np.where(windows.contrasts * windows.gains < THRESHOLD, FLAT, labels).astype(np.uint8)[1:-1]


def _spheres(windows: Windows, cover: Cover) -> NDArray[np.intp]:
    """The sphere that takes each window, or -1 for one that is flat or rejected."""
    sphere = np.full(windows.contrasts.shape, -1)
    shaped = windows.contrasts * windows.gains >= THRESHOLD
    sphere[shaped] = cover.recognise(windows.shapes[shaped])[0]
    return sphere


def _spread(cells: NDArray[np.float32], length: int, pixels: NDArray[np.intp]) -> NDArray[np.float32]:
    before, way = axis(length).cell_before[pixels], axis(length).way_to_next[pixels, None]
    return cells[before] + way * (cells[before + 1] - cells[before])
