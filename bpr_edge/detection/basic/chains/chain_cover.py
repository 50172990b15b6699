"""The chain cover: a chain is described by ratios, and the spheres that hold it vote on it."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.basic.context.surroundings import FRACTIONS, GATE, LEARNED, WIDEST_LAYER
from bpr_edge.kernels.compiling import borrowing_step, kernel
from bpr_edge.kernels.layers import BATCH, Floats, batch_memory, run_layers
from bpr_edge.kernels.powers import rough_log2
from bpr_edge.kernels.shuffles import RECORD, gather
from bpr_edge.kernels.simd import SIMD_WIDTH, absolute, clipped, load, multiply_add, root, store
from bpr_edge.recognition.vote import vote_batch

from .linking import LENGTH, SUMS, TOUCHES
from .ridges import BULGE, COSINE, FAR_RISE, IMPURITY, LEVEL, NEAR_RISE, SINE, TONE

MEASURES = (
    "length",
    "contrast",
    "straightness",
    "uprightness",
    "impurity",
    "width",
    "persistence",
    "thinness",
    "bulge",
    "tone",
    "loose ends",
    "crowding",
    *(f"context {number}" for number in range(LEARNED)),
)
PROFILE = slice(MEASURES.index("impurity"), MEASURES.index("tone") + 1)
_MEASURES = len(MEASURES)


@kernel
def judge(
    sums: NDArray[np.int32],
    stretch: float,
    polarity: float,
    limits: Floats,
    metric: Floats,
    spheres: Floats,
    votes: Floats,
    described: Floats | None,
) -> Floats:
    """The log odds that each chain is an edge. `described`, if given, gets the measures, before their limits.

    A chain's length counts `stretch` times.
    """
    flat, count = sums.reshape(-1), len(sums)
    odds, memory = np.empty(count + BATCH, np.float32), batch_memory(max(WIDEST_LAYER, len(votes)))
    places = np.empty(BATCH, np.uint32)
    for first in range(0, count, BATCH):
        for lane in range(BATCH):
            places[lane] = min(first + lane, count - 1) * SUMS
        for part in range(0, BATCH, SIMD_WIDTH):
            measures = _describe(flat, places, part, stretch, polarity)
            for index in range(_MEASURES):
                at = index * BATCH + part
                store(memory, at, measures[index])
                if described is not None:
                    for lane in range(min(SIMD_WIDTH, count - first - part)):
                        described[first + part + lane, index] = memory[at + lane]
                # A cover rejects what it has not seen, even an edge better than any in training.
                store(memory, at, clipped(measures[index], limits[0, index], limits[1, index]))
        vote_batch(memory, spheres, votes, run_layers(memory, metric, int(np.intp(0))))
        for part in range(0, BATCH, SIMD_WIDTH):
            store(odds, first + part, load(memory, part))
    return odds[:count]


@borrowing_step
def _describe(
    sums: NDArray[np.int32], places: NDArray[np.uint32], part: int, stretch: float, polarity: float
) -> tuple:
    """The `MEASURES`. Those that a negative would turn are multiplied by the image's polarity."""
    length = gather(sums, places, part, LENGTH) + 1e-9
    each = (1 / FRACTIONS) / length
    cosine, sine = (
        gather(sums, places, part, COSINE) * each * 0.25,
        gather(sums, places, part, SINE) * each * 0.25,
    )
    bulge = gather(sums, places, part, BULGE) * each
    # A thin line touches two ridges with every pixel, but for its loose ends.
    spare_touches = multiply_add(length, -2, gather(sums, places, part, TOUCHES))
    return (
        rough_log2(length * stretch),
        (gather(sums, places, part, LEVEL) - gather(sums, places, part, RECORD + GATE)) * each,
        root(multiply_add(cosine, cosine, sine * sine)),
        absolute(absolute(cosine) - absolute(sine)),
        gather(sums, places, part, IMPURITY) * each,
        gather(sums, places, part, NEAR_RISE) * each,
        gather(sums, places, part, FAR_RISE) * each,
        absolute(bulge),
        bulge * polarity,
        gather(sums, places, part, TONE) * each * polarity,
        clipped(0 - spare_touches, -2, 2),
        spare_touches * (each * FRACTIONS),
        gather(sums, places, part, RECORD + 3) * each,
        gather(sums, places, part, RECORD + 4) * each,
        gather(sums, places, part, RECORD + 5) * each,
        gather(sums, places, part, RECORD + 6) * each,
        gather(sums, places, part, RECORD + 7) * each,
    )
