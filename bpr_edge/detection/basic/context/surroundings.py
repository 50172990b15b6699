"""Each cell's context.

A small network turns the statistics around a cell into the contrast gate, under which a window is flat, and a
few numbers for the chains that run through it.
"""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import borrowing_step, kernel, step
from bpr_edge.kernels.layers import BATCH, Floats, batch_memory, run_layers, with_constant_inputs
from bpr_edge.kernels.powers import rough_log2
from bpr_edge.kernels.shuffles import RECORD, store_records
from bpr_edge.kernels.simd import (
    SIMD_WIDTH,
    Simd,
    absolute,
    clipped,
    larger,
    load,
    multiply_add,
    nearest_whole,
    root,
    smaller,
    spread,
    store,
    where,
)

from .cell_statistics import DATA, FLAT, IMPULSE, LEAN, PEAK, RANGE, SLOPE, TONE, TWIST, WIDE_SLOPE, Cells
from .grid import GUTTER
from .image_statistics import CAP, CONTRAST, GROUND, LEVEL, OCTAVES, POLARITY, RATIOS, TINY

# A record for each cell: 0, 1, the logarithm of the gate, and the learned numbers. From the gate on they are
# in whole fractions, so that they can be summed along a chain in any order.
Context = NDArray[np.int16]
FRACTIONS = 32
MOST_OCTAVES = 30  # Of a gate or a contrast, to either side of one level.
GATE = 2
LEARNED = RECORD - 3

LOCAL_INPUTS = 28
INPUTS = LOCAL_INPUTS + RATIOS
WIDEST_LAYER = 64
# Means are taken over three neighbourhoods, by blurring at distances of 1, 2 and 4 cells in turn. Each has
# its own planes, the first being the weights.
_NEAR, _MIDDLE, _FAR, _SCRATCH, _PLANES = 0, 7, 14, 17, 18
_REACH = 7
# In octaves. Less contrast than this is the rounding of float32, on values up to 256.
_ROUNDING = -11
_FAINTEST = np.float32(2.0**-OCTAVES)


@kernel
def cell_contexts(
    cells: Cells,
    weights: Floats,
    statistics: Floats,
    network: Floats,
    rows: int,
    columns: int,
    first: int,
    stop: int,
    inputs: Floats | None,
) -> Context:
    """The records of some rows of the grid. `inputs`, if given, gets what the network saw, for training."""
    stride = columns + GUTTER
    start = max(first - _REACH, 0) * stride
    means = _neighbourhoods(
        cells, weights, statistics, start, min(stop + _REACH, rows) * stride - start, stride
    )
    count, memory = (stop - first) * stride, batch_memory(WIDEST_LAYER)
    records, bases = np.empty((count + BATCH) * RECORD, np.int16), np.empty(BATCH, np.float32)
    network = with_constant_inputs(network, statistics[:RATIOS])
    for done in range(0, count, BATCH):
        for part in range(0, BATCH, SIMD_WIDTH):
            cell = first * stride + done + part
            base = _describe(
                cells, cell, means, cell - start + _border(stride), stride, statistics, memory, part
            )
            store(bases, part, base)
        if inputs is not None:
            for lane in range(min(BATCH, count - done)):
                for index in range(INPUTS):
                    is_local = index < LOCAL_INPUTS
                    inputs[done + lane, index] = (
                        memory[index * BATCH + lane] if is_local else statistics[index - LOCAL_INPUTS]
                    )
                inputs[done + lane, INPUTS] = bases[lane]
        out = run_layers(memory, network, int(np.intp(0)))
        for part in range(0, BATCH, SIMD_WIDTH):
            at = out + part
            gate = in_fractions(
                larger(clipped(load(memory, at), -OCTAVES, OCTAVES) + load(bases, part), _ROUNDING),
                MOST_OCTAVES,
            )
            a, b, c = _learned(memory, at, 1), _learned(memory, at, 2), _learned(memory, at, 3)
            d, e = _learned(memory, at, 4), _learned(memory, at, 5)
            store_records(records, done + part, (spread(0), spread(1), gate, a, b, c, d, e))
    return records[: count * RECORD]


@borrowing_step
def _learned(memory: Floats, at: int, index: int) -> Simd:
    return in_fractions(load(memory, at + index * BATCH), 16)


@borrowing_step
def in_fractions(values: Simd, limit: int) -> Simd:
    return nearest_whole(clipped(values, -limit, limit) * FRACTIONS)


@borrowing_step
def _border(stride: int) -> int:
    """Zeros before and after each plane, as far as a blur or a batch reaches."""
    return GUTTER * (stride + 1) + BATCH


@step
def _neighbourhoods(
    cells: Cells, weights: Floats, statistics: Floats, start: int, count: int, stride: int
) -> Floats:
    """Weighed sums around `count` cells from `start` on, as (plane, cell)."""
    border, cap, faint = _border(stride), statistics[CAP], statistics[CONTRAST] * _FAINTEST
    means = np.zeros((_PLANES, count + 2 * border), np.float32)
    per_contrast = np.float32(1) / statistics[CONTRAST]
    for done in range(0, count, SIMD_WIDTH):
        cell, at = start + done, border + done
        data, weight, peak = load(cells[DATA], cell), load(weights, cell), load(cells[PEAK], cell)
        slope, twist, capped = (
            load(cells[SLOPE], cell),
            load(cells[TWIST], cell),
            smaller(peak, cap) * per_contrast,
        )
        tone = load(cells[TONE], cell) - statistics[GROUND]
        near = spread(1), peak, slope, twist, load(cells[WIDE_SLOPE], cell), load(cells[FLAT], cell), tone
        for plane in range(len(near)):
            store(means[_NEAR + plane], at, near[plane] * data)
        middle = (
            spread(1),
            capped * capped,
            rough_log2(slope + faint),
            rough_log2(peak + faint),
            rough_log2(twist + faint),
            clipped(load(cells[LEAN], cell), -cap, cap),
            clipped(tone, -2 * cap, 2 * cap),
        )
        for plane in range(len(middle)):
            store(means[_MIDDLE + plane], at, middle[plane] * weight)
    for plane in range(_SCRATCH):
        source = means[plane - (_FAR - _MIDDLE) * (plane >= _FAR)]
        for apart in range(
            GUTTER if plane >= _FAR else 1, 2 if plane < _MIDDLE else 3 if plane < _FAR else 5
        ):
            _blur(source, means[_SCRATCH], means[plane], cells[DATA, start:], border, count, stride, apart)
    return means


@borrowing_step
def _blur(
    source: Floats,
    scratch: Floats,
    target: Floats,
    data: Floats,
    border: int,
    count: int,
    stride: int,
    apart: int,
) -> None:
    """By (1 2 1) both ways. Cells without data stay zero, so that nothing leaks across a gutter."""
    for at in range(border, border + count, SIMD_WIDTH):
        store(
            scratch,
            at,
            multiply_add(
                load(source, at), 2, load(source, at - apart * stride) + load(source, at + apart * stride)
            ),
        )
    for at in range(border, border + count, SIMD_WIDTH):
        blurred = multiply_add(load(scratch, at), 2, load(scratch, at - apart) + load(scratch, at + apart))
        store(target, at, where(load(data, at - border) > 0, blurred, 0))


@borrowing_step
def _describe(
    cells: Cells,
    cell: int,
    means: Floats,
    at: int,
    stride: int,
    statistics: Floats,
    memory: Floats,
    part: int,
) -> Simd:
    """Write the local inputs of some cells. Most are octaves above their base, which is returned."""
    contrast, polarity = statistics[CONTRAST], statistics[POLARITY]
    near, middle, far = _each(means, _NEAR, at), _each(means, _MIDDLE, at), _each(means, _FAR, at)
    peak_near = load(means[_NEAR + 1], at) * near + TINY
    base, per_peak = rough_log2(peak_near), 1 / peak_near
    slope, extent, tone = (
        load(cells[SLOPE], cell),
        load(cells[RANGE], cell),
        load(cells[TONE], cell) - statistics[GROUND],
    )
    across, down = _rise(means, at, 1, tone) * near, _rise(means, at, stride, tone) * near
    tone_around = load(means[_MIDDLE + 6], at) * middle
    ratios = (
        slope,
        load(cells[PEAK], cell),
        load(cells[TWIST], cell),
        load(cells[WIDE_SLOPE], cell),
        extent,
        root(across * across + down * down),
        load(means[_NEAR + 2], at) * near,
        load(means[_NEAR + 3], at) * near,
        load(means[_NEAR + 4], at) * near,
        root(load(means[_MIDDLE + 1], at) * middle) * contrast,
        root(load(means[_FAR + 1], at) * far) * contrast,
        spread(contrast),
        spread(statistics[LEVEL]),
        absolute(tone - tone_around),
    )
    others = (
        extent / (statistics[LEVEL] + TINY),
        16 - 16 * load(cells[FLAT], cell),
        load(means[_MIDDLE + 2], at) * middle - base,
        load(means[_MIDDLE + 3], at) * middle - base,
        load(means[_MIDDLE + 4], at) * middle - base,
        load(means[_FAR + 2], at) * far - base,
        load(cells[FLAT], cell),
        load(means[_NEAR + 5], at) * near,
        smaller(8 * load(cells[IMPULSE], cell) / (slope + TINY), 4),
        load(cells[LEAN], cell) / (extent + TINY) * polarity,
        load(means[_MIDDLE + 5], at) * middle * (polarity / contrast),
        tone_around * (polarity / contrast),
        clipped((tone - tone_around) * (polarity / contrast), -2, 2),
        clipped((tone - load(cells[LEAN], cell)) * (polarity / contrast), -3, 3),
    )
    for index in range(len(ratios)):
        octaves = rough_log2(multiply_add(ratios[index], per_peak, _FAINTEST))
        store(memory, index * BATCH + part, smaller(octaves, OCTAVES))
        store(memory, (len(ratios) + index) * BATCH + part, clipped(others[index], -OCTAVES, OCTAVES))
    return base


@borrowing_step
def _each(means: Floats, plane: int, at: int) -> Simd:
    return 1 / (load(means[plane], at) + TINY)


@borrowing_step
def _rise(means: Floats, at: int, apart: int, tone: Simd) -> Simd:
    """How much brighter it is after a cell than before it. Without data, the cell's tone goes on."""
    tones, weights = means[_NEAR + 6], means[_NEAR]
    return (
        load(tones, at + apart)
        - load(tones, at - apart)
        - tone * (load(weights, at + apart) - load(weights, at - apart))
    )
