"""One line, arc or cubic Bézier through the ends of a run of points, and how far it strays from the rest.

Each segment of a drawing is the best of a dozen trials, so these work on SIMD lanes of points.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import borrowing_kernel, step
from bpr_edge.kernels.simd import (
    SIMD_WIDTH,
    Simd,
    absolute,
    larger,
    largest,
    load,
    root,
    smaller,
    spread,
    store,
    total,
    where,
)

LINE, ARC, BEZIER = range(3)
# The sweep of an arc, and of a Bézier that is longer than SHORT pixels. More would flatten a circle.
WIDEST_ARC, WIDEST_BEZIER, SHORT = np.radians(200), np.radians(125), 16
# A line's mean offset, in tolerances. A chord of a bend lies all on one side, and loses area.
# The whole of a side is allowed more, since its corners are less sure than its middle.
LINE_BIAS, SIDE_BIAS = 0.15, 0.55
SAMPLES, ROUNDS, FOOT_STEPS = 16, 3, 3
SLIDING = 0.01  # The weight of an error along the Bézier, against one across it.
FIRM = 1e4  # The weight of a given heading.
# Each row of `Run.lanes` begins with room for the samples. That of the ways has their times.
X, Y, WAY = range(3)
_LANE_NUMBERS, POINTS = SAMPLES, SAMPLES + SIMD_WIDTH


class Run(NamedTuple):
    """A curve's points as complex numbers, and again in rows of floats, with the way along them."""

    places: NDArray[np.complex128]
    lanes: NDArray[np.float32]
    stride: int
    tolerance: float


# The sum of the squared distances, or infinity if any exceeds the tolerance; and the two control points.
# An arc has its bulge, the tangent of a quarter of its sweep, in place of the first.
Fit = tuple[float, complex, complex]
Pair = tuple[Simd, Simd]


@step
def square(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


def empty_run(points: int, tolerance: float) -> Run:
    lanes = np.zeros((3, POINTS + points + SIMD_WIDTH), np.float32)
    lanes[X, _LANE_NUMBERS:POINTS] = range(SIMD_WIDTH)
    return Run(np.zeros(points, np.complex128), lanes.ravel(), lanes.shape[1], tolerance)


@borrowing_kernel
def fill_lanes(run: Run, count: int) -> float:
    """Copy the first so many places to the lanes, and give their length."""
    way = 0.0
    for at in range(count):
        place = run.places[at] - run.places[0]
        way += np.sqrt(square(run.places[at] - run.places[max(at - 1, 0)]))
        run.lanes[np.uintp(POINTS + at)], run.lanes[np.uintp(Y * run.stride + POINTS + at)] = (
            place.real,
            place.imag,
        )
        run.lanes[np.uintp(WAY * run.stride + POINTS + at)] = way
    return way


@step
def _value(run: Run, row: int, at: int) -> float:
    return run.lanes[np.uintp(row * run.stride + POINTS + at)]


@step
def _values(run: Run, row: int, at: int, first: int, last: int) -> Simd:
    """From the `first` point on. Lanes past the `last` repeat that, which lies on every segment."""
    is_inside = load(run.lanes, _LANE_NUMBERS) < last - at
    own = where(is_inside, load(run.lanes, row * run.stride + POINTS + at), _value(run, row, last))
    return own - _value(run, row, first)


@step
def fit(kind: int, run: Run, first: int, last: int) -> Fit:
    if kind == BEZIER:
        return fit_bezier(run, first, last, 0j, 0j)
    return fit_arc(run, first, last, LINE_BIAS * (kind == LINE))


@step
def _seen(x: Simd, y: Simd, end: complex) -> Pair:
    """The dot and the cross product of the chords from the start to some points and from those to the end."""
    return (end.real - x) * x + (end.imag - y) * y, end.imag * x - end.real * y


@borrowing_kernel
def fit_arc(run: Run, first: int, last: int, bias: float) -> Fit:
    """From every point of an arc, its two ends are seen at the same angle. With a `bias`, fit a line."""
    straight = bias > 0
    end, half_sweep = run.places[last] - run.places[first], 1 + 0j
    if last - first < 2:
        return 0.0, 0j, 0j
    if not straight:
        dots = crosses = spread(0)
        for at in range(first + 1, last, SIMD_WIDTH):
            dot, cross = _seen(_values(run, X, at, first, last), _values(run, Y, at, first, last), end)
            size = root(dot * dot + cross * cross)
            dots, crosses = dots + dot * size, crosses + cross * size
        half_sweep = complex(total(dots), total(crosses))
        half_sweep *= 1 / np.sqrt(square(half_sweep))
    chord = np.sqrt(square(end))
    allowed = run.tolerance * (chord - run.tolerance * abs(half_sweep.imag))  # A distance times the chord.
    if not (allowed > 0 and half_sweep.real > np.cos(WIDEST_ARC / 2)):
        return np.inf, 0j, 0j
    squares = offsets = spread(0)
    for at in range(first + 1, last, SIMD_WIDTH):
        x, y = _values(run, X, at, first, last), _values(run, Y, at, first, last)
        dot, cross = _seen(x, y, end)
        aside = cross * half_sweep.real - dot * half_sweep.imag
        is_beyond = dot * half_sweep.real + cross * half_sweep.imag < 0
        from_ends = smaller(x * x + y * y, (x - end.real) * (x - end.real) + (y - end.imag) * (y - end.imag))
        if largest(larger(absolute(aside) - allowed, where(is_beyond, from_ends, 0) - run.tolerance**2)) > 0:
            return np.inf, 0j, 0j
        squares, offsets = squares + aside * aside, offsets + aside
    if straight and abs(total(offsets)) > bias * run.tolerance * chord * (last - first + 4):
        return np.inf, 0j, 0j
    return total(squares) / chord**2, complex(half_sweep.imag / (1 + half_sweep.real)), 0j


@step
def _cubic(one: float, two: float, end: float, time: Simd) -> Pair:
    """One coordinate of a Bézier that starts at 0, and its derivative."""
    a, b, c = end + 3 * (one - two), 3 * two - 6 * one, 3 * one
    return ((a * time + b) * time + c) * time, (3 * a * time + 2 * b) * time + c


@step
def _foot(one: complex, two: complex, end: complex, x: Simd, y: Simd, time: Simd) -> Simd:
    """A Newton step towards the times of the curve's nearest points."""
    (at_x, along_x), (at_y, along_y) = (
        _cubic(one.real, two.real, end.real, time),
        _cubic(one.imag, two.imag, end.imag, time),
    )
    ahead = ((x - at_x) * along_x + (y - at_y) * along_y) / (along_x * along_x + along_y * along_y + 1e-6)
    return smaller(larger(time + ahead, 0), 1)


@borrowing_kernel
def fit_bezier(run: Run, first: int, last: int, leaving: complex, arriving: complex) -> Fit:
    """Gauss-Newton on the distances across the curve. The ends' unit headings are given, or 0."""
    if last - first < 4:
        return np.inf, 0j, 0j
    places, lanes, stride = run.places, run.lanes, run.stride
    start, end = places[first], places[last] - places[first]
    length, pitch = _value(run, WAY, last) - _value(run, WAY, first), max((last - first) / (SAMPLES + 1), 1)
    for sample in range(SAMPLES):
        at = min(first + int((sample + 1) * pitch + 0.5), last)
        for row in range(3):
            lanes[np.uintp(row * stride + sample)] = _value(run, row, at) - _value(run, row, first)
    for at in range(0, SAMPLES, SIMD_WIDTH):
        store(lanes, WAY * stride + at, load(lanes, WAY * stride + at) / length)
    one = two = 0j
    for turn in range(ROUNDS):
        one, two = _improved(run, one, two, end, leaving, arriving, turn > 0)

    # Handles that cross or run backwards make a loop or a cusp between the points.
    back = end - two
    sizes = np.sqrt(square(one)), np.sqrt(square(two - one)), np.sqrt(square(back))
    sets_out = (one * (places[first + 2] - start).conjugate()).real > 0
    comes_in = (back * (places[last] - places[last - 2]).conjugate()).real > 0
    is_narrow = length < SHORT or (back * one.conjugate()).real > np.cos(WIDEST_BEZIER) * sizes[0] * sizes[2]
    if not (sets_out and comes_in and is_narrow and sizes[0] + sizes[1] + sizes[2] < 1.5 * length):
        return np.inf, 0j, 0j
    squares = spread(0)
    for at in range(first + 1, last, SIMD_WIDTH):
        x, y = _values(run, X, at, first, last), _values(run, Y, at, first, last)
        time = _values(run, WAY, at, first, last) * (1 / length)
        for _ in range(FOOT_STEPS):
            time = _foot(one, two, end, x, y, time)
        x, y = (
            x - _cubic(one.real, two.real, end.real, time)[0],
            y - _cubic(one.imag, two.imag, end.imag, time)[0],
        )
        if largest(x * x + y * y) > run.tolerance**2:
            return np.inf, 0j, 0j
        squares = squares + x * x + y * y
    return float(total(squares)), start + one, start + two


@step
def _improved(
    run: Run, one: complex, two: complex, end: complex, leaving: complex, arriving: complex, is_known: bool
) -> tuple[complex, complex]:
    """The control points by least squares.

    A sample's error e costs |e|² · mean + Re(e² · conj(lean)), which leans towards the curve's normal. The
    sums over the samples are for the two control points' weights: each squared, and their product.
    """
    mean, lean = 0.5 + SLIDING if is_known else 1.0, (spread(0), spread(0))
    means, lean_11, lean_12, lean_22 = (0.0, 0.0, 0.0), 0j, 0j, 0j
    pull_1 = pull_2 = 0j
    for at in range(0, SAMPLES, SIMD_WIDTH):
        x, y, time = (
            load(run.lanes, at),
            load(run.lanes, Y * run.stride + at),
            load(run.lanes, WAY * run.stride + at),
        )
        if is_known:
            time = _foot(one, two, end, x, y, time)
            store(run.lanes, WAY * run.stride + at, time)
            along_x, along_y = (
                _cubic(one.real, two.real, end.real, time)[1],
                _cubic(one.imag, two.imag, end.imag, time)[1],
            )
            scale = -0.5 / (along_x * along_x + along_y * along_y + 1e-6)
            lean = (along_x * along_x - along_y * along_y) * scale, 2 * along_x * along_y * scale
        both = 3 * time * (1 - time)
        first, second, cube = both * (1 - time), both * time, time * time * time
        x, y = x - end.real * cube, y - end.imag * cube
        pull = mean * x + lean[0] * x + lean[1] * y, mean * y + lean[1] * x - lean[0] * y
        products = first * first, first * second, second * second
        means = means[0] + total(products[0]), means[1] + total(products[1]), means[2] + total(products[2])
        lean_11 += _weighed(products[0], lean)
        lean_12 += _weighed(products[1], lean)
        lean_22 += _weighed(products[2], lean)
        pull_1, pull_2 = pull_1 + _weighed(first, pull), pull_2 + _weighed(second, pull)
    # Each 2×2 block of the normal equations is a map z → a·z + b·conj(z).
    block_11 = complex(mean * means[0] + FIRM * square(leaving)), lean_11 - FIRM * leaving * leaving
    block_22 = complex(mean * means[2] + FIRM * square(arriving)), lean_22 - FIRM * arriving * arriving
    block_12 = complex(mean * means[1]), lean_12
    pull_2 += FIRM * (square(arriving) * end - arriving * arriving * end.conjugate())
    inverse = _inverse(block_11)
    through = _after(block_12, inverse)
    lost = _after(through, block_12)
    two = _apply(_inverse((block_22[0] - lost[0], block_22[1] - lost[1])), pull_2 - _apply(through, pull_1))
    return _apply(inverse, pull_1 - _apply(block_12, two)), two


Map = tuple[complex, complex]


@step
def _weighed(weights: Simd, values: Pair) -> complex:
    return complex(float(total(weights * values[0])), float(total(weights * values[1])))


@step
def _apply(block: Map, z: complex) -> complex:
    return block[0] * z + block[1] * z.conjugate()


@step
def _after(outer: Map, inner: Map) -> Map:
    return outer[0] * inner[0] + outer[1] * inner[1].conjugate(), outer[0] * inner[1] + outer[1] * inner[
        0
    ].conjugate()


@step
def _inverse(block: Map) -> Map:
    scale = 1 / (square(block[0]) - square(block[1]))
    return block[0].conjugate() * scale, block[1] * -scale
