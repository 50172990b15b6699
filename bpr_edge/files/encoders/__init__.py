"""One encoder for each file type in `bpr_edge.files.formats`. The stamp's footer finishes what they write."""

from typing import NamedTuple

from bpr_edge.files.drawing import Drawing
from bpr_edge.files.page import Dpi, Tag
from bpr_edge.files.stacks import Stack

# ISA-L at this level packs edge maps as tightly as zlib's default does, in a tenth of the time.
DEFLATE_LEVEL = 1


class Sheet(NamedTuple):
    """One page of a result."""

    drawing: Drawing
    dpi: Dpi | None = None
    placement: tuple[Tag, ...] = ()
    stack: Stack | None = None  # Of the pages that go into this file.
    frame_rate: float | None = None
