"""The U-Net in PyTorch, and its conversion to the whole numbers that a model file holds."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_eval

from bpr_edge.detection.unet.layout import DESCRIPTOR_LENGTH, MAX_WEIGHT, ZERO, Layer, Layout

# What one step of a byte is worth: in the input, and in each part of a descriptor.
PIXEL_STEP = 1 / 64
DESCRIPTOR_STEPS = (1 / 16, 1 / 100, 1 / 100, 1 / 16)
# This share of a layer's outputs may exceed a byte's range.
CLIPPED_SHARE = 1e-5


class TorchUNet(nn.Module):
    """From images in 0..1, (N, C, H, W), to descriptors, (N, 4, H, W). Sides are multiples of the block."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout = layout
        *hidden, head = layout.layers()
        self.hidden = nn.ModuleDict(
            {
                layer.name: nn.Sequential(_convolution(layer), nn.BatchNorm2d(layer.outputs), nn.ReLU(True))
                for layer in hidden
            }
        )
        self.head = _convolution(head, bias=True)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, images: Tensor) -> Tensor:
        layout = self.layout
        count, channels, height, width = images.shape
        block, rows, columns = layout.block, height // layout.block, width // layout.block
        cells = ((images * 255 - ZERO) * PIXEL_STEP).view(count, channels, rows, block, columns, block)
        flow = cells.permute(0, 2, 4, 3, 5, 1).reshape(count, rows, columns, -1).permute(0, 3, 1, 2)
        levels = []
        for level in range(len(layout.widths)):
            for layer in layout.down(level):
                flow = self.hidden[layer.name](flow)
            levels.append(flow)
        for level in layout.ascent:
            lift, blend = layout.up(level)
            lifted = self.hidden[lift.name](flow)
            with torch.autocast(flow.device.type, enabled=False):  # It would widen the numbers to 32 bits.
                lifted = F.interpolate(lifted, scale_factor=2)
            skip = levels[level]
            flow = self.hidden[blend.name](lifted[..., : skip.shape[2], : skip.shape[3]] + skip)
        parts = self.head(flow).view(count, block, DESCRIPTOR_LENGTH, block, rows, columns)
        return parts.permute(0, 2, 4, 1, 5, 3).reshape(count, DESCRIPTOR_LENGTH, height, width).float()

    @torch.no_grad()
    def with_block(self, block: int) -> "TorchUNet":
        """A U-Net for smaller blocks, which sees an image as this one sees it enlarged."""
        old, state = self.layout.block, self.state_dict()
        enlarge = F.interpolate(torch.eye(3 * block)[None], 3 * old, mode="linear")[0].view(3, block, 3, old)
        shrink = F.interpolate(torch.eye(old)[None], block, mode="linear")[0]
        first, head = "hidden.down0_0.0.weight", (old, DESCRIPTOR_LENGTH, old)
        # Capitals are cells, and small letters pixels within them.
        kernel = state[first].cpu().unflatten(1, (old, old, -1))
        state[first] = torch.einsum("oyxcYX,VvYy,UuXx->ovucVU", kernel, enlarge, enlarge).flatten(1, 3)
        for name in "head.weight", "head.bias":
            parts = state[name].cpu().unflatten(0, head)
            state[name] = torch.einsum("ypx...,yv,xu->vpu...", parts, shrink, shrink).flatten(0, 2)
        finer = TorchUNet(self.layout._replace(block=block))
        finer.load_state_dict(state)
        return finer

    @torch.no_grad()
    def quantised(self, images: Tensor) -> dict[str, NDArray]:
        """The weights of a model file, with each layer's range fitted to typical images."""
        inputs, outputs = self._observe(images)
        steps_in = {name: _step(seen) for name, seen in inputs.items()} | {"down0_0": PIXEL_STEP}
        steps_out = {name: _step(seen) for name, seen in outputs.items()}
        weights = {}
        for level in self.layout.ascent:
            lift, blend = self.layout.up(level)
            *_, skip = self.layout.down(level)
            steps_out[lift.name] = steps_in[blend.name]
            weights[f"{lift.name}.skip"] = np.float32([steps_out[skip.name] / steps_in[blend.name]])
        block = self.layout.block
        steps_out["head"] = torch.tensor(DESCRIPTOR_STEPS).repeat_interleave(block).repeat(block)
        folded = {name: fuse_conv_bn_eval(unit[0], unit[1]) for name, unit in self.hidden.items()}
        for name, convolution in (folded | {"head": self.head}).items():
            kernel, bias = convolution.weight.cpu(), convolution.bias.cpu()
            unit = kernel.abs().amax((1, 2, 3)).clamp(min=1e-6) / MAX_WEIGHT
            whole = (kernel / unit.view(-1, 1, 1, 1)).round()
            # Rounding the weights shifts the mean output; the bias takes that back.
            bias = bias + (kernel - whole * unit.view(-1, 1, 1, 1)).sum((2, 3)) @ inputs[name].mean((0, 2, 3))
            weights[f"{name}.kernel"] = whole.numpy().astype(np.int8, order="C")
            weights[f"{name}.bias"] = (bias / unit / steps_in[name]).round().numpy().astype(np.int32)
            weights[f"{name}.gain"] = (unit * steps_in[name] / steps_out[name]).numpy()
        self.layout.check(weights)
        return weights

    def _observe(self, images: Tensor) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """What goes into and comes out of each layer."""
        inputs, outputs, hooks = {}, {}, []
        for name, unit in [*self.hidden.items(), ("head", self.head)]:

            def keep(_: nn.Module, given: tuple[Tensor], result: Tensor, name: str = name) -> None:
                inputs[name], outputs[name] = given[0].cpu(), result.cpu()

            hooks.append(unit.register_forward_hook(keep))
        self.eval()(images)
        for hook in hooks:
            hook.remove()
        return inputs, outputs


def _convolution(layer: Layer, bias: bool = False) -> nn.Conv2d:
    return nn.Conv2d(layer.inputs, layer.outputs, layer.size, layer.stride, layer.size // 2, bias=bias)


def _step(values: Tensor) -> float:
    return max(float(np.quantile(values.numpy(), 1 - CLIPPED_SHARE)), 1e-3) / 255
