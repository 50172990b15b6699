"""How large a page may be when nobody says, and how many pieces a file may have."""

from functools import cache
from pathlib import Path

from bpr_edge.files.page import TooLargeError

MAX_PAGES = 100_000
MAX_PIECES = 1_000_000  # Chunks or segments. A PNG of 8 GB has about this many.
# Room for a pixel of 16-bit colour, the decoder's copy of it, and a soft map.
BYTES_PER_PIXEL = 16
# A streamed page holds only a few bits for each pixel.
STREAMED_BYTES_PER_PIXEL = 0.5
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@cache
def memory_bytes() -> int:
    """The machine's memory, or the container's share of it."""
    import psutil

    total = int(psutil.virtual_memory().total)
    share = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(total, int(share)) if share.isdigit() else total


def default_megapixels(*, streamed: bool) -> float:
    """The largest page that fits in memory."""
    return memory_bytes() / (STREAMED_BYTES_PER_PIXEL if streamed else BYTES_PER_PIXEL) // 1e6


def check_count(count: int, what: str = "pages", limit: int = MAX_PAGES) -> None:
    """Stop listing a file's parts before that alone takes minutes."""
    if count > limit:
        raise TooLargeError(f"too large: it has more than {limit:,} {what}; split the file")
