"""From the pages of an open image file to a result, in any format."""

import copy
from collections.abc import Callable, Iterator, Sequence
from io import BytesIO
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import numpy as np

from bpr_edge.files.encoders import Sheet
from bpr_edge.kernels.bands import available_cores
from bpr_edge.options import OutputOptions

from .formats import FILE_TYPES, FORMATS, function, settle
from .limits import STREAMED_BYTES
from .page import ImageError
from .reading import ImageFile
from .stamp import add_stamp

if TYPE_CHECKING:
    from bpr_edge.detector import Detector

# A file is decoded by one thread at a time, so more than these would only hold more bands in memory.
_STREAMING_THREADS = 4


class Rendered(NamedTuple):
    """A result in memory."""

    data: bytes
    media_type: str
    extension: str


class Result:
    """What is to be made of one image file. Building it checks every page's size and decodes nothing.

    Attributes
    ----------
    extension
        The file type. Unless asked for another, a file with many pages or a place on a map gets TIFF.
    pixel_bytes
        The memory that each pixel of a page may take, if the page is not streamed.
    parts
        The pages that go into each output file.
    """

    def __init__(self, file: ImageFile, settled: OutputOptions) -> None:
        self.file, self.format = file, FORMATS[str(settled.format)]
        needs_tiff = "tif" in self.format.extensions and (len(file) > 1 or file.is_placed)
        self.extension: str = settled.extension or ("tif" if needs_tiff else self.format.extensions[0])
        self.options = settled.model_copy(update={"extension": self.extension})
        self.type = FILE_TYPES[self.extension]
        self.pixel_bytes = self.format.pixel_bytes(self.extension)
        pages = range(len(file))
        for index in pages:
            streamed = self.format.streams and file.can_stream(index)
            file.check_size(index, STREAMED_BYTES if streamed else self.pixel_bytes)
        self.parts = [pages] if self.type.many_pages else [pages[index : index + 1] for index in pages]

    def write(
        self,
        stream: BinaryIO,
        pages: Sequence[int],
        detector: "Detector",
        before_page: Callable[[], None] = lambda: None,
    ) -> None:
        """Write one of the `parts` to an empty stream that can also be read."""

        def sheets() -> Iterator[Sheet]:
            for index in pages:
                before_page()
                yield self._draw(index, detector)

        try:
            function(self.type.write)(stream, sheets(), self.file.pixel_count)
        except ImageError:
            raise
        except ValueError as error:
            error.args = (f"{self.file.name}: {error}",)
            raise
        if self.type.footer:
            add_stamp(stream, self.type.footer)

    def _draw(self, index: int, detector: "Detector") -> Sheet:
        page = self.file.page(index, streamed=self.format.streams)
        if not isinstance(page.rows, np.ndarray):
            detector = with_threads(detector, min(detector.threads or available_cores(), _STREAMING_THREADS))
        return Sheet(function(self.format.draw)(detector, page, self.options), page.dpi, page.placement)


def with_threads(detector: "Detector", threads: int) -> "Detector":
    other = copy.copy(detector)
    other.threads = threads
    return other


def render(
    file: ImageFile,
    detector: "Detector",
    options: OutputOptions | None = None,
    *,
    page: int | None = None,
    way_to_pages: str = "choose one with page=",
) -> Rendered:
    """Make the bytes of one output file from every page of an image file, or from the one `page`.

    Examples
    --------
    >>> from bpr_edge import Detector
    >>> from bpr_edge.files.reading import open_image
    >>> with open_image(b"P2 2 1 255 0 9 ") as file:
    ...     render(file, Detector(), OutputOptions(format="overlay")).media_type
    'image/png'
    """
    settled = settle(options or OutputOptions())
    if page is not None and not (settled.extension or file.is_placed):
        settled = settle(settled, FORMATS[str(settled.format)].extensions[0])  # One page needs no TIFF.
    result = Result(file, settled)
    if page is None and len(result.parts) > 1:
        as_tiff = "ask for tif, or " if "tif" in result.format.extensions else ""
        raise ImageError(
            f"{file.name}: it has {len(file)} pages, and a .{result.extension} file holds one; "
            f"{as_tiff}{way_to_pages}"
        )
    stream = BytesIO()
    result.write(stream, result.parts[0] if page is None else [page], detector)
    return Rendered(stream.getvalue(), result.type.media_type, result.extension)
