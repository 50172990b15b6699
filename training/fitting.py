"""The training loop of a U-Net or a teacher."""

import copy
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import torch
from torch import Tensor, nn
from tqdm import trange

from training.imaging import DEVICE

# Any network whose `hidden` units each start with a convolution.
Net = TypeVar("Net", bound=nn.Module)
Batch = TypeVar("Batch")

CHECKPOINT_STEPS = 1000
MOMENTUM = 0.95
WARM_UP = 0.02
# The share of the run that the average of the weights looks back over.
AVERAGED = 0.03
# Muon's quintic, which drives a matrix's singular values towards 1 (Jordan et al., 2024).
QUINTIC = (3.4445, -4.7750, 2.0315)


def half_precision() -> torch.autocast:
    return torch.autocast(DEVICE.type, torch.bfloat16)


def fit(
    net: Net,
    loss: Callable[[Net, Batch], Tensor],
    batches: Iterator[Batch],
    steps: int,
    *,
    rate: float,
    decay: float,
    checkpoint: Path,
    last: int | None = None,
) -> Net:
    """Train with Muon on the kernels and Adam on the rest, and return the running average of the weights.

    The rate falls over `steps`. Given `last`, the result is the checkpoint of that step.
    """
    net = net.to(DEVICE, memory_format=torch.channels_last).train()
    average = copy.deepcopy(net).eval()
    kernels = [unit[0].weight for unit in net.hidden.values()]
    momenta = [torch.zeros_like(kernel) for kernel in kernels]
    others = [value for value in net.parameters() if not any(value is kernel for kernel in kernels)]
    adam = torch.optim.Adam(others, betas=(0.9, 0.99), fused=True)
    pairs = list(zip(average.state_dict().values(), net.state_dict().values(), strict=True))
    for done in trange(steps):
        speed = adam.param_groups[0]["lr"] = rate * min(done / steps / WARM_UP, 1 + WARM_UP - done / steps)
        net.zero_grad()
        loss(net, next(batches)).backward()
        adam.step()
        for kernel, momentum in zip(kernels, momenta, strict=True):
            _muon_step(kernel, momentum, speed, decay)
        for averaged, latest in pairs:
            if latest.is_floating_point():
                averaged.lerp_(latest, 1 / (1 + AVERAGED * done))
        if done % CHECKPOINT_STEPS == 0:
            torch.save(average.state_dict(), checkpoint)
        if done == last:
            break
    return average


@torch.no_grad()
def _muon_step(kernel: Tensor, momentum: Tensor, speed: float, decay: float) -> None:
    """Momentum whose step is made orthogonal, at the size of one of Adam's."""
    momentum.lerp_(kernel.grad, 1 - MOMENTUM)
    move = kernel.grad.lerp(momentum, MOMENTUM).permute(0, 2, 3, 1).flatten(1)
    move = (move / (move.norm() + 1e-12)).bfloat16()
    first, third, fifth = QUINTIC
    for _ in range(5):
        gram = move @ move.T
        move = torch.addmm(move, torch.addmm(gram, gram, gram, beta=third, alpha=fifth), move, beta=first)
    weights = kernel.permute(0, 2, 3, 1)
    weights -= speed * (decay * weights + 0.2 * max(move.shape) ** 0.5 * move.view(weights.shape))
