"""Edges at which the untaught model has no candidate."""

import numpy as np
import pytest

import bpr_edge
from benchmarks.datasets import score
from benchmarks.membranes import LEARNED, regions_a_cell, slices, stroked, trained
from bpr_edge.teaching import candidates, dense, view
from tests.teaching.scenes import around, box, seams, taught_on_page, taught_on_seams

pytestmark = pytest.mark.filterwarnings("ignore::bpr_edge.teaching.marks.MarkWarning")
IMAGE, MIDDLES = seams(9)


def agreement(detector, image=IMAGE):
    """The smaller of precision and recall."""
    edges = detector.detect(image)
    return min(around(MIDDLES, 3)[edges].sum() / max(edges.sum(), 1), around(edges, 3)[MIDDLES].mean())


def test_dots_teach_what_the_model_does_not_see():
    assert agreement(bpr_edge.Detector("lines")) < 0.5
    assert agreement(taught_on_seams()) > 0.8


def test_so_do_strokes():
    image, middles = seams(0)
    keep = around(middles & box(0, 200, 0, 150), 5)
    edges = bpr_edge.Detector("lines").teach(image, keep).detect(IMAGE)
    assert around(edges, 3)[MIDDLES].mean() > 0.8
    assert edges.sum() < 2 * MIDDLES.sum()


@pytest.mark.parametrize("model", ["basic", "lines"])
def test_training_takes_this_way_by_itself(model, tmp_path):
    images, truths = zip(*map(seams, range(3)), strict=True)
    bpr_edge.train(list(images), list(truths), detector=bpr_edge.Detector(model), radius=3).model.save(
        path := tmp_path / "m.npz"
    )
    detector = bpr_edge.Detector(path)
    assert min(agreement(detector), agreement(detector, IMAGE * 0.4)) > 0.88
    assert 14 <= detector.segment(IMAGE).max() <= 36


def test_a_dense_cover_takes_corrections_and_explains_itself():
    taught, drop = taught_on_seams(), box(60, 140, 100, 200)
    assert not taught.teach(IMAGE, drop=drop).detect(IMAGE)[drop].any()
    found = taught.explain(IMAGE, *np.argwhere(taught.detect(IMAGE) & drop)[20])
    assert found.is_edge and found.lesson == 0 and found.distance < found.radius


def test_an_ordinary_lesson_needs_none():
    assert taught_on_page().model.memory.dense is None


def test_bands_and_missing_data_change_no_other_pixel(monkeypatch):
    taught, image = taught_on_seams(), np.vstack([IMAGE, seams(1)[0]]).astype(np.float32)
    image[150:170, 100:140] = np.nan
    strength = taught.strength(image)
    assert not strength[np.isnan(image)].any()
    for module in view, dense:
        monkeypatch.setattr(module, "_BAND_PIXELS", 1)
        monkeypatch.setattr(module, "_LEAST_BAND_ROWS", 97)
    monkeypatch.setattr(candidates, "HELD_PIXELS", 0)
    assert np.array_equal(taught.strength(image), strength)


def test_membranes_are_found_and_close_off_their_cells(data):
    samples, walls = slices()
    detector, unseen = trained(samples[:4], "lines"), slice(LEARNED, None, 3)
    assert score(detector.detect, samples[unseen]) > 0.85
    assert all(0.6 < share < 1.6 for share in regions_a_cell(detector, samples[unseen], walls[unseen]))


@pytest.mark.parametrize("taught_on", [0, 1, 2])
def test_five_rough_strokes_along_membranes_count_the_cells_of_another_slice(data, taught_on):
    samples, walls = slices()
    detector = stroked(samples[taught_on], "lines", taught_on)
    assert score(detector.detect, samples[-1:]) > 0.7
    assert 0.6 < regions_a_cell(detector, samples[-1:], walls[-1:])[0] < 1.6
