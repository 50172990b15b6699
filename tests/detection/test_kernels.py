"""The kernels against their naive versions, and the proof that the model decides."""

from dataclasses import replace

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import bpr_edge
from bpr_edge.detection.basic import cell_statistics
from bpr_edge.detection.basic.front_end import HausdorffResponse
from bpr_edge.detection.basic.grid import CELL, axis
from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.stages.gap_closing import close_gaps
from bpr_edge.detection.stages.hysteresis import Hysteresis, link_band, link_seams
from bpr_edge.detection.stages.small_components import remove_small_components
from bpr_edge.detection.stages.smoothing import Denoising
from bpr_edge.kernels import bitmap as bits
from bpr_edge.kernels.bands import cut, share
from bpr_edge.kernels.powers import exp2, log2
from bpr_edge.recognition.model import load_model
from bpr_edge.recognition.patterns import basic_patterns
from tests.detection import naive, scenes
from training.basic import train_basic

shapes = st.tuples(st.integers(1, 90), st.integers(1, 200))
seeds = st.integers(0, 2**32)


def as_bitmap(edges):
    bitmap = bits.empty_bitmap(*edges.shape)
    link_band(padded(edges.astype(np.uint8)), 0, Hysteresis(1, 1, 0, 0), bitmap)
    return bitmap


def padded(ridges):
    return np.pad(ridges, ((0, 0), (0, -ridges.shape[1] % 64)))


def assert_scan_agrees(response, image, cover):
    ridges, patterns = naive.scan(image, cover, response.calibration)
    assert (ridges > 0).sum() > 100
    # float32 and float64 may round a value, or a near tie, differently.
    assert (np.abs(response.ridges().astype(int) - ridges) > 1).sum() <= 0.003 * (ridges > 0).sum()
    assert (response.patterns() != patterns).mean() < 0.0005


@pytest.mark.parametrize("name", ["camera", "astronaut"])
@pytest.mark.parametrize("scale, specks", [(None, 0), (0.6, 0), (2.3, 0), (5, 0), (None, 0.02), (1.5, 0.12)])
def test_scan_agrees_with_the_naive_one(name, scale, specks):
    image = scenes.photograph(name)[50:251, 100:333].copy()
    image[np.random.default_rng(0).random(image.shape[:2]) < specks] = 255
    detector = bpr_edge.Detector(scale=scale)
    response = detector.response(image)
    assert bool(response.calibration.denoising.impulse_rank) == bool(specks)
    assert_scan_agrees(response, image, detector.model.cover)


def test_scan_agrees_for_a_cover_with_no_symmetry():
    random, image = np.random.default_rng(1), scenes.photograph()[50:200, 100:300]
    windows = basic_patterns()[0][:7] + random.normal(0, 0.15, (7, 3, 3))
    model = bpr_edge.train_patterns(windows, np.arange(11, 18))
    assert_scan_agrees(bpr_edge.Detector(model).response(image), image, model.cover)


def test_hausdorff_model_is_scanned_by_its_own_rule():
    model, image = train_basic("hausdorff"), scenes.photograph("astronaut")[50:200, 100:300]
    response = bpr_edge.Detector(model).response(image)
    assert isinstance(response, HausdorffResponse)
    assert_scan_agrees(response, image, model.cover)
    found, stray = scenes.found_and_stray(bpr_edge.detect(scenes.disc(), model=model), scenes.disc() > 30)
    assert found > 0.95 and stray == 0


def test_model_of_the_upright_steps_finds_no_level_edges():
    windows, labels = basic_patterns()
    detector = bpr_edge.Detector(bpr_edge.train_patterns(windows[[0, 4]], labels[[0, 4]]))
    bar = np.pad(np.ones((64, 20)), ((0, 0), (20, 24)))
    assert (detector.detect(bar).sum(axis=1) == 2).all()
    assert not detector.detect(bar.T).any()
    box = detector.detect(np.pad(np.ones((40, 40)), 20))
    assert box[40].sum() == 2 and not box[:, 25:55].any()


def test_model_of_one_step_finds_one_polarity():
    detector = bpr_edge.Detector(bpr_edge.train_patterns(basic_patterns()[0][:1], [1]))
    assert detector.detect(scenes.step()).sum() == 32 and not detector.detect(1 - scenes.step()).any()


def test_scan_reads_the_radii():
    basic, image = load_model("basic"), scenes.photograph()
    narrow = replace(basic, cover=replace(basic.cover, radii=basic.cover.radii / 3))
    assert bpr_edge.detect(image, model=narrow).sum() < 0.7 * bpr_edge.detect(image).sum()


@given(
    shapes,
    seeds,
    st.floats(0, 1),
    st.integers(1, 90),
    st.integers(0, 60),
    st.integers(0, 400),
    st.integers(30, 255),
)
def test_hysteresis_in_any_bands_agrees_with_the_naive_one(shape, seed, density, rows, cost, quorum, ceiling):
    random, hysteresis = np.random.default_rng(seed), Hysteresis(24, ceiling, cost, quorum, floor=28)
    ridges = (random.integers(1, 100, shape) * (random.random(shape) < density)).astype(np.uint8)
    bitmap = bits.empty_bitmap(*shape)
    link_seams(
        [link_band(padded(ridges[a:b]), a, hysteresis, bitmap) for a, b in cut(shape[0], rows)],
        hysteresis,
        bitmap,
    )
    assert np.array_equal(bits.to_array(bitmap, shape[1]), naive.link(ridges, hysteresis))


@given(shapes, seeds, st.floats(0, 0.05))
def test_sweeping_agrees_with_the_naive_one(shape, seed, density):
    edges = np.random.default_rng(seed).random((shape[0] * 20, shape[1])) < density
    assert np.array_equal(
        bits.to_array(remove_small_components(as_bitmap(edges)), shape[1]),
        naive.remove_small_components(edges),
    )


@given(shapes, seeds, st.floats(0, 0.6))
def test_gap_closing_never_breaks_a_chain_or_opens_a_region(shape, seed, density):
    edges = np.random.default_rng(seed).random(shape) < density
    mended = bits.to_array(close_gaps(as_bitmap(edges), shape[1]), shape[1])
    before, after = (ndimage.label(found, np.ones((3, 3)))[0] for found in (edges, mended))
    both = edges & mended
    assert len(set(zip(before[both], after[both], strict=True))) == len(set(before[both]))
    before, after = (ndimage.label(~np.pad(found, 1))[0] for found in (edges, mended))
    both = (before > 0) & (after > 0)
    assert len(set(zip(before[both], after[both], strict=True))) == len(set(after[both]))


@given(st.integers(1, 3000))
def test_grid_is_centred_and_covers_its_side(length):
    starts = axis(length).starts
    assert np.array_equal(starts, length - CELL - starts[::-1])
    assert starts[0] <= 0 and starts[-1] + CELL >= length and np.diff(starts).max() <= CELL


def test_survey_agrees_with_numpy():
    image = scenes.photograph()[100:170, 200:290]
    cells, values = (
        cell_statistics.measure_cells(SourceImage(image), Denoising(), 2).cells,
        image.astype(float),
    )
    slope = sum(
        np.abs(naive.shifted(values, *way) - naive.shifted(values, *-way)) for way in np.eye(2, dtype=int)
    )
    for row, top in enumerate(axis(70).starts):
        for column, left in enumerate(axis(90).starts):
            cell = np.s_[top : top + CELL, left : left + CELL]
            expected = slope[cell].mean(), (slope[cell] ** 2).mean(), values[cell].var(), values[cell].max()
            found = cells[
                [
                    cell_statistics.ACTIVITY,
                    cell_statistics.ENERGY,
                    cell_statistics.VARIANCE,
                    cell_statistics.HIGHEST,
                ],
                row,
                column,
            ]
            assert found == pytest.approx(expected, rel=1e-4)


@numba.njit
def logarithms_and_powers(values):
    return [log2(value) for value in values], [exp2(np.log2(value)) for value in values]


def test_logarithms_and_powers_agree_with_numpy():
    values = np.exp2(np.random.default_rng(0).uniform(-100, 100, 2000)).astype(np.float32)
    logarithms, powers = logarithms_and_powers(values)
    assert logarithms == pytest.approx(np.log2(values), rel=1e-6, abs=1e-6)
    assert powers == pytest.approx(np.exp2(np.log2(values).astype(float)), rel=1e-5, abs=0)


def test_two_tints_of_one_brightness_that_meet_between_cells_have_an_edge():
    image = np.full((64, 64, 3), (100, 100, 100), np.float32)
    image[:, 32:] += 128 * np.float32([0.114, 0, -0.299])
    assert bpr_edge.detect(image)[:, 31:33].any(axis=1).all()


def test_error_in_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        share(lambda job: 1 / job, range(-20, 20), 3)
    assert share(abs, range(-5, 0), 3) == [5, 4, 3, 2, 1]
