"""Moving chain pixels to where the curve really runs, band by band."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.response import EdgeResponse
from bpr_edge.detection.stages.hysteresis import THRESHOLD
from bpr_edge.detection.stages.planes import smoothed_planes
from bpr_edge.detection.stages.smoothing import Denoising
from bpr_edge.kernels.bands import share

from .middles import REACH, place_in_middles
from .subpixel import place_on_edges

BAND_PIXELS = 2**17  # A band's planes then stay in the processor's second-level cache.
LEAST_SMOOTHING = 1.0  # With less, second differences feel the pixel grid.
# The rest were tuned for the diameter of blurred, noisy discs.
# Second differences suffer more from noise than the detector's first ones: this much more of what it added.
NOISE_MARGIN = 0.7
# Noise moves an edge least under smoothing about as wide as the edge.
MATCHED_SMOOTHING, MOST_MATCHED_SMOOTHING, WORTH_SMOOTHING = 0.9, 5.0, 1.15
TRIAL_BANDS, TRIALS = 2, 3


def strength_of(ridges: NDArray[np.uint8], pixels: NDArray[np.integer]) -> NDArray[np.float32]:
    heights = ridges.take(pixels[:, 0] * np.intp(ridges.shape[1]) + pixels[:, 1]).astype(np.float32)
    return heights / (heights + THRESHOLD)


def place(
    response: EdgeResponse, pixels: NDArray[np.int32]
) -> tuple[NDArray[np.float64], NDArray[np.float32], float]:
    """The true point for each pixel, the slope of brightness there, and the σ of the edges' blur.

    That includes the smoothing, which follows the response's scale and grows if a trial on the busiest bands
    finds the edges blurred.
    """
    image, on_lines = response.image, response.finds_lines
    sigma = max(response.scale, LEAST_SMOOTHING)
    sigma += min(NOISE_MARGIN * (sigma - LEAST_SMOOTHING), 1)
    rows = max(BAND_PIXELS // image.width, round(64 * sigma), image.height // 2**15 + 1)
    band_of = (pixels[:, 0] // rows).astype(np.uint16)  # NumPy sorts 16-bit numbers in linear time.
    by_band, counts = np.argsort(band_of, kind="stable"), np.bincount(band_of)
    stops = counts.cumsum()
    points, slopes = np.empty(pixels.shape), np.empty(pixels.shape, np.float32)

    def place_bands(bands: Sequence[int], sigma: float) -> list[NDArray[np.float32]]:
        rule, reach = (place_in_middles, REACH) if on_lines else (place_on_edges, math.ceil(sigma) + 1)

        def place_band(band: int) -> NDArray[np.float32]:
            top, bottom = max(band * rows - reach - 1, 0), min((band + 1) * rows + reach + 1, image.height)
            smooth = smoothed_planes(image, Denoising(sigma, impulse_rank=response.impulse_rank), top, bottom)
            return rule(
                smooth, top, pixels, by_band[stops[band] - counts[band] : stops[band]], reach, points, slopes
            )

        return share(place_band, bands, response.threads) if bands else []

    bands = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
    variance = 0.0
    for trial in range(TRIALS if bands else 0):
        variance = float(np.median(np.concatenate(place_bands(bands[:TRIAL_BANDS], sigma))))
        matched = min(MATCHED_SMOOTHING * math.sqrt(max(variance - sigma**2, 0)), MOST_MATCHED_SMOOTHING)
        if matched < WORTH_SMOOTHING * sigma or trial == TRIALS - 1:
            break
        sigma = round(matched, 2)
    place_bands(bands[TRIAL_BANDS:], sigma)
    return points, slopes, max(math.sqrt(variance), sigma)
