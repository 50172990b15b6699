"""Drawn scenes: a subject, as some instrument saw it."""

import cv2
import numpy as np

from . import spoiling, subjects
from .scene import Dice, Scene, blurred, borders, grown
from .subjects import Subject

# How often each subject comes up.
SUBJECTS = {
    subjects.figures: 14,
    subjects.one_large_figure: 18,
    subjects.one_small_figure: 3,
    subjects.figure_on_backdrop: 14,
    subjects.soft_figure: 8,
    subjects.cell: 10,
    subjects.photographed_page: 5,
    subjects.phantom: 6,
    subjects.dead_leaves: 5,
    subjects.particles: 6,
    subjects.label_image: 7,
    subjects.wedge: 4,
    subjects.few_steps: 7,
    subjects.pattern: 8,
    subjects.figure_on_stripes: 4,
    subjects.code: 7,
    subjects.strokes: 3,
    subjects.small_print: 12,
    subjects.stained_page: 10,
    subjects.blank: 24,
}
PAGES = ("small_print", "photographed_page", "stained_page")
_DECK = [subject for subject, count in SUBJECTS.items() for _ in range(count)]
# Plain scenes are as a program draws them, with at most shading, dust and a little noise.
PLAIN_SHARE = 0.5
_PLAIN_DECK = [
    *(
        subject
        for subject in _DECK
        if subject.__name__ not in ("cell", "soft_figure", "phantom", "stained_page")
    ),
    *[subjects.few_steps, subjects.small_print, subjects.figure_with_spots, subjects.blank] * 10,
    *[subjects.few_steps, subjects.blank, subjects.particles, subjects.one_small_figure] * 8,
    *[subjects.one_small_figure, subjects.photographed_page, subjects.code, subjects.particles] * 4,
]
# A few steps far apart look like the bands of a faint ramp, and a lone figure like dust. They come large too.
_SPARSE = subjects.blank, subjects.few_steps, subjects.label_image, subjects.one_small_figure
# A step this many times the noise is plain to see at the usual scale.
_VISIBLE = 4.5


def drawn_scene(*seed: int) -> Scene:
    dice = Dice(*seed)
    is_plain = dice.chance(PLAIN_SHARE)
    draw = dice.one_of(*(_PLAIN_DECK if is_plain else _DECK))
    side = dice.one_of(dice.whole(16, 130), dice.whole(60, 200), dice.whole(100, 300), dice.whole(150, 520))
    if draw in (
        subjects.phantom,
        subjects.stained_page,
        subjects.small_print,
        subjects.dead_leaves,
        subjects.cell,
    ):
        side = max(side, dice.whole(250, 520) if draw is subjects.stained_page else dice.whole(70, 400))
    if draw in (subjects.figure_on_backdrop, subjects.soft_figure, subjects.cell):
        side = dice.whole(120, 560 if draw is subjects.cell else 400)
    if draw in _SPARSE and dice.chance(0.3 if draw is subjects.one_small_figure else 0.08):
        side = dice.whole(300, 800)
    shape = side, max(int(side * dice.one_of(1, dice.around(0.6, 1.7))), 16)
    if draw in (subjects.few_steps, subjects.wedge) and dice.chance(0.3):
        shape = dice.one_of(1, dice.whole(1, 64)), dice.one_of(shape[1], dice.whole(6, 40))
    if draw is subjects.blank and dice.chance(0.3):
        image, nothing = spoiling.odd_noise(dice, shape), (np.empty((0, 2), np.int32),)
        scene = Scene("odd noise", image, nothing, 2, None, None, 0 if image.std() > 0.45 else None, True)
    else:
        scene = _seen(dice, draw.__name__, draw(dice, shape), is_plain)._replace(is_plain=is_plain)
    # Beside anything strong, steps of one level cannot be told from banding.
    has_room = (
        min(shape) > 60
        and (draw is subjects.blank or np.ptp(scene.image) > 12)
        and draw is not subjects.label_image
    )
    return (
        spoiling.with_intruder(dice, scene) if has_room and dice.chance(0.05 if is_plain else 0.15) else scene
    )


def _seen(dice: Dice, family: str, subject: Subject, is_plain: bool) -> Scene:
    shape, edges, detail = subject.tones.shape, borders(subject.regions), subject.detail
    is_blank, is_page = family == "blank", family == "stained_page"
    is_deep = dice.chance(0.8 if family == "phantom" else 0.25) and not subject.in_levels
    span = dice.one_of(255, dice.between(100, 255), dice.between(60, 230), dice.around(8, 255))
    span = max(span, 80) if family in ("stained_page", "photographed_page", "phantom") else span
    tones = subject.tones * (1 if subject.in_levels else span)
    tones = (
        tones + round(dice.between(0, 1) * max(255 - float(tones.max()), 0))
        if not is_blank
        else tones * 0 + dice.between(40, 220)
    )
    if subject.in_levels and (family != "wedge" or dice.chance(0.6)):
        return Scene(family, np.uint8(tones), (np.int32(np.argwhere(edges)),), 1.5, None, 1, 0, True)
    if family not in ("blank", "cell", "wedge", "dead_leaves", *PAGES) and dice.chance(0.1):
        numbers = np.unique(subject.regions, return_inverse=True)[1].reshape(shape)  # As a mask is stored.
        return Scene(
            family,
            np.uint8(numbers),
            (np.int32(np.argwhere(edges)),),
            1.5,
            None,
            1,
            0,
            True,
        )
    if detail > 40 and span > 70 and family == "one_large_figure" and dice.chance(0.7) and not is_plain:
        dots, scale = spoiling.halftone(dice, 30 + tones * 0.75)
        return Scene("halftone", np.uint8(dots), (np.int32(np.argwhere(edges)),), 3, None, scale, 0, True)
    if (
        dice.chance(0.15 if is_plain else 0.25)
        and min(shape) > 60
        and family not in ("blank", "photographed_page")
    ):
        tones = tones * spoiling.shadow(dice, shape)
    square = np.ones((5, 5), np.uint8)
    steps = cv2.morphologyEx(
        tones, cv2.MORPH_GRADIENT, square if family in (*PAGES, "cell") else square[1:4, 1:4]
    )
    typical, faint = np.quantile(steps[edges], [0.5, 0.1]) if edges.any() else (span, span)
    shaded = {"blank": 0.7, "figure_on_backdrop": 1}.get(family, 0.2 if is_plain else 0.33)
    shading = dice.one_of(
        dice.around(4, 255), dice.between(10, 120), dice.around(4, 14 if is_blank else 99)
    ) * (dice.chance(shaded) and (is_blank or min(shape) > 60))
    shading = shading if is_blank else min(shading, 2 * typical, 270 - np.ptp(tones))
    tones = tones + shading * (spoiling.backdrop(dice, shape) - 0.5)
    if shading:
        tones += max(-tones.min(), 0) - max(tones.max() - 255, 0)
    blur = min(dice.one_of(0, 0, dice.between(0.4, 1.2), dice.around(1, 7)), detail / 5) * (
        not (is_page or is_plain)
    )
    blur = min(dice.between(2, 7), detail / 6) if family == "soft_figure" else blur
    tones = blurred(tones, blur)

    # Noise is white, or soft as the grain of paper is, or both.
    noise = dice.one_of(
        0, faint * dice.around(0.01, 0.22), faint * dice.around(0.05, 0.22), dice.around(0.3, 3)
    )
    if detail > 20 and dice.chance(0.2):
        noise = typical * dice.between(0.1, 0.45)
    noise = min(noise, typical * (0.45 if detail > 20 else 0.12))
    softness = dice.one_of(dice.between(0.4, 1.3), dice.between(0.5, 2.5), dice.between(2, 6))
    grain = faint * dice.around(0.02, 0.16) * dice.chance(0.4 if is_blank else 0.25) * (not is_page)
    if family == "small_print" and detail > 2.5 and dice.chance(0.4):
        grain, softness = typical * dice.between(0.03, 0.13), dice.between(0.5, 1.5)
    if is_blank:
        noise, grain = (
            dice.one_of(0, dice.around(0.3, 30)) * dice.one_of(1, 1, 0.1 if grain else 1),
            dice.around(0.7, 14) * bool(grain),
        )
    if is_plain:
        noise, grain = min(dice.one_of(0, 0, dice.between(0.5, 6)), faint / 5), 0
    if grain and dice.chance(0.5):
        noise = min(noise, grain * dice.between(0, 1))
    tones = tones + grain * dice.grain(shape, softness)
    if dice.chance(0.12):
        tones = 128 + (tones[..., None] - 128) * np.float32(
            dice.random.permutation([1, dice.between(-1, 1), dice.between(0.3, 1)])
        )
        steps = steps * 0.6
    tones = tones + noise * dice.grain(tones.shape)
    if detail > 12 and edges.any() and not blur and dice.chance(0.2):
        tones[spoiling.dust(dice, edges)] = dice.one_of(0, 255, tones.min(), tones.max())
    image = (
        np.float32(np.rint(tones * dice.around(4, 250)) if dice.chance(0.7) else tones)
        if is_deep
        else np.uint8(np.rint(tones.clip(0, 255)))
    )
    least = 0 if is_deep else 2.5
    if not (is_deep or is_plain) and dice.chance({"blank": 0.6, "figure_on_backdrop": 0.7}.get(family, 0.13)):
        quality = dice.whole(8, 92 if dice.chance(0.6) else 30)
        quality = max(quality, 60) if detail < 8 or (faint < 40 and not is_blank) else quality
        image, least = spoiling.as_jpeg(image, quality), 400 / quality
    rank = 0
    if detail > 3.5 and dice.chance(0.09) and not is_plain:
        image, rank = spoiling.with_impulses(
            dice, image, *((image.min(), image.max()) if is_deep else (0, 255))
        )

    scale = max(
        1 + 7 * max(noise / typical - 0.08, 0), 1 + 0.35 * (blur - 2) * (0.5 + min(40 * noise / typical, 1))
    )
    scale = min(scale, max(detail / 6, 1))
    if family == "small_print" and detail < 1.9 and max(noise, grain) < typical / 25:
        scale = 0.65  # The usual smoothing would run its letters together.
    given = min(dice.around(0.5, 6), max(detail / 5, 1)) if dice.chance(0.15) else None
    given = given and min(given, 1.3 if is_plain else given)
    if given and given > 3 and detail > 30 and image.ndim == 2:  # Spots that the user asked to ignore.
        image[cv2.dilate(spoiling.dust(dice, grown(edges, 8)).view(np.uint8), square[:2, :2]) > 0] = (
            dice.one_of(image.min(), image.max())
        )
    used = given or scale
    least = max(
        least * max(1, blur / 2),
        _VISIBLE * noise * max(blur / 2, 1) / max(used, 1) ** 1.3,
        5.5 * grain * max(blur / softness, 1),
    )
    hidden = edges & (steps < least) & (not is_page)
    radius = 1.5 + (family == "cell") + 0.35 * blur + 0.35 * (used - 1)
    outline = np.int32(np.argwhere(edges & ~hidden))
    return Scene(
        family,
        image,
        (outline,),
        radius,
        grown(hidden, radius + 1.5),
        None if is_blank else scale,
        rank,
        True,
        given,
    )
