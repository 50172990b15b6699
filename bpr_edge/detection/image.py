"""The caller's pixels, checked and served in bands of rows in the few types that kernels take."""

import math
import threading
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bpr_edge.kernels.bands import cut
from bpr_edge.kernels.compiling import borrowing_kernel

from .values import Values, find_values

_UNCOPIED = {np.dtype(np.uint8), np.dtype(np.uint16), np.dtype(np.float32)}
_ROUNDING = np.float32(1e-3)  # Of a step.
_RANGE_BAND_PIXELS = 2**20
_ACCEPTED = "pass (height, width) for grey or (height, width, 3) for RGB"


class RowSource(Protocol):
    """An array, or anything else that gives rows when sliced, such as a file that is read piecemeal."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, rows: slice, /) -> NDArray[Any]: ...


_BYTES = Values()


class SourceImage:
    """A grey or RGB image. Values that are not finite are missing data."""

    def __init__(self, source: RowSource) -> None:
        _check(source.shape, source.dtype)
        self.source = source
        self.height, self.width = source.shape[:2]
        self.channels = 3 if source.shape[2:] == (3,) else 1
        self.is_bytes = source.dtype == np.uint8
        self._one_reader = threading.Lock()
        self.values = _BYTES
        if not self.is_bytes:
            self.values = find_values(
                lambda: (self.raw_rows(*band).ravel() for band in self._bands()),
                self.channels,
                math.prod(source.shape),
            )

    @classmethod
    def of(
        cls, image: ArrayLike, channel_axis: int | None = None, mask: ArrayLike | None = None
    ) -> "SourceImage":
        """Take an array, or anything that NumPy turns into one. What is masked out is missing data."""
        if isinstance(image, np.ndarray) and hasattr(image, "mask") and image.dtype.kind in "biuf":
            image = np.ma.filled(image.astype(float), np.nan)
        elif getattr(image, "mode", None) in ("P", "CMYK", "HSV", "LAB", "YCbCr"):
            raise ValueError("this Pillow image does not hold grey or RGB values; pass image.convert('RGB')")
        array = np.asarray(image)
        if array.ndim == 0 and array.dtype.kind in "USO":
            raise ValueError(
                f"the image is a {type(image).__name__}; pass an array, such as read_image(path)"
            )
        if channel_axis is not None:
            array = _channels_last(array, channel_axis)
        is_clear = channel_axis is not None or array.shape[:1] > (4,)
        if array.ndim == 3 and array.shape[2] == 4 and is_clear and _is_opaque(array[..., 3]):
            array = array[..., :3]
        return cls(array if mask is None else _masked(array, np.asarray(mask)))

    def raw_rows(self, top: int, bottom: int) -> NDArray[Any]:
        """Rows as the caller gave them, (rows, width, channels)."""
        with self._one_reader:
            return self.source[top:bottom].reshape(-1, self.width, self.channels)

    def rows(self, top: int, bottom: int) -> NDArray[Any]:
        """Rows as (rows, width * channels): bytes as they are, all else as float32 from 0 to 256."""
        raw = self.raw_rows(top, bottom)
        return self._flat(np.ascontiguousarray(raw) if self.is_bytes else self._scaled(raw))

    def kernel_rows(self, top: int, bottom: int) -> tuple[NDArray[Any], np.float32, np.float32]:
        """Like `rows`, with an offset and a gain still to be applied, which spares common types a copy."""
        offset, gain, _, has_missing, _, limits = self.values
        if self.source.dtype in _UNCOPIED and not (has_missing or limits) and 1e-30 < gain < 1e30:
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

    def as_bytes(self) -> "SourceImage":
        """The image as bytes, if that loses nothing. It then gives the same edges in any type."""
        level, span = self.values.level, self.values.span
        if self.is_bytes or self.values.has_missing:
            return self
        if not (level and span < 255.5 * level):
            row = self.rows(self.height // 2, self.height // 2 + 1)
            level = float(np.diff(np.unique(np.append(row, [0, span]))).min(initial=max(span, 1)))
        steps = max(round(span / level), 1)
        if steps > 255:
            return self
        # Steps that are no 8-bit levels are spread out, or they would pass for banding.
        levels = _Levels(self, steps / (span or 1), 1 if level == self.values.level else 255 // steps)
        return SourceImage(levels) if all(levels.convert(*band)[1] for band in self._bands()) else self

    def spread(self) -> "SourceImage":
        """Bytes, stretched over their whole range."""
        extremes = [(rows.min(), rows.max()) for rows in (self.raw_rows(*band) for band in self._bands())]
        low, high = int(np.min(extremes)), int(np.max(extremes))
        return SourceImage(_Levels(self, 1, 255 // max(high - low, 1), low))

    def _bands(self) -> list[tuple[int, int]]:
        return cut(self.height, max(_RANGE_BAND_PIXELS // self.width, 1))

    def _scaled(self, raw: NDArray[Any]) -> NDArray[np.float32]:
        offset, gain, _, has_missing, _, limits = self.values
        if has_missing:
            raw = np.where(np.isfinite(raw), raw, np.nan)
        if limits:
            raw = np.clip(raw, *limits)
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
        return scaled


class _Levels:
    """An image whose values are all multiples of one step, as rows of bytes."""

    dtype = np.dtype(np.uint8)

    def __init__(self, image: SourceImage, per_step: float, spacing: int, low: int = 0) -> None:
        self.shape, self._image, self._per_step, self._spacing = image.source.shape, image, per_step, spacing
        self._low = np.float32(low)

    def __getitem__(self, rows: slice, /) -> NDArray[np.uint8]:
        return self.convert(rows.start, rows.stop)[0]

    def convert(self, top: int, bottom: int) -> tuple[NDArray[np.uint8], bool]:
        """The bytes, and whether they lose nothing."""
        pixels, offset, gain = self._image.kernel_rows(top, bottom)
        found = np.empty(pixels.size, np.uint8)
        return found, not _count_steps(
            pixels.ravel(), offset + self._low, gain * np.float32(self._per_step), self._spacing, found
        )


@borrowing_kernel
def _count_steps(
    values: NDArray[Any], offset: np.float32, gain: np.float32, spacing: int, found: NDArray[np.uint8]
) -> int:
    """Returns how many values lie between two steps."""
    misfits = np.int32(0)
    for at in range(len(values)):
        steps = (np.float32(values[at]) - offset) * gain
        whole = np.rint(steps)
        found[at] = np.int32(whole) * np.int32(spacing)
        misfits = np.int32(misfits + (abs(steps - whole) > _ROUNDING))
    return int(misfits)


def _channels_last(array: NDArray[Any], axis: int) -> NDArray[Any]:
    if array.ndim != 3 or not isinstance(axis, int | np.integer) or not -3 <= axis < 3:
        raise ValueError(
            f"channel_axis={axis!r} does not fit an image of shape {array.shape}; it needs three axes"
        )
    if array.shape[axis] not in (1, 3, 4):
        raise ValueError(
            f"channel_axis={axis} has {array.shape[axis]} channels; pass 1 for grey or 3 for RGB"
        )
    return np.moveaxis(array, axis, 2)


def _masked(array: NDArray[Any], mask: NDArray[Any]) -> NDArray[Any]:
    _check(array.shape, array.dtype)
    if mask.shape != array.shape[:2] or mask.dtype.kind not in "biu":
        raise ValueError(
            f"mask must be booleans of shape {array.shape[:2]}, like the image, not {mask.dtype} {mask.shape}"
        )
    if mask.all():
        return array
    inside = (mask != 0).reshape(mask.shape + (1,) * (array.ndim - 2))
    return np.where(inside, array, np.result_type(array.dtype, np.float32).type(np.nan))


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
        raise ValueError(
            f"shape {shape} looks channels-first; pass channel_axis=0, or np.moveaxis(image, 0, -1)"
        )
    if len(shape) == 3 and shape[2] in (2, 4):
        raise ValueError(
            f"shape {shape} has a channel that may be transparency; {_ACCEPTED}, "
            "or let read_image(path) lay the file over a background"
        )
    raise ValueError(f"the image has shape {shape}; {_ACCEPTED}, one frame at a time")
