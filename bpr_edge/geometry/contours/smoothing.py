"""Smoothing curves: jitter is smoothed away, and the corners that blur has rounded are made sharp again."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import kernel, step

Points = NDArray[np.float64]

# In multiples of the blur: how far rounding reaches from a corner, and the straight run needed beyond that.
CORNER_REACH, ARM_LENGTH = 3.2, 3.6
LEAST_TURN, GREATEST_TURN = np.radians(35), np.radians(150)
# At a corner the arms take almost none of the turn. On a circle they would take a third of it.
MOST_BEND_IN_ARMS = 0.2
# Blur cuts a right angle by under this many times its σ. A deeper cut is a fillet that is really there.
DEEPEST_CUT = 1.45
WINDOW = 1.2  # The σ of the smoothing along a curve, in blurs.
LEAST_BLUR = 1.2  # Enough to take the stairs out of whole-pixel points.


def smooth(
    points: Points, starts: NDArray[np.intp], closed: NDArray[np.bool_], blur: float
) -> tuple[Points, NDArray[np.intp]]:
    """The smoothed points, and for each curve the place of a corner or 0. Open curves keep their ends."""
    blur = max(blur, LEAST_BLUR)
    reach = round(CORNER_REACH * blur)
    # A parabola fitted under a Gaussian window: unlike the plain Gaussian, it does not shrink a circle.
    squares = np.arange(-reach, reach + 1) ** 2
    window = np.exp(-0.5 * squares / (WINDOW * blur) ** 2)
    weights = window * (window @ squares**2 - squares * (window @ squares))
    weights = weights[reach:] / weights.sum()
    return _smooth(points, starts, closed, weights, round(ARM_LENGTH * blur), DEEPEST_CUT * blur)


@kernel
def _smooth(
    points: Points,
    starts: NDArray[np.intp],
    closed: NDArray[np.bool_],
    weights: NDArray[np.float64],
    arm: int,
    deepest_cut: float,
) -> tuple[Points, NDArray[np.intp]]:
    # As complex numbers, a product with a conjugate gives the dot and the cross product at once.
    given = points.ravel().view(np.complex128)
    smoothed = np.empty_like(points)
    result = smoothed.ravel().view(np.complex128)
    corners = np.zeros(len(closed), np.intp)
    reach = len(weights) - 1
    margin = reach + arm
    longest = 0
    for curve in range(len(closed)):
        longest = max(longest, starts[curve + 1] - starts[curve])
    padded = np.empty(longest + 2 * margin, np.complex128)
    flat = padded.view(np.float64)

    for curve in range(len(closed)):
        first, size, loop = starts[curve], starts[curve + 1] - starts[curve], closed[curve]
        _pad(given, first, size, loop, padded, reach)
        for at in range(size):
            centre = 2 * (at + reach)
            row, column = weights[0] * flat[centre], weights[0] * flat[centre + 1]
            for k in range(1, reach + 1):
                before, after = np.uintp(centre - 2 * k), np.uintp(centre + 2 * k)
                row += weights[k] * (flat[before] + flat[after])
                column += weights[k] * (flat[before + np.uintp(1)] + flat[after + np.uintp(1)])
            result[first + at] = complex(row, column)
        if not loop:
            result[first], result[first + size - 1] = given[first], given[first + size - 1]
        if size <= 2 * margin:
            continue
        _pad(result, first, size, loop, padded, margin)
        at, stop = (0, size) if loop else (margin, size - margin)
        while at < stop:
            found, corner = _corner(padded, at + margin, reach, arm, deepest_cut)
            if found:
                corners[curve] = at
                for side in (-1, 1):
                    for k in range(reach):
                        to_arm = padded[at + margin + side * reach] - corner
                        result[first + (at + side * k) % size] = corner + to_arm * (k / reach)
                stop = min(stop, at + size - reach)
                at += reach
            at += 1
    return smoothed, corners


@step
def _pad(points: NDArray, first: int, size: int, loop: bool, padded: NDArray, margin: int) -> None:
    """A loop wraps round. An open curve is mirrored through its ends, which keeps a straight one straight."""
    last = first + size - 1
    for at in range(size):
        padded[margin + at] = points[first + at]
    for k in range(1, margin + 1):
        if loop:
            padded[margin - k], padded[margin + size - 1 + k] = (
                points[first + -k % size],
                points[first + (k - 1) % size],
            )
        else:
            inward = min(k, size - 1)
            padded[margin - k] = 2 * points[first] - points[first + inward]
            padded[margin + size - 1 + k] = 2 * points[last] - points[last - inward]


@step
def _square(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@step
def _bulge(curve: NDArray, at: int) -> float:
    """How sharply a curve turns at a point, whatever the spacing of its points."""
    before, after = curve[at] - curve[at - 2], curve[at + 2] - curve[at]
    turn = after * before.conjugate()
    return 1 - turn.real / np.sqrt(_square(turn) + 1e-12)


@step
def _corner(curve: NDArray, at: int, reach: int, arm: int, deepest_cut: float) -> tuple[bool, complex]:
    """Whether two straight arms meet near a point, and where."""
    before, after = curve[at - reach], curve[at + reach]
    coming, going = before - curve[at - reach - arm], curve[at + reach + arm] - after
    turn = going * coming.conjugate()
    size = np.sqrt(_square(turn))
    if not np.cos(GREATEST_TURN) * size < turn.real < np.cos(LEAST_TURN) * size:
        return False, 0j
    # The second test is strict, so that of two equal points one is the corner.
    if not _bulge(curve, at - 1) <= _bulge(curve, at) > _bulge(curve, at + 1):
        return False, 0j
    bend = 0.0
    for start, chord in ((at - reach - arm, coming), (at + reach, going)):
        sag = ((curve[start + arm // 2] - curve[start]) * chord.conjugate()).imag
        bend += 4 * abs(sag) / _square(chord)
    corner = before + coming * ((going * (after - before).conjugate()).imag / turn.imag)
    half_turn_tangent = abs(turn.imag) / (size + turn.real)
    straight = bend < MOST_BEND_IN_ARMS * np.arccos(turn.real / size)
    return straight and _square(corner - curve[at]) < (deepest_cut * half_turn_tangent) ** 2, corner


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
