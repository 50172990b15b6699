"""The pixels that lessons are asked about: a model's own ridges, and those that it passed over."""

import copy
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.front_ends import make_ready
from bpr_edge.detection.response import ReadyFrontEnd
from bpr_edge.detection.stages.hysteresis import THRESHOLD
from bpr_edge.kernels.bands import share
from bpr_edge.kernels.bitmap import MARGIN, ONE, Bitmap, empty_bitmap, to_array
from bpr_edge.kernels.simd import WORD
from bpr_edge.options import MAX_SCALE, DetectOptions
from bpr_edge.recognition.lesson import Dense
from bpr_edge.recognition.patterns import basic_patterns
from bpr_edge.recognition.training import train_patterns

from .pooling import Places
from .view import Stretch, View

Ridges = Callable[[int, int], NDArray[np.uint8]]

# In scales, and at most in pixels. Another ridge this near a firm one of the model's own is the same edge.
_CLEARANCE, _MOST_CLEARANCE = 2, 16
_FIRM = THRESHOLD // 2
_EAGER_LINES = 0.9  # The sensitivity at which missed lines are found. Any higher, and strokes run together.
_FLANK = 5  # In scales: how far a line's sides lie from its middle.
_LOST = 0.12  # The model's other edges may go if they are at most this share of a dense cover's.
HELD_PIXELS = 2**25
_LAST_BIT = np.uint64(WORD - 1)


class Candidates(NamedTuple):
    """Pixels in reading order."""

    rows: Places
    columns: Places
    margins: NDArray[np.float32]  # The logarithm of the ridge over its threshold: above 0 for an edge.

    @property
    def is_edge(self) -> NDArray[np.bool_]:
        return self.margins > 0

    @property
    def places(self) -> tuple[Places, Places]:
        return self.rows, self.columns

    def take(self, which: NDArray[np.bool_] | NDArray[np.intp] | slice) -> "Candidates":
        return Candidates._make(field[which] for field in self)


class Proposer:
    """One image under the untaught model, and under the dense cover if there is one."""

    def __init__(self, front_end: ReadyFrontEnd, view: View, options: DetectOptions, dense: Dense | None):
        self.view, base, image = view, view.base, view.image
        self.finds_lines, self.eager = base.finds_lines, base
        self._ridges: Ridges | None = None
        self._missed: Ridges | None = None
        self._dense: Ridges | None = None
        self._take(dense)
        if dense and dense.replaces:
            return
        self._ridges = self._held(base.band_ridges, base.ridges)
        self.bitmap = base.bitmap(self._ridges(0, image.height) if self._is_small else None)
        changes = {"sensitivity": _EAGER_LINES if base.finds_lines else 1.0}
        if not (base.lies_on_slopes or base.finds_lines):
            # A U-Net is blind to what it ignores, so steps stand in.
            front_end, changes["scale"] = _plain_steps(), min(base.scale, MAX_SCALE)
        self.eager = front_end.response(image, options.model_copy(update=changes), base.threads)
        self._missed = self._held(self.eager.band_ridges, self.eager.ridges)

    def with_dense(self, dense: Dense, may_replace: bool) -> "Proposer":
        """The cover replaces the model's edges, if it may, when nearly all only run beside its own."""
        other, image = copy.copy(self), self.view.image
        other._take(dense)
        if may_replace and dense.finds_lines and other._dense:
            ours, theirs = other._dense(0, image.height) >= THRESHOLD, to_array(self.bitmap, image.width)
            lost = np.count_nonzero(theirs & ~grown(ours, _FLANK * self.view.scale))
            if lost <= _LOST * np.count_nonzero(ours):
                other._take(dense._replace(replaces=True), is_new=False)
        return other

    def _take(self, dense: Dense | None, is_new: bool = True) -> None:
        self.dense = dense
        if dense and is_new:
            from .dense import dense_ridges  # OpenCV is slow to load, and most lessons never come here.

            view, of_band = self.view, partial(dense_ridges, self.view, dense)
            self._dense = self._held(
                of_band,
                lambda: np.vstack(share(lambda band: of_band(*band), view.bands(), view.base.threads)),
            )
        if dense and dense.replaces:
            self.finds_lines, self._ridges = dense.finds_lines, None
            self.bitmap = empty_bitmap(self.view.image.height, self.view.image.width)

    def candidates(self, top: int, bottom: int) -> Candidates:
        image, lines = self.view.image, self.bitmap[top : bottom + 2 * MARGIN]
        width, edges = image.width, to_array(lines, image.width)
        ridges = self._ridges(top, bottom) if self._ridges else np.zeros(edges.shape, np.uint8)
        reach = round(min(_CLEARANCE * max(self.view.base.scale, 1), _MOST_CLEARANCE))
        first, last = max(top - reach, 0), min(bottom + reach, image.height)
        own, present = slice(top - first, bottom - first), ridges > 0
        if self._ridges and self._missed and self.view.base.lies_on_slopes:
            present |= self._missed(top, bottom) > 0
        elif self._ridges and self._missed:  # The faintest ridges of such a model lie anywhere.
            firm = self._ridges(first, last) >= _FIRM
            present = (self._missed(top, bottom) > 0) & ~grown(firm, reach)[own] | firm[own]
        present = present & ~to_array(_corners(lines), width) | edges
        if self._dense:
            taken = grown(to_array(self.bitmap[first : last + 2 * MARGIN], width), reach)[own]
            more = self._dense(top, bottom) * ~taken
            ridges, present, edges = (
                np.maximum(ridges, more),
                present | (more > 0),
                edges | (more >= THRESHOLD),
            )
        at = np.flatnonzero(present)
        rows, columns = np.divmod(at.astype(np.uint32), np.uint32(width))
        values = ridges.ravel()[at]
        # Hysteresis and gap closing have the last word on which side of the threshold a ridge lies.
        values = np.where(edges.ravel()[at], np.maximum(values, THRESHOLD), np.minimum(values, THRESHOLD - 1))
        margins = np.log((values + np.float32(0.5)) / THRESHOLD)
        return Candidates(rows.view(np.int32) + np.int32(top), columns.view(np.int32), margins)

    def stretch(self, found: Candidates) -> Stretch:
        return Stretch(self.view, found.rows, found.columns, self.finds_lines)

    @property
    def _is_small(self) -> bool:
        return self.view.image.height * self.view.image.width <= HELD_PIXELS

    def _held(self, of_band: Ridges, of_image: Callable[[], NDArray[np.uint8]]) -> Ridges:
        """Ridges are found once, unless they are so many that they are better found again by bands."""
        if not self._is_small:
            return lambda top, bottom: of_band(top, bottom)[:, : self.view.image.width]
        whole = of_image()
        return lambda top, bottom: whole[top:bottom]


def drawn(at: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    """Up to `most` of some places, in their order, and the same every time."""
    return (
        at if len(at) <= most else at[np.sort(np.random.default_rng(0).choice(len(at), most, replace=False))]
    )


def grown(mask: NDArray[np.bool_], reach: int) -> NDArray[np.bool_]:
    """A mask widened by `reach` pixels along rows and columns."""
    import cv2  # Slow to load, and the default model detects without it.

    return cv2.dilate(mask.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)) > 0


def _corners(bitmap: Bitmap) -> Bitmap:
    """The free pixels in the corners of staircases. The model found their edge, and slimmed them away."""
    western = bitmap << ONE | np.roll(bitmap, 1, axis=1) >> _LAST_BIT
    eastern = bitmap >> ONE | np.roll(bitmap, -1, axis=1) << _LAST_BIT
    upright = np.roll(bitmap, 1, axis=0) | np.roll(bitmap, -1, axis=0)
    return np.asarray((western | eastern) & upright & ~bitmap, np.uint64)


@cache
def _plain_steps() -> ReadyFrontEnd:
    # Trained here rather than loaded, so that a taught model depends on no other file.
    return make_ready(train_patterns(*basic_patterns()))
