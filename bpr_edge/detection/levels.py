"""Choosing the denoising and the thresholds, from the picture alone."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.options import DetectOptions

from .grid import CELL
from .ink import ink_factors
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
# Specks must have this many times the energy of what else the calm cells hold.
_SPECKS_OUTWEIGH = 4.0
# Speck densities at which ranks 3 and 4 take over: about 4% and 10% of salt and pepper.
_DENSE_SPECKS = (0.012, 0.022)
# A window's contrast at a sharp step of one level.
_STEP_CONTRAST = 0.8
# Banding and blocks stay out under a floor of this many of their steps.
_ABOVE_ARTEFACT = 1.5
# A picture whose whole span is fewer steps than this is no gradient, and its steps are its edges.
_GRADIENT_STEPS = 3.5
# No chain is shorter than this many pixels for each unit of scale above the finest: it would be a speck's
# ring. But junctions cut the edges of a busy picture that short, so the rule eases with activity / contrast.
_SPECK_RING, _BUSY_RING, _BUSY = 12, 3, (0.15, 0.25)
# A halftone screen fills even the calmest cells with much of the picture's span. Set for periods of 4 to 8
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
# float32 rounding, as a share of the picture's span.
_ROUNDING = 2e-5


class Levels(NamedTuple):
    """Everything that scanning and linking need to know about one picture."""

    denoising: Denoising
    gains: NDArray[np.float32]  # On the coarse grid: what turns a window's contrast into a ridge's value.
    tier: Tier
    blind_border: int  # Mirroring a halftone screen shifts its tone this near the border.
    page: float  # From 0 for a picture to 1 for marks on a plain ground.
    summary: Summary


def estimate_levels(picture: Picture, options: DetectOptions, threads: int, tuning: Tuning) -> Levels:
    """Survey the picture, again after any denoising that it turns out to need, and set the thresholds."""
    _check_proportions(picture, options.scale or COARSEST_AUTOMATIC_SCALE)
    found, summary, rank = _survey_without_specks(picture, threads)
    page = _page_likeness(summary, tuning)
    regime = tuning.mixed(page)
    sigma = options.scale or _automatic_scale(summary, regime)
    denoising = Denoising(sigma, max(round(0.7 * sigma), 1), rank)
    is_screened = _screen_growth(summary) > _SURELY_SCREENED and sigma > 2
    noise_floor = regime.noise_floor * summary.noise * _noise_gain(denoising)
    artefact_floor = max(
        _artefact_floor(picture.values.level, found.block_step, summary.span, rank), _ROUNDING * summary.span
    )
    if sigma >= _WORTH_SMOOTHING:
        # The survey is always one pixel's worth of smoothing sharper than the scan, as at the finest scale.
        found = survey(picture, denoising._replace(sigma=math.sqrt(sigma**2 - 1)), threads)
        summary = summarise(found.cells)
        # Smoothing blunts the strokes that make a page; the dots of a screen only pass for strokes.
        page = max(0 if is_screened else page, _page_likeness(summary, tuning))
        regime = tuning.mixed(page)
    # Halftone and dither pass for strong noise, but smoothing leaves far less of them.
    floor = max(min(noise_floor, _ABOVE_CALM * summary.calm), artefact_floor, TINY)
    strictness = SENSITIVITY_SPAN ** (0.5 - options.sensitivity)
    floor = max(floor, strictness * _ABOVE_GRAIN * summary.calm * _blankness(summary, picture.values.level))
    factors = ink_factors(found.cells, 2 * page - 1) if page > 0.5 and summary.span else _NO_FACTORS
    rule = _rule(summary, regime, strictness, sigma, floor)
    gains = cell_gains(found.cells, rule, round((sigma / 2) ** 2), factors)
    return Levels(
        denoising,
        gains,
        _tier(picture, summary, regime, sigma),
        round(1.5 * sigma) * is_screened,
        page,
        summary,
    )


def _check_proportions(picture: Picture, sigma: float) -> None:
    """A thin strip costs as much as the mirror images that its windows reach into."""
    longest = int(_MOST_MIRRORED / (2 * CELL + 6 * sigma))
    if max(picture.height, picture.width) > longest:
        raise ValueError(
            f"the image is {picture.width:,} × {picture.height:,}, and at this scale a side may have "
            f"{longest:,} pixels; cut it into pieces"
        )


def _survey_without_specks(picture: Picture, threads: int) -> tuple[Survey, Summary, int]:
    found = survey(picture, Denoising(), threads)
    summary = summarise(found.cells)
    if summary.specks < _SPECKLED:
        return found, summary, 0
    rank = 2 + sum(summary.speck_density > density for density in _DENSE_SPECKS)
    cleaned = survey(picture, Denoising(speck_rank=rank), threads)
    after = summarise(cleaned.cells)
    # Dense noise has lone pixels too. Taking only those out would leave clumps that look like shapes.
    worked = (
        summary.calm**2 > _SPECKS_OUTWEIGH * after.calm**2
        or summary.specks * summary.energy > _SPECKS_OUTWEIGH * summary.calm**2
    )
    return (cleaned, after, rank) if worked else (found, summary, 0)


def _page_likeness(summary: Summary, tuning: Tuning) -> float:
    evidence = (
        summary.polarity
        - tuning.page_polarity
        + tuning.page_detail * max(summary.detail, -2)
        - tuning.page_grain * summary.grain / (summary.contrast + TINY)
    )
    return 0.5 + 0.5 * math.tanh(evidence / (2 * tuning.page_softness))


def drawing_likeness(summary: Summary) -> float:
    return _ramp(summary.flatness, _DRAWING)


def _blankness(summary: Summary, level: float) -> float:
    """From 0 to 1 for a picture of nothing but grain, whose thresholds would otherwise sink into it."""
    activity = summary.activity + TINY
    if summary.contrast > _EVEN[0] * activity or not level:
        return 0.0
    faint = _ramp(activity / level, _FAINT)
    return faint * _ramp(summary.contrast / activity, _EVEN) * _ramp(summary.grain / activity, _GRAINY)


def _ramp(value: float, ends: tuple[float, float]) -> float:
    return min(max((value - ends[0]) / (ends[1] - ends[0]), 0), 1)


def _automatic_scale(summary: Summary, regime: Regime) -> float:
    contrast = summary.contrast + TINY
    growth = max(
        regime.noise_growth * (summary.noise / contrast - regime.noise_onset),
        _screen_growth(summary),
        regime.blur_growth * (summary.blur - regime.blur_onset),
    )
    sigma = min(FINEST_SCALE + growth, COARSEST_AUTOMATIC_SCALE)
    return sigma if sigma >= _WORTH_SMOOTHING else FINEST_SCALE


def _screen_growth(summary: Summary) -> float:
    return _SCREEN_GROWTH * (summary.grain / (summary.span + TINY) - _SCREEN_ONSET)


def _noise_gain(denoising: Denoising) -> float:
    """The contrast, along one direction, that white noise of deviation 1 keeps in a window."""
    sigma, spacing, _ = denoising
    return min(math.sqrt(6 / (8 * math.pi)) * spacing / (sigma**2 + 0.45 * spacing**2), 1)


def _artefact_floor(level: float, block_step: float, span: float, speck_rank: int) -> float:
    """What keeps out the steps that storage adds to a gradient: 8-bit banding, and JPEG's blocks."""
    steps = [step for step in (level, level * block_step) if span > _GRADIENT_STEPS * step]
    if speck_rank and span > level:  # Noise too weak to move most pixels leaves specks of one level.
        steps.append(level)
    return _ABOVE_ARTEFACT * _STEP_CONTRAST * max(steps, default=0)


def _rule(summary: Summary, regime: Regime, strictness: float, sigma: float, floor: float) -> Rule:
    # Smoothing takes more from a crisp, thin stroke than from a soft edge.
    unit = summary.contrast * min(max(summary.blur, 0.25), 1) ** _SHARPNESS_LOSS + TINY
    busy = summary.activity / unit + TINY
    softness = min(max(summary.blur, 0.25), 3)
    factor = math.exp(regime.bias) * busy**regime.mean * sigma**regime.smoothing * softness**regime.blur
    return Rule(
        factor=strictness * factor * unit,
        unit=unit,
        exponents=(regime.cell, regime.around, regime.peak),
        calm=regime.calm * summary.activity + TINY,
        grain=summary.grain,
        calm_energy=summary.calm**2,
        clear=strictness * regime.clear_ceiling,
        plain=strictness * regime.plain_ceiling,
        ceiling=strictness * unit * _DRAWING_CEILING / (drawing_likeness(summary) + TINY),
        floor=floor,
    )


def _tier(picture: Picture, summary: Summary, regime: Regime, sigma: float) -> Tier:
    # A chain across a very narrow picture cannot be long.
    room = min(picture.height / CELL, picture.width / CELL, 1)
    cost, quorum = (
        round(regime.cost * THRESHOLD),
        round(regime.quorum * room * sigma**regime.quorum_growth * THRESHOLD),
    )
    ring = _SPECK_RING + (_BUSY_RING - _SPECK_RING) * _ramp(
        summary.activity / (summary.contrast + TINY), _BUSY
    )
    shortest = max(ring * room * (sigma - FINEST_SCALE), 1)
    return Tier(
        THRESHOLD,
        min(cost + math.ceil(quorum / shortest), 255),
        cost,
        quorum,
        cost - round(regime.worst_vote * THRESHOLD),
    )
