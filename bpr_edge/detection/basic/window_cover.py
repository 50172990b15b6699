"""The cover of a 3×3 model, arranged for the scan and tested on a run of windows at once."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.nms import ACROSS_COLUMNS, ACROSS_ROWS, FALLING, RISING
from bpr_edge.kernels.compiling import step
from bpr_edge.kernels.rings import Memory
from bpr_edge.kernels.simd import Mask, Simd, absolute, larger, load, multiply_add, spread, where
from bpr_edge.recognition.cover import Cover

# A window is taken apart into the differences (odd) and sums (even) of its four pairs of opposite pixels.
# These are the columns of `Spheres.table`.
_ODD, _EVEN, _SQUARED_COSINE, DIRECTION, LABEL = 0, 4, 8, 9, 10
_NEGLIGIBLE = 1e-6


class Wheel(NamedTuple):
    """Eight steps that are one upright and one slanting centre under turns, as in the `basic` model.

    Opposite steps share a dot product and turned ones their weights, so all eight cost less than two others.
    """

    upright_corner: np.float32
    upright_side: np.float32
    upright_squared_cosine: np.float32
    slanting_corner: np.float32
    slanting_side: np.float32
    slanting_squared_cosine: np.float32


class Spheres(NamedTuple):
    table: NDArray[np.float32]  # A row for each sphere.
    wheel: NDArray[np.float32] | None  # The same cover again as the fields of a `Wheel`, if it has that form.


class Window(NamedTuple):
    odd: tuple[Simd, Simd, Simd, Simd]
    even: tuple[Simd, Simd, Simd, Simd]  # Less twice the middle pixel.
    middle: Simd
    energy: Simd  # The squared length once the mean is taken off.


class Match(NamedTuple):
    height: Simd  # The largest projection on any centre.
    projection: Simd  # On the nearest centre whose sphere holds the window; 0 if it is rejected.
    tag: Simd  # That sphere's direction, or its label.


def arrange(cover: Cover) -> Spheres:
    centres = cover.centres
    odd, even = (centres[:, :4] - centres[:, :4:-1]) / 2, (centres[:, :4] + centres[:, :4:-1]) / 2
    directions = [direction(centre) for centre in centres]
    table = np.column_stack([odd, even, np.maximum(cover.cosines, 0) ** 2, directions, cover.labels])
    return Spheres(table.astype(np.float32), _as_wheel(table))


def _as_wheel(table: NDArray[np.float64]) -> NDArray[np.float32] | None:
    if sorted(table[:, DIRECTION]) != [0, 0, 1, 1, 2, 2, 3, 3]:
        return None
    upright, slanting = (np.abs(table[table[:, DIRECTION] == way][0]) for way in (ACROSS_COLUMNS, FALLING))
    corner, side, cosine = upright[[0, 3, _SQUARED_COSINE]]
    tip, flank, slanting_cosine = slanting[[0, 3, _SQUARED_COSINE]]
    spokes = np.array(
        [
            [corner, 0, -corner, side],
            [tip, flank, 0, flank],
            [corner, side, corner, 0],
            [0, flank, tip, -flank],
        ]
    )
    wanted = np.column_stack([[*spokes, *-spokes], np.zeros((8, 4)), [cosine, slanting_cosine] * 4])
    if np.abs(wanted[:, None] - table[:, :DIRECTION]).max(axis=2).min(axis=1).max() > _NEGLIGIBLE:
        return None
    return np.array([corner, side, cosine, tip, flank, slanting_cosine], np.float32)


def direction(centre: NDArray[np.float64]) -> int:
    """The way in which a pattern changes most, as `nms` numbers it. It serves for lines as for steps."""
    window = centre.reshape(3, 3)
    dx, dy = np.diff(window[1:] + window[:-1], axis=1), np.diff(window[:, 1:] + window[:, :-1], axis=0)
    return round(math.atan2(2 * (dx * dy).sum(), (dx * dx - dy * dy).sum()) / (math.pi / 2)) % 4


@step
def read_window(memory: Memory, above: int, middle: int, below: int, spacing: int) -> Window:
    own = load(memory, middle)
    odd0, even0 = _pair(memory, above - spacing, below + spacing, own)
    odd1, even1 = _pair(memory, above, below, own)
    odd2, even2 = _pair(memory, above + spacing, below - spacing, own)
    odd3, even3 = _pair(memory, middle - spacing, middle + spacing, own)
    odd, even = (odd0, odd1, odd2, odd3), (even0, even1, even2, even3)
    level = (even0 + even2) + (even1 + even3)
    energy = multiply_add(level * level, -1 / 9, (_dot(odd, odd) + _dot(even, even)) * 0.5)
    return Window(odd, even, own, energy)


@step
def odd_energy(window: Window) -> Simd:
    """The part of the energy that a step holds. It costs far less than the whole."""
    return _dot(window.odd, window.odd) * 0.5


@step
def busier(first: Window, second: Window) -> Window:
    """For each pixel, the window with more contrast."""
    take = second.energy > first.energy
    return Window(
        _choose(take, second.odd, first.odd),
        _choose(take, second.even, first.even),
        where(take, second.middle, first.middle),
        where(take, second.energy, first.energy),
    )


@step
def match(window: Window, table: NDArray[np.float32], tag: int) -> Match:
    """Test windows against any cover. `tag` is the column to report."""
    height = projection = tagged = spread(0)
    for index in range(len(table)):
        row = table[index]
        dot = _dot(window.odd, _four(row, _ODD)) + _dot(window.even, _four(row, _EVEN))
        nearest = _is_held(window, dot, row[_SQUARED_COSINE]) & (dot > projection)
        height, projection, tagged = (
            larger(dot, height),
            where(nearest, dot, projection),
            where(nearest, row[tag], tagged),
        )
    return Match(height, projection, tagged)


@step
def read_wheel(fields: NDArray[np.float32]) -> Wheel:
    """Read just before a loop, they stay in registers. Passed into the kernel, they would be spilled."""
    return Wheel(fields[0], fields[1], fields[2], fields[3], fields[4], fields[5])


@step
def match_wheel(window: Window, wheel: Wheel) -> Match:
    """`match` for a wheel, with the direction as the tag."""
    north_west, north, north_east, west = window.odd
    across_columns = absolute(
        multiply_add(north_west - north_east, wheel.upright_corner, west * wheel.upright_side)
    )
    across_rows = absolute(
        multiply_add(north_west + north_east, wheel.upright_corner, north * wheel.upright_side)
    )
    falling = absolute(multiply_add(north + west, wheel.slanting_side, north_west * wheel.slanting_corner))
    rising = absolute(multiply_add(north - west, wheel.slanting_side, north_east * wheel.slanting_corner))
    upright, slanting = larger(across_columns, across_rows), larger(falling, rising)
    held_upright = where(_is_held(window, upright, wheel.upright_squared_cosine), upright, 0)
    is_slanting = _is_held(window, slanting, wheel.slanting_squared_cosine) & (slanting > held_upright)
    upright_way = where(across_rows > across_columns, ACROSS_ROWS, ACROSS_COLUMNS)
    way = where(is_slanting, where(rising > falling, RISING, FALLING), upright_way)
    return Match(larger(upright, slanting), where(is_slanting, slanting, held_upright), way)


@step
def _is_held(window: Window, dot: Simd, squared_cosine: np.float32) -> Mask:
    """Whether the normalised window lies in a sphere, with no root or division."""
    return dot * dot >= window.energy * squared_cosine


@step
def _pair(memory: Memory, at: int, opposite: int, own: Simd) -> tuple[Simd, Simd]:
    first, second = load(memory, at), load(memory, opposite)
    return first - second, multiply_add(own, -2, first + second)


@step
def _four(row: NDArray[np.float32], at: int) -> tuple:
    return row[at], row[at + 1], row[at + 2], row[at + 3]


@step
def _dot(left: tuple, right: tuple) -> Simd:
    so_far = multiply_add(left[1], right[1], left[0] * right[0])
    return multiply_add(left[3], right[3], multiply_add(left[2], right[2], so_far))


@step
def _choose(take: Simd, chosen: tuple, otherwise: tuple) -> tuple:
    return (
        where(take, chosen[0], otherwise[0]),
        where(take, chosen[1], otherwise[1]),
        where(take, chosen[2], otherwise[2]),
        where(take, chosen[3], otherwise[3]),
    )
