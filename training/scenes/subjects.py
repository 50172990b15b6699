"""Clean subjects: tones from about 0 to 1, and the regions whose borders are their edges."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy.spatial import KDTree

from training import writing

from .scene import Dice, Plane, blurred, grown

Shape = tuple[int, int]
_FINE = 4  # Shapes are drawn this many times larger, for smooth sides.
_SHEETS = 48


class Subject(NamedTuple):
    tones: Plane
    regions: NDArray[np.integer]
    detail: float = 30  # The width of its finest parts, in pixels.
    in_levels: bool = False  # Whether the tones are whole numbers, to be stored as they are.


def _painted(dice: Dice, fine: NDArray[np.uint8], tones: NDArray, detail: float) -> Subject:
    """From regions that were drawn large. Their sides are smooth or, as in a mask, hard."""
    regions, tones = fine[_FINE // 2 :: _FINE, _FINE // 2 :: _FINE], np.float32(tones)
    if dice.chance(0.45):
        return Subject(tones[regions], regions, detail)
    return Subject(
        cv2.resize(tones[fine], regions.shape[::-1], interpolation=cv2.INTER_AREA), regions, detail
    )


def _add_figure(
    dice: Dice, fine: NDArray[np.uint8], label: int, radius: float, at: NDArray | None = None
) -> None:
    at = dice.random.uniform(0.1, 0.9, 2) * fine.shape[::-1] if at is None else at * _FINE
    radius *= _FINE
    kind, angles = (
        dice.one_of("disc", "disc", "ellipse", "box", "polygon", "blob"),
        np.linspace(0, 2 * np.pi, 90),
    )
    points = np.exp(1j * angles)
    if kind == "ellipse":
        points = points.real + 1j * dice.between(0.4, 1) * points.imag
    elif kind == "box":
        points = np.array([1, -1, -1, 1]) + 1j * dice.one_of(1, dice.between(0.4, 1)) * np.array(
            [1, 1, -1, -1]
        )
    elif kind == "polygon":
        count = dice.whole(3, 8)
        points = np.exp(2j * np.pi * (np.arange(count) + dice.random.uniform(0, 0.5, count)) / count)
    elif kind == "blob":
        points = points * (
            1 + sum(dice.between(0, 0.35 / k) * np.cos(k * angles + dice.between(0, 7)) for k in range(2, 7))
        )
    points = points * radius * (1 if kind == "box" and dice.chance(0.6) else np.exp(1j * dice.between(0, 7)))
    cv2.fillPoly(fine, [np.rint(np.stack([points.real, points.imag], 1) + at).astype(np.int32)], label)


def _canvas(shape: Shape) -> NDArray[np.uint8]:
    return np.zeros((shape[0] * _FINE, shape[1] * _FINE), np.uint8)


def figures(dice: Dice, shape: Shape) -> Subject:
    """A few things on a plain ground, some far fainter than others."""
    fine, count = _canvas(shape), dice.one_of(1, 1, 2, 2, 3, dice.whole(4, 12))
    radii = sorted((dice.around(4, max(min(shape) / 2.4, 5)) for _ in range(count)), reverse=True)
    for label, radius in enumerate(radii, 1):
        _add_figure(dice, fine, label, radius)
    steps = [dice.around(0.03, 1) * dice.sign() for _ in range(count - 1)]
    tones = np.array([0, *dice.random.permutation([dice.sign(), *steps])])
    return _painted(dice, fine, (tones - tones.min()) / np.ptp(tones), 2 * radii[-1])


def one_large_figure(dice: Dice, shape: Shape) -> Subject:
    fine, radius = _canvas(shape), max(min(shape) * dice.between(0.12, 0.42), 4)
    _add_figure(dice, fine, 1, radius, np.array(shape[::-1]) * dice.random.uniform(0.4, 0.6, 2))
    return _painted(dice, fine, dice.one_of([0, 1], [1, 0]), 2 * radius)


def figure_on_backdrop(dice: Dice, shape: Shape) -> Subject:
    """The same, but always shaded, so that banding and JPEG's blocks lie beside a real edge."""
    return one_large_figure(dice, shape)


def soft_figure(dice: Dice, shape: Shape) -> Subject:
    """The same, but always out of focus."""
    return one_large_figure(dice, shape)


def one_small_figure(dice: Dice, shape: Shape) -> Subject:
    fine, radius = _canvas(shape), dice.between(3.2, 8)
    _add_figure(dice, fine, 1, radius)
    return _painted(dice, fine, dice.one_of([0, 1], [1, 0]), 2 * radius)


def figure_with_spots(dice: Dice, shape: Shape) -> Subject:
    """The spots are just too large to be dust."""
    figure, spots = one_large_figure(dice, shape), np.zeros(shape, bool)
    for _ in range(dice.whole(1, 8)):
        top, left, side = dice.random.integers(shape[0]), dice.random.integers(shape[1]), dice.whole(4, 10)
        spots[top : top + side, left : left + side] = True
    spots &= ~grown(figure.regions > 0, 3)
    return Subject(np.where(spots, 1 - figure.tones, figure.tones), np.where(spots, 2, figure.regions), 13)


def cell(dice: Dice, shape: Shape) -> Subject:
    """A soft, uneven body on a mottled ground."""
    fine, radius = _canvas(shape), min(shape) * dice.between(0.08, 0.3)
    _add_figure(dice, fine, 1, radius)
    body = _painted(dice, fine, dice.one_of([0, 1], [1, 0]), 2 * radius)
    mottle = dice.between(0.02, 0.085) * dice.grain(shape, dice.around(3, 12))
    mottle += dice.around(0.003, 0.02) * dice.grain(shape, 2)
    return body._replace(tones=(blurred(body.tones, dice.between(1, 3.5)) + mottle + 0.15) / 1.3)


def photographed_page(dice: Dice, shape: Shape) -> Subject:
    """Small, soft print, in light that fades across the page."""
    page = small_print(dice, shape, dice.whole(10, 20))
    across = dice.slant(page.tones.shape, 0.6)
    light = 1 - dice.between(0.4, 0.8) * ((across - across.min()) / np.ptp(across)) ** dice.between(1, 3)
    return page._replace(tones=(0.15 + 0.85 * blurred(page.tones, dice.between(0.2, 0.8))) * light, detail=3)


def phantom(dice: Dice, shape: Shape) -> Subject:
    """A body, with bones and with organs that hardly differ from it."""
    fine, middle, radius = _canvas(shape), np.array(shape[::-1]) / 2, min(shape) * dice.between(0.3, 0.45)
    tones = [0, dice.between(0.2, 0.7)]
    _add_figure(dice, fine, 1, radius, middle)
    for label in range(2, dice.whole(4, 8)):
        _add_figure(
            dice,
            fine,
            label,
            max(radius * dice.between(0.1, 0.4), 5),
            middle + dice.random.uniform(-0.5, 0.5, 2) * radius,
        )
        tones.append(1 if label == 3 else tones[1] + dice.sign() * dice.around(0.004, 0.08))
    return _painted(dice, fine, tones, radius / 5)


def dead_leaves(dice: Dice, shape: Shape) -> Subject:
    fine, count, least = _canvas(shape), dice.whole(10, 200), dice.around(5, 20)
    for label in range(1, count):
        radius = min(least / dice.between(0.02, 1) ** 0.6, max(shape) / 2)
        _add_figure(dice, fine, label, radius, dice.random.uniform(0, 1, 2) * shape[::-1])
    return _painted(dice, fine, dice.random.random(count), 2 * least)


def particles(dice: Dice, shape: Shape) -> Subject:
    fine, radius = (
        _canvas(shape),
        dice.one_of(2.01, dice.around(2, 3.5), dice.around(2.1, 8), dice.around(2.1, 8)),
    )
    pitch = radius * 3 + dice.around(3, 70)
    places = np.stack(
        np.meshgrid(*(np.arange(min(pitch, side) / 2, side, pitch) for side in shape[::-1])), -1
    ).reshape(-1, 2)
    places = places + dice.random.uniform(-1, 1, places.shape) * (pitch - 3 * radius) / 2 * dice.chance(0.7)
    spread = dice.one_of(1, 1.2)
    for place in places:
        at = np.rint(place).astype(int) * _FINE + _FINE // 2
        cv2.circle(fine, at.tolist(), int(radius * _FINE * dice.between(1, spread)), dice.whole(1, 3), -1)
    tones = np.array([0, 1, *(dice.one_of(1, dice.between(0.4, 1)) for _ in range(2))])
    return _painted(dice, fine, dice.one_of(tones, 1 - tones), 2 * radius)


def label_image(dice: Dice, shape: Shape) -> Subject:
    """Numbered regions, as from a segmentation. Neighbours may differ by 1."""
    count = dice.whole(2, min(max(shape[0] * shape[1] // 400, 3), 250))
    if dice.chance(0.25):
        rows, columns = (
            dice.whole(2, max(min(shape[0] // 12, 12), 2)),
            dice.whole(2, max(min(shape[1] // 12, 12), 2)),
        )
        regions = np.add.outer(
            np.arange(shape[0]) * rows // shape[0] * columns, np.arange(shape[1]) * columns // shape[1]
        )
    else:
        seeds = dice.random.random((count, 2)) * shape
        seeds = seeds[np.argsort(seeds[:, 0])] if dice.chance(0.5) else seeds
        apart, regions = KDTree(seeds).query(np.indices(shape).transpose(1, 2, 0))
        if dice.chance(0.4):
            regions = (regions + 1) * (
                apart < max(np.sqrt(shape[0] * shape[1] / count) * dice.between(0.3, 0.7), 5)
            )
    return Subject(np.float32(regions), regions, 12, in_levels=True)


def wedge(dice: Dice, shape: Shape) -> Subject:
    """Steps that all go one way, each larger than a level of banding."""
    width = dice.one_of(8, 16, 32, 24, dice.around(6, 70))
    regions = np.floor((dice.slant(shape, 0.8) + dice.one_of(0, dice.between(0, width))) / width).astype(int)
    regions -= regions.min()
    rise = min(dice.whole(3, 60), 255 // max(regions.max(), 1))
    if rise < 3:
        return Subject(np.float32(regions / regions.max()), regions // 999, width)
    return Subject(np.float32(regions * rise), regions, width, in_levels=True)


def few_steps(dice: Dice, shape: Shape) -> Subject:
    """One straight step, or regions that meet in a T or at a point."""
    regions = (dice.slant(shape, 0.6) > dice.between(-0.2, 0.2) * min(shape)).astype(int)
    if dice.chance(0.7):
        second = dice.slant(shape, 0.8) > dice.between(-0.2, 0.2) * min(shape)
        regions += 2 * second * dice.one_of(regions, 1)
    regions = np.unique(regions, return_inverse=True)[1].reshape(shape)
    tones = dice.random.permutation(np.cumsum([0, *(dice.around(1, 12) for _ in range(regions.max()))]))
    if dice.chance(0.25):
        return Subject(np.float32(np.argsort(tones)[regions]), regions, in_levels=True)
    return Subject(np.float32(tones / (tones.max() or 1))[regions], regions)


def pattern(dice: Dice, shape: Shape) -> Subject:
    """Stripes, a chessboard or a bar code, from side to side."""
    kind, across = dice.one_of("stripes", "stripes", "chessboard", "bars"), dice.slant(shape, 0.7)
    width = (
        dice.whole(5, 40) if kind == "chessboard" else dice.one_of(dice.whole(2, 20), dice.around(2.5, 20))
    )
    if kind == "chessboard":
        regions = (np.indices(shape) + dice.one_of(0, dice.whole(1, 40))) // width
        regions = regions.sum(axis=0) % 2
    else:
        regions = np.floor(across / width).astype(int)
        regions = regions % 2 if kind == "stripes" else dice.random.integers(0, 2, 1000)[regions]
    return Subject(np.float32(regions), regions, width)


def figure_on_stripes(dice: Dice, shape: Shape) -> Subject:
    figure, stripes = one_large_figure(dice, shape), pattern(dice, shape)
    tones = figure.tones + dice.between(0.5, 1) * stripes.tones
    return Subject(tones / (tones.max() or 1), 2 * figure.regions + stripes.regions, stripes.detail)


def code(dice: Dice, shape: Shape) -> Subject:
    """Square modules, as in a QR code."""
    module, quiet = dice.whole(2, 10), dice.one_of(0, 1, 2, 4, 4)
    modules = np.pad(
        dice.random.integers(0, 2, np.maximum(np.array(shape) // module - 2 * quiet, 4)),
        quiet,
        constant_values=1,
    )
    regions = np.kron(modules, np.ones((module, module), int))
    return Subject(np.float32(regions), regions, module)


def strokes(dice: Dice, shape: Shape) -> Subject:
    """A line drawing."""
    fine, width = _canvas(shape), dice.around(1, 6)
    for _ in range(dice.whole(1, 25)):
        ends = dice.random.uniform(-0.2, 1.2, (2, 2)) * fine.shape[::-1]
        pen, label = round(_FINE * width * dice.between(1, 1.5)), dice.whole(1, 2)
        if dice.chance(0.4):
            axis = dice.one_of(0, 1)
            ends[1, axis] = ends[0, axis]
        if dice.chance(0.6):
            cv2.line(fine, *ends.astype(int).tolist(), label, pen)
        else:
            cv2.circle(fine, ends[0].astype(int).tolist(), int(_FINE * dice.around(8, 150)), label, pen)
    tones = np.array([0, 1, dice.between(0.3, 1)])
    return _painted(dice, fine, dice.one_of(tones, 1 - tones, 1 - tones), max(width, 3))


def small_print(dice: Dice, shape: Shape, size: int = 0) -> Subject:
    """Lines of type, on a page that may lie on a desk."""
    size, sheet = size or dice.whole(9, 32), Image.new("L", shape[::-1])
    font = (
        ImageFont.load_default(size)
        if dice.chance(0.4)
        else ImageFont.truetype(dice.one_of(*writing.FONTS), size + 2)
    )
    pen, pitch = ImageDraw.Draw(sheet), size * dice.between(1.1, 2)
    for top in np.arange(0, shape[0] * dice.one_of(1, 1, dice.between(0.1, 1)), pitch):
        words = (
            "".join(dice.random.choice(writing.LETTERS, dice.whole(1, 9)))
            for _ in range(shape[1] // size // 2 + 1)
        )
        pen.text((2, top), " ".join(words), 255, font)
    ink, page = np.float32(sheet) / 255, np.ones(shape, np.float32)
    if dice.chance(0.55):
        desk, margin = dice.whole(6, 70), dice.whole(4, 40)
        ink, page = np.pad(ink, desk + margin), np.pad(np.pad(page, margin, constant_values=1), desk)
    if dice.chance(0.3):
        turn = cv2.getRotationMatrix2D((ink.shape[1] / 2, ink.shape[0] / 2), dice.between(-6, 6), 1)
        ink, page = (
            cv2.warpAffine(plane, turn, ink.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
            for plane in (ink, page)
        )
    desk_tone = 1 + dice.one_of(-1, -1, 0.5) * dice.one_of(dice.around(0.025, 0.1), dice.around(0.025, 0.8))
    tones = (1 - ink) * (desk_tone + (1 - desk_tone) * page)
    return Subject(tones / tones.max(), np.where(ink > 0.3, 2, page > 0.5), size / 5.5)


def stained_page(dice: Dice, shape: Shape) -> Subject:
    """Writing that fades, with stains and with the back of the leaf showing through."""
    zoom = dice.around(0.5, 1.5)
    front = written(dice, shape, zoom)
    if dice.chance(0.5):
        front = front * (dice.slant(shape, 1) > dice.between(-0.3, 0.3) * min(shape))
    depth = np.clip(1 - dice.between(0, 0.25) * (1 + dice.grain(shape, dice.around(4, 40))), 0.3, 1)
    ground = aged_paper(dice, shape, zoom, float(np.median(depth)))
    ground *= 1 + dice.around(0.005, 0.07) * dice.grain(shape, dice.between(0.6, 2))
    return Subject(
        ground * (1 - depth * blurred(front, dice.between(0, 1.1))) / 1.1, np.uint8(front > 0.45), 4
    )


def aged_paper(dice: Dice, shape: Shape, zoom: float, ink: float) -> Plane:
    """The light that stains, folds and the back of the leaf leave, where ink takes the share `ink`."""
    back = blurred(written(dice, shape, zoom)[:, ::-1], dice.around(0.7, 3))
    back *= np.clip(1 + dice.between(0, 0.3) * dice.grain(shape, dice.around(2, 30)), 0.2, 1.3)
    paper = 1 - ink * dice.chance(0.75) * dice.between(0.1, 0.55) * back
    paper *= 1 - ink * dice.between(0, 0.1) * dice.grain(shape, dice.around(5, 40))
    for _ in range(dice.one_of(0, 0, 1, 2)):
        stain = dice.grain(shape, dice.around(8, 50)) + 0.15 * dice.grain(shape, 3) > dice.between(0.3, 2)
        paper *= 1 - ink * dice.between(0.05, 0.5) * blurred(stain, dice.around(2, 10))
    if dice.chance(0.2):
        across = dice.slant(shape, 0.7) + dice.between(-0.4, 0.4) * min(shape) + dice.grain(shape, 8)
        fold = np.exp(-((across / dice.between(1, 4)) ** 2)) * (1 + 0.4 * dice.grain(shape, 4))
        paper *= 1 - ink * dice.between(0.1, 0.35) * fold
    return paper


def written(dice: Dice, shape: Shape, zoom: float) -> Plane:
    sheet = cv2.resize(
        _sheet(dice.random.integers(_SHEETS)), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA
    )
    rows, columns = (np.arange(side) + dice.whole(1, 999) for side in shape)
    return sheet.take(rows, 0, mode="wrap").take(columns, 1, mode="wrap")


@cache
def _sheet(number: int) -> Plane:
    return (writing.handwritten if number % 3 else writing.printed)(np.random.default_rng(number))


def blank(dice: Dice, shape: Shape) -> Subject:
    """No edge at all: a plain sheet, or a smooth backdrop."""
    return Subject(np.full(shape, 0.5, np.float32), np.zeros(shape, np.uint8))
