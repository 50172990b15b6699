import pickle
from itertools import product

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import binary_erosion, gaussian_filter, label
from scipy.spatial import KDTree

from bpr_edge import Detector
from bpr_edge.options import OptionError
from bpr_edge.recognition.model import built_in_names
from tests.geometry.shapes import box, disc, nearest, painted, places, polygon, regular, serpentine

CENTRE = 47.3 + 48.6j
trace = Detector().trace


@pytest.mark.parametrize(("blur", "noise"), [(0, 0), (0, 10), (1, 5), (2, 0), (2, 5), (3, 2)])
@pytest.mark.parametrize("seed", range(3))
def test_a_disc_is_one_loop_of_the_right_diameter(blur, noise, seed):
    (path,) = trace(painted(disc(CENTRE, 20.3), blur=blur, noise=noise, seed=seed))
    assert path.closed
    assert 2 * abs(places(path) - CENTRE).mean() == pytest.approx(40.6, abs=0.1)
    assert path.length / np.pi == pytest.approx(40.6, abs=0.15)


@pytest.mark.parametrize("radius", [6, 9, 13, 35])
def test_a_circle_gains_no_corners(radius):
    (path,) = trace(painted(disc(CENTRE, radius)))
    assert abs(abs(places(path) - CENTRE) - radius).max() < 0.15


@pytest.mark.parametrize(("ground", "ink"), [(50, 200), (200, 50)])
def test_normals_point_to_the_brighter_side(ground, ink):
    (path,) = trace(painted(disc(CENTRE, 20), ground=ground, ink=ink))
    inwards = (CENTRE - places(path)) / 20
    assert abs(path.normals @ (1, 1j) - np.sign(ink - ground) * inwards).max() < 0.1
    assert 0.5 < np.median(path.strength) <= 1


def test_an_edge_of_colour_alone_is_placed_as_well():
    colours = zip((200, 80, 60), (60, 145, 92), strict=True)
    (path,) = trace(np.dstack([painted(disc(CENTRE, 20.3), ground=a, ink=b) for a, b in colours]))
    assert abs(abs(places(path) - CENTRE) - 20.3).max() < 0.15


@given(st.floats(-35, 35), st.floats(-0.5, 0.5), st.booleans())
def test_a_straight_step_is_one_open_path_of_its_true_length(degrees, shift, lying):
    turn = np.exp(1j * np.radians(degrees))
    image = painted(lambda z: ((z - 24 - (32 + shift) * 1j) / turn).imag > 0, (48, 64))
    (path,) = trace(image.T if lying else image)
    apart = (
        ((path.points[:, ::-1] if lying else path.points) @ (1, 1j) - 24 - (32 + shift) * 1j) / turn
    ).imag
    assert not path.closed
    assert path.length == pytest.approx(47 / turn.real, abs=1.5)
    assert abs(apart[4:-4]).max() < 0.2
    assert abs(apart).mean() < 0.1


@pytest.mark.parametrize("degrees", [0, 10, 30, 45])
@pytest.mark.parametrize(("blur", "noise"), [(0, 0), (1, 3)])
def test_a_square_keeps_its_corners(degrees, blur, noise):
    image = painted(box(47.5 + 47.5j, 40, 40, degrees), blur=blur, noise=noise)
    corners = (
        47.5 + 47.5j + np.exp(1j * np.radians(degrees)) * 20 * np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])
    )
    (path,) = trace(image)
    assert path.closed
    assert nearest([path], corners).max() < 0.35
    assert len(trace(image, simplify=0.5)[0].points) == 4


def test_a_rounded_corner_stays_round():
    def rounded(z):
        beyond = np.maximum(abs(z.real - 48) - 20, 0) + 1j * np.maximum(abs(z.imag - 48) - 20, 0)
        return abs(beyond) < 5

    assert nearest(trace(painted(rounded)), [73 + 73j]) == pytest.approx(5 * (np.sqrt(2) - 1), abs=0.3)


def test_a_path_runs_through_a_junction_and_the_third_ends_on_it():
    bar, stem = sorted(
        trace(np.kron([[40, 40], [130, 220]], np.ones((32, 32)))), key=lambda path: -path.length
    )
    assert (bar.length, stem.length) == pytest.approx((63, 31.5), abs=1)
    assert nearest([bar], places(stem)[[0, -1]]).min() == 0


def test_crossing_borders_are_two_paths():
    paths = trace(np.kron([[40, 160], [220, 100]], np.ones((32, 32))))
    assert [path.length for path in paths] == pytest.approx([63, 63], abs=1.5)


@given(st.integers(0, 999))
def test_a_rim_with_dust_and_scratches_is_one_closed_path(seed):
    random = np.random.default_rng(seed)
    turns = np.exp(2j * np.pi * (np.arange(5) + random.uniform(0, 0.6, 5)) / 5)
    image = painted(disc(CENTRE, 35), ground=230, ink=20)
    for turn in turns[:3]:
        image = np.minimum(
            image, painted(disc(CENTRE + 37 * turn, random.uniform(2, 3.5)), ground=230, ink=120)
        )
    for turn in turns[3:]:
        scratch = box(CENTRE + 26 * turn, 20, 2, np.angle(turn, deg=True) + random.uniform(-30, 30))
        image = np.maximum(image, painted(scratch, ground=0, ink=110))
    rim = max(trace(gaussian_filter(image, 0.6)), key=lambda path: path.area)
    assert rim.circle().radius == pytest.approx(35, abs=0.1)


@pytest.mark.parametrize("blur", [0, 1, 2, 3])
@pytest.mark.parametrize("degrees", [0, 7, 45])
def test_the_tips_of_a_blurred_star_close(blur, degrees):
    (path,) = trace(polygon(regular(10, np.tile([95, 40], 5), degrees), blur=blur))
    assert path.closed


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("blur", [0, 1.5])
def test_each_border_of_a_map_is_drawn_once_and_every_region_is_enclosed(seed, blur):
    random = np.random.default_rng(seed)
    towns = (np.mgrid[:3, :3].reshape(2, -1).T + random.uniform(0.2, 0.8, (9, 2))) * 80
    regions = KDTree(towns).query(np.mgrid[:240, :240].reshape(2, -1).T)[1].reshape(240, 240)
    colours = random.permutation([*product((40, 220), repeat=3), (130, 130, 130)])
    paths = trace(gaussian_filter(colours[regions].astype(np.uint8), (blur, blur, 0)))
    drawn = np.zeros(regions.shape, np.uint8)
    for path in paths:
        cv2.polylines(drawn, [path.points[:, ::-1].round().astype(np.int32)], path.closed, 1)
    assert len(set(label(drawn == 0)[0][tuple(towns.astype(int).T)])) == 9
    steps = np.count_nonzero(np.diff(regions, axis=0)) + np.count_nonzero(np.diff(regions, axis=1))
    assert steps / 1.42 < sum(path.length for path in paths) < 1.02 * steps


def test_a_winding_stripe_is_traced_whole():
    image = serpentine(400)
    (path,) = trace(image)
    outline = np.count_nonzero(np.diff(image, axis=0)) + np.count_nonzero(np.diff(image, axis=1))
    assert path.closed
    assert path.length == pytest.approx(outline, rel=0.01)
    rim = np.argwhere((image > 0) & ~binary_erosion(image))
    assert nearest([path], rim @ (1, 1j)).max() < 1.2


def test_short_paths_can_be_left_out():
    image = painted(lambda z: disc(20 + 20j, 5)(z) | disc(60 + 60j, 20)(z))
    assert len(trace(image)) == 2
    assert [round(path.length / (2 * np.pi)) for path in trace(image, min_length=50)] == [20]


def test_missing_data_leaves_finite_points():
    image = painted(disc(CENTRE, 20.3))
    image[:, :40] = np.nan
    paths = trace(image)
    assert np.quantile(abs(abs(places(*paths) - CENTRE) - 20.3), 0.8) < 0.1
    assert all(np.isfinite(path.points).all() and np.isfinite(path.normals).all() for path in paths)


@pytest.mark.parametrize("model", built_in_names())
@given(st.integers(1, 50), st.integers(1, 50), st.integers(0, 99), st.booleans())
def test_any_image_gives_sound_paths_and_regions(model, height, width, seed, colour):
    blocks = np.random.default_rng(seed).integers(0, 2, (17, 17, 3)) * 255
    image = blocks.repeat(3 + seed % 5, axis=0).repeat(3, axis=1)[:height, :width].astype(np.uint8)
    image, detector = image if colour else image[..., 0], Detector(model)
    for path in detector.trace(image, min_length=seed % 7, gap=seed % 6):
        assert len(path.points) == len(path.normals) == len(path.strength) >= 2
        assert ((path.points >= 0) & (path.points <= (height - 1, width - 1))).all()
        assert np.allclose(np.hypot(*path.normals.T), 1)
    labels = detector.segment(image)
    assert labels.shape == (height, width)
    assert np.array_equal(np.unique(labels), np.arange(labels.max()) + 1)


def test_threads_change_nothing():
    image = np.tile(painted(disc(CENTRE, 30), blur=2, noise=4), (8, 8))
    one, two = (Detector(threads=threads).trace(image) for threads in (1, 2))
    assert len(one) == 64
    assert np.array_equal(places(*one), places(*pickle.loads(pickle.dumps(two))))


def test_a_blank_image_has_no_paths():
    assert trace(np.zeros((20, 20)), simplify=1) == []


@pytest.mark.parametrize("option", [{"gap": -1}, {"min_length": np.nan}, {"tolerance": 1}])
def test_bad_options_are_named(option):
    with pytest.raises(OptionError, match=next(iter(option))):
        trace(np.zeros((5, 5)), **option)
