"""The cover's verdict on descriptors: the spheres that hold one vote by its membership in them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import kernel
from bpr_edge.recognition.cover import Cover
from bpr_edge.recognition.patterns import FLAT, REJECTED

from .layout import ZERO

# Evidence here, evidence nearby, the slope's length and its direction, and a constant that keeps their
# distances when ART-2 scales the vector to unit length.
DIMENSIONS = 6
MEASURES = 3
BALLOT_WEIGHTS = {"metric", "votes"}
_BATCH = 256
_TINY = np.float32(1e-12)


def unit_vectors(descriptors: NDArray[np.uint8], metric: NDArray[np.float32]) -> NDArray[np.float32]:
    """What ART-2 and the cover see of (4, N) descriptors, as (DIMENSIONS, N).

    A row of the metric holds a measure's lowest value, its highest, and the length that this range gets.
    The last row is for the direction, and only its length is used.
    """
    units = np.empty((DIMENSIONS, descriptors.shape[1]), np.float32)
    _place(descriptors, metric, units)
    return units


class Ballot:
    """A cover, the metric under which it was trained, and how strong an edge each sphere stands for."""

    def __init__(self, cover: Cover, weights: Mapping[str, NDArray[Any]]) -> None:
        count = len(cover.labels)
        if cover.rule != "cosine" or cover.centres.shape[1] != DIMENSIONS:
            raise ValueError(f"the cover must be cosine spheres in {DIMENSIONS} dimensions")
        if cover.labels.max() > FLAT:
            raise ValueError("the cover's labels must be the eight steps and flat")
        for name, shape in (("metric", (MEASURES + 1, 3)), ("votes", (count,))):
            if name not in weights or weights[name].dtype != np.float32 or weights[name].shape != shape:
                raise ValueError(f"the front end needs {name!r} as float32 {shape}")
        self.metric, votes = np.array(weights["metric"], order="C"), weights["votes"]
        low, high, length = self.metric.T
        if not ((low >= 0) & (high >= low + 1) & (high <= 255) & (length >= 0) & (length <= 10)).all():
            raise ValueError("the front end's 'metric' must hold ranges of bytes, and lengths from 0 to 10")
        if not ((votes >= 0) & (votes <= 1)).all():
            raise ValueError("the front end's 'votes' must lie between 0 and 1")
        # Membership, 1 - (distance / radius)², is linear in a unit vector.
        slope = 2 / np.maximum(cover.radii, 1e-3) ** 2
        self._spheres = np.column_stack(
            [
                cover.centres * slope[:, None],
                1 - slope,
                np.where(cover.labels == FLAT, 0, votes),
                cover.labels,
            ]
        ).astype(np.float32)

    def judge(self, descriptors: NDArray[np.uint8]) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
        """The strength and pattern of (4, N) descriptors. What no sphere holds is rejected, at 0."""
        count = descriptors.shape[1]
        strengths, patterns = np.empty(count, np.float32), np.empty(count, np.uint8)
        _judge(unit_vectors(descriptors, self.metric), self._spheres, strengths, patterns)
        return strengths, patterns


@kernel
def _place(descriptors: NDArray[np.uint8], metric: NDArray[np.float32], units: NDArray[np.float32]) -> None:
    half, one = np.float32(0.5), np.float32(1)
    low0, low1, low2 = metric[0, 0], metric[1, 0], metric[2, 0]
    per0, per1, per2 = one / (metric[0, 1] - low0), one / (metric[1, 1] - low1), one / (metric[2, 1] - low2)
    long0, long1, long2, ring = metric[0, 2], metric[1, 2], metric[2, 2], metric[3, 2]
    for index in range(descriptors.shape[1]):
        # A little off zero, so that even no slope at all has a direction.
        across = np.float32(descriptors[1, index]) - np.float32(ZERO - 0.01)
        down = np.float32(descriptors[2, index]) - np.float32(ZERO)
        slope = np.sqrt(across * across + down * down)
        here = min(max((np.float32(descriptors[0, index]) - low0) * per0 - half, -half), half) * long0
        nearby = min(max((np.float32(descriptors[3, index]) - low1) * per1 - half, -half), half) * long1
        steep = min(max((slope - low2) * per2 - half, -half), half) * long2
        shrink = one / np.sqrt(one + here * here + nearby * nearby + steep * steep + ring * ring)
        units[0, index] = here * shrink
        units[1, index] = nearby * shrink
        units[2, index] = steep * shrink
        units[3, index] = across * (ring * shrink / slope)
        units[4, index] = down * (ring * shrink / slope)
        units[5, index] = shrink


@kernel
def _judge(
    units: NDArray[np.float32],
    spheres: NDArray[np.float32],
    strengths: NDArray[np.float32],
    patterns: NDArray[np.uint8],
) -> None:
    zero = np.float32(0)
    voted, voices = np.empty(_BATCH, np.float32), np.empty(_BATCH, np.float32)
    best, label = np.empty(_BATCH, np.float32), np.empty(_BATCH, np.float32)
    for start in range(0, units.shape[1], _BATCH):
        stop = min(start + _BATCH, units.shape[1])
        u0, u1, u2 = units[0, start:stop], units[1, start:stop], units[2, start:stop]
        u3, u4, u5 = units[3, start:stop], units[4, start:stop], units[5, start:stop]
        for index in range(_BATCH):
            voted[index], voices[index], best[index], label[index] = zero, _TINY, zero, REJECTED
        for sphere in range(len(spheres)):
            c0, c1, c2 = spheres[sphere, 0], spheres[sphere, 1], spheres[sphere, 2]
            c3, c4, c5 = spheres[sphere, 3], spheres[sphere, 4], spheres[sphere, 5]
            offset, vote, own = spheres[sphere, 6], spheres[sphere, 7], spheres[sphere, 8]
            for index in range(stop - start):
                inner = c0 * u0[index] + c1 * u1[index] + c2 * u2[index]
                inner += c3 * u3[index] + c4 * u4[index] + c5 * u5[index]
                membership = max(inner + offset, zero)
                voices[index] += membership * membership
                voted[index] += membership * membership * vote
                label[index] = own if membership > best[index] else label[index]
                best[index] = max(best[index], membership)
        for index in range(stop - start):
            strengths[start + index] = voted[index] / voices[index]
            patterns[start + index] = np.uint8(label[index])
