"""A taught detector does all that any other does."""

import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import bpr_edge
from benchmarks.drawn_lessons import shares
from bpr_edge.recognition.model import built_in_names
from bpr_edge.recognition.patterns import FLAT, REJECTED, STEPS
from bpr_edge.recognition.vote import RIM
from bpr_edge.teaching import candidates, view
from tests.teaching.scenes import BARS, around, page, taught_on_page, three_kinds, with_votes

IMAGE = page(1).image
every_model = pytest.mark.parametrize("model", built_in_names())


@every_model
def test_bands_threads_and_streaming_change_no_pixel(model, monkeypatch):
    taught, image = taught_on_page(model), np.vstack([IMAGE, page(2).image, page(3).image])
    strength = taught.strength(image)
    assert np.array_equal(strength >= 0.5, taught.detect(image))
    for threads in 1, 3:
        assert np.array_equal(bpr_edge.Detector(taught.model, threads=threads).strength(image), strength)
    monkeypatch.setattr(view, "_BAND_PIXELS", 1)
    monkeypatch.setattr(view, "_LEAST_BAND_ROWS", 97)
    assert np.array_equal(taught.strength(image), strength)
    monkeypatch.setattr(candidates, "HELD_PIXELS", 0)
    assert np.array_equal(taught.detect_rows(image), np.packbits(strength >= 0.5, axis=1))


@every_model
def test_a_saved_or_pickled_detector_gives_the_same_pixels(model, tmp_path):
    taught = taught_on_page(model)
    taught.save(tmp_path / "mine.npz")
    for copy in bpr_edge.Detector(tmp_path / "mine.npz"), pickle.loads(pickle.dumps(taught)):
        assert copy.model.digest == taught.model.digest
        assert np.array_equal(copy.strength(IMAGE), taught.strength(IMAGE))


def test_a_loaded_model_learns_on_as_the_original_does(tmp_path):
    taught_on_page().save(tmp_path / "mine.npz")
    starts = taught_on_page(), bpr_edge.Detector(tmp_path / "mine.npz")
    assert len({start.teach(IMAGE, drop=page(1).drop).model.digest for start in starts}) == 1


def test_the_cover_makes_the_decision():
    kept, gone = shares(bpr_edge.Detector(with_votes(taught_on_page().model, -1)).detect(IMAGE), page(1))
    assert max(kept, gone) < 0.2


def test_a_saved_lesson_remembers_its_options(tmp_path):
    taught = bpr_edge.Detector(sensitivity=0.8, scale=2).teach(page(0).image, page(0).keep, page(0).drop)
    taught.save(path := tmp_path / "mine.npz")
    assert np.array_equal(bpr_edge.Detector(path).strength(IMAGE), taught.strength(IMAGE))
    assert not np.array_equal(bpr_edge.detect(IMAGE, model=path, scale=1), taught.detect(IMAGE))
    further = bpr_edge.Detector(path).teach(IMAGE, drop=page(1).drop).model.lessons[-1]
    assert (further.sensitivity, further.scale) == (0.8, 2)


@every_model
def test_a_few_pixels_are_measured_as_they_are_among_all(model):
    proposer = taught_on_page(model).response(IMAGE).proposer
    stretch = proposer.stretch(found := proposer.candidates(0, len(IMAGE)))
    every = np.arange(len(found.rows))
    assert np.array_equal(stretch.measures(every[::97]), stretch.measures(every)[::97])


def test_the_compiled_vote_is_the_one_that_was_fitted():
    memory = taught_on_page().model.memory
    kinds, measures = memory.kinds, memory.samples.measures
    voices = np.maximum(1 - (kinds.distances(measures) / kinds.radii) ** 2, 0) ** 2
    np.testing.assert_allclose(
        kinds.vote(measures), voices @ kinds.votes / (voices.sum(axis=1) + RIM), atol=0.1
    )


def test_patterns_are_rejected_where_a_lesson_drops_and_steps_where_it_adds():
    taught, start = taught_on_page(), bpr_edge.Detector()
    patterns, before, after = taught.patterns(IMAGE), start.detect(IMAGE), taught.detect(IMAGE)
    assert (patterns[before & ~after] == REJECTED).all()
    assert np.isin(patterns[after], STEPS).mean() > 0.97
    assert (patterns == FLAT).mean() > 0.5


@pytest.mark.parametrize("model", ["basic", "lines"])
def test_paths_follow_the_lesson(model):
    points = np.concatenate([path.points for path in taught_on_page(model).trace(IMAGE)]).round().astype(int)
    assert len(points) > 3000
    assert around(page(1).wanted, 1 if model == "lines" else 2)[tuple(points.T)].mean() > 0.97


def test_regions_follow_the_lesson():
    bar = BARS[0]
    image = three_kinds()
    labels = bpr_edge.Detector().teach(image, drop=around(bar)).segment(image)
    untaught = bpr_edge.Detector().segment(image)
    assert untaught[178, 150] != untaught[190, 150]
    assert labels[178, 150] == labels[190, 150] != labels[130, 150]


def test_a_batch_takes_a_taught_model(tmp_path):
    Image.fromarray(IMAGE).save(tmp_path / "page.png")
    taught_on_page().save(tmp_path / "mine.npz")
    bpr_edge.detect_files(tmp_path / "page.png", tmp_path / "edges.png", model=str(tmp_path / "mine.npz"))
    assert np.array_equal(bpr_edge.read_image(tmp_path / "edges.png") > 0, taught_on_page().detect(IMAGE))


@pytest.mark.parametrize(
    "form",
    [
        lambda grey: grey / 255,
        lambda grey: grey * np.uint16(257),
        np.float32,
        np.int64,
        lambda grey: np.dstack([grey] * 3),
    ],
)
def test_a_lesson_carries_over_to_the_same_image_in_another_type(form):
    edges = taught_on_page().detect(IMAGE)
    taught_there = bpr_edge.Detector().teach(form(page(0).image), page(0).keep, page(0).drop)
    for other in taught_on_page().detect(form(IMAGE)), taught_there.detect(IMAGE):
        assert np.count_nonzero(other != edges) < 0.02 * np.count_nonzero(edges)


@pytest.mark.parametrize(
    "form", [lambda grey: grey * np.uint16(16), lambda grey: grey * 1e-9, lambda grey: grey - 1000.0]
)
def test_any_range_of_levels_can_be_taught(form):
    taught = bpr_edge.Detector().teach(form(page(0).image), page(0).keep, page(0).drop)
    assert min(shares(taught.detect(form(IMAGE)), page(1))) > 0.95


def test_missing_data_changes_only_its_surroundings():
    image = IMAGE.astype(float)
    image[100:140, 200:260] = np.nan
    edges = taught_on_page().detect(image)
    assert not edges[102:138, 202:258].any()
    kept, gone = shares(edges, page(1))
    assert kept > 0.93
    assert gone > 0.97


@pytest.mark.parametrize("shape", [(1, 1), (1, 90), (90, 1), (3, 3, 3), (60, 60)])
@pytest.mark.parametrize("value", [0, 9, np.nan])
def test_an_empty_image_has_no_edges(shape, value):
    assert not taught_on_page().detect(np.full(shape, value)).any()


def test_sensitivity_still_moves_the_cut():
    image = bpr_edge.read_image(Path(__file__).parents[2] / "samples" / "stained-scan.jpg")
    edges = bpr_edge.detect(image, sensitivity=0.9)
    sure = bpr_edge.detect(image, sensitivity=0.3)
    lottery = np.random.default_rng(0).random(edges.shape) < 0.02
    with warnings.catch_warnings(action="ignore"):
        model = bpr_edge.Detector().teach(image, sure & lottery, edges & ~around(sure) & lottery).model
    counts = [
        bpr_edge.detect(image, model=model, sensitivity=level).sum() for level in (0, 0.25, 0.5, 0.75, 1)
    ]
    assert counts == sorted(set(counts))
