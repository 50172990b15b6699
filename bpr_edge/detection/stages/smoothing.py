"""Denoising, one row at a time: pixels become planes, lose their impulse noise and are smoothed."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import SourceImage
from bpr_edge.kernels.compiling import step
from bpr_edge.kernels.rings import Memory, Ring, RingLayout, mirror_margins, reflected, row_at
from bpr_edge.kernels.simd import SIMD_WIDTH, Simd, load, load_pixels, multiply_add, sideways, store, where

from .impulse_noise import remove_impulses

# Rec. 601 brightness. The two colour differences are scaled to carry as much noise as it does.
RED_SHARE, BLUE_SHARE = np.float32(0.299), np.float32(0.114)
_RED_DIFFERENCE, _BLUE_DIFFERENCE = np.float32(0.72), np.float32(0.62)
# Where less of the smoothing kernel than this falls on data, the result is missing too.
_LEAST_DATA = 0.25


class Denoising(NamedTuple):
    """How an image is cleaned, and how far apart a window's samples then lie."""

    sigma: float = 0.0
    spacing: int = 1
    impulse_rank: int = 0

    @property
    def radius(self) -> int:
        """Always even, since taps are applied two pairs at a time."""
        return 2 * max(math.ceil(1.5 * self.sigma - 0.55), 1) if self.sigma else 0

    @property
    def reach(self) -> int:
        """The rows on each side that a smoothed row depends on."""
        return self.radius + bool(self.impulse_rank)


class Smoother(NamedTuple):
    """A plan for making the smoothed rows of one image. Without a stage, its ring is the one before."""

    height: int
    width: int
    planes: int
    radius: int
    reach: int
    impulse_rank: int
    has_missing: bool
    margin: int
    raw: Ring
    clean: Ring
    line: Ring
    smooth: Ring


class Band(NamedTuple):
    """The pixels that some rows depend on, and what to make of them."""

    pixels: NDArray[Any]
    offset: np.float32
    gain: np.float32
    first_row: int
    taps: NDArray[np.float32]


def plan_smoothing(
    shape: tuple[int, int, int], has_missing: bool, denoising: Denoising, kept_rows: int, margin: int
) -> tuple[Smoother, RingLayout]:
    """Plan to keep the latest `kept_rows` smoothed rows, each with `margin` mirrored columns."""
    height, width, planes = shape
    radius, rank = denoising.radius, denoising.impulse_rank
    margin = max(margin, radius)
    layout = RingLayout(width, margin)
    smooth = layout.ring(kept_rows, planes + has_missing)
    clean = layout.ring(2 * radius + 1, planes + has_missing) if radius else smooth
    raw = layout.ring(3, planes) if rank else clean
    rings = raw, clean, layout.ring(2), smooth
    return Smoother(height, width, planes, radius, denoising.reach, rank, has_missing, margin, *rings), layout


def read_band(image: SourceImage, denoising: Denoising, top: int, bottom: int) -> Band:
    """What smoothed rows `top` to `bottom` need. They may lie beyond the image."""
    top, bottom = top - denoising.reach, bottom + denoising.reach
    first = max(min(top, 2 * image.height - bottom), 0)
    return Band(*image.kernel_rows(first, max(bottom, -top)), first, _taps(denoising))


@lru_cache(maxsize=32)
def _taps(denoising: Denoising) -> NDArray[np.float32]:
    """A Gaussian from its middle outwards."""
    bell = np.exp(-0.5 * (np.arange(denoising.radius + 1) / max(denoising.sigma, 0.1)) ** 2)
    return (bell / (2 * bell.sum() - bell[0])).astype(np.float32)


@step
def smooth_row(memory: Memory, plan: Smoother, band: Band, row: int, first_wanted: int) -> None:
    """Make a smoothed row. Call it for each row in turn, from ``2 * plan.reach`` before the first wanted."""
    _read_row(memory, plan, band, row + plan.reach)
    newest = row + plan.radius
    if plan.impulse_rank:
        for plane in range(plan.planes):
            above, below = row_at(plan.raw, newest - 1, plane), row_at(plan.raw, newest + 1, plane)
            out = row_at(plan.clean, newest, plane)
            remove_impulses(
                memory, above, row_at(plan.raw, newest, plane), below, out, plan.width, plan.impulse_rank
            )
            mirror_margins(memory, out, plan.width, plan.margin)
    if not plan.radius:
        return
    if plan.has_missing:
        _mark_data(memory, plan, newest)
    if row >= first_wanted:
        for plane in range(plan.planes + plan.has_missing):
            if plan.radius == 2:
                _blur_in_registers(memory, plan, band.taps, row, plane)
            else:
                _blur(memory, plan, band.taps, row, plane)
        for plane in range(plan.planes):
            if plan.has_missing:
                _divide_by_data(memory, plan, row, plane)
            mirror_margins(memory, row_at(plan.smooth, row, plane), plan.width, plan.margin)


@step
def _read_row(memory: Memory, plan: Smoother, band: Band, row: int) -> None:
    pixels = band.pixels[reflected(row, plan.height) - band.first_row]
    if plan.planes == 1:
        brightness = memory[row_at(plan.raw, row, 0) :]
        for x in range(plan.width):
            brightness[x] = (np.float32(pixels[x]) - band.offset) * band.gain
    else:
        at, last = row_at(plan.raw, row, 0), plan.width - SIMD_WIDTH
        if last < 0:  # Too few pixels for one load, so they go by way of the spare line.
            for index in range(len(pixels)):
                memory[plan.line.start + index] = pixels[index]
            _store_planes(memory, plan.raw, band, at, load_pixels(memory, plan.line.start))
        else:
            for x in range(0, plan.width, SIMD_WIDTH):
                start = min(x, last)
                _store_planes(memory, plan.raw, band, at + start, load_pixels(pixels, 3 * start))
    for plane in range(plan.planes):
        mirror_margins(memory, row_at(plan.raw, row, plane), plan.width, plan.margin)


@step
def _store_planes(memory: Memory, ring: Ring, band: Band, at: int, channels: tuple[Simd, Simd, Simd]) -> None:
    # Differences from green, so that grey in three channels gives exactly what it gives in one.
    green = channels[1]
    red, blue = (channels[0] - green) * band.gain, (channels[2] - green) * band.gain
    tint, plane = multiply_add(red, RED_SHARE, blue * BLUE_SHARE), ring.rows * ring.stride
    store(memory, at, multiply_add(green - band.offset, band.gain, tint))
    store(memory, at + plane, (red - tint) * _RED_DIFFERENCE)
    store(memory, at + 2 * plane, (blue - tint) * _BLUE_DIFFERENCE)


@step
def _blur(memory: Memory, plan: Smoother, taps: NDArray[np.float32], row: int, plane: int) -> None:
    """Down the columns into a line, then along the line."""
    ring, line, out = plan.clean, plan.line.start, row_at(plan.smooth, row, plane)
    so_far, weight = row_at(ring, row, plane), taps[0]
    for near in range(1, plan.radius, 2):
        inner = row_at(ring, row - near, plane), row_at(ring, row + near, plane)
        outer = row_at(ring, row - near - 1, plane), row_at(ring, row + near + 1, plane)
        _add_taps(memory, line, plan.width, so_far, inner, outer, (weight, taps[near], taps[near + 1]))
        so_far, weight = line, np.float32(1)
    mirror_margins(memory, line, plan.width, plan.radius)
    so_far, weight = line, taps[0]
    for near in range(1, plan.radius, 2):
        inner, outer = (line - near, line + near), (line - near - 1, line + near + 1)
        _add_taps(memory, out, plan.width, so_far, inner, outer, (weight, taps[near], taps[near + 1]))
        so_far, weight = out, np.float32(1)


@step
def _add_taps(
    memory: Memory,
    out: int,
    width: int,
    so_far: int,
    inner: tuple[int, int],
    outer: tuple[int, int],
    weights: tuple[Any, Any, Any],
) -> None:
    for x in range(0, width, SIMD_WIDTH):
        store(memory, out + x, _tapped(memory, x, so_far, inner, outer, weights))


@step
def _blur_in_registers(
    memory: Memory, plan: Smoother, taps: NDArray[np.float32], row: int, plane: int
) -> None:
    """`_blur` for the usual radius, without the line in between."""
    ring, out, weights = plan.clean, row_at(plan.smooth, row, plane), (taps[0], taps[1], taps[2])
    middle = row_at(ring, row, plane)
    inner = row_at(ring, row - 1, plane), row_at(ring, row + 1, plane)
    outer = row_at(ring, row - 2, plane), row_at(ring, row + 2, plane)
    before = _tapped(memory, -SIMD_WIDTH, middle, inner, outer, weights)
    own = _tapped(memory, 0, middle, inner, outer, weights)
    for x in range(0, plan.width, SIMD_WIDTH):
        after = _tapped(memory, x + SIMD_WIDTH, middle, inner, outer, weights)
        far_west, west, east, far_east = sideways(before, own, after)
        store(memory, out + x, _weighed(own, west + east, far_west + far_east, weights))
        before, own = own, after


@step
def _tapped(
    memory: Memory, x: int, middle: int, inner: tuple[int, int], outer: tuple[int, int], weights: tuple
) -> Simd:
    near = load(memory, inner[0] + x) + load(memory, inner[1] + x)
    far = load(memory, outer[0] + x) + load(memory, outer[1] + x)
    return _weighed(load(memory, middle + x), near, far, weights)


@step
def _weighed(middle: Simd, near: Simd, far: Simd, weights: tuple) -> Simd:
    """Each pair is added before it is weighed, so that a mirrored image rounds in the same way."""
    return multiply_add(far, weights[2], multiply_add(near, weights[1], middle * weights[0]))


@step
def _mark_data(memory: Memory, plan: Smoother, row: int) -> None:
    """Zero what is missing, and note in one more plane where there is data. That is smoothed too."""
    for plane in range(plan.planes):
        at, marks = row_at(plan.clean, row, plane), row_at(plan.clean, row, plan.planes)
        for x in range(-SIMD_WIDTH, plan.width + SIMD_WIDTH, SIMD_WIDTH):
            value = load(memory, at + x)
            store(memory, marks + x, where(value == value, 1, 0))
            store(memory, at + x, where(value == value, value, 0))


@step
def _divide_by_data(memory: Memory, plan: Smoother, row: int, plane: int) -> None:
    at, marks = row_at(plan.smooth, row, plane), row_at(plan.smooth, row, plan.planes)
    for x in range(0, plan.width, SIMD_WIDTH):
        data = load(memory, marks + x)
        store(memory, at + x, where(data > _LEAST_DATA, load(memory, at + x) / data, np.nan))
