"""Upright bands of an image that is stored turned, without holding it in memory."""

import math
from functools import cached_property
from typing import IO

import numpy as np

from bpr_edge.detection.image import RowSource
from bpr_edge.files.page import Pixels
from bpr_edge.files.viewing.orientation import Orientation

from .spool import temporary_file

_BLOCK_BYTES = 16 << 20


class TurnedRows:
    def __init__(self, stored: RowSource, orientation: Orientation) -> None:
        self.stored, self.orientation = stored, orientation
        self.shape = (*orientation.size(*stored.shape[:2]), *stored.shape[2:])
        self.dtype = stored.dtype
        self.pixel_bytes = math.prod(stored.shape[2:]) * stored.dtype.itemsize
        self.block_rows = max(1, _BLOCK_BYTES // (stored.shape[1] * self.pixel_bytes))

    def __getitem__(self, band: slice) -> Pixels:
        height = self.shape[0]
        top, bottom, _ = band.indices(height)
        if not any(self.orientation):
            return np.ascontiguousarray(self.stored[top:bottom])
        if bottom - top == height:
            return self.orientation.upright(self.stored[:])
        if self.orientation.upside_down:
            top, bottom = height - bottom, height - top
        rows = self._columns(top, bottom) if self.orientation.transposed else self.stored[top:bottom]
        return self.orientation._replace(transposed=False).upright(rows)

    def _columns(self, first: int, last: int) -> Pixels:
        band = np.empty((last - first, *self.shape[1:]), self.dtype)
        for left in range(0, self.shape[1], self.block_rows):
            part = band[:, left : left + self.block_rows]
            self._spool.seek((left * self.shape[0] + first * part.shape[1]) * self.pixel_bytes)
            part[...] = np.frombuffer(self._spool.read(part.nbytes), self.dtype).reshape(part.shape)
        return band

    @cached_property
    def _spool(self) -> IO[bytes]:
        """Transposed blocks in a temporary file. Without it, every band would decode the whole image."""
        spool = temporary_file(self)
        for top in range(0, self.stored.shape[0], self.block_rows):
            spool.write(Orientation(transposed=True).upright(self.stored[top : top + self.block_rows]).data)
        return spool
