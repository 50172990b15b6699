"""Good continuation: joining chains through the junctions where one clearly goes on as another.

Chain ``k`` has the ends ``2k`` and ``2k + 1``. Long chains choose first, and each goes on as far as it can.
So where dust splits a rim in two, the rim takes one way round and the other is left over.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import borrowing_kernel, kernel, step

from .walking import NO_JUNCTION, Chains

Numbers = NDArray[np.intp]

NEAR, FAR = 5, 16  # An end's headings are taken over so many points. The far one looks past dust.
CLEAR_TURN = np.radians(48)  # A continuation turns less than this, by one of the two headings,
BLUNT_TURN, CLEAR_LEAD = np.radians(100), np.radians(50)  # or less than this, and much less than any other.
# A turn counts for this much more if it leads into a dead end, a short one, or to the opposite contrast.
DEAD_END, SHORT_DEAD_END, REVERSAL = np.radians(50), np.radians(70), np.radians(25)
RIVALRY = np.radians(20)  # An end is left to another chain that suits it better by this much.


class _Ends(NamedTuple):
    junctions: Numbers
    firsts: Numbers  # For each junction, the first of its ends in a linked list,
    following: Numbers  # and for each end the next, or -1.
    near: NDArray[np.float64]  # Headings away from the junction, as angles.
    far: NDArray[np.float64]
    handicap: NDArray[np.float64]
    bright_side: NDArray[np.float64]  # Its sign tells left from right.


def continue_chains(
    chains: Chains, points: NDArray[np.float64], slopes: NDArray[np.float32], shape: tuple[int, ...]
) -> tuple[Numbers, Numbers, NDArray[np.bool_], Numbers]:
    """The joined paths: their points by index, their starts, which are closed, and each point's junction."""
    junctions = np.where(chains.closed[:, None], NO_JUNCTION, chains.junctions).ravel()
    tips = chains.pixels[np.stack([chains.starts[:-1], chains.starts[1:] - 1], axis=1).ravel()]
    # A chain that leaves the image may well go on.
    is_loose = (junctions == NO_JUNCTION) & ((tips > 1) & (tips < np.subtract(shape, 2))).all(axis=1)
    places = points.ravel().view(np.complex128)
    ends = _Ends(junctions, *_link(junctions, is_loose))
    _look_ahead(places, slopes, chains.starts, ends)
    partners = _pair(ends, np.argsort(-np.diff(chains.starts), kind="stable"))
    _close_loops(partners, junctions, chains.starts, len(ends.firsts))
    return _join(partners, chains.pixels, chains.starts, chains.closed, chains.junctions.ravel())


@step
def _along(starts: Numbers, end: int, steps: int) -> int:
    """The point so many steps in from an end, or the other end."""
    first, last = starts[end >> 1], starts[(end >> 1) + 1] - 1
    return max(last - steps, first) if end & 1 else min(first + steps, last)


@kernel
def _link(junctions: Numbers, is_loose: NDArray[np.bool_]) -> tuple[NDArray, ...]:
    """The other fields of `_Ends`, with the lists made and the dead ends marked."""
    count, size = len(junctions), 0
    for junction in junctions:
        size = max(size, junction + 1)
    firsts, following, live = np.full(size, -1), np.full(count, -1), np.zeros(size, np.intp)
    for end, junction in enumerate(junctions):
        if junction != NO_JUNCTION:
            following[end], firsts[junction] = firsts[junction], end
            live[junction] += 1
    near, far, handicap, bright_side = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count)

    # Dead ends are pruned from their tips, until only loops are left and the chains between them.
    for end in range(count):
        tip = end if is_loose[end] else -1
        while tip >= 0 and not handicap[tip]:
            handicap[tip] = handicap[tip ^ 1] = DEAD_END
            junction, tip = junctions[tip ^ 1], -1
            if junction != NO_JUNCTION:
                live[junction] -= 1
                tip = firsts[junction] if live[junction] == 1 else -1
                while tip >= 0 and handicap[tip]:
                    tip = following[tip]

    return firsts, following, near, far, handicap, bright_side


@borrowing_kernel
def _look_ahead(
    places: NDArray[np.complex128], slopes: NDArray[np.float32], starts: Numbers, ends: _Ends
) -> None:
    """Fill in the headings and the bright sides, and mark the dead ends that are short."""
    junctions, firsts, following, near, far, handicap, bright_side = ends
    for end in range(len(junctions)):
        if junctions[end] == NO_JUNCTION:
            continue
        origin, way, left = places[_along(starts, end, 0)], end, FAR
        close = tip_place = origin
        while way >= 0:
            steps = starts[(way >> 1) + 1] - starts[way >> 1] - 1
            if left > FAR - NEAR:
                close = places[_along(starts, way, left - FAR + NEAR)]
            tip_place, left = places[_along(starts, way, left)], left - steps
            # Beyond the next junction, the way is the one that leads furthest.
            came, way, furthest = way ^ 1, -1, -1.0
            other = firsts[junctions[came]] if left > 0 and junctions[came] != NO_JUNCTION else -1
            while other >= 0:
                lead = abs(places[_along(starts, other, left)] - origin) + FAR * (not handicap[other])
                if other != came and lead > furthest:
                    way, furthest = other, lead
                other = following[other]
        near[end], far[end] = np.angle(close - origin), np.angle(tip_place - origin)
        for steps in range(1, FAR, 2):
            at = _along(starts, end, steps)
            heading = places[at] - places[_along(starts, end, steps - 1)]
            bright_side[end] += heading.real * slopes[at, 1] - heading.imag * slopes[at, 0]
        handicap[end] += SHORT_DEAD_END * (left > 0 and handicap[end] > 0)


@step
def _turn(headings: NDArray[np.float64], one: int, other: int) -> float:
    return abs(abs(headings[one] - headings[other]) - np.pi)


@step
def _cost(ends: _Ends, one: int, other: int) -> float:
    turn = (_turn(ends.near, one, other) + 2 * _turn(ends.far, one, other)) / 3
    is_reversed = ends.bright_side[one] * ends.bright_side[other] > 0
    return turn + max(ends.handicap[one], ends.handicap[other]) + REVERSAL * is_reversed


@kernel
def _pair(ends: _Ends, longest_first: Numbers) -> Numbers:
    """For each end, the one that continues it, or -1."""
    partners, tried = np.full(len(ends.junctions), -1), ends.junctions == NO_JUNCTION
    for chain in longest_first:
        for end in range(2 * chain, 2 * chain + 2):
            while not tried[end] and partners[end] < 0:
                tried[end] = True
                other = _continuation(ends, partners, end)
                if other >= 0:
                    partners[end], partners[other] = other, end
                    end = other ^ 1
    return partners


@step
def _continuation(ends: _Ends, partners: Numbers, end: int) -> int:
    best, least, second = -1, np.inf, np.inf
    other = ends.firsts[ends.junctions[end]]
    while other >= 0:
        if other != end:
            cost = _cost(ends, end, other)
            if cost < least and partners[other] < 0:
                best, least, cost = other, cost, least
            second = min(second, cost)
        other = ends.following[other]
    if best < 0:
        return -1
    rival = ends.firsts[ends.junctions[end]]
    while rival >= 0:
        if (
            rival != end
            and rival != best
            and partners[rival] < 0
            and _cost(ends, rival, best) < least - RIVALRY
        ):
            return -1
        rival = ends.following[rival]
    turn = min(_turn(ends.near, end, best), _turn(ends.far, end, best))
    return best if turn < CLEAR_TURN or (turn < BLUNT_TURN and second > least + CLEAR_LEAD) else -1


@kernel
def _close_loops(partners: Numbers, junctions: Numbers, starts: Numbers, junction_count: int) -> None:
    """An open path that spends most of its length coming back to one junction is a loop with tails."""
    visitors, exits, lengths = np.full((3, junction_count), -1)
    for first in range(len(partners)):
        end, length, longest, loop = first, 0, 0, (0, 0)
        while end >= 0 and partners[first] < 0:
            left, reached = junctions[end], junctions[end ^ 1]
            if left != NO_JUNCTION and visitors[left] != first:
                visitors[left], exits[left], lengths[left] = first, end, length
            length += starts[(end >> 1) + 1] - starts[end >> 1]
            if reached != NO_JUNCTION and visitors[reached] == first and length - lengths[reached] > longest:
                longest, loop = length - lengths[reached], (exits[reached], end ^ 1)
            end = partners[end ^ 1]
        if 2 * longest > length:
            for end in loop:
                if partners[end] >= 0:
                    partners[partners[end]] = -1
            partners[loop[0]], partners[loop[1]] = loop[1], loop[0]


@kernel
def _join(
    partners: Numbers,
    pixels: NDArray[np.int32],
    starts: Numbers,
    closed: NDArray[np.bool_],
    junctions: Numbers,
) -> tuple[Numbers, Numbers, NDArray[np.bool_], Numbers]:
    taken, met = np.empty(len(pixels), np.intp), np.full(len(pixels), NO_JUNCTION)
    new_starts, loops, done = np.zeros_like(starts), np.zeros_like(closed), np.zeros_like(closed)
    count = paths = 0
    for is_loop in (False, True):  # What the open paths leave over is loops.
        for first in range(len(partners)):
            if done[first >> 1] or not (is_loop or partners[first] < 0):
                continue
            end = first
            while end >= 0 and not done[end >> 1]:
                done[end >> 1] = True
                at, heading = _along(starts, end, 0), -1 if end & 1 else 1
                size, onward = starts[(end >> 1) + 1] - starts[end >> 1], partners[end ^ 1]
                for along in range(size):
                    taken[count + along] = at + heading * along
                met[count] = junctions[end]
                count += size
                last, ahead = taken[count - 1], _along(starts, max(onward, 0), 0)
                if (
                    onward >= 0
                    and pixels[last, 0] == pixels[ahead, 0]
                    and pixels[last, 1] == pixels[ahead, 1]
                ):
                    count -= 1
                elif onward < 0 and not closed[end >> 1]:
                    met[count - 1] = junctions[end ^ 1]
                end = onward
            loops[paths] = is_loop or closed[first >> 1]
            paths += 1
            new_starts[paths] = count
    return taken[:count], new_starts[: paths + 1], loops[:paths], met[:count]
