"""Crops of photographs, with the share of labellers who outline each pixel."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from benchmarks.datasets import load
from training.imaging import (
    DEVICE,
    blur,
    chance,
    clouds,
    grey,
    log_uniform,
    mostly_upright,
    uniform,
    warped_crops,
)

SIDE = 256
# Labellers' lines lie a pixel or so apart. This much blur merges them into one ridge.
LABEL_SIGMA = 1.1
# Outlines are few. Counting them this many times keeps faint ones from drowning.
OUTLINE_WEIGHT = 3.0


def labelled() -> list[Tensor]:
    """The BSDS500 training split: red, green, blue and outlines. One on which all agree peaks near 1."""
    images = []
    for sample in load("bsds-train", colour=True):
        shares = torch.from_numpy(sample.truth.masks()).float().mean(0)[None]
        outlines = blur(shares, LABEL_SIGMA) * LABEL_SIGMA * math.sqrt(2 * math.pi)
        images.append(torch.cat([stretched(sample.image), outlines.clamp(0, 1)]))
    return images


def stretched(image: NDArray[np.uint8]) -> Tensor:
    """(3, H, W), spread over 0..1 as the detector spreads it."""
    colours = torch.from_numpy(image).permute(2, 0, 1).float()
    return (colours - colours.min()) / (colours.max() - colours.min() + 1e-6)


def crops(images: Sequence[Tensor], count: int, side: int = SIDE) -> Tensor:
    """Zoomed, turned and mirrored crops."""
    cut = warped_crops(images, side, log_uniform(count, 0.7, 1.45), mostly_upright(count, 0.2))
    return cut.flip(3) if torch.rand(()) < 0.5 else cut


def outline_loss(log_odds: Tensor, outlines: Tensor) -> Tensor:
    return (
        (1 + (OUTLINE_WEIGHT - 1) * outlines) * F.softplus(log_odds) - OUTLINE_WEIGHT * outlines * log_odds
    ).mean()


def recoloured(images: Tensor) -> Tensor:
    """Other light, other colours, and at times no colour or a noisy sensor."""
    count = len(images)
    luma = grey(images)
    chroma = (images - luma) * log_uniform(count, 0.5, 1.6) * chance(count, 0.82)
    chroma = chroma.lerp(chroma.roll(1, 1), chance(count, 0.3) * uniform(count))
    tint = 1 + (torch.rand(count, 3, 1, 1, device=DEVICE) - 0.5) * 0.25 * chance(count, 0.4)
    images = ((luma + chroma) * tint).clamp(1e-4, 1) ** log_uniform(count, 0.7, 1.4)
    images = (images - 0.5) * uniform(count, 0.7, 1.2) + uniform(count, 0.42, 0.58)
    noise = torch.randn_like(luma) * chance(count, 0.15) * uniform(count, 0, 0.06)
    return (images + noise).clamp(0, 1)


def drawings(count: int) -> Tensor:
    """Plain shapes and empty frames under noise, which photographs never show and users do."""
    shape = (clouds(count, SIDE, 64, 128) > uniform(count, -0.5, 1.2)).float() * chance(count, 0.6)
    inside, outside = torch.rand(2, count, 3, 1, 1, device=DEVICE)
    inside = (outside + 0.3 + 0.4 * inside).remainder(1)
    images = outside.lerp(inside, blur(shape, log_uniform(count, 0.2, 2)))
    noise = torch.randn_like(images)
    noise = noise.lerp(noise[:, :1], chance(count, 0.5)) * log_uniform(count, 0.003, 0.2) * chance(count, 0.7)
    softened = blur(shape, 1.5 * LABEL_SIGMA)
    return torch.cat([(images + noise).clamp(0, 1), 0.9 * (4 * softened * (1 - softened)) ** 2], 1)
