"""A lesson's evidence for each pixel, pooled along its edge."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.compiled import kernel
from bpr_edge.detection.lanes import LANES, Lanes, larger, load, multiply_add, spread, store, total
from bpr_edge.recognition.lesson import DIMENSIONS, RIM, Lesson

from .view import Places

# Rounds in which neighbours on an edge average their evidence. It spreads about 6 pixels. Tuned on scans.
ROUNDS = 48
_LINKS = 3


class Judge:
    """`Lesson.evidence`, compiled. A pixel's result does not depend on which others are judged with it."""

    def __init__(self, lesson: Lesson) -> None:
        assert DIMENSIONS == LANES  # A unit vector is held in one register.
        self.lesson = lesson
        cover = lesson.cover
        # Membership, 1 - (distance / radius)², is linear in a unit vector.
        slope = 2 / np.maximum(cover.radii, 1e-3) ** 2
        table = np.column_stack([cover.centres * slope[:, None], 1 - slope, lesson.votes])
        table = np.pad(table, ((0, -len(table) % LANES), (0, 0))).reshape(-1, LANES, DIMENSIONS + 2)
        self._spheres = table.transpose(0, 2, 1).astype(np.float32).ravel()
        self._metric = lesson.metric.astype(np.float32).ravel()

    def evidence(self, contexts: NDArray[np.float32]) -> NDArray[np.float32]:
        return _evidence(contexts, self._metric, self._spheres)


@kernel
def _evidence(
    contexts: NDArray[np.float32], metric: NDArray[np.float32], spheres: NDArray[np.float32]
) -> NDArray[np.float32]:
    count, measures = contexts.shape
    found, unit = np.empty(count, np.float32), np.empty(LANES, np.float32)
    for index in range(count):
        place: Lanes = load(metric, measures * LANES)
        for measure in range(measures):
            place = multiply_add(load(metric, measure * LANES), contexts[index, measure], place)
        store(unit, 0, place / np.sqrt(total(place * place) + np.float32(1e-30)))
        voted = voices = spread(0)
        for block in range(0, len(spheres), (LANES + 2) * LANES):
            membership = load(spheres, block + LANES * LANES)
            for axis in range(LANES):
                membership = multiply_add(load(spheres, block + axis * LANES), unit[axis], membership)
            membership = larger(membership, 0)
            voice = membership * membership
            voices, voted = (
                voices + voice,
                multiply_add(voice, load(spheres, block + (LANES + 1) * LANES), voted),
            )
        found[index] = total(voted) / (total(voices) + np.float32(RIM))
    return found


@kernel
def pooled(
    evidence: NDArray[np.float32], rows: Places, columns: Places, looks: NDArray[np.float32], rounds: int
) -> NDArray[np.float32]:
    """Average evidence between touching pixels, in reading order, that look like parts of one edge.

    `looks` holds each pixel's log contrast and its axis. A result depends on pixels up to `rounds` + 1 away.
    """
    count = len(rows)
    others = np.zeros((count, _LINKS), np.uint32)
    shares = np.zeros((count, _LINKS), np.float32)
    linked = np.zeros(count, np.uint8)
    below = 0
    for pixel in range(count):
        row, column = rows[pixel], columns[pixel]
        while below < count and (rows[below], columns[below]) < (row + 1, column - 1):
            below += 1
        for other, down in ((pixel + 1, 0), (below, 1), (below + 1, 1), (below + 2, 1)):
            if other >= count or rows[other] != row + down or abs(columns[other] - column) > 1:
                continue
            along = looks[pixel, 1] * looks[other, 1] + looks[pixel, 2] * looks[other, 2]
            share = np.float32(0.33) * min(
                along + np.float32(0.3), 1 - 2 * abs(looks[pixel, 0] - looks[other, 0]), 1
            )
            for one, two in ((pixel, other), (other, pixel)):
                if share > 0 and linked[one] < _LINKS:
                    others[one, linked[one]], shares[one, linked[one]] = two, share
                    linked[one] += 1
    now, then = evidence.copy(), np.empty_like(evidence)
    for _ in range(rounds):
        for pixel in range(count):
            own = result = now[pixel]
            for link in range(_LINKS):
                result += shares[pixel, link] * (now[others[pixel, link]] - own)
            then[pixel] = result
        now, then = then, now
    return now
