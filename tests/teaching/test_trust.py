"""A lesson overrules the model as far as its marks show the model to be wrong, and no further."""

from pathlib import Path

import numpy as np
import pytest

import bpr_edge
from benchmarks.datasets import load
from benchmarks.drawings import ruled_page
from benchmarks.drawn_lessons import shares
from benchmarks.teaching import low_canny, marked_page, shown_through
from bpr_edge.evaluation.measures.berkeley import f_measure
from bpr_edge.recognition.model import built_in_names
from tests.teaching.scenes import around, cells, page, taught_on_page, with_votes

pytestmark = pytest.mark.filterwarnings("ignore::bpr_edge.teaching.marks.MarkWarning")
BASIC = bpr_edge.Detector()
SCAN = bpr_edge.read_image(Path(__file__).parents[2] / "samples" / "stained-scan.jpg")


def dots(pool, count, seed=0):
    mask = np.zeros(pool.shape, bool)
    mask.flat[np.random.default_rng(seed).choice(np.flatnonzero(pool), count, replace=False)] = True
    return mask


def scattered(drawing, count):
    """Dots on the borders of the wanted things and of the unwanted, away from crossings."""
    pairs = (drawing.wanted, drawing.unwanted), (drawing.unwanted, drawing.wanted)
    return [dots(own & around(~own, 1) & ~around(other), count) for own, other in pairs]


@pytest.mark.parametrize("model", built_in_names())
def test_a_lesson_with_nothing_to_say_changes_no_pixel(model):
    silent = with_votes(taught_on_page(model).model, 0)
    assert np.array_equal(bpr_edge.detect(SCAN, model=silent), bpr_edge.detect(SCAN, model=model))


@pytest.mark.parametrize("count", [10, 300])
@pytest.mark.parametrize("model", ["basic", "scan"])
def test_marks_that_agree_with_the_model_change_next_to_nothing(model, count):
    start = bpr_edge.Detector(model)
    edges = start.detect(SCAN)
    faint = low_canny(SCAN[..., 1].copy()) & ~around(edges)
    after = start.teach(SCAN, dots(edges, count), dots(faint, count)).detect(SCAN)
    assert np.count_nonzero(after != edges) < 0.02 * np.count_nonzero(edges)


@pytest.mark.parametrize("count", [10, 100])
def test_a_sample_that_contradicts_itself_leaves_the_edges(count):
    edges = BASIC.detect(SCAN)
    after = BASIC.teach(SCAN, dots(edges, count, 1), dots(edges, count, 2)).detect(SCAN)
    assert np.count_nonzero(after != edges) < 0.03 * np.count_nonzero(edges)


@pytest.mark.parametrize("count", [10, 300])
@pytest.mark.parametrize("draw", [page, cells])
def test_a_sample_still_removes_a_whole_kind_of_strong_edge(draw, count):
    taught = BASIC.teach(draw(0).image, *scattered(draw(0), count))
    kept, gone = shares(taught.detect(draw(1).image), draw(1))
    assert kept >= 0.95
    assert gone >= 0.9


@pytest.mark.parametrize("count", [10, 300])
def test_a_sample_still_adds_a_kind_that_the_model_misses(count):
    lesson, other = (ruled_page(seed, ink=16, noise=1.5) for seed in (0, 1))
    start = bpr_edge.Detector("scan")
    assert shares(start.detect(other.image), other)[0] < 0.3
    assert shares(start.teach(lesson.image, *scattered(lesson, count)).detect(other.image), other)[0] > 0.95


def test_a_stroke_is_obeyed_after_a_sample_that_changed_nothing():
    lesson = cells(0)
    edges = BASIC.detect(lesson.image)
    taught = BASIC.teach(lesson.image, keep=dots(edges, 100)).teach(lesson.image, drop=lesson.drop)
    kept, gone = shares(taught.detect(cells(1).image), cells(1))
    assert kept > 0.95
    assert gone > 0.8


def scan_counts(model, samples, marks):
    """For each page, before and after a lesson on its left third."""
    start, counts = bpr_edge.Detector(model), []
    for sample in samples:
        marked = marked_page(sample, marks)
        taught = start.teach(sample.image, marked.keep, marked.drop)
        counts.append([marked.count(detector.detect(sample.image)) for detector in (start, taught)])
    return np.array(counts)


@pytest.mark.parametrize("marks", [10, 500])
@pytest.mark.parametrize("model", ["basic", "scan"])
def test_marks_on_a_third_of_a_clean_scan_do_no_harm_on_the_rest(data, model, marks):
    counts = scan_counts(model, load("scans")[::3], marks)
    before, after = f_measure(counts.sum(axis=0))
    assert after > before - 0.0005
    assert np.diff(f_measure(counts)).min() > -0.004


def test_marks_on_a_third_of_a_stained_scan_help_on_the_rest(data):
    before, after = f_measure(scan_counts("basic", load("scans")[1::3], 500).sum(axis=0))
    assert after >= max(before + 0.01, 0.95)


def test_a_good_model_still_gains_where_it_errs(data):
    before, after = f_measure(scan_counts("scan", [shown_through(load("scans")[12])], 500)[0])
    assert 1 - after < 0.9 * (1 - before)


def test_what_is_like_nothing_near_a_sample_is_left_to_the_model(data):
    sample = load("scans")[16]  # Faint ink on the left, and a faint border on the right.
    marked = marked_page(sample, 500)
    before, after = (
        BASIC.detect(sample.image),
        BASIC.teach(sample.image, marked.keep, marked.drop).detect(sample.image),
    )
    assert np.count_nonzero((after & ~before)[:, -20:]) < 30
