"""What can be posted. The table at the end gives the routes, their checks and their OpenAPI description."""

import base64
import json
from collections.abc import Callable, Mapping
from io import BytesIO
from types import MappingProxyType
from typing import NamedTuple

from bpr_edge.evaluation.comparison import compare as compare_methods
from bpr_edge.files.drawing import for_display
from bpr_edge.files.encoders import Sheet, png
from bpr_edge.files.formats import FILE_TYPES, FORMATS, settle
from bpr_edge.files.page import ImageError
from bpr_edge.files.writing import Result
from bpr_edge.options import (
    CompareOptions,
    DetectOptions,
    Options,
    OutputOptions,
    PageOptions,
    ReportOptions,
)

from .call import MODEL_FIELD, TRUTH_FIELD, Call
from .parsing import IMAGE_FIELD

JSON, PNG, HTML = "application/json", "image/png", "text/html"
# Peak bytes for each pixel, with room for 16-bit colour: benchmarks/service_memory.py.
MAP_BYTES, WHOLE_IMAGE_BYTES = 16, 48


class Reply(NamedTuple):
    data: bytes
    media_type: str
    extension: str
    headers: Mapping[str, str] = MappingProxyType({})


class Endpoint(NamedTuple):
    answer: Callable[[Call, int], Reply]  # Given the threads that it may use. Its docstring is published.
    groups: tuple[type[Options], ...]
    files: dict[str, str]
    media_types: tuple[str, ...]
    bytes_per_pixel: Callable[[Call], int] = lambda _: WHOLE_IMAGE_BYTES


def detect(call: Call, threads: int) -> Reply:
    """Find an image's edges.

    The answer is a PNG map, white on black, unless `format` asks for an overlay, paths, regions or another
    file type. A file with several pages, or with a place on a map, gets a TIFF.
    """
    result = Result(call.image, settle(call[OutputOptions]))
    if call.page_number is None and len(result.parts) > 1:
        raise ImageError(
            f"{call.image.name}: it has {len(call.image)} pages, and a .{result.extension} file holds one; "
            "choose it with page="
        )
    pages = result.parts[0] if call.page_number is None else [call.page_number]
    result.write(stream := BytesIO(), pages, call.detector(threads))
    return Reply(stream.getvalue(), result.type.media_type, result.extension)


def _detect_bytes(call: Call) -> int:
    return MAP_BYTES if FORMATS[str(settle(call[OutputOptions]).format)].streams else WHOLE_IMAGE_BYTES


def compare(call: Call, threads: int) -> Reply:
    """Run bpr-edge beside Sobel and Canny.

    The report has each method's edges and time and, given `truth`, its scores and curve.
    """
    name, truth = call.image.name, None
    if TRUTH_FIELD in call.uploads:
        drawn = TRUTH_FIELD in call.images
        truth = {name: call.page(TRUTH_FIELD).pixels if drawn else call.uploads[TRUTH_FIELD].stream.read()}
    found = compare_methods(
        {name: call.page().pixels},
        truth,
        detector=call.detector(threads),
        **call[CompareOptions].model_dump(),
    )
    report = call[ReportOptions]
    if report.format == "png":
        return Reply(found.png(), PNG, "png")
    if report.format == "html":
        return Reply(found.html().encode(), HTML, "html")
    values = found.as_dict()
    for result in found.rows[0].results if report.pictures else ():
        values["images"][0][result.method]["png"] = base64.b64encode(result.panel).decode()
    return Reply(json.dumps(values).encode(), JSON, "json")


def preview(call: Call, threads: int) -> Reply:
    """Show an image as the detector sees it.

    The answer is an upright 8-bit PNG, whatever the file's format and depth. The header `X-Pages` counts the
    file's pages.
    """
    page = call.page()
    png.write(stream := BytesIO(), [Sheet(for_display(page.pixels), page.dpi, ())], call.image.pixel_count)
    return Reply(stream.getvalue(), PNG, "png", {"X-Pages": str(len(call.image))})


_IMAGE = {IMAGE_FIELD: "The image."}
_IMAGE_AND_MODEL = _IMAGE | {MODEL_FIELD: "A model file, in place of a model's name."}

ENDPOINTS = {
    "/detect": Endpoint(
        detect,
        (DetectOptions, OutputOptions, PageOptions),
        _IMAGE_AND_MODEL,
        tuple(dict.fromkeys(kind.media_type for kind in FILE_TYPES.values())),
        _detect_bytes,
    ),
    "/compare": Endpoint(
        compare,
        (DetectOptions, ReportOptions, CompareOptions, PageOptions),
        _IMAGE_AND_MODEL | {TRUTH_FIELD: "The true edges: an image or a BSDS .mat file."},
        (PNG, HTML, JSON),
    ),
    "/preview": Endpoint(preview, (PageOptions,), _IMAGE, (PNG,)),
}
