"""One request, checked as far as that can be done without decoding a pixel."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, TypeVar, get_args

from werkzeug.exceptions import UnsupportedMediaType

from bpr_edge.detector import Detector
from bpr_edge.evaluation.bsds import MAT_SIGNATURE
from bpr_edge.files.formats import default_model, settle
from bpr_edge.files.kinds import is_video, kind_of
from bpr_edge.files.page import ImageError, Page, Size, TooLargeError
from bpr_edge.files.page_detector import watched
from bpr_edge.files.reading import ImageFile, open_image
from bpr_edge.options import (
    ChannelOptions,
    DetectOptions,
    OptionError,
    Options,
    OutputOptions,
    PageOptions,
    ServiceOptions,
    VideoExtension,
)
from bpr_edge.recognition.model import Model, read_model

from .parsing import IMAGE_FIELD, Fields, Upload
from .settings import MEGA

Group = TypeVar("Group", bound=Options)

MODEL_FIELD, TRUTH_FIELD = "model", "truth"
# At a large scale, a single row takes about as long as this many.
LEAST_THICKNESS = 256
_DEFAULT_MEGAPIXELS = ServiceOptions.model_fields["max_megapixels"].default


class Call:
    """What an endpoint is asked to do.

    Attributes
    ----------
    uploads
        Each file by its field.
    images
        Those that are images, open and within the limit.
    go_on
        Raises if the client has gone.
    """

    def __init__(
        self,
        fields: Fields,
        models: Mapping[str, Model],
        max_megapixels: float,
        cleanup: ExitStack,
        go_on: Callable[[], None],
    ) -> None:
        self._options, self.uploads = fields
        self.go_on = go_on
        chosen = (group.channels for group in self._options.values() if isinstance(group, ChannelOptions))
        self.channels = next(chosen, None)
        if OutputOptions in self:
            self._settle_output()
        self._model = models[self[DetectOptions].model] if DetectOptions in self else None
        self.images = {
            field: _opened(upload, cleanup)
            for field, upload in self.uploads.items()
            if field != MODEL_FIELD and not (field == TRUTH_FIELD and upload.head().startswith(MAT_SIGNATURE))
        }
        self.image = self.images[IMAGE_FIELD]
        self.page_number = self[PageOptions].page
        if self.page_number is not None and self.page_number >= len(self.image):
            raise OptionError(f"page: there is no page {self.page_number}; the last is {len(self.image) - 1}")
        for file in self.images.values():
            _check_pixels(file.name, self.sizes(file), self._layer_counts(file), max_megapixels)

    def _settle_output(self) -> None:
        written = self._options[OutputOptions] = settle(self[OutputOptions])
        if written.extension in get_args(VideoExtension):
            raise OptionError("the service writes no video; ask for tif, or use the command bpr-edge detect")
        if "model" not in (detection := self[DetectOptions]).model_fields_set:
            self._options[DetectOptions] = detection.model_copy(update={"model": default_model(written)})

    def __contains__(self, group: type[Options]) -> bool:
        return group in self._options

    def __getitem__(self, group: type[Group]) -> Group:
        return self._options[group]

    def pages(self, file: ImageFile) -> Sequence[int]:
        """The pages that may be decoded. A document's stand alone, but a frame is built on earlier ones."""
        if file is not self.image:
            return range(len(file))
        if self.page_number is not None and file.kind in ("TIFF", "PDF", "DICOM"):
            return [self.page_number]
        return file.pages_of(self.channels)

    def sizes(self, file: ImageFile) -> list[Size]:
        return [file.sizes[index] for index in self.pages(file)]

    def _layer_counts(self, file: ImageFile) -> list[int]:
        """How often each of those pages is searched for edges."""
        if file is not self.image or DetectOptions not in self:
            return [1] * len(self.pages(file))
        counts = map(file.layer_count, self.pages(file))
        return [min(count, len(self.channels)) if self.channels else count for count in counts]

    def detector(self, threads: int) -> Detector:
        options, upload = self[DetectOptions], self.uploads.get(MODEL_FIELD)
        model = read_model(upload.stream, upload.name) if upload else self._model
        settings: dict[str, Any] = options.model_dump() | {"model": model}
        detector = Detector(**settings, threads=threads)
        # Reports give the model's name, and never the path that the server loaded it from.
        detector.options = options.model_copy(update={"model": upload.name}) if upload else options
        return watched(detector, self.go_on)

    def page(self, field: str = IMAGE_FIELD) -> Page:
        """Decode the page that was asked for, or the only one. Only the image itself may have several."""
        file, number = self.images[field], self.page_number if field == IMAGE_FIELD else None
        pages = self.pages(file)
        if number is None and len(pages) > 1:
            way_out = "choose one with page=" if field == IMAGE_FIELD else "send one"
            raise ImageError(f"{file.name}: it has {len(pages)} pages, and one is needed here; {way_out}")
        page = file.page(
            pages[0] if number is None else number, channels=self.channels if file is self.image else None
        )
        self.go_on()
        return page


def _opened(upload: Upload, cleanup: ExitStack) -> ImageFile:
    if not (head := upload.head()):
        raise OptionError(f"{upload.name}: the upload is empty; send an image as a file field or as the body")
    if is_video(head):
        raise UnsupportedMediaType(
            f"{upload.name}: the service takes no video; use the command bpr-edge detect"
        )
    try:
        return cleanup.enter_context(open_image(upload.stream, name=upload.name))
    except ImageError as error:
        if kind_of(head):
            raise
        raise UnsupportedMediaType(str(error)) from None


def _check_pixels(name: str, sizes: list[Size], layers: list[int], max_megapixels: float) -> None:
    sizes_searched = list(zip(sizes, layers, strict=True))
    megapixels = sum(math.prod(size) * count for size, count in sizes_searched) / MEGA
    if megapixels > max_megapixels:
        size = "{1:,} x {0:,} pixels".format(*sizes[0]) if len(sizes) == 1 else f"{len(sizes):,} pages"
        bands, fewer = (" with their bands", "choose some with channel=, ") if max(layers) > 1 else ("", "")
        raise TooLargeError(
            f"{name}: too large: {size}{bands} make {megapixels:,g} megapixels, over this "
            f"server's limit of {max_megapixels:,g}; {fewer}send a smaller image or raise --max-megapixels"
        )
    length = sum(max(size) * count for size, count in sizes_searched)
    if LEAST_THICKNESS * length > max(max_megapixels, _DEFAULT_MEGAPIXELS) * MEGA:
        raise TooLargeError(
            f"{name}: too large: a page counts as at least {LEAST_THICKNESS} pixels thick, which puts "
            "this file over the server's limit; split it or raise --max-megapixels"
        )
