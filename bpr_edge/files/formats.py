"""What can be written. A format says what is drawn, and a file type how it is stored.

To add a format, write its drawing function, give it a row here and add its name to `FormatName`.
Files, folders, standard output and HTTP all go through these tables.
"""

import pkgutil
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any, NamedTuple, get_args

from bpr_edge.options import DetectOptions, GeometryOptions, OptionError, OutputOptions, VideoExtension
from bpr_edge.recognition.model import Model

from .limits import PAGE_BYTES, WHOLE_IMAGE_BYTES
from .stamp import FOOTERS, Footer


class Format(NamedTuple):
    draw: str  # "module:function" in this package; (detector, page, options) -> drawing.Drawing.
    extensions: tuple[str, ...]  # The file types that can hold it. The first is the default.
    streams: bool = False  # It reads `page.rows` in bands and never asks for `page.pixels`.
    # Peak memory for each pixel of a page that is full of edges. The size limit, the batch and the server
    # all go by it. Set from benchmarks/service_memory.py.
    peak_bytes: int = WHOLE_IMAGE_BYTES
    peak_bytes_by_type: Mapping[str, int] = {}  # For the file types that differ from it.
    options: Collection[str] = ()  # Those of `GeometryOptions` that it obeys.
    draw_by_type: Mapping[str, str] = {}  # For the file types that have a drawing function of their own.
    model: str | None = None  # The one to use where none is named, if not the usual one.
    needs_model: bool = False  # No other kind can draw it. That one is given only the bands that are shown.

    def suits(self, model: Model) -> bool:
        return not self.needs_model or model.front_end.kind == self.model

    def pixel_bytes(self, extension: str | None) -> int:
        return self.peak_bytes_by_type.get(extension or self.extensions[0], self.peak_bytes)


class FileType(NamedTuple):
    write: str  # "module:function" in this package; (stream, sheets, pixel_count) -> None.
    media_type: str
    # Ends a file around its stamp. None if there is no place for one.
    footer: Footer | None
    many_pages: bool = False


_IMAGES = ("png", "tif", "jpg", "webp", "bmp", "pdf", "npy", *get_args(VideoExtension))
_DOCUMENT = "encoders.plain:write_document"
_SEGMENTING_BYTES, _SHAPE_BYTES = 112, 176

FORMATS = {
    "binary": Format("drawing:binary", _IMAGES, streams=True, peak_bytes=PAGE_BYTES),
    "inverted": Format("drawing:inverted", _IMAGES, streams=True, peak_bytes=PAGE_BYTES),
    "ink": Format("drawing:ink", _IMAGES, streams=True, model="scan", needs_model=True),
    "soft": Format("drawing:soft", _IMAGES),
    "soft16": Format("drawing:soft16", ("png", "tif", "npy")),
    "overlay": Format("drawing:overlay", _IMAGES),
    "patterns": Format("drawing:patterns", _IMAGES),
    "controlnet": Format("drawing:controlnet", _IMAGES),
    "softedge": Format("drawing:softedge", _IMAGES, model="photo"),
    "paths": Format(
        "geometry.paths:draw",
        ("svg", "dxf", "json", "csv", "geojson"),
        peak_bytes=176,
        peak_bytes_by_type={"svg": 112},
        options=tuple(GeometryOptions.model_fields),
        draw_by_type={"geojson": "geometry.geojson:draw_paths"},
    ),
    "shapes": Format(
        "geometry.shapes:draw",
        ("svg", "dxf", "json", "csv", "geojson"),
        peak_bytes=_SHAPE_BYTES,
        options=GeometryOptions.model_fields.keys() - {"gap"},
        draw_by_type={"geojson": "geometry.shapes:draw_on_map"},
    ),
    "measurements": Format(
        "geometry.shapes:measure",
        ("csv", "json", *_IMAGES),
        peak_bytes=_SHAPE_BYTES,
        options=["min_length", "pixel_size"],
    ),
    "regions": Format(
        "geometry.regions:draw",
        (*_IMAGES, "csv", "json"),
        peak_bytes=_SEGMENTING_BYTES,
        options=["pixel_size"],
    ),
    "labels": Format("geometry.regions:labels", ("png", "tif", "npy"), peak_bytes=_SEGMENTING_BYTES),
}

FILE_TYPES = {
    "png": FileType("encoders.png:write", "image/png", FOOTERS["png"]),
    "tif": FileType("encoders.tiff:write", "image/tiff", FOOTERS["bare"], many_pages=True),
    "jpg": FileType("encoders.pillow:write_jpeg", "image/jpeg", FOOTERS["jpeg"]),
    "webp": FileType("encoders.pillow:write_webp", "image/webp", FOOTERS["bare"]),
    "bmp": FileType("encoders.pillow:write_bmp", "image/bmp", FOOTERS["bare"]),
    "pdf": FileType("encoders.pdf:write", "application/pdf", FOOTERS["pdf"], many_pages=True),
    "npy": FileType("encoders.plain:write_array", "application/octet-stream", None),
    "mp4": FileType("encoders.video:write_mp4", "video/mp4", FOOTERS["mp4"], many_pages=True),
    "mov": FileType("encoders.video:write_mov", "video/quicktime", FOOTERS["mp4"], many_pages=True),
    "avi": FileType("encoders.video:write_avi", "video/x-msvideo", FOOTERS["avi"], many_pages=True),
    "mkv": FileType("encoders.video:write_mkv", "video/matroska", FOOTERS["mkv"], many_pages=True),
    "svg": FileType(_DOCUMENT, "image/svg+xml", FOOTERS["svg"]),
    "dxf": FileType(_DOCUMENT, "image/vnd.dxf", FOOTERS["dxf"]),
    "json": FileType(_DOCUMENT, "application/json", FOOTERS["json"]),
    "csv": FileType(_DOCUMENT, "text/csv", None),
    "geojson": FileType(_DOCUMENT, "application/geo+json", FOOTERS["json"]),
}
FILE_TYPES |= {"tiff": FILE_TYPES["tif"], "jpeg": FILE_TYPES["jpg"]}


def settle(options: OutputOptions, named: str | None = None) -> OutputOptions:
    """Options whose format is a row of `FORMATS`, and whose extension, if there is one, can hold it.

    `named` is the extension of the output's own name. A file type given as the format, or a format left
    out, means the first format that the file type can hold.

    Examples
    --------
    >>> settled = settle(OutputOptions(format="npy"))
    >>> settled.format, settled.extension
    ('binary', 'npy')
    """
    name: str | None = options.format
    asked = [named, options.extension, name if name in FILE_TYPES and name not in FORMATS else None]
    extensions = [extension for extension in asked if extension]
    if any(FILE_TYPES[other] is not FILE_TYPES[extensions[0]] for other in extensions):
        raise OptionError(
            f"the output cannot be both .{' and .'.join(dict.fromkeys(extensions))}; choose one"
        )
    extension = extensions[0] if extensions else None
    if name not in FORMATS:
        name = next(key for key, row in FORMATS.items() if _holds(extension, row))
    row = FORMATS[str(name)]
    if not _holds(extension, row):
        raise OptionError(
            f"format {name} cannot be written as .{extension}; use .{', .'.join(row.extensions)}"
        )
    for option, field in GeometryOptions.model_fields.items():
        if getattr(options, option) != field.default and option not in row.options:
            raise OptionError(
                f"{option}: format {name} does not use it; leave it out, or write paths, as .svg"
            )
    if extension == "geojson" and options.pixel_size:
        raise OptionError("pixel_size: GeoJSON is in the map's own units; leave it out")
    return options.model_copy(update={"format": name, "extension": extension})


def default_model(written: OutputOptions) -> str:
    row = FORMATS.get(str(written.format))
    return (row and row.model) or DetectOptions.model_fields["model"].default


def check_model(model: Model, settled: OutputOptions) -> None:
    if not (row := FORMATS[str(settled.format)]).suits(model):
        raise OptionError(
            f"model: format {settled.format} needs {row.model}, or a model that was taught from it; "
            "leave the model out"
        )


def _holds(extension: str | None, row: Format) -> bool:
    return extension is None or any(FILE_TYPES[own] is FILE_TYPES[extension] for own in row.extensions)


@cache
def function(name: str) -> Callable[..., Any]:
    """The function that a row names. It is imported only now, since some need slow libraries."""
    return pkgutil.resolve_name(f"bpr_edge.files.{name}")
