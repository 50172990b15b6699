"""Running a U-Net under ONNX Runtime."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import cv2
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


class Margin(NamedTuple):
    """Pixels that are added before and after each side, and then up to a multiple of so many blocks."""

    start: int = 0
    end: int = 0
    multiple: int = 1
    kind: int = cv2.BORDER_REPLICATE


class UNet:
    """Checked weights, ready to describe images. Threads may share one."""

    def __init__(self, layout: Layout, weights: Mapping[str, NDArray[Any]], margin: Margin) -> None:
        layout.check(weights)
        self.layout, self._margin = layout, margin
        self._graph = build_graph(layout, weights)
        self._sessions: dict[tuple[int, int], onnxruntime.InferenceSession] = {}

    def describe(self, pixels: NDArray[Any], threads: int) -> NDArray[np.uint8]:
        """From (height, width, channels) to (4, height, width)."""
        height, width, channels = pixels.shape
        block, (start, end, multiple, kind) = self.layout.block, self._margin
        below, right = (end + -(start + side + end) % (multiple * block) for side in (height, width))
        pixels = cv2.copyMakeBorder(pixels, start, below, start, right, kind)
        rows, columns = len(pixels) // block, pixels.shape[1] // block
        # A block's row moves as one item, which is several times as fast as moving its bytes.
        runs = pixels.reshape(rows, block, -1).view(f"V{block * channels}")
        cells = np.ascontiguousarray(runs.transpose(0, 2, 1)).view(np.uint8)
        (found,) = self._session(threads).run(None, {"cells": cells[None]})
        runs = found.view(f"V{block}").reshape(rows, columns, block, DESCRIPTOR_LENGTH)
        planes = np.ascontiguousarray(runs.transpose(3, 0, 2, 1)).view(np.uint8)
        return planes.reshape(DESCRIPTOR_LENGTH, rows * block, columns * block)[
            :, start : start + height, start : start + width
        ]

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
