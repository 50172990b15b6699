"""The filter bank of `photo`: trained on the BSDS500 training split alone."""

from collections.abc import Iterator

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from .bank import Bank
from .fitting import half_precision
from .imaging import Atlas, as_examples, blur, grey, slopes
from .photographs import crops, drawings, recoloured

DESCRIPTION = "Outlines of objects in photographs. Trained on BSDS500, which is for non-commercial research."
DRAWN_SHARE = 1 / 64
# Outlines are few. Counting them this many times keeps faint ones from drowning.
OUTLINE_WEIGHT = 3.0


def batches(atlas: Atlas, size: int, side: int) -> Iterator[Tensor]:
    """Fresh crops with the labellers' outlines."""
    while True:
        cut = crops(atlas, size, side)
        if torch.rand(()) < size * DRAWN_SHARE:
            cut[:1] = drawings(1)[..., :side, :side]
        yield cut


def loss(bank: Bank, batch: Tensor) -> Tensor:
    pictures, outlines = recoloured(batch[:, :3]), batch[:, 3:]
    slope = slopes(blur(grey(pictures), 1.5))
    brighter = slope / (slope.square().sum(1, keepdim=True).sqrt() + 0.004) * outlines / (outlines + 0.1)
    nearby = (2.5 * blur(outlines, 3.0)).clamp(max=1)
    with half_precision():
        described = bank(pictures)
    here = described[:, :1]
    return (
        (OUTLINE_WEIGHT * outlines * F.softplus(-here) + (1 - outlines) * F.softplus(here)).mean()
        + 0.3 * F.mse_loss(described[:, 1:3], brighter)
        + 0.2 * F.binary_cross_entropy_with_logits(described[:, 3:], nearby)
    )


def cover_examples(atlas: Atlas) -> list[tuple[NDArray, NDArray]]:
    examples = []
    for _ in range(12):
        cut = torch.cat([crops(atlas, 30), drawings(2)])
        examples += as_examples(recoloured(cut[:, :3]), cut[:, 3:], reach=2)
    return examples
