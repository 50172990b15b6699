"""The cover of a 3×3 model, arranged for the scan and tested on a run of windows at once."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import borrowing_step
from bpr_edge.kernels.simd import Simd, absolute, larger, multiply_add, share_of, smaller, spread, where
from bpr_edge.recognition.cover import Cover

# A window is taken apart into the differences (odd) and sums (even) of its four pairs of opposite pixels.
# These are the columns of `Spheres.table`. The way is the pattern's direction, in eighths of a turn.
_ODD, _EVEN, _SQUARED_COSINE, _DX, _DY, WAY, LABEL = 0, 4, 8, 9, 10, 11, 12
_NEGLIGIBLE = 1e-6
# A step is odd. A centre with more of an even part than this is a line, a corner or a spot.
_MOST_EVEN = 0.15
# Heights are this share of a projection, so that those of smoothed bytes fit in 16 bits.
HEIGHT_SHARE = 0.7


class Wheel(NamedTuple):
    """Eight steps that are one upright and one slanting centre under turns, as in the `basic` model.

    Opposite steps share a dot product and turned ones their weights, so all eight cost less than two others.
    """

    upright_corner: np.float32
    upright_side: np.float32
    slanting_corner: np.float32
    slanting_side: np.float32
    shortfall: np.float32  # The share by which a slanting projection is less than two upright ones.
    upright_cosine: np.float32  # Squared: how near a window must be to lie in the sphere.
    slanting_cosine: np.float32


class Spheres(NamedTuple):
    table: NDArray[np.float32]  # A row for each sphere.
    wheel: NDArray[np.float32] | None  # The same cover again, if it makes a `Wheel`.
    are_steps: bool


class Window(NamedTuple):
    odd: tuple[Simd, Simd, Simd, Simd]
    even: tuple[Simd, Simd, Simd, Simd]  # Less twice the middle pixel.
    middle: Simd
    energy: Simd  # The squared length once the mean is taken off.


def arrange(cover: Cover) -> Spheres:
    centres = cover.centres
    odd, even = (centres[:, :4] - centres[:, :4:-1]) / 2, (centres[:, :4] + centres[:, :4:-1]) / 2
    angles = np.array([_direction(centre) for centre in centres])
    # The Hausdorff rule has rejected its windows before the kernel sees them.
    cosines = np.maximum(cover.cosines, 0) * (cover.rule == "cosine")
    ways = np.rint(angles / (np.pi / 4)) % 8
    table = np.column_stack([odd, even, cosines**2, np.cos(angles), np.sin(angles), ways, cover.labels])
    return Spheres(table.astype(np.float32), _as_wheel(table), bool(np.abs(even).max() < _MOST_EVEN))


def _as_wheel(table: NDArray[np.float64]) -> NDArray[np.float32] | None:
    if sorted(table[:, WAY]) != list(range(8)):
        return None
    (corner, side), (tip, flank) = (np.abs(table[table[:, WAY] == way][0, [0, 3]]) for way in (0, 1))
    spokes = np.array(
        [
            [corner, 0, -corner, side],
            [tip, flank, 0, flank],
            [corner, side, corner, 0],
            [0, flank, tip, -flank],
        ]
    )
    wanted = np.column_stack([[*spokes, *-spokes], np.zeros((8, 4))])
    if np.abs(wanted[:, None] - table[:, :_SQUARED_COSINE]).max(axis=2).min(axis=1).max() > _NEGLIGIBLE:
        return None
    cosines = [table[table[:, WAY] % 2 == slanting, _SQUARED_COSINE] for slanting in (0, 1)]
    if max(map(np.ptp, cosines)) > _NEGLIGIBLE:
        return None
    weights = HEIGHT_SHARE * np.array([corner, side, tip / 2, flank])
    shortfall = 1 - (tip + flank) / (2 * corner + side)
    if not (weights.max() < 0.5 and weights[:2] @ [2, 1] < 1 and 0.25 < shortfall < 0.5):
        return None  # It would not fit in 16 bits.
    return np.array([*weights, shortfall, cosines[0][0], cosines[1][0]], np.float32)


def _direction(centre: NDArray[np.float64]) -> float:
    """The angle at which a pattern changes most, towards its brighter side. It serves for lines too."""
    window = centre.reshape(3, 3)
    dx, dy = np.diff(window[1:] + window[:-1], axis=1), np.diff(window[:, 1:] + window[:, :-1], axis=0)
    angle = math.atan2(2 * (dx * dy).sum(), (dx * dx - dy * dy).sum()) / 2
    return angle + math.pi * (dx.sum() * math.cos(angle) + dy.sum() * math.sin(angle) < -_NEGLIGIBLE)


@borrowing_step
def as_window(nine: tuple) -> Window:
    """From its pixels, row after row."""
    own = nine[4]
    odd = nine[0] - nine[8], nine[1] - nine[7], nine[2] - nine[6], nine[3] - nine[5]
    even = (
        multiply_add(own, -2, nine[0] + nine[8]),
        multiply_add(own, -2, nine[1] + nine[7]),
        multiply_add(own, -2, nine[2] + nine[6]),
        multiply_add(own, -2, nine[3] + nine[5]),
    )
    level = (even[0] + even[2]) + (even[1] + even[3])
    return Window(
        odd, even, own, multiply_add(level * level, -1 / 9, (_dot(odd, odd) + _dot(even, even)) * 0.5)
    )


@borrowing_step
def project(nine: tuple, table: NDArray[np.float32]) -> tuple[Simd, Simd, Simd]:
    """A window's height, which is its largest projection on any centre, and a vector across its edge."""
    window = as_window(nine)
    height = dx = dy = spread(0)
    for sphere in table:
        dot = _projection(window, sphere)
        dx, dy = where(dot > height, sphere[_DX], dx), where(dot > height, sphere[_DY], dy)
        height = larger(height, dot)
    return height * HEIGHT_SHARE, dx, dy


@borrowing_step
def project_on_wheel(nine: tuple, wheel: Wheel) -> tuple[Simd, Simd, Simd]:
    """`project` for a wheel, in either lane type."""
    # Only differences along rows and columns: those of smoothed bytes fit in 16 bits, and a diagonal may not.
    dx = _along(nine[2] - nine[0], nine[5] - nine[3], nine[8] - nine[6], wheel)
    dy = _along(nine[6] - nine[0], nine[7] - nine[1], nine[8] - nine[2], wheel)
    # The slanting projection is taken from the two upright ones, which is exact on a plain slope.
    high, low = larger(absolute(dx), absolute(dy)), smaller(absolute(dx), absolute(dy))
    return high + larger(low - share_of(low, wheel.shortfall) - share_of(high, wheel.shortfall), 0), dx, dy


@borrowing_step
def _along(first: Simd, middle: Simd, last: Simd, wheel: Wheel) -> Simd:
    """The upright projection, from three rises along one axis."""
    corners = share_of(first, wheel.upright_corner) + share_of(last, wheel.upright_corner)
    return corners + share_of(middle, wheel.upright_side)


@borrowing_step
def read_wheel(fields: NDArray[np.float32]) -> Wheel:
    """Read just before a loop, they stay in registers. Passed into the kernel, they would be spilled."""
    return Wheel(fields[0], fields[1], fields[2], fields[3], fields[4], fields[5], fields[6])


@borrowing_step
def match(window: Window, table: NDArray[np.float32], tag: int) -> tuple[Simd, Simd]:
    """The projection on the nearest centre whose sphere holds a window, and its `tag` column. Else zeros."""
    projection = tagged = spread(0)
    for sphere in table:
        dot = _projection(window, sphere)
        # Whether the normalised window lies in the sphere, with no root or division.
        nearest = (dot * dot >= window.energy * sphere[_SQUARED_COSINE]) & (dot > projection)
        projection, tagged = where(nearest, dot, projection), where(nearest, sphere[tag], tagged)
    return projection, tagged


@borrowing_step
def match_wheel(window: Window, fields: NDArray[np.float32]) -> tuple[Simd, Simd]:
    """`match` for a wheel, with the way as the tag."""
    north_west, north, north_east, west = window.odd
    wheel, falling, rising = read_wheel(fields), north_east - north_west, 0 - (north_east + north_west)
    dx, dy = (
        multiply_add(falling, wheel.upright_corner, west * -wheel.upright_side),
        multiply_add(rising, wheel.upright_corner, north * -wheel.upright_side),
    )
    across = multiply_add(falling, wheel.slanting_corner, west * -wheel.slanting_side)
    down = multiply_add(rising, wheel.slanting_corner, north * -wheel.slanting_side)
    upright, slanting = larger(absolute(dx), absolute(dy)), absolute(across) + absolute(down)
    energy = window.energy * HEIGHT_SHARE**2
    upright = where(upright * upright >= energy * wheel.upright_cosine, upright, 0)
    is_slanting = (slanting * slanting >= energy * wheel.slanting_cosine) & (slanting > upright)
    upright_way = where(absolute(dx) > absolute(dy), where(dx > 0, 0, 4), where(dy > 0, 2, 6))
    slanting_way = where(down > 0, where(across > 0, 1, 3), where(across > 0, 7, 5))
    return where(is_slanting, slanting, upright) * (1 / HEIGHT_SHARE), where(
        is_slanting, slanting_way, upright_way
    )


@borrowing_step
def _projection(window: Window, sphere: NDArray[np.float32]) -> Simd:
    return _dot(window.odd, _four(sphere, _ODD)) + _dot(window.even, _four(sphere, _EVEN))


@borrowing_step
def _four(row: NDArray[np.float32], at: int) -> tuple:
    return row[at], row[at + 1], row[at + 2], row[at + 3]


@borrowing_step
def _dot(left: tuple, right: tuple) -> Simd:
    so_far = multiply_add(left[1], right[1], left[0] * right[0])
    return multiply_add(left[3], right[3], multiply_add(left[2], right[2], so_far))
