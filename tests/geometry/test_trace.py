import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import binary_erosion

from bpr_edge import Detector
from bpr_edge.options import OptionError
from bpr_edge.recognition.model import built_in_names
from tests.geometry.shapes import box, disc, ends, nearest, painted, places, serpentine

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


@pytest.mark.parametrize(("levels", "arms"), [([[40, 40], [130, 220]], 3), ([[40, 160], [220, 100]], 4)])
def test_paths_meet_at_one_junction(levels, arms):
    paths = trace(np.kron(levels, np.ones((32, 32))))
    junction = max(ends(paths), key=ends(paths).get)
    assert len(paths) == ends(paths)[junction] == arms
    assert junction == pytest.approx((31.5, 31.5), abs=1)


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
    assert np.median(abs(abs(places(*paths) - CENTRE) - 20.3)) < 0.05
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
