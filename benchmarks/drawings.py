"""Drawn pictures with exact truth: crisp print and flat tones, which the research data lacks."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from benchmarks.datasets import SCAN_RADIUS, Sample
from bpr_edge.evaluation.truth import Truth

SIZE = (400, 300)
WORDS = "pack my box with five dozen liquor jugs, Sphinx of black quartz: judge my vow. 0123456789"


def printed(font_size: int, noise: float, random: np.random.Generator) -> Sample:
    cover = Image.new("L", SIZE)
    for top in range(20, SIZE[1] - 20 - font_size, round(1.4 * font_size)):
        line = " ".join(random.permutation(WORDS.split()))
        ImageDraw.Draw(cover).text((20, top), line, 255, font_size=font_size)
    ink = np.array(cover) / 255
    return _sample(f"print {font_size}", 235 - 200 * ink, ink < 0.4, noise, random)


def shapes(noise: float, random: np.random.Generator) -> Sample:
    tones = Image.new("L", SIZE)
    for tone in random.permutation(8)[:7] + 1:
        corner = random.uniform(0, 0.8, 2) * SIZE
        draw = random.choice([ImageDraw.Draw(tones).ellipse, ImageDraw.Draw(tones).rectangle])
        draw([*corner, *corner + random.uniform(20, 150, 2)], int(tone))
    return _sample("shapes", 15 + 28.0 * np.array(tones), np.array(tones), noise, random)


def drawings() -> list[Sample]:
    random = np.random.default_rng(0)
    prints = [printed(size, noise, random) for size, noise in ((14, 0), (16, 4), (24, 2), (40, 8))]
    return prints + [shapes(noise, random) for noise in (0, 2, 2, 4, 4, 8)]


def _sample(
    name: str, image: np.ndarray, regions: np.ndarray, noise: float, random: np.random.Generator
) -> Sample:
    outline = regions > ndimage.grey_erosion(regions, footprint=ndimage.generate_binary_structure(2, 1))
    pixels = np.clip(np.rint(image + random.normal(0, noise, image.shape)), 0, 255).astype(np.uint8)
    return Sample(name, pixels, Truth.of([outline], radius=SCAN_RADIUS))
