import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import binary_fill_holes, binary_opening, gaussian_filter, label
from skimage.feature import canny

from benchmarks.washers import CHANGES, OUTER_RADII, faults
from bpr_edge import Detector, read_image
from bpr_edge.geometry.shapes.finding import find_shapes
from bpr_edge.recognition.model import built_in_names
from tests.geometry.shapes import area_and_perimeter, box, disc, nearest, painted, places, polygon, regular

CENTRE = 47.3 + 48.6j
POLYGONS = {
    "triangle": regular(3, 90),
    "square": regular(4, 70, 45),
    "hexagon": regular(6, 70),
    "dodecagon": regular(12, 90),
    "star": regular(10, np.tile([95, 40], 5)),
    "L": np.array([0, 120, 120 + 50j, 50 + 50j, 50 + 120j, 120j]) + 50.3 + 49.9j,
}


def shapes(image, model="basic"):
    return (model if isinstance(model, Detector) else Detector(model)).shapes(image)


def rings(*radii):
    return lambda z: sum(abs(z - CENTRE) < radius for radius in radii) % 2


def radii(found):
    return [[round(path.circle().radius, 1) for path in (shape.outline, *shape.holes)] for shape in found]


@pytest.mark.parametrize("name", POLYGONS)
@pytest.mark.parametrize("blur", [0, 1, 2, 3])
@pytest.mark.parametrize("degrees", [0, 23])
def test_a_blurred_polygon_has_its_area_and_perimeter(name, blur, degrees):
    corners = (POLYGONS[name] - 110 - 110j) * np.exp(1j * np.radians(degrees)) + 110 + 110j
    (shape,) = shapes(polygon(corners, blur=blur))
    area, perimeter = area_and_perimeter(corners)
    assert shape.area == pytest.approx(area, rel=0.001)
    assert shape.outline.length == pytest.approx(perimeter, rel=0.002)
    assert nearest([shape.outline], corners).max() < 0.4


@pytest.mark.parametrize(("blur", "noise"), [(0, 0), (0, 10), (1, 5), (2, 5), (3, 0)])
def test_blur_does_not_shrink_a_disc(blur, noise):
    (shape,) = shapes(painted(disc(CENTRE, 20.3), blur=blur, noise=noise))
    assert shape.outline.circle().radius == pytest.approx(20.3, abs=0.05)
    assert (shape.outline.normals @ (1, 1j) / (CENTRE - places(shape.outline))).real.min() > 0


@given(st.integers(10, 42), st.floats(0.5, 2))
def test_the_outline_of_a_drawn_and_blurred_disc_never_steps_back(radius, blur):
    drawn = gaussian_filter(500.0 * (np.hypot(*(np.indices((96, 96)) - 48)) < radius), blur)
    (shape,) = shapes(drawn + np.random.default_rng(radius).normal(0, 5, drawn.shape))
    spokes = places(shape.outline) - (48 + 48j)
    assert (np.angle(np.roll(spokes, -1) / spokes) > 0).all()


@pytest.mark.parametrize(("ground", "ink"), [(50, 200), (200, 50)])
def test_shapes_and_holes_alternate_from_the_ground(ground, ink):
    found = shapes(painted(rings(42, 32, 22, 12), ground=ground, ink=ink, noise=2))
    assert radii(found) == [[42, 32], [22, 12]]
    assert found[0].area == pytest.approx(np.pi * (42**2 - 32**2), rel=0.003)


def test_they_alternate_whatever_their_tones():
    image = painted(disc(CENTRE, 40), ground=20, ink=120) + painted(disc(CENTRE, 20), ground=0, ink=100)
    assert radii(shapes(image)) == [[40, 20]]


def test_dark_and_light_shapes_share_a_ground():
    image = painted(disc(30 + 30j, 20), ground=128, ink=20) + painted(disc(70 + 70j, 15), ground=0, ink=100)
    assert radii(shapes(image)) == [[20], [15]]


def test_a_shape_of_two_colours_is_one():
    image = np.full((80, 80, 3), 240, np.uint8)
    image[20:60, 15:40], image[20:60, 40:65] = (200, 30, 30), (30, 30, 200)
    assert [(round(shape.area, -1), shape.holes) for shape in shapes(image)] == [(2000, [])]


def test_colour_alone_makes_a_shape():
    colours = zip((200, 80, 60), (60, 145, 92), strict=True)
    assert radii(shapes(np.dstack([painted(rings(30, 15), ground=a, ink=b) for a, b in colours]))) == [
        [30, 15]
    ]


def test_uneven_light_does_not_move_an_outline():
    assert radii(shapes(painted(rings(40, 20), ground=230, ink=110) * np.linspace(0.4, 1, 96)))[0] == [40, 20]


@pytest.mark.parametrize(
    ("inside", "area", "perimeter"),
    [
        (disc(48 - 0.5j, 30), np.pi * 450, np.pi * 30 + 60),
        (disc(95.5 + 95.5j, 40), np.pi * 400, np.pi * 20 + 80),
        (box(40.2 + 48j, 20, 200), 96 * 20, 232),
    ],
    ids=["half", "corner", "bar"],
)
@pytest.mark.parametrize("blur", [0, 1.5])
def test_the_border_closes_a_shape_that_it_cuts(inside, area, perimeter, blur):
    (shape,) = shapes(painted(inside, blur=blur))
    assert (shape.area, shape.outline.length) == pytest.approx((area, perimeter), rel=0.003)


def test_a_fit_leaves_out_the_border():
    (shape,) = shapes(painted(disc(48 - 10j, 30)))
    assert (*shape.outline.circle().centre, shape.outline.circle().radius) == pytest.approx(
        (48, -10, 30), abs=0.2
    )


def test_missing_data_is_a_border():
    image = painted(disc(48 + 39.5j, 30))
    image[:, :40] = np.nan
    assert [shape.area for shape in shapes(image)] == [pytest.approx(np.pi * 450, rel=0.005)]


def test_thin_strokes_keep_their_width_and_their_holes():
    (shape,) = shapes(painted(rings(30.8, 29.2), ground=230, ink=30))
    assert shape.area == pytest.approx(2 * np.pi * 30 * 1.6, rel=0.12)
    assert len(shape.holes) == 1


def test_a_glint_on_the_rim_and_a_speck_on_the_face_are_no_holes():
    image = painted(rings(42, 20), ground=50, ink=150) + painted(rings(42, 39), ground=0, ink=70)
    (shape,) = shapes(image + painted(disc(CENTRE + 30, 2.5), ground=0, ink=100))
    assert [path.circle().radius for path in (shape.outline, *shape.holes)] == pytest.approx(
        [42, 20], abs=0.2
    )


def test_a_pinhole_in_a_large_plate_is_a_hole_and_a_grey_speck_is_not():
    image = np.pad(painted(disc(30 + 30j, 3), ground=20, ink=230, blur=0.5), 150, constant_values=20)
    image[150:246, 150:246] += painted(disc(70 + 70j, 3), ground=0, ink=120)
    response = Detector().response(np.pad(image, 20, constant_values=230))
    edges = canny(response.image.source, low_threshold=20, high_threshold=40)
    assert edges[235:245, 235:245].any()
    response.edges = lambda: edges  # Both are outlined, whatever the model makes of such small things.
    (plate,) = find_shapes(response)
    assert [hole.circle().centre for hole in plate.holes] == [pytest.approx((200, 200), abs=0.1)]


@given(st.integers(0, 999))
def test_a_black_and_white_image_keeps_its_figures_and_their_area(seed):
    field = gaussian_filter(np.random.default_rng(seed).normal(size=(120, 120)), 5)
    ink = binary_opening(np.pad(field > 0.02, 6), np.ones((7, 7)))
    found = shapes(np.where(ink, 0, 255).astype(np.uint8))
    assert sum(shape.area for shape in found) == pytest.approx(ink.sum(), rel=0.015)
    large = np.bincount(label(ink, np.ones((3, 3)))[0].ravel())[1:] > 60
    assert sum(shape.area > 50 for shape in found) >= large.sum()
    filled = np.zeros(ink.shape, np.uint8)
    for shape in found:
        cv2.fillPoly(filled, [np.int32(shape.outline.points[:, ::-1] * 16)], 1, shift=4)
    assert (binary_fill_holes(ink) & (filled == 0)).sum() < 0.02 * ink.sum()


@pytest.mark.parametrize("model", ["photo", "scan"])
def test_other_models_give_shapes(model):
    image = painted(rings(36, 26), ground=215, ink=40, blur=0.7, noise=2).round().astype(np.uint8)
    assert radii(shapes(image, model)) == [[36, 26]]


def test_with_lines_a_shape_is_what_strokes_enclose():
    image = painted(lambda z: rings(32, 28)(z) | box(CENTRE + 38j, 3, 16)(z), ground=230, ink=40)
    assert radii(shapes(image, "lines")) == [[30]]


def test_what_a_lesson_drops_is_no_shape():
    image = painted(disc(30 + 30j, 20), ground=200, ink=30, noise=1) - painted(
        disc(70 + 70j, 15), ground=0, ink=60
    )
    rows, columns = np.indices(image.shape)
    keep, drop = (
        abs(abs(rows + 1j * columns - at) - radius) < 4 for at, radius in ((30 + 30j, 20), (70 + 70j, 15))
    )
    assert radii(shapes(image)) == [[20], [15]]
    assert radii(shapes(image, Detector().teach(image, keep, drop))) == [[20]]


@pytest.mark.parametrize("model", built_in_names())
@given(st.integers(1, 50), st.integers(1, 50), st.integers(0, 999))
def test_any_image_gives_sound_shapes(model, height, width, seed):
    random = np.random.default_rng(seed)
    blocks = random.integers(0, 2, (50, 50, 3)) * 255.0
    image = blocks.repeat(1 + seed % 5, axis=0).repeat(1 + seed % 7, axis=1)[:height, :width]
    image[random.random((height, width)) < 0.03 * (seed % 3 == 0)] = np.nan
    for shape in shapes(image if seed % 2 else image[..., 0], model):
        assert shape.area > 0
        for path in (shape.outline, *shape.holes):
            assert path.closed
            assert len(path.points) == len(path.normals) == len(path.strength) >= 3
            assert ((path.points >= -0.5) & (path.points <= (height - 0.5, width - 0.5))).all()


@pytest.mark.parametrize(("light", "scatter"), [("backlit", 0.0035), ("ring-lit", 0.02)])
def test_washers_are_rings_whose_diameters_follow_the_measuring_machine(data, light, scatter):
    diameters = []
    for file in sorted((data / "washers" / light).iterdir()):
        image = read_image(file)
        ring = max(shapes(image), key=lambda shape: shape.area * bool(shape.holes))
        diameters.append(ring.outline.circle().diameter)
        (hole,) = ring.holes
        assert hole.circle().diameter / diameters[-1] == pytest.approx(0.807, abs=0.006)
        rim = max(Detector().trace(image), key=lambda path: path.area)
        assert rim.circle().diameter == pytest.approx(diameters[-1], abs=0.5)
    true = np.loadtxt(data / "washers/measured.csv", delimiter=",", skiprows=1)[:, 2]
    assert np.std(np.multiply(diameters, true.mean() / np.mean(diameters)) - true, ddof=1) < scatter


@pytest.mark.parametrize("change", list(CHANGES)[1:])
def test_a_textured_washer_stays_a_ring_with_one_hole(data, change):
    part = list(CHANGES).index(change)
    image = read_image(sorted((data / "washers" / "ring-lit").iterdir())[part])
    assert not faults(image, OUTER_RADII["ring-lit"], change)


def test_patches_on_a_shape_are_no_holes_and_no_part_of_one():
    rows, columns = np.indices((300, 300))
    radius, turn = np.hypot(rows - 150, columns - 150), np.arctan2(rows - 150, columns - 150)
    patches = (radius < 110) * (np.sin(5 * turn) > 0.3) + (np.hypot(rows - 150, columns - 28) < 7)
    image = np.where((radius > 70) & (radius < 135), 200 + 30 * patches, 30)
    assert radii(shapes(gaussian_filter(image.astype(float), 1))) == [pytest.approx([135, 70], abs=0.2)]
