import numpy as np
import pytest
from skimage.measure import label, regionprops_table

from benchmarks.datasets import load
from bpr_edge import Detector, evaluate_regions, region_table
from bpr_edge.geometry.regions.looks import standardise
from tests.geometry.shapes import box, disc, painted

segment = Detector().segment
DISC, BOX = disc(40 + 40j, 22), box(79.5 + 109.5j, 40, 50)
SIZE = (128, 160)


def disc_and_box(disc_level=200, box_level=120, **spoiling):
    return painted(DISC, SIZE, 50, disc_level, **spoiling) + painted(
        BOX, SIZE, 0, box_level - 50, blur=spoiling.get("blur", 0)
    )


@pytest.mark.parametrize(
    "image",
    [
        disc_and_box(),
        disc_and_box(box_level=200),
        disc_and_box(box_level=70),
        disc_and_box(noise=10),
        disc_and_box(blur=2, noise=3),
        disc_and_box() + np.linspace(0, 60, 160),
        np.dstack([disc_and_box(), disc_and_box(50, 50), disc_and_box(50, 20)]),
    ],
    ids=["plain", "alike", "faint", "noisy", "blurred", "shaded", "colour"],
)
def test_a_disc_and_a_box_are_three_regions(image):
    labels = segment(image)
    truth = (painted(DISC, SIZE, 0, 1).round() + 2 * painted(BOX, SIZE, 0, 1).round()).astype(int)
    assert labels.max() == 3
    assert evaluate_regions(labels, truth).covering > 0.98


def test_scan_closes_off_a_stroke():
    page = painted(lambda z: (abs(z.real - 48) < 30) & (abs(z.imag - 48) < 3), ground=220, ink=40, noise=2)
    labels = Detector("scan").segment(page)
    assert sorted(np.bincount(labels.ravel())[1:])[:-1] == [pytest.approx(60 * 6, rel=0.15)]


@pytest.mark.parametrize("model", ["basic", "photo"])
def test_a_dark_shape_is_closed_off(model):
    labels = Detector(model).segment(painted(disc(48 + 48j, 9), ground=220, ink=40, noise=2))
    assert sorted(np.bincount(labels.ravel())[1:])[:-1] == [pytest.approx(np.pi * 81, rel=0.1)]


def test_missing_data_is_no_region_and_hides_none():
    image = disc_and_box()
    image[100:, :30] = np.nan
    assert segment(image).max() == 3


def test_planes_are_centred_in_place():
    planes = np.array([[[1, 3, np.nan]], [[7, 7, 7]]], np.float32)
    assert standardise(planes)[0] == 1
    assert planes.tolist() == [[[-1, 1, 0]], [[0, 0, 0]]]


def test_sharp_shapes_keep_every_pixel():
    board = np.kron(np.indices((6, 6)).sum(axis=0) % 2, np.ones((16, 16), int))
    assert evaluate_regions(segment(board), label(board + 1, connectivity=1)).covering > 0.995


@pytest.mark.parametrize("slope", [0, 1])
def test_narrow_stripes_stay_apart(slope):
    rows, columns = np.indices((120, 120))
    stripes = (rows + slope * columns) // 7
    assert evaluate_regions(segment(stripes % 2), stripes).covering > 0.97


def test_a_small_shape_survives_in_a_large_image():
    image = np.full((1200, 1500), 200, np.uint8)
    image[300:310, 400:410] = 150
    assert sorted(np.bincount(segment(image).ravel())[1:]) == [100, image.size - 100]


@pytest.mark.parametrize("gap", [0, 6])
def test_strokes_close_off_regions_across_a_gap(gap):
    outline = painted(
        lambda z: (abs(abs(z - 48 - 48j) - 30) < 1.5) & ~box(78 + 48j, 9, gap)(z), ground=230, ink=40
    )
    areas = np.bincount(Detector("lines").segment(outline).ravel())[1:]
    assert sorted(areas)[:-1] == [pytest.approx(np.pi * 900, rel=0.04)]


@pytest.mark.parametrize(
    "image",
    [
        np.zeros((1, 1)),
        np.full((9, 9), np.nan),
        np.add.outer(np.arange(300.0), np.arange(400)),
        painted(disc(0, 0), noise=9),
    ],
)
def test_without_edges_there_is_one_region(image):
    assert (segment(image) == 1).all()


def test_sensitivity_sets_how_fine_and_every_region_is_in_one_piece(data):
    image = load("bsds", colour=True, every=25)[1].image
    found = [Detector(sensitivity=sensitivity).segment(image) for sensitivity in (0.2, 0.5, 0.8, 1)]
    counts = [labels.max() for labels in found]
    assert counts == sorted(set(counts))
    assert counts == [label(labels, connectivity=1).max() for labels in found]


@pytest.mark.parametrize("colour", [False, True])
def test_photographs_are_covered_well(data, colour):
    samples = load("bsds", colour=colour, every=4)
    assert evaluate_regions([segment(s.image) for s in samples], [s.truth for s in samples]).covering > 0.53


def test_the_table_equals_scikit_images():
    random = np.random.default_rng(0)
    labels, image = (
        random.integers(1, 9, (20, 6)).repeat(5, axis=1) * 3,
        random.integers(0, 256, (20, 30, 3), np.uint8),
    )
    table = region_table(labels, image)
    expected = regionprops_table(labels, image, ("label", "area", "centroid", "intensity_mean"))
    ours = [table[name] for name in ("region", "area", "row", "column", "red", "green", "blue")]
    assert np.allclose(ours, list(expected.values()))


def test_the_table_leaves_missing_pixels_out():
    table = region_table([[1, 1, 2]], [[4, np.nan, np.nan]])
    assert np.array_equal(table["mean"], [4, np.nan], equal_nan=True)
    with pytest.raises(ValueError, match="shape"):
        region_table([[1, 1, 2]], [[1, 2]])
