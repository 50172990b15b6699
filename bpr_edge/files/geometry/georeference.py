"""Where a GeoTIFF's pixels lie on the map, and the name of the map's coordinate system."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bpr_edge.files.page import Tag

_SCALE, _TIE_POINTS, _MATRIX, _KEYS, _DOUBLES = 33550, 33922, 34264, 34735, 34736
_MODEL, _RASTER, _GEOGRAPHIC, _DATUM, _MERIDIAN, _TO_WGS84 = 1024, 1025, 2048, 2050, 2061, 2062
_SEMI_MAJOR, _SEMI_MINOR, _INVERSE_FLATTENING = 2057, 2058, 2059
_PROJECTED, _ZONE, _METHOD, _UNIT, _UNIT_METRES = 3072, 3074, 3075, 3076, 3077
_IS_GEOGRAPHIC, _PIXEL_IS_POINT, _USER_DEFINED, _POLAR = 2, 2, 32767, 15
# Within about a metre of WGS 84: itself, NAD83 and its revisions, ETRS89, GDA94, GDA2020 and SIRGAS 2000.
_LIKE_WGS84 = {4326, 4269, 4617, 6318, 4258, 4283, 7844, 4674}
_METRES = {9001: 1, 9002: 0.3048, 9003: 1200 / 3937, 9036: 1000}
# GeoTIFF's projections and their parameters, in PROJ's words.
_METHODS = {1: "tmerc", 7: "merc", 8: "lcc", 9: "lcc", 10: "laea", 11: "aea", 12: "aeqd", 13: "eqdc"}
_METHODS |= {14: "stere", 15: "stere", 16: "sterea", 17: "eqc", 21: "ortho", 23: "robin", 24: "sinu"}
_PARAMETERS = {
    "lat_0": (3081, 3085, 3089),
    "lon_0": (3080, 3084, 3088, 3095),
    "lat_1": (3078,),
    "lat_2": (3079,),
    "x_0": (3082, 3086, 3090),
    "y_0": (3083, 3087, 3091),
    "k_0": (3092, 3093),
}
_WAY_OUT = "as with: gdalwarp -t_srs EPSG:4326"


class Georeference(NamedTuple):
    matrix: NDArray[np.float64]  # From (row, column, 1), with pixel centres whole, to (x, y).
    crs: str  # As GDAL reads it.

    @classmethod
    def of(cls, placement: Sequence[Tag]) -> Self:
        """Raises `ValueError` unless the tags put the pixels on a grid in a system that can be named."""
        tags = {code: np.atleast_1d(value) for code, _, _, value in placement}
        if not tags:
            raise ValueError("GeoJSON needs a place on a map, and this image has none; write .json or .svg")
        try:
            keys = _keys(tags)
            matrix = _from_corner(tags)
            if keys.get(_RASTER) != _PIXEL_IS_POINT:
                matrix[:, 2] += (matrix[:, 0] + matrix[:, 1]) / 2
            if not (np.isfinite(matrix).all() and np.linalg.det(matrix[:, :2])):
                raise LookupError
            return cls(matrix, _crs(keys))
        except (LookupError, TypeError):
            raise ValueError(f"its place on the map is incomplete; give it another, {_WAY_OUT}") from None

    def on_map(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """(row, column) as (x, y), to a thousandth of a pixel."""
        decimals = max(int(np.ceil(3 - np.log10(np.hypot(*self.matrix[:, :2]).min()))), 0)
        return (points @ self.matrix[:, :2].T + self.matrix[:, 2]).round(decimals) + 0.0


def _keys(tags: dict[int, NDArray[Any]]) -> dict[int, Any]:
    listed, keys = tags.get(_KEYS, np.empty(0)).tolist(), {}
    for key, where, count, value in zip(*[iter(listed[4:])] * 4, strict=False):
        if where == _DOUBLES:
            numbers = tags[_DOUBLES][value : value + count].tolist()
            keys[key] = numbers if count > 1 else numbers[0]
        elif not where:
            keys[key] = value
    return keys


def _from_corner(tags: dict[int, NDArray[Any]]) -> NDArray[np.float64]:
    if _SCALE in tags and _TIE_POINTS in tags:
        across, down = tags[_SCALE][0], abs(tags[_SCALE][1])  # As in GDAL, north is up whatever the sign.
        column, row, x, y = tags[_TIE_POINTS][[0, 1, 3, 4]]
        return np.array([[0, across, x - column * across], [-down, 0, y + row * down]], float)
    if _MATRIX in tags:
        return tags[_MATRIX].ravel()[[[1, 0, 3], [5, 4, 7]]].astype(float)
    raise ValueError(f"only control points or a camera model place it; put it on a grid, {_WAY_OUT}")


def _crs(keys: dict[int, Any]) -> str:
    is_geographic = keys.get(_MODEL) == _IS_GEOGRAPHIC
    code = keys.get(_GEOGRAPHIC if is_geographic else _PROJECTED, 0)
    if 0 < code < _USER_DEFINED:
        return "urn:ogc:def:crs:OGC:1.3:CRS84" if code == 4326 else f"urn:ogc:def:crs:EPSG::{code}"
    if not keys.keys() & {_GEOGRAPHIC, _PROJECTED}:
        return 'LOCAL_CS["unknown"]'  # With no system at all, readers would assume degrees.
    return f"{'+proj=longlat' if is_geographic else _projection(keys)} {_datum(keys)} +type=crs"


def _projection(keys: dict[int, Any]) -> str:
    metres = keys.get(_UNIT_METRES) or _METRES[keys.get(_UNIT, 9001)]
    hemisphere, zone = divmod(keys.get(_ZONE, 0) - 16000, 100)
    if hemisphere in (0, 1) and 1 <= zone <= 60:
        return f"+proj=utm +zone={zone}{' +south' * hemisphere} +to_meter={metres}"
    if keys.get(_METHOD) not in _METHODS:
        raise ValueError(f"its projection has no EPSG code and is of a rare kind; change it, {_WAY_OUT}")
    method = _METHODS[keys[_METHOD]]
    values = {name: keys[key] for name, codes in _PARAMETERS.items() for key in codes if key in keys}
    values |= {name: values[name] * metres for name in ("x_0", "y_0") if name in values}
    if method in ("merc", "eqc") and "lat_1" in values:
        values["lat_ts"] = values.pop("lat_1")
    elif method == "lcc":
        values.setdefault("lat_1", values["lat_0"])
    elif keys[_METHOD] == _POLAR and abs(values["lat_0"]) != 90:
        values["lat_ts"], values["lat_0"] = values["lat_0"], 90 if values["lat_0"] > 0 else -90
    return " ".join([f"+proj={method}", *(f"+{k}={v}" for k, v in values.items()), f"+to_meter={metres}"])


def _datum(keys: dict[int, Any]) -> str:
    if keys.get(_GEOGRAPHIC) in _LIKE_WGS84 or keys.get(_DATUM, 0) - 2000 in _LIKE_WGS84:
        return "+datum=WGS84"
    is_named = any(keys.get(key, _USER_DEFINED) != _USER_DEFINED for key in (_GEOGRAPHIC, _DATUM))
    if (is_named and _TO_WGS84 not in keys) or keys.get(_MERIDIAN):
        raise ValueError(f"its coordinate system has no EPSG code and a local datum; change it, {_WAY_OUT}")
    major, flattening = keys[_SEMI_MAJOR], keys.get(_INVERSE_FLATTENING)
    minor = keys.get(_SEMI_MINOR) or (major * (1 - 1 / flattening) if flattening else major)
    shift = f" +towgs84={','.join(map(str, keys[_TO_WGS84]))}" if _TO_WGS84 in keys else ""
    return f"+a={major} +b={minor}{shift}"
