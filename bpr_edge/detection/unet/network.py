"""Running a U-Net under ONNX Runtime."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.bands import available_cores

from .graph import build_graph
from .layout import DESCRIPTOR_LENGTH, Layout

# ONNX Runtime reports to its makers unless told not to, and on most systems that must precede its import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

onnxruntime.disable_telemetry_events()

_ERRORS_ONLY = 3


class UNet:
    """Checked weights, ready to describe images. Threads may share one."""

    def __init__(self, layout: Layout, weights: Mapping[str, NDArray[Any]]) -> None:
        layout.check(weights)
        self.layout = layout
        self._graph = build_graph(layout, weights)
        self._sessions: dict[tuple[int, int], onnxruntime.InferenceSession] = {}

    def describe(self, pixels: NDArray[np.uint8], threads: int) -> NDArray[np.uint8]:
        """From (height, width, channels) to (4, height, width)."""
        height, width, channels = pixels.shape
        block = self.layout.block
        rows, columns = -(-height // block), -(-width // block)
        if height % block or width % block:
            pixels = np.pad(pixels, ((0, -height % block), (0, -width % block), (0, 0)), mode="edge")
        # A block's row moves as one item, which is several times as fast as moving its bytes.
        runs = np.ascontiguousarray(pixels).reshape(rows, block, -1).view(f"V{block * channels}")
        cells = np.ascontiguousarray(runs.transpose(0, 2, 1)).view(np.uint8)
        (found,) = self._session(threads).run(None, {"cells": cells[None]})
        runs = found.view(f"V{block}").reshape(rows, columns, block, DESCRIPTOR_LENGTH)
        planes = np.ascontiguousarray(runs.transpose(3, 0, 2, 1)).view(np.uint8)
        return planes.reshape(DESCRIPTOR_LENGTH, rows * block, columns * block)[:, :height, :width]

    def _session(self, threads: int) -> onnxruntime.InferenceSession:
        # A forked child has its parent's sessions but not their threads.
        key = os.getpid(), min(threads, available_cores())
        if key not in self._sessions:
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = key[1]
            options.log_severity_level = _ERRORS_ONLY
            options.add_session_config_entry("session.force_spinning_stop", "1")
            self._sessions[key] = onnxruntime.InferenceSession(self._graph, options, ["CPUExecutionProvider"])
        return self._sessions[key]
