"""Deep samples in eight bits, for showing. A hot pixel or a fill value does not set the range."""

import numpy as np

from bpr_edge.files.page import Pixels

from .tones import bands

_SAMPLE_PIXELS = 1 << 16
_TAIL = 0.005  # The share of the values at either end that may be outliers.
_FENCE = 2  # An outlier lies this many times the spread of the rest beyond the rest.
_FEW_LEVELS = 16  # In a drawing the spread of a few tones says little, so its fences are this far out.
_HEADROOM = 32  # Levels left free at an end with outliers, so that those still stand out.


def for_display(pixels: Pixels) -> Pixels:
    """Eight bits a sample. Deeper data is stretched over its own range, and missing data is black."""
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype == bool:
        return pixels * np.uint8(255)
    shown = np.zeros(pixels.shape, np.uint8)
    least, most = _range_within(pixels, -np.inf, np.inf)
    if least >= most:
        return shown
    lower, upper = _fences(pixels)
    low, high = (least, most) if lower <= least and most <= upper else _range_within(pixels, lower, upper)
    black, white = _HEADROOM * (least < low), 255 - _HEADROOM * (high < most)
    for band in bands(pixels):
        with np.errstate(over="ignore"):
            levels = (pixels[band].astype(np.float64) / 2 - low / 2) / (high / 2 - low / 2) * (white - black)
        shown[band] = np.nan_to_num(levels + (black + 0.5), copy=False).clip(0, 255)
    return shown


def _range_within(pixels: Pixels, lower: float, upper: float) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for band in bands(pixels):
        values = pixels[band]
        if not lower < float(values.min()) <= float(values.max()) < upper:
            values = values[(values > np.float64(lower)) & (values < np.float64(upper))]
        if values.size:
            low, high = min(low, float(values.min())), max(high, float(values.max()))
    return low, high


def _fences(pixels: Pixels) -> tuple[float, float]:
    """The values beyond which all are outliers: the rare ones, and any one level far from all others."""
    places = np.arange(0, len(pixels) * pixels.shape[1], len(pixels) * pixels.shape[1] // _SAMPLE_PIXELS | 1)
    values = np.sort(pixels[np.divmod(places, pixels.shape[1])].astype(np.float64), axis=None)
    values = values[np.isfinite(values)]
    fences = _around(values)
    for side in (0, -1, 0):  # There may be a fill value at each end.
        if fences:
            values = values[(fences[0] < values) & (values < fences[1])]
        if values.size and (inner := _around(values[values != values[side]])):
            fences = fences if inner[0] < values[side] < inner[1] else inner
    return fences or (-np.inf, np.inf)


def _around(ordered: Pixels) -> tuple[float, float] | None:
    """Fences around the bulk of some values, unless that is all one level."""
    if not len(ordered):
        return None
    tail = int(_TAIL * len(ordered))
    low, high = float(ordered[tail]), float(ordered[-1 - tail])
    is_drawing = np.count_nonzero(ordered[1:] != ordered[:-1]) < _FEW_LEVELS
    margin = (_FEW_LEVELS if is_drawing else _FENCE) * (high - low)
    return (low - margin, high + margin) if low < high else None
