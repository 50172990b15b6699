"""The steps of learning: the denoising, the gate, the metric, the spheres and their votes."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from bpr_edge.detection.basic.context.image_statistics import RATIOS
from bpr_edge.detection.basic.context.surroundings import INPUTS, LOCAL_INPUTS
from bpr_edge.recognition.supervision import Network, cycle

from .examples import CONTRAST, Examples, Floats, Visibility
from .networks import DIMENSIONS, ChainCover, ContextNetwork, Perceptron

BATCH = 1024
JITTER = 0.2
_VISIBILITY_MEASURES = [*range(8), 10, 11]  # All that do not depend on polarity.
# The slopes in a cell and around it, the peaks around it, and those of the whole image.
_VISIBILITY_INPUTS = [0, 6, 9, 10, 11, 16, 19, LOCAL_INPUTS + 10]
# What an unwanted ridge above the gate costs, as a share of what it would cost as an edge. It buys speed.
GATE_TOLL = 0.65
# In octaves: how far below a wanted ridge the gate should lie, and how sharply it cuts while it is learned.
GATE_MARGIN, GATE_SHARPNESS = 0.15, 6


def descend(
    loss: Callable[[], Tensor], modules: Iterable[nn.Module], steps: int, rate: float, decay: float = 0.035
) -> None:
    parameters = [
        parameter for module in modules for parameter in module.parameters() if parameter.requires_grad
    ]
    groups = [
        {"params": [parameter for parameter in parameters if parameter.ndim > 1], "weight_decay": decay},
        {"params": [parameter for parameter in parameters if parameter.ndim == 1], "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups, rate, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.1)
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        schedule.step()


def batches(examples: Examples, size: int = BATCH) -> Iterator[tuple[Tensor, ...]]:
    """Surroundings, measures, how far each is wanted, weights and margins. Hard examples come more often."""
    urge = np.cumsum(examples.weights * examples.hardness, dtype=float)
    boost = np.float32(urge[-1] / examples.weights.sum(dtype=float) / examples.hardness)
    tensors = [torch.from_numpy(field) for field in (*examples[:3], boost, examples.margins)]
    # An image's statistics are all but its name. Shaken a little, they cannot be learned by heart.
    shaking = torch.where(torch.arange(INPUTS) < LOCAL_INPUTS, 0.04, JITTER)
    jitter = torch.randn(64 * size, INPUTS) * tensors[0][::50].std(0) * shaking
    while True:
        drawn = np.searchsorted(urge, np.sort(torch.rand(256 * size, dtype=torch.float64).numpy()) * urge[-1])
        for chosen in torch.from_numpy(drawn)[torch.randperm(len(drawn))].split(size):
            surroundings, *others = (tensor.index_select(0, chosen) for tensor in tensors)
            yield surroundings + jitter[(at := int(chosen[0]) % len(jitter) // 2) : at + size], *others


def fit_choices(examples: Floats, steps: int) -> Perceptron:
    statistics, targets = torch.from_numpy(examples).split(RATIOS, 1)
    network = Perceptron(statistics, targets.shape[1], (64, 40))

    def loss() -> Tensor:
        chosen = torch.randint(len(statistics), (512,))
        errors = (
            network(statistics[chosen] + 0.03 * network.deviation * torch.randn(512, RATIOS))
            - targets[chosen].nan_to_num()
        )
        # Too much denoising wipes out fine detail. Too little is for the gate and the chain cover to bear.
        costs = targets[chosen].isfinite() * torch.where(errors > 0, 1.5, 1)
        return (F.huber_loss(errors, torch.zeros_like(errors), "none", delta=0.3) * costs).mean()

    descend(loss, [network], steps, 5e-3, 0.02)
    return network


@torch.no_grad()
def new_cover(chains: Examples, context: ContextNetwork, spheres: int) -> ChainCover:
    chosen = torch.randint(len(chains.wanted), (60_000,))
    surroundings, measures = (torch.from_numpy(field)[chosen] for field in chains[:2])
    measures[:, CONTRAST] -= context(surroundings)[:, 0]
    return ChainCover(measures, spheres)


def gate_loss(context: ContextNetwork, ridges: Iterator[tuple[Tensor, ...]]) -> Tensor:
    surroundings, measures, wanted, weights, _ = next(ridges)
    above = GATE_SHARPNESS * (measures[:, CONTRAST] - context(surroundings)[:, 0] - GATE_MARGIN)
    # What is let through costs the same however strong it is. What is shut out is pulled in from afar.
    passed = torch.sigmoid(above) + 0.03 * F.softplus(above)
    shut_out = torch.sigmoid(-above) + 0.1 * F.softplus(-above)
    return (weights * (wanted * shut_out + GATE_TOLL * (1 - wanted) * passed)).mean()


def chain_loss(context: ContextNetwork, cover: ChainCover, chains: Iterator[tuple[Tensor, ...]]) -> Tensor:
    surroundings, measures, wanted, weights, margins = next(chains)
    odds = cover(cover.units(measures, context(surroundings)))
    return F.binary_cross_entropy_with_logits(odds - margins, wanted, weights)


def place_by_art2(
    context: ContextNetwork, cover: ChainCover, chains: Examples, most: int, vigilance: float
) -> None:
    """Supervised ART-2 covers the chains, each class with its own spheres.

    No vigilance could part the chains that look alike and are labelled otherwise, as many in photographs
    are. So a chain's class is the grade of its odds under the loose spheres. ART-2's centres stay;
    the radii and the votes are then fitted to the true labels.
    """
    with torch.no_grad():
        surroundings, measures, *_ = next(batches(chains, 3000))
        units = cover.units(measures, context(surroundings))
        grades = torch.tensor([-6.0, -1.5, 1.5, 6.0])
        apart = (cover(units)[:, None] - grades).abs()
        is_clear = (apart.min(1).values < torch.where(apart.argmin(1) % 3 == 0, 2.0, 0.9)) | (
            cover(units).abs() > 6
        )
    samples, labels = units[is_clear].double().numpy(), apart.argmin(1)[is_clear].numpy() + 1
    network, _ = cycle(Network.untrained(DIMENSIONS), samples, labels, vigilance, most, 4)
    spheres = network.cover()
    centres, radii = (
        torch.tensor(values, dtype=torch.float32) for values in (spheres.centres, spheres.radii)
    )
    cover.place(centres, 1.5 * radii, grades[spheres.labels - 1], by_art2=True)


def fit_visibility(chains: Examples) -> Visibility:
    """A linear rule on a few measures. Too few images have every edge labelled to learn more."""

    def inputs(surroundings: Floats, measures: Floats) -> Tensor:
        return torch.from_numpy(
            np.c_[measures[:, _VISIBILITY_MEASURES].clip(-7, 7), surroundings[:, _VISIBILITY_INPUTS]]
        )

    known, wanted = inputs(*chains[:2]), torch.from_numpy(chains.wanted)
    mean, weights = known.mean(0), torch.from_numpy(chains.weights / chains.weights.mean())
    rule = nn.Linear(known.shape[1], 1)

    def loss() -> Tensor:
        chosen = torch.randint(len(known), (BATCH,))
        return F.binary_cross_entropy_with_logits(
            rule(known[chosen] - mean)[:, 0], wanted[chosen], weights[chosen]
        )

    descend(loss, [rule], 1500, 3e-2, 0.015)
    return lambda *described: rule(inputs(*described) - mean)[:, 0].sigmoid().detach().numpy()
