"""Where the edges of simple shapes lie."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.morphology import thin

import bpr_edge
from bpr_edge.recognition.patterns import FLAT, REJECTED
from tests.detection import scenes


@pytest.mark.parametrize("size, corner", [(16, 4), (24, 8), (32, 12), (64, 24), (301, 77)])
@pytest.mark.parametrize("inverted", [False, True])
def test_small_square_has_a_closed_thin_outline_in_place(size, corner, inverted):
    square = np.zeros((size, size), bool)
    square[corner : corner + 8, corner : corner + 8] = True
    edges = bpr_edge.detect(square ^ inverted)
    assert scenes.is_one_thin_loop(edges)
    assert scenes.near(scenes.border_of(square), 1)[edges].all()


@given(st.floats(5, 40), st.floats(46, 50), st.floats(46, 50), st.booleans(), st.booleans())
def test_disc_has_a_closed_thin_outline_within_a_pixel(radius, row, column, soft, dark):
    distance = scenes.from_centre((96, 96), (row, column))
    disc = np.clip(radius + 0.5 - distance, 0, 1) if soft else distance <= radius
    edges = bpr_edge.detect(1 - disc if dark else disc)
    assert scenes.is_one_thin_loop(edges)
    assert np.abs(distance[edges] - radius).max() <= 1


@given(st.floats(0, np.pi), st.floats(-5, 5))
def test_straight_step_at_any_angle_parts_the_image_in_two(angle, offset):
    rows, columns = np.indices((64, 64)) - 31.5
    across = columns * np.cos(angle) + rows * np.sin(angle) - offset
    edges = bpr_edge.detect(across > 0)
    assert scenes.regions(edges) == 2
    assert np.abs(across[edges]).max() <= 1.5
    assert np.array_equal(thin(edges), edges)


@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize("level", [0, 255])
def test_thin_bar_has_both_sides(width, level):
    image = np.full((40, 40), 128, np.uint8)
    image[:, 20 : 20 + width] = level
    edges = bpr_edge.detect(image)
    assert (edges == edges[0]).all()
    left, right = np.flatnonzero(edges[0])
    assert abs(left - 19.5) <= 0.5 and abs(right - (19.5 + width)) <= 0.5


@given(
    st.permutations([0, 1, 2]),
    st.sampled_from([(0, 100, 200), (20, 60, 220), (0, 1, 2), (40, 200, 230)]),
    st.integers(0, 3),
)
def test_three_regions_in_a_t_stay_three(order, levels, turns):
    image = np.full((64, 64), levels[order[0]], np.uint8)
    image[30:, :33], image[30:, 33:] = levels[order[1]], levels[order[2]]
    assert scenes.regions(bpr_edge.detect(np.rot90(image, turns))) == 3


@pytest.mark.parametrize("square", [6, 8, 16, 25])
def test_chessboard_keeps_all_its_sides(square):
    rows, columns = np.indices((square * 8, square * 8)) // square
    dark = (rows + columns) % 2 == 0
    found, stray = scenes.found_and_stray(bpr_edge.detect(dark), dark, 1)
    assert found > 0.98 and stray == 0


@pytest.mark.parametrize("width", [2, 3, 5, 10])
@pytest.mark.parametrize("slope", [0, 1])
def test_stripes_that_fill_the_image_are_not_taken_for_grain(width, slope):
    rows, columns = np.indices((120, 120))
    stripes = (columns + slope * rows) // (width * (1 + slope)) % 2 == 0
    assert scenes.found_and_stray(bpr_edge.detect(stripes), stripes)[0] > 0.97


def test_faint_disc_is_outlined_like_a_strong_one():
    assert np.array_equal(
        bpr_edge.detect(scenes.disc(contrast=10)), bpr_edge.detect(scenes.disc(contrast=200))
    )


def test_faint_disc_is_found_beside_a_strong_one():
    edges = bpr_edge.detect(np.hstack([scenes.disc(contrast=10), scenes.disc(contrast=200)]))
    assert scenes.is_one_thin_loop(edges[:, :96]) and scenes.is_one_thin_loop(edges[:, 96:])


@pytest.mark.parametrize("blur, noise", [(2, 0), (4, 0), (6, 0), (2, 5), (4, 5), (0, 10), (0, 25), (0, 40)])
@pytest.mark.parametrize("seed", range(3))
def test_blurred_or_noisy_disc_is_found_and_nothing_else(blur, noise, seed):
    disc = scenes.disc(160, 40, 120, 70)
    edges = bpr_edge.detect(scenes.noisy(ndimage.gaussian_filter(disc.astype(float), blur), noise, seed))
    found, stray = scenes.found_and_stray(edges, disc > 70)
    assert found > 0.98 and stray <= 10


def test_scale_is_the_size_of_detail_to_ignore():
    image = scenes.disc(160, 50, 100, 30).astype(float)
    image += 80 * ((np.arange(160) + 2) // 4 % 2)
    disc = scenes.disc(160, 50) > 30
    assert scenes.found_and_stray(bpr_edge.detect(image, scale=1), disc)[1] > 1000
    assert scenes.found_and_stray(bpr_edge.detect(image, scale=5), disc) == (1, 0)


def test_higher_sensitivity_finds_more():
    counts = [bpr_edge.detect(scenes.photograph(), sensitivity=s).sum() for s in np.linspace(0, 1, 5)]
    assert (np.diff(counts) > 0).all()


def test_patterns_name_the_brighter_side_and_call_the_rest_flat():
    patterns = bpr_edge.Detector().patterns(scenes.disc(97, 30))
    on_circle = [(48 - round(30 * np.sin(a)), 48 - round(30 * np.cos(a))) for a in np.arange(8) * np.pi / 4]
    assert [patterns[at] for at in on_circle] == [1, 2, 3, 4, 5, 6, 7, 8]
    assert patterns.dtype == np.uint8 and patterns[48, 48] == patterns[0, 0] == FLAT


def test_the_middle_of_a_line_is_rejected():
    image = np.zeros((32, 32))
    image[:, 16] = 1
    assert bpr_edge.Detector().patterns(image)[10, 15:18].tolist() == [1, REJECTED, 5]


@pytest.mark.parametrize("name", ["camera", "astronaut", "page"])
def test_strength_is_the_soft_form_of_the_edges(name):
    detector, image = bpr_edge.Detector(), scenes.photograph(name)
    strength, edges = detector.strength(image), detector.detect(image)
    assert strength.dtype == np.float32 and strength.min() == 0 and strength.max() <= 1
    assert np.array_equal(strength >= 0.5, edges)
    assert len(np.unique(strength)) > 100 and ((strength > 0) & ~edges).any()
    assert (thin(edges) != edges).sum() < 0.002 * edges.sum()


@pytest.mark.parametrize("noise", [0, 5])
def test_spots_smaller_than_the_scale_are_ignored(noise):
    image = scenes.disc(200, 40, 120, 60)
    for row, column in (20, 20), (30, 160), (170, 40), (175, 175):
        image[row : row + 4, column : column + 4] = 180
    disc = scenes.disc(200, 40) > 30
    assert scenes.found_and_stray(bpr_edge.detect(scenes.noisy(image, noise), scale=4), disc) == (1, 0)
    assert scenes.found_and_stray(bpr_edge.detect(scenes.noisy(image, noise), scale=0.9), disc)[1] > 30


@given(st.permutations([40, 100, 160, 220]))
def test_four_regions_that_meet_at_a_point_stay_apart(levels):
    areas, _ = ndimage.label(~bpr_edge.detect(np.kron(np.reshape(levels, (2, 2)), np.ones((32, 32)))))
    assert len(set(areas[10::40, 10::40].ravel())) == 4
