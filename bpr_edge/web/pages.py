"""What a browser loads: the page, its samples and the API's documentation. Nothing comes from elsewhere."""

import mimetypes
from dataclasses import asdict, dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

from flask import Blueprint, Response, render_template, send_from_directory
from werkzeug.exceptions import NotFound

from bpr_edge.files.formats import FORMATS, settle
from bpr_edge.options import DetectOptions, OutputOptions

SAMPLES = {
    "stained-scan.jpg": "Stained scan",
    "coffee.jpg": "Photograph",
    "pencil-sketch.jpg": "Pencil sketch",
    "micrograph.jpg": "Cells",
    "disc.png": "Disc",
}


@dataclass(frozen=True)
class Download:
    """A result that the page offers. With no `format`, the extension says which."""

    title: str
    extension: str
    format: str | None = None
    suffix: str = "edges"
    is_common: bool = False

    def described(self) -> dict[str, object]:
        """For the page's scripts."""
        row = FORMATS[str(settle(OutputOptions.checked(format=self.format, extension=self.extension)).format)]
        return asdict(self) | {"has_scale": "pixel_size" in row.options, "model": row.model}


DOWNLOADS = {
    "png": Download("PNG", "png", is_common=True),
    "svg": Download("SVG", "svg", is_common=True),
    "overlay": Download("Overlay", "png", "overlay", "overlay", is_common=True),
    "inverted": Download("Black on white, PNG", "png", "inverted", "inverted"),
    "ink": Download("Clean page, PNG", "png", "ink", "clean"),
    "ink-pdf": Download("All clean pages, PDF", "pdf", "ink", "clean"),
    "softedge": Download("Soft edges for ControlNet, PNG", "png", "softedge", "softedge"),
    "soft": Download("Edge strength, PNG", "png", "soft", "strength"),
    "dxf": Download("Paths, DXF", "dxf"),
    "json": Download("Paths, JSON", "json"),
    "shapes": Download("Shapes, SVG", "svg", "shapes", "shapes"),
    "shapes-dxf": Download("Shapes, DXF", "dxf", "shapes", "shapes"),
    "measurements": Download("Measurements, CSV", "csv", "measurements", "measurements"),
    "regions": Download("Regions, PNG", "png", "regions", "regions"),
}

# The Windows registry may call scripts plain text, which browsers will not run.
mimetypes.add_type("text/javascript", ".js")

pages = Blueprint("pages", __name__)


@pages.get("/")
def index() -> str:
    downloads = {key: download.described() for key, download in DOWNLOADS.items()}
    return render_template("index.html", samples=SAMPLES, downloads=downloads, defaults=DetectOptions())


@pages.get("/samples/<name>")
def sample(name: str) -> Response:
    if name not in SAMPLES:
        raise NotFound(f"there is no such sample; use {', '.join(SAMPLES)}")
    return send_from_directory(_samples_folder(), name)


@pages.get("/docs")
def docs() -> str:
    return render_template("docs.html")


@pages.get("/docs/<path:name>")
def swagger(name: str) -> Response:
    return send_from_directory(str(files("flask_openapi3_swagger") / "templates" / "swagger"), name)


@cache
def _samples_folder() -> Path:
    """A wheel carries the samples beside this file, and a clone has them at its top."""
    here = Path(__file__).resolve().parent
    return here / "samples" if (here / "samples").is_dir() else here.parents[1] / "samples"
