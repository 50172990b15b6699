"""Robust fits of lines, circles and ellipses to the points of a path.

Each starts from the best of several fits to parts of the path, refined by least trimmed squares, and goes on
under Tukey's biweight. So about a third of the points may be dust, burrs or something else altogether.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import kernel, step

Values = NDArray[np.float64]
Places = NDArray[np.complex128]  # Column + row·j.
# Any of the three: a centre, a unit heading, two radii and the residual.
Figure = tuple[complex, complex, float, float, float]

LINE, CIRCLE, ELLIPSE = 2, 3, 5  # Each is the number of points that fix it.
LEAST_POINTS = 6
# Points beyond this many deviations have no weight, but none nearer than this many pixels loses it all.
BIWEIGHT, LEAST_CUTOFF = 4.685, 0.3
TRIAL_POINTS, TRIMMINGS, ROUNDS, SETTLED = 96, 3, 30, 1e-4
# A trial has a bit for each eighth of the path: the whole, each half, and alternate eighths and quarters.
_TRIALS = (0xFF, 0x0F, 0x1E, 0x3C, 0x78, 0xF0, 0xE1, 0xC3, 0x87, 0x55, 0xAA, 0x33, 0x66, 0xCC, 0x99)


class Line(NamedTuple):
    """`centre` and the unit `direction` are (row, column). `angle` is in degrees, as for `Ellipse`."""

    centre: tuple[float, float]
    direction: tuple[float, float]
    angle: float
    residual: float


class Circle(NamedTuple):
    """`centre` is (row, column). `residual` is the RMS distance of the points that count, in pixels."""

    centre: tuple[float, float]
    radius: float
    residual: float

    @property
    def diameter(self) -> float:
        return 2 * self.radius


class Ellipse(NamedTuple):
    """`radii` are the major and minor semi-axes. The major one runs at `angle`.

    That is in degrees from 0 up to 180, from +column towards +row.
    """

    centre: tuple[float, float]
    radii: tuple[float, float]
    angle: float
    residual: float


def fit_line(points: Values) -> Line:
    centre, heading, _, _, residual = _checked(points, LINE, "a line")
    heading *= -1 if (points[-1] - points[0]) @ _point(heading) < 0 else 1
    return Line(_point(centre), _point(heading), _degrees(heading), residual)


def fit_circle(points: Values) -> Circle:
    centre, _, radius, _, residual = _checked(points, CIRCLE, "a circle")
    return Circle(_point(centre), radius, residual)


def fit_ellipse(points: Values) -> Ellipse:
    centre, heading, major, minor, residual = _checked(points, ELLIPSE, "an ellipse")
    return Ellipse(_point(centre), (major, minor), _degrees(heading), residual)


def _checked(points: Values, kind: int, name: str) -> Figure:
    if len(points) < kind or not np.ptp(points, axis=0).any():
        raise ValueError(f"{name} needs {kind} distinct points, and this path has fewer; do not simplify it")
    figure = fit_robustly(points[:, 1] + 1j * points[:, 0], kind)
    if not np.isfinite(figure).all():
        raise ValueError(f"{name} does not fit this path, which is too straight; use line()")
    return figure


def _point(place: complex) -> tuple[float, float]:
    return place.imag, place.real


def _degrees(heading: complex) -> float:
    return round(float(np.angle(heading, deg=True)), 9) % 180


@kernel
def fit_robustly(places: Places, kind: int) -> Figure:
    """The figure has a NaN if none fits."""
    stride = len(places) // TRIAL_POINTS + 1
    few, weights, distances = places[::stride].copy(), np.ones(len(places)), np.empty(len(places))
    best, least = np.ones(len(few)), np.inf
    for trial in _TRIALS:
        for at in range(len(few)):
            weights[at] = trial >> (8 * at // len(few)) & 1
        median = np.inf
        for _ in range(TRIMMINGS if len(few) >= 4 * kind else 0):
            fit_figure(kind, few, weights, distances)
            median = np.median(distances[: len(few)])
            for at in range(len(few)):
                weights[at] = distances[at] <= median
        if median < least:
            best, least = weights[: len(few)].copy(), median
    weights[:] = 0
    for at in range(len(few)):
        weights[at * stride] = best[at]
    figure = fit_figure(kind, places, weights, distances)
    for _ in range(ROUNDS):
        cutoff = max(BIWEIGHT * 1.4826 * np.median(distances), LEAST_CUTOFF)
        for at in range(len(places)):
            weights[at] = max(1 - (distances[at] / cutoff) ** 2, 0) ** 2
        before, figure = figure, fit_figure(kind, places, weights, distances)
        if not abs(figure[0] - before[0]) + abs(figure[1] - before[1]) + abs(figure[2] - before[2]) > SETTLED:
            break
    squares = count = 0.0
    for at in range(len(places)):
        if weights[at] > 0:
            squares, count = squares + distances[at] ** 2, count + 1
    return figure[0], figure[1], figure[2], figure[3], np.sqrt(squares / count)


@kernel
def fit_figure(kind: int, places: Places, weights: Values, distances: Values) -> Figure:
    """A weighted fit, and each place's distance from it."""
    total, mean, spread, stretch = 0.0, 0j, 0.0, 0j
    for at, place in enumerate(places):
        total, mean = total + weights[at], mean + weights[at] * place
    mean *= 1 / total
    for at, place in enumerate(places):
        z = place - mean
        spread, stretch = spread + weights[at] * (z.real**2 + z.imag**2), stretch + weights[at] * z * z
    unit = np.sqrt(spread / total)
    if kind == LINE:  # Total least squares.
        heading = np.exp(0.5j * np.angle(stretch))
        for at, place in enumerate(places):
            distances[at] = abs(((place - mean) * heading.conjugate()).imag)
        return mean, heading, 0.0, 0.0, 0.0

    # The conic x² + y² + p(x² - y²) + 2qxy + dx + ey + f = 0, with p = q = 0 for a circle.
    system = np.zeros((kind, kind + 1))
    for at, place in enumerate(places):
        z = (place - mean) * (1 / unit)
        terms = (1.0, z.real, z.imag, (z * z).real, (z * z).imag)
        for row in range(kind):
            system[row, kind] -= weights[at] * terms[row] * (z.real**2 + z.imag**2)
            for column in range(kind):
                system[row, column] += weights[at] * terms[row] * terms[column]
    _solve(system)
    f, linear = system[0, kind], complex(system[1, kind], system[2, kind])
    oval = complex(system[3, kind], system[4, kind]) if kind == ELLIPSE else 0j
    centre = (oval * linear.conjugate() - linear) * (0.5 / (1 - abs(oval) ** 2))
    depth = -f - (linear * centre.conjugate()).real / 2
    major, minor = unit * np.sqrt(depth / (1 - abs(oval))), unit * np.sqrt(depth / (1 + abs(oval)))
    centre, heading = mean + unit * centre, 1j * np.exp(0.5j * np.angle(oval))
    if kind == CIRCLE:
        centre, major = _nearest_circle(places, weights, centre, major)
        minor, heading = major, 1 + 0j
    for at, place in enumerate(places):
        # To first order for an ellipse, and exactly for a circle.
        z = (place - centre) * heading.conjugate()
        x, y = z.real / major, z.imag / minor
        size = np.sqrt(x * x + y * y)
        distance = abs(size - 1) * size / np.sqrt((x / major) ** 2 + (y / minor) ** 2)
        distances[at] = distance if distance < np.inf else 1e30
    return centre, heading, major, minor, 0.0


@step
def _nearest_circle(places: Places, weights: Values, centre: complex, radius: float) -> tuple[complex, float]:
    """Gauss-Newton steps on the true distances, since the conic's fit shrinks a short arc's radius."""
    for _ in range(2):
        system = np.zeros((3, 4))
        for at, place in enumerate(places):
            z = place - centre
            size = np.sqrt(z.real**2 + z.imag**2) + 1e-12
            terms = (1.0, z.real / size, z.imag / size, size - radius)
            for row in range(3):
                for column in range(4):
                    system[row, column] += weights[at] * terms[row] * terms[column]
        _solve(system)
        centre, radius = centre + complex(system[1, 3], system[2, 3]), radius + system[0, 3]
    return centre, radius


@step
def _solve(system: Values) -> None:
    """Gauss-Jordan elimination on normal equations. The last column ends as the solution, or as NaN."""
    least = 1e-13 * system[0, 0]
    for pivot in range(len(system)):
        scale = 1 / system[pivot, pivot] if system[pivot, pivot] > least else np.nan
        for column in range(system.shape[1]):
            system[pivot, column] *= scale
        for row in range(len(system)):
            factor = system[row, pivot] * (row != pivot)
            for column in range(system.shape[1]):
                system[row, column] -= factor * system[pivot, column]
