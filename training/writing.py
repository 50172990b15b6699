"""Sheets of made-up print and handwriting, as ink coverage in 0..1."""

from pathlib import Path

import cv2
import matplotlib
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy.interpolate import CubicSpline

SIDE = 768
FONTS = sorted(
    path
    for pattern in (
        "DejaVuSerif-*",
        "DejaVuSerif.*",
        "DejaVuSans.*",
        "DejaVuSans-Bold.*",
        "STIXGeneral*",
        "cm[rbt]*",
    )
    for path in (Path(matplotlib.get_data_path()) / "fonts" / "ttf").glob(pattern)
)
LETTERS = list("eeeeetttaaaooiiinnnssrrhhlldcumfpgwybvkxzABCDEGHMNPRSTW0123489.,;-")
# The share of a letter's height at which a pen turns: on the line, at the top, in loops above and below.
TURNS = np.array([0.0, 1.0, 0.5, 2.3, -1.3])


def printed(random: np.random.Generator) -> NDArray[np.float32]:
    """Lines of type, with now and then a headline, a bullet or a rule."""
    sheet = Image.new("L", (SIDE, SIDE))
    pen = ImageDraw.Draw(sheet)
    face, body, top = FONTS[random.integers(len(FONTS))], random.uniform(28, 64), 0.0
    while top < SIDE:
        size = body * (random.uniform(1.5, 4.5) if random.random() < 0.1 else 1)
        words = ("".join(random.choice(LETTERS, random.integers(1, 9))) for _ in range(14))
        left = random.uniform(0, 300) if random.random() < 0.2 else -10
        pen.text((left, top), " ".join(words), 255, ImageFont.truetype(face, int(size)))
        if left > 0:
            pen.circle((left - size / 2, top + size / 2), size * random.uniform(0.1, 0.35), 255)
        top += size * random.uniform(1.0, 1.5)
        if random.random() < 0.04:
            pen.line(
                [(random.uniform(0, 300), top), (random.uniform(400, SIDE), top)], 255, int(body / 12) + 1
            )
    return np.float32(sheet) / 255


def handwritten(random: np.random.Generator) -> NDArray[np.float32]:
    """Looping words from a nib whose width follows its direction. Twice the size gives smooth sides."""
    sheet = np.zeros((2 * SIDE, 2 * SIDE), np.uint8)
    height, slant = random.uniform(26, 70), random.uniform(-0.1, 0.9)
    thinnest, swell = random.uniform(3.5, 8), random.uniform(0, 0.22) * height
    nib = random.uniform(0.9, 2.3)
    for baseline in np.arange(height, 2 * SIDE, height * random.uniform(2.6, 5)):
        left = random.uniform(-100, 200)
        while left < 2 * SIDE:
            count = random.integers(3, 26)
            kinds = np.where(random.random(count) < 0.7, np.arange(count) % 2, random.integers(0, 5, count))
            up = (TURNS[kinds] + random.normal(0, 0.13, count)) * height
            along = (np.arange(count) * random.uniform(0.3, 0.5) + random.normal(0, 0.3, count)) * height
            turns = np.stack([left + along + slant * up, baseline - up], 1)
            path = CubicSpline(np.arange(count), turns)(np.linspace(0, count - 1, 10 * count))
            heading = np.arctan2(*np.diff(path, axis=0).T[::-1])
            widths = thinnest + swell * np.maximum(np.cos(heading - nib), 0) ** 2
            points = path.round().astype(int).tolist()
            for start, end, width in zip(points, points[1:], widths, strict=False):
                cv2.line(sheet, start, end, 255, round(width))
            if random.random() < 0.4:
                cv2.circle(sheet, (points[10][0], int(baseline - 1.7 * height)), round(thinnest), 255, -1)
            if random.random() < 0.35:  # The bar of a t, or a flourish.
                x, y = points[random.integers(len(points))][0], baseline - random.uniform(0.9, 2) * height
                axes = round(height * random.uniform(1, 5)), round(height * random.uniform(0, 1) ** 3)
                tilt, pen = random.normal(-3, 5), round(thinnest * random.uniform(1, 1.5))
                cv2.ellipse(sheet, (x, int(y)), axes, tilt, 200, 340, 255, pen)
            if random.random() < 0.04:  # A blot.
                cv2.circle(
                    sheet, (points[0][0], int(baseline + height)), int(random.integers(8, 34)), 255, -1
                )
            left += along.max() + height * random.uniform(0.8, 2.5)
    return cv2.resize(sheet, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
