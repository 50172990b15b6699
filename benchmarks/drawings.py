"""Drawn images for teaching, with three brush strokes each. No threshold parts their two kinds of edge."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
SHAPE = (384, 512)
_FINE = 4  # Drawn this many times as large and then reduced, for soft borders.


class Drawing(NamedTuple):
    image: NDArray[np.uint8]
    wanted: Mask  # The things' areas, not their edges.
    unwanted: Mask
    keep: Mask
    drop: Mask


def ruled_page(seed: int, *, ink: float = 40, noise: float = 3, slant: float = 0) -> Drawing:
    """Faint handwriting across darker ruled lines. The keep strokes cross the ruling too."""
    random = np.random.default_rng(seed)
    heights = np.arange(random.uniform(25, 45), SHAPE[0] - 20, random.uniform(40, 52))
    tilt = slant * random.uniform(-1, 1) * SHAPE[1]
    rules = [np.array([(0, y), (SHAPE[1], y + tilt)]) for y in heights]
    words = []
    for y in heights[1:]:
        for x in np.arange(20, SHAPE[1] - 110, 125):
            turn = np.linspace(0, random.uniform(22, 30), 300)
            rise = random.uniform(9, 15) * (1 + 0.4 * np.sin(0.37 * turn + random.uniform(0, 6)))
            across = x + random.uniform(0, 15) + 3.4 * turn + random.uniform(4, 8) * np.cos(turn)
            words.append(np.column_stack([across, y - random.uniform(8, 20) + rise * np.sin(turn)]))
    writing, ruling = _drawn(words, 2.5), _drawn(rules, 2)
    image = random.uniform(215, 235) - np.maximum(ink * random.uniform(0.85, 1.15) * writing, 120 * ruling)
    keep = _drawn([words[1][[0, -1]], words[-3][[0, -1]]], 18)
    drop = _drawn([_part(rules[3], 0.3, 0.7)], 9)
    return _finished(image, noise, random, writing, ruling, keep, drop)


def scratched_cells(seed: int, *, hollow: bool = False, scratch: float = 70, noise: float = 4) -> Drawing:
    """Oval cells, filled or outlined, among straight scratches of any direction and a like contrast."""
    random = np.random.default_rng(seed)
    turn = np.linspace(0, 2 * np.pi, 120)
    outlines, image = [], np.full(SHAPE, random.uniform(80, 95))
    for y, x in np.ndindex(3, 4):
        oval = random.uniform(20, 36) * np.cos(turn) + 1j * random.uniform(20, 36) * np.sin(turn)
        middle = complex(64 + 128 * x, 64 + 128 * y) + complex(*random.uniform(-20, 20, 2))
        outlines.append(_points(middle + oval * np.exp(1j * random.uniform(0, 3))))
        image += random.uniform(50, 80) * _drawn(outlines[-1:], 2 if hollow else None)
    lines, scratches = [], np.zeros(SHAPE)
    for _ in range(7):
        angle, middle = random.uniform(0, np.pi), random.uniform(0.25, 0.75, 2) * SHAPE[::-1]
        lines.append(middle + np.outer((-1, 1), (np.cos(angle), np.sin(angle))) * random.uniform(90, 200))
        scratches = np.maximum(
            scratches, random.uniform(0.75, 1.25) * _drawn(lines[-1:], random.uniform(1.5, 2.5))
        )
    cells = _drawn(outlines, 2 if hollow else None)
    keep, drop = _drawn([outlines[0][:70], outlines[11][50:]], 11), _drawn([_part(lines[0], 0.1, 0.9)], 9)
    return _finished(image + scratch * scratches, noise, random, cells, scratches, keep, drop)


def varied_page(kind: int, seed: int) -> Drawing:
    """A `ruled_page` whose pen, hand, ruling, blur and noise follow `kind`, and vary a little with `seed`."""
    of_kind, random = np.random.default_rng([1, kind]), np.random.default_rng([1, kind, seed])
    paper, ink, darker, pen, rule, spacing, size = of_kind.uniform(
        (190, 35, 1.3, 1.5, 1, 28, 7), (245, 75, 2.6, 4, 3.5, 60, 18)
    )
    slant, is_squared, is_angular = (
        of_kind.choice([0, 0.02, 0.1]),
        of_kind.random() < 0.25,
        of_kind.random() < 0.4,
    )
    tilt, spacing = slant * random.uniform(-1, 1) * SHAPE[1], spacing * random.uniform(0.85, 1.15)
    heights = np.arange(random.uniform(15, 45), SHAPE[0] - 10, spacing)
    rules = [np.array([(0, y), (SHAPE[1], y + tilt)]) for y in heights]
    if is_squared:
        lefts = np.arange(random.uniform(15, 45), SHAPE[1], 2 * spacing)
        rules += [np.array([(x, 0), (x - 0.75 * tilt, SHAPE[0])]) for x in lefts]
    words = [
        (_angular_word if is_angular else _looped_word)(size, random)
        + np.array([x + random.uniform(0, 15), y + random.uniform(-8, 8)])
        for y in np.arange(50, SHAPE[0] - 25, max(spacing, 3.2 * size))
        for x in np.arange(20, SHAPE[1] - 110, 125)
    ]
    writing = np.max([_drawn(words[first::3], pen * random.uniform(0.8, 1.2)) for first in range(3)], axis=0)
    ruling = _drawn(rules, rule * random.uniform(0.85, 1.15))
    faint = ink * random.uniform(0.85, 1.15) * (1 + 0.12 * _clouds(60, random)) * writing
    dark = min(darker * faint.max() / 1.2, 180) * random.uniform(0.85, 1.15) * ruling
    both = np.maximum(faint, dark) if of_kind.random() < 0.5 else faint + dark - faint * dark / paper
    image = paper + random.uniform(-10, 10) - both
    # The keep strokes follow two words, or run straight across them.
    paths = [
        word if seed % 2 else word.reshape(5, -1, 2)[[0, -1]].mean(axis=1) for word in (words[1], words[-3])
    ]
    keep, drop = _brushed(paths, random), _brushed([_part(rules[3], 0.25, 0.7)], random)
    return _degraded(image, of_kind, random, writing, ruling, keep, drop)


def varied_cells(kind: int, seed: int) -> Drawing:
    """The same for `scratched_cells`: filled or walled, bright or dark, lumpy, among bowed scratches."""
    of_kind, random = np.random.default_rng([2, kind]), np.random.default_rng([2, kind, seed])
    ground, contrast, ratio, wall, width, radius, lumps = of_kind.uniform(
        (90, 40, 0.8, 1.5, 1, 14, 0), (160, 75, 1.4, 4, 3, 36, 0.1)
    )
    filling, sign = (1, 0, 0.25)[of_kind.integers(3)], of_kind.choice([-1, 1])
    scratch, bow = sign * of_kind.choice([1, 1, -1]) * ratio * contrast, of_kind.choice([0, 0, 6])
    turn, outlines = np.linspace(0, 2 * np.pi, 120), []
    for y, x in np.ndindex(3, 4):
        oval = random.uniform(0.75, 1.25) * np.cos(turn) + 1j * random.uniform(0.75, 1.25) * np.sin(turn)
        oval *= radius * (1 + lumps * np.sin(3 * turn + random.uniform(0, 6)))
        middle = complex(64 + 128 * x, 64 + 128 * y) + complex(*random.uniform(-1, 1, 2)) * (
            55 - 1.2 * radius
        )
        outlines.append(_points(middle + oval * np.exp(1j * random.uniform(0, 3))))
    image, cells = np.full(SHAPE, ground + random.uniform(-10, 10)), np.zeros(SHAPE)
    for some in (outlines[first::4] for first in range(4)):
        layer = _drawn(some, wall * random.uniform(0.85, 1.15) if filling < 1 else None)
        image += (
            sign * contrast * random.uniform(0.75, 1.25) * np.maximum(layer, filling * _drawn(some, None))
        )
        cells = np.maximum(cells, layer)
    lines, along, (scratches, depths) = [], np.linspace(-1, 1, 30), np.zeros((2, *SHAPE))
    for _ in range(random.integers(4, 10)):
        angle, middle = random.uniform(0, np.pi), random.uniform(0.25, 0.75, 2) * SHAPE[::-1]
        line = along * random.uniform(60, 200) + 1j * bow * random.uniform(-1, 1) * along**2
        lines.append(middle + _points(line * np.exp(1j * angle)))
        layer = _drawn(lines[-1:], width * random.uniform(0.75, 1.25))
        scratches, depths = np.maximum(scratches, layer), np.maximum(depths, random.uniform(0.7, 1.3) * layer)
    keep, drop = _brushed([outlines[0][:70], outlines[11][50:]], random), _brushed([lines[0][5:25]], random)
    return _degraded(image + scratch * depths, of_kind, random, cells, scratches, keep, drop)


def _looped_word(size: float, random: np.random.Generator) -> NDArray:
    turn = np.linspace(0, random.uniform(200, 330) / size, 300)
    rise = (
        size
        * random.uniform(0.8, 1.2)
        * (1 + 0.5 * np.sin(0.37 * turn + random.uniform(0, 6)))
        * np.sin(turn)
    )
    return np.column_stack(
        [95 * turn / turn[-1] + size * random.uniform(0.3, 0.6) * np.cos(turn) - 0.3 * rise, rise]
    )


def _angular_word(size: float, random: np.random.Generator) -> NDArray:
    count = random.integers(7, 13)
    across = np.linspace(0, 95, count) + random.normal(0, 5, count)
    corners = np.column_stack([across, random.uniform(-1.4, 1.4, count) * size])
    return cv2.blur(_resampled(corners, 300), (1, 15), borderType=cv2.BORDER_REPLICATE)


def _brushed(lines: list[NDArray], random: np.random.Generator) -> NDArray[np.float32]:
    """Along lines, with a broad brush and an unsteady hand."""
    return _drawn(
        [_resampled(line, 9) + random.normal(0, 1.5, (9, 2)) for line in lines], random.uniform(9, 22)
    )


def _resampled(line: NDArray, count: int) -> NDArray:
    at = np.linspace(0, len(line) - 1, count)
    return np.column_stack([np.interp(at, np.arange(len(line)), axis) for axis in line.T])


def _points(numbers: NDArray[np.complex128]) -> NDArray:
    return np.column_stack([numbers.real, numbers.imag])


def _clouds(size: int, random: np.random.Generator) -> NDArray:
    coarse = random.normal(size=(SHAPE[0] // size + 2, SHAPE[1] // size + 2))
    return cv2.resize(coarse, SHAPE[::-1], interpolation=cv2.INTER_CUBIC)


def _degraded(
    image: NDArray, of_kind: np.random.Generator, random: np.random.Generator, *layers: NDArray
) -> Drawing:
    blur, noise, shade = of_kind.uniform((0.4, 1, 0), (1.3, 6, 6))
    return _finished(image + shade * _clouds(200, random), noise, random, *layers, blur=blur)


def _drawn(lines: list[NDArray], width: float | None) -> NDArray[np.float32]:
    canvas = np.zeros(np.multiply(SHAPE, _FINE), np.uint8)
    points = [np.rint(line * _FINE).astype(np.int32) for line in lines]
    if width is None:
        cv2.fillPoly(canvas, points, 255)
    else:
        cv2.polylines(canvas, points, False, 255, round(width * _FINE))
    return cv2.resize(canvas, SHAPE[::-1], interpolation=cv2.INTER_AREA) / np.float32(255)


def _part(line: NDArray, start: float, stop: float) -> NDArray:
    return line[0] + np.outer((start, stop), line[1] - line[0])


def _finished(
    image: NDArray, noise: float, random: np.random.Generator, *layers: NDArray, blur: float = 0.6
) -> Drawing:
    noisy = cv2.GaussianBlur(image, (0, 0), blur) + random.normal(0, noise, SHAPE)
    return Drawing(noisy.clip(0, 255).round().astype(np.uint8), *(layer > 0.4 for layer in layers))
