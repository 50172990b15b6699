"""From rough marks to the edge pixels that they mean."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bpr_edge.detection.stages.components import Components, find_components, in_words
from bpr_edge.kernels.compiling import kernel
from bpr_edge.recognition.lesson import DROP, KEEP, MARK_NAMES, UNMARKED

from .candidates import Candidates

# In scales: how far a mark reaches for an edge, and the σ by which an edge's pull falls with distance.
_REACH = 3
_PULL = 1.25
# Any broad stroke meets a few peaks of noise. To touch an edge, it must meet one this many times as strong as
# grain, or have this share of its pixels beside fainter ones.
_CLEAR_OF_GRAIN, _STEADY_SHARE = 1.6, 0.2
# A mark of more pixels than this is a stroke.
_LARGEST_DOT = 30
# Of a mark with more pixels than this, one in so many is followed to its edge. That is plenty, and quicker.
_FLOODED, _FLOOD_STRIDE = 2**17, 7

Mask = NDArray[np.bool_]


class MarkWarning(UserWarning):
    """Some marks were of no use."""


class Marking(NamedTuple):
    """What a user's marks say about the candidates, and what was wrong with them."""

    labels: NDArray[np.int64]
    strokes: NDArray[np.int64]  # The stroke that gave each label, or 0.
    masks: dict[int, Mask]  # The painted pixels of each label that has strokes.
    counts: NDArray[np.int64]  # For each label, its separate marks.
    faults: list[str]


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


def read_marks(
    keep: Mask, drop: Mask, found: Candidates, contrasts: NDArray[np.float32], grain: float, scale: int
) -> Marking:
    """Each marked pixel pulls on the candidate that it means, and the harder pull labels it."""
    both, faults = keep & drop, []
    if both.any():
        faults.append(
            f"{np.count_nonzero(both)} pixels contradict themselves, being marked both keep and drop"
        )
    # A last entry answers for the marks that mean no candidate.
    is_real, is_clear = (
        np.append(found.is_edge | (contrasts > least * grain), False) for least in (1, _CLEAR_OF_GRAIN)
    )
    pulls, strokes = np.zeros((2, DROP + 1, len(contrasts)), np.int64)
    masks, counts = {KEEP: keep & ~both, DROP: drop & ~both}, np.zeros(DROP + 1, np.int64)
    for label, mask in masks.items():
        if not mask.any():
            continue
        at, marks = _separate(mask)
        targets, sizes = _meant(at, mask.shape, found, contrasts, scale), np.bincount(marks)
        idle = np.bincount(marks, is_real[targets]) < _STEADY_SHARE * sizes
        idle &= np.bincount(marks, is_clear[targets]) == 0
        useful = is_real[targets] & ~idle[marks]
        pulls[label] = np.bincount(targets[useful], minlength=len(contrasts))
        strokes[label, targets[useful]] = np.where(sizes[marks] > _LARGEST_DOT, marks, 0)[useful]
        counts[label] = np.count_nonzero(sizes)
        if idle.any():
            row, column = divmod(int(at[idle[marks].argmax()]), mask.shape[1])
            faults.append(
                f"{np.count_nonzero(idle)} of {counts[label]} {MARK_NAMES[label]} marks "
                f"touch no edge (the first is at row {row}, column {column})"
            )
    tied = pulls[KEEP] == pulls[DROP]
    if (torn := np.count_nonzero(tied & (pulls[KEEP] > 0))) and not both.any():
        faults.append(f"keep and drop marks contradict each other on {torn} edge pixels")
    labels = np.where(tied | both[found.rows, found.columns], UNMARKED, pulls.argmax(axis=0))
    strokes[DROP] *= -1  # Each mask numbers its own.
    return Marking(labels, strokes[labels, np.arange(len(labels))], masks, counts, faults)


def _meant(
    at: NDArray[np.intp],
    shape: tuple[int, ...],
    found: Candidates,
    contrasts: NDArray[np.float32],
    scale: int,
) -> NDArray[np.intp]:
    """For each marked pixel in reading order, the candidate that it means, or -1."""
    row_starts = np.searchsorted(found.rows, np.arange(shape[0] + 1))
    rows, columns = np.divmod(at, shape[1])
    return _pulled(rows, columns, row_starts, found.columns, contrasts, _REACH * scale, _PULL * scale)


def _separate(mask: Mask) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
    """Marked pixels in reading order, and for each a number that it shares with those joined to it."""
    chains = Components(*find_components(in_words(mask.view(np.uint8)), 1, 1, 0, 0))
    at, marks = np.flatnonzero(mask), chains.roots[chains.labels]
    heard = (np.bincount(marks) <= _FLOODED)[marks]
    heard[::_FLOOD_STRIDE] = True
    return at[heard], marks[heard]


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
