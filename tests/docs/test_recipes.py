"""Each recipe in docs/recipes.md, run as it is written."""

import csv
import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from PIL import Image

import bpr_edge
from tests.docs.blocks import blocks, sections
from tests.geometry.reading import dxf_outlines, svg_outlines
from tests.web.clients import serving

RECIPES = sections("recipes.md")
TITLES = SCANS, PLOTTER, DISC, CONTROLNET = (
    "Outline a folder of scans",
    "Turn a sketch into an SVG for a plotter",
    "Measure a part, and cut a copy",
    "Prepare ControlNet inputs over HTTP",
)
RUNNERS = {"sh": ["bash", "-euc"], "python": [sys.executable, "-c"]}


def follow(recipe):
    """Run a recipe's blocks in turn, and give all that they print."""
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    environment = os.environ | {"PATH": path, "no_proxy": "*"}
    printed = ""
    for language, code in blocks(recipe):
        done = subprocess.run([*RUNNERS[language], code], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        printed += done.stdout + done.stderr
    return printed


def test_no_recipe_is_left_out():
    assert tuple(RECIPES) == TITLES


def test_scans_are_outlined_along_the_ink_alone():
    follow(RECIPES[SCANS])
    outline = bpr_edge.read_image("outlines/1911/stained-scan.png") == 0
    grey = cv2.imread("samples/stained-scan.jpg", cv2.IMREAD_GRAYSCALE)
    ink = grey < 0.65 * cv2.medianBlur(grey, 41)
    from_ink, from_outline = (cv2.distanceTransform(np.uint8(~m), cv2.DIST_L2, 3) for m in (ink, outline))
    assert np.mean(from_ink[outline] <= 3) > 0.95
    assert np.mean(from_outline[ink] <= 5) > 0.95


def test_sketch_fits_the_paper_and_has_each_stroke_once():
    follow(RECIPES[PLOTTER])
    svg = ElementTree.parse("sketch.svg").getroot()
    assert (svg.get("width"), svg.get("height")) == ("270mm", "180mm")
    strokes = [
        line.places.view(float).reshape(-1, 2) for line in svg_outlines(Path("sketch.svg").read_bytes())
    ]
    assert 12 < len(strokes) < 40
    (sun,) = (stroke for stroke in strokes if (stroke < 200).all())
    assert np.ptp(sun, axis=0) == pytest.approx([85, 85], abs=5)


def test_disc_has_its_drawn_diameter():
    assert "30.00 mm" in follow(RECIPES[DISC]).splitlines()
    (row,) = csv.DictReader(Path("sizes.csv").read_text().splitlines())
    assert float(row["diameter_mm"]) == pytest.approx(30, abs=0.005)
    assert Path("checked/disc.png").exists()
    (rim,) = dxf_outlines(Path("disc.dxf").read_bytes(), 600)
    assert (rim.commands, rim.area) == ("AA", pytest.approx(np.pi * 225, rel=0.001))


def test_controlnet_inputs_are_the_maps_in_rgb(program):
    program("curl")
    with serving(Path.cwd()) as server:
        follow(RECIPES[CONTROLNET].replace("http://127.0.0.1:8000", server.url))
    photograph = bpr_edge.read_image("samples/coffee.jpg")
    for name, model in ("control.png", "basic"), ("objects.png", "photo"):
        edges = bpr_edge.detect(photograph, model=model)
        assert edges.any()
        with Image.open(name) as image:
            assert np.array_equal(image, np.dstack([255 * edges] * 3))
