"""The pixels that lessons are asked about: a model's own ridges, and fainter ones that it passed over."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.front_ends import make_ready
from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.response import EdgeResponse, ReadyFrontEnd
from bpr_edge.detection.stages.hysteresis import THRESHOLD
from bpr_edge.kernels.bitmap import MARGIN, ONE, Bitmap, to_array
from bpr_edge.kernels.simd import WORD
from bpr_edge.options import MAX_SCALE, DetectOptions
from bpr_edge.recognition.patterns import basic_patterns
from bpr_edge.recognition.training import train_patterns

from .pooling import Places

# In scales, and at most in pixels. A faint ridge this near a firm one of the model's own is the same edge.
_CLEARANCE, _MOST_CLEARANCE = 2, 16
_FIRM = THRESHOLD // 2
HELD_PIXELS = 2**25
_LAST_BIT = np.uint64(WORD - 1)


class Candidates(NamedTuple):
    """Pixels in reading order."""

    rows: Places
    columns: Places
    ridges: NDArray[np.uint8]  # What the model gave; 0 for those that it passed over.
    is_edge: NDArray[np.bool_]  # The model's verdict.
    is_addable: NDArray[np.bool_]  # Not so the faintest of a learned model's ridges, which lie anywhere.

    @property
    def margins(self) -> NDArray[np.float32]:
        """The logarithm of each ridge over its threshold, held on the side of the model's verdict."""
        ridges = np.where(
            self.is_edge, np.maximum(self.ridges, THRESHOLD), np.minimum(self.ridges, THRESHOLD - 1)
        )
        return np.log((ridges + np.float32(0.5)) / THRESHOLD)

    def take(self, which: NDArray[np.bool_] | NDArray[np.intp]) -> "Candidates":
        return Candidates._make(field[which] for field in self)


class Proposer:
    """Runs the untaught model on one image."""

    def __init__(
        self, front_end: ReadyFrontEnd, image: SourceImage, options: DetectOptions, threads: int
    ) -> None:
        self.base = front_end.response(image, options, threads)
        self._front_end, self._options = front_end, options
        self._ridges = _held(self.base)
        self.bitmap = self.base.bitmap(self._ridges)
        self._clearance = 0

    def prepare_for_missed(self) -> None:
        """Look for all above noise. A U-Net is blind to what it ignores, so steps stand in."""
        front_end, changes = self._front_end, {}
        if front_end.eager_sensitivity is None:
            front_end, changes = _plain_steps(), {"scale": min(self.base.scale, MAX_SCALE)}
        if not self.base.lies_on_slopes:
            self._clearance = round(min(_CLEARANCE * max(self.base.scale, 1), _MOST_CLEARANCE))
        self.eager = front_end.response(
            self.base.image,
            self._options.model_copy(update=changes | {"sensitivity": front_end.eager_sensitivity}),
            self.base.threads,
        )
        self._eager_ridges = _held(self.eager)

    def edges(self) -> NDArray[np.bool_]:
        return to_array(self.bitmap, self.base.image.width)

    def candidates(self, top: int, bottom: int, *, missed: bool) -> Candidates:
        """Those of some rows, with or without the ones that the model passed over."""
        width, above = self.base.image.width, min(top, self._clearance)
        own = slice(above, above + bottom - top)
        ridges = _rows(self.base, self._ridges, top - above, bottom + self._clearance)
        lines = self.bitmap[top : bottom + 2 * MARGIN]
        edges = to_array(lines, width)
        addable = ridges[own] > 0
        present = addable | edges  # Bridges lie on no ridge.
        if missed:
            addable = _rows(self.eager, self._eager_ridges, top, bottom) > 0
            if self._clearance:
                firm = ridges >= _FIRM
                addable = addable & ~_grown(firm, self._clearance)[own] | firm[own]
            present = present | addable
        present &= ~to_array(_corners(lines), width)
        at = np.flatnonzero(present)
        rows, columns = np.divmod(at.astype(np.uint32), np.uint32(width))
        places = rows.view(np.int32) + np.int32(top), columns.view(np.int32)
        return Candidates(*places, ridges[own].ravel()[at], edges.ravel()[at], addable.ravel()[at])


def _corners(bitmap: Bitmap) -> Bitmap:
    """The free pixels in the corners of staircases. The model found their edge, and slimmed them away."""
    western = bitmap << ONE | np.roll(bitmap, 1, axis=1) >> _LAST_BIT
    eastern = bitmap >> ONE | np.roll(bitmap, -1, axis=1) << _LAST_BIT
    upright = np.roll(bitmap, 1, axis=0) | np.roll(bitmap, -1, axis=0)
    return np.asarray((western | eastern) & upright & ~bitmap, np.uint64)


def _held(response: EdgeResponse) -> NDArray[np.uint8] | None:
    """All the ridges at once, unless they are so many that they are better found again by bands."""
    small = response.image.height * response.image.width <= HELD_PIXELS
    return response.ridges() if small or len(response.bands()) == 1 else None


def _rows(response: EdgeResponse, held: NDArray[np.uint8] | None, top: int, bottom: int) -> NDArray[np.uint8]:
    if held is not None:
        return held[top:bottom]
    return response.band_ridges(top, min(bottom, response.image.height))[:, : response.image.width]


def _grown(mask: NDArray[np.bool_], reach: int) -> NDArray[np.bool_]:
    """A mask widened by `reach` pixels along rows and columns."""
    import cv2  # Slow to load, and the default model never comes here.

    return cv2.dilate(mask.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)) > 0


@cache
def _plain_steps() -> ReadyFrontEnd:
    # Trained here rather than loaded, so that a taught model depends on no other file.
    return make_ready(train_patterns(*basic_patterns()))
