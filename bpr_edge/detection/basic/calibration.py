"""Choosing the denoising and the thresholds, from the image alone."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.stages.hysteresis import THRESHOLD, Hysteresis
from bpr_edge.detection.stages.smoothing import Denoising
from bpr_edge.options import DetectOptions

from .cell_statistics import CellStatistics, measure_cells
from .grid import CELL
from .image_statistics import TINY, ImageStatistics, summarise
from .ink import ink_factors
from .thresholds import Rule, cell_gains
from .tuning import Regime, Tuning

# Thresholds at sensitivity 0 are this many times those at 1.
SENSITIVITY_SPAN = 16.0
FINEST_SCALE = 1.0
COARSEST_AUTOMATIC_SCALE = 5.0
# A scale this near the finest is not worth a second survey.
_WORTH_SMOOTHING = 1.12
# Gaussian noise puts about .06 of its energy in lone pixels; photographs less.
_SPECKLED = 0.08
# Specks must have this many times the energy of what else the calm cells hold.
_SPECKS_OUTWEIGH = 4.0
# Speck densities at which ranks 3 and 4 take over: about 4% and 10% of salt and pepper.
_DENSE_SPECKS = (0.012, 0.022)
# A window's contrast at a sharp step of one level.
_STEP_CONTRAST = 0.8
# Banding and blocks stay out under a floor of this many of their steps.
_ABOVE_ARTEFACT = 1.5
# An image whose whole span is fewer steps than this is no gradient, and its steps are its edges.
_GRADIENT_STEPS = 3.5
# No chain is shorter than this many pixels for each unit of scale above the finest: it would be a speck's
# ring. But junctions cut the edges of a busy image that short, so the rule eases with activity / contrast.
_SPECK_RING, _BUSY_RING, _BUSY = 12, 3, (0.15, 0.25)
# A halftone screen fills even the calmest cells with much of the image's span. Set for periods of 4 to 8
# px.
_SCREEN_ONSET, _SCREEN_GROWTH, _SURELY_SCREENED = 0.13, 11.0, 1.6
_MOST_MIRRORED = 1e8  # Pixels. It allows a side of 1.6 million, or of 240,000 at the coarsest scale.
# After smoothing, the noise floor is at most this many times the slope left in the calm cells.
_ABOVE_CALM = 2.0
_NO_FACTORS = np.empty((0, 0), np.float32)
# The power of the blur by which a window's contrast falls short of the raw slope.
_SHARPNESS_LOSS = 0.6
# Over this range of flatness an image turns into a drawing. That has no texture to keep out, so every
# step above a small share of its contrast is an edge.
_DRAWING, _DRAWING_CEILING = (0.4, 0.6), 0.06
# A blank sheet is faint, even and without direction: these are the ranges, from surely not to surely, of its
# activity in 8-bit levels, its contrast / activity, and its grain / activity. Set on blank parts of scans.
_FAINT, _EVEN, _GRAINY = (14, 9), (2.0, 1.7), (0.35, 0.5)
# Its grain is too soft to pass for noise, and stays out under this many times the slope of its calm cells.
_ABOVE_GRAIN = 1.55
# float32 rounding, as a share of the image's span.
_ROUNDING = 2e-5


class Calibration(NamedTuple):
    """Everything that scanning and linking need to know about one image."""

    denoising: Denoising
    gains: NDArray[np.float32]  # On the coarse grid: what turns a window's contrast into a ridge's value.
    hysteresis: Hysteresis
    blind_border: int  # Mirroring a halftone screen shifts its tone this near the border.
    page: float  # From 0 for an image to 1 for marks on a plain ground.
    statistics: ImageStatistics


def calibrate(image: SourceImage, options: DetectOptions, threads: int, tuning: Tuning) -> Calibration:
    """Measure the image, again after any denoising that it needs, and set the thresholds."""
    _check_proportions(image, options.scale or COARSEST_AUTOMATIC_SCALE)
    found, statistics, rank = _survey_without_specks(image, threads)
    page = _page_likeness(statistics, tuning)
    regime = tuning.mixed(page)
    sigma = options.scale or _automatic_scale(statistics, regime)
    denoising = Denoising(sigma, max(round(0.7 * sigma), 1), rank)
    is_screened = _screen_growth(statistics) > _SURELY_SCREENED and sigma > 2
    noise_floor = regime.noise_floor * statistics.noise * _noise_gain(denoising)
    artefact_floor = max(
        _artefact_floor(image.values.level, found.block_step, statistics.span, rank),
        _ROUNDING * statistics.span,
    )
    if sigma >= _WORTH_SMOOTHING:
        # The survey is always one pixel's worth of smoothing sharper than the scan, as at the finest scale.
        found = measure_cells(image, denoising._replace(sigma=math.sqrt(sigma**2 - 1)), threads)
        statistics = summarise(found.cells)
        # Smoothing blunts the strokes that make a page; the dots of a screen only pass for strokes.
        page = max(0 if is_screened else page, _page_likeness(statistics, tuning))
        regime = tuning.mixed(page)
    # Halftone and dither pass for strong noise, but smoothing leaves far less of them.
    floor = max(min(noise_floor, _ABOVE_CALM * statistics.calm), artefact_floor, TINY)
    strictness = SENSITIVITY_SPAN ** (0.5 - options.sensitivity)
    floor = max(
        floor, strictness * _ABOVE_GRAIN * statistics.calm * _blankness(statistics, image.values.level)
    )
    factors = ink_factors(found.cells, 2 * page - 1) if page > 0.5 and statistics.span else _NO_FACTORS
    rule = _rule(statistics, regime, strictness, sigma, floor)
    gains = cell_gains(found.cells, rule, round((sigma / 2) ** 2), factors)
    return Calibration(
        denoising,
        gains,
        _hysteresis(image, statistics, regime, sigma),
        round(1.5 * sigma) * is_screened,
        page,
        statistics,
    )


def _check_proportions(image: SourceImage, sigma: float) -> None:
    """A thin strip costs as much as the mirror images that its windows reach into."""
    longest = int(_MOST_MIRRORED / (2 * CELL + 6 * sigma))
    if max(image.height, image.width) > longest:
        raise ValueError(
            f"the image is {image.width:,} × {image.height:,}, and at this scale a side may have "
            f"{longest:,} pixels; cut it into pieces"
        )


def _survey_without_specks(image: SourceImage, threads: int) -> tuple[CellStatistics, ImageStatistics, int]:
    found = measure_cells(image, Denoising(), threads)
    statistics = summarise(found.cells)
    if statistics.specks < _SPECKLED:
        return found, statistics, 0
    rank = 2 + sum(statistics.speck_density > density for density in _DENSE_SPECKS)
    cleaned = measure_cells(image, Denoising(impulse_rank=rank), threads)
    after = summarise(cleaned.cells)
    # Dense noise has lone pixels too. Taking only those out would leave clumps that look like shapes.
    worked = (
        statistics.calm**2 > _SPECKS_OUTWEIGH * after.calm**2
        or statistics.specks * statistics.energy > _SPECKS_OUTWEIGH * statistics.calm**2
    )
    return (cleaned, after, rank) if worked else (found, statistics, 0)


def _page_likeness(statistics: ImageStatistics, tuning: Tuning) -> float:
    evidence = (
        statistics.polarity
        - tuning.page_polarity
        + tuning.page_detail * max(statistics.detail, -2)
        - tuning.page_grain * statistics.grain / (statistics.contrast + TINY)
    )
    return 0.5 + 0.5 * math.tanh(evidence / (2 * tuning.page_softness))


def drawing_likeness(statistics: ImageStatistics) -> float:
    return _ramp(statistics.flatness, _DRAWING)


def _blankness(statistics: ImageStatistics, level: float) -> float:
    """From 0 to 1 for an image of nothing but grain, whose thresholds would otherwise sink into it."""
    activity = statistics.activity + TINY
    if statistics.contrast > _EVEN[0] * activity or not level:
        return 0.0
    faint = _ramp(activity / level, _FAINT)
    return faint * _ramp(statistics.contrast / activity, _EVEN) * _ramp(statistics.grain / activity, _GRAINY)


def _ramp(value: float, ends: tuple[float, float]) -> float:
    return min(max((value - ends[0]) / (ends[1] - ends[0]), 0), 1)


def _automatic_scale(statistics: ImageStatistics, regime: Regime) -> float:
    contrast = statistics.contrast + TINY
    growth = max(
        regime.noise_growth * (statistics.noise / contrast - regime.noise_onset),
        _screen_growth(statistics),
        regime.blur_growth * (statistics.blur - regime.blur_onset),
    )
    sigma = min(FINEST_SCALE + growth, COARSEST_AUTOMATIC_SCALE)
    return sigma if sigma >= _WORTH_SMOOTHING else FINEST_SCALE


def _screen_growth(statistics: ImageStatistics) -> float:
    return _SCREEN_GROWTH * (statistics.grain / (statistics.span + TINY) - _SCREEN_ONSET)


def _noise_gain(denoising: Denoising) -> float:
    """The contrast, along one direction, that white noise of deviation 1 keeps in a window."""
    sigma, spacing, _ = denoising
    return min(math.sqrt(6 / (8 * math.pi)) * spacing / (sigma**2 + 0.45 * spacing**2), 1)


def _artefact_floor(level: float, block_step: float, span: float, impulse_rank: int) -> float:
    """What keeps out the steps that storage adds to a gradient: 8-bit banding, and JPEG's blocks."""
    steps = [step for step in (level, level * block_step) if span > _GRADIENT_STEPS * step]
    if impulse_rank and span > level:  # Noise too weak to move most pixels leaves specks of one level.
        steps.append(level)
    return _ABOVE_ARTEFACT * _STEP_CONTRAST * max(steps, default=0)


def _rule(statistics: ImageStatistics, regime: Regime, strictness: float, sigma: float, floor: float) -> Rule:
    # Smoothing takes more from a crisp, thin stroke than from a soft edge.
    unit = statistics.contrast * min(max(statistics.blur, 0.25), 1) ** _SHARPNESS_LOSS + TINY
    busy = statistics.activity / unit + TINY
    softness = min(max(statistics.blur, 0.25), 3)
    factor = math.exp(regime.bias) * busy**regime.mean * sigma**regime.smoothing * softness**regime.blur
    return Rule(
        factor=strictness * factor * unit,
        unit=unit,
        exponents=(regime.cell, regime.around, regime.peak),
        calm=regime.calm * statistics.activity + TINY,
        grain=statistics.grain,
        calm_energy=statistics.calm**2,
        clear=strictness * regime.clear_ceiling,
        plain=strictness * regime.plain_ceiling,
        ceiling=strictness * unit * _DRAWING_CEILING / (drawing_likeness(statistics) + TINY),
        floor=floor,
    )


def _hysteresis(image: SourceImage, statistics: ImageStatistics, regime: Regime, sigma: float) -> Hysteresis:
    # A chain across a very narrow image cannot be long.
    room = min(image.height / CELL, image.width / CELL, 1)
    cost, quorum = (
        round(regime.cost * THRESHOLD),
        round(regime.quorum * room * sigma**regime.quorum_growth * THRESHOLD),
    )
    ring = _SPECK_RING + (_BUSY_RING - _SPECK_RING) * _ramp(
        statistics.activity / (statistics.contrast + TINY), _BUSY
    )
    shortest = max(ring * room * (sigma - FINEST_SCALE), 1)
    return Hysteresis(
        THRESHOLD,
        min(cost + math.ceil(quorum / shortest), 255),
        cost,
        quorum,
        cost - round(regime.worst_vote * THRESHOLD),
    )
