"""Soft maps, from 0 to 1, in which exactly the edges are at 0.5 or more."""

import numpy as np
from numpy.typing import NDArray

from .chains import Chains, find_chains, in_words
from .linking import THRESHOLD, Tier

# How much of a pixel's strength is its own, the rest being its chain's.
_OWN_SHARE = 0.3


def soft_by_ridge(ridges: NDArray[np.uint8], edges: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Each ridge by its own value. One that was dropped lies just under the cut, however strong it is."""
    at = np.flatnonzero(ridges > 0)
    values = ridges.ravel()[at]
    values = np.where(edges.ravel()[at], values, np.minimum(values, THRESHOLD - 1))
    return _drawn(at, values / np.float32(THRESHOLD), edges)


def soft_by_chain(ridges: NDArray[np.uint8], tier: Tier, edges: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Each ridge mostly by the factor that its chain's contrast could fall before the chain was dropped."""
    chains = Chains(*find_chains(in_words(ridges), tier.lowest, tier.ceiling, tier.cost, tier.floor))
    chain = chains.roots[chains.labels]
    row_offsets = np.arange(len(ridges)) * ridges.shape[1]
    at = np.repeat(row_offsets, np.diff(chains.row_starts)) + chains.columns[: len(chain)]
    costs = tier.cost * np.bincount(chain, minlength=len(chains.sums))
    of_chain = ((chains.sums + costs) / np.maximum(tier.quorum + costs, 1)).astype(np.float32)[chain]
    own = ridges.ravel()[at] / np.float32(THRESHOLD)
    margins = of_chain ** (1 - _OWN_SHARE) * own**_OWN_SHARE if tier.quorum else own
    kept = (chains.sums >= tier.quorum)[chain]
    return _drawn(at, np.where(kept, np.maximum(margins, 1), np.minimum(margins, 0.999)), edges)


def _drawn(
    at: NDArray[np.intp], margins: NDArray[np.floating], edges: NDArray[np.bool_]
) -> NDArray[np.float32]:
    """A margin of 1 becomes 0.5. What mending added is 0.5 too, and what it dropped is 0."""
    strength = np.zeros(edges.size, np.float32)
    strength[at] = margins / (1 + margins)
    mended = np.flatnonzero((strength >= 0.5) != edges.ravel())
    strength[mended] = 0.5 * edges.ravel()[mended]
    return strength.reshape(edges.shape)
