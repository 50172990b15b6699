"""The U-Net of `scan`: it learns where the ink is, and the slope of the ink's border."""

import math
from collections.abc import Iterator

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from training.fitting import half_precision
from training.imaging import as_examples, blur, slopes
from training.pages import SIDE, Pages
from training.unet import TorchUNet

# The Nabuco letters are left out of training and tuning, to be scored on.
COLLECTIONS = ("DIBCO2009", "DIBCO2010", "DIBCO2012", "Bickley", "PHIBD")
SYNTHETIC_DESCRIPTION = "Ink and its borders. Trained on synthetic pages alone."
DESCRIPTION = "Ink and its borders. Trained on synthetic pages and on scans that are for research use."
# Wide enough to give a border a direction, and narrow enough to keep the two sides of a hairline apart.
BORDER_SIGMA = 1.0
STOCK = 2000


def border_slopes(ink: Tensor) -> Tensor:
    """The way from ink to paper, about 1 long on the border of a broad stroke."""
    return -slopes(blur(ink, BORDER_SIGMA)) * math.sqrt(2 * math.pi * (BORDER_SIGMA**2 + 0.5))


def batches(pages: Pages, size: int, side: int, uses: int = 12) -> Iterator[Tensor]:
    """Making a page costs more than learning from it, so `uses` crops are cut from each, over time."""
    stock: list[Tensor] = []
    while True:
        stock = [*stock[-STOCK:], *_with_targets(pages.batch(size if stock else 16 * size))]
        for _ in range(uses):
            corners = torch.randint(SIDE - side + 1, (size, 2)).tolist()
            chosen = zip(torch.randint(len(stock), (size,)), corners, strict=True)
            yield torch.stack(
                [stock[page][:, top : top + side, left : left + side] for page, (top, left) in chosen]
            )


def _with_targets(batch: Tensor) -> Tensor:
    """The page, and then the four parts of its descriptors."""
    slope = border_slopes(batch[:, 1:])
    nearby = (1.5 * blur(slope.square().sum(1, keepdim=True).sqrt(), 2.0)).clamp(max=1)
    return torch.cat([batch, slope, nearby], 1).half()


def loss(unet: TorchUNet, batch: Tensor) -> Tensor:
    page, ink, slope, nearby = batch.float().split([1, 1, 2, 1], 1)
    with half_precision():
        here, way, around = unet(page.contiguous()).split([1, 2, 1], 1)
    return (
        F.binary_cross_entropy_with_logits(here, ink)
        + 4 * F.mse_loss(way, slope)
        + 0.2 * F.binary_cross_entropy_with_logits(around, nearby)
    )


def cover_examples(pages: Pages) -> Iterator[tuple[NDArray, NDArray]]:
    for _ in range(12):
        # One under another, since a margin alone would be stretched until its show-through were ink.
        page, ink = pages.batch(32).transpose(0, 1).reshape(2, 1, 1, -1, SIDE)
        border = border_slopes(ink).square().sum(1, keepdim=True).sqrt() > 0.45
        yield from as_examples(page, border.float(), reach=1)
