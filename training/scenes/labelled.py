"""Scenes from the research sets: pieces of their images, resized and spoilt."""

from functools import cache

import cv2
import numpy as np

from benchmarks.datasets import Sample, load
from bpr_edge.evaluation.truth import Truth

from . import spoiling
from .scene import Dice, Mask, Plane, Scene, blurred
from .subjects import aged_paper

# The sets of each family, and the side of the pieces that are taken from them.
FAMILIES = {"scans": (("scans", "scans-more"), 520), "uded": (("uded",), 600), "bsds": (("bsds-train",), 481)}


@cache
def samples(family: str, left_out: tuple[str, ...]) -> list[Sample]:
    """Without the images whose family or name begins as one of `left_out`."""
    found = [sample for name in FAMILIES[family][0] for sample in load(name, colour=family != "scans")]
    return [sample for sample in found if not (sample.name.startswith(left_out) or family in left_out)]


def labelled_scene(family: str, sample: Sample, *seed: int) -> Scene:
    dice, side = Dice(*seed), FAMILIES[family][1]
    image, masks, radius = sample.image, sample.truth.masks(), sample.truth.radius
    if image.ndim == 3 and dice.chance(0.75):
        image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    is_whole = family == "bsds" and dice.chance(0.7)
    piece = dice.piece(
        image.shape, *(side if is_whole else int(side * dice.around(0.6, 1.9)) for _ in range(2))
    )
    image, masks = image[piece], masks[(slice(None), *piece)]
    if dice.chance(0.25 if family == "bsds" else 0.6):
        zoom = dice.around(0.55 if family == "scans" else 0.75, 1.5)
        image = cv2.resize(
            image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA
        )
        masks = [cv2.resize(np.float32(mask), image.shape[1::-1]) > 0.3 for mask in masks]
        radius *= max(zoom, 1)
    tones, shape = np.float32(image), image.shape[:2]
    if family == "scans" and dice.chance(0.55):
        ink = 1 - np.quantile(tones, 0.02) / np.median(tones)
        if dice.chance(0.6):  # Where the writing ends, the back of the leaf is the strongest thing around.
            is_blank = dice.slant(shape, 1) > dice.between(-0.35, 0.15) * min(shape)
            tones, masks = _rubbed_out(dice, tones, is_blank), [mask & ~is_blank for mask in masks]
        tones = tones * aged_paper(dice, shape, dice.around(0.7, 1.5), 0.9 * ink)
    if dice.chance(0.5):
        tones = 255 * (tones.clip(0) / 255) ** dice.around(0.65, 1.5)
    if dice.chance(0.22 if family == "scans" else 0.1):
        tones *= spoiling.shadow(dice, shape).reshape(shape + (1,) * (tones.ndim - 2))
    strong = np.quantile(cv2.morphologyEx(tones, cv2.MORPH_GRADIENT, np.ones((3, 3))), 0.96)
    scale, rank, harm = 1.0, 0, dice.one_of("blur", "impulses", "jpeg", *["noise", "dim"] * 2, *["none"] * 10)
    if harm == "noise":
        noise = dice.around(3, 30)
        tones, scale = tones + noise * dice.grain(tones.shape), min(1 + 4 * max(noise / strong - 0.1, 0), 2.5)
    elif harm == "blur":
        blur = dice.between(0.7, 2.2 if family == "scans" else 4)
        tones, scale = blurred(tones, blur), max(1 + 0.25 * (blur - 2), 1)
    elif harm == "dim":
        tones *= dice.between(0.25, 0.7)
    if dice.chance(0.35) and harm in ("none", "noise", "blur"):  # As if it had never been 8-bit.
        image = np.float32(np.rint(tones * dice.around(2, 200) + 0.6 * dice.grain(tones.shape)))
    else:
        image = np.uint8(np.rint(tones.clip(0, 255)))
    if harm == "jpeg":
        image = spoiling.as_jpeg(image, dice.whole(15, 80))
    elif harm == "impulses":
        image, rank = spoiling.with_impulses(dice, image, 0, 255)
    given = dice.around(0.6, 2.5) if dice.chance(0.1) else None
    scene = Scene(family, image, Truth.of(list(masks)).outlines, radius, None, scale, rank, False, given)
    return spoiling.with_intruder(dice, scene) if dice.chance(0.4) else scene


def _rubbed_out(dice: Dice, tones: Plane, where: Mask) -> Plane:
    paper = blurred(cv2.medianBlur(np.uint8(tones), 41), 4)
    grain = np.median(np.abs(tones - blurred(tones, 1.5))) * dice.grain(tones.shape, 0.7)
    return tones + blurred(where, 1.5) * (paper + 1.5 * grain - tones)
