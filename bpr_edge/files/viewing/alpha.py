"""Transparency: choosing a ground on which an image shows, and laying the image over it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bpr_edge.files.page import Page, Pixels

from .tones import as_float, bands, rounded, white_level

_WHITE, _BLACK = 1.0, 0.0
_GROUNDS = _WHITE, _BLACK, 0.5
# Lossy encoders and premultiplication leave white a few levels short; that still vanishes on white.
_VANISHING_CONTRAST = 3.5 / 255
_FAINT_CONTRAST = 0.15  # Beside stronger edges, a detector may pass over less.
_MOST_LOST = 0.2  # Of the outline. Viewers show white, so a few highlights do not change the ground.
_OUTLINE_STEP = 32  # The fall in 8-bit opacity from one pixel to the next that makes an outline.
_OUTLINE_SAMPLES = 256  # For each band of rows.
_NEAR = np.mgrid[-2:3, -2:3].reshape(2, 1, -1)  # A white fringe this thin hides nothing.


class Ground(NamedTuple):
    level: float = _WHITE
    hides_outline: bool = False  # Some of the outline is faint on it.


def flatten(samples: Pixels, *, premultiplied: bool = False) -> Page:
    """A page from grey or RGB samples that may end in an alpha channel."""
    if samples.ndim == 2 or samples.shape[2] == 3:
        return Page(samples)
    if samples.shape[2] == 1:
        return Page(samples[..., 0])
    ground = choose_ground([samples], premultiplied)
    opacity = samples[..., -1] if ground.hides_outline else None
    return Page(composite(samples, ground.level, premultiplied), opacity=opacity)


def choose_ground(parts: Iterable[Pixels], premultiplied: bool) -> Ground:
    """White, unless much of an image's outline would vanish on it. The parts are rows that end in alpha."""
    on_white = on_black = outline = lost = 0.0
    faint = np.zeros(len(_GROUNDS))
    for samples in (part[band] for part in parts for band in bands(part)):
        if on_white <= _VANISHING_CONTRAST:
            light, cover = _light_and_cover(samples, premultiplied)
            light /= white_level(samples.dtype)
            on_white = max(on_white, np.fmax.reduce(cover - light, axis=None))
            on_black = max(on_black, np.fmax.reduce(light, axis=None))
        length, contrasts = _outline_contrasts(samples, premultiplied)
        if length:
            outline += length
            lost += length * np.mean(contrasts[0] <= _VANISHING_CONTRAST)
            faint += length * np.mean(contrasts <= _FAINT_CONTRAST, axis=1)
    if on_white <= _VANISHING_CONTRAST and on_black > on_white:
        return Ground(_BLACK)
    best = int(faint.argmin()) if lost > _MOST_LOST * outline else 0
    return Ground(_GROUNDS[best], bool(faint[best]))


def composite(samples: Pixels, ground: float, premultiplied: bool) -> Pixels:
    """Lay samples that end in alpha over a ground, from 0 for black to 1 for white."""
    white = white_level(samples.dtype)
    shown = np.empty((*samples.shape[:2], samples.shape[2] - 1), samples.dtype)
    for band in bands(samples):
        planes = np.moveaxis(samples[band], 2, 0)
        if planes[-1].min() < white:
            light, cover = _light_and_cover(samples[band], premultiplied)
            planes = rounded(light + ground * white * (1 - cover), samples.dtype)
        for channel in range(shown.shape[2]):
            shown[band, :, channel] = planes[channel]
    return shown[..., 0] if shown.shape[2] == 1 else shown


def _outline_contrasts(samples: Pixels, premultiplied: bool) -> tuple[int, Pixels]:
    """How many pixels the outline has and, for a sample of them, the strongest contrast on each ground."""
    import cv2

    white, alpha = white_level(samples.dtype), np.ascontiguousarray(samples[..., -1])
    if alpha.dtype != np.uint8:
        alpha = (np.clip(np.nan_to_num(as_float(alpha)) / white, 0, 1) * 255).astype(np.uint8)
    places = np.flatnonzero(alpha - cv2.erode(alpha, np.ones((3, 3), np.uint8)) >= _OUTLINE_STEP)
    if not len(places):
        return 0, np.empty(0)
    rows, columns = np.divmod(places[:: len(places) // _OUTLINE_SAMPLES + 1, None], alpha.shape[1])
    near = samples[
        (rows + _NEAR[0]).clip(0, len(alpha) - 1), (columns + _NEAR[1]).clip(0, alpha.shape[1] - 1)
    ]
    light, cover = _light_and_cover(near, premultiplied)
    light /= white
    return len(places), np.array(
        [np.abs(light - level * cover).max(axis=0).max(axis=1) for level in _GROUNDS]
    )


def _light_and_cover(samples: Pixels, premultiplied: bool) -> tuple[Pixels, Pixels]:
    """Planes of colour times opacity, and the opacity from 0 to 1."""
    planes = as_float(np.moveaxis(samples, 2, 0))
    cover = np.clip(planes[-1] / white_level(samples.dtype), 0, 1)
    return (planes[:-1] if premultiplied else planes[:-1] * cover), cover
