"""Opening an image file, checking its size and reading its pages."""

import os
import pkgutil
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from io import BytesIO, TextIOBase
from pathlib import Path
from typing import BinaryIO

import numpy as np

from bpr_edge.detection.image import RowSource
from bpr_edge.options import ReadOptions

from .kinds import HEAD_BYTES, Kind, kind_of, why_unknown
from .limits import (
    ALWAYS_FREE_BYTES,
    PAGE_BYTES,
    STREAMED_BYTES,
    check_count,
    default_megapixels,
)
from .page import CutOffError, Decoder, ImageError, Page, Pixels, TooLargeError

Source = str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO

# Below this a page is not worth decoding more than once.
SMALL_PAGE_PIXELS = 32_000_000
_PILLOW_RAN_OUT = re.compile("truncated|not enough image data", re.IGNORECASE)


class ImageFile:
    """An open image file. Only its headers have been read.

    Attributes
    ----------
    name
        What messages call the file.
    kind
        Its format, such as "JPEG".
    sizes
        The height and width of each page or frame, as shown.
    """

    def __init__(self, stream: BinaryIO, name: str, max_megapixels: float | None = None) -> None:
        self.name, self.max_megapixels = name, max_megapixels
        self._length = stream.seek(0, os.SEEK_END)
        stream.seek(0)
        kind = kind_of(head := stream.read(HEAD_BYTES))
        if kind is None:
            raise ImageError(f"{name}: {why_unknown(head)}")
        self.kind = kind.name
        open_decoder = _decoder_class(kind)
        stream.seek(0)
        with self._named_errors():
            self._decoder: Decoder = open_decoder(stream)
            self.sizes = self._decoder.sizes
            if not self.sizes or min(map(min, self.sizes)) < 1:
                raise ValueError("it holds no pixels")
            check_count(len(self.sizes))

    def __len__(self) -> int:
        return len(self.sizes)

    def __iter__(self) -> Iterator[Page]:
        return (self.page(index) for index in range(len(self)))

    @property
    def pixel_count(self) -> int:
        """The pixels of all pages together."""
        return sum(height * width for height, width in self.sizes)

    @property
    def is_placed(self) -> bool:
        """Whether the file says where on a map it lies."""
        return getattr(self._decoder, "is_placed", False)

    def page(self, index: int, *, streamed: bool = False) -> Page:
        """Read one page, counted from 0.

        With `streamed`, a large TIFF page stays on disk, and its `rows` work while the file is open.
        """
        if not isinstance(index, int | np.integer) or not 0 <= index < len(self):
            raise ImageError(f"{self.name}: there is no page {index!r}; pages run from 0 to {len(self) - 1}")
        streamed = streamed and self.can_stream(index)
        self.check_size(index, STREAMED_BYTES if streamed else PAGE_BYTES)
        with self._named_errors():
            page = self._decoder.page(index)
            if page.rows.shape[:2] != self.sizes[index]:
                raise ValueError("its image is not of the size that its header gives")
            if isinstance(page.rows, np.ndarray):
                return page
            return replace(page, rows=_NamedRows(page.rows, self) if streamed else page.pixels)

    def can_stream(self, index: int) -> bool:
        height, width = self.sizes[index]
        return self.kind == "TIFF" and height * width > SMALL_PAGE_PIXELS

    def check_size(self, index: int, pixel_bytes: float) -> None:
        """Raise `TooLargeError` if a page is over the limit, for work that takes so many bytes a pixel."""
        height, width = self.sizes[index]
        if self.max_megapixels is None and height * width * pixel_bytes <= ALWAYS_FREE_BYTES:
            return
        limit = self.max_megapixels or default_megapixels(pixel_bytes)
        if height * width > limit * 1e6:
            raise TooLargeError(
                f"{self.name}: too large: {width:,} × {height:,} pixels is over the limit of {limit:,g} "
                "megapixels; raise it with max_megapixels (--max-megapixels) if there is memory for it"
            )

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        """Decoders meet damage with every kind of exception. Give each the file's name and a way out."""
        try:
            yield
        except MemoryError:
            raise TooLargeError(f"{self.name}: too large for the memory that is free") from None
        except Exception as error:
            if isinstance(error, OSError) and error.errno:
                raise OSError(error.errno, error.strerror, self.name) from None
            if isinstance(error, CutOffError) or _PILLOW_RAN_OUT.search(str(error)):
                cause = f"the file ends early ({self._length:,} bytes); copy it again"
                raise CutOffError(f"{self.name}: {cause}") from None
            if isinstance(error, ImageError):
                raise type(error)(f"{self.name}: {error}") from None
            detail = " ".join(str(error).split())[:200] or type(error).__name__
            raise ImageError(
                f"{self.name}: the {self.kind} file is damaged or of an unsupported kind ({detail}); "
                "copy or save it again"
            ) from error


class _NamedRows:
    """Rows that are decoded later, with errors that still name the file."""

    def __init__(self, rows: RowSource, file: ImageFile) -> None:
        self.rows, self.file, self.shape, self.dtype = rows, file, rows.shape, rows.dtype

    def __getitem__(self, band: slice) -> Pixels:
        with self.file._named_errors():
            return self.rows[band]


@cache
def _decoder_class(kind: Kind) -> type:
    return pkgutil.resolve_name(f"bpr_edge.files.decoders.{kind.decoder}")


@contextmanager
def open_image(
    source: Source, *, name: str | None = None, max_megapixels: float | None = None
) -> Iterator[ImageFile]:
    """Open an image file and read its headers.

    Parameters
    ----------
    source
        A path, the file's bytes, or a binary stream.
    name
        What messages call the file. Left out, its path.
    max_megapixels
        The largest page to decode. Left out, as much as memory allows.

    Examples
    --------
    >>> with open_image(b"P2 2 1 255 0 9 ") as file:
    ...     file.kind, file.sizes, [page.pixels.tolist() for page in file]
    ('PNM', [(1, 2)], [[[0, 9]]])
    """
    if max_megapixels is not None:
        max_megapixels = ReadOptions.checked(max_megapixels=max_megapixels).max_megapixels
    with ExitStack() as stack:
        stream: BinaryIO
        if isinstance(source, str | os.PathLike):
            name, stream = name or os.fspath(source), stack.enter_context(Path(source).open("rb"))
        elif isinstance(source, bytes | bytearray | memoryview):
            stream = BytesIO(source)
        elif hasattr(source, "read") and not isinstance(source, TextIOBase):
            stream = source
        else:
            raise ValueError(f"expected a path, bytes or a binary stream, not {type(source).__name__}")
        yield ImageFile(
            stream if stream.seekable() else BytesIO(stream.read()), name or "image", max_megapixels
        )


def read_image(source: Source, page: int | None = None, *, max_megapixels: float | None = None) -> Pixels:
    """Read one page of an image file as a viewer shows it.

    Parameters
    ----------
    source
        A path, the file's bytes, or a binary stream. Its content decides the format.
    page
        Which page or frame, counted from 0. Left out, the first, with a warning if there are more.
    max_megapixels
        The largest page to decode. Left out, as much as memory allows.

    Returns
    -------
    numpy.ndarray
        (H, W) grey or (H, W, 3) RGB, upright, at full depth. Unsigned samples span their type's range.
        Transparency is laid over white, or over black if nothing would show on white. No-data is NaN.

    Raises
    ------
    ValueError
        The file is not an image, is cut off or damaged, or is over the limit.

    Examples
    --------
    >>> read_image(b"P2 3 1 1023 0 512 1023 ")
    array([[    0, 32800, 65535]], dtype=uint16)
    """
    with open_image(source, max_megapixels=max_megapixels) as file:
        if page is None and len(file) > 1:
            warnings.warn(
                f"{file.name}: reading the first of {len(file)} pages; choose with page=", stacklevel=2
            )
        return file.page(0 if page is None else page).pixels


def read_only_page(source: Source, *, name: str | None = None, max_megapixels: float | None = None) -> Page:
    """Read a file that must have one page, for work that would otherwise drop the others unnoticed.

    Examples
    --------
    >>> read_only_page(b"P2 2 1 255 0 9 ").pixels
    array([[0, 9]], dtype=uint8)
    """
    with open_image(source, name=name, max_megapixels=max_megapixels) as file:
        if len(file) > 1:
            raise ImageError(f"{file.name}: it has {len(file)} pages, and one is needed here; split the file")
        return file.page(0)
