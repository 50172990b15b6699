"""Shapes as drawings, as lists of points and on a map, and their measurements as a table or a picture."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

from bpr_edge.files.page import Page, Pixels
from bpr_edge.geometry.contours.path import Curves
from bpr_edge.geometry.contours.simplifying import simplify
from bpr_edge.geometry.shapes.measuring import shape_table
from bpr_edge.geometry.shapes.shape import Shape, loops_of
from bpr_edge.options import GeometryOptions, OutputOptions

from .canvas import Canvas
from .drawings import DRAWINGS
from .geojson import collection, polygon
from .georeference import Georeference
from .paths import path_objects, point_columns, save
from .tables import csv_bytes, open_json, rounded, row_objects

if TYPE_CHECKING:
    from bpr_edge.detector import Detector


def draw(detector: "Detector", page: Page, options: OutputOptions) -> bytes:
    """The format ``shapes``."""
    canvas = Canvas.of(page.rows.shape, page.pixel_mm, options.pixel_size)
    return _document(_found(detector, page, options), canvas, str(options.extension), options)


def draw_on_map(detector: "Detector", page: Page, options: OutputOptions) -> bytes:
    """The format ``shapes``, as GeoJSON."""
    place = Georeference.of(page.placement)
    curves, owners = _simplified(_found(detector, page, options), options)
    rings = _by_shape(list(curves.each(curves.points)), owners)
    return collection(place, [polygon(place, outline, holes) for outline, *holes in rings])


def measure(detector: "Detector", page: Page, options: OutputOptions) -> bytes | Pixels:
    """The format ``measurements``: a table, or the image with what was measured drawn and numbered."""
    canvas, shapes = (
        Canvas.of(page.rows.shape, page.pixel_mm, options.pixel_size),
        _found(detector, page, options),
    )
    table = shape_table(shapes, canvas.pixel_mm)
    if options.extension not in ("csv", "json"):
        from .labelling import labelled

        return labelled(page.pixels, loops_of(shapes)[0], table)
    table = {name: _short(name, column, canvas) for name, column in table.items()}
    if options.extension == "csv":
        return csv_bytes(table)
    return open_json(canvas.header(), "measurements", row_objects(table))


def write_shapes(
    file: str | os.PathLike[str],
    shapes: Sequence[Shape],
    shape: tuple[int, ...],
    *,
    pixel_size: float | None = None,
    simplify: float | None = None,
    polylines: bool = False,
) -> None:
    """As `write_paths`, for any of the shapes that `Detector.shapes` gave. `shape` is that of the image."""
    options = GeometryOptions.checked(pixel_size=pixel_size, simplify=simplify, polylines=polylines)
    canvas = Canvas.of(shape, None, options.pixel_size)
    save(file, lambda extension: _document(shapes, canvas, extension, options))


def _found(detector: "Detector", page: Page, options: OutputOptions) -> list[Shape]:
    shapes, least = detector.shapes(page.pixels), options.min_length
    curves, owners = loops_of(shapes)
    is_long = curves.lengths() >= least
    if is_long.all():
        return shapes
    return [
        Shape(shape.outline, [hole for hole, stays in zip(shape.holes, holes, strict=True) if stays])
        for shape, (outline, *holes) in zip(shapes, _by_shape(is_long.tolist(), owners), strict=True)
        if outline
    ]


def _by_shape(loops: list[Any], owners: NDArray[np.intp]) -> list[list[Any]]:
    firsts, counts = np.unique(owners, return_counts=True)
    return [
        loops[first : first + count] for first, count in zip(firsts.tolist(), counts.tolist(), strict=True)
    ]


def _simplified(shapes: Sequence[Shape], options: GeometryOptions) -> tuple[Curves, NDArray[np.intp]]:
    curves, owners = loops_of(shapes)
    return simplify(curves, options.simplify) if options.simplify else curves, owners


def _document(shapes: Sequence[Shape], canvas: Canvas, extension: str, options: GeometryOptions) -> bytes:
    if extension in DRAWINGS:
        curves, owners = loops_of(shapes)
        return DRAWINGS[extension](curves, canvas, options, owners)
    curves, owners = _simplified(shapes, options)
    holes = np.arange(len(owners)) - owners
    if extension == "csv":
        return csv_bytes(point_columns(curves, canvas, shape=(holes == 0).cumsum(), hole=holes))
    items = []
    for (outline, *own), shape in zip(_by_shape(path_objects(curves, canvas), owners), shapes, strict=True):
        areas = {"area": round(area := shape.area, 3)}
        if canvas.pixel_mm:
            areas["area_mm2"] = round(area * float(np.prod(canvas.pixel_mm)), 2 * canvas.mm_decimals)
        items.append(b'%s,"outline":%s,"holes":[%s]}' % (to_json(areas)[:-1], outline, b",".join(own)))
    return open_json(canvas.header(), "shapes", items)


def _short(name: str, column: NDArray[Any], canvas: Canvas) -> NDArray[Any]:
    if column.dtype.kind != "f":
        return column
    decimals = {"mm": canvas.mm_decimals, "mm2": 2 * canvas.mm_decimals - 2, "roundness": 4}
    return rounded(column, decimals.get(name.rpartition("_")[2], 3))
