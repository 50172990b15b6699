"""A band of the image as planes: brightness and, in colour, two colour differences."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import SourceImage
from bpr_edge.kernels.bands import cut
from bpr_edge.kernels.compiling import borrowing_step, kernel, shared_step
from bpr_edge.kernels.shuffles import load_pixels
from bpr_edge.kernels.simd import (
    MOST_LANES,
    SIMD_WIDTH,
    Simd,
    clipped,
    is_whole,
    lanes_of,
    load_like,
    multiply_add,
    nearest_whole,
    store,
)

from .impulse_noise import remove_impulses
from .smoothing import Denoising, blur, blur_over_missing, gaussian_taps

Planes = NDArray[np.float32]

# Rec. 601 brightness. The two colour differences are scaled to carry as much noise as it does.
RED_SHARE, BLUE_SHARE = np.float32(0.299), np.float32(0.114)
_RED_DIFFERENCE, _BLUE_DIFFERENCE = np.float32(0.72), np.float32(0.62)
# In planes of int16, brightness is a byte less this.
MIDDLE_GREY = 128
_CACHED_PIXELS = 2**17


def smoothed_planes(image: SourceImage, denoising: Denoising, top: int, bottom: int) -> Planes:
    """Rows `top` to `bottom` as (planes, rows, width). They may lie beyond the image, which is mirrored."""
    planes = np.empty((image.channels, bottom - top, image.width), np.float32)
    for start, stop in cut(bottom - top, max(_CACHED_PIXELS // image.width, 16 * denoising.radius, 1)):
        planes[:, start:stop] = padded_planes(image, denoising, top + start, top + stop, 0)[
            ..., : image.width
        ]
    return planes


def padded_planes(
    image: SourceImage, denoising: Denoising, top: int, bottom: int, margin: int, taps: Planes | None = None
) -> Planes:
    """`smoothed_planes` with a margin all round, and then spare columns. `taps` replace the Gaussian's."""
    planes = raw_planes(image, top, bottom, margin + denoising.reach, np.float32)
    if denoising.impulse_rank:
        planes = remove_impulses(planes, denoising.impulse_rank)
    if not denoising.sigma:
        return planes
    taps = gaussian_taps(denoising) if taps is None else taps
    return blur_over_missing(planes, taps) if image.values.has_missing else blur(planes, taps)


def raw_planes(image: SourceImage, top: int, bottom: int, margin: int, lane: type) -> NDArray[Any]:
    """The unsmoothed rows with a margin all round. An image of bytes may have them as int16."""
    top, bottom = top - margin, bottom + margin
    first = max(min(top, 2 * image.height - bottom), 0)
    planes: NDArray[Any] = np.empty(
        (image.channels, bottom - top, stride_for(image.width + 2 * margin)), lane
    )
    split_planes(*image.kernel_rows(first, max(bottom, -top)), first, image.height, top, margin, planes)
    return planes


@shared_step
def stride_for(columns: int) -> int:
    """Whole vectors, and one to spare, so that a load may start at any of the columns."""
    return (columns + 2 * MOST_LANES - 1) // MOST_LANES * MOST_LANES


@kernel
def split_planes(
    pixels: NDArray[Any],
    offset: np.float32,
    gain: np.float32,
    first_row: int,
    height: int,
    top: int,
    margin: int,
    planes: NDArray[Any],
) -> None:
    """Fill the planes from row `top` on. The pixels are (rows, width * channels), from `first_row` on."""
    count, rows, stride = planes.shape
    width, flat = pixels.shape[1] // count, planes.reshape(-1)
    source, pitch = pixels.reshape(-1), pixels.shape[1]
    if width < MOST_LANES:  # A vector would reach past the last row.
        longer = np.zeros(len(source) + count * MOST_LANES, pixels.dtype)
        for index in range(len(source)):
            longer[index] = source[index]
        source = longer
    if is_whole(flat):
        offset = np.float32(MIDDLE_GREY)
    lanes = lanes_of(flat) if count == 1 else SIMD_WIDTH
    for row in range(rows):
        start, at = (_mirrored(top + row, height) - first_row) * pitch, row * stride + margin
        if count == 1:
            for x in range(0, width, lanes):
                x = min(x, max(width - lanes, 0))
                brightness = load_like(source, start + x, flat) - offset
                store(flat, at + x, brightness if is_whole(flat) else brightness * gain)
        else:
            for x in range(0, width, lanes):
                x = min(x, max(width - lanes, 0))
                _store_colours(flat, at + x, rows * stride, load_pixels(source, start + 3 * x), offset, gain)
        for plane in range(count):
            _mirror_margins(flat, at + plane * rows * stride, width, margin)


@borrowing_step
def _store_colours(
    flat: NDArray[Any], at: int, plane: int, channels: tuple[Simd, Simd, Simd], offset: Any, gain: Any
) -> None:
    # Differences from green, so that grey in three channels gives exactly what it gives in one.
    green = channels[1]
    red, blue = (channels[0] - green) * gain, (channels[2] - green) * gain
    tint = multiply_add(red, RED_SHARE, blue * BLUE_SHARE)
    red, blue = (red - tint) * _RED_DIFFERENCE, (blue - tint) * _BLUE_DIFFERENCE
    if is_whole(flat):
        tint = nearest_whole(tint)
        red, blue = clipped(nearest_whole(red), -127, 127), clipped(nearest_whole(blue), -127, 127)
    store(flat, at, multiply_add(green - offset, gain, tint))
    store(flat, at + plane, red)
    store(flat, at + 2 * plane, blue)


@borrowing_step
def _mirrored(index: int, length: int) -> int:
    """Beyond its border an image is mirrored, so that the border is no edge."""
    if 0 <= index < length:
        return index
    index %= 2 * length
    return min(index, 2 * length - 1 - index)


@borrowing_step
def _mirror_margins(flat: NDArray[Any], at: int, width: int, margin: int) -> None:
    """Each column copies its twin across the nearer border, which for a narrow row may be a margin's."""
    for beyond in range(margin):
        flat[np.uintp(at - 1 - beyond)] = flat[np.uintp(at + beyond)]
        flat[np.uintp(at + width + beyond)] = flat[np.uintp(at + width - 1 - beyond)]
