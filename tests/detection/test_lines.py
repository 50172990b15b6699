from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import label

from benchmarks.datasets import load, score
from bpr_edge import Detector
from bpr_edge.detection.lines.depth import measure_depths
from bpr_edge.recognition.patterns import FLAT
from tests.geometry.shapes import box, disc, free_ends, nearest, painted, places
from training.lines import train

CENTRE = 63.8 + 64.3j
SIZE = (128, 128)
lines = Detector("lines")
TONES = pytest.mark.parametrize(
    "tones", [{"ground": 230, "ink": 40}, {"ground": 20, "ink": 220}], ids=["dark", "light"]
)


def ring(radius, width):
    return lambda z: abs(abs(z - CENTRE) - radius) < width / 2


@TONES
@pytest.mark.parametrize("width", [1, 2, 3, 6, 10, 15])
@pytest.mark.parametrize("degrees", [0, 22, 45, 70])
@pytest.mark.parametrize("noise", [0, 6])
def test_a_stroke_gives_one_line_down_its_middle(tones, width, degrees, noise):
    (path,) = lines.trace(painted(box(CENTRE, 90, width, degrees), SIZE, noise=noise, **tones))
    across = ((places(path) - CENTRE) / np.exp(1j * np.radians(degrees))).imag
    assert 90 - width - 5 < path.length < 93
    assert abs(across[8:-8]).max() < 0.35


@TONES
@pytest.mark.parametrize(("radius", "width"), [(8, 3), (20, 3), (40, 3), (40, 1), (40, 15)])
def test_a_ring_is_one_loop_of_its_true_length(tones, radius, width):
    (path,) = lines.trace(painted(ring(radius, width), SIZE, noise=3, **tones))
    assert path.closed
    assert path.length == pytest.approx(2 * np.pi * radius, rel=0.02)


@TONES
@pytest.mark.parametrize("widths", [(1, 1), (3, 3), (2, 9), (15, 15)])
@pytest.mark.parametrize("angles", [(0, 90), (45, 135), (10, 55)])
def test_crossing_strokes_stay_connected(tones, widths, angles):
    first, second = (box(CENTRE, 110, width, angle) for width, angle in zip(widths, angles, strict=True))
    image = painted(lambda z: first(z) | second(z), SIZE, noise=3, **tones)
    assert label(lines.detect(image), np.ones((3, 3)))[1] == 1
    assert len(free_ends(lines.trace(image))) == 4


@pytest.mark.parametrize("shade", [np.linspace(1, 0.25, 128), np.where(np.arange(128) < 60, 1, 0.35)])
def test_pencil_under_a_shadow_is_kept(shade):
    paper = painted(ring(40, 2), SIZE, ground=235, ink=190) * shade
    (path,) = lines.trace((paper + np.random.default_rng(0).normal(0, 1.5, SIZE)).round().astype(np.uint8))
    assert path.closed
    assert abs(abs(places(path) - CENTRE) - 40).mean() < 0.3


def test_pencil_beside_ink_is_kept():
    image = np.minimum(painted(ring(20, 4), SIZE, 235, 20), painted(ring(45, 2), SIZE, 235, 190, noise=1.5))
    assert [path.closed for path in lines.trace(image)] == [True, True]


@TONES
def test_the_gaps_between_strokes_are_no_lines(tones):
    image = painted(lambda z: box(CENTRE, 90, 60)(z) & (z.imag % 9 < 3), SIZE, noise=2, **tones)
    paths = lines.trace(image)
    assert len(paths) == 7
    assert np.median(places(*paths).imag % 9) == pytest.approx(1.5, abs=0.1)


def test_dark_and_light_strokes_share_an_image():
    image = painted(ring(20, 3), SIZE, 128, 20) + painted(ring(45, 3), SIZE, 0, 100, noise=2)
    paths = lines.trace(image)
    assert [path.closed for path in paths] == [True, True]
    assert nearest(paths, CENTRE + np.array([20, 45])).max() < 0.7


@TONES
@pytest.mark.parametrize(("pen", "dot"), [(2, 3), (3, 3), (5, 7), (10, 13)])
def test_the_dot_of_an_i_is_kept_and_a_speck_is_not(tones, pen, dot):
    stem, middle, speck = box(80 + 40j, 60, pen), 46 - 1.5 * dot + 40j, disc(80 + 60j, pen / 8)
    image = painted(lambda z: stem(z) | disc(middle, dot / 2)(z) | speck(z), SIZE, noise=2, **tones)
    assert label(lines.detect(image), np.ones((3, 3)))[1] == 2
    _, loop = lines.trace(image)
    assert loop.closed
    assert abs(places(loop).mean() - middle) < 1.2
    assert len(lines.trace(image, min_length=10)) == 1


def test_bold_dots_need_no_stroke_near_them():
    image = painted(lambda z: abs(z.real % 32 - 16 + 1j * (z.imag % 32 - 16)) < 4, SIZE, 230, 40)
    assert len(lines.trace(image)) == 16


def test_a_stroke_runs_out_of_the_image():
    (path,) = lines.trace(painted(box(CENTRE, 300, 9), SIZE, 230, 40))
    assert path.length == pytest.approx(127, abs=0.1)


@pytest.mark.parametrize(
    "inside",
    [
        lambda z: z.real + z.imag / 3 > 80,
        disc(CENTRE, 40),
        box(CENTRE, 60, 60, 45),
        disc(CENTRE, 2),
        disc(0, 0),
    ],
    ids=["step", "blot", "diamond", "speck", "blank"],
)
@pytest.mark.parametrize("noise", [0, 8])
@TONES
def test_what_is_no_stroke_gives_no_line(inside, noise, tones):
    assert not lines.detect(painted(inside, SIZE, noise=noise, **tones)).any()


def test_the_cover_decides():
    image = painted(lambda z: box(CENTRE - 30j, 90, 3)(z) | box(CENTRE + 20j, 3, 50)(z), SIZE, 230, 40)
    patterns, cover = lines.patterns(image), lines.model.cover
    assert (patterns[64, 84], patterns[64, 34], patterns[5, 5]) == (1, 3, FLAT)
    lying = cover.labels == 1
    only_lying = replace(
        cover, centres=cover.centres[lying], radii=cover.radii[lying], labels=cover.labels[lying]
    )
    found = Detector(replace(lines.model, cover=only_lying)).detect(image)
    assert found[:, 60:].any()
    assert not found[:, :50].any()


def test_the_shipped_model_is_what_its_recipe_gives():
    assert np.allclose(train().cover.centres, lines.model.cover.centres)


def test_bands_threads_and_types_change_nothing(monkeypatch):
    monkeypatch.setattr("bpr_edge.detection.lines.front_end.BAND_PIXELS", 0)
    tile = painted(ring(55, 12), SIZE, 230, 40, noise=3).round().astype(np.uint8)
    image = np.tile(tile, (13, 2))
    edges = Detector("lines", threads=1).detect(image)
    assert [path.closed for path in lines.trace(image)] == [True] * 26
    assert np.array_equal(edges, Detector("lines", threads=2).strength(image) >= 0.5)
    assert np.array_equal(np.packbits(edges, axis=1), lines.detect_rows(image))
    for other in (image / 255, image * np.uint16(257), np.dstack([image] * 3)):
        assert np.count_nonzero(edges != lines.detect(other)) < 0.01 * edges.sum()


@TONES
def test_missing_data_is_no_stroke(tones):
    image = painted(ring(20, 3), SIZE, **tones)
    image[:, 10:14] = image[100:] = np.nan
    assert [path.closed for path in lines.trace(image)] == [True]


@pytest.mark.parametrize("shape", [(3, 4000), (4000, 3)])
def test_a_narrow_image_is_not_mostly_margin(shape):
    response = lines.response(np.zeros(shape))
    assert measure_depths(response.image, response.lighting, 0, shape[0]).brightness.size < 4 * 12000


def test_a_pixel_of_a_narrow_image_shows_its_own_window():
    image = np.full((30, 200), 220, np.uint8)
    image[14:17] = 30
    response = lines.response(image)
    (window,) = response.windows_at(15, 100)
    assert window[1].max() < 0.5 * window[[0, 2]].min()
    assert response.windows_at(4, 100) is None


def test_scans_score_well(data):
    assert score(lines.detect, load("ink", every=2)) > 0.9
