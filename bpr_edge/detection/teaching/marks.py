"""From rough marks to the edge pixels that they mean."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bpr_edge.compiled import kernel
from bpr_edge.detection.chains import Chains, find_chains, in_words

from .candidates import Candidates

# In scales: how far a mark reaches for an edge, and the σ by which an edge's pull falls with distance.
REACH = 3
_PULL = 1.25


Mask = NDArray[np.bool_]


class MarkWarning(UserWarning):
    """Some marks were of no use."""


def as_mask(marks: ArrayLike | None, name: str, shape: tuple[int, int]) -> NDArray[np.bool_]:
    """Check a mask. Whatever is not zero is marked."""
    if marks is None:
        return np.zeros(shape, bool)
    mask = np.asarray(marks)
    if mask.dtype.kind not in "biuf" or mask.shape[:2] != shape or mask.shape[2:] not in ((), (1,), (3,)):
        raise ValueError(
            f"{name} must be a mask of the image's height and width, {shape}, not {mask.dtype} {mask.shape}"
        )
    if mask.dtype.kind == "f":
        mask = np.nan_to_num(mask)
    return mask != 0 if mask.ndim == 2 else np.asarray(mask.any(axis=2))


def meant(
    mask: NDArray[np.bool_], found: Candidates, contrasts: NDArray[np.float32], scale: int
) -> NDArray[np.intp]:
    """For each marked pixel in reading order, the candidate that it means, or -1."""
    row_starts = np.searchsorted(found.rows, np.arange(len(mask) + 1))
    rows, columns = np.divmod(np.flatnonzero(mask), mask.shape[1])
    return _pulled(rows, columns, row_starts, found.columns, contrasts, REACH * scale, _PULL * scale)


def strokes(mask: NDArray[np.bool_]) -> NDArray[np.uint32]:
    """For each marked pixel in reading order, a number that it shares with those that it is joined to."""
    chains = Chains(*find_chains(in_words(mask.view(np.uint8)), 1, 1, 0, 0))
    return chains.roots[chains.labels]


@kernel
def _pulled(
    rows: NDArray[np.intp],
    columns: NDArray[np.intp],
    row_starts: NDArray[np.intp],
    their_columns: NDArray[np.int32],
    contrasts: NDArray[np.float32],
    reach: int,
    sigma: float,
) -> NDArray[np.intp]:
    """For pixels in reading order, the candidate within reach that is strongest once weighed by distance."""
    pulls = np.exp(-np.arange(2 * reach * reach + 1) / (2 * sigma * sigma))
    targets = np.full(len(rows), -1, np.intp)
    firsts = np.zeros(2 * reach + 1, np.intp)
    for index in range(len(rows)):
        row, column, most = rows[index], columns[index], 0.0
        for near in range(max(row - reach, 0), min(row + reach + 1, len(row_starts) - 1)):
            at = firsts[near - row + reach] if index and rows[index - 1] == row else row_starts[near]
            while at < row_starts[near + 1] and their_columns[at] < column - reach:
                at += 1
            firsts[near - row + reach] = at
            while at < row_starts[near + 1] and their_columns[at] <= column + reach:
                pull = contrasts[at] * pulls[(near - row) ** 2 + (their_columns[at] - column) ** 2]
                if pull > most:
                    targets[index], most = at, pull
                at += 1
    return targets
