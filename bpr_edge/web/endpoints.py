"""What can be posted. The table at the end gives the routes, their checks and their OpenAPI description."""

import base64
import json
import math
from collections.abc import Callable, Mapping
from io import BytesIO
from types import MappingProxyType
from typing import NamedTuple

from bpr_edge.evaluation.reports.comparison import compare as compare_methods
from bpr_edge.files.encoders import Sheet, png
from bpr_edge.files.formats import FILE_TYPES
from bpr_edge.files.page import Pixels, stated_dpi
from bpr_edge.files.reading import bands_left_out
from bpr_edge.files.viewing.display import for_display
from bpr_edge.files.writing import render
from bpr_edge.options import (
    ChannelOptions,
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

    The answer is a PNG map, white on black, unless `format` asks for an overlay, a page's ink, a soft
    map, paths, shapes, their measurements, regions or another file type. A file with several pages, or with
    a place on a map, gets a TIFF. A PDF's ink is a PDF.
    """
    return Reply(*render(call.image, call.detector(threads), call[OutputOptions], page=call.page_number))


def compare(call: Call, threads: int) -> Reply:
    """Run bpr-edge beside Sobel and Canny.

    The report has each method's edges and time and, given `truth`, its scores and curve.
    """
    options, page = call[CompareOptions], call.page()
    widest = max(ANY_IMAGE_RADIUS, round(RADIUS_SHARE * math.hypot(*page.rows.shape[:2])))
    if options.radius and options.radius > widest:
        raise OptionError(f"radius: the server takes up to {widest} for an image of this size")
    truth: Pixels | bytes | None = None
    if TRUTH_FIELD in call.uploads:
        drawn = TRUTH_FIELD in call.images
        truth = call.page(TRUTH_FIELD).pixels if drawn else call.uploads[TRUTH_FIELD].stream.read()
    found = compare_methods(
        {call.image.name: page},
        truth,
        detector=call.detector(threads),
        **options.model_dump(exclude={"channel"}),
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
    page = call.page()
    model, faults = give_lesson(call.detector(threads), page.pixels, keep, drop)
    if left_out := bands_left_out(page, call.image.name):
        faults = [*faults, f"{left_out} for the lesson; choose another with channel="]
    return Reply(model_bytes(model), BYTES, "npz", {"X-Warnings": json.dumps(faults)})


def explain(call: Call, threads: int) -> Reply:
    """Say which sphere took a pixel, or how far it lay from the nearest."""
    detector, pixel = call.detector(threads), call[PixelOptions].model_dump()
    of_bands = (detector.explain(layer[:], **pixel) for layer in call.page().layers)
    found = max(of_bands, key=lambda own: own.is_edge)
    return Reply(json.dumps(found.as_dict()).encode(), JSON, "json")


def preview(call: Call, threads: int) -> Reply:
    """Show an image as the detector sees it.

    The answer is an upright 8-bit PNG, whatever the file's format and depth. The headers `X-Pages` and
    `X-Bands` count the file's pages and this page's bands.
    """
    page = call.page()
    png.write(
        stream := BytesIO(),
        [Sheet(for_display(page.pixels), page.dpi and stated_dpi(*page.dpi))],
        call.image.pixel_count,
    )
    return Reply(
        stream.getvalue(), PNG, "png", {"X-Pages": str(len(call.image)), "X-Bands": str(len(page.bands))}
    )


_MASK = "A mask of the image's size, white over some {} edges and black elsewhere."
_IMAGE = {IMAGE_FIELD: "The image."}
_IMAGE_AND_MODEL = _IMAGE | {MODEL_FIELD: "A model file, in place of a model's name."}

ENDPOINTS = {
    "/detect": Endpoint(
        detect,
        (DetectOptions, OutputOptions, PageOptions),
        _IMAGE_AND_MODEL,
        tuple(
            dict.fromkeys(
                kind.media_type for kind in FILE_TYPES.values() if not kind.media_type.startswith("video/")
            )
        ),
    ),
    "/compare": Endpoint(
        compare,
        (DetectOptions, ReportOptions, CompareOptions, PageOptions),
        _IMAGE_AND_MODEL | {TRUTH_FIELD: "The true edges: an image or a BSDS .mat file."},
        (PNG, HTML, JSON),
    ),
    "/teach": Endpoint(
        teach,
        (DetectOptions, MaskOptions, PageOptions, ChannelOptions),
        _IMAGE_AND_MODEL | {"keep": _MASK.format("wanted"), "drop": _MASK.format("unwanted")},
        (BYTES,),
    ),
    "/explain": Endpoint(
        explain, (DetectOptions, PixelOptions, PageOptions, ChannelOptions), _IMAGE_AND_MODEL, (JSON,)
    ),
    "/preview": Endpoint(preview, (PageOptions, ChannelOptions), _IMAGE, (PNG,)),
}
