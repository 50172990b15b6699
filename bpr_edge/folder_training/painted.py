"""Marks as people paint them: green over wanted edges, and red over unwanted ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpr_edge.files.drawing import for_display
from bpr_edge.teaching.marks import Mask

# In 8-bit levels: how far a paint's own channel must stand above the other two. Half-transparent paint on
# white or grey passes, and so do the greens and reds of the usual paint programs.
_VIVID = 50
# A painted copy differs from its image by more than this under paint. JPEG changes the rest by less.
_CHANGED = 40
_RED, _GREEN = 0, 1


def painted_marks(pixels: NDArray[Any], image: NDArray[Any] | None = None) -> tuple[Mask, Mask]:
    """The keep and drop masks in a painting, on a plain ground or on a copy of `image`.

    Examples
    --------
    >>> painted_marks(np.array([[[0, 200, 0], [255, 0, 0], [255, 255, 255]]], np.uint8))
    (array([[ True, False, False]]), array([[False,  True, False]]))
    """
    if pixels.shape[2:] != (3,):
        return np.zeros(pixels.shape[:2], bool), np.zeros(pixels.shape[:2], bool)
    levels = for_display(pixels).astype(np.int16)
    keep, drop = _is_paint(levels, _GREEN), _is_paint(levels, _RED)
    if image is not None and image.shape == pixels.shape:
        changed = np.abs(levels - for_display(image)).max(axis=2) > _CHANGED
        keep, drop = keep & changed, drop & changed
    return keep, drop


def _is_paint(levels: NDArray[np.int16], channel: int) -> Mask:
    own, one, other = (levels[..., (channel + turn) % 3] for turn in range(3))
    lead = own - np.maximum(one, other)
    # Orange and yellow are neither paint.
    return (lead >= _VIVID) & (lead >= np.abs(one - other))
