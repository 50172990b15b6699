"""Any range of one long Deflate stream, without holding it all and without starting over each time."""

import zlib
from typing import BinaryIO

_BLOCK_BYTES = 4 << 20
_READ_BYTES = 1 << 15
_KEPT_BLOCKS = 4  # Bands overlap, and threads ask for them a little out of order.


class Inflater:
    """Inflates block by block, and remembers the decompressor's state at the start of each."""

    def __init__(self, stream: BinaryIO, offset: int, length: int) -> None:
        self.stream, self.offset, self.end = stream, offset, offset + length
        self.starts = [(zlib.decompressobj(), offset)]
        self.kept: dict[int, bytes] = {}

    def read(self, start: int, end: int) -> bytes:
        """The inflated bytes in a range; fewer if the stream ends first."""
        return b"".join(
            memoryview(self._block(first // _BLOCK_BYTES))[max(start - first, 0) : end - first]
            for first in range(start - start % _BLOCK_BYTES, end, _BLOCK_BYTES)
        )

    def _block(self, index: int) -> bytes:
        while len(self.starts) <= index:
            self._inflate(len(self.starts) - 1)
        block = self.kept[index] = self.kept.pop(index, b"") or self._inflate(index)
        if len(self.kept) > _KEPT_BLOCKS:
            del self.kept[next(iter(self.kept))]
        return block

    def _inflate(self, index: int) -> bytes:
        saved, at = self.starts[index]
        state, parts, missing = saved.copy(), [], _BLOCK_BYTES
        while missing and not state.eof:
            self.stream.seek(at)
            packed = self.stream.read(min(_READ_BYTES, self.end - at))
            parts.append(state.decompress(packed, missing))
            if not (packed or parts[-1]):
                break
            at += len(packed) - len(state.unconsumed_tail)
            missing -= len(parts[-1])
        if len(self.starts) == index + 1:
            self.starts.append((state, at))
        return b"".join(parts)
