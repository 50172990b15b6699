"""The caller's pixels, checked and served in bands of rows in the few types that kernels take."""

import math
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

# One level of an 8-bit image, in the forms that such images are commonly widened to.
_EIGHT_BIT_STEPS = (1 / 255, 1.0, 256.0, 257.0)
_UNCOPIED = {np.dtype(np.uint8), np.dtype(np.uint16), np.dtype(np.float32)}
_STEP_SAMPLE = 4096
_RANGE_BAND_PIXELS = 2**20
_ACCEPTED = "pass (height, width) for grey or (height, width, 3) for RGB"


class RowSource(Protocol):
    """An array, or anything else that gives rows when sliced, such as a file that is read piecemeal."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, rows: slice, /) -> NDArray[Any]: ...


class Values(NamedTuple):
    """What an image's values are like. `rows` gives ``(value - offset) * gain``."""

    offset: Any = 0
    gain: float = 1.0
    level: float = 1.0  # One 8-bit level after the gain, or 0 if the image was never 8-bit.
    has_missing: bool = False


_BYTES = Values()


class SourceImage:
    """A grey or RGB image. Values that are not finite are missing data."""

    def __init__(self, source: RowSource) -> None:
        _check(source.shape, source.dtype)
        self.source = source
        self.height, self.width = source.shape[:2]
        self.channels = 3 if source.shape[2:] == (3,) else 1
        self._is_bytes = source.dtype == np.uint8
        self._one_reader = threading.Lock()
        self.values = _BYTES if self._is_bytes else self._find_values()

    @classmethod
    def of(cls, image: ArrayLike) -> "SourceImage":
        """Take an array, or anything that NumPy turns into one. Masked values are missing data."""
        if isinstance(image, np.ndarray) and hasattr(image, "mask") and image.dtype.kind in "biuf":
            image = np.ma.filled(image.astype(float), np.nan)
        elif getattr(image, "mode", None) in ("P", "CMYK", "HSV", "LAB", "YCbCr"):
            raise ValueError("this Pillow image does not hold grey or RGB values; pass image.convert('RGB')")
        array = np.asarray(image)
        if array.ndim == 0 and array.dtype.kind in "USO":
            raise ValueError(
                f"the image is a {type(image).__name__}; pass an array, such as read_image(path)"
            )
        if array.ndim == 3 and array.shape[2] == 4 and array.shape[0] > 4 and _is_opaque(array[..., 3]):
            array = array[..., :3]
        return cls(array)

    def raw_rows(self, top: int, bottom: int) -> NDArray[Any]:
        """Rows as the caller gave them, (rows, width, channels)."""
        with self._one_reader:
            return self.source[top:bottom].reshape(-1, self.width, self.channels)

    def rows(self, top: int, bottom: int) -> NDArray[Any]:
        """Rows as (rows, width * channels): bytes as they are, all else as float32 from 0 to 256."""
        raw = self.raw_rows(top, bottom)
        return self._flat(np.ascontiguousarray(raw) if self._is_bytes else self._scaled(raw))

    def kernel_rows(self, top: int, bottom: int) -> tuple[NDArray[Any], np.float32, np.float32]:
        """Like `rows`, with an offset and a gain still to be applied, which spares common types a copy."""
        offset, gain, _, has_missing = self.values
        if self.source.dtype in _UNCOPIED and not has_missing and 1e-30 < gain < 1e30:
            return (
                self._flat(np.ascontiguousarray(self.raw_rows(top, bottom))),
                np.float32(offset),
                np.float32(gain),
            )
        return self.rows(top, bottom), np.float32(0), np.float32(1)

    def _flat(self, rows: NDArray[Any]) -> NDArray[Any]:
        flat = rows.reshape(-1, self.width * self.channels)
        flat.flags.writeable = False  # Or each kernel would be compiled again for read-only input.
        return flat

    def _find_values(self) -> Values:
        lows, highs, steps, has_missing = [], [], set(_EIGHT_BIT_STEPS), False
        for band in self._bands():
            low, high = band.min(), band.max()
            if not (np.isfinite(low) and np.isfinite(high)):
                band, has_missing = band[np.isfinite(band)], True
                if not band.size:
                    continue
                low, high = band.min(), band.max()
            lows.append(low)
            highs.append(high)
            sample = band[:: band.size // _STEP_SAMPLE | 1].astype(float)
            steps = {step for step in steps if _are_multiples(sample, step)}
        if not lows:
            return Values(has_missing=True)
        low, high = min(lows), max(highs)
        half_range = float(high) / 2 - float(low) / 2 if low.dtype.kind == "f" else (int(high) - int(low)) / 2
        # A power of two changes no digit, so equal values give equal edges in any type.
        gain = math.ldexp(1, min(7 - math.frexp(half_range)[1], 1000))
        # Bytes are a grid of 256 levels; a finer step than that says nothing about banding.
        level = max((step for step in steps if half_range <= 128 * step), default=float(1.0 in steps))
        return Values(low, gain, level * gain, has_missing)

    def _bands(self) -> Iterator[NDArray[Any]]:
        rows = max(_RANGE_BAND_PIXELS // self.width, 1)
        return (self.raw_rows(top, top + rows).ravel() for top in range(0, self.height, rows))

    def _scaled(self, raw: NDArray[Any]) -> NDArray[np.float32]:
        offset, gain, _, has_missing = self.values
        scaled = np.empty(raw.shape, np.float32)
        if raw.dtype.kind == "f":
            # Scaling first, in a type that holds the gain, keeps the largest floats from overflowing.
            exact = np.promote_types(raw.dtype, np.float32 if 1e-30 < gain < 1e30 else np.float64)
            np.subtract(np.multiply(raw, gain, dtype=exact), exact.type(offset) * gain, out=scaled)
        else:
            # Wrapping unsigned arithmetic is exact, where floats would lose the last digits of a large
            # integer.
            unsigned = np.dtype(f"u{raw.dtype.itemsize}")
            above = np.subtract(raw, offset, dtype=unsigned, casting="unsafe")
            np.multiply(above, gain, out=scaled, dtype=np.float32)
        if has_missing:
            scaled[np.isinf(scaled)] = np.nan
        return scaled


def _are_multiples(sample: NDArray[np.float64], step: float) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        counts = sample / step
        whole = np.rint(counts)
        return bool((np.abs(counts - whole) <= 1e-6 * np.minimum(np.abs(whole), 1e3)).all())


def _is_opaque(alpha: NDArray[Any]) -> bool:
    return bool(alpha.size and alpha.dtype.kind in "buf" and alpha.min() == alpha.max() != 0)


def _check(shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    if dtype.kind == "c":
        raise ValueError("the image is complex; pass its magnitude, np.abs(image), or its real part")
    if dtype.kind not in "biuf":
        raise ValueError(f"the image has type {dtype}; pass booleans, integers or floats")
    if 0 in shape:
        raise ValueError(f"the image is empty, with shape {shape}; pass at least one pixel")
    if len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3)):
        return
    if len(shape) == 3 and shape[0] in (1, 3, 4) and shape[2] > 4:
        raise ValueError(f"shape {shape} looks channels-first; pass np.moveaxis(image, 0, -1)")
    if len(shape) == 3 and shape[2] in (2, 4):
        raise ValueError(
            f"shape {shape} has a channel that may be transparency; {_ACCEPTED}, "
            "or let read_image(path) lay the file over a background"
        )
    raise ValueError(f"the image has shape {shape}; {_ACCEPTED}, one frame at a time")
