"""Gaussian smoothing of a band's planes, in whichever lane type they have."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import borrowing_step, kernel
from bpr_edge.kernels.simd import MOST_LANES, lanes_of, load, multiply_add, store

# From the middle outwards. They have a σ of exactly 1, and on bytes they are exact in 16 bits: a smoothed
# value is at most 128 × 14², and the difference of two that lie two apart in a row 255 × 14 × 9.
WHOLE_TAPS = (6, 3, 1)
WHOLE_GAIN = 14**2
# Where less of the kernel than this falls on data, the result is missing too.
_LEAST_DATA = 0.25


class Denoising(NamedTuple):
    """How an image is cleaned, and how far apart a window's samples then lie."""

    sigma: float = 0.0
    spacing: int = 1
    impulse_rank: int = 0

    @property
    def radius(self) -> int:
        return 2 * max(math.ceil(1.5 * self.sigma - 0.55), 1) if self.sigma else 0

    @property
    def reach(self) -> int:
        return self.radius + bool(self.impulse_rank)


@lru_cache(maxsize=32)
def gaussian_taps(denoising: Denoising) -> NDArray[np.float32]:
    """From the middle outwards."""
    bell = np.exp(-0.5 * (np.arange(denoising.radius + 1) / max(denoising.sigma, 0.1)) ** 2)
    return (bell / (2 * bell.sum() - bell[0])).astype(np.float32)


def blur_over_missing(planes: NDArray[np.float32], taps: NDArray[np.float32]) -> NDArray[np.float32]:
    """`blur`, from the known pixels alone."""
    is_known = ~np.isnan(planes[:1])
    data = blur(is_known.astype(np.float32), taps)
    with np.errstate(all="ignore"):  # The spare columns hold anything.
        return np.where(data > _LEAST_DATA, blur(np.where(is_known, planes, 0), taps) / data, np.nan)


@kernel
def blur(planes: NDArray[Any], taps: Any) -> NDArray[Any]:
    """In place. The planes lose the taps' radius at the top, the bottom and the left, and keep their stride.

    Each pair is added before it is weighed, so that a mirrored image rounds in the same way.
    """
    count, rows, stride = planes.shape
    radius = len(taps) - 1
    source = planes.reshape(-1)
    target = source[: count * (rows - 2 * radius) * stride]
    line = np.zeros(stride + 2 * radius + MOST_LANES, planes.dtype)
    for plane in range(count):
        for row in range(rows - 2 * radius):
            _blur_line(source, (plane * rows + row + radius) * stride, stride, taps, line, 0, stride)
            _blur_line(line, radius, 1, taps, target, (plane * (rows - 2 * radius) + row) * stride, stride)
    return target.reshape(count, rows - 2 * radius, stride)


@borrowing_step
def _blur_line(
    source: NDArray[Any], middle: int, apart: int, taps: Any, target: NDArray[Any], out: int, length: int
) -> None:
    for x in range(0, length, lanes_of(source)):
        at = middle + x
        weighed = load(source, at) * taps[0]
        for tap in range(1, len(taps)):
            pair = load(source, at - tap * apart) + load(source, at + tap * apart)
            weighed = multiply_add(pair, taps[tap], weighed)
        store(target, out + x, weighed)
