"""The samples of a streamed page with many bands, decoded once and then read one band at a time."""

import tempfile
import weakref
from types import EllipsisType
from typing import IO

import numpy as np

from bpr_edge.files.page import Pixels

from .samples import StoredSamples

_BLOCK_BYTES = 16 << 20


def temporary_file(owner: object) -> IO[bytes]:
    """A nameless file that lasts as long as its owner."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    weakref.finalize(owner, file.close)
    return file


class Spool:
    """Whole planes in a temporary file. Without it, each band would decode all the others again."""

    def __init__(self, samples: StoredSamples) -> None:
        self.height, self.width, self.dtype = samples.height, samples.width, samples.dtype
        self.count, self.row_bytes = samples.planes * samples.interleaved, self.width * self.dtype.itemsize
        self.file = temporary_file(self)
        rows = max(1, _BLOCK_BYTES // (self.row_bytes * self.count))
        for top in range(0, self.height, rows):
            block = samples.read(top, min(top + rows, self.height))
            for sample in range(self.count):
                self.file.seek((sample * self.height + top) * self.row_bytes)
                self.file.write(block[..., sample].tobytes())
        samples.kept.clear()

    def read(self, top: int, bottom: int) -> "SpooledRows":
        return SpooledRows(self, top, bottom)


class SpooledRows:
    """Stands for (rows, width, samples), and reads only the samples that ``[..., which]`` asks for."""

    def __init__(self, spool: Spool, top: int, bottom: int) -> None:
        self.spool, self.top, self.rows = spool, top, bottom - top

    def __getitem__(self, key: tuple[EllipsisType, int | slice]) -> Pixels:
        spool, which = self.spool, key[1]
        if isinstance(which, slice):
            return np.dstack([self[..., sample] for sample in range(spool.count)[which]])
        spool.file.seek((which * spool.height + self.top) * spool.row_bytes)
        return np.frombuffer(spool.file.read(self.rows * spool.row_bytes), spool.dtype).reshape(self.rows, -1)
