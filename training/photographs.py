"""Crops of the BSDS500 training photographs, with the share of labellers who outlined each pixel."""

import math

import torch
from torch import Tensor

from benchmarks.datasets import load

from .imaging import DEVICE, Atlas, blur, chance, clouds, grey, log_uniform, mostly_upright, uniform

SIDE = 256
# Labellers' lines lie a pixel or so apart. This much blur merges them into one ridge.
LABEL_SIGMA = 1.1


def photographs() -> Atlas:
    """Red, green, blue and the outlines, all in 0..1."""
    pictures = []
    for sample in load("bsds-train", colour=True):
        colours = torch.from_numpy(sample.image).permute(2, 0, 1).float()
        colours = (colours - colours.min()) / (colours.max() - colours.min())
        pictures.append(torch.cat([colours, torch.from_numpy(sample.truth.masks()).float().mean(0)[None]]))
    return Atlas(pictures)


def crops(atlas: Atlas, count: int, side: int = SIDE) -> Tensor:
    """Zoomed, turned and mirrored crops. An outline on which all agree peaks near 1."""
    zoom = log_uniform(count, 0.65, 1.5)
    cut = atlas.crops(side, zoom, mostly_upright(count, 0.35))
    cut = cut.lerp(cut.flip(3), chance(count, 0.5))
    outlines = blur(cut[:, 3:] / zoom, LABEL_SIGMA) * LABEL_SIGMA * math.sqrt(2 * math.pi)
    return torch.cat([cut[:, :3], outlines.clamp(0, 1)], 1)


def recoloured(pictures: Tensor) -> Tensor:
    """Other light, other colours, and at times no colour or a noisy sensor."""
    count = len(pictures)
    luma = grey(pictures)
    chroma = (pictures - luma) * log_uniform(count, 0.5, 1.6) * chance(count, 0.82)
    chroma = chroma.lerp(chroma.roll(1, 1), chance(count, 0.3) * uniform(count))
    tint = 1 + (torch.rand(count, 3, 1, 1, device=DEVICE) - 0.5) * 0.25 * chance(count, 0.4)
    pictures = ((luma + chroma) * tint).clamp(1e-4, 1) ** log_uniform(count, 0.7, 1.4)
    pictures = (pictures - 0.5) * uniform(count, 0.7, 1.2) + uniform(count, 0.42, 0.58)
    noise = torch.randn_like(luma) * chance(count, 0.15) * uniform(count, 0, 0.06)
    return (pictures + noise).clamp(0, 1)


def drawings(count: int) -> Tensor:
    """Plain shapes and empty frames under noise, which photographs never show and users do."""
    shape = (clouds(count, SIDE, 64, 128) > uniform(count, -0.5, 1.2)).float() * chance(count, 0.6)
    inside, outside = torch.rand(2, count, 3, 1, 1, device=DEVICE)
    inside = (outside + 0.3 + 0.4 * inside).remainder(1)
    pictures = outside.lerp(inside, blur(shape, log_uniform(count, 0.2, 2)))
    noise = torch.randn_like(pictures)
    noise = noise.lerp(noise[:, :1], chance(count, 0.5)) * log_uniform(count, 0.003, 0.2) * chance(count, 0.7)
    softened = blur(shape, 1.5 * LABEL_SIGMA)
    return torch.cat([(pictures + noise).clamp(0, 1), 0.9 * (4 * softened * (1 - softened)) ** 2], 1)
