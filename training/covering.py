"""Train the supervised ART-2 network, and so the cover, on a U-Net's descriptors."""

import warnings
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import lsq_linear
from scipy.spatial import KDTree

from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.unet.description import Description
from bpr_edge.detection.unet.descriptor_cover import AXES, DIMENSIONS, Space
from bpr_edge.detection.unet.exposure import Exposure
from bpr_edge.detection.unet.front_end import PhotoFrontEnd, ScanFrontEnd
from bpr_edge.detection.unet.layout import ZERO
from bpr_edge.detection.unet.network import UNet
from bpr_edge.detection.unet.response import Cut, candidates
from bpr_edge.recognition.cover import Cover
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.model_file import FrontEnd
from bpr_edge.recognition.patterns import FLAT, STEPS
from bpr_edge.recognition.rules import distances
from bpr_edge.recognition.supervision import ContradictionWarning, Network, supervise

# An image, (H, W, C), and how far the truth has an edge at or beside each pixel.
Example = tuple[NDArray[np.uint8], NDArray[np.floating]]

SAMPLES = 150_000
# The lengths given to evidence here, evidence nearby, the slope and the overview, which add up to one axis.
# Chosen for F. On photographs, lengths fitted to the training split scored 0.002 lower, and so did two axes.
MEASURE_LENGTHS = {"photo": (0.62, 0.0, 0.0, 0.28), "scan": (0.2, 0.2, 0.5)}
# Lengths in the space that ART-2 sees. Neighbouring steps lie 0.09 apart, and nodes a little closer.
DIRECTION_RADIUS = 0.12
NODE_SPACING = 0.08
# Spheres this large overlap, so their votes blend smoothly and leave no holes.
SPHERE_RADIUS = 0.15
# A descriptor is flat if its neighbours are edges less often than the first share; above the second, a step.
FLAT_SHARE, STEP_SHARE = 0.05, 0.12
NEIGHBOURS = 150
PRESENTED = 2000
MAX_NODES = 192


def assemble(
    kind: str, unet_weights: dict[str, NDArray], examples: Iterable[Example], cut: Cut, description: str
) -> Model:
    """A whole model, from a trained U-Net and images to train its cover on."""
    descriptors, shares = describe(kind, unet_weights, examples)
    space = _space(descriptors, MEASURE_LENGTHS[kind])
    network, votes = train_cover(space.units(descriptors), shares)
    weights = unet_weights | space._asdict() | {"votes": votes}
    return Model(network.cover(), network, FrontEnd(kind, 2, cut._asdict(), weights), description)


def describe(
    kind: str, weights: dict[str, NDArray], examples: Iterable[Example]
) -> tuple[NDArray[np.uint8], NDArray]:
    """A sample of the descriptors that the detector would put to the cover, and the truth at each."""
    front_end = {"photo": PhotoFrontEnd, "scan": ScanFrontEnd}[kind]
    unet = UNet(front_end.layout, weights, front_end.margin)
    descriptors, shares = [], []
    for pixels, truth in examples:
        exposure = Exposure(SourceImage(pixels), 1, paper=kind == "scan")
        described = Description(unet, exposure, 1, front_end.overview).rows(0, len(pixels))
        chosen = candidates(described, front_end.relief)
        descriptors.append(described[:, chosen])
        shares.append(truth[chosen])
    kept = np.random.default_rng(0).permutation(sum(map(len, shares)))[:SAMPLES]
    return np.concatenate(descriptors, axis=1).take(kept, axis=1), np.concatenate(shares)[kept]


def train_cover(units: NDArray[np.float64], shares: NDArray[np.floating]) -> tuple[Network, NDArray]:
    """The network and its spheres' votes, from candidates and the truth at each, from 0 to 1."""
    shown, labels = _clear_cases(units, shares)
    network = Network.untrained(DIMENSIONS)
    placing, covering = network.match_at(np.array([NODE_SPACING, SPHERE_RADIUS]))
    with warnings.catch_warnings(action="ignore", category=ContradictionWarning):
        # Nodes are placed under a high vigilance. It is then let down, and rises again wherever that errs.
        network = supervise(network, shown, labels, vigilance=placing, max_nodes=MAX_NODES)
        network = replace(network, vigilances=np.full(len(network.labels), covering))
        network = supervise(network, shown, labels, vigilance=covering, max_nodes=MAX_NODES)
    return network, _votes(network.cover(), units, shares)


def _space(descriptors: NDArray[np.uint8], lengths: tuple[float, ...]) -> Space:
    """Spread each measure's usual range over its length."""
    here, across, down, nearby, *further = descriptors.astype(float)
    measures = np.stack([here, nearby, np.hypot(across - ZERO, down - ZERO), *further], 1)
    low, high = np.quantile(measures, [0.002, 0.998], axis=0)
    metric = np.float32([*zip(low, high, lengths, strict=True), (0, 1, DIRECTION_RADIUS)])
    return Space(metric, np.float32(np.outer(np.arange(AXES) == 0, np.ones(len(lengths)))))


def _clear_cases(
    units: NDArray[np.float64], shares: NDArray[np.floating]
) -> tuple[NDArray, NDArray[np.int64]]:
    """Samples and labels for ART-2, which would answer every disagreement between labellers with a node.

    A sample takes the label of its neighbourhood, and is turned to the direction of the nearest step.
    """
    shown = units[_spread_out(units)]
    agreed = shares[KDTree(units).query(shown, NEIGHBOURS)[1]].mean(axis=1)
    eighths = np.rint(np.arctan2(shown[:, 4], shown[:, 3]) / (np.pi / 4)).astype(np.int64)
    angle = eighths * np.pi / 4
    shown[:, 3:5] = np.hypot(shown[:, 3:4], shown[:, 4:5]) * np.column_stack([np.cos(angle), np.sin(angle)])
    labels = np.where(agreed < FLAT_SHARE, FLAT, eighths % len(STEPS) + STEPS.start)
    clear = (agreed < FLAT_SHARE) | (agreed > STEP_SHARE)
    return shown[clear], labels[clear]


def _spread_out(units: NDArray[np.float64]) -> NDArray[np.intp]:
    """Samples that each lie farthest from those before, so that rare descriptors are covered too."""
    chosen, nearest = [0], np.full(len(units), -1.0)
    for _ in range(PRESENTED - 1):
        np.maximum(nearest, units @ units[chosen[-1]], out=nearest)
        chosen.append(int(nearest.argmin()))
    return np.array(chosen)


def _votes(cover: Cover, units: NDArray[np.float64], shares: NDArray[np.floating]) -> NDArray[np.float32]:
    """The votes with which the cover best reproduces the truth. Flat spheres vote 0."""
    voices = np.maximum(1 - (distances(cover.rule, units, cover.centres) / cover.radii) ** 2, 0) ** 2
    voices /= voices.sum(axis=1, keepdims=True) + 1e-12
    steps = cover.labels != FLAT
    voices = voices[:, steps]
    # A sphere that is always outvoted is left at the mean of what it holds.
    usual = shares @ voices / (voices.sum(axis=0) + 1e-12)
    factor = np.linalg.cholesky(voices.T @ voices + np.eye(len(usual)))
    votes = np.zeros(len(steps), np.float32)
    votes[steps] = lsq_linear(factor.T, np.linalg.solve(factor, shares @ voices + usual), bounds=(0, 1)).x
    return votes
