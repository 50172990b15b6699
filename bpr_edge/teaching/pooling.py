"""Averaging contexts along their edges, so that a lesson judges stretches of edge and not noisy pixels."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import kernel

Places = NDArray[np.int32]
Links = tuple[NDArray[np.uint32], NDArray[np.float32]]

# In pixels: how far an edge is followed each way. Tuned on scans and on drawn lessons.
STEPS = 20
# Two pixels are wholly alike up to a turn of 23° and a change of 8% in contrast, and then less and less.
_TURN_COST, _STEP_ROOM = 0.7, 1.15
# An edge is followed no further once the likenesses on the way multiply to this.
_FAINTEST = 0.05
_CONTRAST, _DOWN, _RIGHT = range(3)
_F = np.float32
_TINY = _F(1e-4)


@kernel
def reached(links: Links, at: NDArray[np.intp], steps: int) -> NDArray[np.bool_]:
    """Which pixels lie up to so many steps along the edges from those `at`."""
    nexts, likenesses = links
    left = np.full(len(nexts), -1, np.int32)  # The most steps with which a walk has come to each link.
    for pixel in at:
        for link in range(2 * pixel, 2 * pixel + 2):
            for remaining in range(steps, -1, -1):
                if left[link] >= remaining:
                    break
                left[link] = remaining
                if likenesses[link] <= 0:
                    break
                link = int(np.intp(nexts[link]))
    return (left[::2] >= 0) | (left[1::2] >= 0)


@kernel
def pooled(
    contexts: NDArray[np.float32], slots: NDArray[np.intp], links: Links, at: NDArray[np.intp]
) -> NDArray[np.float32]:
    """The contexts `at`, averaged up to `STEPS` each way along their edges. A pixel's is `contexts[slot]`."""
    nexts, likenesses = links
    found = np.empty((len(at), contexts.shape[1]), np.float32)
    for index, pixel in enumerate(at):
        weights, sums = _F(1), found[index]
        for measure in range(len(sums)):
            sums[measure] = contexts[slots[pixel], measure]
        for way in range(2):
            link, likeness = 2 * pixel + way, _F(1)
            for taken in range(STEPS):
                likeness *= likenesses[link]
                if likeness < _FAINTEST:
                    break
                link = nexts[link]
                weight, other = likeness * (_F(1) - _F(taken) / _F(STEPS)), contexts[slots[link // 2]]
                weights += weight
                for measure in range(len(sums)):
                    sums[measure] += weight * other[measure]
        for measure in range(len(sums)):
            sums[measure] /= weights
    return found


@kernel
def linked(slopes: NDArray[np.float32], rows: Places, columns: Places) -> Links:
    """For pixels in reading order, each way along their edges: the next link, and how alike the two are."""
    count = len(rows)
    nexts, likenesses = np.zeros(2 * count, np.uint32), np.zeros(2 * count, np.float32)
    leads = np.zeros(2 * count, np.float32)
    below = 0
    for pixel in range(count):
        row, column = rows[pixel], columns[pixel]
        while below < count and (rows[below], columns[below]) < (row + 1, column - 1):
            below += 1
        for other, down in ((pixel + 1, 0), (below, 1), (below + 1, 1), (below + 2, 1)):
            if other >= count or rows[other] != row + down or abs(columns[other] - column) > 1:
                continue
            right = columns[other] - column
            one, two = slopes[pixel], slopes[other]
            cosine = one[_DOWN] * two[_DOWN] + one[_RIGHT] * two[_RIGHT]
            change = 2 * abs(one[_CONTRAST] - two[_CONTRAST]) / (one[_CONTRAST] + two[_CONTRAST] + _TINY)
            likeness = min(2 * cosine * cosine - _TURN_COST, _STEP_ROOM - 2 * change, 1)
            ours, theirs = down * one[_RIGHT] - right * one[_DOWN], down * two[_RIGHT] - right * two[_DOWN]
            for link, onward, lead in (
                (2 * pixel + (ours > 0), 2 * other + (theirs > 0), likeness * abs(ours)),
                (2 * other + (theirs <= 0), 2 * pixel + (ours <= 0), likeness * abs(theirs)),
            ):
                if lead > leads[link]:
                    nexts[link], likenesses[link], leads[link] = onward, likeness, lead
    return nexts, likenesses
