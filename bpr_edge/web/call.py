"""One request, checked as far as that can be done without decoding a pixel."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, TypeVar

from werkzeug.exceptions import UnsupportedMediaType

from bpr_edge.detection.detector import Detector
from bpr_edge.evaluation.bsds import MAT_SIGNATURE
from bpr_edge.evaluation.matlab import MAX_UNPACKED_BYTES
from bpr_edge.files.kinds import HEAD_BYTES, kind_of
from bpr_edge.files.page import ImageError, Page, TooLargeError
from bpr_edge.files.reading import ImageFile, open_image
from bpr_edge.options import DetectOptions, OptionError, Options, PageOptions
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.model_file import MAX_MODEL_BYTES, read_model

from .parsing import IMAGE_FIELD, Fields, Upload
from .settings import MEGA

Group = TypeVar("Group", bound=Options)

MODEL_FIELD, TRUTH_FIELD = "model", "truth"
# Kernels round rows up and keep a few dozen of them, which is most of the cost of a very thin image.
PADDING = 64
DEFLATE_RATIO = 1032  # The most that it can compress.
MOST_UNPACKED = {MODEL_FIELD: MAX_MODEL_BYTES, TRUTH_FIELD: MAX_UNPACKED_BYTES}


class Call:
    """What an endpoint is asked to do.

    Attributes
    ----------
    uploads
        Each file by its field.
    images
        Those that are images, open and within the limit.
    """

    def __init__(
        self, fields: Fields, models: Mapping[str, Model], max_megapixels: float, cleanup: ExitStack
    ) -> None:
        self._options, self.uploads = fields
        self._model = models[self[DetectOptions].model] if DetectOptions in self._options else None
        self.images = {
            field: _opened(upload, max_megapixels, cleanup)
            for field, upload in self.uploads.items()
            if field != MODEL_FIELD and not (field == TRUTH_FIELD and _head(upload).startswith(MAT_SIGNATURE))
        }
        self.image = self.images[IMAGE_FIELD]
        self.page_number = self[PageOptions].page
        if self.page_number is not None and self.page_number >= len(self.image):
            raise OptionError(f"page: there is no page {self.page_number}; the last is {len(self.image) - 1}")

    def __getitem__(self, group: type[Group]) -> Group:
        return self._options[group]

    def detector(self, threads: int) -> Detector:
        options, upload = self[DetectOptions], self.uploads.get(MODEL_FIELD)
        model = read_model(upload.stream, upload.name) if upload else self._model
        settings: dict[str, Any] = options.model_dump() | {"model": model}
        detector = Detector(**settings, threads=threads)
        # Reports give the model's name, and never the path that the server loaded it from.
        detector.options = options.model_copy(update={"model": upload.name}) if upload else options
        return detector

    def page(self, field: str = IMAGE_FIELD) -> Page:
        """Decode the page that was asked for, or the only one. Only the image itself may have several."""
        file, number = self.images[field], self.page_number if field == IMAGE_FIELD else None
        if number is None and len(file) > 1:
            way_out = "choose one with page=" if field == IMAGE_FIELD else "send one"
            raise ImageError(f"{file.name}: it has {len(file)} pages, and one is needed here; {way_out}")
        return file.page(number or 0)

    def memory(self, bytes_per_pixel: int) -> int:
        """A bound on what the work needs, from the headers."""
        pixels = max(
            file.pixel_count + max(PADDING * (height + width + PADDING) for height, width in file.sizes)
            for file in self.images.values()
        )
        unpacked = sum(
            min(_length(upload) * DEFLATE_RATIO, MOST_UNPACKED[field])
            for field, upload in self.uploads.items()
            if field not in self.images
        )
        return pixels * bytes_per_pixel + 2 * unpacked


def _length(upload: Upload) -> int:
    length = upload.stream.seek(0, os.SEEK_END)
    upload.stream.seek(0)
    return length


def _head(upload: Upload) -> bytes:
    head = upload.stream.read(HEAD_BYTES)
    upload.stream.seek(0)
    return head


def _opened(upload: Upload, max_megapixels: float, cleanup: ExitStack) -> ImageFile:
    if not (head := _head(upload)):
        raise OptionError(f"{upload.name}: the upload is empty; send an image as a file field or as the body")
    try:
        file = cleanup.enter_context(open_image(upload.stream, name=upload.name))
    except ImageError as error:
        if kind_of(head):
            raise
        raise UnsupportedMediaType(str(error)) from None
    if file.pixel_count > max_megapixels * MEGA:
        size = "{1:,} × {0:,} pixels".format(*file.sizes[0]) if len(file) == 1 else f"{len(file):,} pages"
        raise TooLargeError(
            f"{file.name}: too large: {size} make {file.pixel_count / MEGA:,g} megapixels, over this "
            f"server's limit of {max_megapixels:,g}; send a smaller image or raise --max-megapixels"
        )
    return file
