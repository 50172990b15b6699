"""From the pages of an open image file to a result, in any format."""

import copy
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from io import BytesIO
from typing import BinaryIO, NamedTuple

from bpr_edge.detector import Detector
from bpr_edge.files.encoders import Sheet
from bpr_edge.kernels.bands import available_cores
from bpr_edge.options import OutputOptions

from .formats import FILE_TYPES, FORMATS, check_model, function, settle
from .page import ImageError, stated_dpi
from .page_detector import for_page
from .reading import ImageFile, bands_left_out
from .stamp import PAGE, RESULT, add_stamp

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
        The file type that was asked for, or else the one that suits the file.
    pages
        The pages that are drawn, as far as the headers tell.
    memory_needed
        For the costliest of them, without what a model adds.
    """

    def __init__(self, file: ImageFile, settled: OutputOptions, page: int | None = None) -> None:
        self.file, self.format, self.page = file, FORMATS[str(settled.format)], page
        self.pages = file.pages_of(settled.channels) if page is None else [page]
        self.extension: str = settled.extension or self._usual_extension(str(settled.format))
        self.options = settled.model_copy(update={"extension": self.extension})
        self.type = FILE_TYPES[self.extension]
        self.is_numbered = len(self.pages) > 1 and not self.type.many_pages
        self.memory_needed, pixel_bytes = 0, self.format.pixel_bytes(self.extension)
        for index in self.pages:
            file.check_page(index)
            streamed = self.format.streams and file.can_stream(index)
            file.check_size(index, pixel_bytes, streamed=streamed)
            need = file.memory_needed(index, pixel_bytes, streamed=streamed)
            self.memory_needed = max(self.memory_needed, need)

    def _usual_extension(self, format: str) -> str:
        if format == "ink" and self.file.kind == "PDF" and self.page is None:
            return "pdf"
        needs_tiff = self.format.extensions[0] == "png" and (len(self.pages) > 1 or self.file.is_placed)
        return "tif" if needs_tiff else self.format.extensions[0]

    def parts(self) -> Iterator[Iterable[int]]:
        """The pages of each output file. Write each before taking the next."""
        pages = self.file.indices(self.options.channels) if self.page is None else self.pages
        return iter([pages]) if self.type.many_pages else ([index] for index in pages)

    def write(
        self,
        stream: BinaryIO,
        pages: Iterable[int],
        detector: Detector,
        before_page: Callable[[], None] = lambda: None,
    ) -> None:
        """Write one of the `parts` to an empty stream that can also be read."""
        stack = self.file.stack if self.type.many_pages else None
        stack = stack and stack.for_result(self.pages, self.file.sizes)

        def sheets() -> Iterator[Sheet]:
            for index in pages:
                before_page()
                yield self._draw(index, detector)._replace(stack=stack)

        try:
            function(self.type.write)(stream, sheets(), self.file.pixel_count)
        except ValueError as error:
            if not str(error).startswith(f"{self.file.name}: "):
                error.args = (f"{self.file.name}: {error}",)
            raise
        if self.type.footer:
            add_stamp(stream, self.type.footer, PAGE if self.is_numbered else RESULT)

    def _draw(self, index: int, detector: Detector) -> Sheet:
        page = self.file.page(index, streamed=self.format.streams, channels=self.options.channels)
        if self.format.needs_model:
            if left_out := bands_left_out(page, self.file.name):
                warnings.warn(f"{left_out}; choose another with --channel", stacklevel=1)
            page = replace(page, further=(), opacity=None)
        if page.is_streamed:
            detector = with_threads(detector, min(detector.threads or available_cores(), _STREAMING_THREADS))
        draw = function(self.format.draw_by_type.get(self.extension, self.format.draw))
        drawing = draw(for_page(detector, page), page, self.options)
        dpi = page.dpi and stated_dpi(*page.dpi)  # An electron microscope's may be more than a file can hold.
        return Sheet(drawing, dpi, page.placement, frame_rate=self.file.frame_rate)


def with_threads(detector: Detector, threads: int) -> Detector:
    other = copy.copy(detector)
    other.threads = threads
    return other


def render(
    file: ImageFile,
    detector: Detector,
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
    result = Result(file, settle(options or OutputOptions()), page)
    check_model(detector.model, result.options)
    if result.is_numbered:
        as_tiff = "ask for tif or pdf, or " if "tif" in result.format.extensions else ""
        raise ImageError(
            f"{file.name}: it has {len(result.pages)} pages, and a .{result.extension} file holds one; "
            f"{as_tiff}{way_to_pages}"
        )
    stream = BytesIO()
    result.write(stream, next(result.parts()), detector)
    return Rendered(stream.getvalue(), result.type.media_type, result.extension)
