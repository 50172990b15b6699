"""Choosing the denoising and the thresholds, from the picture alone."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.options import DetectOptions

from .grid import CELL
from .linking import THRESHOLD, Tier
from .picture import Picture
from .smoothing import Denoising
from .summary import TINY, Summary, summarise
from .survey import Survey, survey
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
# Speck densities at which ranks 3 and 4 take over: about 4% and 10% of salt and pepper.
_DENSE_SPECKS = (0.012, 0.022)
# A window's contrast at a sharp step of one level.
_STEP_CONTRAST = 0.8
# Banding and blocks stay out under a floor of this many of their steps.
_ABOVE_ARTEFACT = 1.5
# A picture whose whole span is fewer steps than this is no gradient, and its steps are its edges.
_GRADIENT_STEPS = 3.5
# In pixels at scale 1. The ring around a 3×3 speck is shorter.
_SHORTEST_CHAIN = 14
# float32 rounding, as a share of the picture's span.
_ROUNDING = 2e-5


class Levels(NamedTuple):
    """Everything that scanning and linking need to know about one picture."""

    denoising: Denoising
    gains: NDArray[np.float32]  # On the coarse grid: what turns a window's contrast into a ridge's value.
    tier: Tier
    page: float  # From 0 for a picture to 1 for marks on a plain ground.
    summary: Summary


def estimate_levels(picture: Picture, options: DetectOptions, threads: int, tuning: Tuning) -> Levels:
    """Survey the picture, again after any denoising that it turns out to need, and set the thresholds."""
    found, summary, rank = _survey_without_specks(picture, threads)
    page = _page_likeness(summary, tuning)
    regime = tuning.mixed(page)
    sigma = options.scale or _automatic_scale(summary, regime)
    denoising = Denoising(sigma, max(round(0.7 * sigma), 1), rank)
    floor = max(
        regime.noise_floor * summary.noise * _noise_gain(denoising),
        _artefact_floor(picture.values.level, found.block_step, summary.span),
        _ROUNDING * summary.span,
        TINY,
    )
    if sigma >= _WORTH_SMOOTHING:
        # The survey is always one pixel's worth of smoothing sharper than the scan, as at the finest scale.
        found = survey(picture, denoising._replace(sigma=math.sqrt(sigma**2 - 1)), threads)
        summary = summarise(found.cells)
        page = max(page, _page_likeness(summary, tuning))
        regime = tuning.mixed(page)
    strictness = SENSITIVITY_SPAN ** (0.5 - options.sensitivity)
    gains = cell_gains(found.cells, _rule(summary, regime, strictness, sigma, floor), round((sigma / 2) ** 2))
    return Levels(denoising, gains, _tier(picture, regime, sigma), page, summary)


def _survey_without_specks(picture: Picture, threads: int) -> tuple[Survey, Summary, int]:
    found = survey(picture, Denoising(), threads)
    summary = summarise(found.cells)
    if summary.specks < _SPECKLED:
        return found, summary, 0
    rank = 2 + sum(summary.speck_density > density for density in _DENSE_SPECKS)
    found = survey(picture, Denoising(speck_rank=rank), threads)
    return found, summarise(found.cells), rank


def _page_likeness(summary: Summary, tuning: Tuning) -> float:
    evidence = (
        summary.polarity
        - tuning.page_polarity
        + tuning.page_detail * max(summary.detail, -2)
        - tuning.page_grain * summary.grain / (summary.contrast + TINY)
    )
    return 0.5 + 0.5 * math.tanh(evidence / (2 * tuning.page_softness))


def _automatic_scale(summary: Summary, regime: Regime) -> float:
    contrast = summary.contrast + TINY
    growth = max(
        regime.noise_growth * (summary.noise / contrast - regime.noise_onset),
        regime.grain_growth * (summary.grain / contrast - regime.grain_onset),
        regime.blur_growth * (summary.blur - regime.blur_onset),
    )
    sigma = min(FINEST_SCALE + growth, COARSEST_AUTOMATIC_SCALE)
    return sigma if sigma >= _WORTH_SMOOTHING else FINEST_SCALE


def _noise_gain(denoising: Denoising) -> float:
    """The contrast, along one direction, that white noise of deviation 1 keeps in a window."""
    sigma, spacing, _ = denoising
    return min(math.sqrt(6 / (8 * math.pi)) * spacing / (sigma**2 + 0.45 * spacing**2), 1)


def _artefact_floor(level: float, block_step: float, span: float) -> float:
    """What keeps out the steps that storage adds to a gradient: 8-bit banding, and JPEG's blocks."""
    steps = [step for step in (level, level * block_step) if span > _GRADIENT_STEPS * step]
    return _ABOVE_ARTEFACT * _STEP_CONTRAST * max(steps, default=0)


def _rule(summary: Summary, regime: Regime, strictness: float, sigma: float, floor: float) -> Rule:
    unit = summary.contrast + TINY
    busy = summary.activity / unit + TINY
    # Blur lowers the activity of texture more than the contrast of outlines.
    softness = min(max(summary.blur, 0.25), 3)
    factor = math.exp(regime.bias) * busy**regime.mean * sigma**regime.smoothing * softness**regime.blur
    return Rule(
        factor=strictness * factor * unit,
        unit=unit,
        exponents=(regime.cell, regime.around, regime.peak),
        calm=regime.calm * summary.activity + TINY,
        grain=summary.grain,
        clear=strictness * regime.clear_ceiling,
        plain=strictness * regime.plain_ceiling,
        floor=floor,
    )


def _tier(picture: Picture, regime: Regime, sigma: float) -> Tier:
    # A chain across a very narrow picture cannot be long.
    room = min(picture.height / CELL, picture.width / CELL, 1)
    cost, quorum = (
        round(regime.cost * THRESHOLD),
        round(regime.quorum * room * sigma**regime.quorum_growth * THRESHOLD),
    )
    # No pixel votes so much that the ring around a speck of dust could pass, however dark the speck.
    return Tier(
        THRESHOLD, min(cost + math.ceil(quorum / (_SHORTEST_CHAIN * room * sigma)), 255), cost, quorum
    )
