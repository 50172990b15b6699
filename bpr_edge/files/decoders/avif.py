"""AVIF. Pillow keeps only 8 bits, so libavif is asked for deeper samples directly."""

from io import BytesIO
from typing import BinaryIO

import imagecodecs
from PIL.AvifImagePlugin import AvifImageFile

from bpr_edge.files.page import Pixels
from bpr_edge.files.viewing.tones import to_full_range

from .boxes import check_complete
from .pillow import PillowDecoder

_HIGH_DEPTH, _TWELVE_BITS = 0x40, 0x20  # Flags in the third byte of the codec's configuration box.


class Avif(PillowDecoder):
    def __init__(self, stream: BinaryIO) -> None:
        self.data = stream.read()
        check_complete(self.data)
        super().__init__(AvifImageFile(BytesIO(self.data)))

    def frame(self, index: int) -> Pixels:
        flags = self.data[self.data.index(b"av1C") + 6]
        if not flags & _HIGH_DEPTH:
            return super().frame(index)
        samples = imagecodecs.avif_decode(self.data, index=index)
        if samples.itemsize > 1:
            samples = to_full_range(samples, 4095 if flags & _TWELVE_BITS else 1023)
        return samples
