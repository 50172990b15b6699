"""The container of nested boxes that AVIF and HEIC share."""

from collections.abc import Iterator

from bpr_edge.files.page import CutOffError

_ESSENTIAL = (b"ftyp", b"meta", b"moov", b"mdat")


def boxes(data: bytes) -> Iterator[tuple[bytes, int, int]]:
    """The name of each outermost box, and where its content starts and ends."""
    at = 0
    while (name := data[at + 4 : at + 8]).isalnum():
        size, header = int.from_bytes(data[at : at + 4]), 8
        if size == 1:
            size, header = int.from_bytes(data[at + 8 : at + 16]), 16
        end = at + size if size >= header else len(data)
        yield name, at + header, end
        at = end


def check_complete(data: bytes) -> None:
    """Refuse a file that ends inside its headers or image data. Phones append other things after those."""
    if any(end > len(data) and name in _ESSENTIAL for name, _, end in boxes(data)):
        raise CutOffError
