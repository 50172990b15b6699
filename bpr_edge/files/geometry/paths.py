"""Paths as SVG and DXF for machines that draw, and as JSON and CSV for people who measure."""

import io
import os
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

from bpr_edge.atomic import replacing
from bpr_edge.files.formats import FILE_TYPES
from bpr_edge.files.page import Page
from bpr_edge.files.stamp import add_stamp
from bpr_edge.geometry.contours.path import Curves, Path
from bpr_edge.geometry.contours.simplifying import simplify
from bpr_edge.options import GeometryOptions, OptionError, OutputOptions, TraceOptions

from .canvas import Canvas
from .drawings import DRAWINGS
from .tables import csv_bytes, open_json, rounded

if TYPE_CHECKING:
    from bpr_edge.detector import Detector


def draw(detector: "Detector", page: Page, options: OutputOptions) -> bytes:
    """The format ``paths``."""
    tracing = {name: getattr(options, name) for name in TraceOptions.model_fields if name != "simplify"}
    curves = Curves.of(detector.trace(page.pixels, **tracing))
    return _document(
        curves, Canvas.of(page.rows.shape, page.pixel_mm, options.pixel_size), str(options.extension), options
    )


def write_paths(
    file: str | os.PathLike[str],
    paths: Sequence[Path],
    shape: tuple[int, ...],
    *,
    pixel_size: float | None = None,
    simplify: float | None = None,
    polylines: bool = False,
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
    pixel_size, simplify, polylines
        See `GeometryOptions`.

    Examples
    --------
    >>> import tempfile, bpr_edge
    >>> image = np.tri(40)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_paths(f"{folder}/edge.svg", bpr_edge.Detector().trace(image), image.shape, pixel_size=0.1)
    """
    options = GeometryOptions.checked(pixel_size=pixel_size, simplify=simplify, polylines=polylines)
    canvas = Canvas.of(shape, None, options.pixel_size)
    save(file, lambda extension: _document(Curves.of(paths), canvas, extension, options))


def save(file: str | os.PathLike[str], document: Callable[[str], bytes]) -> None:
    """Write the document that suits a file's suffix."""
    extension = PurePath(file).suffix[1:].lower()
    if extension not in (*DRAWINGS, "json", "csv"):
        raise OptionError(f"{file}: paths and shapes are written as .svg, .dxf, .json or .csv")
    stream = io.BytesIO(document(extension))
    if footer := FILE_TYPES[extension].footer:
        add_stamp(stream, footer)
    with replacing(file) as target:
        target.write(stream.getbuffer())


def _document(curves: Curves, canvas: Canvas, extension: str, options: GeometryOptions) -> bytes:
    if extension in DRAWINGS:
        return DRAWINGS[extension](curves, canvas, options, None)
    curves = simplify(curves, options.simplify) if options.simplify else curves
    if extension == "json":
        return open_json(canvas.header(), "paths", path_objects(curves, canvas))
    return csv_bytes(
        point_columns(curves, canvas, path=np.arange(len(curves)), closed=curves.closed.astype(int))
    )


def path_objects(curves: Curves, canvas: Canvas) -> list[bytes]:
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
    rows = zip(*per_path.values(), *(curves.each(values) for values in per_point.values()), strict=True)
    return [to_json({name: value.tolist() for name, value in zip(names, row, strict=True)}) for row in rows]


def point_columns(curves: Curves, canvas: Canvas, **of_curves: NDArray[Any]) -> dict[str, NDArray[Any]]:
    columns = {name: values.repeat(np.diff(curves.starts)) for name, values in of_curves.items()}
    measured = rounded(np.c_[curves.points, curves.normals, curves.strength]).T
    columns |= zip(("row", "column", "normal_row", "normal_column", "strength"), measured, strict=True)
    if canvas.pixel_mm:
        columns["x_mm"], columns["y_mm"] = rounded(canvas.from_corner(curves.points), canvas.mm_decimals).T
    return columns
