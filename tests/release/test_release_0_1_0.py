"""What release 0.1.0 saved still opens, and still does its job.

Commit 50b98ee wrote everything in the folder ``0.1.0``. Never write those files again.
"""

import shutil
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

import bpr_edge
from tests.batch.folders import assert_is_result, entries, listing

SAVED = Path(__file__).with_name("0.1.0")
LESSONS = {"basic": 0, "patterns": 0, "lesson-on-basic": 1, "lesson-on-scan": 1, "two-lessons": 2}


@pytest.mark.parametrize("name", LESSONS)
@pytest.mark.parametrize("scene", ["page", "cells"])
def test_model_gives_the_map_that_it_gave(name, scene):
    edges = bpr_edge.detect(bpr_edge.read_image(SAVED / "images" / f"{scene}.png"), model=model_file(name))
    then = bpr_edge.read_image(SAVED / "maps" / f"{name}.{scene}.png") > 0
    # Processors round the last bit of a float differently.
    assert (edges != then).sum() <= 0.005 * then.sum()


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
