"""Whether images fit in memory for the work to be done on them, from their headers alone."""

import math
from collections.abc import Iterable

from bpr_edge.files.limits import ALWAYS_FREE_BYTES, memory_bytes, model_bytes
from bpr_edge.files.page import TooLargeError

from .inputs import file_size
from .pairing import Item

# Peak bytes a pixel, on files of 16-bit colour that are full of edges. Set from benchmarks/growth.py.
COMPARING_BYTES = 32  # Without truth.
SCORING_BYTES = 48
TRAINING_BYTES = 112
COVERING_BYTES = 128
# The largest file alone may take all the memory, but several together leave some for other programs.
_SHARE_OF_MEMORY = 0.5


def check_room(items: Iterable[Item], pixel_bytes: int, model: str | None = None) -> float:
    """Raise `TooLargeError` for a file that does not fit. Returns how many may be worked on at once."""
    at_once = math.inf
    for item in items:
        height, width, decoded = file_size(item)
        need = height * width * pixel_bytes + decoded + (model_bytes(model, height * width) if model else 0)
        if need <= ALWAYS_FREE_BYTES:
            continue
        if need > memory_bytes():
            raise TooLargeError(
                f"{item.origin}: too large: {width:,} × {height:,} pixels may need {need / 1e6:,.0f} MB for "
                f"this work, and there are {memory_bytes() / 1e6:,.0f} MB; shrink it or cut it into parts"
            )
        at_once = min(at_once, max(int(_SHARE_OF_MEMORY * memory_bytes() / need), 1))
    return at_once
