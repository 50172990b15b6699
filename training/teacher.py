"""The teacher of `photo`: a decoder over two frozen, pretrained networks. It is never shipped."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoModel

from training.fitting import fit, half_precision
from training.imaging import DEVICE
from training.photographs import OUTLINE_WEIGHT, crops, outline_loss, recoloured

MEAN, SPREAD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device=DEVICE).view(2, 3, 1, 1)
PATCH = 14
TOKEN_LAYERS = (4, 8, 12)
# Features cost far more than a step of the decoder, so they are kept for this many crops: 10 GB.
VIEWS, VIEW_SIDE, BATCH = 1400, 320, 4


class Eyes:
    """ResNet-50's early stages place an outline, and DINOv2 knows what belongs together."""

    def __init__(self) -> None:
        resnet, self.dino = (
            AutoModel.from_pretrained(name).to(DEVICE, torch.bfloat16).eval()
            for name in ("microsoft/resnet-50", "facebook/dinov2-small")
        )
        resnet = resnet.to(memory_format=torch.channels_last)
        self.stages = nn.Sequential(resnet.embedder, resnet.encoder.stages[0]), resnet.encoder.stages[1]

    @torch.no_grad()
    def __call__(self, images: Tensor) -> list[Tensor]:
        """Features of images in 0..1 at full size, a quarter, an eighth and about a fourteenth."""
        images = (images - MEAN) / SPREAD
        features = [images.to(torch.bfloat16, memory_format=torch.channels_last)]
        for stage in self.stages:
            features.append(stage(features[-1]))
        rows, columns = (-(-side // PATCH) for side in images.shape[2:])
        patched = F.interpolate(images, (rows * PATCH, columns * PATCH), mode="bilinear").bfloat16()
        states = self.dino(patched, output_hidden_states=True).hidden_states
        tokens = torch.cat([F.layer_norm(states[at], states[at].shape[-1:]) for at in TOKEN_LAYERS], -1)
        return [*features, tokens[:, 1:].unflatten(1, (rows, columns)).permute(0, 3, 1, 2)]


class Decoder(nn.Module):
    """From the features to the log odds of an outline at each pixel."""

    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.ModuleDict(
            {
                "tokens": _unit(384 * len(TOKEN_LAYERS), 128, size=1),
                "coarse": _unit(128, 64),
                "eighth": _unit(512, 64, size=1),
                "middle": _unit(64, 64),
                "middle_again": _unit(64, 48),
                "quarter": _unit(256, 48, size=1),
                "pixels": _unit(48, 48),
                "fine": _unit(48, 48),
                "fine_again": _unit(48, 48),
            }
        )
        self.head = nn.Conv2d(48, 16, 3, padding=1)
        nn.init.constant_(self.head.bias, -2.5)

    def forward(self, features: list[Tensor]) -> Tensor:
        images, quarter, eighth, tokens = features
        unit = self.hidden
        with half_precision():
            flow = unit["coarse"](unit["tokens"](F.dropout(tokens, 0.2, self.training)))
            flow = _added(flow, unit["eighth"](eighth))
            flow = _added(unit["middle_again"](unit["middle"](flow)), unit["quarter"](quarter))
            flow = flow + unit["pixels"](F.pixel_unshuffle(images, 4))
            return F.pixel_shuffle(self.head(unit["fine_again"](unit["fine"](flow))), 4).float()


def train_decoder(eyes: Eyes, labelled: Sequence[Tensor], steps: int, checkpoint: Path) -> Decoder:
    views = []
    for _ in range(VIEWS // BATCH):
        cut = crops(labelled, BATCH, VIEW_SIDE)
        parts = [*eyes(recoloured(cut[:, :3])), cut[:, 3:].bfloat16()]
        views += zip(*(part.permute(0, 2, 3, 1).contiguous() for part in parts), strict=True)

    def batches() -> Iterator[list[Tensor]]:
        while True:
            chosen = (views[index] for index in torch.randint(len(views), (BATCH,)))
            yield [torch.stack(part).permute(0, 3, 1, 2) for part in zip(*chosen, strict=True)]

    def loss(decoder: Decoder, batch: list[Tensor]) -> Tensor:
        return outline_loss(decoder(batch[:-1]), batch[-1].float())

    return fit(Decoder(), loss, batches(), steps, rate=3e-3, decay=0.1, checkpoint=checkpoint)


@torch.no_grad()
def outlined(eyes: Eyes, decoder: Decoder, image: Tensor) -> Tensor:
    """An image's colours, cut to whole blocks, and the share of labellers that the teacher expects."""
    colours = image[:3, : image.shape[1] // 8 * 8, : image.shape[2] // 8 * 8]
    odds = decoder(eyes(colours[None].to(DEVICE)))[0].exp().cpu()
    return torch.cat([colours, odds / (odds + OUTLINE_WEIGHT)])


def _unit(inputs: int, outputs: int, size: int = 3) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(True))


def _added(coarse: Tensor, fine: Tensor) -> Tensor:
    with torch.autocast(DEVICE.type, enabled=False):  # It would widen the numbers to 32 bits.
        return F.interpolate(coarse, fine.shape[2:], mode="bilinear") + fine
