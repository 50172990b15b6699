"""What can be posted. The table at the end gives the routes, their checks and their OpenAPI description."""

import base64
import json
import math
from collections.abc import Callable, Mapping
from io import BytesIO
from types import MappingProxyType
from typing import NamedTuple

from bpr_edge.evaluation.reports.comparison import compare as compare_methods
from bpr_edge.files.drawing import for_display
from bpr_edge.files.encoders import Sheet, png
from bpr_edge.files.formats import FILE_TYPES
from bpr_edge.files.page import Pixels
from bpr_edge.files.writing import render
from bpr_edge.options import (
    CompareOptions,
    DetectOptions,
    MaskOptions,
    OptionError,
    Options,
    OutputOptions,
    PageOptions,
    PixelOptions,
    ReportOptions,
)
from bpr_edge.recognition.model_file import model_bytes
from bpr_edge.teaching.teacher import give_lesson

from .call import MODEL_FIELD, TRUTH_FIELD, Call
from .masks import read_mask
from .parsing import IMAGE_FIELD

JSON, PNG, HTML, BYTES = "application/json", "image/png", "text/html", "application/octet-stream"
# Matching time grows with the square of the edges once a radius spans them. The usual share is 0.0075.
RADIUS_SHARE, ANY_IMAGE_RADIUS = 0.02, 32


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


def detect(call: Call, threads: int) -> Reply:
    """Find an image's edges.

    The answer is a PNG map, white on black, unless `format` asks for an overlay, paths, regions or another
    file type. A file with several pages, or with a place on a map, gets a TIFF.
    """
    return Reply(*render(call.image, call.detector(threads), call[OutputOptions], page=call.page_number))


def compare(call: Call, threads: int) -> Reply:
    """Run bpr-edge beside Sobel and Canny.

    The report has each method's edges and time and, given `truth`, its scores and curve.
    """
    options, pixels = call[CompareOptions], call.page().pixels
    widest = max(ANY_IMAGE_RADIUS, round(RADIUS_SHARE * math.hypot(*pixels.shape[:2])))
    if options.radius and options.radius > widest:
        raise OptionError(f"radius: the server takes up to {widest} for an image of this size")
    truth: Pixels | bytes | None = None
    if TRUTH_FIELD in call.uploads:
        drawn = TRUTH_FIELD in call.images
        truth = call.page(TRUTH_FIELD).pixels if drawn else call.uploads[TRUTH_FIELD].stream.read()
    found = compare_methods(
        {call.image.name: pixels}, truth, detector=call.detector(threads), **options.model_dump()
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


def teach(call: Call, threads: int) -> Reply:
    """Teach a model which edges to keep and which to drop.

    The answer is a model file, to upload as `model` or to use anywhere else. The header `X-Warnings` is a
    JSON list of what was wrong with the marks.
    """
    keep, drop = read_mask(call, "keep"), read_mask(call, "drop")
    model, faults = give_lesson(call.detector(threads), call.page().pixels, keep, drop)
    return Reply(model_bytes(model), BYTES, "npz", {"X-Warnings": json.dumps(faults)})


def explain(call: Call, threads: int) -> Reply:
    """Say which sphere took a pixel, or how far it lay from the nearest."""
    found = call.detector(threads).explain(call.page().pixels, **call[PixelOptions].model_dump())
    return Reply(json.dumps(found.as_dict()).encode(), JSON, "json")


def preview(call: Call, threads: int) -> Reply:
    """Show an image as the detector sees it.

    The answer is an upright 8-bit PNG, whatever the file's format and depth. The header `X-Pages` counts the
    file's pages.
    """
    page = call.page()
    png.write(stream := BytesIO(), [Sheet(for_display(page.pixels), page.dpi, ())], call.image.pixel_count)
    return Reply(stream.getvalue(), PNG, "png", {"X-Pages": str(len(call.image))})


_MASK = "An image of the image's size, white over some {} edges and black elsewhere."
_IMAGE = {IMAGE_FIELD: "The image."}
_IMAGE_AND_MODEL = _IMAGE | {MODEL_FIELD: "A model file, in place of a model's name."}

ENDPOINTS = {
    "/detect": Endpoint(
        detect,
        (DetectOptions, OutputOptions, PageOptions),
        _IMAGE_AND_MODEL,
        tuple(dict.fromkeys(kind.media_type for kind in FILE_TYPES.values())),
    ),
    "/compare": Endpoint(
        compare,
        (DetectOptions, ReportOptions, CompareOptions, PageOptions),
        _IMAGE_AND_MODEL | {TRUTH_FIELD: "The true edges: an image or a BSDS .mat file."},
        (PNG, HTML, JSON),
    ),
    "/teach": Endpoint(
        teach,
        (DetectOptions, MaskOptions, PageOptions),
        _IMAGE_AND_MODEL | {"keep": _MASK.format("wanted"), "drop": _MASK.format("unwanted")},
        (BYTES,),
    ),
    "/explain": Endpoint(explain, (DetectOptions, PixelOptions, PageOptions), _IMAGE_AND_MODEL, (JSON,)),
    "/preview": Endpoint(preview, (PageOptions,), _IMAGE, (PNG,)),
}
