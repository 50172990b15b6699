"""A lesson's evidence for each pixel: the vote of the spheres that hold it."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import kernel
from bpr_edge.kernels.simd import SIMD_WIDTH, Simd, larger, load, multiply_add, spread, store, total
from bpr_edge.recognition.lesson import DIMENSIONS, RIM, Lesson


class Judge:
    """`Learned.evidence`, compiled. A pixel's result does not depend on which others are judged with it."""

    def __init__(self, lesson: Lesson) -> None:
        self.lesson = lesson
        cover = lesson.cover
        # Membership, 1 - (distance / radius)², is linear in a unit vector.
        slope = 2 / np.maximum(cover.radii, 1e-3) ** 2
        table = np.column_stack([cover.centres * slope[:, None], 1 - slope, lesson.votes])
        table = np.pad(table, ((0, -len(table) % SIMD_WIDTH), (0, 0))).reshape(-1, SIMD_WIDTH, DIMENSIONS + 2)
        self._spheres = table.transpose(0, 2, 1).astype(np.float32).ravel()
        self._metric = lesson.metric.astype(np.float32).ravel()

    def evidence(self, contexts: NDArray[np.float32]) -> NDArray[np.float32]:
        return _evidence(contexts, self._metric, self._spheres)


@kernel
def _evidence(
    contexts: NDArray[np.float32], metric: NDArray[np.float32], spheres: NDArray[np.float32]
) -> NDArray[np.float32]:
    count, measures = contexts.shape
    found, place = np.empty(count, np.float32), np.empty(DIMENSIONS, np.float32)
    for index in range(count):
        squares = spread(0)
        for first in range(0, DIMENSIONS, SIMD_WIDTH):
            part: Simd = load(metric, measures * DIMENSIONS + first)
            for measure in range(measures):
                part = multiply_add(
                    load(metric, measure * DIMENSIONS + first), contexts[index, measure], part
                )
            store(place, first, part)
            squares = multiply_add(part, part, squares)
        shrink = np.float32(1) / np.sqrt(total(squares) + np.float32(1e-30))
        voted = voices = spread(0)
        for block in range(0, len(spheres), (DIMENSIONS + 2) * SIMD_WIDTH):
            inner = spread(0)
            for axis in range(DIMENSIONS):
                inner = multiply_add(load(spheres, block + axis * SIMD_WIDTH), place[axis], inner)
            membership = larger(
                multiply_add(inner, shrink, load(spheres, block + DIMENSIONS * SIMD_WIDTH)), 0
            )
            voice = membership * membership
            voices = voices + voice
            voted = multiply_add(voice, load(spheres, block + (DIMENSIONS + 1) * SIMD_WIDTH), voted)
        found[index] = total(voted) / (total(voices) + np.float32(RIM))
    return found
