"""The ink mask: a model's own, brought into line with the finished edges, so that a lesson changes both."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import SourceImage
from bpr_edge.kernels.bitmap import MARGIN, ONE, Bitmap, to_array
from bpr_edge.kernels.simd import WORD

from .components import in_words

# In scales: how far an edge may lie from the ink's border, and how far from a new edge ink is added.
_TOLERANCE, _FILLED = 2, 8
# In pixels. A dropped blot is removed to this depth, which bounds the time.
_DEEPEST = 256
_LAST_BIT = np.uint64(WORD - 1)


class Inking(NamedTuple):
    """What a model takes for ink in any band of rows, and whether that is brighter than the paper."""

    band_ink: Callable[[int, int], NDArray[np.bool_]]
    is_bright: bool


def ink_within(
    edges: Bitmap, inking: Inking, image: SourceImage, bands: list[tuple[int, int]], scale: int
) -> Bitmap:
    """Ink is added beside edges that have none, and removed where its nearest border has no edge."""
    ink, known = np.zeros_like(edges), np.zeros_like(edges)
    for top, bottom in bands:
        _draw(ink, top, inking.band_ink(top, bottom))
        is_known = np.ones((bottom - top, image.width), bool)
        if image.values.has_missing:
            is_known = np.isfinite(image.raw_rows(top, bottom)).all(axis=2)
        _draw(known, top, is_known)
    ink &= known
    new = edges & ~_grown(ink, _TOLERANCE * scale)
    if new.any():
        ink |= _filled(new, image, bands, _FILLED * scale, inking.is_bright) & known
    border = ink & _grown(known & ~ink)
    kept = border & _grown(edges, _TOLERANCE * scale)
    dropped = front = border & ~kept
    for _ in range(_DEEPEST):
        if not front.any():
            break
        kept = _grown(kept) & ink & ~dropped
        front = _grown(front) & ink & ~kept & ~dropped
        dropped = dropped | front
    return ink & ~dropped


def _filled(
    edges: Bitmap, image: SourceImage, bands: list[tuple[int, int]], reach: int, is_bright: bool
) -> Bitmap:
    """What adjoins some edges and is inkier than they are on average, within `reach` of them."""
    import cv2  # Slow to load.

    def sums(values: NDArray, reach: int) -> NDArray:
        # Of whole numbers, so that where a band starts changes nothing.
        return cv2.boxFilter(values.astype(np.float64), -1, (2 * reach + 1,) * 2, normalize=False)

    inky = np.zeros_like(edges)
    for top, bottom in bands:
        first, last = max(top - reach - 1, 0), min(bottom + reach + 1, image.height)
        on_edge = to_array(edges[first : last + 2 * MARGIN], image.width)
        if on_edge.any():
            pixels = np.nan_to_num(image.rows(first, last)).reshape(last - first, image.width, -1)
            tones = np.rint(pixels.sum(axis=2) * (16.0 if is_bright else -16.0))
            is_inkier = 9 * tones * sums(on_edge, reach) > sums(on_edge * sums(tones, 1), reach)
            _draw(inky, top, is_inkier[top - first : bottom - first])
    for _ in range(reach):
        edges = _grown(edges) & inky
    return edges


def _draw(bitmap: Bitmap, top: int, pixels: NDArray[np.bool_]) -> None:
    packed = np.packbits(in_words(pixels.view(np.uint8)), axis=1, bitorder="little")
    bitmap[top + MARGIN : top + MARGIN + len(pixels), 1:-1] = packed.view(np.uint64)


def _grown(bitmap: Bitmap, steps: int = 1) -> Bitmap:
    """With the eight neighbours of each pixel. It spills into the margins."""
    for _ in range(steps):
        wide = bitmap | bitmap << ONE | bitmap >> ONE
        wide[:, 1:] |= bitmap[:, :-1] >> _LAST_BIT
        wide[:, :-1] |= bitmap[:, 1:] << _LAST_BIT
        bitmap = wide.copy()
        bitmap[1:] |= wide[:-1]
        bitmap[:-1] |= wide[1:]
    return bitmap
