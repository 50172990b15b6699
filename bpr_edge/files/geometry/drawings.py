"""SVG and DXF: curves for machines that draw and cut.

`owners` is None for paths, which are stroked. For shapes it has the number of each loop's outline.
"""

import io
import re
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from bpr_edge.geometry.contours.path import Curves
from bpr_edge.geometry.contours.simplifying import simplify
from bpr_edge.geometry.curves.ordering import for_plotting
from bpr_edge.geometry.curves.primitives import ARC, BEZIER, LINE
from bpr_edge.geometry.curves.segments import Segments, fit_segments
from bpr_edge.options import CURVE_TOLERANCE, POLYLINE_TOLERANCE, GeometryOptions

from .canvas import Canvas
from .path_data import path_data
from .tables import rounded

Owners = NDArray[np.intp] | None

_STROKED = b'fill="none" stroke="black" stroke-width="1" stroke-linecap="round" stroke-linejoin="round"'
_FILLED = b'fill="black" fill-rule="evenodd"'
# What ezdxf takes from the clock or from chance, and what takes its place.
_UNSTEADY = (
    (rb"(\$TD[A-Z]*(?:CREATE|UPDATE)\n 40\n).*", rb"\g<1>2451545.0"),
    (rb"(GUID\n  2\n).*", rb"\1{00000000-0000-0000-0000-000000000000}"),
    (rb"(?m) @ \d{4}-\d\d-\d\dT.*$", b""),
)


def _is_plain(options: GeometryOptions) -> bool:
    return options.polylines or options.simplify == 0


def _segments(curves: Curves, options: GeometryOptions, kind: int, pixel: complex) -> tuple[Segments, float]:
    """In x + y·j from the top left corner, with a pixel's width and height. Also gives the tolerance."""
    polylines = _is_plain(options)
    usual = POLYLINE_TOLERANCE if polylines else CURVE_TOLERANCE
    tolerance = usual if options.simplify is None else options.simplify
    curves = simplify(curves, tolerance) if polylines and tolerance else curves
    places = curves.places(pixel.real, pixel.imag) + pixel / 2
    if not polylines:
        return fit_segments(places, curves, tolerance, kind), tolerance
    loops = np.flatnonzero(curves.closed)
    knots = np.insert(places, curves.starts[loops + 1], places[curves.starts[loops]])
    starts, kinds = curves.starts + np.r_[0, curves.closed.cumsum()], np.full(len(knots), LINE, np.uint8)
    return Segments(knots, np.zeros((len(knots), 2), complex), kinds, starts, curves.closed), tolerance


def svg(curves: Curves, canvas: Canvas, options: GeometryOptions, owners: Owners) -> bytes:
    """Coordinates stay in pixels, so that the drawing lies over its source; the size gives the scale."""
    size = f'width="{canvas.width}" height="{canvas.height}"'
    if canvas.pixel_mm:
        across, down = canvas.pixel_mm
        width, height = (
            np.format_float_positional(mm, 7, fractional=False, trim="-")
            for mm in (canvas.width * across, canvas.height * down)
        )
        size = f'width="{width}mm" height="{height}mm"' + ' preserveAspectRatio="none"' * (across != down)
    curves, tour = for_plotting(curves)
    segments, tolerance = _segments(curves, options, BEZIER, 1 + 1j)
    outlines = path_data(segments, 2 if tolerance >= 0.2 else 3, not _is_plain(options))
    if owners is not None:
        # A shape is one element, with its holes first, at the place of its outline in the order.
        is_outline = owners[tour] == tour
        loops: dict[int, list[bytes]] = {number: [] for number in tour[is_outline].tolist()}
        turns = np.argsort(is_outline, kind="stable")
        for turn, owner in zip(turns.tolist(), owners[tour[turns]].tolist(), strict=True):
            loops[owner].append(outlines[turn])
        outlines = [b" ".join(own) for own in loops.values()]
    view = f'viewBox="0 0 {canvas.width} {canvas.height}"'
    lines = [
        b'<?xml version="1.0" encoding="UTF-8"?>',
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} {view} data-tolerance="{tolerance:g}">'.encode(),
        b"<g %s>" % (_STROKED if owners is None else _FILLED),
        *(b'<path d="%s"/>' % outline for outline in outlines),
    ]
    return b"\n".join([*lines, b"</g>\n"])


def dxf(curves: Curves, canvas: Canvas, options: GeometryOptions, owners: Owners) -> bytes:
    """One polyline a curve, with y upwards from the page's bottom left corner."""
    import ezdxf

    across, down = canvas.pixel_mm or (1, 1)
    unit = min(across, down)  # An arc must be round in millimetres, whatever the pixels' shape.
    segments, tolerance = _segments(for_plotting(curves)[0], options, ARC, complex(across, down) / unit)
    vertices = np.zeros(
        (len(segments.knots), 5)
    )  # x, y, two widths, and the bulge of the segment from there.
    upright = (segments.knots.conjugate() * unit + 1j * canvas.height * down).view(np.float64).reshape(-1, 2)
    vertices[:, :2] = rounded(upright, canvas.mm_decimals)
    vertices[:-1, 4] = rounded(-segments.controls[1:, 0].real * (segments.kinds[1:] == ARC), 7)
    document = ezdxf.new("R2000", units=ezdxf.units.MM if canvas.pixel_mm else 0)
    space = document.modelspace()
    for (first, stop), closed in zip(
        pairwise(segments.starts.tolist()), segments.closed.tolist(), strict=True
    ):
        # Handing the points to add_lwpolyline copies them all again for each one.
        space.add_lwpolyline([], close=closed).lwpoints.extend(vertices[first : stop - closed])
    document.write(text := io.StringIO())
    steady = (text.getvalue().removesuffix("  0\nEOF\n") + f"999\ntolerance {tolerance:g} px\n").encode(
        "cp1252"
    )
    for pattern, fixed in _UNSTEADY:
        steady = re.sub(pattern, fixed, steady)
    return steady


DRAWINGS = {"svg": svg, "dxf": dxf}
