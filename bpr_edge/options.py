"""Options, declared once for Python, the command line and HTTP."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from typing import Any, Literal, ParamSpec, Self, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")

MAX_SCALE = 64.0
MAX_THREADS = 1024
MAX_DESCRIPTION = 4000
MAX_CHANNELS = 65535  # As many as a TIFF can have.


class OptionError(ValueError):
    """An option is unknown or has a value that cannot be used."""


class Options(BaseModel):
    """A group of options. Each field gives one option its name, default, limits and help."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def checked(cls, /, **values: Any) -> Self:
        """Build the group, or raise an `OptionError` that names each bad option."""
        try:
            return cls(**values)
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, fault['loc'])) or 'options'}: {fault['msg']} (got {fault['input']!r})"
                for fault in error.errors()
            )
            raise OptionError("; ".join(faults)) from None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """`checked`, for those of a function's arguments that are this group's."""
        return cls.checked(**{name: arguments[name] for name in cls.model_fields})


def takes_options(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Make a misspelt option an `OptionError`, as any other bad option is."""
    known = inspect.signature(function).parameters.keys()

    @wraps(function)
    def checking(*arguments: Parameters.args, **options: Parameters.kwargs) -> Returned:
        if unknown := options.keys() - known:
            raise OptionError(f"{', '.join(sorted(unknown))}: {function.__name__} has no such option")
        return function(*arguments, **options)

    return checking


class DetectOptions(Options):
    """What a `Detector` looks for."""

    model: str = Field(
        "basic",
        description="basic; lines for the middles of strokes; photo for the outlines of objects; "
        "scan for ink on stained pages; or a model file. The formats ink and softedge take scan and photo.",
    )
    sensitivity: float = Field(0.5, ge=0, le=1, description="From 0 to 1; higher finds more edges.")
    scale: float | None = Field(
        None,
        gt=0,
        le=MAX_SCALE,
        description="Size of detail to ignore, in pixels. Left out, it follows the image's noise and blur.",
    )


class ThreadOptions(Options):
    """How much of the machine to use. It never changes a result."""

    threads: int | None = Field(
        None, ge=1, le=MAX_THREADS, description="Threads to use. Left out, all cores."
    )


Channels = int | str | Sequence[int]


class ChannelOptions(Options):
    """Which bands of a file to use."""

    channel: str | None = Field(
        None,
        description="Bands to use, counted from 1, as 4 or 1,3 or 2-5. Left out, an edge in any band counts.",
    )

    @field_validator("channel", mode="before")
    @classmethod
    def _as_text(cls, given: Any) -> str | None:
        if given is None:
            return None
        listed = isinstance(given, Iterable) and not isinstance(given, str)
        text = (",".join(map(str, given)) if listed else str(given)).replace(" ", "")
        if text != "all":
            _channel_numbers(text)
        return text

    @property
    def channels(self) -> list[int] | None:
        """The bands that were chosen, counted from 1, or None for all."""
        return None if self.channel is None or self.channel == "all" else _channel_numbers(self.channel)


def _channel_numbers(text: str) -> list[int]:
    numbers: list[int] = []
    for item in text.split(","):
        span = re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", item)
        if not span or not 1 <= int(span[1]) <= int(span[2] or span[1]) or len(numbers) > MAX_CHANNELS:
            raise ValueError("give bands counted from 1, such as 4, or 1,3, or 2-5, or all")
        numbers += range(int(span[1]), int(span[2] or span[1]) + 1)
    return list(dict.fromkeys(numbers))


Polarity = Literal["auto", "light", "dark"]
TruthKind = Literal["auto", "edges", "marks"]


class TruthOptions(Options):
    """How truth is read and matched."""

    radius: float | None = Field(
        None, ge=0, le=1e6, description="Matching radius in pixels. Left out, 0.75% of the image's diagonal."
    )
    truth_polarity: Polarity = Field(
        "auto", description="Whether the edges in truth images are light or dark."
    )


class EvaluateOptions(TruthOptions):
    """How edge maps are scored."""

    thresholds: int = Field(30, ge=1, le=1000, description="How many evenly spaced thresholds to try.")
    map_polarity: Polarity = Field("auto", description="Whether the edges in the maps are light or dark.")


class CompareOptions(ChannelOptions, TruthOptions):
    """The baselines of a comparison. Thresholds are Sobel gradient lengths on 8-bit grey, as in OpenCV."""

    blur: float = Field(
        1.0, ge=0, le=MAX_SCALE, description="Gaussian sigma before Sobel and Canny, in pixels."
    )
    sobel_threshold: float | None = Field(None, gt=0, le=1500, description="Left out, it follows the image.")
    canny_low: float | None = Field(None, gt=0, le=1500, description="Left out, half of the high threshold.")
    canny_high: float | None = Field(None, gt=0, le=1500, description="Left out, it follows the image.")

    @field_validator("canny_high")
    @classmethod
    def _not_below_low(cls, high: float | None, others: ValidationInfo) -> float | None:
        if high is not None and high < (others.data.get("canny_low") or 0):
            raise ValueError("it must not be below canny_low")
        return high


class TrainOptions(TruthOptions):
    """How a model is trained on files."""

    truth_kind: TruthKind = Field(
        "auto", description="Truth is full edge maps, or marks painted green (keep) and red (drop)."
    )
    hold_out: float = Field(0.2, ge=0, le=0.9, description="The share of the images to keep out for scoring.")
    description: str | None = Field(
        None,
        max_length=MAX_DESCRIPTION,
        description="A note to store in the model. Left out, the old one stays.",
    )


class ReadOptions(Options):
    """What may be read from local files."""

    max_megapixels: float | None = Field(
        None, gt=0, description="The largest page to read. Left out, as much as memory allows."
    )


# In pixels. The first is below the error of tracing, yet a straight line needs only its ends. The second
# lets curves pass through the roughness of a real edge.
POLYLINE_TOLERANCE, CURVE_TOLERANCE = 0.05, 0.3


class LengthOptions(Options):
    """What is too small to keep."""

    min_length: float = Field(
        5, ge=0, le=1e6, description="Leave out loose paths, outlines and holes shorter than this, in pixels."
    )


class TraceOptions(LengthOptions):
    """How edges become paths."""

    gap: float = Field(3, ge=0, le=64, description="Bridge gaps in a path up to this long, in pixels.")
    simplify: float | None = Field(
        None,
        ge=0,
        le=1e6,
        description=f"How far a path may move, in pixels. Left out, {CURVE_TOLERANCE} for the curves of SVG "
        f"and DXF and {POLYLINE_TOLERANCE} for their polylines; elsewhere every point stays.",
    )


class ScaleOptions(Options):
    """The size of things in the image."""

    pixel_size: float | None = Field(
        None,
        ge=1e-9,
        le=1e9,
        description="A pixel's side in millimetres. Left out, a scanner's or an instrument's own, if any.",
    )


class GeometryOptions(ScaleOptions, TraceOptions):
    """How paths, shapes and regions are written."""

    polylines: bool = Field(False, description="Write SVG and DXF with straight lines alone, and no curves.")


class MeasureOptions(ChannelOptions, LengthOptions, ScaleOptions):
    """How shapes are measured."""


# The rows of the two tables in bpr_edge/files/formats.py.
FormatName = Literal[
    "binary",
    "inverted",
    "ink",
    "soft",
    "soft16",
    "overlay",
    "patterns",
    "controlnet",
    "softedge",
    "paths",
    "shapes",
    "measurements",
    "regions",
    "labels",
]
ImageExtension = Literal["png", "tif", "tiff", "jpg", "jpeg", "webp", "bmp", "pdf", "npy"]
VideoExtension = Literal["mp4", "mov", "avi", "mkv"]
Extension = Literal[ImageExtension, VideoExtension, "svg", "dxf", "json", "csv", "geojson"]


class FormatOptions(Options):
    """What is drawn, and how it is stored."""

    format: Literal[FormatName, Extension] | None = Field(
        None,
        description=f"What to draw: {', '.join(get_args(FormatName))}. A file type will also do. "
        "Left out, it follows the output's extension: binary for an image, otherwise paths.",
    )
    extension: Extension | None = Field(
        None,
        description=f"The file type, where the output's name gives none: {', '.join(get_args(Extension))}. "
        "Left out, png for an image, tif if it has many pages or a place on a map, and pdf for a PDF's ink.",
    )


class OutputOptions(GeometryOptions, ChannelOptions, FormatOptions):
    """What is written for each image."""


class OverwriteOptions(Options):
    """What an output may replace."""

    overwrite: bool = Field(False, description="Replace files that bpr-edge did not write. Never an input.")


class BatchOptions(OverwriteOptions, ThreadOptions, ReadOptions):
    """How files are worked through. None of it changes a result."""

    scheduler: str | None = Field(
        None, min_length=1, description="A Dask scheduler's address, such as tcp://head:8786, to do the work."
    )


class PageOptions(Options):
    """Which page of an upload to use."""

    page: int | None = Field(None, ge=0, description="One page of a file that has several, counted from 0.")


class ReportOptions(Options):
    """The form in which the server gives a comparison."""

    format: Literal["png", "html", "json"] = Field("png", description="An image, a web page or the figures.")
    pictures: bool = Field(False, description="Put each method's edges in the JSON, as a PNG in base64.")


class MaskOptions(Options):
    """How the server reads the masks of a lesson."""

    mask_polarity: Literal["light", "dark"] | None = Field(
        None, description="The marks' tone. Left out, light, and a mask that is mostly light is refused."
    )


class PixelOptions(Options):
    """Which pixel the server explains."""

    row: int = Field(ge=0, description="The pixel's row, counted from 0 at the top.")
    column: int = Field(ge=0, description="The pixel's column, counted from 0 at the left.")


class ServerOptions(Options):
    """Where the server listens, and how it stops."""

    host: str = Field("127.0.0.1", min_length=1, description="The address to listen on; 0.0.0.0 for all.")
    port: int = Field(8000, ge=0, le=65535, description="The port to listen on; 0 for any that is free.")
    grace_seconds: float = Field(30, ge=0, description="How long requests have to finish after SIGTERM.")


class ServiceOptions(Options):
    """What the service offers, to whom, and how much of it."""

    models: str | None = Field(
        None, description="More models to offer, with commas between: FILE, NAME=FILE or a folder."
    )
    token: str | None = Field(None, repr=False, description="A bearer token that requests must carry.")
    cors: str | None = Field(
        None, description="Origins whose pages may call the service, with commas between; * for all."
    )
    max_megabytes: float = Field(100, gt=0, le=1e6, description="The largest request.")
    max_megapixels: float = Field(120, gt=0, le=1e6, description="The most pixels in a file, over all pages.")
    max_memory: float | None = Field(
        None, gt=0, le=1e9, description="Megabytes for requests together. Left out, half of the machine's."
    )
    workers: int | None = Field(
        None, ge=1, le=MAX_THREADS, description="Requests at work at once. Left out, one for each core."
    )
    queue: int = Field(32, ge=0, le=256, description="Requests that may wait. The next is answered 503.")
    queue_seconds: float = Field(30, gt=0, le=3600, description="How long a request may wait.")
