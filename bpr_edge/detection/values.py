"""What an image's values are like, when they are not bytes: their range, their strays and their steps."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# Gives the image's values anew, as flat bands.
Bands = Callable[[], Iterable[NDArray[Any]]]

# One level of an 8-bit image, in the forms that such images are commonly widened to.
_EIGHT_BIT_STEPS = (1 / 255, 1.0, 256.0, 257.0)
_GRADIENT_STEPS = 64  # With fewer, even steps may be those of a wedge or of labels.
_SAMPLE = 4096
# Values that lie this many spans from all others are strays, if they are all one value or very few.
_FAR, _FEW, _FEW_SHARE = 3, 32, 1e-4
# With fewer tones than this, the span may be that between a ground and the smoothed side of a figure.
_MANY_TONES, _FAR_IN_A_DRAWING = 16, 100
# They are moved to this share of the span from the others, or this many times the noise if that is more.
_NEAR, _CLEAR = 1 / 8, 14


class Values(NamedTuple):
    """Kernels get ``(value - offset) * gain``, which runs from 0 to `span`."""

    offset: Any = 0
    gain: float = 1.0
    level: float = 1.0  # One 8-bit level after the gain, or 0 if the image was never 8-bit.
    has_missing: bool = False
    span: float = 255.0
    # What strays are held within, if there are any. A fill value of -9999 or a hot pixel is then still an
    # edge, but takes neither the range nor the precision from the rest.
    limits: tuple[Any, Any] | None = None


def find_values(bands: Bands, channels: int, count: int) -> Values:
    """Of an image with `count` values."""
    lows, highs, pairs, has_missing = [], [], [], False
    for band in bands():
        low, high = band.min(), band.max()
        if not (np.isfinite(low) and np.isfinite(high)):
            band, has_missing = band[np.isfinite(band)], True
            if not band.size:
                continue
            low, high = band.min(), band.max()
        lows.append(low)
        highs.append(high)
        at = np.arange(0, band.size, count // _SAMPLE | 1)
        pairs.append(band[np.stack([at, np.minimum(at + channels, band.size - 1)])])
    if not lows:
        return Values(has_missing=True)
    low, high, (sample, neighbours) = min(lows), max(highs), np.concatenate(pairs, axis=1).astype(float)
    with np.errstate(over="ignore", invalid="ignore"):
        limits = _limits(bands, sample, neighbours, low, high, max(_FEW, _FEW_SHARE * count))
        if limits:
            low, high = limits
            sample = sample[(sample > low) & (sample < high)]
        steps = [step for step in _EIGHT_BIT_STEPS if _are_multiples(sample, step)]
        if limits and 1.0 in steps and sample.size:  # Strays hide any other widening from `as_bytes`.
            step = float(np.gcd.reduce((sample - sample.min()).astype(np.int64)))
            steps += [step] if np.ptp(sample) > _GRADIENT_STEPS * step else []
    half_range = float(high) / 2 - float(low) / 2 if low.dtype.kind == "f" else (int(high) - int(low)) / 2
    # A power of two changes no digit, so equal values give equal edges in any type.
    gain = math.ldexp(1, min(7 - math.frexp(half_range)[1], 1000))
    # Bytes are a grid of 256 levels; a finer step than that says nothing about banding.
    widest = 128 * (1 + 2 * _FAR * bool(limits))
    level = max(
        (step for step in steps if step <= 2.001 * half_range <= 2.001 * widest * step),
        default=float(1.0 in steps and half_range >= 0.5),
    )
    return Values(low, gain, level * gain, has_missing, half_range * gain * 2, limits)


def _limits(
    bands: Bands,
    sample: NDArray[np.float64],
    neighbours: NDArray[np.float64],
    low: Any,
    high: Any,
    few: float,
) -> tuple[Any, Any] | None:
    """A sample shows where strays may be. Only then is the image read again, to count them."""
    inner = (sample != low) & (sample != high)
    for is_body in inner, sample != high, sample != low:
        body = np.sort(sample[is_body])
        if body.size and (span := body[-1 - len(body) // 1000] - body[len(body) // 1000]) > 0:
            break
    else:
        return None
    reach = span * (_FAR if np.count_nonzero(np.diff(body)) >= _MANY_TONES else _FAR_IN_A_DRAWING)
    fences = body[len(body) // 1000] - reach, body[-1 - len(body) // 1000] + reach
    if not (low < fences[0] or high > fences[1]):
        return None
    below, above, darkest, brightest = 0, 0, high, low
    for band in bands():
        is_below, is_above = band < fences[0], band > fences[1]
        below += int(np.count_nonzero(is_below & (band > low)))
        above += int(np.count_nonzero(is_above & (band < high)))
        inside = band[(band >= fences[0]) & (band <= fences[1])]
        darkest, brightest = inside.min(initial=darkest), inside.max(initial=brightest)
    noise = np.median(np.abs(sample - neighbours)[is_body])
    room = min(max(_NEAR * span, _CLEAR * noise), 2 * span)
    room = room if low.dtype.kind == "f" else math.ceil(room)
    moved = (
        low.dtype.type(max(darkest.item() - room, low.item())) if low < fences[0] and below <= few else low,
        low.dtype.type(min(brightest.item() + room, high.item()))
        if high > fences[1] and above <= few
        else high,
    )
    return None if moved == (low, high) else moved


def _are_multiples(sample: NDArray[np.float64], step: float) -> bool:
    counts = sample / step
    whole = np.rint(counts)
    return bool((np.abs(counts - whole) <= 1e-6 * np.minimum(np.abs(whole), 1e3)).all())
