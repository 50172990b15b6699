"""Smoothing curves: jitter is smoothed away between the corners, which are made sharp again."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import borrowing_kernel, kernel, step

from .corners import CORNER_REACH, LEAST_BLUR, NO_BLUR, STAIRS, Curve, Places, restore_corners

Points = NDArray[np.float64]

WINDOW = 1.2  # The σ of the smoothing along a curve, in blurs.
MOST_BLUR = 12.0
SHARP, FURTHEST = 0.8, 0.35  # Under less blur, an outline's thin tips are real, and no point moves further.
# Without grey levels, a shallow slope shows as long flats. They are smoothed as if by each of these in turn.
STAIR_BLURS = (3.5, MOST_BLUR)
SHRINKAGE = (
    0.85  # The share of a blur's variance that shows as shrinking. Tuned for the area of blurred discs.
)


def smooth(
    points: Points,
    starts: NDArray[np.intp],
    closed: NDArray[np.bool_],
    blurs: NDArray[np.float64],
    bounds: tuple[float, float, float],
    shrunk: bool = False,
) -> NDArray[np.intp]:
    """Smooth in place, and give for each curve the place of a corner or 0. Open curves keep their ends.

    `blurs` has each curve's σ. Curves that it has `shrunk` towards their centres of curvature grow back.
    `bounds` are the least row or column, the greatest row and the greatest column.
    """
    # As complex numbers, a product with a conjugate gives the dot and the cross product at once.
    return _smooth(points.ravel().view(np.complex128), starts, closed, blurs, bounds, shrunk)


@kernel
def _smooth(
    points: Curve,
    starts: NDArray[np.intp],
    closed: NDArray[np.bool_],
    blurs: NDArray[np.float64],
    bounds: tuple[float, float, float],
    shrunk: bool,
) -> NDArray[np.intp]:
    first_corners, longest = np.zeros(len(closed), np.intp), 0
    for curve in range(len(closed)):
        longest = max(longest, starts[curve + 1] - starts[curve])
    weights, weighed = np.empty(round(CORNER_REACH * MOST_BLUR) + 1), -1.0
    wide_weights = np.empty((len(STAIR_BLURS), len(weights)))
    for level, blur in enumerate(STAIR_BLURS):
        _weigh(wide_weights[level], round(CORNER_REACH * blur), WINDOW * blur, 0.0)
    spare, corners = (
        np.empty(3 * longest + 2 * len(weights) + 2, np.complex128),
        np.empty(longest + 2, np.intp),
    )
    skips, wide, levelled = (
        np.empty_like(corners),
        np.empty_like(spare[:longest]),
        np.empty_like(spare[:longest]),
    )
    for curve in range(len(closed)):
        first, size, loop = starts[curve], starts[curve + 1] - starts[curve], closed[curve]
        if size < 3:
            continue
        blur = min(max(blurs[curve], LEAST_BLUR), MOST_BLUR)
        # A window that reached round a small loop would shrink it.
        reach = min(round(CORNER_REACH * blur), size // 5) if loop else round(CORNER_REACH * blur)
        if weighed != blurs[curve] + 1000 * reach:
            weighed = blurs[curve] + 1000 * reach
            _weigh(weights, reach, WINDOW * blur, min(blurs[curve], blur) ** 2 * SHRINKAGE * shrunk)
        own = points[first : first + size]
        count = restore_corners(own, loop, min(blurs[curve], blur), spare, corners[1:], skips)
        first_corners[curve] = corners[1] if count else 0
        corners[0], corners[count + 1] = 0, first_corners[curve] + size if loop else size - 1
        for at in range(size):
            levelled[at] = own[at]
        has_stairs = blurs[curve] < NO_BLUR
        for level, blur in enumerate(STAIR_BLURS):
            wide_reach = round(CORNER_REACH * blur)
            if has_stairs and size > 5 * wide_reach:
                _filter_pieces(own, wide, loop, corners, count, wide_weights[level], wide_reach, spare)
                has_stairs = _level_stairs(own, wide, levelled, loop, wide_reach, skips)
        _filter_pieces(levelled[:size], own, loop, corners, count, weights, reach, spare)
        for at in range(size if blurs[curve] < SHARP and shrunk else 0):
            shift = own[at] - levelled[at]
            if shift.real**2 + shift.imag**2 > FURTHEST**2:
                own[at] = levelled[at] + shift * (FURTHEST / abs(shift))
    for at, point in enumerate(points):
        points[at] = complex(
            min(max(point.real, bounds[0]), bounds[1]), min(max(point.imag, bounds[0]), bounds[2])
        )
    return first_corners


@borrowing_kernel
def _filter_pieces(
    points: Curve,
    out: Curve,
    loop: bool,
    corners: Places,
    count: int,
    weights: Points,
    reach: int,
    spare: Curve,
) -> None:
    """Filter a curve between its `count` corners. The list of those begins and ends with the curve's ends."""
    is_whole = loop and not count
    for piece in range(loop and count > 0, count + 1):
        length = corners[piece + 1] - corners[piece] + (not is_whole)
        _filter(points, out, corners[piece], length, is_whole, weights, reach, spare)


@borrowing_kernel
def _level_stairs(points: Curve, wide: Curve, out: Curve, loop: bool, fading: int, clear: Places) -> bool:
    """Move `out` to the widely smoothed curve, except near where that strays further than stairs would.

    Returns whether it fitted so much of the curve that still wider smoothing is worth a try.
    """
    size, run = len(points), fading
    for at in range(size):
        heading = wide[min(at + 1, size - 1)] - wide[max(at - 1, 0)]
        aside = ((points[at] - wide[at]) * heading.conjugate()).imag
        clear[at] = fading * (aside**2 < STAIRS**2 * (heading.real**2 + heading.imag**2))
    for way in (1, -1):
        for along in range(size + fading * loop):
            at = along - size * (along >= size)
            at = at if way > 0 else size - 1 - at
            clear[at] = run = min(clear[at], run + 1)
    fitted = 0
    for at in range(size):
        out[at] += (wide[at] - out[at]) * max(clear[at] * (2 / fading) - 1, 0)
        fitted += clear[at] == fading
    return 2 * fitted > size


@step
def _weigh(weights: NDArray[np.float64], reach: int, sigma: float, undone: float) -> None:
    """A parabola fitted under a Gaussian window, which unlike the plain Gaussian does not shrink a circle.

    Its second moment is minus the variance to be `undone`.
    """
    mass, second, fourth = 1.0, 0.0, 0.0
    weights[0] = 1
    for k in range(1, reach + 1):
        weights[k] = np.exp(-0.5 * (k / sigma) ** 2)
        mass, second, fourth = (
            mass + 2 * weights[k],
            second + 2 * weights[k] * k**2,
            fourth + 2 * weights[k] * k**4,
        )
    undone = min(undone, reach**2 / 8)
    for k in range(reach + 1 if reach else 0):
        weights[k] *= (fourth + undone * second - (second + undone * mass) * k**2) / (
            mass * fourth - second**2
        )


@step
def _filter(
    points: Curve,
    out: Curve,
    start: int,
    length: int,
    loop: bool,
    weights: NDArray[np.float64],
    reach: int,
    padded: Curve,
) -> None:
    """Filter a piece of a curve. A loop wraps round; any other is mirrored through its ends, which stay."""
    size = len(points)
    out[start] = points[start]
    out[(start + length - 1) % size] = points[(start + length - 1) % size]
    for at in range(length):
        padded[reach + at] = points[start + at - size * (start + at >= size)]
    last = reach + length - 1
    for k in range(1, reach + 1):
        if loop:
            padded[reach - k], padded[last + k] = padded[last + 1 - k], padded[reach + k - 1]
        else:
            inward = min(k, length - 1)
            padded[reach - k] = 2 * padded[reach] - padded[reach + inward]
            padded[last + k] = 2 * padded[last] - padded[last - inward]
    # As plain floats, with the points in the inner loop, the sums vectorise.
    given, sums = padded.view(np.float64), padded[length + 2 * reach :].view(np.float64)
    middle = given[2 * reach :]
    for at in range(2 * length):
        sums[at] = weights[0] * middle[at]
    for k in range(1, reach + 1):
        before, after, weight = given[2 * (reach - k) :], given[2 * (reach + k) :], weights[k]
        for at in range(2 * length):
            sums[at] += weight * (before[at] + after[at])
    for at in range(not loop, length - (not loop)):
        out[np.uintp(start + at - size * (start + at >= size))] = padded[np.uintp(length + 2 * reach + at)]


@kernel
def normals_of(
    points: Points, starts: NDArray[np.intp], closed: NDArray[np.bool_], slopes: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Unit vectors across the curves, on the side to which ``slopes`` point."""
    normals = np.empty(points.shape, np.float32)
    for curve in range(len(closed)):
        first, last = starts[curve], starts[curve + 1] - 1
        for at in range(first, last + 1):
            before = at - 1 if at > first else last if closed[curve] else first
            after = at + 1 if at < last else first if closed[curve] else last
            down, right = points[before, 1] - points[after, 1], points[after, 0] - points[before, 0]
            if down == 0 and right == 0:
                right = 1.0
            sign = -1.0 if down * slopes[at, 0] + right * slopes[at, 1] < 0 else 1.0
            inverse = sign / np.sqrt(down * down + right * right)
            normals[at, 0], normals[at, 1] = down * inverse, right * inverse
    return normals
