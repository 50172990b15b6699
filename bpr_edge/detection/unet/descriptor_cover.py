"""A U-Net's descriptors as points in the space of the cover, and the cover's verdict on them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import kernel
from bpr_edge.recognition.cover import Cover
from bpr_edge.recognition.patterns import FLAT, REJECTED
from bpr_edge.recognition.vote import Voters

from .layout import ZERO

# A point has three axes of measures, two for the slope's direction, and a constant that keeps distances
# when ART-2 scales it to unit length.
AXES, DIMENSIONS = 3, 6
COVER_WEIGHTS = {"metric", "projection", "votes"}
# These votes are chances, which should hold up to the very rim of the cover.
_RIM = 1e-12


class Space(NamedTuple):
    """The measures are evidence here, evidence nearby, the slope's length, and a descriptor's further parts.

    Attributes
    ----------
    metric : for each measure, its lowest value, its highest, and the length that this range gets. A last
        row is for the direction, and only its length is used.
    projection : (AXES, measures).
    """

    metric: NDArray[np.float32]
    projection: NDArray[np.float32]

    def points(self, descriptors: NDArray[np.uint8]) -> NDArray[np.float32]:
        """From (parts, N) to (N, DIMENSIONS). Only a point's direction from the origin counts."""
        return _points(descriptors, *self)

    def units(self, descriptors: NDArray[np.uint8]) -> NDArray[np.float64]:
        points = self.points(descriptors).astype(float)
        return points / np.linalg.norm(points, axis=1, keepdims=True)


class DescriptorCover:
    """A cover, the space in which it was trained, and how strong an edge each sphere stands for."""

    def __init__(self, cover: Cover, weights: Mapping[str, NDArray[Any]], measures: int) -> None:
        if cover.rule != "cosine" or cover.centres.shape[1] != DIMENSIONS:
            raise ValueError(f"the cover must be cosine spheres in {DIMENSIONS} dimensions")
        if cover.labels.max() > FLAT:
            raise ValueError("the cover's labels must be the eight steps and flat")
        weights = {"projection": np.eye(AXES, dtype=np.float32), **weights}  # Version 1 had none.
        for name, shape, low, high in (
            ("metric", (measures + 1, 3), 0, 255),
            ("projection", (AXES, measures), -10, 10),
            ("votes", cover.labels.shape, 0, 1),
        ):
            array = weights.get(name, np.empty(0))
            if (
                array.dtype != np.float32
                or array.shape != shape
                or not low <= array.min() <= array.max() <= high
            ):
                raise ValueError(f"the front end needs {name!r} as float32 {shape}, from {low} to {high}")
        self.space = Space(*(np.array(weights[name], order="C") for name in Space._fields))
        if (np.diff(self.space.metric[:, :2]) < 1).any():
            raise ValueError("the front end's 'metric' must hold ranges of bytes")
        self._voters = Voters.of(cover, np.where(cover.labels == FLAT, 0, weights["votes"]), rim=_RIM)
        self._labels = np.append(cover.labels, REJECTED).astype(np.uint8)

    def strengths(self, descriptors: NDArray[np.uint8]) -> NDArray[np.float32]:
        """The chance that each of (parts, N) descriptors is an edge. It is 0 where no sphere holds one."""
        return self._voters.vote(self.space.points(descriptors))

    def patterns(self, descriptors: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return self._labels[self._voters.deepest(self.space.points(descriptors))]


@kernel
def _points(
    descriptors: NDArray[np.uint8], metric: NDArray[np.float32], projection: NDArray[np.float32]
) -> NDArray[np.float32]:
    count, half = descriptors.shape[1], np.float32(0.5)
    points, slopes = np.zeros((DIMENSIONS, count), np.float32), np.empty(count, np.float32)
    for at in range(count):
        # A little off zero, so that even no slope at all has a direction.
        across = np.float32(descriptors[1, at]) - np.float32(ZERO - 0.01)
        down = np.float32(descriptors[2, at]) - np.float32(ZERO)
        slopes[at] = np.sqrt(across * across + down * down)
        ring = metric[-1, 2] / slopes[at]
        points[AXES, at], points[AXES + 1, at], points[AXES + 2, at] = across * ring, down * ring, 1
    for measure in range(len(metric) - 1):
        low, high, length = metric[measure]
        values = slopes if measure == 2 else descriptors[(0, 3, 0, 4)[measure]].astype(np.float32)
        for axis in range(AXES):
            per_level, weight = np.float32(1) / (high - low), length * projection[axis, measure]
            for at in range(count):
                points[axis, at] += min(max((values[at] - low) * per_level - half, -half), half) * weight
    return points.T
