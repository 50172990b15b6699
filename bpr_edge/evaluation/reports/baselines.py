"""OpenCV's Sobel and Canny, with thresholds taken from the image unless the user gives them."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.filters import threshold_otsu

from bpr_edge.files.viewing.display import for_display
from bpr_edge.options import CompareOptions

# Multiples of Otsu's level of the gradient with the best mean F at the default blur: benchmarks/baselines.py.
SOBEL_OTSUS, CANNY_OTSUS = 1.0, 1.25
CANNY_LOW_TO_HIGH = 0.5
# A step of one level has a slope of 4. Less is rounding, which Otsu's rule would split like anything else.
LEAST_THRESHOLD = 4.0


class Baseline(NamedTuple):
    """A detector set up for one image. ``detect(factor)`` multiplies its thresholds by the factor."""

    name: str
    settings: str
    detect: Callable[[float], NDArray[np.bool_]]


def as_bytes(image: NDArray) -> NDArray[np.uint8]:
    """An image in the 8 bits that ``cv2.Canny`` needs. Any other depth is stretched to fill them."""
    if image.dtype.kind == "f" and (known := np.isfinite(image)).any() and not known.all():
        image = np.where(known, image, np.median(image[known]))  # Black would ring each hole with an edge.
    return np.ascontiguousarray(for_display(image))


def as_grey(image: NDArray) -> NDArray[np.uint8]:
    """The same in grey."""
    image = as_bytes(image)
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image, np.uint8)


def sobel(grey: NDArray[np.uint8], options: CompareOptions) -> Baseline:
    """The length of the Sobel gradient, over a threshold."""
    sigma = options.blur
    level = options.sobel_threshold or _automatic(grey, sigma, SOBEL_OTSUS)
    return Baseline(
        "Sobel", f"blur {sigma:g}, threshold {level:.0f}", lambda factor: _slope(grey, sigma) > level * factor
    )


def canny(grey: NDArray[np.uint8], options: CompareOptions) -> Baseline:
    """``cv2.Canny`` with the true gradient length. Where one threshold is given, the other follows it."""
    sigma = options.blur
    high = (
        options.canny_high
        or (options.canny_low or 0) / CANNY_LOW_TO_HIGH
        or _automatic(grey, sigma, CANNY_OTSUS)
    )
    low = options.canny_low or high * CANNY_LOW_TO_HIGH
    return Baseline(
        "Canny",
        f"blur {sigma:g}, thresholds {low:.0f} and {high:.0f}",
        lambda factor: cv2.Canny(_blurred(grey, sigma), low * factor, high * factor, L2gradient=True) > 0,
    )


def on_any(bands: list[Baseline]) -> Baseline:
    """One method set up for each band of an image, as one that finds what any of them does."""
    name, settings, _ = bands[0]
    if len(bands) > 1:
        settings += f" in the first of {len(bands)} bands"
    return Baseline(
        name, settings, lambda factor: reduce(np.logical_or, (band.detect(factor) for band in bands))
    )


def _blurred(grey: NDArray[np.uint8], sigma: float) -> NDArray:
    return cv2.GaussianBlur(grey, (0, 0), sigma) if sigma else grey


def _slope(grey: NDArray[np.uint8], sigma: float) -> NDArray:
    smooth = _blurred(grey, sigma)
    return cv2.magnitude(cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1))


def _automatic(grey: NDArray[np.uint8], sigma: float, otsus: float) -> float:
    return max(otsus * float(threshold_otsu(_slope(grey, sigma))), LEAST_THRESHOLD)
