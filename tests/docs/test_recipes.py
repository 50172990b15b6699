"""Each recipe in docs/recipes.md, run as it is written."""

import csv
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

import bpr_edge
from tests.docs.blocks import blocks, sections
from tests.geometry.reading import dxf_outlines, svg_outlines
from tests.teaching.scenes import seams, taught_on_seams
from tests.web.clients import serving

RECIPES = sections("recipes.md")
TITLES = SCANS, DISC, PLOTTER, CELLS, CONTROLNET = (
    "Clean a folder of scans and PDFs",
    "Measure parts in millimetres",
    "Cut a logo, and plot a sketch",
    "Count cells",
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


def test_scans_keep_their_ink_alone():
    follow(RECIPES[SCANS])
    found = bpr_edge.read_image("clean/1911/stained-scan.png") == 0
    grey = cv2.imread("samples/stained-scan.jpg", cv2.IMREAD_GRAYSCALE)
    ink = grey < 0.65 * cv2.medianBlur(grey, 41)
    from_ink, from_found = (cv2.distanceTransform(np.uint8(~m), cv2.DIST_L2, 3) for m in (ink, found))
    assert np.mean(from_ink[found] <= 2) > 0.95
    assert np.mean(from_found[ink] <= 1) > 0.95


def test_sketch_fits_the_paper_with_each_stroke_once_and_a_disc_is_two_arcs():
    follow(RECIPES[PLOTTER])
    svg = ElementTree.parse("sketch.svg").getroot()
    assert (svg.get("width"), svg.get("height")) == ("270mm", "180mm")
    strokes = [
        line.places.view(float).reshape(-1, 2) for line in svg_outlines(Path("sketch.svg").read_bytes())
    ]
    assert 12 < len(strokes) < 40
    (sun,) = (stroke for stroke in strokes if (stroke < 200).all())
    assert np.ptp(sun, axis=0) == pytest.approx([85, 85], abs=5)
    (rim,) = dxf_outlines(Path("disc.dxf").read_bytes(), 600)
    assert (rim.commands, rim.area) == ("AA", pytest.approx(np.pi * 225, rel=0.001))


def test_disc_has_its_drawn_diameter():
    follow(RECIPES[DISC])
    (row,) = csv.DictReader(Path("sizes.csv").read_text().splitlines())
    assert float(row["diameter_mm"]) == pytest.approx(30, abs=0.005)
    assert Path("checked/disc.png").exists()


def test_cells_of_a_stack_are_counted():
    taught_on_seams().save("cells.npz")
    tifffile.imwrite("stack.tif", np.stack([seams(seed)[0] for seed in (8, 9)]))
    commands = "".join(re.findall(r"(?m)^    .*\n", RECIPES[CELLS]))
    counts = re.findall(r"(\d+) counts/", follow(f"```sh\n{commands}```"))
    assert [int(count) - 1 for count in counts] == pytest.approx([24, 24], abs=10)


def test_controlnet_inputs_are_the_maps_in_rgb(program):
    program("curl")
    with serving(Path.cwd()) as server:
        follow(RECIPES[CONTROLNET].replace("http://127.0.0.1:8000", server.url))
    photograph = bpr_edge.read_image("samples/coffee.jpg")
    with Image.open("canny.png") as canny, Image.open("soft.png") as soft:
        assert np.array_equal(canny, np.dstack([255 * bpr_edge.detect(photograph)] * 3))
        assert (soft.mode, soft.size) == ("RGB", canny.size)
        assert np.median(soft) < 64 < np.asarray(soft)[bpr_edge.detect(photograph, model="photo")].mean()
