"""The container that AVIF and HEIC share."""

from bpr_edge.files.page import CutOffError

_ESSENTIAL = (b"ftyp", b"meta", b"moov", b"mdat")


def check_complete(data: bytes) -> None:
    """Refuse a file that ends inside its headers or picture data. Phones append other things after those."""
    at = 0
    while data[at + 4 : at + 8].isalnum():
        size = int.from_bytes(data[at : at + 4])
        if size == 1:
            size = int.from_bytes(data[at + 8 : at + 16])
        if at + size > len(data) and data[at + 4 : at + 8] in _ESSENTIAL:
            raise CutOffError
        if size < 8:  # Zero means that the box runs to the end of the file.
            return
        at += size
