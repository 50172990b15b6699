"""The cover of a 3×3 model, arranged for the scan and tested on sixteen windows at once."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.compiled import step
from bpr_edge.recognition.cover import Cover

from .lanes import Lanes, larger, load, multiply_add, spread, where
from .rings import Memory

# A window is taken apart into the differences (odd) and sums (even) of its four pairs of opposite pixels.
# A step is all odd, which halves its dot product, and a sphere shares that with its opposite.
_ODD, _EVEN, _COSINE, _OPPOSITE_SIGN, DIRECTION, LABEL, OPPOSITE_LABEL, _HAS_EVEN = 0, 4, 8, 9, 10, 11, 12, 13
_NEGLIGIBLE = 1e-6


class Window(NamedTuple):
    odd: tuple[Lanes, Lanes, Lanes, Lanes]
    even: tuple[Lanes, Lanes, Lanes, Lanes]  # Less twice the middle pixel.
    middle: Lanes
    energy: Lanes  # The squared length once the mean is taken off.


class Match(NamedTuple):
    height: Lanes  # The largest projection on any centre.
    projection: Lanes  # On the nearest centre whose sphere holds the window; 0 if it is rejected.
    cosine: Lanes  # That sphere's smallest cosine.
    tag: Lanes  # What was asked about that sphere.


def arrange(cover: Cover) -> NDArray[np.float32]:
    """A row for each sphere, or for each pair of opposite spheres of one size."""
    table, paired = [], set()
    for index, (centre, cosine) in enumerate(zip(cover.centres, cover.cosines, strict=True)):
        if index in paired:
            continue
        opposite = (np.abs(cover.centres + centre).max(axis=1) < _NEGLIGIBLE) & (cover.cosines == cosine)
        twin = int(opposite.argmax())
        if opposite[twin]:
            paired.add(twin)
        odd, even = (centre[:4] - centre[:4:-1]) / 2, (centre[:4] + centre[:4:-1]) / 2
        sign, has_even = -1 if opposite[twin] else 1, np.abs(even).max() > _NEGLIGIBLE
        table.append([*odd, *even, cosine, sign, direction(centre), *cover.labels[[index, twin]], has_even])
    return np.array(table, np.float32)


def direction(centre: NDArray[np.float64]) -> int:
    """The way in which a pattern changes most, as thinning numbers it. It serves for lines as for steps."""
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
def match(window: Window, contrast: Lanes, spheres: NDArray[np.float32], tags: tuple[int, int]) -> Match:
    """Test windows against the cover. `tags` are the columns to report for a sphere and for its opposite."""
    height = projection = cosine = tag = spread(0)
    for row in range(len(spheres)):
        dot = _dot(window.odd, _four(spheres, row, _ODD))
        if spheres[row, _HAS_EVEN]:
            dot = dot + _dot(window.even, _four(spheres, row, _EVEN))
        size = larger(dot, dot * spheres[row, _OPPOSITE_SIGN])
        height = larger(size, height)
        nearest = (size >= contrast * spheres[row, _COSINE]) & (size > projection)
        projection = where(nearest, size, projection)
        cosine = where(nearest, spheres[row, _COSINE], cosine)
        tag = where(nearest, where(dot > 0, spheres[row, tags[0]], spheres[row, tags[1]]), tag)
    return Match(height, projection, cosine, tag)


@step
def _pair(memory: Memory, at: int, opposite: int, own: Lanes) -> tuple[Lanes, Lanes]:
    first, second = load(memory, at), load(memory, opposite)
    return first - second, multiply_add(own, -2, first + second)


@step
def _four(spheres: NDArray[np.float32], row: int, at: int) -> tuple:
    return spheres[row, at], spheres[row, at + 1], spheres[row, at + 2], spheres[row, at + 3]


@step
def _dot(left: tuple, right: tuple) -> Lanes:
    so_far = multiply_add(left[1], right[1], left[0] * right[0])
    return multiply_add(left[3], right[3], multiply_add(left[2], right[2], so_far))


@step
def _choose(take: Lanes, chosen: tuple, otherwise: tuple) -> tuple:
    return (
        where(take, chosen[0], otherwise[0]),
        where(take, chosen[1], otherwise[1]),
        where(take, chosen[2], otherwise[2]),
        where(take, chosen[3], otherwise[3]),
    )
