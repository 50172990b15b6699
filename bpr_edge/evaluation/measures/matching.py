"""One-to-one matching of found pixels with each labeller's, within a radius.

The Berkeley code solves an assignment in which leaving a pixel out costs far more than any distance. Here
pairs are made nearest first and then rearranged until no more fit. That gives the greatest possible number of
pairs, and leaves nearly the same pixels over.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.bitmap import Bitmap
from bpr_edge.kernels.compiling import kernel, step

from .discs import (
    Disc,
    Indices,
    Pixels,
    clear,
    disc_on,
    has,
    next_piece,
    numbered,
    put,
    take,
)

FREE = -1
# Pairs further apart than this are left to rearranging, which does not visit every offset of a large radius.
NEAREST_FIRST_RADIUS = 8
# At these offsets, pixels with no vacancy left near them stop trying.
SIFTING_OFFSETS = (0, 20, 60)
TURNS_BETWEEN_PRUNINGS = 4  # Only the search from the found pixels is needed on every turn.


def match(
    edges: NDArray[np.bool_], outlines: tuple[NDArray[np.int32], ...], radius: float
) -> tuple[int, int]:
    """Count the found pixels that match any labeller, and the labelled pixels that are matched.

    Parameters
    ----------
    edges
        The found pixels, (H, W).
    outlines
        For each labeller, the (row, column) of the labelled pixels, (N, 2), in the order of reading.
    radius
        The greatest distance between the pixels of a pair.

    Examples
    --------
    >>> match(np.eye(4, dtype=bool), (np.array([[0, 1], [3, 0]], np.int32),), radius=1)
    (1, 1)
    """
    height, width = edges.shape
    radius = min(radius, float(np.hypot(height, width)))
    near = min(radius, NEAREST_FIRST_RADIUS)
    disc, near_disc = disc_on(height, width, radius, radius), disc_on(height, width, radius, near)
    offsets = _nearest_first(height, width, disc.stride, near)
    found = disc.places(*np.divmod(np.flatnonzero(edges), width))
    matched = np.zeros(len(found), bool)
    pairs = 0
    for outline in outlines:
        paired = _pair(found, disc.places(*outline.T), disc, near_disc, offsets) != FREE
        matched |= paired
        pairs += int(np.count_nonzero(paired))
    return int(np.count_nonzero(matched)), pairs


@lru_cache(maxsize=16)
def _nearest_first(height: int, width: int, stride: int, near: float) -> Indices:
    """The ways from a place to those near it."""
    down, across = int(min(near, height - 1)), int(min(near, width - 1))
    rows, columns = np.mgrid[-down : down + 1, -across : across + 1].reshape(2, -1)
    squares = rows**2 + columns**2
    order = np.argsort(squares, kind="stable")[: np.count_nonzero(squares <= near**2)]
    return (rows * stride + columns)[order]


@kernel
def _pair(
    found_places: Indices, drawn_places: Indices, disc: Disc, near_disc: Disc, offsets: Indices
) -> Indices:
    """For each found pixel, the labelled pixel that it is paired with, or FREE."""
    found, drawn = numbered(found_places, disc), numbered(drawn_places, disc)
    owners, partners = np.full(len(found_places), FREE), np.full(len(drawn_places), FREE)
    bits = np.zeros(disc.bitmap_words, np.uint64)
    _pair_nearest(found, drawn, owners, partners, near_disc, offsets, bits)
    found_in_play, drawn_in_play = np.arange(len(owners)), np.arange(len(partners))
    # One more pair fits only along a chain of pairs from a free labelled pixel to a free found one. A pixel
    # that either end cannot reach will never be on such a chain, and drops out.
    turn = int(len(owners) < len(partners))  # The first search is from the side with fewer pixels.
    while True:
        if turn % TURNS_BETWEEN_PRUNINGS == 0:
            drawn_in_play, found_in_play, _ = _flood(
                drawn, partners, drawn_in_play, found, owners, found_in_play, disc, bits
            )
        found_in_play, drawn_in_play, layers = _flood(
            found, owners, found_in_play, drawn, partners, drawn_in_play, disc, bits
        )
        if not (partners[drawn_in_play] == FREE).any():
            return owners
        _sweep(found, owners, found_in_play, drawn, partners, drawn_in_play, layers, disc, bits)
        turn += 1


@step
def _pair_nearest(
    found: Pixels,
    drawn: Pixels,
    owners: Indices,
    partners: Indices,
    disc: Disc,
    offsets: Indices,
    bits: Bitmap,
) -> None:
    """Try each offset in turn on every labelled pixel that is still single."""
    for at in found.places:
        put(bits, at)
    single, singles = np.arange(len(partners)), len(partners)
    for number, offset in enumerate(offsets):
        sifting = number in SIFTING_OFFSETS
        left = 0
        for point in single[:singles]:
            at = drawn.places[np.uintp(point)] + offset
            if has(bits, at):
                partners[point] = take(bits, found, at)
                owners[partners[point]] = point
            elif not sifting or next_piece(bits, disc, at - offset, 0)[1] >= 0:
                single[left] = point
                left += 1
        singles = left
    bits[:] = 0


@kernel
def _flood(
    ours: Pixels,
    our_mates: Indices,
    our_numbers: Indices,
    theirs: Pixels,
    their_mates: Indices,
    their_numbers: Indices,
    disc: Disc,
    bits: Bitmap,
) -> tuple[Indices, Indices, list[tuple[int, int]]]:
    """Search breadth first from all the free pixels of one side: to any of the other's, then to its mate.

    Only the numbered pixels take part. Returns those of each side that were reached, layer by layer, and
    where each layer begins in the two lists.
    """
    for number in their_numbers:
        put(bits, theirs.places[number])
    queue, reached = np.empty_like(our_numbers), np.empty_like(their_numbers)
    head = tail = count = 0
    for number in our_numbers:
        queue[tail] = number
        tail += our_mates[number] == FREE
    layers = [(head, count)]
    while head < tail:
        layer, head = queue[head:tail], tail
        for number in layer:
            piece = 0
            while count < len(reached):
                piece, at = next_piece(bits, disc, ours.places[number], piece)
                if at < 0:
                    break
                reached[count] = other = take(bits, theirs, at)
                count += 1
                if their_mates[other] != FREE:
                    queue[tail] = their_mates[other]
                    tail += 1
        layers.append((head, count))
    for number in their_numbers:
        clear(bits, theirs.places[number])
    return queue[:tail], reached[:count], layers


@step
def _sweep(
    found: Pixels,
    owners: Indices,
    found_layered: Indices,
    drawn: Pixels,
    partners: Indices,
    drawn_layered: Indices,
    layers: list[tuple[int, int]],
    disc: Disc,
    ahead: Bitmap,
) -> None:
    """Pass the lack of a partner down the layers, to the vacancies in the first.

    A free pixel takes a found one from the layer ahead, which frees its owner. Failing that, it takes one
    from an owner in its own layer, who may have more luck. A found pixel is never left without a pair, so
    those that were paired nearest first still count.
    """
    beside, leftovers = np.zeros_like(ahead), found_layered[:0]
    for layer in range(len(layers) - 2, -1, -1):
        targets = found_layered[layers[layer][0] : layers[layer + 1][0]]
        for target in targets:
            put(ahead, found.places[target])
        for point in drawn_layered[layers[layer][1] : layers[layer + 1][1]]:
            stuck = partners[point] == FREE
            while stuck:
                at = next_piece(ahead, disc, drawn.places[point], 0)[1]
                stuck = at < 0
                if stuck:
                    at = next_piece(beside, disc, drawn.places[point], 0)[1]
                    if at < 0:
                        break
                target = take(beside if stuck else ahead, found, at)
                freed, owners[target], partners[point] = owners[target], point, target
                if freed != FREE:
                    partners[freed] = FREE
                point = freed
        for target in leftovers:
            clear(beside, found.places[target])
        ahead, beside, leftovers = beside, ahead, targets
    beside[:] = 0
