"""What a survey says about the image as a whole: its noise, blur, contrast and kind."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import kernel, step

from . import cell_statistics
from .cell_statistics import Cells

# Of white noise with standard deviation 1: the mean twist, the bend energy, and the energy.
_NOISE_TWIST, _NOISE_BEND, _NOISE_ENERGY = 6 * math.sqrt(2 / math.pi), 20.0, 6.55
# Noise twists every pixel of a cell (mean² / mean square is .64); the corners of clean shapes twist only a
# few.
_DENSE_TWIST = 0.5
# It also slopes every way, unlike stripes or hatching.
_ISOTROPIC = 0.3
# The calmest part of an image shows its noise. A larger share would take in texture.
_CALM_SHARE = 0.25
# No cell counts for more than this many typical ones, so a highlight or a hot spot cannot set the thresholds.
_TRUSTED = 24.0
# Histograms are indexed by the leading bits of a float32: 32 bins an octave, from 2^-24 to 2^12.
_BIN_SHIFT, _FIRST_BIN, _BINS = 18, (127 - 24) * 32, 36 * 32
TINY = 1e-12


class ImageStatistics(NamedTuple):
    """All but the ratios are in the image's own levels."""

    span: float  # From the darkest pixel to the brightest.
    noise: float  # A standard deviation.
    grain: float  # The activity of calm cells.
    calm: float  # The root of their energy, whatever causes it.
    energy: float  # The mean over the examined cells.
    activity: float  # The mean over all cells.
    contrast: float  # The activity at a typical strong edge.
    blur: float  # About the σ of the strong edges' profile, in samples.
    specks: float  # The share of all energy that lone pixels hold.
    speck_density: float  # Their energy for each pixel, as a share of the span's.
    flatness: float  # The share of level pixels in the busy cells.
    polarity: float  # 1 if all marks are darker than their ground, or all brighter; 0 if as many are of each.
    detail: float  # The share of all variation that lies within cells rather than between them.


def summarise(cells: Cells) -> ImageStatistics:
    return ImageStatistics(*_summarise(cells.reshape(len(cells), -1), np.zeros((4, _BINS), np.float32)))


@kernel
def _summarise(cells: Cells, histograms: NDArray[np.float32]) -> tuple:
    data = busy_data = examined = specks = level = examined_activity = examined_energy = 0.0
    highest, lowest = np.float32(-np.inf), np.float32(np.inf)
    for cell in range(cells.shape[1]):
        weight, activity = cells[cell_statistics.DATA, cell], cells[cell_statistics.ACTIVITY, cell]
        data += weight
        highest, lowest = (
            max(highest, cells[cell_statistics.HIGHEST, cell]),
            min(lowest, cells[cell_statistics.LOWEST, cell]),
        )
        if activity > 0:
            histograms[2, _bin(activity)] += weight
            busy_data += weight
        weight = cells[cell_statistics.EXAMINED, cell]
        if weight:
            twist = cells[cell_statistics.TWIST, cell]
            dense = min(
                twist * twist / (_DENSE_TWIST * cells[cell_statistics.TWIST_ENERGY, cell] + TINY), 1.0
            )
            isotropic = min(cells[cell_statistics.ISOTROPY, cell] / _ISOTROPIC, 1.0)
            histograms[3, _bin(math.sqrt(cells[cell_statistics.ENERGY, cell]))] += weight
            ramp = abs(cells[cell_statistics.MEAN_DX, cell]) + abs(cells[cell_statistics.MEAN_DY, cell])
            histograms[0, _bin(isotropic * dense * dense * twist / _NOISE_TWIST)] += weight
            histograms[1, _bin(isotropic * dense * (activity - ramp))] += weight
            examined += weight
            examined_activity += weight * activity
            level += weight * activity * cells[cell_statistics.LEVEL_SHARE, cell]
            specks += weight * cells[cell_statistics.IMPULSE_ENERGY, cell]
            examined_energy += weight * cells[cell_statistics.ENERGY, cell]
    span = max(float(highest - lowest), 0.0)
    noise, grain = (
        _quantile(histograms[0], _CALM_SHARE * examined),
        _quantile(histograms[1], _CALM_SHARE * examined),
    )
    limit = _TRUSTED * _quantile(histograms[2], 0.75 * busy_data)

    activity_sum = energy_sum = peaks = bends = slopes = skew = skew_size = variance = ramps = 0.0
    for cell in range(cells.shape[1]):
        activity, energy = cells[cell_statistics.ACTIVITY, cell], cells[cell_statistics.ENERGY, cell]
        inverse = 1 / (activity + TINY)
        trust = min(limit * inverse, 1.0)
        weight = cells[cell_statistics.DATA, cell] * trust * trust
        activity_sum += cells[cell_statistics.DATA, cell] * trust * activity
        energy_sum += weight * energy
        peaks += weight * energy * trust * energy * inverse
        lean = (
            weight
            * cells[cell_statistics.SKEW, cell]
            / (math.sqrt(cells[cell_statistics.VARIANCE, cell]) + 0.01 * span + TINY)
        )
        skew += lean
        skew_size += abs(lean)
        variance += weight * cells[cell_statistics.VARIANCE, cell]
        ramps += weight * (
            cells[cell_statistics.MEAN_DX, cell] ** 2 + cells[cell_statistics.MEAN_DY, cell] ** 2
        )
        if cells[cell_statistics.EXAMINED, cell]:
            signal = max(energy - _NOISE_ENERGY * noise * noise, 0.0)
            emphasis = weight * trust * trust * signal
            bends += emphasis * (cells[cell_statistics.BEND_ENERGY, cell] - _NOISE_BEND * noise * noise)
            slopes += emphasis * signal
    return (
        span,
        noise,
        grain,
        _quantile(histograms[3], _CALM_SHARE * examined),
        examined_energy / (examined + TINY),
        activity_sum / (data + TINY),
        peaks / (energy_sum + TINY),
        # A step blurred by σ has about 1 / (12 σ²) as much bend energy as energy.
        math.sqrt(slopes / (12 * max(bends, slopes / 1000) + TINY)),
        4 * specks / (examined_energy + TINY),
        specks / (examined * span * span + TINY),
        level / (examined_activity + TINY),
        abs(skew) / (skew_size + TINY),
        1 - 16 * ramps / (variance + TINY),
    )


@step
def _bin(value: float) -> int:
    return min(max(int(np.float32(value).view(np.int32) >> _BIN_SHIFT) - _FIRST_BIN, 0), _BINS - 1)


@step
def _quantile(histogram: NDArray[np.float32], rank: float) -> float:
    """The value with `rank` weight below it. The first bin stands for zero."""
    for index in range(_BINS):
        if histogram[index] > rank:
            bits = np.int32((_FIRST_BIN + index + rank / histogram[index]) * 2**_BIN_SHIFT)
            return np.float64(bits.view(np.float32)) if index else 0.0
        rank -= histogram[index]
    return 0.0
