"""ART 2 made supervised: a wrong answer raises the offending node's vigilance, until none is wrong."""

import warnings
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from .art2 import Art2, Vector
from .cover import Cover
from .patterns import REJECTED
from .rules import Rule, distances

# Admits what lies within 40° of a template: enough to join neighbouring steps, which are 48° apart.
BASE_VIGILANCE = 0.95
MAX_NODES = 256
MAX_CYCLES = 30
# A sample this near a node's centre is that centre: no vigilance can part the two.
_SAME_POINT = 1e-3
# How far inside an offending sample the node's new surface lies.
_JUST_PAST = 0.999


class ContradictionWarning(UserWarning):
    """Training ended with samples that no vigilance could class as labelled."""


@dataclass(frozen=True, eq=False)
class Network:
    """The state of a supervised network: each node's weights, label and cached vigilance."""

    weights: NDArray[np.float64]
    labels: NDArray[np.int64]
    vigilances: NDArray[np.float64]
    rule: Rule = "cosine"
    art: Art2 = field(default_factory=Art2)

    def __post_init__(self) -> None:
        if self.weights.ndim != 2 or not self.labels.shape == self.vigilances.shape == self.weights.shape[:1]:
            raise ValueError("a network needs one label and one vigilance for each node")

    @classmethod
    def untrained(cls, dimensions: int, rule: Rule = "cosine") -> "Network":
        """A network with no node yet."""
        return cls(np.empty((0, dimensions)), np.empty(0, np.int64), np.empty(0), rule)

    @property
    def templates(self) -> NDArray[np.float64]:
        """The weights at unit length."""
        return self.weights * (1 - self.art.d)

    def cover(self) -> Cover:
        """Each node as a hypersphere, whose radius is its vigilance."""
        radii = np.sqrt(2 - 2 * self.art.cosine_at(self.vigilances))
        return Cover(self.templates, radii, self.labels, self.rule)

    def match_at(self, distance: Vector) -> Vector:
        """The match of a sample at some distance from a template. A distance is read as a chord."""
        return self.art.match_at(1 - distance**2 / 2)

    def search(self, u: Vector) -> NDArray[np.intp]:
        """The nodes that the reset test lets through, in the order in which they are tried."""
        if self.rule == "cosine":
            activation, match = self.art.choice(u, self.weights), self.art.match(u, self.weights)
        else:
            activation = match = self.match_at(distances(self.rule, u[None], self.templates)[0])
        order = np.argsort(-activation, kind="stable")
        return order[match[order] >= self.vigilances[order]]


def supervise(
    network: Network,
    samples: NDArray[np.float64],
    labels: NDArray[np.int64],
    *,
    vigilance: float = BASE_VIGILANCE,
    max_nodes: int = MAX_NODES,
    max_cycles: int = MAX_CYCLES,
) -> Network:
    """Go on training a network, and return the result. The given one is not changed.

    The samples stay in a cache. The first cycle presents them all, in order, and each later one presents
    those that are still classed wrongly.

    Parameters
    ----------
    samples : (N, D) unit vectors.
    labels : (N,) classes, `REJECTED` for samples that no node may take.
    vigilance : what a new node starts with.

    Warns
    -----
    ContradictionWarning
        If some samples are still wrong when the cycles stop helping or a limit is reached.
    """
    network, wrong = cycle(network, samples, labels, vigilance, max_nodes, max_cycles)
    if len(wrong):
        full = f", or need more than {max_nodes} nodes" if len(network.labels) >= max_nodes else ""
        warnings.warn(
            f"{len(wrong)} of {len(samples)} samples (the first is number {wrong[0]}) are still classed "
            f"wrongly: their labels are contradictory{full}",
            ContradictionWarning,
            stacklevel=2,
        )
    return network


def cycle(
    network: Network,
    samples: NDArray[np.float64],
    labels: NDArray[np.int64],
    vigilance: float,
    max_nodes: int,
    max_cycles: int,
) -> tuple[Network, NDArray[np.intp]]:
    """`supervise` without its warning: the network, and the samples that it still classes wrongly."""
    network = replace(network, weights=network.weights.copy(), vigilances=network.vigilances.copy())
    wrong = np.arange(len(samples))
    for _ in range(max_cycles):
        before = network.vigilances.copy()
        for index in wrong:
            network = _present(network, samples[index], labels[index], vigilance, max_nodes)
        given = network.cover().classify(samples) if len(network.labels) else REJECTED
        presented, wrong = wrong, np.flatnonzero(given != labels)
        stuck = np.array_equal(before, network.vigilances) and np.array_equal(presented, wrong)
        if stuck or not len(wrong):
            break
    return network, wrong


def _present(network: Network, sample: Vector, label: int, vigilance: float, max_nodes: int) -> Network:
    """Search for a node of the right class, shutting the sample out of each wrong one on the way."""
    art = network.art
    u = art.settle(sample)
    for node in network.search(u):
        if network.labels[node] == label:
            network.weights[node] = art.learn(sample, network.weights[node])
            return network
        distance = distances(network.rule, u[None], network.templates[node, None])[0]
        if distance[0] < _SAME_POINT:
            return network  # A contradiction. Committing a node for it would breed nodes without end.
        network.vigilances[node] = network.match_at(_JUST_PAST * distance)[0]
    if label == REJECTED or len(network.labels) >= max_nodes:
        return network
    return replace(
        network,
        weights=np.vstack([network.weights, art.learn(sample)]),
        labels=np.append(network.labels, label),
        vigilances=np.append(network.vigilances, vigilance),
    )
