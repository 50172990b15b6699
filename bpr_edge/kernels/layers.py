"""Dense layers, run on a batch of points at once. A point's result does not depend on the others."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .compiling import borrowing_step, step
from .simd import SIMD_WIDTH, larger, load, multiply_add, spread, store

Floats = NDArray[np.float32]

# A batch lies in memory as (inputs, BATCH).
BATCH = 2 * SIMD_WIDTH
_TOGETHER = 4  # Outputs that share each load.
_HEADER = 3


def pack_layers(layers: Sequence[NDArray[np.floating]], *, rectify_last: bool = False) -> Floats:
    """Layers of shape (inputs + 1, outputs), the bias last, with a rectifier after all but the last."""
    parts: list[NDArray[np.floating]] = []
    for index, layer in enumerate(layers):
        floor = 0 if rectify_last or index < len(layers) - 1 else -np.inf
        padded = np.pad(np.roll(layer, 1, axis=0), ((0, 0), (0, -layer.shape[1] % _TOGETHER)))
        blocks = padded.reshape(len(layer), -1, _TOGETHER).transpose(1, 0, 2)
        parts += [np.array([len(layer) - 1, padded.shape[1], floor]), blocks.ravel()]
    return np.concatenate(parts, dtype=np.float32)


def pack_experts(layers: Sequence[NDArray[np.floating]]) -> Floats:
    """For `blended`, from layers of shape (experts, inputs + 1, outputs)."""
    packed = np.array([pack_layers(expert) for expert in zip(*layers, strict=True)])
    packed[1:, pack_layers([0 * layer[0] for layer in layers]) != 0] = 0  # Only the first has the sizes.
    return packed


@step
def blended(experts: Floats, shares: Floats) -> Floats:
    """Packed layers: the first expert's, plus a share of each other's."""
    packed = np.empty(experts.shape[1], np.float32)
    for at in range(len(packed)):
        packed[at] = experts[0, at]
    for expert in range(1, len(experts)):
        share = shares[expert - 1]
        for at in range(len(packed)):
            packed[at] += share * experts[expert, at]
    return packed


@step
def batch_memory(widest: int) -> Floats:
    """Room for `run_layers`, given the most inputs or outputs of any layer."""
    return np.empty(2 * (widest + _TOGETHER) * BATCH, np.float32)


@step
def with_constant_inputs(packed: Floats, constants: Floats) -> Floats:
    """The layers without their last inputs, which are the same for every point and so part of the bias."""
    inputs, outputs = int(packed[0]), int(packed[1])
    kept, fewer = inputs - len(constants), np.empty(len(packed) - len(constants) * outputs, np.float32)
    fewer[0], fewer[1], fewer[2] = kept, outputs, packed[2]
    for block in range(outputs // _TOGETHER):
        source, target = (
            packed[_HEADER + block * (inputs + 1) * _TOGETHER :],
            fewer[_HEADER + block * (kept + 1) * _TOGETHER :],
        )
        for at in range((kept + 1) * _TOGETHER):
            target[at] = source[at]
        a, b, c, d = _four(source, 0)
        for index, constant in enumerate(constants):
            w0, w1, w2, w3 = _four(source, (kept + 1 + index) * _TOGETHER)
            a, b, c, d = a + constant * w0, b + constant * w1, c + constant * w2, d + constant * w3
        target[0], target[1], target[2], target[3] = a, b, c, d
    source, target = packed[_HEADER + (inputs + 1) * outputs :], fewer[_HEADER + (kept + 1) * outputs :]
    for at in range(len(source)):
        target[at] = source[at]
    return fewer


@borrowing_step
def run_layers(memory: Floats, packed: Floats, source: int) -> int:
    """Run on the batch at `source`, which is 0 or an earlier result. Returns where the outputs lie."""
    at = 0
    while at < len(packed):
        inputs, outputs, floor = int(packed[at]), int(packed[at + 1]), packed[at + 2]
        at, target = at + _HEADER, len(memory) // 2 - source
        for first in range(0, outputs, _TOGETHER):
            w0, w1, w2, w3 = _four(packed, at)
            a0, a1, a2, a3 = b0, b1, b2, b3 = spread(w0), spread(w1), spread(w2), spread(w3)
            for row in range(inputs):
                a, b = load(memory, source + row * BATCH), load(memory, source + row * BATCH + SIMD_WIDTH)
                w0, w1, w2, w3 = _four(packed, at + (row + 1) * _TOGETHER)
                a0, b0 = multiply_add(a, w0, a0), multiply_add(b, w0, b0)
                a1, b1 = multiply_add(a, w1, a1), multiply_add(b, w1, b1)
                a2, b2 = multiply_add(a, w2, a2), multiply_add(b, w2, b2)
                a3, b3 = multiply_add(a, w3, a3), multiply_add(b, w3, b3)
            at, out = at + (inputs + 1) * _TOGETHER, target + first * BATCH
            for sums in (a0, b0, a1, b1, a2, b2, a3, b3):
                store(memory, out, larger(sums, floor))
                out += SIMD_WIDTH
        source = target
    return source


@borrowing_step
def _four(packed: Floats, at: int) -> tuple:
    return packed[np.uintp(at)], packed[np.uintp(at + 1)], packed[np.uintp(at + 2)], packed[np.uintp(at + 3)]
