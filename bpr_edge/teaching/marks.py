"""From rough marks to the edge pixels that they mean."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from bpr_edge.kernels.compiling import kernel
from bpr_edge.recognition.lesson import DROP, KEEP, MARK_NAMES

from .candidates import Candidates

# In scales: how far a thin mark reaches for an edge, and the σ by which an edge's pull falls with distance.
_REACH, _PULL = 3, 1.25
_EDGE_PULL = 1.5  # The model's own edges pull this many times as hard.
# In pixels: a mark is thin up to this width, and a click up to this size and this many times its width.
_THIN, _LARGEST_CLICK, _ROUND = 4, 40, 1.5
# So many clicks of up to this size are no longer orders about their contours, but a sample of their kind.
_SAMPLE, _LARGEST_DOT = 7, 7
# Any broad stroke meets a few peaks of noise. To touch an edge, it must meet one this many times as strong as
# grain, or run beside fainter ones for this share of its length.
_CLEAR_OF_GRAIN, _STEADY_SHARE = 1.6, 0.5
# Those have at least this share of the contrast of grain, and come in runs of so many pixels.
_FAINTEST, _SHORTEST_RUN = 0.1, 5
# A brush does not mean a missed ridge under these shares of the strongest beside it and of its strong ones.
_BESIDE, _OF_RIVAL, _OF_STRONG = 4, 0.5, 0.25
# The aim from which a ridge counts in full, and the aim and the run in pixels of a faint one that is meant.
_ON_MIDDLE, _FOLLOWED_AIM, _FOLLOWED_RUN = 0.6, 0.4, 6
# A stroke of so many widths is meant to follow an edge. With this share of it on none, the user is told.
_LONG, _BARE_SHARE = 4, 0.15
_PLACES_NAMED = 3

Mask = NDArray[np.bool_]
STROKE, CLICK, DOT = range(3)


class MarkWarning(UserWarning):
    """Some marks were of no use, or could not be obeyed."""


class UselessMarksError(ValueError):
    """No mark is of any use."""


class Marks(NamedTuple):
    """The separate marks of one mask, and the candidates that they mean."""

    label: int
    mask: Mask
    spines: NDArray[np.intp]  # The rows, the columns and the marks of the pixels along their middles.
    forms: NDArray[np.intp]  # Of each mark,
    lengths: NDArray[np.floating]
    widths: NDArray[np.floating]
    places: NDArray[np.int32]  # and the row and column at which it begins.
    at: NDArray[np.intp]  # The candidates,
    marks: NDArray[np.int32]  # the mark that means each,
    aims: NDArray[np.float32]  # and 1 if it lies along that mark's middle, or less beside it.

    def take(self, which: NDArray[np.bool_] | NDArray[np.intp]) -> "Marks":
        return self._replace(at=self.at[which], marks=self.marks[which], aims=self.aims[which])

    def sizes(self, weights: NDArray | None = None) -> NDArray:
        """For each mark, how many candidates it means."""
        return np.bincount(self.marks, weights, len(self.forms))

    def are(self, form: int) -> Mask:
        """For each candidate, whether its mark has this form."""
        return self.forms[self.marks] == form

    def fault(self, which: NDArray[np.bool_], what: str) -> list[str]:
        """A sentence on some marks, with their places, if there are any."""
        places = [f"row {row}, column {column}" for row, column in self.places[which][:_PLACES_NAMED]]
        count = f"{np.count_nonzero(which)} of {len(which)} {MARK_NAMES[self.label]} marks"
        return [f"{count} {what} (the first is at {'; the next at '.join(places)})"] if places else []


def as_masks(
    keep: ArrayLike | None, drop: ArrayLike | None, shape: tuple[int, int]
) -> tuple[dict[int, Mask], list[str]]:
    """The checked masks by their labels, without the pixels that are in both, and a sentence on those."""
    wanted, unwanted = _as_mask(keep, "keep", shape), _as_mask(drop, "drop", shape)
    if not (wanted.any() or unwanted.any()):
        raise ValueError("there are no marks; pass keep, drop or both, as masks that are true on some edges")
    both = wanted & unwanted
    row, column = divmod(int(both.argmax()), shape[1])
    fault = (
        f"{np.count_nonzero(both)} pixels contradict themselves, being marked both keep and drop "
        f"(the first is at row {row}, column {column})"
    )
    return {KEEP: wanted & ~both, DROP: unwanted & ~both}, [fault] if both.any() else []


def _as_mask(marks: ArrayLike | None, name: str, shape: tuple[int, int]) -> NDArray[np.bool_]:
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
    label: int, mask: Mask, found: Candidates, contrasts: NDArray[np.float32], grain: float, scale: int
) -> Marks:
    """A broad mark means the edges under it, and a thin one those that pull hardest on its pixels."""
    read, numbers, depths = _separated(label, mask)
    is_thin = np.append(read.widths <= _THIN, True)
    marks = numbers[found.places]
    marks[is_thin[marks]] = -1
    aims = depths[found.places] / np.append((read.widths + 1) / 2, np.float32(1))[marks]

    rows, columns, own = read.spines[:, is_thin[read.spines[2]]].copy()
    row_starts = np.searchsorted(found.rows, np.arange(len(mask) + 1))
    pulls = np.where(found.is_edge, _EDGE_PULL * contrasts, contrasts)
    targets = _pulled(rows, columns, row_starts, found.columns, pulls, _REACH * scale, _PULL * scale)
    marks[targets[targets >= 0]], aims[targets[targets >= 0]] = own[targets >= 0], 1

    at = np.flatnonzero(marks >= 0)
    runs = component_numbers(found.take(at), mask.shape)
    is_in_run = is_thin[marks[at]] | (np.bincount(runs)[runs] >= _SHORTEST_RUN)
    at = at[found.is_edge[at] | (is_in_run & (contrasts[at] > _FAINTEST * grain))]
    read = read._replace(at=at, marks=marks[at], aims=aims[at])
    is_clear = found.is_edge[at] | (contrasts[at] > _CLEAR_OF_GRAIN * grain)
    touches = (read.sizes(is_clear) > 0) | (read.sizes() >= _STEADY_SHARE * read.lengths)
    return read.take(touches[read.marks])


def _separated(label: int, mask: Mask) -> tuple[Marks, NDArray[np.int32], NDArray]:
    """A mask's marks without candidates, and for each pixel its mark, or -1, and its depth in that."""
    count, labelled, boxes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    numbers = np.asarray(labelled, np.int32) - 1
    depths = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_3)
    is_middle = mask & (depths >= cv2.dilate(depths, np.ones((3, 3), np.uint8)) - 0.5)
    rows, columns = np.divmod(np.flatnonzero(is_middle), mask.shape[1])
    own, widths = numbers[rows, columns], np.ones(count - 1, np.float32)
    np.maximum.at(widths, own, 2 * np.minimum(depths[rows, columns], max(mask.shape)) - 1)
    extents = boxes[1:, 2:4].max(axis=1)
    is_click = extents <= np.clip(_ROUND * (widths + 1), _LARGEST_DOT, _LARGEST_CLICK)
    forms = np.where(is_click, CLICK, STROKE)
    if np.count_nonzero(extents <= _LARGEST_DOT) >= _SAMPLE:
        forms[(extents <= _LARGEST_CLICK) & (widths < _LARGEST_DOT)] = DOT  # Some dots touch.
    firsts = [
        (top, left + (numbers[top, left : left + width] == number).argmax())
        for number, (left, top, width) in enumerate(boxes[1:, :3].tolist())
    ]
    shapes = np.stack([rows, columns, own]), forms, boxes[1:, 4] / widths, widths
    none = np.empty(0, np.intp), np.empty(0, np.int32), np.empty(0, np.float32)
    return Marks(label, mask, *shapes, np.reshape(firsts, (-1, 2)).astype(np.int32), *none), numbers, depths


def without_outshone(marks: Marks, found: Candidates, contrasts: NDArray[np.float32], scale: int) -> Marks:
    """Without the ridges that the model missed and that are much fainter than others under the same brush."""
    pixels, own, heights = found.take(marks.at), contrasts[marks.at], np.zeros(marks.mask.shape, np.float32)
    heights[pixels.places] = aimed = own * np.minimum(marks.aims / _ON_MIDDLE, 1) ** 2
    rivals = cv2.dilate(heights, np.ones((2 * _BESIDE * scale + 1,) * 2, np.uint8))[pixels.places]
    strong = (marks.sizes(own**2) / (marks.sizes(own) + 1e-30))[marks.marks]
    is_clear = aimed >= _OF_RIVAL * rivals
    # An outline may fade, so a faint ridge is meant too if it runs on along the stroke's middle.
    is_followed = is_clear & (marks.aims > _FOLLOWED_AIM)
    runs = component_numbers(pixels.take(is_followed), heights.shape)
    is_followed[is_followed] = np.bincount(runs)[runs] >= _FOLLOWED_RUN
    return marks.take(
        pixels.is_edge | marks.are(DOT) | is_followed | (is_clear & (own >= _OF_STRONG * strong))
    )


def bare_stretches(marks: Marks, found: Candidates) -> list[str]:
    """A sentence on the long strokes that touch an edge, but for much of their length do not."""
    is_long = (marks.lengths > _LONG * marks.widths) & (marks.forms == STROKE) & (marks.sizes() > 0)
    if not is_long.any():
        return []
    rows, columns, own = marks.spines
    is_bare = (
        distances_from(drawing_of(found.take(marks.at), marks.mask.shape))[rows, columns]
        > marks.widths[own] / 2 + 1
    )
    bare, lengths = (np.bincount(own, weights, len(is_long)) for weights in (is_bare, None))
    places, (numbers, firsts) = marks.places.copy(), np.unique(own[is_bare], return_index=True)
    places[numbers] = np.column_stack([rows, columns])[is_bare][firsts]
    return marks._replace(places=places).fault(
        is_long & (bare > _BARE_SHARE * lengths), "run partly over no edge"
    )


def drawing_of(pixels: Candidates, shape: tuple[int, ...]) -> Mask:
    drawing = np.zeros(shape, bool)
    drawing[pixels.places] = True
    return drawing


def distances_from(mask: Mask) -> NDArray[np.float32]:
    return np.asarray(cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5), np.float32)


def component_numbers(pixels: Candidates, shape: tuple[int, ...]) -> NDArray[np.int32]:
    """For each pixel a number from 1, which it shares with those that it is connected to."""
    numbers = cv2.connectedComponents(drawing_of(pixels, shape).view(np.uint8))[1]
    return np.asarray(numbers, np.int32)[pixels.places]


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
