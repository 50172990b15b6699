"""The smoothing and the threshold that suit an image's strokes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.basic.calibration import USUAL_SCALE, calibrate
from bpr_edge.detection.basic.context.image_statistics import CONTRAST, NOISE
from bpr_edge.detection.basic.weights import basic_weights
from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.stages.smoothing import Denoising
from bpr_edge.options import DetectOptions

from .depth import Lighting

DEPTH_BINS, DEEPEST = 2048, 2.0


class LineTuning(NamedTuple):
    """Tuned for F against the skeleton of the ink, on scans and on drawn strokes with noise."""

    least_scale: float = 0.58
    noise_growth: float = 9.0  # The scale's growth with noise, relative to the edges' contrast.
    # The threshold of depth: this share of Otsu's level, but between two multiples of the ground's roughness.
    otsu: float = 0.7
    least_roughs: float = 2.0
    most_roughs: float = 10.0
    faintest: float = 0.03  # Added to the upper limit, for a ground that is perfectly smooth.
    noise_floor: float = 2.5  # No threshold is lower than this many deviations of noise.
    # A stroke's body is deeper than this share of the threshold, and than this share of the deepest nearby.
    body: float = 0.65
    flank: float = 0.6
    # A recognised pixel votes its depth, in thresholds, and a rejected one nothing. Each costs this much.
    cost: float = 0.78
    quorum: float = 4.0
    most_votes: float = 2.5  # So that a speck, however black, falls short of the quorum.
    membership: float = 0.45  # How much of a vote is weighed by the membership.


def measure_lighting(
    image: SourceImage, bands: list[tuple[int, int]], options: DetectOptions, threads: int, tuning: LineTuning
) -> Lighting:
    found = calibrate(image, USUAL_SCALE, basic_weights().choices, threads)
    contrast, noise = found.statistics[[CONTRAST, NOISE]].tolist()
    sigma = options.scale or min(
        tuning.least_scale + tuning.noise_growth * max(noise / contrast - 0.03, 0), 2
    )
    noise *= min(1 / (2 * np.sqrt(np.pi) * sigma), 1)
    black = -max(float(image.values.offset) * image.values.gain, 0)
    brightest = max(float(np.fmax.reduce(image.rows(*band), axis=None, initial=0)) for band in bands)
    return Lighting(
        Denoising(sigma, 1, found.denoising.impulse_rank), noise, black, max(brightest - black, 1e-6)
    )


def depth_threshold(histogram: NDArray[np.intp], tuning: LineTuning) -> float:
    """The depth from which a pixel may be a stroke's."""
    depths = (np.arange(DEPTH_BINS) + 0.5) * DEEPEST / DEPTH_BINS
    counts, sums = np.cumsum(histogram, dtype=float), np.cumsum(histogram * depths)
    between = (sums[-1] * counts - sums * counts[-1]) ** 2 / (counts * (counts[-1] - counts) + 1)
    # Where nothing lies between ground and ink, every level there splits them equally well.
    otsu = depths[between >= 0.999 * between.max()].mean()
    rough = depths[np.searchsorted(counts, 0.5 * counts[-1])]
    upper = tuning.most_roughs * rough + tuning.faintest
    return float(max(min(tuning.otsu * otsu, upper), tuning.least_roughs * rough, 0.012))
