"""From stored samples to the grey or RGB tones that a viewer shows."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .page import Pixels

# Lossy encoders and premultiplication leave white a few levels short; that still vanishes on white.
_VANISHING_CONTRAST = 3.5 / 255
_BAND_SAMPLES = 1 << 17  # Keeps the floating-point copies of a band in the processor's cache.


def white_level(dtype: np.dtype[Any]) -> float:
    return 1.0 if dtype.kind == "f" else np.iinfo(dtype).max


def to_full_range(samples: Pixels, largest: int) -> Pixels:
    """Stretch unsigned samples that end at `largest` over the smallest type that holds them."""
    dtype = np.min_scalar_type(largest)
    white = np.iinfo(dtype).max
    if white % largest == 0:
        stretched = samples.astype(dtype, copy=False)
        return stretched if white == largest else stretched * dtype.type(white // largest)
    if dtype.itemsize > 2:
        return np.rint(samples * (white / largest)).astype(dtype)
    levels = np.rint(np.arange(largest + 1) * (white / largest)).astype(dtype)
    return levels.take(samples, mode="clip")


def look_up(indices: Pixels, palette: Pixels) -> Pixels:
    """The colours of a palette image. A palette of greys gives a grey image."""
    if (palette[:, :3] == palette[:, :1]).all():
        palette = palette[:, 0]
    colours = np.empty(indices.shape + palette.shape[1:], palette.dtype)
    for band in bands(indices):
        palette.take(indices[band], axis=0, mode="clip", out=colours[band])
    return colours


def cmyk_to_rgb(inks: Pixels) -> Pixels:
    """Each ink takes its share of the light away. No colour profile is applied."""
    white = white_level(inks.dtype)
    rgb = np.empty((*inks.shape[:2], 3), inks.dtype)
    for band in bands(inks):
        light = white - _as_float(inks[band])
        rgb[band] = _rounded(light[..., :3] * (light[..., 3:4] / white), inks.dtype)
    return rgb


def flatten(samples: Pixels, *, premultiplied: bool = False) -> Pixels:
    """Grey or RGB from samples that may end in an alpha channel."""
    if samples.ndim == 2 or samples.shape[2] == 3:
        return samples
    if samples.shape[2] == 1:
        return samples[..., 0]
    return composite(samples, vanishes_on_white([samples], premultiplied), premultiplied)


def vanishes_on_white(parts: Iterable[Pixels], premultiplied: bool) -> bool:
    """Whether an image, given in parts that end in alpha, shows over black and not over white."""
    on_white = on_black = 0.0
    for part in parts:
        white = white_level(part.dtype)
        for band in bands(part):
            light, cover = _light_and_cover(part[band], premultiplied)
            on_white = max(on_white, np.fmax.reduce(cover - light / white, axis=None))
            on_black = max(on_black, np.fmax.reduce(light, axis=None) / white)
            if on_white > _VANISHING_CONTRAST:
                return False
    return on_black > on_white


def composite(samples: Pixels, over_black: bool, premultiplied: bool) -> Pixels:
    """Lay samples that end in alpha over a white or a black ground."""
    white = white_level(samples.dtype)
    ground = 0 if over_black else white
    shown = np.empty((*samples.shape[:2], samples.shape[2] - 1), samples.dtype)
    for band in bands(samples):
        planes = np.moveaxis(samples[band], 2, 0)
        if planes[-1].min() < white:
            light, cover = _light_and_cover(samples[band], premultiplied)
            planes = _rounded(light + ground * (1 - cover), samples.dtype)
        for channel in range(shown.shape[2]):
            shown[band, :, channel] = planes[channel]
    return shown[..., 0] if shown.shape[2] == 1 else shown


def _light_and_cover(samples: Pixels, premultiplied: bool) -> tuple[Pixels, Pixels]:
    """Planes of colour times opacity, and the opacity from 0 to 1."""
    planes = _as_float(np.moveaxis(samples, 2, 0))
    cover = np.clip(planes[-1] / white_level(samples.dtype), 0, 1)
    return (planes[:-1] if premultiplied else planes[:-1] * cover), cover


def _as_float(samples: Pixels) -> Pixels:
    return samples.astype(np.promote_types(samples.dtype, np.float32), order="C")


def _rounded(values: Pixels, dtype: np.dtype[Any]) -> Pixels:
    return values if dtype.kind == "f" else np.minimum(np.rint(values), white_level(dtype)).astype(dtype)


def bands(samples: Pixels) -> Iterator[slice]:
    """Slices of a few rows each, so that working copies stay small."""
    rows = max(1, _BAND_SAMPLES // samples[0].size)
    return (slice(top, top + rows) for top in range(0, len(samples), rows))
