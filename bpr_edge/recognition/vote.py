"""The vote of a cover: the spheres that hold a point speak for it, by how deep it lies in them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import borrowing_step, kernel
from bpr_edge.kernels.layers import BATCH, Floats, batch_memory, pack_layers, run_layers
from bpr_edge.kernels.simd import SIMD_WIDTH, larger, load, multiply_add, root, spread, store, where

from .cover import Cover

# A squared membership this small counts for half, so a vote fades out at the cover's rim.
RIM = 0.02


class Voters(NamedTuple):
    """A cover of the cosine rule and a vote for each sphere, arranged for `vote_batch`."""

    spheres: Floats
    votes: Floats  # The last is what a point gets that no sphere holds.

    @classmethod
    def of(
        cls, cover: Cover, votes: NDArray[np.floating], rejected: float = 0.0, rim: float = RIM
    ) -> "Voters":
        # Membership, max(0, 1 - (distance / radius)²), is a rectified linear function of a unit vector.
        slope = 2 / np.maximum(cover.radii, 1e-3) ** 2
        layer = np.vstack([cover.centres.T * slope, 1 - slope]) * (RIM / rim) ** 0.5
        return cls(pack_layers([layer], rectify_last=True), np.append(votes, rejected).astype(np.float32))

    def vote(self, points: NDArray[np.floating]) -> Floats:
        """The mean vote on each of (N, D) points, weighed by squared membership. Only directions count.

        Examples
        --------
        >>> cover = Cover(np.eye(2), np.full(2, 0.5), np.array([1, 2]))
        >>> Voters.of(cover, np.array([3, -3])).vote(np.array([[5, 0], [0, 1], [-1, 0]])).round()
        array([ 3., -3.,  0.], dtype=float32)
        """
        return _vote(self._columns(points), *self, False)

    def deepest(self, points: NDArray[np.floating]) -> NDArray[np.intp]:
        """The sphere in which each point's membership is highest, or -1 where none holds it."""
        return _vote(self._columns(points), *self, True).astype(np.intp)

    def _columns(self, points: NDArray[np.floating]) -> Floats:
        if points.shape[1:] != (self.spheres[0],):
            raise ValueError(
                f"the cover takes points of {self.spheres[0]:g} dimensions, not {points.shape[1:]}"
            )
        return np.ascontiguousarray(points.T, np.float32)


@kernel
def _vote(columns: Floats, spheres: Floats, votes: Floats, wants_deepest: bool) -> Floats:
    found, memory = np.empty(columns.shape[1], np.float32), batch_memory(max(len(columns), len(votes)))
    memory[:] = 0
    for first in range(0, len(found), BATCH):
        count = min(BATCH, len(found) - first)
        for axis in range(len(columns)):
            source, target = columns[axis, first:], memory[axis * BATCH :]
            for lane in range(count):
                target[lane] = source[lane]
        if wants_deepest:
            _deepest_batch(memory, spheres, len(votes) - 1)
        else:
            vote_batch(memory, spheres, votes, int(np.intp(0)))
        for lane in range(count):
            found[first + lane] = memory[lane]
    return found


@borrowing_step
def vote_batch(memory: Floats, spheres: Floats, votes: Floats, source: int) -> None:
    """Vote on the batch of points at `source`. The results replace the start of the memory."""
    count, memberships = len(votes) - 1, _memberships(memory, spheres, source)
    for part in range(0, BATCH, SIMD_WIDTH):
        voices, voted = spread(RIM), spread(RIM * votes[count])
        for sphere in range(count):
            membership = load(memory, memberships + sphere * BATCH + part)
            voice = membership * membership
            voices, voted = voices + voice, multiply_add(voice, votes[np.uintp(sphere)], voted)
        store(memory, part, voted / voices)


@borrowing_step
def _deepest_batch(memory: Floats, spheres: Floats, count: int) -> None:
    memberships = _memberships(memory, spheres, int(np.intp(0)))
    for part in range(0, BATCH, SIMD_WIDTH):
        highest, deepest = spread(0.0), spread(-1.0)
        for sphere in range(count):
            membership = load(memory, memberships + sphere * BATCH + part)
            deepest = where(membership > highest, spread(np.float32(sphere)), deepest)
            highest = larger(highest, membership)
        store(memory, part, deepest)


@borrowing_step
def _memberships(memory: Floats, spheres: Floats, source: int) -> int:
    """Scale the batch's points to unit length. Returns where their memberships lie."""
    dimensions = int(spheres[0])
    for part in range(source, source + BATCH, SIMD_WIDTH):
        squares = spread(1e-30)
        for at in range(part, part + dimensions * BATCH, BATCH):
            squares = multiply_add(load(memory, at), load(memory, at), squares)
        shrink = 1 / root(squares)
        for at in range(part, part + dimensions * BATCH, BATCH):
            store(memory, at, load(memory, at) * shrink)
    return run_layers(memory, spheres, source)
