"""How much memory there is, what takes it, and how many pieces a file may have."""

from functools import cache

from bpr_edge.kernels.cgroups import memory_limit
from bpr_edge.options import DetectOptions

from .page import TooLargeError

MAX_PAGES = 100_000
MAX_PIECES = 1_000_000  # Chunks or segments. A PNG of 8 GB has about this many.
# Bytes a pixel, with room for 16-bit colour. Each row of `formats.FORMATS` says what its own work takes.
PAGE_BYTES = 16  # A page, the decoder's copy of it, and its edges.
WHOLE_IMAGE_BYTES = 40  # Also maps or images of the page's size.
MERGING_BYTES = 24  # A page with further bands also has one of those at work, and what the others gave.
MOST_ADDED_BYTES = 128  # What decoding may add, for each pixel of a limit that the user sets.
DECODER_BYTES = 12  # The part of these that is for stored samples. A page that has more is charged the rest.
STREAMED_SHARE = 1 / 32  # Of those figures. A streamed page holds only a few bits for each pixel.
# Models other than the default take more for each pixel, up to the size of their bands.
_MODEL_BYTES, _MOST_MODEL_BYTES = 32, 512_000_000
ALWAYS_FREE_BYTES = 64_000_000  # Every core has room for this much, so smaller work is not counted.


@cache
def memory_bytes() -> int:
    """The machine's memory, or the container's share of it."""
    import psutil

    return int(min(psutil.virtual_memory().total, memory_limit()))


def default_megapixels(pixel_bytes: float) -> float:
    """The largest page that fits in memory, for work that takes so many bytes a pixel."""
    megapixels = memory_bytes() / pixel_bytes / 1e6
    return megapixels // 1 or round(megapixels, 6)


def model_bytes(name: str, pixels: int) -> int:
    """What the model of this name takes for a page, beyond what the format does."""
    is_default = name == DetectOptions.model_fields["model"].default
    return 0 if is_default else min(pixels * _MODEL_BYTES, _MOST_MODEL_BYTES)


def check_count(count: int, what: str = "pages", limit: int = MAX_PAGES) -> None:
    """Stop listing a file's parts before that alone takes minutes."""
    if count > limit:
        raise TooLargeError(f"too large: it has more than {limit:,} {what}; split the file")
