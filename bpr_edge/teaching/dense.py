"""A cover over every pixel, for edges at which the untaught model has no candidate."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.hysteresis import THRESHOLD
from bpr_edge.detection.stages.thinning import peel
from bpr_edge.kernels.bands import cut
from bpr_edge.kernels.compiling import borrowing_kernel
from bpr_edge.recognition.fitting import chances
from bpr_edge.recognition.lesson import DENSE_FEATURES, Dense
from bpr_edge.recognition.measures import Rows

from .view import View

# In scales. Brightness gives its level, its slope and its two curvatures at each; the colours give their
# level and slope at every second one. Saved covers depend on these.
SIGMAS = 1, 2, 4, 8
PRIOR = -4.0
# The chance, once smoothed, of an edge's band and of its middle. Tuned on membranes.
_FAINTEST, _CUT = 0.22, 0.32
# In scales: how far a pixel's features reach, and half of the widest band that is thinned.
_REACH, _WIDEST_HALF = 36, 12
_BAND_PIXELS, _LEAST_BAND_ROWS = 2**19, 256


def features_at(view: View, at: NDArray[np.intp]) -> Rows:
    """For places in the flattened image."""
    found, width = np.empty((len(at), DENSE_FEATURES), np.float32), view.image.width
    for top, bottom in _bands(view, 0, view.image.height):
        inside = np.flatnonzero((at >= top * width) & (at < bottom * width))
        if len(inside):
            top, bottom = int(at[inside].min()) // width, int(at[inside].max()) // width + 1
            found[inside] = _features(view, top, bottom)[:, at[inside] - top * width].T
    return found


def _chances(view: View, dense: Dense, top: int, bottom: int) -> NDArray:
    """For some rows, how near the cover puts each pixel to a wanted edge, from 0 to 1."""
    odds = np.concatenate(
        [dense.spheres.vote(_features(view, *band).T) for band in _bands(view, top, bottom)]
    )
    return cv2.GaussianBlur(chances(odds + np.float32(PRIOR)).reshape(bottom - top, -1), (0, 0), view.scale)


def dense_ridges(view: View, dense: Dense, top: int, bottom: int) -> NDArray[np.uint8]:
    """The middles of the bands that the cover holds, as a front end gives its ridges."""
    layers, image = _WIDEST_HALF * view.scale, view.image
    margin = 2 * layers + 5 * view.scale
    first, last = max(top - margin, 0), min(bottom + margin, image.height)
    nearness = _chances(view, dense, first, last)
    # Repeating the border lets a band's middle run out to it.
    middles = np.pad(np.pad(nearness > _FAINTEST, layers, mode="edge"), 1)
    peel(middles, np.flatnonzero(middles), layers)
    own = slice(top - first, bottom - first)
    middles = middles[layers + 1 :, layers + 1 : -layers - 1][own]
    if image.values.has_missing:
        middles &= np.isfinite(image.raw_rows(top, bottom)).all(axis=2)
    return (middles * (nearness[own] * np.float32(THRESHOLD / _CUT)).clip(1, 255)).astype(np.uint8)


def _bands(view: View, top: int, bottom: int) -> Iterator[tuple[int, int]]:
    rows = max(_BAND_PIXELS // view.image.width, _LEAST_BAND_ROWS)
    return ((top + start, top + stop) for start, stop in cut(bottom - top, rows))


def _features(view: View, top: int, bottom: int) -> Rows:
    """(DENSE_FEATURES, pixels) for some rows. Missing data takes the usual tone."""
    first = max(top - _REACH * view.scale, 0)
    planes = view.planes(first, min(bottom + _REACH * view.scale, view.image.height), SIGMAS[0])
    planes -= np.array([view.usual, *view.tint], np.float32)[: len(planes), None, None]
    planes = np.nan_to_num(planes / np.float32(view.span), copy=False)
    found = np.zeros((DENSE_FEATURES, bottom - top, view.image.width), np.float32)
    parts = iter(np.split(found, [4, 8, 12, 16, 18, 20, 22]))
    for index, plane in enumerate(planes):
        done = SIGMAS[0]
        for sigma in SIGMAS[1::2] if index else SIGMAS:
            if sigma > done:
                more = view.scale * (sigma**2 - done**2) ** 0.5
                plane = cv2.GaussianBlur(plane, (2 * round(2.5 * more) + 1,) * 2, more)
            done = sigma
            _describe(np.pad(plane, 1, "reflect")[top - first :], sigma * view.scale, next(parts))
    return found.reshape(DENSE_FEATURES, -1)


@borrowing_kernel
def _describe(framed: Rows, sigma: int, out: Rows) -> None:
    """The level, the slope and, given room, the Hessian's eigenvalues: Sobel's, scaled by σ to vary alike."""
    first, second, two = np.float32(sigma / 4), np.float32(sigma**2 / 2), np.float32(2)
    for row in range(out.shape[1]):
        above, here, below = framed[row], framed[row + 1], framed[row + 2]
        for at in range(out.shape[2]):
            upper, lower = (
                above[at] + two * above[at + 1] + above[at + 2],
                below[at] + two * below[at + 1] + below[at + 2],
            )
            left, right = (
                above[at] + two * here[at] + below[at],
                above[at + 2] + two * here[at + 2] + below[at + 2],
            )
            across = left + right - two * (above[at + 1] + two * here[at + 1] + below[at + 1])
            along = upper + lower - two * (here[at] + two * here[at + 1] + here[at + 2])
            mixed = two * (below[at + 2] - below[at] - above[at + 2] + above[at])
            spread = np.sqrt((across - along) ** 2 + mixed**2)
            # With room for two alone, these are written over.
            out[-2, row, at], out[-1, row, at] = (
                second * (across + along + spread),
                second * (across + along - spread),
            )
            out[0, row, at], out[1, row, at] = (
                here[at + 1],
                first * np.sqrt((right - left) ** 2 + (lower - upper) ** 2),
            )
