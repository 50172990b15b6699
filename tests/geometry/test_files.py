import csv
import json
import os
import re
import shutil
import subprocess
import sys
import time
from xml.etree import ElementTree

import ezdxf
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from scipy.ndimage import distance_transform_edt

from bpr_edge import Detector, read_image, write_paths, write_shapes
from bpr_edge.cli import main
from tests.geometry.reading import svg_outlines
from tests.geometry.shapes import box, disc, painted

SVG = "{http://www.w3.org/2000/svg}"
SHAPES = painted(
    lambda z: disc(60 + 100j, 30)(z) | box(119.5 + 399.5j, 60, 200)(z) | (z.imag > 569.5), (200, 600)
)
SHAPES = SHAPES.round().astype(np.uint8)
RING = painted(lambda z: sum(disc(48 + 48j, r)(z) for r in (40, 30, 12)) % 2, ground=255, ink=0)
RING = RING.round().astype(np.uint8)


@pytest.fixture
def convert(tmp_path):
    def convert(name, *flags, image=SHAPES, status=0, **saving):
        Image.fromarray(image).save(tmp_path / "in.png", **saving)
        done = CliRunner().invoke(
            main, ["detect", str(tmp_path / "in.png"), "-o", str(tmp_path / name), *flags]
        )
        assert done.exit_code == status, done.output
        return done.output if status else tmp_path / name

    return convert


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("dpi", "flags", "size"),
    [
        (None, (), ("600", "200")),
        ((96, 96), (), ("600", "200")),
        ((300, 300), (), ("50.8mm", "16.93333mm")),
        ((200, 100), (), ("76.2mm", "50.8mm")),
        ((300, 300), ("--pixel-size", "0.00000002"), ("0.000012mm", "0.000004mm")),
    ],
)
def test_an_svg_has_strokes_and_the_size_of_the_page(convert, dpi, flags, size):
    svg = ElementTree.parse(convert("out.svg", *flags, dpi=dpi)).getroot()
    assert (svg.get("width"), svg.get("height"), svg.get("viewBox")) == (*size, "0 0 600 200")
    assert (svg.get("preserveAspectRatio") == "none") == (dpi == (200, 100))
    assert (svg[0].get("fill"), svg[0].get("stroke")) == ("none", "black")
    circle, rectangle, step = (path.get("d") for path in svg.iter(f"{SVG}path"))
    assert [d.endswith("Z") for d in (circle, rectangle, step)] == [True, True, False]
    (outline,) = svg_outlines(f' d="{rectangle}"'.encode())
    assert outline.commands == "LLLL"
    assert outline.area == pytest.approx(12000, abs=10)
    assert min(outline.places, key=abs) == pytest.approx(89.5 + 299.5j, abs=0.05)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_a_browser_draws_the_svg_over_the_sources_edges(convert, tmp_path):
    quiet = (
        "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update"
    )
    root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    files = [f"--user-data-dir={tmp_path / 'browser'}", f"--screenshot={tmp_path / 'shot.png'}"]
    command = [
        "chromium",
        *quiet.split(),
        *root,
        *files,
        "--window-size=800,600",
        convert("out.svg").as_uri(),
    ]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    drawn, edges = read_image(tmp_path / "shot.png")[:200, :600, 0] < 160, Detector().detect(SHAPES)
    assert distance_transform_edt(~edges)[drawn].max() < 1.5
    assert distance_transform_edt(~drawn)[edges].max() < 1.5


def test_a_dxf_is_upright_and_in_millimetres(convert):
    document = ezdxf.readfile(convert("out.dxf", "--pixel-size", "0.1"))
    assert document.units == ezdxf.units.MM
    assert not document.audit().has_errors
    circle, rectangle, step = document.modelspace().query("LWPOLYLINE")
    assert (circle.closed, rectangle.closed, step.closed) == (True, True, False)
    assert [bulge for (bulge,) in circle.get_points("b")] in ([1, 1], [-1, -1])
    assert np.hypot(*(np.array(circle.get_points("xy")) - (10.05, 13.95)).T) == pytest.approx(3, abs=0.015)
    assert ezdxf.readfile(convert("out.dxf")).units == 0


def test_json_and_csv_hold_what_python_gives(convert):
    paths = Detector().trace(SHAPES)
    document, table = (
        json.loads(convert("out.json", dpi=(254, 127)).read_text()),
        rows(convert("out.csv", dpi=(254, 127))),
    )
    assert (document["width"], document["height"], document["pixel_mm"]) == (
        600,
        200,
        pytest.approx([0.1, 0.2]),
    )
    for number, (path, written) in enumerate(zip(paths, document["paths"], strict=True)):
        own = [row for row in table if row["path"] == str(number)]
        assert np.allclose(written["points"], path.points, atol=1e-3)
        assert np.allclose(written["normals"], path.normals, atol=1e-3)
        assert written["points"] == [[float(row["row"]), float(row["column"])] for row in own]
        assert written["xy_mm"] == [[float(row["x_mm"]), float(row["y_mm"])] for row in own]
        assert written["closed"] == path.closed == (own[0]["closed"] == "1")
        assert written["length"] == pytest.approx(path.length, abs=1e-3)
    assert document["paths"][0]["length_mm"] == pytest.approx(199 * 0.2)


def test_tracing_options_reach_the_file(convert):
    (path,) = json.loads(convert("out.json", "--min-length", "300", "--simplify", "1").read_text())["paths"]
    assert len(path["points"]) == 4
    assert "pixel_size" in convert("out.svg", "--pixel-size", "0", status=2)


def test_a_blank_image_gives_empty_files(convert):
    blank = np.zeros((9, 9), np.uint8)
    assert (
        json.loads(convert("out.json", image=blank).read_text())["paths"]
        == rows(convert("out.csv", image=blank))
        == []
    )
    assert len(ezdxf.readfile(convert("out.dxf", image=blank)).modelspace()) == 0
    assert len(ElementTree.parse(convert("out.svg", image=blank)).getroot()[0]) == 0


@pytest.mark.parametrize("extension", ["svg", "json", "csv"])
def test_python_writes_the_same_files(convert, tmp_path, extension):
    write_paths(tmp_path / f"own.{extension}", Detector().trace(SHAPES), SHAPES.shape, pixel_size=0.5)
    assert (tmp_path / f"own.{extension}").read_bytes() == convert(
        f"out.{extension}", "--pixel-size", ".5"
    ).read_bytes()


def test_python_writes_a_choice_of_paths(tmp_path):
    loops = [path for path in Detector().trace(SHAPES) if path.closed]
    write_paths(tmp_path / "loops.DXF", loops, SHAPES.shape)
    assert [line.closed for line in ezdxf.readfile(tmp_path / "loops.DXF").modelspace()] == [True, True]
    with pytest.raises(ValueError, match=r"\.svg"):
        write_paths(tmp_path / "loops.pdf", loops, SHAPES.shape)


def test_polylines_remain_an_option(convert):
    circle = ElementTree.parse(convert("out.svg", "--polylines")).getroot()[0][0].get("d")
    x, y = np.array(re.findall(r"([\d.]+),([\d.]+)", circle), float).T
    assert set(re.findall("[A-Za-z]", circle)) == set("MLZ")
    assert np.hypot(x - 100.5, y - 60.5) == pytest.approx(30, abs=0.15)
    assert not any(line.has_arc for line in ezdxf.readfile(convert("out.dxf", "--polylines")).modelspace())


@pytest.mark.skipif(not shutil.which("rsvg-convert"), reason="needs rsvg-convert on the PATH")
def test_shapes_are_filled_with_their_holes_open(convert, tmp_path):
    svg = convert("out.svg", "--format", "shapes", image=RING)
    assert len(list(ElementTree.parse(svg).iter(f"{SVG}path"))) == 2
    subprocess.run(["rsvg-convert", "-b", "white", svg, "-o", tmp_path / "seen.png"], check=True)
    assert abs(read_image(tmp_path / "seen.png").reshape(96, 96, -1)[..., 0] - RING.astype(int)).max() < 40


def test_shapes_as_points(convert, tmp_path):
    flags = "--format", "shapes", "--pixel-size", "0.1"
    ring, island = json.loads(convert("out.json", *flags, image=RING).read_text())["shapes"]
    assert (ring["area"], ring["area_mm2"]) == pytest.approx((np.pi * 700, np.pi * 7), rel=0.002)
    assert (len(ring["holes"]), island["holes"]) == (1, [])
    table = rows(convert("out.csv", *flags, image=RING))
    hole = [
        [float(row["row"]), float(row["column"])]
        for row in table
        if (row["shape"], row["hole"]) == ("1", "1")
    ]
    assert hole == ring["holes"][0]["points"]
    write_shapes(tmp_path / "own.json", Detector().shapes(RING), RING.shape, pixel_size=0.1)
    assert (tmp_path / "own.json").read_bytes() == (tmp_path / "out.json").read_bytes()


@pytest.mark.parametrize("name", ["out.svg", "out.dxf", "out.json", "out.csv"])
def test_a_blank_image_has_no_shapes(convert, name):
    assert (
        b"outline" not in convert(name, "--format", "shapes", image=np.zeros((9, 9), np.uint8)).read_bytes()
    )


def test_a_dxf_has_the_same_bytes_in_every_process(convert, tmp_path):
    first = convert("out.dxf", "--format", "shapes", image=RING).read_bytes()
    command = [
        sys.executable,
        "-m",
        "bpr_edge",
        "detect",
        tmp_path / "in.png",
        "-o",
        "-",
        "--format",
        "shapes",
    ]
    later = os.environ | {"PYTHONHASHSEED": "5", "TZ": "Asia/Tokyo"}
    assert subprocess.check_output([*command, "--extension", "dxf"], env=later) == first
    assert str(time.gmtime().tm_year).encode() + b"-" not in first


def test_regions_as_labels_a_preview_and_a_table(convert):
    labels = Detector().segment(SHAPES)
    assert np.array_equal(read_image(convert("labels.png", "--format", "labels")), labels)
    preview = read_image(convert("preview.png", "--format", "regions"))
    assert len(np.unique(np.c_[preview.reshape(-1, 3), labels.ravel()], axis=0)) == 4
    assert len(np.unique(preview.reshape(-1, 3), axis=0)) == 4
    table = rows(convert("table.csv", "--format", "regions", "--pixel-size", "0.1"))
    row = {name: float(value) for name, value in table[labels[120, 400] - 1].items()}
    assert list(row.values())[1:] == [12000, 119.5, 399.5, 200, 120, 40, 12]
    written = json.loads(convert("table.json", "--format", "regions", "--pixel-size", "0.1").read_text())
    assert written["regions"][labels[120, 400] - 1] == row
