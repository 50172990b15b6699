"""Paths as SVG and DXF for machines that draw, and as JSON and CSV for people who measure."""

import io
import os
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

from bpr_edge.atomic import replacing
from bpr_edge.files.formats import FILE_TYPES
from bpr_edge.files.page import Page
from bpr_edge.files.stamp import add_stamp
from bpr_edge.geometry.contours.ordering import for_plotting
from bpr_edge.geometry.contours.path import Curves, Path
from bpr_edge.geometry.contours.simplifying import simplify
from bpr_edge.options import DRAWING_TOLERANCE, GeometryOptions, OptionError, OutputOptions, TraceOptions

from .canvas import Canvas
from .tables import csv_bytes, open_json, rounded

if TYPE_CHECKING:
    from bpr_edge.detector import Detector

SVG_NAMESPACE = "http://www.w3.org/2000/svg"
DRAWINGS = ("svg", "dxf")


def draw(detector: "Detector", page: Page, options: OutputOptions) -> bytes:
    """The format ``paths``."""
    tracing = {name: getattr(options, name) for name in TraceOptions.model_fields if name != "simplify"}
    curves = Curves.of(detector.trace(page.pixels, **tracing))
    return _document(
        curves, Canvas.of(page.rows.shape, page.dpi, options.pixel_size), str(options.extension), options
    )


def write_paths(
    file: str | os.PathLike[str],
    paths: Sequence[Path],
    shape: tuple[int, ...],
    *,
    pixel_size: float | None = None,
    simplify: float | None = None,
) -> None:
    """Write traced paths as ``.svg``, ``.dxf``, ``.json`` or ``.csv``.

    Parameters
    ----------
    file
        Its suffix chooses the form.
    paths
        Any of those that `Detector.trace` gave.
    shape
        The shape of the image.
    pixel_size, simplify
        See `GeometryOptions`.

    Examples
    --------
    >>> import tempfile, bpr_edge
    >>> image = np.tri(40)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_paths(f"{folder}/edge.svg", bpr_edge.Detector().trace(image), image.shape, pixel_size=0.1)
    """
    options = GeometryOptions.checked(pixel_size=pixel_size, simplify=simplify)
    extension = PurePath(file).suffix[1:].lower()
    if extension not in _WRITERS:
        raise OptionError(f"{file}: paths are written as .{', .'.join(_WRITERS)}")
    stream = io.BytesIO(
        _document(Curves.of(paths), Canvas.of(shape, None, options.pixel_size), extension, options)
    )
    if footer := FILE_TYPES[extension].footer:
        add_stamp(stream, footer)
    with replacing(file) as target:
        target.write(stream.getbuffer())


def _document(curves: Curves, canvas: Canvas, extension: str, options: GeometryOptions) -> bytes:
    drawing = extension in DRAWINGS
    tolerance = DRAWING_TOLERANCE if drawing and options.simplify is None else options.simplify
    curves = simplify(curves, tolerance) if tolerance else curves
    return _WRITERS[extension](for_plotting(curves) if drawing else curves, canvas)


def _each(curves: Curves, values: NDArray[Any]) -> Iterator[NDArray[Any]]:
    return (values[first:stop] for first, stop in pairwise(curves.starts.tolist()))


def _svg(curves: Curves, canvas: Canvas) -> bytes:
    """Coordinates stay in pixels, so that the drawing lies over its source; the size gives the scale."""
    size = f'width="{canvas.width}" height="{canvas.height}"'
    if canvas.pixel_mm:
        across, down = canvas.pixel_mm
        width, height = (
            np.format_float_positional(mm, 7, fractional=False, trim="-")
            for mm in (canvas.width * across, canvas.height * down)
        )
        size = f'width="{width}mm" height="{height}mm"' + (
            ' preserveAspectRatio="none"' if across != down else ""
        )
    lines = [
        b'<?xml version="1.0" encoding="UTF-8"?>',
        f'<svg xmlns="{SVG_NAMESPACE}" {size} viewBox="0 0 {canvas.width} {canvas.height}">'.encode(),
        b'<g fill="none" stroke="black" stroke-width="1" stroke-linecap="round" stroke-linejoin="round">',
    ]
    for points, closed in zip(
        _each(curves, rounded(curves.points[:, ::-1] + 0.5)), curves.closed, strict=True
    ):
        steps = to_json(points.tolist())[2:-2].replace(b"],[", b" L")
        lines.append(b'<path d="M%s%s"/>' % (steps, b" Z" if closed else b""))
    return b"\n".join([*lines, b"</g>\n"])


def _dxf(curves: Curves, canvas: Canvas) -> bytes:
    """One polyline a path, with y upwards from the page's bottom left corner."""
    import ezdxf

    document = ezdxf.new("R2000", units=ezdxf.units.MM if canvas.pixel_mm else 0)
    space = document.modelspace()
    vertices = np.zeros((len(curves.points), 5))  # x, y, and no widths or bulge.
    upright = curves.points * (-1, 1) + (canvas.height - 1, 0)
    vertices[:, :2] = rounded(canvas.from_corner(upright), canvas.mm_decimals)
    for points, closed in zip(_each(curves, vertices), curves.closed.tolist(), strict=True):
        # Handing the points to add_lwpolyline copies them all again for each one.
        space.add_lwpolyline([], close=closed).lwpoints.extend(points)
    text = io.StringIO()
    document.write(text)
    return text.getvalue().removesuffix("  0\nEOF\n").encode("cp1252")


def _json(curves: Curves, canvas: Canvas) -> bytes:
    per_path = {"closed": curves.closed, "length": rounded(curves.lengths())}
    per_point = {
        "points": rounded(curves.points),
        "normals": rounded(curves.normals),
        "strength": rounded(curves.strength),
    }
    if canvas.pixel_mm:
        per_path["length_mm"] = rounded(curves.lengths(canvas.pixel_mm[::-1]), canvas.mm_decimals)
        per_point["xy_mm"] = rounded(canvas.from_corner(curves.points), canvas.mm_decimals)
    names = [*per_path, *per_point]
    rows = zip(*per_path.values(), *(_each(curves, values) for values in per_point.values()), strict=True)
    items = [to_json({name: value.tolist() for name, value in zip(names, row, strict=True)}) for row in rows]
    return open_json(canvas.header(), "paths", items)


def _csv(curves: Curves, canvas: Canvas) -> bytes:
    sizes = np.diff(curves.starts)
    columns = {
        "path": np.arange(len(curves)).repeat(sizes),
        "closed": curves.closed.astype(int).repeat(sizes),
    }
    measured = rounded(np.c_[curves.points, curves.normals, curves.strength]).T
    columns |= zip(("row", "column", "normal_row", "normal_column", "strength"), measured, strict=True)
    if canvas.pixel_mm:
        columns["x_mm"], columns["y_mm"] = rounded(canvas.from_corner(curves.points), canvas.mm_decimals).T
    return csv_bytes(columns)


_WRITERS = {"svg": _svg, "dxf": _dxf, "json": _json, "csv": _csv}
