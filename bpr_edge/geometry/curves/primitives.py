"""One line, arc or cubic Bézier through the ends of a run of points, and how far it strays from the rest."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.geometry.fits import solve
from bpr_edge.kernels.compiling import kernel, step

LINE, ARC, BEZIER = range(3)
# The sweep of an arc, and of a Bézier that is longer than SHORT pixels. More would flatten a circle.
WIDEST_ARC, WIDEST_BEZIER, SHORT = np.radians(200), np.radians(125), 16
LINE_BIAS = (
    0.15  # A line's mean offset, in tolerances. A chord of a bend lies all on one side, and loses area.
)
SAMPLES, ROUNDS = 20, 3
SLIDING = 0.01  # The weight of an error along the Bézier, against one across it.


class Run(NamedTuple):
    """Points as complex numbers, the way along them to each, the tolerance, and spare room."""

    places: NDArray[np.complex128]
    ways: NDArray[np.float64]
    tolerance: float
    system: NDArray[np.float64]
    times: NDArray[np.float64]


# The sum of the squared distances, or infinity if any exceeds the tolerance; and the two control points.
# An arc has its bulge, the tangent of a quarter of its sweep, in place of the first.
Fit = tuple[float, complex, complex]


@step
def square(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@step
def fit(kind: int, run: Run, first: int, last: int) -> Fit:
    return (
        fit_bezier(run, first, last, 0j, 0j) if kind == BEZIER else _fit_arc(run, first, last, kind == LINE)
    )


@kernel
def _fit_arc(run: Run, first: int, last: int, straight: bool) -> Fit:
    """From every point of an arc, its two ends are seen at the same angle. A line is the arc with none."""
    start, end = run.places[first], run.places[last]
    chord, seen = np.sqrt(square(end - start)), 0j
    for at in range(first + 1, last if not straight else 0):
        turn = (end - run.places[at]) * (run.places[at] - start).conjugate()
        seen += turn * np.sqrt(square(turn))
    half_sweep = seen * (1 / np.sqrt(square(seen))) if seen else 1 + 0j
    squares = total = 0.0
    allowed = run.tolerance * (chord - run.tolerance * abs(half_sweep.imag))  # The distance times the chord.
    for at in range(first + 1, last):
        turn = (end - run.places[at]) * ((run.places[at] - start) * half_sweep).conjugate()
        beyond = min(square(run.places[at] - start), square(run.places[at] - end)) * (turn.real < 0)
        if not (abs(turn.imag) < allowed and beyond < run.tolerance**2):
            return np.inf, 0j, 0j
        squares, total = squares + turn.imag**2, total + turn.imag
    is_biased = straight and abs(total) > LINE_BIAS * run.tolerance * chord * (last - first + 4)
    if is_biased or half_sweep.real < np.cos(WIDEST_ARC / 2):
        return np.inf, 0j, 0j
    return squares / max(chord**2, 1e-18), complex(half_sweep.imag / (1 + half_sweep.real)), 0j


@step
def _foot(
    one: complex, two: complex, end: complex, place: complex, time: float
) -> tuple[float, complex, complex]:
    """A step towards the nearest point of a Bézier that starts at 0: its time, and its offset and heading."""
    a, b, c = end + 3 * (one - two), 3 * two - 6 * one, 3 * one
    heading = (a * (3 * time) + 2 * b) * time + c
    offset = place - ((a * time + b) * time + c) * time
    time = min(max(time + (offset * heading.conjugate()).real / (square(heading) + 1e-9), 0.0), 1.0)
    return time, place - ((a * time + b) * time + c) * time, (a * (3 * time) + 2 * b) * time + c


@kernel
def fit_bezier(run: Run, first: int, last: int, leaving: complex, arriving: complex) -> Fit:
    """Gauss-Newton on the distances across the curve. The ends' unit headings are given, or 0."""
    places, ways, system, times = run.places, run.ways, run.system, run.times
    start, end, length = places[first], places[last] - places[first], ways[last] - ways[first]
    count = min(last - first - 1, SAMPLES)
    if count < 3:
        return np.inf, 0j, 0j
    one, two = end * (1 / 3), end * (2 / 3)
    for turn in range(ROUNDS):
        system[:] = 0
        for sample in range(count):
            at = first + (sample + 1) * (last - first) // (count + 1)
            place, time, normal, sliding = places[at] - start, (ways[at] - ways[first]) / length, 0j, 1.0
            if turn:
                time, _, heading = _foot(one, two, end, place, times[sample])
                normal, sliding = 1j * heading * (1 / np.sqrt(square(heading) + 1e-18)), SLIDING
            times[sample] = time
            _add(
                system,
                3 * time * (1 - time) ** 2,
                3 * time**2 * (1 - time),
                place - end * time**3,
                normal,
                sliding,
            )
        _add(system, 1.0, 0.0, 0j, 1e3j * leaving, 0.0)
        _add(system, 0.0, 1.0, end, 1e3j * arriving, 0.0)
        solve(system)
        one, two = complex(system[0, 4], system[1, 4]), complex(system[2, 4], system[3, 4])

    # Handles that cross or run backwards make a loop or a cusp between the points.
    middle, back = two - one, end - two
    polygon = np.sqrt(square(one)) + np.sqrt(square(middle)) + np.sqrt(square(back))
    forwards = (
        (one * (places[first + 2] - start).conjugate()).real
        > 0
        < (back * (places[last] - places[last - 2]).conjugate()).real
    )
    sweep = (back * one.conjugate()).real / np.sqrt(square(one) * square(back))
    if not (forwards and polygon < 1.5 * length and (length < SHORT or sweep > np.cos(WIDEST_BEZIER))):
        return np.inf, 0j, 0j
    squares = time = 0.0
    speed = 3 * np.sqrt(square(one))
    for at in range(first + 1, last):
        time, offset, heading = _foot(
            one, two, end, places[at] - start, min(time + (ways[at] - ways[at - 1]) / speed, 1.0)
        )
        if not square(offset) < run.tolerance**2:
            return np.inf, 0j, 0j
        squares, speed = squares + square(offset), max(np.sqrt(square(heading)), length / 2)
    return squares, start + one, start + two


@step
def _add(
    system: NDArray[np.float64], one: float, two: float, target: complex, normal: complex, sliding: float
) -> None:
    """Ask that the control points, so weighted, reach a target along `normal`, and by `sliding` anyhow."""
    across = (one * normal.real, one * normal.imag, two * normal.real, two * normal.imag)
    wanted = (target * normal.conjugate()).real
    for row in range(4):
        for column in range(4):
            system[row, column] += across[row] * across[column]
        weight = sliding * (one if row < 2 else two)
        system[row, row % 2] += weight * one
        system[row, row % 2 + 2] += weight * two
        system[row, 4] += across[row] * wanted + weight * (target.imag if row % 2 else target.real)
