"""Measuring the context of an edge pixel. `recognition/measures.py` names the columns."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.planes import Planes
from bpr_edge.kernels.compiling import borrowing_kernel, step
from bpr_edge.recognition.measures import AXIS

# The coarse plane is smoothed this many times as much as the fine one.
COARSE = 3.0
# In scales: how far from a pixel its context is read.
REACH = 48
# In scales: the distances at which the flanks of a line are looked for.
FLANKS = (1, 2, 3, 5, 8)

Number = Any  # A float32, or a constant that becomes one.
_F = np.float32
_TINY = _F(1e-4)
# The rays that an edge is followed along, the places on each in scales, and the misses in a row that end one.
_FAN = tuple(_F(slant) for slant in (0, -0.045, 0.045, -0.1, 0.1))
_ALONG, _LOST = (4, 7, 10, 14, 18, 22, 27, 32, 38, 44), 3
_RING = tuple((_F(math.sin(turn * math.pi / 4)), _F(math.cos(turn * math.pi / 4))) for turn in range(8))


def typical_edge(contexts: NDArray[np.float32]) -> NDArray[np.float64]:
    """A straight edge, 25 scales square, with some contexts' median profile and mean axis."""
    usual = np.median(contexts, axis=0)
    height, middle = math.exp(min(usual[2], 0)), (usual[4] + usual[5]) / 2
    near_dark, near_bright, dark, bright, far_dark, far_bright = middle + height * usual[8:14]
    profile = far_dark, dark, near_dark, usual[4], usual[5], near_bright, bright, far_bright
    angle = math.atan2(*contexts[:, AXIS].mean(axis=0)[::-1]) / 2
    rows, columns = np.indices((25, 25)) - 12
    return np.interp(
        rows * math.sin(angle) + columns * math.cos(angle), (-12, -6, -3.5, -1.5, 1.5, 3.5, 6, 12), profile
    )


@borrowing_kernel
def measure_slopes(
    fine: Planes, rows: NDArray[np.int32], columns: NDArray[np.int32], scale: int, out: NDArray[np.float32]
) -> None:
    """The contrast at each pixel, in the plane where it is largest, and its direction (down, right)."""
    for index in range(len(rows)):
        contrast, plane, down, right = _steepest(fine, rows[index], columns[index], scale)
        out[index, 0] = contrast
        out[index, 1], out[index, 2] = _steadied(fine[plane], rows[index], columns[index], down, right, scale)


@borrowing_kernel
def measure_context(
    fine: Planes,
    coarse: Planes,
    rows: NDArray[np.int32],
    columns: NDArray[np.int32],
    scale: int,
    strong: float,
    out: NDArray[np.float32],
) -> None:
    """Fill a row of `out` for each pixel, but for the learned measures. `strong` is the image's."""
    for index in range(len(rows)):
        row, column, found = rows[index], columns[index], out[index]
        contrast, plane, down, right = _steepest(fine, row, column, scale)
        sharp, soft = fine[plane], coarse[plane]
        down, right = _steadied(sharp, row, column, down, right, scale)
        found[0], found[20], found[21] = math.log(contrast + _TINY), right, down
        # From here on a place is given in scales: across the edge towards its brighter side, and along it.
        frame = row, column, down * _F(scale), right * _F(scale)
        middle, dark, bright = sharp[row, column], _at(sharp, frame, -1.5, 0), _at(sharp, frame, 1.5, 0)
        near_dark, near_bright = _at(sharp, frame, -3.5, 0), _at(sharp, frame, 3.5, 0)
        height = max(max(bright, near_bright) - min(dark, near_dark), contrast) + _TINY
        lowest = highest = middle
        ground = _F(0)
        for sine, cosine in _RING:
            level = _at(soft, frame, _F(12) * cosine, _F(12) * sine)
            lowest, highest, ground = min(lowest, level), max(highest, level), ground + level / _F(8)
        found[1] = found[0] - math.log(_F(strong) + _TINY)
        found[2] = math.log(height)
        found[3] = _limited(_F(2) * (_at(soft, frame, 2, 0) - _at(soft, frame, -2, 0)) / height)
        found[4], found[5] = min(dark, near_dark), max(bright, near_bright)
        found[6] = _limited((highest - found[4]) / (abs(highest) + _F(0.1)))
        found[7] = math.log(height / (highest - lowest + height))
        found[8], found[9] = (near_dark - middle) / height, (near_bright - middle) / height
        found[10] = _limited((_at(sharp, frame, -6, 0) - middle) / height)
        found[11] = _limited((_at(sharp, frame, 6, 0) - middle) / height)
        found[12] = _limited((_at(soft, frame, -12, 0) - middle) / height)
        found[13] = _limited((_at(soft, frame, 12, 0) - middle) / height)
        rise = max(bright - dark, _TINY)
        ahead, behind = _straight_run(sharp, frame, 1, rise), _straight_run(sharp, frame, -1, rise)
        for slot in range(3):
            # The better way counts most, since lines end.
            found[14 + slot] = 0.9 * max(ahead[slot], behind[slot]) + 0.1 * min(ahead[slot], behind[slot])
        found[17] = _limited(
            (_at(sharp, frame, 0, 7) + _at(sharp, frame, 0, -7) - _F(2) * middle) / height / 2
        )
        found[18], found[19] = right * right - down * down, _F(2) * right * down
        if len(fine) > 1:
            _add_colour(fine, frame, plane, found)
        for slot in range(len(found)):
            if not abs(found[slot]) < 1e3:  # Missing data lay within reach.
                found[slot] = 0


@borrowing_kernel
def move_to_slopes(
    fine: Planes, rows: NDArray[np.int32], columns: NDArray[np.int32], scale: int, on_lines: bool
) -> None:
    """Move pixels, in place, to where there is a slope to measure.

    The middle of a line goes to its steeper flank. A learned outline, which may run beside its step or along
    a thin line, goes to the steepest pixel close by.
    """
    _, height, width = fine.shape
    for index in range(len(rows)):
        row, column = rows[index], columns[index]
        most = _F(0) if on_lines else _steepest(fine, row, column, scale)[0] / _F(4)
        for distance in FLANKS:
            if distance > 2 and not on_lines:
                break
            for down, right in ((0, 1), (1, 1), (1, 0), (1, -1)):
                dy, dx = down * distance * scale, right * distance * scale
                y0, x0 = min(row + dy, height - 1), min(max(column + dx, 0), width - 1)
                y1, x1 = max(row - dy, 0), min(max(column - dx, 0), width - 1)
                one, other = _steepest(fine, y0, x0, scale)[0], _steepest(fine, y1, x1, scale)[0]
                # A line needs both flanks, and near slopes count for more, or a neighbour would win.
                steepness = (min(one, other) if on_lines else max(one, other)) / _F(4 + distance)
                if steepness > most:
                    most = steepness
                    rows[index], columns[index] = (y0, x0) if one >= other else (y1, x1)


@step
def _steepest(fine: Planes, row: int, column: int, scale: int) -> tuple:
    _, height, width = fine.shape
    above, below = max(row - scale, 0), min(row + scale, height - 1)
    left, beyond = max(column - scale, 0), min(column + scale, width - 1)
    most, best, best_down, best_right = _F(0), 0, _F(0), _F(1)
    for plane in range(len(fine)):
        down = fine[plane, below, column] - fine[plane, above, column]
        right = fine[plane, row, beyond] - fine[plane, row, left]
        if down * down + right * right > most:
            most, best, best_down, best_right = down * down + right * right, plane, down, right
    length = math.sqrt(best_down * best_down + best_right * best_right)
    return math.sqrt(most), best, best_down / length, best_right / length


@step
def _steadied(plane: Planes, row: int, column: int, down: float, right: float, scale: int) -> tuple:
    """The direction across the edge, averaged along it. Straightness is read too far off for one pixel's."""
    height, width = plane.shape
    sum_down = sum_right = _F(0)
    for along in (-4, -2, 0, 2, 4):
        y = min(max(row + round(right * _F(along * scale)), 0), height - 1)
        x = min(max(column - round(down * _F(along * scale)), 0), width - 1)
        dy = plane[min(y + scale, height - 1), x] - plane[max(y - scale, 0), x]
        dx = plane[y, min(x + scale, width - 1)] - plane[y, max(x - scale, 0)]
        # An edge that crosses this one has no say.
        if dy * down + dx * right > abs(dy * right - dx * down):
            sum_down, sum_right = sum_down + dy, sum_right + dx
    length = math.sqrt(sum_down * sum_down + sum_right * sum_right)
    return (sum_down / length, sum_right / length) if length > 0 else (down, right)


@step
def _at(plane: Planes, frame: tuple, across: Number, along: Number) -> np.float32:
    """The level between pixels. The row is added after rounding, so a band's top changes nothing."""
    row, column, down, right = frame
    height, width = plane.shape
    dy, dx = down * _F(across) + right * _F(along), right * _F(across) - down * _F(along)
    whole_y, whole_x = np.floor(dy), np.floor(dx)
    y, x = row + np.intp(whole_y), column + np.intp(whole_x)
    y0, y1 = np.uintp(min(max(y, 0), height - 1)), np.uintp(min(max(y + 1, 0), height - 1))
    x0, x1 = np.uintp(min(max(x, 0), width - 1)), np.uintp(min(max(x + 1, 0), width - 1))
    upper = plane[y0, x0] + (dx - whole_x) * (plane[y0, x1] - plane[y0, x0])
    lower = plane[y1, x0] + (dx - whole_x) * (plane[y1, x1] - plane[y1, x0])
    return upper + (dy - whole_y) * (lower - upper)


@step
def _straight_run(plane: Planes, frame: tuple, way: int, rise: Number) -> tuple:
    """How much of the step is there near, further and far along the best of a fan of rays.

    Each is a mean over several places, so that a line which others cross is still straight.
    """
    best = _F(0), _F(0), _F(0)
    for slant in _FAN:
        near = further = far = _F(0)
        misses = 0
        for along in _ALONG:
            aside = slant * _F(along)
            dark = _nearest(plane, frame, aside - _F(1.5), way * along)
            ratio = (_nearest(plane, frame, aside + _F(1.5), way * along) - dark) / rise
            likeness = (
                min(_F(2) * min(ratio, _F(1) / ratio) - _F(0.4), _F(1)) if _F(0.2) < ratio < _F(5) else _F(0)
            )
            misses = 0 if likeness else misses + 1
            if misses == _LOST:
                break
            if along <= _ALONG[2]:
                near += likeness / _F(3)
            elif along <= _ALONG[5]:
                further += likeness / _F(3)
            else:
                far += likeness / _F(4)
        if near + further + far > best[0] + best[1] + best[2]:
            best = near, further, far
        # The rays begin together, so where one finds little, or all, the others cannot do much better.
        if best[0] < _F(0.1) or best[2] > _F(0.98):
            break
    return best


@step
def _nearest(plane: Planes, frame: tuple, across: Number, along: Number) -> np.float32:
    """`_at`, from the nearest pixel alone."""
    row, column, down, right = frame
    height, width = plane.shape
    y = row + np.intp(np.rint(down * _F(across) + right * _F(along)))
    x = column + np.intp(np.rint(right * _F(across) - down * _F(along)))
    return plane[np.uintp(min(max(y, 0), height - 1)), np.uintp(min(max(x, 0), width - 1))]


@step
def _limited(value: Number) -> np.float32:
    return _F(min(max(value, _F(-1.5)), _F(1.5)))


@step
def _add_colour(fine: Planes, frame: tuple, steepest: int, found: NDArray[np.float32]) -> None:
    """Both sides' colour, and their brightness if the edge lies in another plane."""
    towards = _F(2) if _at(fine[0], frame, 2, 0) >= _at(fine[0], frame, -2, 0) else _F(-2)
    for side in range(2):
        for plane in range(0 if steepest else 1, 3):
            slot = 21 + 2 * side + plane if plane else 4 + side
            found[slot] = _at(fine[plane], frame, towards * _F(2 * side - 1), 0)
