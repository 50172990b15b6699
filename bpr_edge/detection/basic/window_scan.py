"""The scan: project every window on the cover's centres, suppress non-maxima, and list what passes the gate.

It is written once, for planes of int16 and of float32.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.components import UNROLLED, list_bits
from bpr_edge.detection.stages.nms import is_maximum
from bpr_edge.detection.stages.smoothing import WHOLE_GAIN
from bpr_edge.kernels.compiling import borrowing_step, kernel, shared_step
from bpr_edge.kernels.shuffles import RECORD
from bpr_edge.kernels.simd import (
    MOST_LANES,
    SIMD_WIDTH,
    WORD,
    is_whole,
    lane_bits,
    lanes_of,
    load,
    spread,
    spread_like,
    store,
    where,
)
from bpr_edge.recognition.patterns import FLAT

from .context.grid import CELL, GUTTER, cell_at, cell_count
from .context.surroundings import FRACTIONS, GATE, MOST_OCTAVES, Context
from .window_cover import HEIGHT_SHARE, LABEL, as_window, match, project, project_on_wheel, read_wheel

# In spacings: the furthest that a ridge's profile is sampled across its edge.
PROFILE_REACH = 6
# The rows of working memory. Each of the first four is a ring of `_RING` rows.
_RING = 4
_HEIGHTS, _DX, _DY, _PLANE, _GATES = range(0, 5 * _RING, _RING)
# By a gate's logarithm, in fractions of an octave.
_LEAST_POWER = -MOST_OCTAVES * FRACTIONS
_POWERS = np.exp2(np.arange(_LEAST_POWER, 1 - _LEAST_POWER) / FRACTIONS).astype(np.float32)


class Band(NamedTuple):
    """Where a band lies. Its smoothed planes have a margin of `profile_margin` all round.

    A pixel's *spot* is its place in the first of those planes, counted row after row.
    """

    height: int  # Of the image.
    width: int
    top: int
    bottom: int
    spacing: int


@shared_step
def profile_margin(spacing: int) -> int:
    return PROFILE_REACH * spacing + 1  # The rows above and below a band are scanned too.


@borrowing_step
def level_of(planes: NDArray[Any]) -> np.float32:
    """One unit of smoothed planes, in the image's levels."""
    return np.float32(1 / WHOLE_GAIN if is_whole(planes) else 1)


@kernel
def scan(
    planes: NDArray[Any],
    band: Band,
    cover: NDArray[np.float32],
    context: Context,
    strictness: float,
) -> tuple[NDArray[np.intp], NDArray[np.uint32], NDArray[np.uint32]]:
    """The ridges in reading order: where each row starts, their spots, and their places in all planes.

    The first and the last row lie outside the band. The cover is a `Spheres.wheel`, or else its table.
    """
    count, plane_rows, stride = planes.shape
    flat, margin, rows = planes.reshape(-1), profile_margin(band.spacing), band.bottom - band.top
    line, plane_size = stride + WORD, plane_rows * stride
    memory, row_starts = np.zeros((_GATES + 2) * line, planes.dtype), np.zeros(rows + 3, np.intp)
    spots = np.empty((rows + 2) * band.width + UNROLLED + MOST_LANES, np.uint32)
    places = np.empty(len(spots), np.uint32) if count > 1 else spots
    gate_row, listed = -1, int(np.intp(0))
    for row in range(-3, rows + 1):
        start = (row + margin) * stride + margin
        _project_row(
            flat, start + stride, band, cover, stride, plane_size, memory, _ring(row + 1, line), line
        )
        if row < -1:
            continue
        if 0 <= band.top + row < band.height:
            if cell_at(band.top + row, band.height) != gate_row:
                gate_row = cell_at(band.top + row, band.height)
                gain = strictness * HEIGHT_SHARE / float(level_of(planes))
                _spread_gates(context, gate_row, band.width, gain, memory, _GATES * line + CELL)
            listed = _suppress_row(memory, row, line, band.width, start, spots, listed)
        row_starts[row + 2], winners = listed, _PLANE * line + _ring(row, line) + 1 - start
        for ridge in range(np.uintp(row_starts[row + 1]), np.uintp(listed if count > 1 else 0)):
            places[ridge] = spots[ridge] + np.intp(memory[np.uintp(winners + spots[ridge])]) * plane_size
    for spare in range(listed, listed + MOST_LANES):  # They are read a whole vector at a time.
        spots[spare] = places[spare] = margin * stride + margin
    return row_starts, spots[: listed + MOST_LANES], places[: listed + MOST_LANES]


@borrowing_step
def _ring(row: int, line: int) -> int:
    return (row & (_RING - 1)) * line


@borrowing_step
def _nine(flat: NDArray[Any], at: int, across: int, down: int) -> tuple:
    above, below = at - down, at + down
    return (
        load(flat, above - across), load(flat, above), load(flat, above + across),
        load(flat, at - across), load(flat, at), load(flat, at + across),
        load(flat, below - across), load(flat, below), load(flat, below + across),
    )  # fmt: skip


@borrowing_step
def _project_row(
    flat: NDArray[Any],
    at: int,
    band: Band,
    cover: NDArray[np.float32],
    stride: int,
    plane_size: int,
    memory: NDArray[Any],
    out: int,
    line: int,
) -> None:
    """From the column before the first to the one after the last. In colour, the highest plane counts."""
    if cover.ndim == 1:  # Numba compiles only the branch that the type takes.
        wheel = read_wheel(cover)
    across = 1 if is_whole(flat) else band.spacing
    heights, dxs, dys, planes = out + _HEIGHTS * line, out + _DX * line, out + _DY * line, out + _PLANE * line
    for plane in range(len(flat) // plane_size):
        start = at - 1 + plane * plane_size
        for x in range(0, band.width + 2, lanes_of(flat)):
            nine = _nine(flat, start + x, across, across * stride)
            height, dx, dy = project_on_wheel(nine, wheel) if cover.ndim == 1 else project(nine, cover)
            winner = spread_like(flat, plane)
            if plane:
                wins = height > load(memory, heights + x)
                height, winner = (
                    where(wins, height, load(memory, heights + x)),
                    where(wins, winner, load(memory, planes + x)),
                )
                dx, dy = where(wins, dx, load(memory, dxs + x)), where(wins, dy, load(memory, dys + x))
            store(memory, heights + x, height)
            store(memory, dxs + x, dx)
            store(memory, dys + x, dy)
            if len(flat) > plane_size:
                store(memory, planes + x, winner)


@borrowing_step
def _spread_gates(
    context: Context, cell_row: int, width: int, gain: float, memory: NDArray[Any], out: int
) -> None:
    """Each column's gate, times a gain."""
    columns = cell_count(width)
    first = cell_row * (columns + GUTTER)
    for column in range(columns):
        gate = (
            np.float32(gain)
            * _POWERS[np.uintp(context[np.uintp((first + column) * RECORD + GATE)] - _LEAST_POWER)]
        )
        start = out + width // 2 + (column - columns // 2) * CELL + ((column < columns // 2) & width)
        for x in range(start, start + CELL, lanes_of(memory)):
            store(memory, x, spread_like(memory, min(gate, np.float32(2**15 - 1))))


@borrowing_step
def _suppress_row(
    memory: NDArray[Any], row: int, line: int, width: int, start: int, spots: NDArray[np.uint32], listed: int
) -> int:
    """Add the ridges of a row, whose first spot is `start`, to the list. Returns its new length."""
    above, own, below = _ring(row - 1, line) + 1, _ring(row, line) + 1, _ring(row + 1, line) + 1
    for first in range(0, width, WORD):
        word = np.uint64(0)
        for bit in range(0, WORD, lanes_of(memory)):
            passes = load(memory, own + first + bit) > load(memory, _GATES * line + CELL + first + bit)
            word |= lane_bits(passes) << np.uint64(bit)
        if not word:
            continue
        maxima = np.uint64(0)
        for bit in range(0, WORD, lanes_of(memory)):
            x = first + bit
            maxima |= lane_bits(
                is_maximum(memory, above + x, own + x, below + x, _DX * line, _DY * line)
            ) << np.uint64(bit)
        word &= maxima & ~np.uint64(0) >> np.uint64(max(first + WORD - width, 0))
        listed = list_bits(word, start + first, spots, listed)
    return listed


@kernel
def label_windows(
    planes: NDArray[np.float32], band: Band, table: NDArray[np.float32], context: Context, strictness: float
) -> NDArray[np.uint8]:
    """The pattern at each pixel. Anything may follow each row."""
    _, plane_rows, stride = planes.shape
    flat, margin = planes.reshape(-1), profile_margin(band.spacing)
    labels, gates = (
        np.empty((band.bottom - band.top, stride), np.uint8),
        np.zeros(stride + 2 * CELL, np.float32),
    )
    gate_row = -1
    for row in range(len(labels)):
        if cell_at(band.top + row, band.height) != gate_row:
            gate_row = cell_at(band.top + row, band.height)
            _spread_gates(context, gate_row, band.width, strictness, gates, CELL)
        for x in range(0, band.width, SIMD_WIDTH):
            gate = load(gates, CELL + x)
            most, label = gate * gate, spread(FLAT)
            for at in range((row + margin) * stride + margin + x, len(flat), plane_rows * stride):
                window = as_window(_nine(flat, at, band.spacing, band.spacing * stride))
                # Missing data is not flat and matches no sphere, so it is rejected.
                label = where(most >= window.energy, label, match(window, table, LABEL)[1])
                most = where(most >= window.energy, most, window.energy)
            store(labels[row], x, label)
    return labels
