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

YEARS = ("2009", "2010")
DESCRIPTION = "Borders of ink. Trained on synthetic pages and on DIBCO {years}, which is for research use."
# Wide enough to give a border a direction, and narrow enough to keep the two sides of a hairline apart.
BORDER_SIGMA = 1.0
STOCK = 48


def border_slopes(ink: Tensor) -> Tensor:
    """The way from ink to paper, about 1 long on the border of a broad stroke."""
    return -slopes(blur(ink, BORDER_SIGMA)) * math.sqrt(2 * math.pi * (BORDER_SIGMA**2 + 0.5))


def batches(pages: Pages, size: int, side: int, uses: int = 16) -> Iterator[Tensor]:
    """Making a page costs more than learning from it, so `uses` crops are cut from each, over time."""
    stock: list[Tensor] = []
    while True:
        for _ in range(1 if stock else 6):
            stock = [*stock[-STOCK:], (pages.batch(4 * size) * 255).round().byte()]
        for _ in range(4 * uses):
            top, left = torch.randint(SIDE - side + 1, (2,)).tolist()
            chosen = zip(torch.randint(len(stock), (size,)), torch.randint(4 * size, (size,)), strict=True)
            yield torch.stack(
                [stock[lot][page, :, top : top + side, left : left + side] for lot, page in chosen]
            )


def loss(unet: TorchUNet, batch: Tensor) -> Tensor:
    page, ink = (batch / 255).split(1, 1)
    slope = border_slopes(ink)
    nearby = (1.5 * blur(slope.square().sum(1, keepdim=True).sqrt(), 2.0)).clamp(max=1)
    with half_precision():
        described = unet(page)
    return (
        F.binary_cross_entropy_with_logits(described[:, :1], ink)
        + 6 * F.mse_loss(described[:, 1:3], slope)
        + 0.3 * F.binary_cross_entropy_with_logits(described[:, 3:], nearby)
    )


def cover_examples(pages: Pages) -> list[tuple[NDArray, NDArray]]:
    examples = []
    for _ in range(8):
        page, ink = pages.batch(32).split(1, 1)
        border = border_slopes(ink).square().sum(1, keepdim=True).sqrt() > 0.45
        examples += as_examples(page, border.float(), reach=1)
    return examples
