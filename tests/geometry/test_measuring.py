import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bpr_edge import Detector, shape_table
from tests.geometry.shapes import box, disc, painted

CENTRE = 47.3 + 48.6j


def rows(inside, *pixel_size):
    table = shape_table(Detector().shapes(painted(inside)), *pixel_size)
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def assert_has(row, /, within=0.05, **expected):
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=within)


def test_a_washer_with_dust_and_a_hole_off_its_centre():
    def washer(z):
        return (disc(CENTRE, 40)(z) | disc(CENTRE + 41j, 4)(z)) & ~disc(CENTRE + 3 + 4j, 20)(z)

    outline, hole = rows(washer, 0.1)
    assert_has(outline, shape=1, hole=0, row=47.3, column=48.6, diameter_px=80, is_round=1, is_cut=0)
    assert_has(outline, 0.005, diameter_mm=8, x_mm=4.91, y_mm=4.78)
    assert_has(outline, 0.4, feret_max_px=85, feret_min_px=80, out_of_round_px=5)
    assert_has(outline, 0.4, area_mm2=np.pi * 12 + 0.3)
    assert_has(hole, shape=1, hole=1, diameter_px=40, offset_px=5, perimeter_px=40 * np.pi, roundness=1)
    assert np.isnan(outline["offset_px"])


@given(st.floats(0, 90))
def test_a_rectangle(degrees):
    (row,) = rows(box(CENTRE, 60, 25, degrees))
    assert_has(row, 0.25, feret_max_px=65, feret_min_px=25, row=47.3, column=48.6, is_round=0)
    assert_has(row, 0.2, diameter_px=np.sqrt(6000 / np.pi))
    assert_has(row, 0.005, roundness=4 * np.pi * 1500 / 170**2)
    assert not any("mm" in name for name in row)


def test_pixels_that_are_not_square():
    (row,) = rows(lambda z: np.hypot(2 * (z.real - 48), z.imag - 48) < 40, (0.1, 0.2))
    assert_has(row, 0.02, diameter_mm=8, feret_min_mm=8, perimeter_mm=8 * np.pi, x_mm=4.85, y_mm=9.7)


def test_a_disc_that_the_border_cuts_says_so_and_keeps_its_diameter():
    (row,) = rows(disc(48 + 10j, 30))
    assert_has(row, is_cut=1, diameter_px=60, column=10)


def test_no_shapes_and_bad_sizes():
    assert all(len(column) == 0 for column in shape_table([], 1).values())
    with pytest.raises(ValueError, match="pixel_size"):
        shape_table([], 0)
