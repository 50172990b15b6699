"""A mark is obeyed where it lies, and reaches only as far as its evidence."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bpr_edge
from benchmarks.strokes import brushed
from bpr_edge.recognition import corrections
from bpr_edge.teaching.marks import MarkWarning
from tests.teaching.scenes import BARS, DARK_DISCS, around, box, disc, found_share, noisy, three_kinds

pytestmark = pytest.mark.filterwarnings("ignore::bpr_edge.teaching.marks.MarkWarning")
BASIC = bpr_edge.Detector()
SCAN, PHOTO, SKETCH = (
    bpr_edge.read_image(Path(__file__).parents[2] / "samples" / f"{name}.jpg")
    for name in ("stained-scan", "coffee", "pencil-sketch")
)


def stroke_through(edges, random, length=100):
    middle, angle = random.permutation(np.argwhere(edges))[0, ::-1], random.uniform(0, np.pi)
    return brushed(edges.shape, middle + np.outer((-0.5, 0.5), (np.cos(angle), np.sin(angle))) * length)


@pytest.mark.parametrize(("top", "bottom"), [(265, 275), (80, 120)])
def test_a_stroke_removes_the_edges_under_it_even_if_they_look_like_all_others(top, bottom):
    drop = box(top, bottom, 330, 520, SCAN.shape[:2])
    before, after = BASIC.detect(SCAN), BASIC.teach(SCAN, drop=drop).detect(SCAN)
    assert after[drop].sum() < 0.1 * before[drop].sum()
    assert after[~drop].sum() > 0.85 * before[~drop].sum()


@settings(max_examples=6)
@given(st.integers(0, 999), st.sampled_from(["basic", "photo"]))
def test_strokes_on_a_photograph_stay_obeyed_through_later_lessons(seed, model):
    random, taught = np.random.default_rng(seed), bpr_edge.Detector(model)
    edges, labels = taught.detect(PHOTO), np.zeros(PHOTO.shape[:2], int)
    for _ in range(2):
        keep = stroke_through(edges & (labels == 0), random)
        drop = stroke_through(edges & (labels == 0), random) & ~keep
        taught, labels[keep], labels[drop] = taught.teach(PHOTO, keep, drop), 1, 2
    after = taught.detect(PHOTO)
    assert around(after, 1)[edges & (labels == 1)].mean() >= 0.9
    assert after[labels == 2].sum() <= 0.1 * edges[labels == 2].sum()


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_a_click_on_a_photograph_takes_its_edge_and_little_else(seed):
    edges = BASIC.detect(PHOTO)
    click = stroke_through(edges, np.random.default_rng(seed), 0)
    after = BASIC.teach(PHOTO, drop=click).detect(PHOTO)
    assert not after[click].any()
    assert np.count_nonzero(edges & ~after) < 0.15 * np.count_nonzero(edges)


@pytest.mark.parametrize("noise", [0, 2])
def test_a_click_takes_one_whole_contour_from_among_its_twins_and_gives_it_back(noise):
    twins = [disc(100, column, 25) for column in (60, 150, 240)]
    image, click = noisy(200 - 100 * sum(twins), noise=noise), disc(75, 150, 3)
    dropped = BASIC.teach(image, drop=click)
    assert [round(found_share(dropped.detect(image), twin), 1) for twin in twins] == [1, 0, 1]
    assert found_share(dropped.teach(image, keep=click).detect(image), twins[1]) > 0.95


def test_a_click_takes_only_part_of_a_long_open_contour_among_many():
    rows, columns = np.indices((200, 900))
    spots = sum(disc(170, column, 7, rows.shape) for column in range(100, 700, 50))
    image = noisy(200 - 100 * spots - 100 * (rows < 60) * np.sin(np.pi * columns / 899) ** 2)
    before, after = BASIC.detect(image), BASIC.teach(image, drop=disc(60, 450, 3, rows.shape)).detect(image)
    assert not after[55:65, 440:460].any()
    assert np.count_nonzero(before & ~after) < 0.15 * np.count_nonzero(before)


def test_a_click_on_one_image_leaves_another_alone():
    taught, other = BASIC.teach(three_kinds(), drop=disc(52, 50, 3)), three_kinds(1)[::-1]
    assert np.array_equal(taught.detect(other), BASIC.detect(other))


def test_a_keep_stroke_brings_back_what_a_drop_stroke_took_along():
    shape, turn = SKETCH.shape[:2], np.linspace(0, 2 * np.pi, 30)
    sun = brushed(shape, 120 + 43 * np.column_stack([np.cos(turn), np.sin(turn)]))
    mast, wave = brushed(shape, [(298, 140), (297, 380)]), brushed(shape, [(300, 538), (520, 538)])
    before, after = BASIC.detect(SKETCH), BASIC.teach(SKETCH, mast, wave).teach(SKETCH, sun).detect(SKETCH)
    assert after[before & (sun | mast)].mean() > 0.95
    assert not after[wave].any()


def test_opposite_marks_on_twins_are_each_obeyed_where_they_lie():
    edges = BASIC.teach(three_kinds(), around(BARS[1]), around(BARS[0])).detect(three_kinds())
    assert [round(found_share(edges, thing), 1) for thing in (*BARS, DARK_DISCS[0])] == [0, 1, 1]


def test_what_cannot_be_obeyed_is_named_with_its_place(monkeypatch):
    monkeypatch.setattr(corrections, "MAX_CORRECTIONS", 2)
    drop = box(60, 100, 330, 520, SCAN.shape[:2])
    with pytest.warns(MarkWarning, match=r"1 of 1 drop marks are not obeyed .*row 60, column 330"):
        BASIC.teach(SCAN, drop=drop)


def test_a_keep_stroke_adds_a_contour_that_the_model_finds_too_faint():
    faint, strong = disc(100, 80, 40), box(0, 200, 200, 300)
    image, start = noisy(200 - 9 * faint - 170 * strong, noise=1), bpr_edge.Detector("scan")
    assert found_share(start.detect(image), faint) < 0.1
    keep = around(faint) & around(~faint)
    assert found_share(start.teach(image, keep).detect(image), faint) > 0.9
