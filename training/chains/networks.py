"""The detector's learned parts in PyTorch, and their arrays for a model file."""

from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from bpr_edge.detection.basic.chains.chain_cover import MEASURES
from bpr_edge.detection.basic.context.image_statistics import RATIOS
from bpr_edge.detection.basic.context.surroundings import INPUTS, LEARNED, LOCAL_INPUTS
from bpr_edge.detection.basic.weights import EXPERTS, REJECTED_ODDS
from bpr_edge.recognition.vote import RIM

from .examples import CONTRAST, OWN_MEASURES

Arrays = dict[str, NDArray[np.float32]]

HIDDEN, DIMENSIONS = (32, 24), 8


def untrained_arrays() -> Arrays:
    """A model that chooses the usual scale, lets nearly every ridge through its gate, and has no opinion."""
    shapes = {"limits": (3, len(MEASURES)), "metric": (EXPERTS, len(MEASURES) + 1, 1), "chains.votes": (1,)}
    for name, inputs, outputs, *experts in (
        ("choices", RATIOS, 3),
        ("router", RATIOS, EXPERTS - 1),
        ("context", INPUTS, 1 + LEARNED, EXPERTS),
    ):
        for index, shape in enumerate([(inputs + 1, 1), (2, 1), (2, outputs)]):
            shapes[f"{name}.{index}"] = *experts, *shape
    arrays = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
    arrays["context.2"][0, -1, 0], arrays["metric"][0, -1] = -6, 1
    return arrays | {"chains.centres": np.ones((1, 1), np.float32), "chains.radii": np.ones(1, np.float32)}


class Perceptron(nn.Module):
    """Three layers, on inputs that are standardised by a sample of them."""

    def __init__(self, sample: Tensor, outputs: int, hidden: tuple[int, int]) -> None:
        super().__init__()
        self.mean, self.deviation = sample.mean(0), sample.std(0) + 0.02
        self.layers = nn.ModuleList(
            nn.Linear(*sizes) for sizes in pairwise((sample.shape[1], *hidden, outputs))
        )

    def forward(self, inputs: Tensor) -> Tensor:
        first, second, third = self.layers
        return third(second(first((inputs - self.mean) / self.deviation).relu()).relu())

    def arrays(self, name: str) -> Arrays:
        first, *others = (torch.vstack([layer.weight.T, layer.bias]) for layer in self.layers)
        return _named(name, [_unstandardised(first, self.mean, self.deviation), *others])


class Experts(nn.Module):
    """A linear layer, plus a share of each of some others, which see only the first `varied` inputs."""

    def __init__(self, inputs: int, outputs: int, varied: int | None = None) -> None:
        super().__init__()
        self.first, self.varied = nn.Linear(inputs, outputs), varied or inputs
        self.others = nn.Parameter(
            0.15 / self.varied**0.5 * torch.randn((EXPERTS - 1) * self.varied, outputs)
        )

    def forward(self, inputs: Tensor, shares: Tensor) -> Tensor:
        shared = (shares[:, :, None] * inputs[:, None, : self.varied]).flatten(1)
        return torch.addmm(self.first(inputs), shared, self.others)

    def stacked(self) -> Tensor:
        """(experts, inputs + 1, outputs)"""
        first = torch.vstack([self.first.weight.T, self.first.bias])
        others = self.others.unflatten(0, (-1, self.varied))
        return torch.cat([first[None], F.pad(others, (0, 0, 0, len(first) - self.varied))])


class ContextNetwork(nn.Module):
    """From a cell's surroundings to its gate, its learned numbers, and then the experts' shares."""

    def __init__(self, sample: Tensor) -> None:
        super().__init__()
        self.mean, self.deviation = sample.mean(0), sample.std(0) + 0.02
        self.router = Perceptron(sample[:, LOCAL_INPUTS:], EXPERTS - 1, (32, 24))
        self.layers = nn.ModuleList(
            [Experts(INPUTS, HIDDEN[0], LOCAL_INPUTS), Experts(*HIDDEN), Experts(HIDDEN[1], 1 + LEARNED)]
        )
        with torch.no_grad():
            self.layers[-1].first.bias[0] = -2.5

    def forward(self, inputs: Tensor) -> Tensor:
        shares, flow = self.router(inputs[:, LOCAL_INPUTS:]).tanh(), (inputs - self.mean) / self.deviation
        first, second, third = self.layers
        return torch.cat([third(second(first(flow, shares).relu(), shares).relu(), shares), shares], 1)

    def arrays(self) -> Arrays:
        first, *others = (layer.stacked() for layer in self.layers)
        layers = [_unstandardised(first, self.mean, self.deviation), *others]
        return _named("context", layers) | self.router.arrays("router")


class ChainCover(nn.Module):
    """A metric, and spheres that vote under it. It begins with loose spheres, to learn the metric by."""

    def __init__(self, measures: Tensor, spheres: int) -> None:
        """`measures` are a sample of chains' own, with their contrast above the gate."""
        super().__init__()
        own = torch.quantile(measures[:100_000], torch.tensor([0.002, 0.995, 0.5]), dim=0)
        own[1, MEASURES.index("length")] = 8
        self.limits = torch.cat([own, torch.tensor([[-16.0], [16.0], [0.0]]).expand(3, LEARNED)], 1)
        self.mean = F.pad(measures.mean(0), (0, LEARNED))
        self.deviation = F.pad(measures.std(0), (0, LEARNED), value=1.0)
        self.metric = Experts(len(MEASURES), DIMENSIONS)
        with torch.no_grad():
            self.metric.first.weight *= 0.5
            self.metric.first.bias.copy_(torch.eye(DIMENSIONS)[0])
        centres = torch.eye(DIMENSIONS)[0] + 0.35 * torch.randn(spheres, DIMENSIONS)
        self.place(centres, torch.full((spheres,), 1.0), torch.zeros(spheres), by_art2=False)

    def place(self, centres: Tensor, radii: Tensor, votes: Tensor, *, by_art2: bool) -> None:
        self.centres, self.log_radii = nn.Parameter(centres, not by_art2), nn.Parameter(radii.log())
        self.votes = nn.Parameter(votes / -REJECTED_ODDS)

    def units(self, measures: Tensor, context: Tensor) -> Tensor:
        gate, learned, shares = context.split([1, LEARNED, EXPERTS - 1], 1)
        above_gate = measures - gate.detach() * torch.eye(OWN_MEASURES)[CONTRAST]
        described = torch.cat([above_gate, learned], 1).clamp(self.limits[0], self.limits[1])
        return F.normalize(self.metric((described - self.mean) / self.deviation, shares))

    def forward(self, units: Tensor) -> Tensor:
        voices = (1 - (2 - 2 * units @ F.normalize(self.centres).T) / self._radii() ** 2).relu() ** 2
        return (voices @ self.votes - RIM) * -REJECTED_ODDS / (voices.sum(1) + RIM)

    def arrays(self) -> Arrays:
        tensors = {
            "limits": self.limits,
            "chains.centres": F.normalize(self.centres),
            "chains.radii": self._radii(),
            "chains.votes": self.votes * -REJECTED_ODDS,
            "metric": _unstandardised(self.metric.stacked(), self.mean, self.deviation),
        }
        return {name: tensor.detach().numpy().copy() for name, tensor in tensors.items()}

    def _radii(self) -> Tensor:
        return self.log_radii.exp().clamp(max=2)


def _unstandardised(layer: Tensor, mean: Tensor, deviation: Tensor) -> Tensor:
    """The layer, its bias last, for inputs as they come."""
    weights = layer[..., :-1, :] / deviation[:, None]
    return torch.cat([weights, layer[..., -1:, :] - mean[None] @ weights], -2)


def _named(name: str, layers: list[Tensor]) -> Arrays:
    return {f"{name}.{index}": layer.detach().numpy().copy() for index, layer in enumerate(layers)}
