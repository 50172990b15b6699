"""Opening an image file, checking its size and reading its pages."""

import itertools
import math
import os
import pkgutil
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cache, cached_property
from io import BytesIO, TextIOBase
from pathlib import Path
from typing import BinaryIO

import numpy as np

from bpr_edge.detection.image import RowSource
from bpr_edge.options import ChannelOptions, Channels, ReadOptions

from .kinds import HEAD_BYTES, VIDEO, Kind, kind_of, why_unknown
from .limits import (
    ALWAYS_FREE_BYTES,
    DECODER_BYTES,
    MERGING_BYTES,
    MOST_ADDED_BYTES,
    PAGE_BYTES,
    STREAMED_SHARE,
    check_count,
    default_megapixels,
)
from .page import CutOffError, Decoder, ImageError, Page, Pixels, TooLargeError, check_channels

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
        The height and width of each page or frame, as shown. A video's count may change once its end is read.
    is_placed
        Whether the file says where on a map it lies.
    stack
        The axes and spacing of an ImageJ or OME stack.
    frame_rate
        A video's frames a second.
    """

    def __init__(self, stream: BinaryIO, name: str, max_megapixels: float | None = None) -> None:
        self.name, self.max_megapixels = name, max_megapixels
        self._length = stream.seek(0, os.SEEK_END)
        stream.seek(0)
        kind = kind_of(head := stream.read(HEAD_BYTES))
        if kind is None:
            raise ImageError(f"{name}: {why_unknown(head)}")
        self.kind = kind.name
        try:
            open_decoder = _decoder_class(kind)
        except ModuleNotFoundError as error:
            if error.name != "pydicom":
                raise
            raise ImageError(
                f"{name}: reading DICOM needs the extra [dicom]; run: pip install pydicom"
            ) from None
        stream.seek(0)
        with self._named_errors():
            self._decoder: Decoder = open_decoder(stream)
            self.sizes = self._decoder.sizes
            if not self.sizes or min(map(min, self.sizes)) < 1:
                raise ValueError("it holds no pixels")
            check_count(len(self.sizes))
        decoder = self._decoder
        self.is_placed, self.stack, self.frame_rate = decoder.is_placed, decoder.stack, decoder.frame_rate

    def __len__(self) -> int:
        return len(self.sizes)

    def __iter__(self) -> Iterator[Page]:
        return (self.page(index) for index in self.indices())

    def close(self) -> None:
        self._decoder.close()

    def indices(self, channels: Sequence[int] | None = None) -> Iterator[int]:
        """The pages' numbers, to be read in turn. In a hyperstack, `channels` choose among them."""
        if self.kind == VIDEO:  # It must be decoded to tell whether a frame exists.
            self.check_size(0, PAGE_BYTES)
        for index in itertools.count():
            with self._named_errors():
                if not self._decoder.has_page(index):
                    return
            if not (channels and self._channel_of_page) or self._channel_of_page[index] in channels:
                yield index

    @property
    def pixel_count(self) -> int:
        """The pixels of all pages together."""
        return sum(height * width for height, width in self.sizes)

    def page(self, index: int, *, streamed: bool = False, channels: Sequence[int] | None = None) -> Page:
        """Read one page, counted from 0, with all its bands or with the `channels`, counted from 1.

        With `streamed`, a large TIFF page stays on disk, and its `rows` work while the file is open.
        """
        self.check_page(index)
        streamed = streamed and self.can_stream(index)
        self.check_size(index, PAGE_BYTES, streamed=streamed)
        with self._named_errors():
            page = self._decoder.streamed_page(index) if streamed else self._decoder.page(index)
            if page.rows.shape[:2] != self.sizes[index]:
                raise ValueError("its image is not of the size that its header gives")
            if channels and not self._channel_of_page:
                page = page.only(channels)
            elif channels and (own := self._channel_of_page[index]) not in channels:
                raise ImageError(f"page {index} is of channel {own}; choose by page or by channel")
            if not page.is_streamed:
                return page
            return replace(page, rows=_NamedRows(page.rows, self) if streamed else page.pixels)

    def check_page(self, index: int) -> None:
        if not isinstance(index, int | np.integer) or not 0 <= index < len(self):
            raise ImageError(f"{self.name}: there is no page {index!r}; pages run from 0 to {len(self) - 1}")

    def pages_of(self, channels: Sequence[int] | None) -> Sequence[int]:
        """`indices`, as far as the headers tell."""
        if not (channels and self._channel_of_page):
            return range(len(self))
        with self._named_errors():
            check_channels(channels, max(self._channel_of_page))
        return [index for index, own in enumerate(self._channel_of_page) if own in channels]

    @cached_property
    def _channel_of_page(self) -> list[int]:
        """Counted from 1. Empty unless the file keeps its channels as pages."""
        numbers = [plane.channel + 1 for plane in self.stack.planes] if self.stack else []
        return numbers if max(numbers, default=1) > 1 else []

    def layer_count(self, index: int) -> int:
        """How many images a page has to be searched for edges."""
        return self._decoder.load(index).layers

    def memory_needed(self, index: int, pixel_bytes: float, *, streamed: bool = False) -> int:
        """For work on a page that takes so many bytes a pixel, with all that is decoded for it."""
        pixels, load = math.prod(self.sizes[index]), self._decoder.load(index)
        if streamed:
            return int(pixels * pixel_bytes * STREAMED_SHARE * min(load.layers, 2)) + load.streamed_bytes
        merging = MERGING_BYTES if load.layers > 1 else 0
        return int(pixels * (pixel_bytes + merging)) + max(load.decoded_bytes - pixels * DECODER_BYTES, 0)

    def can_stream(self, index: int) -> bool:
        height, width = self.sizes[index]
        return self.kind == "TIFF" and height * width > SMALL_PAGE_PIXELS

    def check_size(self, index: int, pixel_bytes: float, *, streamed: bool = False) -> None:
        """Raise `TooLargeError` if a page is over the limit, for work that takes so many bytes a pixel."""
        height, width = self.sizes[index]
        need = self.memory_needed(index, pixel_bytes, streamed=streamed)
        if self.max_megapixels is None and need <= ALWAYS_FREE_BYTES:
            return
        limit = self.max_megapixels or default_megapixels(need / (height * width))
        # A limit that is given must also hold back a small page with thousands of bands.
        added = self.memory_needed(index, 0, streamed=streamed)
        is_heavy = added > max(limit * 1e6 * MOST_ADDED_BYTES, ALWAYS_FREE_BYTES) and self.max_megapixels
        if height * width > limit * 1e6 or is_heavy:
            layers = self.layer_count(index)
            bands = f" with {layers - 1:,} further bands" if layers > 1 else ""
            raise TooLargeError(
                f"{self.name}: too large: {width:,} × {height:,} pixels{bands} is over the limit of "
                f"{limit:,g} megapixels; raise it with max_megapixels (--max-megapixels) "
                "if there is memory for it"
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
        stream = stream if stream.seekable() else BytesIO(stream.read())
        yield stack.enter_context(closing(ImageFile(stream, name or "image", max_megapixels)))


def read_image(
    source: Source,
    page: int | None = None,
    *,
    channel: Channels | None = None,
    max_megapixels: float | None = None,
) -> Pixels:
    """Read one page of an image file as a viewer shows it.

    Parameters
    ----------
    source
        A path, the file's bytes, or a binary stream. Its content decides the format.
    page
        Which page or frame, counted from 0. Left out, the first, with a warning if there are more.
    channel
        A band, counted from 1; several, as ``[4, 3, 2]`` or ``"2-5"``; or ``"all"``.
        Left out, the grey or RGB image, with a warning if there are more bands.
    max_megapixels
        The largest page to decode. Left out, as much as memory allows.

    Returns
    -------
    numpy.ndarray
        (H, W) grey or (H, W, 3) RGB, upright, at full depth. Unsigned samples span their type's range.
        Transparency is laid over white, unless much would vanish on white. No-data is NaN.
        Given several channels, (H, W, channels).

    Raises
    ------
    ValueError
        The file is not an image, is cut off or damaged, or is over the limit.

    Examples
    --------
    >>> read_image(b"P2 3 1 1023 0 512 1023 ")
    array([[    0, 32800, 65535]], dtype=uint16)
    """
    channels = None if channel is None else ChannelOptions.checked(channel=channel).channels
    with open_image(source, max_megapixels=max_megapixels) as file:
        pages = file.pages_of(channels) if page is None else [page]
        chosen = pages[:1]
        if channel is not None and page is None and file.stack and file._channel_of_page:
            chosen = file.stack.channels_beside(pages[0], channels)
        if len(pages) > len(chosen):
            warnings.warn(
                f"{file.name}: reading the first of {len(pages) // len(chosen)} pages; choose with page=",
                stacklevel=2,
            )
        found = [file.page(index, channels=channels) for index in chosen]
        if channel is None:
            if left_out := bands_left_out(found[0], file.name):
                warnings.warn(f"{left_out}; choose with channel=", stacklevel=2)
            return found[0].pixels
        bands = [band[:] for one in found for band in one.bands]
        return np.ascontiguousarray(bands[0]) if len(bands) == 1 else np.dstack(bands)


def bands_left_out(page: Page, name: str) -> str | None:
    """What to tell someone who is given only `page.pixels`."""
    shown = "first" if len(page.rows.shape) == 2 else "first three"
    return f"{name}: using the {shown} of {len(page.bands)} bands" if page.further else None


def read_only_page(
    source: Source,
    *,
    name: str | None = None,
    max_megapixels: float | None = None,
    channels: Sequence[int] | None = None,
) -> Page:
    """Read a file that must have one page, for work that would otherwise drop the others unnoticed.

    Examples
    --------
    >>> read_only_page(b"P2 2 1 255 0 9 ").pixels
    array([[0, 9]], dtype=uint8)
    """
    with open_image(source, name=name, max_megapixels=max_megapixels) as file:
        if len(pages := file.pages_of(channels)) > 1:
            raise ImageError(
                f"{file.name}: it has {len(pages)} pages, and one is needed here; split the file"
            )
        return file.page(pages[0], channels=channels)
