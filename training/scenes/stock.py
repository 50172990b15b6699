"""Stock scenes: the plainest forms of a few subjects. They are cheap, and too rare among the drawn ones."""

import numpy as np

from . import spoiling, subjects
from .scene import Dice, Scene, blurred, borders


def stock_scene(*seed: int) -> Scene:
    dice = Dice(*seed)
    return dice.one_of(*[_mask] * 12, *[_colours] * 5, _dots, _page, _page, _page, *[_faint_noise] * 3)(dice)


def _mask(dice: Dice) -> Scene:
    """Hard shapes in two or three levels, mostly on a canvas of only a few cells."""
    side = dice.one_of(16, 24, 32, 64, 96, dice.whole(16, 100), dice.whole(16, 100), dice.whole(60, 320))
    shape = side, dice.one_of(side, dice.whole(16, 2 * side))
    draw = dice.one_of(
        *[subjects.one_small_figure, subjects.one_large_figure, subjects.pattern] * 2,
        subjects.few_steps,
        subjects.code,
    )
    regions = draw(dice, shape).regions
    levels = np.cumsum([dice.between(0, 1), *(dice.around(1, 6) for _ in range(regions.max()))])
    levels = dice.random.permutation(levels / levels.max() * dice.one_of(255, dice.between(60, 255)))
    levels = dice.one_of(
        levels, levels.argsort().argsort(), 255 * (levels - levels.min()) / (np.ptp(levels) or 1)
    )
    return _scene("mask", np.rint(levels)[regions], regions, 1)


def _colours(dice: Dice) -> Scene:
    """Flat colours, often of nearly one brightness."""
    shape = dice.whole(32, 200), dice.whole(32, 200)
    regions = dice.one_of(subjects.few_steps, subjects.few_steps, subjects.one_large_figure)(
        dice, shape
    ).regions
    count = regions.max() + 1
    hues = dice.between(0, 7) + 2 * np.pi * np.arange(count) / count
    tints = dice.around(12, 70) * np.cos(hues[:, None] + [0, 2.1, 4.2])
    tints -= (tints @ [0.299, 0.587, 0.114] + dice.one_of(0, 0, dice.around(1, 20)) * np.arange(count))[
        :, None
    ]
    tones = (dice.between(90, 180) + tints)[regions]
    scene = _scene("colours", tones, regions, 1)
    return scene._replace(image=np.float32(tones)) if dice.chance(0.4) else scene


def _dots(dice: Dice) -> Scene:
    """A figure in halftone or dither."""
    figure, dark = (
        subjects.one_large_figure(dice, (dice.whole(130, 300), dice.whole(130, 340))),
        dice.between(30, 100),
    )
    dots, scale = spoiling.halftone(dice, dark + dice.between(90, 140) * figure.tones)
    return _scene("halftone", dots, figure.regions, scale)._replace(radius=3)


def _page(dice: Dice) -> Scene:
    """Print, photographed in fading light or scanned with a little noise."""
    shape = dice.whole(70, 300), dice.whole(90, 400)
    is_photographed = dice.chance(0.5)
    page = subjects.photographed_page(dice, shape) if is_photographed else subjects.small_print(dice, shape)
    tones = dice.between(0, 25) + dice.between(190, 230) * blurred(page.tones, 0.5 * dice.chance(0.3))
    softness = dice.one_of(0, dice.between(0.5, 1.3))
    noise = dice.one_of(
        0, dice.between(0.5, 2.5), dice.between(0.5, 2.5), dice.around(1, 5 if is_photographed else 18)
    )
    noise *= noise < 2.5 or page.regions.min() > 0  # More would hide a pale desk.
    scale = 0.65 if page.detail < 1.9 and noise < 5 else 1
    return _scene(
        "small_print", tones + noise * dice.grain(tones.shape, softness * (noise > 2.5)), page.regions, scale
    )


def _faint_noise(dice: Dice) -> Scene:
    """Noise of under a level leaves two or three, as a mask has."""
    shape = (dice.whole(40, 300), dice.whole(40, 330), *dice.one_of((), (3,)))
    tones = 128 + dice.between(0.18, 0.55) * dice.grain(shape)
    return _scene("odd noise", tones, np.zeros(shape[:2], int), 1)._replace(scale=None, impulse_rank=None)


def _scene(family: str, tones: np.ndarray, regions: np.ndarray, scale: float) -> Scene:
    outline = np.int32(np.argwhere(borders(regions)))
    return Scene(
        family, np.uint8(np.rint(tones).clip(0, 255)), (outline,), 1.5, None, scale, 0, True, None, True
    )
