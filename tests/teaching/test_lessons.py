"""What lessons do to the edges."""

from functools import partial

import numpy as np
import pytest

import bpr_edge
from benchmarks.drawings import ruled_page, scratched_cells, varied_cells, varied_page
from benchmarks.drawn_lessons import KINDS, lesson_shares, shares
from benchmarks.strokes import RULINGS, ruled_scan, ruled_shares
from bpr_edge.recognition.lesson import MAX_SAMPLES
from bpr_edge.recognition.model import built_in_names
from bpr_edge.teaching import teacher
from tests.teaching.scenes import (
    BARS,
    BRIGHT_DISCS,
    DARK_DISCS,
    SHAPE,
    around,
    box,
    cells,
    disc,
    found_share,
    noisy,
    page,
    taught_on_page,
    three_kinds,
)

BASIC = bpr_edge.Detector()
rough = pytest.mark.filterwarnings("ignore::bpr_edge.teaching.marks.MarkWarning")


def found(detector, image, *things):
    edges = detector.detect(image)
    return [
        bool(share > 0.9) if not 0.1 <= share <= 0.9 else share
        for share in (found_share(edges, t) for t in things)
    ]


def kinds_found(detector):
    return found(detector, three_kinds(1), BARS[1], DARK_DISCS[1], BRIGHT_DISCS[1])


@pytest.mark.parametrize("kind", KINDS)
def test_three_strokes_carry_over_to_other_images(kind):
    kept, gone = np.min([lesson_shares(BASIC, KINDS[kind], seed) for seed in (20, 21)], axis=0)
    assert kept >= 0.95
    assert gone >= 0.9


@pytest.mark.parametrize(
    ("draw", "kind"),
    [
        pytest.param(varied_page, 12, id="every stroke covers both writing and ruling"),
        pytest.param(varied_page, 10, id="squared paper"),
        pytest.param(varied_page, 26, id="writing that the model misses"),
        pytest.param(varied_cells, 13, id="scratches that cross, like cell walls"),
        pytest.param(varied_cells, 8, id="faint bowed scratches"),
    ],
)
def test_rough_strokes_carry_over_on_hard_drawings(draw, kind):
    kept, gone = lesson_shares(BASIC, partial(draw, kind), kind)
    assert kept >= 0.95
    assert gone >= 0.9


def test_a_broad_drop_stroke_alone_spares_the_writing_that_it_crosses():
    kept, gone = lesson_shares(BASIC, partial(varied_page, 20), 20, "drop")
    others = [varied_page(20, seed) for seed in range(1060, 1063)]
    assert kept >= 0.97 * np.mean([shares(BASIC.detect(one.image), one)[0] for one in others])
    assert gone >= 0.9


def test_a_drop_stroke_alone_carries_over_from_an_image_with_no_other_edges():
    assert (
        min(lesson_shares(BASIC, KINDS["very faint handwriting"], seed, "drop")[1] for seed in range(3))
        > 0.95
    )


@pytest.mark.parametrize("draw", [ruled_page, scratched_cells])
def test_a_drawing_without_noise_is_learned_too(draw):
    kept, gone = lesson_shares(BASIC, lambda seed: draw(seed, noise=0), 20)
    assert kept >= 0.95
    assert gone >= 0.9


def test_no_sensitivity_does_what_the_lesson_does():
    for sensitivity in np.linspace(0, 1, 6):
        kept, gone = shares(bpr_edge.detect(page(1).image, sensitivity=sensitivity), page(1))
        assert kept < 0.95 or gone < 0.9


@pytest.mark.parametrize("model", built_in_names())
def test_any_model_can_be_taught(model):
    kept, gone = shares(taught_on_page(model).detect(page(1).image), page(1))
    assert kept > 0.9
    assert gone > 0.9


def test_a_model_of_ones_own_patterns_can_be_taught():
    step = np.array([[-1, 0, 1]] * 3)
    start = bpr_edge.Detector(bpr_edge.train_patterns([step.T, -step.T], [3, 7]))
    taught = start.teach(three_kinds(), drop=around(BARS[0]))
    assert found(start, three_kinds(1), BARS[1]) == [True]
    assert found(taught, three_kinds(1), BARS[1]) == [False]


def test_keep_alone_adds_what_the_model_missed_and_takes_nothing_away():
    faint, strong = (disc(50, 60, 25), disc(155, 230, 30)), box(90, 110, 0, 300)
    images = [noisy(200 - 9 * sum(faint) - 170 * strong, seed, 1) for seed in (0, 1)]
    start = bpr_edge.Detector("scan")
    taught = start.teach(images[0], keep=around(faint[0]))
    assert found(start, images[1], faint[1]) == [False]
    assert found(taught, images[1], faint[1]) == [True]
    assert around(taught.detect(images[1]), 1)[start.detect(images[1])].all()
    assert not taught.detect(images[1])[~around(sum(faint) + strong > 0, 6)].any()


def test_drop_alone_leaves_other_edges_as_they_were():
    taught = BASIC.teach(three_kinds(), drop=around(BARS[0]))
    before, after = BASIC.detect(three_kinds(1)), taught.detect(three_kinds(1))
    elsewhere = ~around(sum(BARS) > 0)
    assert kinds_found(taught) == [False, True, True]
    assert np.array_equal(before[elsewhere], after[elsewhere])


@pytest.mark.parametrize("with_keep", [True, False])
def test_direction_counts_when_nothing_else_differs(with_keep):
    level = box(20, 25, 20, 120), box(170, 175, 180, 280)
    upright = box(60, 160, 50, 55), box(30, 130, 240, 245)
    image = noisy(200 - 90 * (sum(level) + sum(upright)))
    taught = BASIC.teach(image, keep=around(upright[0]) if with_keep else None, drop=around(level[0]))
    assert found(taught, image, upright[1], level[1]) == [True, False]


def test_colour_alone_can_part_two_inks():
    red, blue = (disc(60, 60, 20), disc(140, 230, 24)), (disc(60, 230, 20), disc(140, 60, 24))
    image = noisy(220 - sum(red)[..., None] * [20, 130, 130] - sum(blue)[..., None] * [110, 110, 0])
    taught = BASIC.teach(image, keep=around(red[0]), drop=around(blue[0]))
    assert found(taught, image, red[1], blue[1]) == [True, False]


def test_a_middling_contrast_is_kept_between_fainter_and_stronger_ones():
    marked, others = ([disc(row, column, 20) for column in (50, 150, 250)] for row in (50, 150))
    image = noisy(
        220
        - sum(depth * (one | other) for depth, one, other in zip((40, 90, 190), marked, others, strict=True))
    )
    taught = BASIC.teach(image, keep=around(marked[1]), drop=around(marked[0] | marked[2]))
    assert found(taught, image, *others) == [False, True, False]


def test_a_few_clicks_beside_the_edges_are_enough():
    keep, drop = np.zeros((2, *SHAPE), bool)
    keep[[51, 70, 70], [50, 31, 170]] = drop[[18, 22, 25], [60, 150, 220]] = True
    assert kinds_found(BASIC.teach(three_kinds(), keep, drop)) == [False, True, True]


def test_a_lesson_still_keeps_handwriting_where_there_is_no_ruling():
    drawing = page(2)
    image = noisy(225 - 40.0 * drawing.wanted, noise=3)
    assert found_share(taught_on_page().detect(image), drawing.wanted) > 0.95


def test_a_lesson_on_other_material_leaves_an_earlier_one_at_work():
    both = taught_on_page().teach(cells(0).image, cells(0).keep, cells(0).drop)
    assert (
        min(*shares(both.detect(page(1).image), page(1)), *shares(both.detect(cells(1).image), cells(1)))
        > 0.95
    )


def test_a_keep_stroke_on_other_paper_does_not_bring_the_ruling_back():
    papers = [(1, 0), (0.55, 10), (0.8, 45), (1.08, 0)]
    pages = [
        page(seed)._replace(image=np.uint8((page(seed).image * gain + lift).clip(0, 255)))
        for seed, (gain, lift) in enumerate(papers)
    ]
    taught = taught_on_page()
    for other in pages[1:]:
        taught = taught.teach(other.image, keep=other.keep)
    assert min(min(shares(taught.detect(one.image), one)) for one in pages) > 0.93


@pytest.mark.parametrize("first", [1, 3, 6])
def test_a_stroke_along_ruling_takes_it_even_where_writing_hides_most_of_the_line(data, first):
    kept, gone = ruled_shares([ruled_scan(index, RULINGS["grey"]) for index in (first, first + 6)]).min(
        axis=0
    )
    assert kept > 0.9
    assert gone > 0.9


@pytest.mark.parametrize("gain", [0.3, 1.1])
def test_exposure_does_not_matter(gain):
    taught = BASIC.teach(cells(0).image, drop=cells(0).drop)
    assert min(shares(taught.detect(np.uint8((cells(1).image * gain).clip(0, 255))), cells(1))) > 0.95


def test_lessons_on_one_image_add_up_and_the_latest_wins():
    image = three_kinds()
    one = BASIC.teach(image, drop=around(BARS[0]))
    two = one.teach(image, drop=around(DARK_DISCS[0]))
    three = two.teach(image, keep=around(BARS[0]))
    assert [kinds_found(taught) for taught in (BASIC, one, two, three)] == [
        [True, True, True],
        [False, True, True],
        [False, False, True],
        [True, False, True],
    ]


@rough
def test_a_small_lesson_outlasts_many_large_ones_on_the_same_material():
    taught = BASIC.teach(three_kinds(), drop=around(DARK_DISCS[0]))
    for seed in range(2, 7):
        taught = taught.teach(three_kinds(seed), keep=around(BRIGHT_DISCS[0]), drop=around(BARS[0]))
    assert kinds_found(taught) == [False, False, True]


def test_a_model_stays_bounded_and_goes_on_learning(monkeypatch):
    monkeypatch.setattr(teacher, "MAX_LESSONS", 3)
    monkeypatch.setattr(teacher, "MAX_SAMPLES", MAX_SAMPLES // 8)
    taught = BASIC.teach(three_kinds(), drop=around(BARS[0]))
    for seed in range(2, 6):
        taught = taught.teach(three_kinds(seed), keep=around(BRIGHT_DISCS[0]), drop=around(DARK_DISCS[0]))
    assert (len(taught.model.lessons), len(taught.model.memory.samples.labels)) == (3, MAX_SAMPLES // 8)
    assert kinds_found(taught) == [False, False, True]


def test_teaching_is_repeatable_and_leaves_the_first_detector_alone():
    start = bpr_edge.Detector(sensitivity=0.6, threads=1)
    before = start.detect(page(0).image)
    one, other = (start.teach(page(0).image, page(0).keep, page(0).drop) for _ in range(2))
    assert one.model.digest == other.model.digest != start.model.digest
    assert (one.options.sensitivity, one.threads) == (0.6, 1)
    assert np.array_equal(start.detect(page(0).image), before)
