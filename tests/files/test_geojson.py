"""GeoJSON lies where GDAL puts the image that it came from."""

import json
import subprocess

import numpy as np
import pytest

from bpr_edge import detect_files
from bpr_edge.files.geometry.geojson import collection, polygon
from bpr_edge.files.geometry.georeference import Georeference
from bpr_edge.files.reading import read_only_page
from tests.files.images import UTM_TAGS, disc, pillow_bytes, result_of, shapes, tiff_bytes

LAKE = (40 + 180 * disc(30, 60, 20, smooth=True)).astype(np.uint8)
SHORE = np.repeat(np.uint8([[40] * 32 + [200] * 32]), 64, axis=0)
SCALE, TIE, KEYS, _ = UTM_TAGS
POINT_KEYS = (34735, 3, 12, (1, 1, 0, 2, 1025, 0, 1, 2, 3072, 0, 1, 32633), False)
TURNED = (34264, 12, 16, (0, 30, 0, 5e5, 30, 0, 0, 41e5, 0, 0, 0, 0, 0, 0, 0, 1), False)


@pytest.mark.parametrize(
    ("tags", "axis", "expected"),
    [
        (UTM_TAGS, 0, 500960),
        ([SCALE, TIE, POINT_KEYS], 0, 500945),
        ([SCALE, (33922, 12, 6, (10, 0, 0, 5e5, 41e5, 0), False), KEYS], 0, 500660),
        ([TURNED, KEYS], 1, 4100960),
    ],
    ids=["area", "point", "tied elsewhere", "turned"],
)
def test_shore_lies_at_its_map_coordinate(tags, axis, expected):
    document = json.loads(result_of(tiff_bytes(SHORE, extratags=tags), format="geojson"))
    (shore,) = document["features"]
    assert document["crs"]["properties"]["name"] == "urn:ogc:def:crs:EPSG::32633"
    assert np.array(shore["geometry"]["coordinates"])[:, axis] == pytest.approx(expected, abs=0.5)
    assert shore["properties"] == {"closed": False, "length": pytest.approx(63 * 30, rel=0.05)}


def test_shapes_are_polygons_with_their_holes():
    island = LAKE - (180 * disc(30, 60, 8, smooth=True)).astype(np.uint8)
    content = result_of(tiff_bytes(island, extratags=UTM_TAGS), format="shapes", extension="geojson")
    (lake,) = json.loads(content)["features"]
    assert len(lake["geometry"]["coordinates"]) == 2
    assert lake["properties"]["area"] == pytest.approx(np.pi * (400 - 64) * 900, rel=0.01)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pillow_bytes(shapes(), "PNG"), "needs a place on a map"),
        (tiff_bytes(shapes(), extratags=[TIE, KEYS]), "control points.*gdalwarp"),
        (tiff_bytes(shapes(), extratags=[(33550, 12, 3, (0, 0, 0), False), TIE, KEYS]), "incomplete"),
    ],
    ids=["none", "control points", "no scale"],
)
def test_image_that_cannot_be_placed_is_refused(content, cause):
    with pytest.raises(ValueError, match=f"^image: .*{cause}"):
        result_of(content, format="geojson")


@pytest.mark.parametrize("turn", [1, -1])
def test_polygon_has_its_holes_and_the_right_winding(turn):
    place = Georeference.of(read_only_page(tiff_bytes(SHORE, extratags=UTM_TAGS)).placement)
    square = np.array([(0.0, 0), (0, 1), (1, 1), (1, 0)])[::turn]
    (feature,) = json.loads(collection(place, [polygon(place, 10 * square, [2 * square + 3])]) + b"}")[
        "features"
    ]
    rings = np.array(feature["geometry"]["coordinates"]) - (5e5, 41e5)
    areas = (rings[:, :-1, 0] * rings[:, 1:, 1] - rings[:, 1:, 0] * rings[:, :-1, 1]).sum(axis=1) / 2
    assert areas.tolist() == [100 * 900, -4 * 900]
    assert feature["properties"] == {"area": 96 * 900, "length": 1200}


@pytest.mark.parametrize(
    ("system", "corners"),
    [
        ("EPSG:32633", "500000 4100000 500960 4099040"),
        ("EPSG:4326", "15 40 15.01 39.99"),
        ("EPSG:4258", "15 40 15.01 39.99"),
        ("EPSG:3035", "4000000 3000000 4000960 2999040"),
        ("+proj=sinu +R=6371007.181", "900000 4100000 900960 4099040"),
        ("+proj=aea +lat_0=23 +lon_0=-96 +lat_1=29 +lat_2=45 +datum=WGS84", "9000 9000 9960 8040"),
        (
            "+proj=lcc +lat_0=39 +lon_0=-96 +lat_1=33 +lat_2=45 +x_0=700 +datum=NAD83 +units=us-ft",
            "0 9000 960 8040",
        ),
        ("+proj=stere +lat_0=-90 +lat_ts=-70 +lon_0=10 +datum=WGS84", "900000 900000 900960 899040"),
        ("+proj=tmerc +lon_0=9 +k=0.99 +x_0=5000 +ellps=bessel +towgs84=598,73,418", "0 5000960 960 5000000"),
    ],
)
def test_gdal_puts_the_lake_where_it_puts_the_image(tmp_path, program, system, corners):
    def gdal(name, *arguments, given=None):
        command = [program(name), *map(str, arguments)]
        return subprocess.run(command, input=given, capture_output=True, text=True, check=True).stdout

    plain, scene, lake = (tmp_path / name for name in ("plain.tif", "scene.tif", "lake.geojson"))
    plain.write_bytes(tiff_bytes(LAKE))
    gdal("gdal_translate", "-a_srs", system, "-a_ullr", *corners.split(), plain, scene)
    assert detect_files(scene, lake).done == 1
    (ring,) = json.loads(gdal("ogr2ogr", "-f", "GeoJSON", "-t_srs", "EPSG:4326", "/vsistdout/", lake))[
        "features"
    ]
    degrees = "\n".join(f"{x} {y}" for x, y in ring["geometry"]["coordinates"])
    pixels = np.loadtxt(gdal("gdaltransform", "-i", "-t_srs", "EPSG:4326", scene, given=degrees).splitlines())
    assert np.abs(np.hypot(pixels[:, 0] - 60.5, pixels[:, 1] - 30.5) - 20).max() < 0.2
