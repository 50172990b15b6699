import json

import numpy as np
import pytest

import bpr_edge
from bpr_edge.recognition.model import built_in_names
from bpr_edge.recognition.patterns import FLAT, REJECTED
from tests.teaching.scenes import BARS, DARK_DISCS, around, page, taught_on_page, three_kinds

IMAGE = page(1).image[:128, :256]


def some(mask, count=4):
    places = np.argwhere(mask)
    assert len(places)
    return places[:: len(places) // count + 1]


@pytest.mark.parametrize("model", built_in_names())
def test_the_sphere_that_took_a_pixel_bears_its_pattern(model):
    detector = bpr_edge.Detector(model)
    patterns, edges = detector.patterns(IMAGE), detector.detect(IMAGE)
    for row, column in some(edges & (patterns != REJECTED) & (patterns != FLAT)):
        found = detector.explain(IMAGE, row, column)
        assert found.is_edge and found.lesson is None
        assert detector.model.cover.labels[found.sphere] == found.pattern == patterns[row, column]
        assert found.distance <= found.radius == detector.model.cover.radii[found.sphere]


def test_a_rejected_pixel_is_told_how_far_off_it_lay():
    image = np.zeros((40, 40))
    image[20] = 1
    found = bpr_edge.Detector().explain(image, 20, 20)
    assert (found.pattern, found.sphere, found.is_edge) == (REJECTED, None, False)
    assert found.distance > found.radius
    assert "no sphere took it" in str(found)


def test_a_flat_pixel_asks_no_sphere():
    found = taught_on_page().explain(np.zeros((40, 40)), 39, 0)
    assert (found.pattern, found.sphere, found.nearest) == (FLAT, None, None)
    assert "flat" in str(found)


@pytest.mark.parametrize("model", ["basic", "lines"])
def test_a_lesson_owns_up_to_what_it_kept_and_dropped(model):
    taught, image, drawing = taught_on_page(model), page(1).image, page(1)
    before, after = bpr_edge.detect(image, model=model), taught.detect(image)
    clear = ~(around(drawing.wanted, 6) & around(drawing.unwanted, 6))
    for mask, label in (
        (after & before & clear, "keep"),
        (before & ~after & clear & around(drawing.unwanted), "drop"),
    ):
        for row, column in some(mask, 3):
            found = taught.explain(image, row, column)
            assert (found.lesson, found.is_edge) == (0, label == "keep")
            if found.sphere is None and found.is_edge:  # The untaught model kept it.
                continue
            assert found.label == label and (found.evidence > 0) == found.is_edge
            assert label in json.loads(json.dumps(found.as_dict()))["text"]


def test_a_marked_pixel_is_said_to_be_so():
    found = taught_on_page().explain(
        page(0).image,
        *some(
            bpr_edge.detect(page(0).image)
            & page(0).drop
            & around(page(0).unwanted, 1)
            & ~around(page(0).wanted)
        )[1],
    )
    assert (found.lesson, found.label, found.is_edge) == (0, "drop", False)
    assert found.distance < found.radius and "marked at this place" in str(found)


def test_an_edge_outside_every_lesson_is_left_to_the_model():
    image = three_kinds()
    taught = bpr_edge.Detector().teach(image, drop=around(BARS[0]))
    found = taught.explain(image, *some(taught.detect(image) & around(DARK_DISCS[1]))[1])
    assert found.is_edge and found.lesson == 0 and found.sphere is None
    assert found.distance > found.radius
    assert "word stands" in str(found)


@pytest.mark.parametrize(("row", "column"), [(-1, 0), (0, 256), (1.5, 3), ("2", 3), (None, 0)])
def test_a_place_outside_the_image_is_refused(row, column):
    with pytest.raises(ValueError, match="must be a whole number from 0 to"):
        bpr_edge.Detector().explain(IMAGE, row, column)
