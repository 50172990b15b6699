"""Types, shapes, colour and missing data."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image

import bpr_edge
from tests.detection import naive, scenes

TYPES = [bool, *np.typecodes["AllInteger"], *np.typecodes["Float"], ">u2", ">f4"]


@pytest.mark.parametrize("dtype", TYPES)
def test_unit_step_gives_the_same_map_in_every_type(dtype):
    expected = np.zeros((32, 32), bool)
    expected[:, 15] = True
    edges = bpr_edge.detect(scenes.step().astype(dtype))
    assert edges.dtype == bool and np.array_equal(edges, expected)


@pytest.mark.parametrize(
    "low, high, dtype",
    [
        (1000, 1100, np.uint16),
        (254, 255, np.uint8),
        (-128, 127, np.int8),
        (2**62, 2**62 + 1, np.int64),
        (-(2**63), 2**63 - 1, np.int64),
        (1e9, 1e9 + 1e-3, np.float64),
        (-3e38, 3e38, np.float32),
        (-1e308, 1e308, np.float64),
        (0, 1e-300, np.float64),
        (0, 1e-40, np.float32),
    ],
)
def test_step_is_found_wherever_its_levels_lie(low, high, dtype):
    image = np.where(scenes.step(), np.array(high, dtype), np.array(low, dtype))
    assert np.array_equal(bpr_edge.detect(image), bpr_edge.detect(scenes.step()))


@pytest.mark.parametrize("widen", [np.float32, np.int64, lambda x: x / 255, lambda x: x * np.uint16(257)])
def test_photograph_hardly_depends_on_its_type(widen):
    image = scenes.photograph()
    assert scenes.changed_share(bpr_edge.detect(image), bpr_edge.detect(widen(image))) < 0.003


@pytest.mark.parametrize("rows", [2, 3, 6, 12, 15])
def test_strip_narrower_than_a_cell_turns_with_its_image(rows):
    strip = scenes.photograph()[150 : 150 + rows]
    ridges = bpr_edge.Detector().response(strip).ridges() > 0
    assert scenes.changed_share(ridges, bpr_edge.Detector().response(strip.T).ridges().T > 0) < 0.02


def test_step_in_a_single_row_is_found():
    assert bpr_edge.detect([[0, 0, 0, 0, 9, 9, 9, 9, 9]]).nonzero()[1].tolist() == [3]


@given(
    arrays.arrays(
        st.sampled_from([np.uint8, np.int32, np.float32]),
        st.tuples(st.integers(1, 40), st.integers(1, 70), st.sampled_from([1, 3])),
    ),
    st.sampled_from([None, 0.01, 1, 3, 64]),
)
def test_any_small_array_gives_consistent_maps(image, scale):
    detector = bpr_edge.Detector(scale=scale)
    edges, strength, patterns = detector.detect(image), detector.strength(image), detector.patterns(image)
    assert edges.shape == patterns.shape == image.shape[:2]
    assert np.array_equal(strength >= 0.5, edges) and patterns.max() <= 9


def test_input_is_left_alone_and_may_be_any_view():
    image = scenes.photograph().copy()
    view = image[::-1, ::2]
    assert np.array_equal(bpr_edge.detect(view), bpr_edge.detect(np.asfortranarray(view)))
    bpr_edge.detect(image)
    assert image.flags.writeable and np.array_equal(image, scenes.photograph())


@pytest.mark.parametrize("missing", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("noise", [0, 3])
def test_missing_data_has_no_ring_and_leaves_the_rest_alone(missing, noise):
    whole = scenes.noisy(scenes.disc(128, 30), noise).astype(float)
    holed = whole.copy()
    holed[4:20, 90:120] = holed[60:68, 60:68] = holed[-10:] = holed[100, 10] = missing
    edges = bpr_edge.detect(holed)
    assert scenes.is_one_thin_loop(edges) and scenes.changed_share(bpr_edge.detect(whole), edges) < 0.01


def test_hole_in_a_photograph_changes_little_else():
    whole = scenes.photograph().astype(np.float32)
    hole = scenes.from_centre(whole.shape, (200, 250)) < 25
    edges, far = bpr_edge.detect(np.where(hole, np.nan, whole)), ~scenes.near(hole, 30)
    assert not edges[hole].any()
    assert scenes.changed_share(bpr_edge.detect(whole)[far], edges[far]) < 0.03


def test_edge_survives_scattered_missing_pixels():
    image = scenes.disc().astype(float)
    image[np.random.default_rng(0).random(image.shape) < 0.05] = np.nan
    assert scenes.found_and_stray(bpr_edge.detect(image), scenes.disc() > 30, 1) == (1, 0)


def test_masked_values_are_missing_data():
    image = scenes.disc()
    image[:10, :10] = 255
    assert np.array_equal(bpr_edge.detect(np.ma.masked_equal(image, 255)), bpr_edge.detect(scenes.disc()))


@pytest.mark.parametrize(
    "inside, outside",
    [((255, 0, 0), (0, 130, 0)), ((0, 0, 255), (97, 0, 0)), ((140, 122, 128), (128, 128, 128))],
)
def test_edge_between_colours_of_equal_brightness_is_found(inside, outside):
    image = np.where(scenes.disc()[..., None] > 30, inside, outside).astype(np.uint8)
    assert np.ptp(np.array(Image.fromarray(image).convert("L"))) == 0
    assert scenes.is_one_thin_loop(bpr_edge.detect(image))


def test_colour_edge_is_found_among_brightness_edges():
    image = np.where(scenes.from_centre((200, 200))[..., None] < 60, (255, 0, 0), (0, 130, 0)).astype(
        np.uint8
    )
    image[:, 90:110] = 255
    shape = scenes.from_centre((200, 200)) < 60
    edges = bpr_edge.detect(image)
    assert scenes.near(edges, 2)[:, :88][scenes.border_of(shape)[:, :88]].all()


def test_grey_in_three_channels_or_opaque_rgba_equals_grey():
    grey = scenes.photograph()
    for channels in [grey], [grey] * 3, [grey] * 3 + [np.full_like(grey, 255)]:
        assert np.array_equal(bpr_edge.detect(np.dstack(channels)), bpr_edge.detect(grey))


@pytest.mark.parametrize(
    "image, advice",
    [
        (np.zeros((0, 5)), "empty"),
        (np.zeros((8, 8), complex), "np.abs"),
        (np.zeros((3, 20, 30)), "moveaxis"),
        (np.zeros((1, 20, 30)), "moveaxis"),
        (np.zeros(9), "height, width"),
        (np.zeros((2, 8, 8, 3)), "one frame"),
        (np.zeros((8, 8, 4)), "transparency"),
        (np.array([["a"]]), "integers or floats"),
        ("photo.png", "read_image"),
        (None, "read_image"),
        (Image.new("P", (8, 8)), "convert"),
    ],
)
def test_ambiguous_input_says_what_to_pass(image, advice):
    with pytest.raises(ValueError, match=advice):
        bpr_edge.detect(image)


@pytest.mark.parametrize(
    "name, value",
    [
        ("sensitivity", 1.5),
        ("sensitivity", np.nan),
        ("scale", 0),
        ("scale", 1e9),
        ("threads", 0),
        ("model", "nope"),
        ("model", 3),
    ],
)
def test_bad_option_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        bpr_edge.Detector(**{name: value})


@pytest.mark.parametrize(
    "name, crop",
    [
        ("camera", (512, 512)),
        ("camera", (333, 480)),
        ("astronaut", (401, 299)),
        ("coins", (303, 384)),
        ("chelsea", (300, 451)),
    ],
)
def test_mirroring_turning_and_inverting_change_under_one_per_cent(name, crop):
    image = scenes.photograph(name)[: crop[0], : crop[1]]
    edges = bpr_edge.detect(image)
    for others in (
        np.fliplr(bpr_edge.detect(np.fliplr(image))),
        np.flipud(bpr_edge.detect(np.flipud(image))),
        np.rot90(bpr_edge.detect(np.rot90(image)), -1),
        bpr_edge.detect(255 - image),
    ):
        assert scenes.changed_share(edges, others) < 0.01


@pytest.mark.parametrize("name, noise", [("camera", 0), ("camera", 25), ("astronaut", 0)])
def test_thread_count_never_changes_a_pixel(name, noise):
    image = scenes.noisy(np.concatenate([np.concatenate([scenes.photograph(name)] * 2)] * 2, axis=1), noise)
    one, *several = (bpr_edge.Detector(threads=threads) for threads in (1, 2, 3, 7))
    for detector in several:
        assert np.array_equal(detector.detect(image), one.detect(image))
    assert np.array_equal(several[-1].strength(image), one.strength(image))
    assert np.array_equal(several[-1].patterns(image), one.patterns(image))
    assert np.array_equal(several[0].detect_rows(image), np.packbits(one.detect(image), axis=1))


def test_one_detector_can_be_shared_between_threads():
    detector = bpr_edge.Detector(threads=2)
    images = [scenes.photograph(name) for name in ("camera", "coins", "astronaut", "page")] * 6
    with ThreadPoolExecutor(6) as pool:
        for image, edges in zip(images, pool.map(detector.detect, images), strict=True):
            assert np.array_equal(edges, detector.detect(image))


def test_detector_can_be_pickled():
    detector = bpr_edge.Detector(sensitivity=0.7)
    copy = pickle.loads(pickle.dumps(detector))
    assert np.array_equal(copy.detect(scenes.photograph()), detector.detect(scenes.photograph()))


def test_page_with_a_coloured_stamp_inverts_like_a_grey_one():
    page = np.dstack([scenes.photograph("page")] * 3).astype(float) + 1000
    page[20:50, 300:360] += (40, -20, 0)
    gates, inverted = (naive.gates_of(bpr_edge.Detector().response(image)) for image in (page, -page))
    assert gates == pytest.approx(inverted, rel=0.03)  # They come in steps of 2.2%.


@pytest.mark.parametrize(
    "dtype, factor", [(np.uint16, 257), (np.float32, 1 / 255), (np.float64, 1), (np.int16, -3)]
)
def test_colour_hardly_depends_on_its_type_either(dtype, factor):
    image = scenes.as_jpeg(scenes.photograph("astronaut"), 20 if factor > 0 else 100)
    assert (
        scenes.changed_share(bpr_edge.detect(image), bpr_edge.detect(image.astype(dtype) * dtype(factor)))
        < 0.01
    )


@pytest.mark.parametrize("axis", [0, 1, 2, -3])
def test_channels_may_lie_on_any_axis(axis):
    image = scenes.photograph("astronaut")[:100, :120]
    assert np.array_equal(
        bpr_edge.detect(np.moveaxis(image, 2, axis), channel_axis=axis), bpr_edge.detect(image)
    )


@pytest.mark.parametrize("model", ["basic", "lines", "photo", "scan"])
def test_what_lies_outside_a_mask_changes_nothing(model):
    image, detector = scenes.photograph("page"), bpr_edge.Detector(model)
    mask = scenes.from_centre(image.shape) < 90
    edges = detector.detect(image, mask=mask)
    assert edges.any() and not edges[~mask].any()
    assert np.array_equal(edges, detector.detect(np.where(mask, image, scenes.noisy(image, 99)), mask=mask))
    assert np.array_equal(detector.detect(image, mask=np.ones_like(mask)), detector.detect(image))
    assert not detector.detect(image, mask=np.zeros_like(mask)).any()


@pytest.mark.parametrize(
    "shape, option",
    [
        ((8, 8), {"channel_axis": 0}),
        ((3, 8, 8), {"channel_axis": 1}),
        ((3, 8, 8), {"channel_axis": 3}),
        ((8, 8), {"mask": np.ones((8, 9), bool)}),
        ((8, 8), {"mask": np.full((8, 8), 0.5)}),
    ],
)
def test_axis_or_mask_that_does_not_fit_is_named(shape, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        bpr_edge.detect(np.zeros(shape), **option)
