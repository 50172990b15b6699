"""What must give no edges of its own."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy import ndimage

import bpr_edge
from tests.detection import scenes

SHAPE = (256, 320)
DISC = scenes.from_centre(SHAPE) <= 70
SCENE = np.where(DISC, 70, 180).astype(np.uint8)


def assert_only_the_disc(image, distance=2):
    found, stray = scenes.found_and_stray(bpr_edge.detect(image), DISC, distance)
    assert found > 0.97 and stray < 0.001 * DISC.size


@pytest.mark.parametrize("value", [0, 1, 255, 0.1, -3e38, 1e300, 1e-320, True, np.nan])
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 2), (50, 70), (20, 20, 3)])
def test_flat_image_gives_nothing(value, shape):
    detector, image = bpr_edge.Detector(sensitivity=1), np.full(shape, value)
    assert detector.detect(image).shape == detector.patterns(image).shape == shape[:2]
    assert not detector.strength(image).any()


@given(
    st.floats(0, 2 * np.pi),
    st.sampled_from([5, 12, 40, 120, 255]),
    st.sampled_from([48, 200, 700]),
    st.sampled_from([1, 257, 1 / 255]),
)
def test_banding_of_a_gradient_gives_nothing(angle, span, size, level):
    rows, columns = np.indices((size, size))
    ramp = columns * np.cos(angle) + rows * np.sin(angle)
    banded = np.rint((ramp - ramp.min()) / np.ptp(ramp) * span).astype(np.uint8)
    assert not bpr_edge.detect(banded if level == 1 else banded * np.float64(level)).any()


def test_vignette_and_exact_ramp_give_nothing():
    assert not bpr_edge.detect(np.rint(240 - (scenes.from_centre(SHAPE) / 20) ** 2).astype(np.uint8)).any()
    assert not bpr_edge.detect(np.add.outer(np.linspace(0, 0.3, 200), np.linspace(0, 0.7, 300))).any()


def test_step_wedge_is_not_taken_for_banding():
    wedge = np.tile(np.repeat(np.arange(0, 256, 17, dtype=np.uint8), 16), (64, 1))
    assert scenes.regions(bpr_edge.detect(wedge)) == 16


@pytest.mark.parametrize("sigma", [0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.7, 1, 2, 5, 25, 80, 500])
@pytest.mark.parametrize("shape", [(64, 64), SHAPE, (*SHAPE, 3)])
def test_pure_noise_gives_almost_nothing(sigma, shape):
    assert bpr_edge.detect(scenes.noisy(np.full(shape, 128), sigma)).mean() < 0.001


@pytest.mark.parametrize("softness", [0.5, 0.8, 1.2, 2])
@pytest.mark.parametrize("depth", [2, 5])
def test_a_blank_sheet_has_no_edges_and_a_faint_mark_on_it_does(softness, depth):
    grain = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 1, SHAPE), softness)
    sheet = np.rint(215 + depth * grain / grain.std()).astype(np.uint8)
    assert bpr_edge.detect(sheet).mean() < 0.001
    marked = sheet - np.uint8(7 * depth) * DISC
    assert scenes.found_and_stray(bpr_edge.detect(marked), DISC)[0] > 0.95


@pytest.mark.parametrize("kind", ["uniform", "tiny", "binary", "poisson", "clipped", "half blank"])
def test_other_kinds_of_noise_give_almost_nothing(kind):
    random = np.random.default_rng(1)
    noise = {
        "uniform": random.integers(0, 256, SHAPE, np.uint8),
        "tiny": random.normal(5, 1e-9, SHAPE),
        "binary": random.random(SHAPE) < 0.5,
        "poisson": random.poisson(0.7, SHAPE),
        "clipped": scenes.noisy(np.full(SHAPE, 255), 10),
        "half blank": random.normal(0, 1, SHAPE) * (np.arange(SHAPE[1]) < 150),
    }[kind]
    assert bpr_edge.detect(noise).mean() < 0.001


@pytest.mark.parametrize("share", [0.001, 0.02, 0.05, 0.1])
def test_salt_and_pepper(share):
    draw = np.random.default_rng(2).random(SHAPE)
    assert_only_the_disc(np.where(draw < share / 2, 0, np.where(draw < share, 255, SCENE)).astype(np.uint8))


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize("noise", [0, 3])
def test_dust(size, noise):
    specks = np.zeros(SHAPE, bool)
    specks[5::23, 7::29] = True
    dusty = np.where(ndimage.maximum_filter(specks, size) & ~scenes.near(DISC, 8), 10, SCENE)
    assert_only_the_disc(scenes.noisy(dusty, noise))


def test_hot_pixels_do_not_hide_a_dim_subject():
    image = np.random.default_rng(3).poisson(np.where(DISC, 400, 100)).astype(np.uint16)
    image[[3, 40, 200], [9, 300, 20]] = 65535
    assert_only_the_disc(image)


@pytest.mark.parametrize("quality", [10, 20, 50])
@pytest.mark.parametrize("with_disc", [False, True])
def test_jpeg_blocks(quality, with_disc):
    rows, columns = np.indices(SHAPE)
    shaded = 120 + 0.2 * columns + 0.1 * rows
    if with_disc:
        assert_only_the_disc(scenes.as_jpeg(scenes.noisy(shaded - 90 * DISC, 1), quality))
    else:
        assert bpr_edge.detect(scenes.as_jpeg(scenes.noisy(shaded, 1), quality)).mean() < 0.001


@pytest.mark.parametrize("period", [4, 6, 8])
@pytest.mark.parametrize("angle, softening", [(0, 0), (45, 0), (15, 0.7)])
def test_halftone(period, angle, softening):
    rows, columns = np.indices(SHAPE) * 2 * np.pi / period
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    screen = (np.cos(columns * cos + rows * sin) + np.cos(rows * cos - columns * sin) + 2) / 4
    assert_only_the_disc(
        ndimage.gaussian_filter(255.0 * (screen < SCENE / 255), softening).astype(np.uint8), 3
    )


def test_dithering():
    assert_only_the_disc(np.array(Image.fromarray(SCENE).convert("1")))


@pytest.mark.parametrize("noise", [0, 2, 8])
@pytest.mark.parametrize("penumbra", [15, 40])
def test_uneven_light(noise, penumbra):
    light = 0.7 + 0.3 * np.tanh((np.arange(SHAPE[1]) - 130) / penumbra / 2)
    assert_only_the_disc(scenes.noisy(SCENE * light, noise))


@pytest.mark.parametrize("noise", [0, 1, 2])
@pytest.mark.parametrize("angle, margin", [(0, 40), (0, 20), (4, 30)])
def test_pale_page_on_a_pale_desk_has_all_four_sides(noise, angle, margin):
    sheet, page = Image.new("L", (480, 560), 235), Image.new("1", (480, 560))
    ImageDraw.Draw(sheet).rectangle((64, 56, 415, 503), fill=245)
    ImageDraw.Draw(page).rectangle((64, 56, 415, 503), fill=1)
    text = Image.new("L", (352 - 2 * margin, 448 - 2 * margin), 245)
    for top in range(0, text.height - 16, 20):
        ImageDraw.Draw(text).text(
            (0, top), "Quick brown foxes jump over the lazy dog again", 20, font_size=16
        )
    sheet.paste(text, (64 + margin, 56 + margin))
    image = scenes.noisy(np.array(sheet.rotate(angle, Image.Resampling.BILINEAR, fillcolor=235)), noise)
    edges = bpr_edge.detect(image)
    assert scenes.found_and_stray(edges, np.array(page.rotate(angle)))[0] > 0.95
    assert scenes.near(edges, 2)[image < 100].mean() > 0.95
    assert (
        edges & ~scenes.near((image < 200) | scenes.border_of(np.array(page.rotate(angle))), 3)
    ).sum() < 50
