"""Soft maps, from 0 to 1, in which exactly the edges are at 0.5 or more."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import borrowing_kernel, kernel, step
from bpr_edge.kernels.powers import exp2, log2

from .components import Components, find_components, in_words
from .hysteresis import THRESHOLD, Hysteresis

# How much of a pixel's strength is its own, the rest being its component's.
_OWN_SHARE = 0.3
_CUT, _ONE, _JUST_SHORT = np.float32(0.5), np.float32(1), np.float32(0.999)
_AT_CUT = np.float32(THRESHOLD)


def soft_by_ridge(ridges: NDArray[Any], edges: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Each ridge by its own value. One that was dropped lies just under the cut, however strong it is."""
    strength = np.empty(edges.shape, np.float32)
    _by_ridge(np.ravel(ridges), np.ravel(edges), strength.ravel())
    return strength


def soft_by_component(
    ridges: NDArray[np.uint8], hysteresis: Hysteresis, edges: NDArray[np.bool_]
) -> NDArray[np.float32]:
    """Each ridge mostly by how far its component is from being dropped.

    What gap closing added is 0.5, and what it dropped is 0.
    """
    ridges = in_words(ridges)
    components = Components(
        *find_components(ridges, hysteresis.lowest, hysteresis.ceiling, hysteresis.cost, hysteresis.floor)
    )
    strength = np.multiply(edges, _CUT, dtype=np.float32, order="C")
    _by_component(ridges, components, hysteresis, strength)
    return strength


@step
def _squeezed(margin: np.float32) -> np.float32:
    """A margin of 1 becomes 0.5."""
    return margin / (_ONE + margin)


@borrowing_kernel
def _by_ridge(ridges: NDArray[Any], edges: NDArray[np.bool_], strength: NDArray[np.float32]) -> None:
    for at in range(len(strength)):
        value = np.float32(ridges[at])
        value = max(value, _AT_CUT) if edges[at] else min(value, _AT_CUT - _ONE)
        strength[at] = _squeezed(value / _AT_CUT)


@kernel
def _by_component(
    ridges: NDArray[np.uint8], components: Components, hysteresis: Hysteresis, strength: NDArray[np.float32]
) -> None:
    """`strength` comes with 0.5 at the edges."""
    share = np.float32(_OWN_SHARE if hysteresis.quorum else 1)
    own, of_component = np.empty(256, np.float32), np.empty(len(components.sums), np.float32)
    for value in range(256):
        own[value] = _raised(np.float32(value / THRESHOLD), share)
    costs = np.zeros(len(components.sums), np.int64)
    for label in components.labels:
        costs[components.roots[label]] += hysteresis.cost
    for component in range(len(costs)):
        margin = np.float32(components.sums[component] + costs[component]) / np.float32(
            max(hysteresis.quorum + costs[component], 1)
        )
        of_component[component] = _raised(margin, _ONE - share)
    for row in range(len(ridges)):
        for pixel in range(np.uintp(components.row_starts[row]), np.uintp(components.row_starts[row + 1])):
            column, component = components.columns[pixel], components.roots[components.labels[pixel]]
            margin, drawn = of_component[component] * own[ridges[row, column]], strength[row, column]
            if components.sums[component] >= hysteresis.quorum:
                strength[row, column] = (drawn + drawn) * _squeezed(max(margin, _ONE))
            else:
                strength[row, column] = max(drawn, _squeezed(min(margin, _JUST_SHORT)))


@step
def _raised(base: np.float32, power: np.float32) -> np.float32:
    return exp2(power * log2(max(base, np.float32(1e-30))))
