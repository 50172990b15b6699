"""From stored samples to the grey or RGB tones that a viewer shows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bpr_edge.files.page import Pixels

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
        light = white - as_float(inks[band])
        rgb[band] = rounded(light[..., :3] * (light[..., 3:4] / white), inks.dtype)
    return rgb


def with_gaps(samples: Pixels, missing: Pixels) -> Pixels:
    """A copy in floating point, with NaN at the missing pixels."""
    marked = samples.astype(np.promote_types(samples.dtype, np.float32))
    marked[missing] = np.nan
    return marked


def as_float(samples: Pixels) -> Pixels:
    return samples.astype(np.promote_types(samples.dtype, np.float32), order="C")


def rounded(values: Pixels, dtype: np.dtype[Any]) -> Pixels:
    return values if dtype.kind == "f" else np.minimum(np.rint(values), white_level(dtype)).astype(dtype)


def bands(samples: Pixels) -> Iterator[slice]:
    """Slices of a few rows each, so that working copies stay small."""
    rows = max(1, _BAND_SAMPLES // samples[0].size)
    return (slice(top, top + rows) for top in range(0, len(samples), rows))
