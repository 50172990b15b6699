"""Choosing the denoising and the thresholds, from the picture alone."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.compiled import kernel, step
from bpr_edge.options import DetectOptions

from . import survey
from .picture import Picture
from .smoothing import Denoising
from .summary import TINY, Summary, summarise
from .survey import Cells
from .tuning import Tuning

# Thresholds at sensitivity 0 are this many times those at 1.
SENSITIVITY_SPAN = 16.0
FINEST_SCALE = 1.0
COARSEST_AUTOMATIC_SCALE = 5.0
# A scale this near the finest is not worth a second survey.
_WORTH_SMOOTHING = 1.12
# Gaussian noise puts about .06 of its energy in lone pixels; photographs less.
_SPECKLED = 0.08
# Speck densities at which ranks 3 and 4 take over: about 4% and 10% of salt and pepper.
_DENSE_SPECKS = (0.012, 0.022)
# A window's contrast at a sharp step of one level, and on a ramp whose central difference is one level.
_STEP_CONTRAST, _RAMP_CONTRAST = 0.8, math.sqrt(6) / 2
# Steps of one 8-bit level are banding, once a picture has enough levels to be a gradient.
_BANDING_LEVELS, _BANDING_FLOOR = 3.5, 1.5
_RAMP_FLOOR = 1.2
# float32 rounding, as a share of the picture's span.
_ROUNDING = 2e-5


class Levels(NamedTuple):
    """Everything that the scan needs to know about one picture."""

    denoising: Denoising
    # (2, rows, columns) on the coarse grid: the contrast gate under which a window is flat, and the threshold.
    thresholds: NDArray[np.float32]
    page: float  # From 0 for a picture to 1 for marks on a plain ground.
    summary: Summary


def estimate_levels(picture: Picture, options: DetectOptions, threads: int, tuning: Tuning) -> Levels:
    """Survey the picture, again after any denoising that it turns out to need, and set the thresholds."""
    cells, summary, rank = _survey_without_specks(picture, threads)
    sigma = options.scale or _automatic_scale(summary, tuning)
    denoising = Denoising(sigma, max(round(0.7 * sigma), 1), rank)
    floor = max(
        tuning.noise_floor * summary.noise * _noise_gain(denoising),
        _banding(picture, summary),
        _ROUNDING * summary.span,
        TINY,
    )
    page = _page_likeness(summary, tuning)
    if sigma >= _WORTH_SMOOTHING:
        # The survey is always one pixel's worth of smoothing sharper than the scan, as at the finest scale.
        cells = survey.survey(picture, denoising._replace(sigma=math.sqrt(sigma**2 - 1)), threads)
        summary = summarise(cells)
        page = max(page, _page_likeness(summary, tuning))

    def mixed(for_picture: float, for_page: float) -> float:
        return for_picture + page * (for_page - for_picture)

    strictness = SENSITIVITY_SPAN ** (0.5 - options.sensitivity)
    unit = summary.contrast + TINY
    factor = (
        strictness
        * unit
        * math.exp(mixed(tuning.picture_bias, tuning.page_bias))
        * (summary.activity / unit + TINY) ** mixed(tuning.picture_mean, tuning.page_mean)
        * sigma ** mixed(tuning.picture_smoothing, tuning.page_smoothing)
    )
    exponents = (
        mixed(tuning.picture_cell, tuning.page_cell),
        mixed(tuning.picture_around, tuning.page_around),
        mixed(tuning.picture_peak, tuning.page_peak),
        mixed(tuning.picture_ramp, tuning.page_ramp),
    )
    faint = (
        strictness * (1 - page) * tuning.faint_picture,
        strictness * page * tuning.faint_page * summary.grain,
    )
    calm = 0.05 * summary.activity + TINY
    thresholds = _thresholds(cells, factor, unit, calm, exponents, faint, floor, round((sigma / 2) ** 2))
    return Levels(denoising, thresholds, page, summary)


def _survey_without_specks(picture: Picture, threads: int) -> tuple[Cells, Summary, int]:
    cells = survey.survey(picture, Denoising(), threads)
    summary = summarise(cells)
    if summary.specks < _SPECKLED:
        return cells, summary, 0
    rank = 2 + sum(summary.speck_density > density for density in _DENSE_SPECKS)
    cells = survey.survey(picture, Denoising(speck_rank=rank), threads)
    return cells, summarise(cells), rank


def _automatic_scale(summary: Summary, tuning: Tuning) -> float:
    page = _page_likeness(summary, tuning)
    growth = tuning.noise_growth + page * (tuning.page_noise_growth - tuning.noise_growth)
    for_noise = growth * max(summary.noise / (summary.contrast + TINY) - tuning.noise_onset, 0)
    for_blur = tuning.blur_growth * max(summary.blur - tuning.blur_onset, 0)
    sigma = min(FINEST_SCALE + max(for_noise, for_blur), COARSEST_AUTOMATIC_SCALE)
    return sigma if sigma >= _WORTH_SMOOTHING else FINEST_SCALE


def _page_likeness(summary: Summary, tuning: Tuning) -> float:
    evidence = summary.polarity - tuning.page_polarity + tuning.page_detail * max(summary.detail, -2)
    return 0.5 + 0.5 * math.tanh(evidence / (2 * tuning.page_softness))


def _noise_gain(denoising: Denoising) -> float:
    """The contrast, along one direction, that white noise of deviation 1 keeps in a window."""
    sigma, spacing, _ = denoising
    return min(math.sqrt(6 / (8 * math.pi)) * spacing / (sigma**2 + 0.45 * spacing**2), 1)


def _banding(picture: Picture, summary: Summary) -> float:
    level = picture.values.level
    return _BANDING_FLOOR * _STEP_CONTRAST * level if summary.span > _BANDING_LEVELS * level else 0


@kernel
def _thresholds(
    cells: Cells,
    factor: float,
    unit: float,
    calm: float,
    exponents: tuple[float, float, float, float],
    faint: tuple[float, float],
    floor: float,
    widenings: int,
) -> NDArray[np.float32]:
    """The gate and the threshold of each cell. `calm` keeps an empty cell's from falling to zero."""
    _, rows, columns = cells.shape
    near = np.empty((4, rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            data, activity = cells[survey.DATA, row, column], cells[survey.ACTIVITY, row, column]
            energy, ramp = cells[survey.ENERGY, row, column], cells[survey.RAMP, row, column]
            # Shading slopes at every pixel of a cell, and an edge at only a few.
            even = min(activity * activity / (0.6 * energy + TINY), 1.0)
            near[0, row, column], near[1, row, column] = data, data * activity
            near[2, row, column], near[3, row, column] = data * energy, data * ramp * even * even
    for _ in range(widenings):
        near = _widened(near)
    around = _widened(near[:3])
    thresholds = np.empty((2, rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            # Where a cell is all missing, its neighbours speak for it.
            data, data_around = near[0, row, column] + 1e-3, around[0, row, column] + TINY
            activity_around = around[1, row, column] / data_around + calm
            activity = (near[1, row, column] + 1e-3 * activity_around) / data
            peak = (around[2, row, column] / data_around + calm * calm) / activity_around
            ramp = cells[survey.RAMP, row, column]
            power = (
                exponents[0] * math.log(np.float32((activity + calm) / unit))
                + exponents[1] * math.log(np.float32(activity_around / unit))
                + exponents[2] * math.log(np.float32(peak / unit))
                + exponents[3] * math.log(np.float32((ramp + calm) / unit))
            )
            lowest = floor + _RAMP_FLOOR * _RAMP_CONTRAST * near[3, row, column] / data
            threshold = max(factor * math.exp(np.float32(power)), lowest)
            thresholds[0, row, column] = min(max(faint[0] * activity + faint[1], lowest), threshold)
            thresholds[1, row, column] = threshold
    return thresholds


@step
def _widened(grids: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each grid smoothed by (1 2 1) / 4 in both directions."""
    count, rows, columns = grids.shape
    widened = np.empty((count, rows, columns), np.float32)
    line = np.empty(columns + 2, np.float32)
    for index in range(count):
        for row in range(rows):
            above, below = max(row - 1, 0), min(row + 1, rows - 1)
            for column in range(columns):
                own = grids[index, row, column]
                line[column + 1] = (grids[index, above, column] + grids[index, below, column]) + (own + own)
            line[0], line[columns + 1] = line[1], line[columns]
            for column in range(columns):
                own = line[column + 1]
                widened[index, row, column] = ((line[column] + line[column + 2]) + (own + own)) / np.float32(
                    16
                )
    return widened
