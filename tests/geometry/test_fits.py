import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bpr_edge.geometry.fits import fit_circle, fit_ellipse, fit_line

seeds = st.integers(0, 2**32 - 1)
CENTRE = 4000.3 + 70.6j


def spoilt(places, normals, seed, share=0.3):
    """Rows and columns with noise, a burr, and dust, all on one side."""
    random = np.random.default_rng(seed)
    aside = random.normal(0, 0.05, len(places))
    burr = (random.integers(len(places)) + np.arange(int(share * 2 / 3 * len(places)))) % len(places)
    aside[burr] += 4
    aside[random.random(len(places)) < share / 3] += random.uniform(1, 5)
    places = places + aside * normals
    return np.c_[places.real, places.imag]


@given(seeds, st.floats(8, 900), st.sampled_from([360, 200, 120]))
def test_dust_and_burrs_do_not_pull_a_circle(seed, radius, degrees):
    turns = np.exp(1j * np.radians(np.arange(600) * degrees / 600))
    circle = fit_circle(spoilt(CENTRE + radius * turns, turns, seed))
    allowed = 0.015 if degrees == 360 else 0.1
    assert (*circle.centre, circle.radius) == pytest.approx((CENTRE.real, CENTRE.imag, radius), abs=allowed)
    assert circle.residual == pytest.approx(0.05, abs=0.01)


@given(seeds, st.floats(5, 175))
def test_dust_and_burrs_do_not_pull_an_ellipse(seed, degrees):
    turns, heading = np.exp(2j * np.pi * np.arange(400) / 400), 1j * np.exp(-1j * np.radians(degrees))
    places = CENTRE + heading * (80 * turns.real + 45j * turns.imag)
    ellipse = fit_ellipse(spoilt(places, heading * turns, seed, 0.2))
    assert (*ellipse.centre, *ellipse.radii) == pytest.approx((CENTRE.real, CENTRE.imag, 80, 45), abs=0.05)
    assert ellipse.angle == pytest.approx(degrees, abs=0.1)


@given(seeds, st.floats(1, 179))
def test_dust_and_burrs_do_not_pull_a_line(seed, degrees):
    heading = 1j * np.exp(-1j * np.radians(degrees))
    line = fit_line(spoilt(CENTRE + heading * np.arange(300), 1j * heading, seed))
    assert line.angle == pytest.approx(degrees, abs=0.02)
    assert complex(*line.direction) == pytest.approx(heading, abs=1e-3)
    assert abs(((complex(*line.centre) - CENTRE) / heading).imag) < 0.02


@pytest.mark.parametrize("fit", [fit_circle, fit_ellipse])
def test_what_cannot_be_fitted_is_refused(fit):
    with pytest.raises(ValueError, match="straight"):
        fit(np.c_[np.arange(50.0), np.arange(50.0)])
    with pytest.raises(ValueError, match="distinct points"):
        fit(np.eye(2))
