"""Paths and polygons as GeoJSON, in the coordinates of the map that the image lies on."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

from bpr_edge.files.page import Page
from bpr_edge.options import OutputOptions, TraceOptions

from .georeference import Georeference
from .tables import open_json

if TYPE_CHECKING:
    from bpr_edge.detector import Detector

Points = NDArray[np.float64]  # (N, 2) as (row, column). A ring does not repeat its first point.


def draw_paths(detector: "Detector", page: Page, options: OutputOptions) -> bytes:
    """The format ``paths``."""
    place = Georeference.of(page.placement)
    paths = detector.trace(page.pixels, **options.model_dump(include=set(TraceOptions.model_fields)))
    return collection(
        place, [line(place, path.points, path.closed) for path in paths if len(path.points) > 1]
    )


def collection(place: Georeference, features: Sequence[bytes]) -> bytes:
    """GDAL and QGIS obey the member ``crs``, which RFC 7946 left out, so nothing need be reprojected."""
    crs = {"type": "name", "properties": {"name": place.crs}}
    return open_json({"type": "FeatureCollection", "crs": crs}, "features", features)


def line(place: Georeference, points: Points, closed: bool) -> bytes:
    placed = place.on_map(np.concatenate([points, points[: int(closed)]]))
    return _feature("LineString", placed.tolist(), {"closed": closed, "length": _length(placed)})


def polygon(place: Georeference, outline: Points, holes: Sequence[Points] = ()) -> bytes:
    """The outline runs anticlockwise on the map and the holes clockwise, whichever way they were traced."""
    rings = [place.on_map(np.concatenate([ring, ring[:1]])) for ring in (outline, *holes)]
    areas = [_signed_area(ring) for ring in rings]
    turned = [
        ring if (area > 0) == (at == 0) else ring[::-1]
        for at, (ring, area) in enumerate(zip(rings, areas, strict=True))
    ]
    measures = {"area": _short(abs(areas[0]) - sum(map(abs, areas[1:]))), "length": _length(rings[0])}
    return _feature("Polygon", [ring.tolist() for ring in turned], measures)


def _feature(kind: str, coordinates: list[object], properties: Mapping[str, object]) -> bytes:
    geometry = {"type": kind, "coordinates": coordinates}
    return to_json({"type": "Feature", "properties": properties, "geometry": geometry})


def _length(placed: Points) -> float:
    return _short(np.hypot(*(placed[1:] - placed[:-1]).T).sum())


def _signed_area(ring: Points) -> float:
    x, y = (ring - ring[0]).T  # Products of whole map coordinates would lose the digits that matter.
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def _short(value: float) -> float:
    return float(f"{value:.7g}")
