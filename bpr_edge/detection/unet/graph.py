"""A U-Net as an ONNX graph. It works in bytes and whole sums, so tiles and threads change nothing."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from .layout import ZERO, Layer, Layout

# ONNX Runtime's own operators take channels last, which spares a transposition around every step.
_RUNTIME = "com.microsoft"


def build_graph(layout: Layout, weights: Mapping[str, NDArray[Any]]) -> bytes:
    """A serialised model from "cells" to "descriptors", both uint8 (1, rows, columns, channels)."""
    graph = _Graph(weights)
    flow, levels = "cells", []
    for level in range(len(layout.widths)):
        for layer in layout.down(level):
            flow = graph.convolve(flow, layer, zero_in=ZERO if flow == "cells" else 0)
        levels.append(flow)
    for level in layout.ascent:
        lift, blend = layout.up(level)
        lifted = graph.enlarge(graph.convolve(flow, lift), like=levels[level])
        flow = graph.convolve(graph.add(lifted, levels[level], weights[f"{lift.name}.skip"][0]), blend)
    graph.convolve(flow, layout.head, zero_out=ZERO)
    graph.nodes[-1].output[0] = "descriptors"

    def ends(name: str) -> list[Any]:
        return [helper.make_tensor_value_info(name, TensorProto.UINT8, [1, None, None, None])]

    return helper.make_model(
        helper.make_graph(graph.nodes, "unet", ends("cells"), ends("descriptors"), graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)],
        ir_version=8,
    ).SerializeToString()


class _Graph:
    """A graph being written. Each method adds nodes and returns the name of their result."""

    def __init__(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self.weights = weights
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def convolve(self, source: str, layer: Layer, zero_in: int = 0, zero_out: int = 0) -> str:
        """Rounding to a byte whose zero is 0 cuts off what is negative, so no separate ReLU is needed."""
        kernel, gain, bias = (self.weights[f"{layer.name}.{part}"] for part in ("kernel", "gain", "bias"))
        one = np.float32(1)
        if short := -layer.inputs % 4:  # The fast kernels take their channels in fours.
            source = self._node(
                "Concat",
                [source, self._node("Slice", [source, *np.array([[0], [short], [3]], np.int64)])],
                axis=3,
            )
            kernel = np.pad(kernel, ((0, 0), (0, short), (0, 0), (0, 0)))
        return self._node(
            "QLinearConv",
            [source, one, np.uint8(zero_in), kernel, gain, np.int8(0), one, np.uint8(zero_out), bias],
            domain=_RUNTIME,
            channels_last=1,
            pads=[layer.size // 2] * 4,
            strides=[layer.stride] * 2,
        )

    def enlarge(self, source: str, like: str) -> str:
        """Repeat rows and columns up to another tensor's size. Gather does it far faster than Resize."""
        shape = self._node("Shape", [like])
        for axis in (2, 1):
            places = self._node(
                "Range", [np.int64(0), self._node("Gather", [shape, np.int64(axis)]), np.int64(1)]
            )
            source = self._node("Gather", [source, self._node("Div", [places, np.int64(2)])], axis=axis)
        return source

    def add(self, first: str, second: str, second_gain: np.float32) -> str:
        one, zero = np.float32(1), np.uint8(0)
        return self._node(
            "QLinearAdd", [first, one, zero, second, second_gain, zero, one, zero], domain=_RUNTIME
        )

    def _node(self, kind: str, inputs: list[str | ArrayLike], **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(kind, names, [f"result{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def _constant(self, value: ArrayLike) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(self.constants)}"))
        return self.constants[-1].name
