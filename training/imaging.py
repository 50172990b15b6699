"""Batched image operations on (N, C, H, W) tensors."""

import math
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def uniform(count: int, low: float = 0.0, high: float = 1.0) -> Tensor:
    """One random number for each image of a batch."""
    return torch.rand(count, 1, 1, 1, device=DEVICE) * (high - low) + low


def log_uniform(count: int, low: float, high: float) -> Tensor:
    return uniform(count, math.log(low), math.log(high)).exp()


def chance(count: int, share: float) -> Tensor:
    """1 for about this share of the images, and 0 for the rest."""
    return (uniform(count) < share).float()


def blur(images: Tensor, sigma: float | Tensor) -> Tensor:
    """A Gaussian blur with one σ, or with one for each image."""
    planes = images.cpu().numpy().reshape(-1, *images.shape[-2:])
    sigmas = (torch.ones_like(images[..., :1, :1]) * sigma).flatten().tolist()
    blurred = [cv2.GaussianBlur(plane, (0, 0), own) for plane, own in zip(planes, sigmas, strict=True)]
    return images.new_tensor(np.stack(blurred)).view(images.shape)


def slopes(images: Tensor) -> Tensor:
    """Central differences along columns and along rows, as two channels."""
    padded = F.pad(images, (1, 1, 1, 1), mode="replicate")
    across, down = (
        padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2],
        padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1],
    )
    return torch.cat([across, down], 1) / 2


def grey(images: Tensor) -> Tensor:
    return 0.299 * images[:, :1] + 0.587 * images[:, 1:2] + 0.114 * images[:, 2:3]


def standardised(images: Tensor) -> Tensor:
    images = images - images.mean((2, 3), keepdim=True)
    return images / (images.square().mean((2, 3), keepdim=True).sqrt() + 1e-6)


def clouds(count: int, side: int, finest: int, coarsest: int) -> Tensor:
    """Fractal noise of unit variance, with detail between two sizes in pixels."""
    total = torch.zeros(count, 1, side, side, device=DEVICE)
    roughness = uniform(count, 0.3, 1.3)
    size = finest
    while size <= coarsest:
        knots = side // size + 2
        coarse = torch.randn(count, 1, knots, knots, device=DEVICE) * (size / coarsest) ** roughness
        total += (coarse @ _cubic(knots, side)).mT @ _cubic(knots, side)
        size *= 2
    return standardised(total)


@cache
def _cubic(knots: int, side: int) -> Tensor:
    """Cubic interpolation as a matrix, which is ten times as fast as `interpolate`."""
    eye = torch.eye(knots, device=DEVICE)[None, None]
    return F.interpolate(eye, (knots, side), mode="bicubic", align_corners=True)[0, 0]


def warped_crops(images: Sequence[Tensor], side: int, zoom: Tensor, angle: Tensor) -> Tensor:
    """For each zoom and angle, a crop of one of the images, which are (C, H, W) and of any sizes.

    Crops are slightly stretched and sheared, and mirrored where they overhang.
    """
    count = len(zoom)
    chosen = [images[index][None] for index in torch.randint(len(images), (count,))]
    sizes = torch.tensor([image.shape[:1:-1] for image in chosen], device=DEVICE).view(count, 1, 1, 2)
    steps = torch.arange(side, device=DEVICE) - (side - 1) / 2
    stretch, cos, sin = log_uniform(count, 0.88, 1.14), angle.cos(), angle.sin()
    across = torch.cat([cos, sin], -1) / stretch
    down = torch.cat([-sin, cos], -1) * stretch + across * uniform(count, -0.1, 0.1)
    room = (sizes - 0.9 * side / zoom).clamp(min=0)
    middles, unit = (2 * torch.rand_like(room) - 1) * room / sizes, 2 / sizes / zoom
    grids = (middles + steps.view(side, 1, 1) * down * unit) + steps.view(side, 1) * across * unit
    return torch.cat(
        [
            F.grid_sample(image.to(DEVICE), grid[None], padding_mode="reflection", align_corners=False)
            for image, grid in zip(chosen, grids, strict=True)
        ]
    )


def mostly_upright(count: int, share_turned: float) -> Tensor:
    """Angles within a few degrees of upright, except for a share that may point anywhere."""
    return uniform(count, -1, 1) * (0.15 + chance(count, share_turned) * (math.pi - 0.15))


def as_examples(images: Tensor, truths: Tensor, reach: int) -> list[tuple[NDArray, NDArray]]:
    """Arrays of bytes, each with the most that its truth holds within `reach` of every pixel."""
    pixels = (images * 255).round().byte().permute(0, 2, 3, 1).contiguous()
    near = F.max_pool2d(truths, 2 * reach + 1, stride=1, padding=reach)[:, 0]
    return list(zip(pixels.cpu().numpy(), near.cpu().numpy(), strict=True))
