"""Rough, useless and wrong marks."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bpr_edge
from bpr_edge.teaching.marks import MarkWarning
from bpr_edge.teaching.teacher import give_lesson
from tests.teaching.scenes import BARS, DARK_DISCS, SHAPE, around, box, found_share, three_kinds

BASIC = bpr_edge.Detector()
IMAGE, DROP, KEEP, BLANK = three_kinds(), around(BARS[0]), around(DARK_DISCS[0]), box(120, 140, 30, 90)


def test_good_marks_give_no_warning():
    with warnings.catch_warnings(action="error"):
        assert len(BASIC.teach(IMAGE, KEEP, DROP).model.lessons) == 1


def test_a_stroke_on_bare_paper_is_named_and_the_rest_is_learned():
    with pytest.warns(MarkWarning, match=r"1 of 2 keep marks touch no edge .*row 120, column 30") as caught:
        taught = BASIC.teach(IMAGE, KEEP | BLANK, DROP)
    assert caught[0].filename == __file__
    assert np.array_equal(taught.detect(IMAGE), BASIC.teach(IMAGE, KEEP, DROP).detect(IMAGE))


def test_a_stroke_that_runs_on_where_there_is_no_edge_is_named_there():
    with pytest.warns(
        MarkWarning, match=r"1 of 1 keep marks run partly over no edge .*row [89]\d, column 3\d"
    ):
        BASIC.teach(IMAGE, box(60, 160, 30, 40))


def test_overlapping_strokes_are_named_and_the_rest_is_learned():
    with pytest.warns(MarkWarning, match="contradict"):
        taught = BASIC.teach(IMAGE, KEEP | (DROP & box(0, 200, 0, 60)), DROP)
    assert found_share(taught.detect(IMAGE), BARS[1]) < 0.1


def test_opposite_marks_on_one_kind_of_edge_are_a_contradiction():
    with pytest.warns(MarkWarning, match="look alike"):
        BASIC.teach(IMAGE, around(BARS[1]), DROP)


@pytest.mark.parametrize(
    ("keep", "drop", "cause"),
    [
        (None, None, "no marks"),
        (np.zeros(SHAPE), np.zeros(SHAPE, bool), "no marks"),
        (BLANK, None, "touch no edge"),
        (None, BLANK, "touch no edge"),
        (DROP, DROP, "both keep and drop"),
        (KEEP[1:], None, r"keep must be a mask .*\(200, 300\)"),
        (None, "marks.png", "drop must be a mask"),
        (None, [(20, 30), (21, 30)], "drop must be a mask"),
    ],
)
def test_marks_of_which_none_is_usable_are_an_error(keep, drop, cause):
    with pytest.raises(ValueError, match=cause):
        BASIC.teach(IMAGE, keep, drop)


@pytest.mark.parametrize("value", [7, np.nan])
def test_an_image_without_edges_cannot_be_marked(value):
    with pytest.raises(ValueError, match="touch no edge"):
        BASIC.teach(np.full(SHAPE, value), drop=DROP)


@pytest.mark.parametrize(
    "form",
    [
        lambda mask: mask * np.uint8(255),
        lambda mask: np.where(mask, 0.5, np.nan),
        lambda mask: mask[..., None] * np.array([255, 0, 0], np.uint8),
        np.asfortranarray,
        np.ndarray.tolist,
    ],
)
def test_a_mask_may_come_in_any_form(form):
    assert BASIC.teach(IMAGE, drop=form(DROP)).model.digest == BASIC.teach(IMAGE, drop=DROP).model.digest


def test_flooding_half_an_image_marks_its_edges():
    drawn = [three_kinds(seed) for seed in range(2)]
    upper, lower = np.tile(drawn[0][:40], (5, 3)), np.tile(drawn[0][40:160], (2, 3))
    image = np.vstack([upper, lower])
    bars = box(0, len(upper), 0, image.shape[1], image.shape)
    edges = BASIC.teach(image, keep=~bars, drop=bars).detect(drawn[1])
    assert found_share(edges, BARS[1]) < 0.1
    assert found_share(edges, DARK_DISCS[1]) > 0.9


def test_threads_get_the_warnings_as_text():
    with warnings.catch_warnings(action="error"):
        _, faults = give_lesson(BASIC, IMAGE, BLANK, DROP)
    assert faults == ["1 of 1 keep marks touch no edge (the first is at row 120, column 30)"]


@given(st.integers(1, 70), st.integers(1, 70), st.sampled_from([0.003, 0.05, 0.6]), st.integers(0, 999))
def test_any_marks_on_any_image_teach_or_are_refused_by_name(height, width, density, seed):
    random = np.random.default_rng(seed)
    image = random.integers(0, 256, (height // 8 + 1, width // 8 + 1), np.uint8).repeat(8, 0).repeat(8, 1)
    image, (keep, drop) = image[:height, :width], random.random((2, height, width)) < density
    try:
        model, _ = give_lesson(BASIC, image, keep, drop)
    except ValueError as error:
        assert "no mark" in str(error)
    else:
        response = bpr_edge.Detector(model).response(image)
        assert np.array_equal(response.edges(), response.strength() >= 0.5)
