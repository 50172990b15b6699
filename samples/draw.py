"""Draw the sample images again: ``uv run --with hershey-fonts samples/draw.py``."""

from pathlib import Path

import cv2
import numpy as np
from HersheyFonts import HersheyFonts
from PIL import Image
from scipy.interpolate import splev, splprep
from scipy.ndimage import gaussian_filter, map_coordinates
from skimage import data

FOLDER = Path(__file__).parent
HEIGHT, WIDTH = 600, 900
ROWS, COLUMNS = np.indices((HEIGHT, WIDTH), dtype=float)
FINE = 4  # Strokes are drawn this much larger, then shrunk.

FRONT = [
    "Harbour log, the ninth of March",
    "Wind westerly and rising all night.",
    "Two barges came in with timber",
    "and forty sacks of barley. The lamp",
    "on the north pier wants a new glass.",
    "Fog by evening; rang the bell till ten.",
]
BACK = [
    "Paid the pilot for the week",
    "Rope, tar and copper nails from",
    "the chandler, left in the boat shed.",
    "A quiet morning, with the tide low",
    "and the herring fleet still away.",
    "Mended the steps by the customs house",
]


def cloud(random, size):
    """Smooth noise of unit strength, with features about `size` pixels across."""
    noise = gaussian_filter(random.normal(size=(HEIGHT, WIDTH)), size)
    return (noise - noise.mean()) / noise.std()


def rough(random, size):
    return (cloud(random, size) + cloud(random, size / 3) / 3 + cloud(random, size / 9) / 9) / 1.06


def ramp(values, low, high):
    return np.clip((values - low) / (high - low), 0, 1)


def wobbled(image, random, size, reach):
    at = ROWS + reach * cloud(random, size), COLUMNS + reach * cloud(random, size)
    return map_coordinates(image, at, order=1)


def curve(points):
    """A smooth line through (x, y) points."""
    points = np.array(points, float)
    spline, _ = splprep(points.T, s=0, k=min(3, len(points) - 1))
    return np.transpose(splev(np.linspace(0, 1, 8 * len(points)), spline))


def inked(strokes, width, nib=0.0):
    """The share of each pixel that strokes cover. A broad nib makes downstrokes heavier."""
    sheet = np.zeros((HEIGHT * FINE, WIDTH * FINE), np.uint8)
    for shift in np.linspace(-nib, nib, 7):
        lines = [np.int32((stroke + shift * np.array([1, 0.25])) * FINE) for stroke in strokes]
        cv2.polylines(sheet, lines, False, 255, round(width * FINE), cv2.LINE_AA)
    return cv2.resize(sheet, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA) / 255


def handwriting(lines, random, top):
    font = HersheyFonts()
    font.load_default_font("cursive")
    font.normalize_rendering(64)
    strokes = []
    for number, line in enumerate(lines):
        own = [np.array(stroke, float) for stroke in font.strokes_for_text(line) if len(stroke) > 1]
        squeeze = min(0.82, random.uniform(760, 790) / max(stroke[:, 0].max() for stroke in own))
        left, base, climb = random.uniform(44, 58), top + 86 * number, random.uniform(-0.014, 0.002)
        for x, y in (stroke.T for stroke in own):
            strokes.append(np.transpose([left + squeeze * x + 0.16 * y, base - y + climb * x]))
    return wobbled(wobbled(inked(strokes, 1.7, nib=0.85), random, 26, 1.5), random, 6, 0.5)


def stained_scan(random):
    """A page of handwriting with water stains, a cup's ring, foxing and ink from the other side."""
    ink = handwriting(FRONT, random, 118) * np.clip(0.74 + 0.11 * rough(random, 40), 0.4, 0.92)
    behind = gaussian_filter(handwriting(BACK, random, 150)[:, ::-1], 2.4)
    damp = 1.25 - np.hypot((ROWS - 560) / 260, (COLUMNS - 90) / 330) + 0.11 * rough(random, 36)
    from_cup = np.hypot(ROWS - 190, COLUMNS - 700) - 125 + 2 * rough(random, 14)
    stain = 0.3 * ramp(damp, 0.1, 0.45) + 0.13 * np.exp(-(((damp - 0.33) / 0.08) ** 2))
    stain += 0.2 * np.exp(-((from_cup / 9) ** 2)) * ramp(cloud(random, 50), -1.6, 1) + 0.07 * ramp(
        -from_cup, 0, 20
    )
    stain += 0.16 * ramp(cloud(random, 5), 2.1, 4) + 0.03 * rough(random, 45)
    stain += 0.3 * behind * (0.65 + ramp(damp, 0, 0.6))
    stain += 0.16 * np.hypot(ROWS / HEIGHT - 0.5, COLUMNS / WIDTH - 0.5) ** 2 / 0.5
    paper = np.array([240, 229, 203]) * np.exp(-stain[..., None] * [0.62, 0.9, 1.4])
    paper *= 1 + 0.013 * cloud(random, 0.7)[..., None]
    ink = gaussian_filter(ink, 0.5)[..., None]
    return paper * (1 - ink) + np.array([42, 28, 26]) * ink


def pencil_sketch(random):
    """A boat and a lighthouse in pencil, photographed under a shadow."""
    turn = np.linspace(0, 2 * np.pi, 17)
    lines = [
        [(130, 420), (300, 432), (490, 412)],
        [(130, 420), (158, 462), (200, 486)],
        [(490, 412), (466, 456), (424, 486)],
        [(318, 431), (316, 70)],
        [(316, 70), (345, 76), (372, 88)],
        [(372, 88), (344, 95), (316, 104)],
        [(298, 118), (222, 256), (160, 396)],
        [(298, 118), (292, 260), (298, 402)],
        [(160, 396), (230, 392), (298, 402)],
        [(336, 134), (428, 250), (468, 384)],
        [(336, 134), (352, 270), (338, 400)],
        [(338, 400), (400, 384), (468, 384)],
        [(690, 372), (708, 186)],
        [(776, 372), (760, 186)],
        [(694, 186), (774, 186)],
        [(714, 186), (714, 146)],
        [(754, 186), (754, 146)],
        [(704, 146), (764, 146)],
        [(704, 146), (734, 116)],
        [(764, 146), (734, 116)],
        [(703, 244), (734, 250), (765, 244)],
        [(697, 306), (734, 313), (770, 306)],
        [(590, 420), (636, 390), (690, 372), (776, 372), (826, 392), (866, 422)],
        np.transpose([120 + 42 * np.cos(turn), 120 + 42 * np.sin(turn)]),
    ]
    for x, y in (520, 120), (580, 176):
        lines += [
            [(x - 30, y - 6), (x - 13, y - 11), (x, y + 4)],
            [(x, y + 4), (x + 13, y - 11), (x + 30, y - 8)],
        ]
    for left, right, y in (50, 580, 486), (560, 870, 428), (250, 820, 538):
        along = np.arange(left, right, 16)
        lines.append(np.transpose([along, y + 5 * np.sin(along / 13)]))
    lead = wobbled(inked([curve(line) for line in lines], 2.6), random, 14, 0.9)
    lead *= np.clip(0.62 + 0.08 * cloud(random, 25) + 0.11 * cloud(random, 0.7), 0, 1)
    shadow = 1 - 0.4 * ramp(COLUMNS + 0.7 * ROWS + 25 * cloud(random, 70), 760, 1050)
    return (238 + 2.5 * cloud(random, 0.8)) * (1 - gaussian_filter(lead, 0.5)) * shadow


def micrograph(random):
    """Fluorescent cells with nuclei, on a slide with scratches, in uneven light and shot noise."""
    glow, centres = np.zeros((HEIGHT, WIDTH)), []
    rows, columns = ROWS + 4.5 * cloud(random, 20), COLUMNS + 4.5 * cloud(random, 20)
    for row, column, radius in random.uniform((45, 45, 30), (HEIGHT - 45, WIDTH - 45, 50), (400, 3)):
        if all(np.hypot(row - r, column - c) > 1.2 * (radius + other) + 8 for r, c, other in centres):
            centres.append((row, column, radius))
            turned = (columns - column + 1j * (rows - row)) * np.exp(1j * random.uniform(0, np.pi))
            body = np.hypot(turned.real / 1.2, turned.imag * 1.1)
            nucleus = np.abs(turned - random.uniform(-8, 8))
            own = ramp(body, radius + 1, radius - 1) + 0.9 * ramp(nucleus, radius / 3 + 1, radius / 3 - 1)
            glow += random.uniform(55, 95) * own
    scratches = [
        [(20, 110), (420, 190), (880, 150)],
        [(150, 590), (390, 330), (560, 20)],
        [(480, 560), (870, 380)],
    ]
    glow = gaussian_filter(glow * (1 + 0.04 * cloud(random, 3)), 1.1)
    glow += 75 * gaussian_filter(inked([curve(line) for line in scratches], 2), 0.6)
    light = 1.1 - 0.7 * np.hypot(ROWS / HEIGHT - 0.45, COLUMNS / WIDTH - 0.45) ** 2
    return random.poisson((24 + glow) * light * 4) / 4


def disc():
    """A dark disc that is 30 mm across at 300 DPI."""
    radius = 15 / 25.4 * 300
    return 40 + 190 * ramp(np.hypot(ROWS - 299.5, COLUMNS - 299.5), radius - 0.5, radius + 0.5)[:, :HEIGHT]


def save(name, pixels, **settings):
    Image.fromarray(np.uint8(np.clip(np.rint(pixels), 0, 255))).save(FOLDER / name, optimize=True, **settings)


if __name__ == "__main__":
    save("stained-scan.jpg", stained_scan(np.random.default_rng(1)), quality=88)
    save("pencil-sketch.jpg", pencil_sketch(np.random.default_rng(2)), quality=85)
    save("micrograph.jpg", micrograph(np.random.default_rng(3)), quality=85)
    save("disc.png", disc(), dpi=(300, 300))
    save("coffee.jpg", data.coffee(), quality=90)
