"""What happens to an image between the subject and the file. Tones run from about 0 to 255."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .scene import Dice, Mask, Plane, Scene, blurred, borders, grown


def backdrop(dice: Dice, shape: tuple[int, int]) -> Plane:
    """A ramp, a vignette or slow clouds, from 0 to 1."""
    kind = dice.one_of("ramp", "ramp", "ramp", "vignette", "vignette", "clouds")
    if kind == "ramp":
        field = dice.slant(shape, 0.45)
    elif kind == "clouds":
        field = dice.grain(shape, dice.between(0.15, 0.4) * max(*shape, 150))
    else:
        middle = dice.random.uniform(0.3, 0.7, 2) * shape
        field = dice.sign() * np.float32(((np.indices(shape) - middle[:, None, None]) ** 2).sum(axis=0))
    return (field - field.min()) / (np.ptp(field) + np.float32(1e-9))


def shadow(dice: Dice, shape: tuple[int, int]) -> Plane:
    """The share of the light that is left."""
    across = dice.slant(shape) - dice.between(-0.3, 0.3) * min(shape)
    depth = dice.between(0.3, 0.8)
    return 1 - depth * (1 + np.tanh(across / dice.between(24, 120))) / 2


def halftone(dice: Dice, tones: Plane) -> tuple[Plane, float]:
    """The tones as dots, and the scale that hides those."""
    if dice.chance(0.25):
        return np.float32(Image.fromarray(np.uint8(tones.clip(0, 255))).convert("1")) * 255, 2.4
    period, angle = (
        dice.one_of(4, 6, 8, dice.between(4, 8.5)),
        np.radians(dice.one_of(0, 45, 15, dice.between(0, 90))),
    )
    rows, columns = np.indices(tones.shape) * 2 * np.pi / period
    cos, sin = np.cos(angle), np.sin(angle)
    screen = (np.cos(columns * cos + rows * sin) + np.cos(rows * cos - columns * sin) + 2) / 4
    return blurred(255 * (screen < tones / 255), dice.one_of(0, dice.between(0.3, 0.9))), min(
        0.6 * period + 0.3, 5
    )


def odd_noise(dice: Dice, shape: tuple[int, int]) -> NDArray[Any]:
    """Noise that is not Gaussian, and nothing else."""
    random = dice.random
    noise = dice.one_of(
        lambda: random.integers(0, dice.one_of(256, 256, dice.whole(2, 256)), shape),
        lambda: (random.random(shape) < dice.between(0.2, 0.8)) * dice.one_of(1, 255),
        lambda: random.poisson(dice.around(0.2, 20), shape),
        lambda: np.rint(random.normal(dice.one_of(128, 255, 0), dice.around(0.15, 600), shape)),
        lambda: np.rint(random.normal(128, dice.around(0.18, 0.7), (*shape, 3))),
        lambda: np.rint(random.normal(128, dice.around(0.18, 0.7), shape)),
    )()
    return np.uint8(noise.clip(0, 255))


def with_impulses(
    dice: Dice, image: NDArray[Any], low: float, high: float
) -> tuple[NDArray[Any], int | None]:
    """Salt and pepper, and the rank that removes it. A few specks are the chain cover's to reject."""
    share, draw = dice.around(0.0003, 0.14), dice.random.random(image.shape[:2])
    image = image.copy()
    image[draw < share] = dice.one_of(low, high, high)
    image[draw < share / 2] = dice.one_of(low, low, high)
    return image, None if share < 0.003 else 2 if share < 0.035 else 3 if share < 0.08 else 4


def dust(dice: Dice, clear_of: Mask) -> Mask:
    """Specks of 1 to 3 pixels."""
    specks = (dice.random.random(clear_of.shape) < dice.around(1e-4, 2e-3)) & ~grown(clear_of, 7)
    crowded = cv2.boxFilter(np.float32(specks), -1, (11, 11), normalize=False) > 1.5
    return cv2.dilate((specks & ~crowded).view(np.uint8), np.ones((dice.one_of(1, 2, 3),) * 2, np.uint8)) > 0


def as_jpeg(image: NDArray[np.uint8], quality: int) -> NDArray[np.uint8]:
    return cv2.imdecode(
        cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_UNCHANGED
    )


def with_intruder(dice: Dice, scene: Scene) -> Scene:
    """With a frame, a stamp, a scale bar, a fill value or hot pixels. None of them may change the rest."""
    image, kind = scene.image.copy(), dice.one_of(*["frame", "stamp", "bar"] * 2, "fill", "hot")
    height, width = image.shape[:2]
    low, high = (0, 255) if image.dtype == np.uint8 else (image.min(), image.max())
    if image.dtype != np.uint8:
        image, span = np.float32(image), float(high) - float(low) + 1e-6
        low, high = low - span * dice.around(0.1, 100), high + span * dice.around(0.1, 100)
    value, intruder = dice.one_of(low, high), np.zeros((height, width), np.uint8)
    unsure, outlines = (
        np.zeros((height, width), bool) if scene.unsure is None else scene.unsure,
        scene.outlines,
    )
    if kind == "frame":
        sides = np.full((2, 2), dice.one_of(1, 2, 16, dice.whole(1, 70)))
        sides = sides * dice.random.integers(0, 2, (2, 2)) if dice.chance(0.25) else sides
        image, intruder = (
            np.pad(image, [*sides, (0, 0)][: image.ndim]),
            np.pad(intruder, sides, constant_values=1),
        )
        unsure, outlines = (
            np.pad(unsure, sides),
            tuple(np.int32(outline + sides[:, 0]) for outline in outlines),
        )
    elif kind == "fill":
        intruder[dice.slant((height, width), 0.6) > dice.between(0.15, 0.45) * min(height, width)] = 1
    else:
        corner = (
            int(dice.between(0, 0.8) * width),
            int(dice.one_of(dice.between(0.85, 0.97), dice.between(0.05, 1)) * height),
        )
        if kind == "stamp":
            cv2.putText(
                intruder,
                "2019-07-23 14:05"[: dice.whole(6, 16)],
                corner,
                0,
                dice.between(0.4, 0.9),
                1,
                dice.whole(1, 2),
            )
        elif kind == "bar":
            cv2.rectangle(
                intruder, corner, (corner[0] + dice.whole(30, 120), corner[1] + dice.whole(3, 10)), 1, -1
            )
        else:
            intruder[dice.random.integers(height, size=4), dice.random.integers(width, size=4)] = 1
            intruder |= np.roll(intruder, 1, axis=1) * dice.chance(0.5)
    covered = intruder > 0
    image[covered] = value
    outlines = tuple(outline[~covered[tuple(outline.T)]] for outline in outlines)
    if kind != "hot":
        unsure = unsure | grown(borders(intruder), 4)
    return scene._replace(
        image=image,
        outlines=outlines,
        unsure=unsure,
        impulse_rank=None if kind == "hot" else scene.impulse_rank,
    )
