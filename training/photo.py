"""The U-Net of `photo`."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt
from torch import Tensor
from torch.nn import functional as F

from benchmarks.datasets import load
from bpr_edge.detection.unet.layout import PHOTO
from training.fitting import half_precision
from training.imaging import as_examples, blur, grey, slopes
from training.photographs import crops, drawings, outline_loss, recoloured
from training.unet import TorchUNet

DESCRIPTION = "Outlines of objects in photographs. Trained on BSDS500, which is for non-commercial research."
DRAWN_SHARE = 1 / 64
# Crops have this many cells on a side. Most of the training is on larger cells, which are cheaper.
CELLS, COARSE_BLOCK = 64, 4
SIDE = CELLS * PHOTO.block
# A U-Net scores best on things a little larger than it was trained on, so it is only partly adapted.
ADAPTED_SHARE = 0.3
# The rest of a descriptor is easily learned, and its targets are slow to make.
CROPS_FOR_THE_REST = 2
# The labellers' share in the outlines of their own photographs; the rest is the teacher's. Not tuned.
LABELLERS_SAY = 0.35
# In pixels: a candidate this near a labeller's outline is on it.
NEAR = 2.9


def course(labelled: Sequence[Tensor], taught: Sequence[Tensor], others: Sequence[Tensor]) -> list[Tensor]:
    """What to cut crops from, given the labelled photographs, the teacher's outlines of them, and others."""
    blended = [
        theirs.lerp(own[:, : theirs.shape[1], : theirs.shape[2]], LABELLERS_SAY)
        for own, theirs in zip(labelled, taught, strict=True)
    ]
    return [*blended, *blended, *others]


def batches(images: Sequence[Tensor], size: int, side: int) -> Iterator[Tensor]:
    """Fresh crops with their outlines."""
    while True:
        cut = crops(images, size, side)
        if torch.rand(()) < size * DRAWN_SHARE:
            cut[torch.randint(size, (1,))] = drawings(1)[..., :side, :side]
        yield cut


def loss(unet: TorchUNet, batch: Tensor) -> Tensor:
    images, outlines = recoloured(batch[:, :3]), batch[:, 3:]
    with half_precision():
        here, others = unet(images).split([1, 3], 1)
    few = slice(-CROPS_FOR_THE_REST, None)
    way, around = others[few].split([2, 1], 1)
    slope = slopes(blur(grey(images[few]), 1.5))
    brighter = (
        slope / (slope.square().sum(1, keepdim=True).sqrt() + 0.004) * outlines[few] / (outlines[few] + 0.1)
    )
    nearby = (2.5 * blur(outlines[few], 3.0)).clamp(max=1)
    return (
        outline_loss(here, outlines)
        + 0.2 * F.mse_loss(way, brighter)
        + 0.1 * F.binary_cross_entropy_with_logits(around, nearby)
    )


def cover_examples() -> Iterator[tuple[NDArray, NDArray]]:
    """The training split, and drawings. Precision asks for any labeller's outline, and recall for all."""
    for sample in load("bsds-train", colour=True):
        near = np.stack([distance_transform_edt(~mask) <= NEAR for mask in sample.truth.masks()])
        yield sample.image, (near.any(axis=0) + near.mean(axis=0)) / 2
    yield from as_examples(*drawings(24).split([3, 1], 1), reach=2)
