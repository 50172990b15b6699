"""The threshold of each cell of the coarse grid."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.hysteresis import THRESHOLD
from bpr_edge.kernels.compiling import kernel, step
from bpr_edge.kernels.powers import exp2, log2

from . import cell_statistics
from .cell_statistics import Cells
from .image_statistics import TINY

Grids = NDArray[np.float32]

# Shading stays out if the threshold is a fifth above the contrast, √6 / 2 times its slope, that it gives a
# window.
_RAMP_FLOOR = 1.2 * math.sqrt(6) / 2
# Banding and noise ripple on top of that, by this share of their own floor.
_RIPPLE = 0.5
# Near its end, a ramp's own slope may be this many times that around it.
_RAMP_END = 1.15
# Shading slopes at every pixel of a cell (activity² / energy is at least this), and an edge at only a few.
_EVEN_SLOPE = 0.6
# A cell of white noise has a variance of .15 of its energy, and anything with shape has more. It gets a floor
# of its own, in activities, since the image's calmest cells may be far calmer.
_WHITE, _COLOURED, _NOISE_FLOOR = 0.18, 0.22, 0.35
# A cell holds a plain step if its mean slope is this share of its activity beyond the grain, and of the
# grain.
_PLAIN_SHARE, _PLAIN_GRAIN = 0.55, 0.07
# It is sharp if its energy is this many squared mean slopes: 8 for a hard step, 1 for shading.
_SHARP = 3.0
# It must go on for this many cells each way, with at least this share of its slope.
_RUN, _SAME_STEP = 2, 0.45
# The threshold is lowered one cell further than that, and one cell to each side.
_MARGIN = _RUN + 2
# Grain stays out beside a plain step if the threshold is this many times its activity.
_GRAIN_FLOOR = 0.55
_NOT_PLAIN, _ONE = np.float32(np.inf), np.float32(1)
# Where a cell is all missing, its neighbours speak for it: they count as this share of a cell.
_SAY = np.float32(1e-3)
_DATA, _ACTIVITY, _ENERGY, _FLOOR = range(4)


class Rule(NamedTuple):
    """``factor`` times powers of a cell's activity, the activity around it, and the peak slope around it."""

    factor: float
    unit: float  # What those three are measured in.
    exponents: tuple[float, float, float]
    calm: float  # Added to each activity, so that an empty cell's threshold does not fall to zero.
    grain: float
    calm_energy: float
    clear: float  # The ceiling, in activities around the cell.
    plain: float  # The ceiling along a plain step, in mean slopes.
    ceiling: float
    floor: float


@kernel
def cell_gains(cells: Cells, rule: Rule, widenings: int, factors: Grids) -> Grids:
    """`THRESHOLD` over each cell's threshold. `widenings` makes a cell's surroundings suit a coarser scale.

    `factors`, unless empty, multiplies what the rule gives for each cell.
    """
    _, rows, columns = cells.shape
    near = _weighted(cells, rule.floor)
    for _ in range(widenings):
        near = _widened(near)
    around = _widened(near[:_FLOOR])
    plain = _plain_steps(cells, rule.grain, rule.calm_energy)
    gains = _by_rule(rule, near, around)
    for row in range(rows):
        for column in range(columns):
            threshold = min(
                gains[row, column] * (factors[row, column] if factors.size else _ONE),
                np.float32(rule.ceiling),
                np.float32(rule.clear) * _mean(around, _ACTIVITY, row, column),
                max(
                    np.float32(rule.plain) * plain[row + _MARGIN, column + _MARGIN],
                    np.float32(_GRAIN_FLOOR * rule.grain),
                ),
            )
            lowest = max(
                np.float32(rule.floor), near[_FLOOR, row, column] / (near[_DATA, row, column] + _SAY)
            )
            gains[row, column] = np.float32(THRESHOLD) / max(threshold, lowest)
    return gains


@step
def _by_rule(rule: Rule, near: Grids, around: Grids) -> Grids:
    _, rows, columns = near.shape
    thresholds = np.empty((rows, columns), np.float32)
    calm, per_unit = np.float32(rule.calm), np.float32(1 / rule.unit)
    for row in range(rows):
        for column in range(columns):
            activity_around = _mean(around, _ACTIVITY, row, column)
            activity = (near[_ACTIVITY, row, column] + _SAY * activity_around) / (
                near[_DATA, row, column] + _SAY
            )
            own, wide = log2((activity + calm) * per_unit), log2((activity_around + calm) * per_unit)
            # The peak is energy / activity, so its logarithm needs no division.
            peak = log2((_mean(around, _ENERGY, row, column) + calm * calm) * per_unit * per_unit) - wide
            thresholds[row, column] = np.float32(rule.factor) * exp2(
                np.float32(rule.exponents[0]) * own
                + np.float32(rule.exponents[1]) * wide
                + np.float32(rule.exponents[2]) * peak
            )
    return thresholds


@step
def _mean(grids: Grids, measure: int, row: int, column: int) -> np.float32:
    return grids[measure, row, column] / (grids[_DATA, row, column] + np.float32(TINY))


@step
def _weighted(cells: Cells, floor: float) -> Grids:
    """The measures that are averaged between cells, each times its cell's share of data."""
    _, rows, columns = cells.shape
    grids = np.empty((4, rows, columns), np.float32)
    # Shading slopes the same way in the cells around; the two flanks of a blurred stroke cancel.
    wide = _widened(cells[cell_statistics.MEAN_DX : cell_statistics.MEAN_DY + 1])
    for row in range(rows):
        for column in range(columns):
            data, activity = (
                cells[cell_statistics.DATA, row, column],
                cells[cell_statistics.ACTIVITY, row, column],
            )
            energy = cells[cell_statistics.ENERGY, row, column]
            grids[_DATA, row, column], grids[_ACTIVITY, row, column] = data, data * activity
            grids[_ENERGY, row, column] = data * energy
            per_energy = 1 / (energy + TINY)
            even = min(activity * activity * per_energy / _EVEN_SLOPE, 1.0)
            slope_around = np.sqrt(wide[0, row, column] ** 2 + wide[1, row, column] ** 2)
            shading = (
                _RAMP_FLOOR * min(_mean_slope(cells, row, column), _RAMP_END * slope_around) * even * even
            )
            white = (_COLOURED - cells[cell_statistics.VARIANCE, row, column] * per_energy) / (
                _COLOURED - _WHITE
            )
            noise = _NOISE_FLOOR * activity * min(max(white, 0.0), 1.0)
            grids[_FLOOR, row, column] = data * max(noise, shading + _RIPPLE * floor)
    return grids


@step
def _mean_slope(cells: Cells, row: int, column: int) -> float:
    return np.sqrt(
        cells[cell_statistics.MEAN_DX, row, column] ** 2 + cells[cell_statistics.MEAN_DY, row, column] ** 2
    )


@step
def _plain_steps(cells: Cells, grain: float, calm_energy: float) -> Grids:
    """Along each sharp, plain step that runs straight through several cells, and beside it: its mean slope.

    This is how the side of a page is found, however faint it is beside the ink. The result has a margin.
    """
    _, rows, columns = cells.shape
    steps = np.zeros((2, rows + 2 * _MARGIN, columns + 2 * _MARGIN), np.float32)
    for row in range(rows):
        for column in range(columns):
            slope = _mean_slope(cells, row, column)
            least = max(
                _PLAIN_SHARE * (cells[cell_statistics.ACTIVITY, row, column] - grain), _PLAIN_GRAIN * grain
            )
            is_sharp = cells[cell_statistics.ENERGY, row, column] - calm_energy > _SHARP * slope * slope
            is_step = np.float32((slope > least) & is_sharp)
            steps[0, row + _MARGIN, column + _MARGIN] = is_step * cells[cell_statistics.MEAN_DX, row, column]
            steps[1, row + _MARGIN, column + _MARGIN] = is_step * cells[cell_statistics.MEAN_DY, row, column]
    slopes = np.full(steps.shape[1:], _NOT_PLAIN)
    for row in range(_MARGIN, rows + _MARGIN):
        for column in range(_MARGIN, columns + _MARGIN):
            dx, dy = steps[0, row, column], steps[1, row, column]
            squared = dx * dx + dy * dy
            if squared == 0:
                continue
            # One cell along the step.
            longer = max(abs(dx), abs(dy))
            down, right = dx / longer, -dy / longer
            if _runs_on(steps, row, column, down, right) and _runs_on(steps, row, column, -down, -right):
                for along in range(-_RUN - 1, _RUN + 2):
                    middle_row, middle_column = row + round(along * down), column + round(along * right)
                    for near_row in range(middle_row - 1, middle_row + 2):
                        for near_column in range(middle_column - 1, middle_column + 2):
                            slopes[near_row, near_column] = min(
                                slopes[near_row, near_column], np.sqrt(squared)
                            )
    return slopes


@step
def _runs_on(steps: Grids, row: int, column: int, down: float, right: float) -> bool:
    """Whether the next cells one way along a step hold the same step."""
    dx, dy = steps[0, row, column], steps[1, row, column]
    for along in range(1, _RUN + 1):
        at = row + round(along * down), column + round(along * right)
        if steps[0][at] * dx + steps[1][at] * dy < _SAME_STEP * (dx * dx + dy * dy):
            return False
    return True


@step
def _widened(grids: Grids) -> Grids:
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
