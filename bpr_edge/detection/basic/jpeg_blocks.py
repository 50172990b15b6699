"""Noticing JPEG's blocks: small lone steps that fall on a lattice of 8 pixels."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.stages.smoothing import Band
from bpr_edge.kernels.compiling import borrowing_kernel, step
from bpr_edge.kernels.simd import pick

# (direction, place in the block, measure). Whole numbers, so that bands add up alike in any order.
Steps = NDArray[np.uint64]

BLOCK = 8
_COUNT, _SIZE = range(2)
_LINES = 4
# In 8-bit levels. Quality 10 moves a block's mean in steps of 10.
_LARGEST_STEP = 12
# A drawn rectangle may lie on the lattice by chance, and crosses each line twice.
_STEPS_PER_LINE = 2.5


def count_steps(image: SourceImage, band: Band, top: int, bottom: int) -> Steps:
    """The lone steps along a few rows and columns, from `top` to `bottom`.

    The band must reach one row above those and two below.
    """
    steps = np.zeros((2, BLOCK, 2), np.uint64)
    if level := image.values.level:
        level /= float(band.gain)
        _count_steps(band, image.channels, image.height, level, top, bottom, steps)
    return steps


def block_step(steps: Steps) -> float:
    """The typical step between blocks, in 8-bit levels. It fades to 0 as the lattice stops standing out."""
    found = 0.0
    for places in steps.tolist():
        (count, size), (by_chance, _) = sorted(places, reverse=True)[:2]
        standing_out = count / (by_chance + _STEPS_PER_LINE * _LINES) - 1
        found = max(found, min(2 * standing_out, 1) * size / max(count, 1))
    return found


@step
def _line(length: int, index: int) -> int:
    """Evenly spread, and the same from both ends."""
    from_end = (index | 1) * length // (2 * _LINES)
    return from_end if index & 1 else length - 1 - from_end


@borrowing_kernel
def _count_steps(
    band: Band,
    channels: int,
    height: int,
    level: float,
    top: int,
    bottom: int,
    steps: Steps,
) -> None:
    green = band.pixels[:, channels // 2 :: channels]
    first, stop = max(top - 1, 0), min(bottom + 2, height)
    for index in range(_LINES):
        row, column = _line(height, index), _line(green.shape[1], index)
        if top <= row < bottom:
            _count_along(green[row - band.first_row], 0, level, steps[0])
        _count_along(green[first - band.first_row : stop - band.first_row, column], first, level, steps[1])


@step
def _count_along(line: NDArray[np.number], first: int, level: float, steps: Steps) -> None:
    least, most, per_level = (
        np.float32(1.5 * level),
        np.float32((_LARGEST_STEP + 0.5) * level),
        np.float32(1 / level),
    )
    before = middle = most
    for at in range(len(line) - 1):
        after = abs(np.float32(line[at + 1]) - np.float32(line[at]))
        is_step = np.uint64((middle > np.float32(2) * (before + after)) & (middle > least) & (middle < most))
        place = np.uintp((first + at) & (BLOCK - 1))
        steps[place, _COUNT] += is_step
        steps[place, _SIZE] += pick(
            is_step != 0, np.uint64(np.int32(middle * per_level + np.float32(0.5))), is_step
        )
        before, middle = middle, after
