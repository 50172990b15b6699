import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d
from skimage.data import horse
from skimage.measure import find_contours

from bpr_edge import Detector
from bpr_edge.files.geometry.canvas import Canvas
from bpr_edge.files.geometry.drawings import DRAWINGS
from bpr_edge.geometry.contours.path import Curves
from bpr_edge.geometry.shapes.shape import loops_of
from bpr_edge.options import GeometryOptions
from tests.geometry.reading import apart, densely, dxf_outlines, svg_outlines
from tests.geometry.shapes import box, disc, painted, polygon, regular

FORMS = pytest.mark.parametrize("form", ["svg", "dxf"])


def written(form, curves, owners, shape, pixel=None, **options):
    content = DRAWINGS[form](curves, Canvas(*shape, pixel), GeometryOptions(**options), owners)
    if form == "svg":
        return svg_outlines(content)
    return dxf_outlines(content + b"  0\nEOF\n", shape[0], pixel or (1, 1))


def drawn(form, image, as_paths=False, **options):
    if as_paths:
        return written(form, Curves.of(Detector().trace(image)), None, image.shape, **options)
    return written(form, *loops_of(Detector().shapes(image)), image.shape, **options)


@FORMS
def test_the_horse_is_closed_small_and_true(form):
    outlines = drawn(form, horse())
    truth = [densely(ring @ (1, 1j)) for ring in find_contours(horse(), 0.5)]
    assert all(outline.closed for outline in outlines)
    assert sum(len(outline.commands) for outline in outlines) <= {"svg": 80, "dxf": 130}[form]
    assert apart([outline.places for outline in outlines], truth).max() < 1
    assert outlines[-1].area == pytest.approx(np.count_nonzero(~horse()), rel=0.002)


@FORMS
@pytest.mark.parametrize("as_paths", [False, True])
@pytest.mark.parametrize("radius", [8, 17, 60, 150, 420])
@pytest.mark.parametrize("grey", [False, True])
def test_a_circle_is_a_few_segments(form, as_paths, radius, grey):
    rows, columns = np.indices((2 * radius + 21,) * 2) - (radius + 10)
    beyond = np.hypot(rows, columns) - radius
    (outline,) = drawn(form, np.clip(beyond + 0.5, 0, 1) if grey else beyond > 0, as_paths)
    assert len(outline.commands) <= 8
    assert abs(abs(outline.places - (radius + 10) * (1 + 1j)) - radius).max() < (0.08 if grey else 0.3)


@FORMS
@pytest.mark.parametrize(("blur", "levels"), [(0, 2), (0, 256), (2, 256)])
@pytest.mark.parametrize("sides", [3, 4, 6])
def test_a_polygon_is_its_sides(form, blur, levels, sides):
    corners = regular(sides, 80, 17)
    image = polygon(corners, blur=blur)
    (outline,) = drawn(form, image > 125 if levels == 2 else image)
    assert outline.commands == "L" * sides
    assert abs(outline.places - corners[:, None]).min(axis=1).max() < (1 if levels == 2 else 0.15)


@FORMS
def test_a_rounded_rectangle_is_four_sides_and_four_bends(form):
    def inside(z):
        return abs(np.maximum(abs(z.real - 48) - 25, 0) + 1j * np.maximum(abs(z.imag - 48) - 30, 0)) < 10

    (outline,) = drawn(form, painted(inside))
    assert outline.commands.replace("A", "C") in ("LC" * 4, "CL" * 4)


@FORMS
@given(
    st.integers(0, 999), st.floats(0.05, 3), st.booleans(), st.sampled_from([0.01, 1, 4]), st.integers(2, 300)
)
def test_curves_stay_within_their_tolerance(form, seed, tolerance, closed, smoothing, count):
    steps = gaussian_filter1d(
        np.random.default_rng(seed).normal(0, 2, (count + closed, 2)), smoothing, axis=0
    )
    points = 200 + steps.cumsum(axis=0)
    normals, strength = np.zeros(points.shape, np.float32), np.ones(len(points), np.float32)
    curves = Curves(points, normals, strength, np.array([0, len(points)]), np.array([closed]))
    (outline,) = written(form, curves, None, (400, 400), simplify=tolerance)
    given = np.r_[points, points[: int(closed)]] @ (1, 1j)
    assert outline.closed == closed
    assert abs(outline.places - given[:, None]).min(axis=1).max() < tolerance + 0.04
    assert apart([outline.places], [densely(given)]).max() < 2 * tolerance + 0.7


def test_arcs_are_round_in_millimetres_when_pixels_are_not_square():
    image = painted(lambda z: np.hypot(2 * (z.real - 48), z.imag - 48) < 40)
    (outline,) = drawn("dxf", image, pixel=(0.1, 0.2))
    assert outline.commands == "AA"
    assert outline.area == pytest.approx(np.pi * 800, rel=0.005)


@FORMS
@pytest.mark.parametrize("as_paths", [False, True])
def test_what_lies_inside_is_cut_first(form, as_paths):
    def inside(z):
        plate = box(60 + 70j, 100, 120)(z) & ~disc(60 + 45j, 24)(z) & ~disc(80 + 105j, 12)(z)
        return plate | disc(60 + 45j, 10)(z)

    radii = [
        round(np.sqrt(outline.area / np.pi)) for outline in drawn(form, painted(inside, (120, 140)), as_paths)
    ]
    assert sorted(radii) == [10, 12, 24, 62]
    assert radii[-1] == 62
    assert as_paths or form == "svg" or radii.index(10) < radii.index(24)
