"""What release 0.1.0 saved still opens, and still does its job.

Commit 50b98ee wrote everything in the folder ``0.1.0``. Never write those files again.
"""

import shutil
from importlib.metadata import version
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import bpr_edge
from benchmarks.drawings import Drawing, ruled_page, scratched_cells
from benchmarks.drawn_lessons import shares
from tests.batch.folders import assert_is_result, entries, listing
from tests.teaching.scenes import around, box, noisy

SAVED = Path(__file__).with_name("0.1.0")
LESSONS = {"basic": 0, "patterns": 0, "lesson-on-basic": 1, "lesson-on-scan": 1, "two-lessons": 2}
# The saved images are the corners of these drawings.
DRAWINGS = {"page": ruled_page, "cells": scratched_cells}
TAUGHT_ON = [
    ("lesson-on-basic", "page"),
    ("lesson-on-scan", "page"),
    ("two-lessons", "page"),
    ("two-lessons", "cells"),
]


@pytest.mark.parametrize(("name", "scene"), [*TAUGHT_ON, *product(["basic", "patterns"], DRAWINGS)])
def test_model_gives_nearly_the_map_that_it_gave(name, scene):
    edges, then = detected(name, scene), bpr_edge.read_image(SAVED / "maps" / f"{name}.{scene}.png") > 0
    assert around(edges, 2)[then].mean() > 0.9
    assert around(then, 2)[edges].mean() > 0.9


@pytest.mark.parametrize(("name", "scene"), TAUGHT_ON)
def test_lesson_still_keeps_what_it_kept_and_drops_what_it_dropped(name, scene):
    edges = detected(name, scene)
    corner = Drawing._make(layer[: edges.shape[0], : edges.shape[1]] for layer in DRAWINGS[scene](1))
    assert min(shares(edges, corner)) > 0.93


def test_model_of_upright_patterns_still_finds_upright_edges_only():
    edges = bpr_edge.detect(noisy(80 + 100 * box(50, 150, 100, 200)), model=model_file("patterns"))
    assert edges[60:140].sum(axis=1).tolist() == [2] * 80
    assert not edges[:, 110:190].any()


@pytest.mark.parametrize("name", LESSONS)
def test_model_opens_whole_and_survives_saving(name, tmp_path):
    detector = bpr_edge.Detector(model_file(name))
    assert len(detector.model.lessons) == LESSONS[name]
    with np.load(model_file(name)) as arrays:
        assert np.array_equal(detector.model.cover.centres, arrays["cover.centres"])
    detector.save(tmp_path / "again.npz")
    assert bpr_edge.Detector(tmp_path / "again.npz").model.digest == detector.model.digest


@pytest.mark.parametrize("extension", ["png", "bmp"])
def test_rerun_knows_the_old_results_as_its_own_and_redoes_them(extension, tmp_path):
    output = shutil.copytree(SAVED / "batch", tmp_path / "edges")
    before = listing(output)
    summary = bpr_edge.detect_files(SAVED / "images", output, extension=extension)
    assert (summary.done, summary.current, summary.failed) == (2, 0, 0)
    assert listing(output) == before
    assert_is_result(output / f"page.{extension}", SAVED / "images" / "page.png")
    assert bpr_edge.detect_files(SAVED / "images", output, extension=extension).current == 2
    assert entries(output).keys() == {"page.png", "cells.png"}
    assert version("bpr-edge") != "0.1.0"


def model_file(name):
    return SAVED / "models" / f"{name}.npz"


def detected(name, scene):
    return bpr_edge.detect(bpr_edge.read_image(SAVED / "images" / f"{scene}.png"), model=model_file(name))
