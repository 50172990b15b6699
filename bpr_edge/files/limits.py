"""How much memory there is, what takes it, and how many pieces a file may have."""

from functools import cache
from pathlib import Path

from bpr_edge.options import DetectOptions

from .page import TooLargeError

MAX_PAGES = 100_000
MAX_PIECES = 1_000_000  # Chunks or segments. A PNG of 8 GB has about this many.
# Bytes a pixel, with room for 16-bit colour. Each row of `formats.FORMATS` says what its own work takes.
PAGE_BYTES = 16  # A page, the decoder's copy of it, and its edges.
WHOLE_IMAGE_BYTES = 40  # Also maps or images of the page's size.
STREAMED_BYTES = 0.5  # A streamed page holds only a few bits for each pixel.
# Models other than the default take more for each pixel, up to the size of their bands.
_MODEL_BYTES, _MOST_MODEL_BYTES = 32, 512_000_000
ALWAYS_FREE_BYTES = 64_000_000  # Every core has room for this much, so smaller work is not counted.
_CONTAINER_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def memory_bytes() -> int:
    """The machine's memory, or the container's share of it."""
    import psutil

    shares = (path.read_text().strip() for path in _CONTAINER_LIMITS if path.exists())
    return min([int(psutil.virtual_memory().total), *(int(share) for share in shares if share.isdigit())])


def default_megapixels(pixel_bytes: float) -> float:
    """The largest page that fits in memory, for work that takes so many bytes a pixel."""
    return memory_bytes() / pixel_bytes // 1e6


def model_bytes(name: str, pixels: int) -> int:
    """What the model of this name takes for a page, beyond what the format does."""
    is_default = name == DetectOptions.model_fields["model"].default
    return 0 if is_default else min(pixels * _MODEL_BYTES, _MOST_MODEL_BYTES)


def check_count(count: int, what: str = "pages", limit: int = MAX_PAGES) -> None:
    """Stop listing a file's parts before that alone takes minutes."""
    if count > limit:
        raise TooLargeError(f"too large: it has more than {limit:,} {what}; split the file")
