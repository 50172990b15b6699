"""The detector's learned parts in PyTorch, and their arrays for a model file."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from bpr_edge.detection.basic.chains.chain_cover import MEASURES
from bpr_edge.detection.basic.context.image_statistics import RATIOS
from bpr_edge.detection.basic.context.surroundings import INPUTS, LEARNED
from bpr_edge.detection.basic.weights import REJECTED_ODDS
from bpr_edge.recognition.vote import RIM

from .examples import CONTRAST, OWN_MEASURES

Arrays = dict[str, NDArray[np.float32]]

HIDDEN, DIMENSIONS = (64, 48), 8


def untrained_arrays() -> Arrays:
    """A model that chooses the usual scale, lets nearly every ridge through its gate, and has no opinion."""
    shapes = {"limits": (3, len(MEASURES)), "metric": (len(MEASURES) + 1, 1), "chains.votes": (1,)}
    for name, inputs, outputs in ("choices", RATIOS, 3), ("context", INPUTS, 1 + LEARNED):
        shapes |= {f"{name}.0": (inputs + 1, 1), f"{name}.1": (2, 1), f"{name}.2": (2, outputs)}
    arrays = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
    arrays["context.2"][-1, 0], arrays["metric"][-1] = -6, 1
    return arrays | {"chains.centres": np.ones((1, 1), np.float32), "chains.radii": np.ones(1, np.float32)}


class Perceptron(nn.Module):
    """Three layers, on inputs that are standardised by a sample of them."""

    def __init__(self, sample: Tensor, outputs: int, hidden: tuple[int, int] = HIDDEN) -> None:
        super().__init__()
        self.mean, self.deviation = sample.mean(0), sample.std(0) + 0.02
        sizes = sample.shape[1], *hidden, outputs
        self.layers = nn.ModuleList(nn.Linear(*sizes[index : index + 2]) for index in range(3))

    def forward(self, inputs: Tensor) -> Tensor:
        first, second, third = self.layers
        return third(second(first((inputs - self.mean) / self.deviation).relu()).relu())

    def resume(self, arrays: Arrays, name: str) -> None:
        _resume(self.layers[0], arrays[f"{name}.0"], self.mean, self.deviation)
        for index in 1, 2:
            _resume(self.layers[index], arrays[f"{name}.{index}"])

    def arrays(self, name: str) -> Arrays:
        found = [_as_array(self.layers[0], self.mean, self.deviation), *map(_as_array, self.layers[1:])]
        return {f"{name}.{index}": layer for index, layer in enumerate(found)}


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
        self.metric = nn.Linear(len(MEASURES), DIMENSIONS)
        with torch.no_grad():
            self.metric.weight *= 0.5
            self.metric.bias.copy_(torch.eye(DIMENSIONS)[0])
        centres = torch.eye(DIMENSIONS)[0] + 0.35 * torch.randn(spheres, DIMENSIONS)
        self.place(centres, torch.full((spheres,), 1.0), torch.zeros(spheres), by_art2=False)

    def place(self, centres: Tensor, radii: Tensor, votes: Tensor, *, by_art2: bool) -> None:
        self.centres, self.log_radii = nn.Parameter(centres, not by_art2), nn.Parameter(radii.log())
        self.votes = nn.Parameter(votes / -REJECTED_ODDS)

    def units(self, measures: Tensor, context: Tensor) -> Tensor:
        """`context` is the context network's output: the gate, then the learned numbers."""
        above_gate = measures - context[:, :1].detach() * torch.eye(OWN_MEASURES)[CONTRAST]
        described = torch.cat([above_gate, context[:, 1:]], 1).clamp(self.limits[0], self.limits[1])
        return F.normalize(self.metric((described - self.mean) / self.deviation))

    def forward(self, units: Tensor) -> Tensor:
        voices = (1 - (2 - 2 * units @ F.normalize(self.centres).T) / self._radii() ** 2).relu() ** 2
        return (voices @ self.votes - RIM) * -REJECTED_ODDS / (voices.sum(1) + RIM)

    def resume(self, arrays: Arrays) -> None:
        self.limits = torch.tensor(arrays["limits"])
        _resume(self.metric, arrays["metric"], self.mean, self.deviation)
        self.place(
            *(torch.tensor(arrays[f"chains.{name}"]) for name in ("centres", "radii", "votes")), by_art2=True
        )

    def arrays(self) -> Arrays:
        tensors = {
            "limits": self.limits,
            "chains.centres": F.normalize(self.centres),
            "chains.radii": self._radii(),
            "chains.votes": self.votes * -REJECTED_ODDS,
        }
        arrays = {name: tensor.detach().numpy().copy() for name, tensor in tensors.items()}
        return arrays | {"metric": _as_array(self.metric, self.mean, self.deviation)}

    def _radii(self) -> Tensor:
        return self.log_radii.exp().clamp(max=2)


def _as_array(
    layer: nn.Linear, mean: Tensor | float = 0.0, deviation: Tensor | float = 1.0
) -> NDArray[np.float32]:
    """(inputs + 1, outputs), for inputs that are not standardised."""
    weights = layer.weight / deviation
    return torch.vstack([weights.T, layer.bias - (weights * mean).sum(1)]).detach().numpy().copy()


@torch.no_grad()
def _resume(
    layer: nn.Linear, array: NDArray[np.float32], mean: Tensor | float = 0.0, deviation: Tensor | float = 1.0
) -> None:
    """The inverse of `_as_array`. Units that the array lacks stay random, and have no effect yet."""
    weights, bias = torch.tensor(array[:-1].T), torch.tensor(array[-1])
    layer.weight[: len(bias)] = F.pad(weights * deviation, (0, layer.in_features - weights.shape[1]))
    layer.bias[: len(bias)] = bias + (weights * mean).sum(1)
