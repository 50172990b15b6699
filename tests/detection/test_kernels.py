"""The kernels against their naive versions, and the proof that the model decides."""

from dataclasses import replace

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import bpr_edge
from bpr_edge.detection.basic import response as response_module
from bpr_edge.detection.basic.calibration import denoising_at, measure
from bpr_edge.detection.basic.chains.linking import LENGTH, TOUCHES
from bpr_edge.detection.basic.chains.ridges import LEVEL, LEVEL_BITS, LEVEL_ZERO
from bpr_edge.detection.basic.context import cell_statistics
from bpr_edge.detection.basic.context.grid import CELL, GUTTER, cell_at, cell_count, cell_start
from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.stages.gap_closing import close_gaps
from bpr_edge.detection.stages.hysteresis import Hysteresis, link_band, link_seams
from bpr_edge.kernels import bitmap as bits
from bpr_edge.kernels.bands import cut, share
from bpr_edge.kernels.powers import exp2, log2
from bpr_edge.recognition.model import load_model
from bpr_edge.recognition.patterns import basic_patterns
from tests.detection import naive, scenes
from training.windows import train_windows

shapes = st.tuples(st.integers(1, 90), st.integers(1, 200))
seeds = st.integers(0, 2**32)


def as_bitmap(edges):
    bitmap = bits.empty_bitmap(*edges.shape)
    link_band(padded(edges.astype(np.uint8)), 0, Hysteresis(1, 1, 0, 0), bitmap)
    return bitmap


def padded(ridges):
    return np.pad(ridges, ((0, 0), (0, -ridges.shape[1] % 64)))


def assert_scan_agrees(response, image):
    ridges = naive.ridges(image, response)
    assert ridges.sum() > 100
    # Near ties may be rounded either way. In 16 bits, a height has about 80 steps to a level.
    assert ((response.ridges() > 0) != ridges).sum() <= 0.02 * ridges.sum()
    assert (response.patterns() != naive.patterns(image, response)).mean() < 0.0005


def with_gate(octaves):
    """`basic`, always at the usual scale and with its gate moved."""
    basic = load_model("basic")
    weights = {name: array.copy() for name, array in basic.front_end.weights.items()}
    weights["choices.2"][:] = weights["context.2"][..., 0] = 0
    weights["context.2"][0, -1, 0] = octaves
    return bpr_edge.Detector(replace(basic, front_end=replace(basic.front_end, weights=weights)))


@pytest.mark.parametrize("block", [1, 2, 3, 5])
@pytest.mark.parametrize("channels", [(), (3,)])
def test_nothing_overflows_on_the_harshest_bytes(block, channels):
    flips = np.random.default_rng(block).random((200 // block, 200 // block, *channels)) < 0.5
    image = np.uint8(255) * flips.repeat(block, axis=0).repeat(block, axis=1)
    response = with_gate(-4).response(image)
    ridges = naive.ridges(image, response)
    assert ((response.ridges() > 0) != ridges).sum() <= 0.005 * ridges.sum()  # Near ties.


@given(shapes, seeds, st.sampled_from([0, 1, 2]))
def test_chains_agree_with_the_naive_ones(shape, seed, blur):
    image = scenes.noisy(
        128 + 3 * ndimage.gaussian_filter(np.random.default_rng(seed).normal(0, 60, shape), blur), 0
    )
    response = with_gate(-4).response(image)
    chains, labels = response.chains((0, shape[0])), response.chain_labels()
    keys = np.zeros(shape, int)
    count = len(chains.labels)
    keys[response.pixels_of(chains.spots[:count])] = chains.keys[:count].view(np.uint16)
    levels = np.where(keys, keys % 2**LEVEL_BITS - LEVEL_ZERO, np.nan)
    ours, theirs = labels[keys > 0], naive.chains(keys >> LEVEL_BITS, levels)[keys > 0]
    assert (
        len(set(ours)) == len(set(theirs)) == len(set(zip(ours, theirs, strict=True))) == len(chains.sums) - 1
    )
    gates = np.rint(32 * np.log2(naive.gates_of(response)))
    touches = ndimage.correlate(1 * (keys > 0), naive.AROUND, mode="constant")
    for column, values in (LEVEL, levels), (LENGTH, np.ones(shape)), (LENGTH + 1, gates), (TOUCHES, touches):
        assert np.array_equal(
            chains.sums[1:, column], np.bincount(ours, values[keys > 0], len(chains.sums))[1:]
        )


@pytest.mark.parametrize("rows", [1, 2, 7, 50])
def test_bands_of_any_height_change_no_pixel(rows, monkeypatch):
    image, detector = scenes.photograph("astronaut")[:150, 100:400], bpr_edge.Detector()
    ridges, edges = detector.response(image).ridges(), detector.detect(image)
    monkeypatch.setattr(response_module.WindowResponse, "bands", lambda _: cut(150, rows))
    response = detector.response(image)
    assert np.array_equal(response.ridges(), ridges) and np.array_equal(response.edges(), edges)
    assert np.array_equal(response.band_ridges(33, 120), ridges[33:120])


@given(
    st.integers(16, 120),
    st.integers(16, 200),
    st.sampled_from(["camera", "astronaut"]),
    st.sampled_from([0, 3, 40]),
    st.floats(0, 1),
)
def test_thumbnail_gives_what_the_stages_give_one_by_one(height, width, name, noise, sensitivity):
    image, detector = (
        scenes.noisy(scenes.photograph(name)[60 : 60 + height, 170 : 170 + width], noise),
        bpr_edge.Detector(sensitivity=sensitivity),
    )
    assert np.array_equal(detector.detect(image), detector.response(image).edges())


def test_chain_cover_decides():
    basic, image = load_model("basic"), scenes.disc()
    weights = basic.front_end.weights

    def with_changed(name, array):
        return replace(basic, front_end=replace(basic.front_end, weights={**weights, name: array}))

    assert bpr_edge.detect(image).any()
    assert not bpr_edge.detect(
        image, model=with_changed("chains.votes", -np.abs(weights["chains.votes"]))
    ).any()
    assert not bpr_edge.detect(image, model=with_changed("chains.radii", weights["chains.radii"] / 100)).any()


@pytest.mark.parametrize("name", load_model("basic").front_end.weights)
@pytest.mark.parametrize("spoil", [lambda array: array[:-1], np.float64, lambda array: array[None]])
def test_weights_that_do_not_fit_are_refused(name, spoil):
    basic = load_model("basic")
    weights = {**basic.front_end.weights, name: spoil(basic.front_end.weights[name])}
    with pytest.raises(ValueError, match="front end"):
        bpr_edge.Detector(replace(basic, front_end=replace(basic.front_end, weights=weights)))


def test_model_of_a_line_finds_lines_and_no_steps():
    line = np.array([[1, 1, 1], [0, 0, 0], [1, 1, 1]])
    image = np.ones((64, 96))
    image[20], image[44:] = 0, 0
    edges = bpr_edge.detect(image, model=bpr_edge.train_patterns([line], [1]))
    assert edges[20].all() and edges.sum() == 96


@pytest.mark.parametrize("name", ["camera", "astronaut"])
@pytest.mark.parametrize("scale, specks", [(None, 0), (0.6, 0), (2.3, 0), (5, 0), (None, 0.02), (1.5, 0.12)])
def test_scan_agrees_with_the_naive_one(name, scale, specks):
    image = scenes.photograph(name)[50:251, 100:333].copy()
    image[np.random.default_rng(0).random(image.shape[:2]) < specks] = 255
    detector = bpr_edge.Detector(scale=scale)
    response = detector.response(image)
    assert bool(response.impulse_rank) == bool(specks)
    assert_scan_agrees(response, image)


def test_scan_agrees_for_a_cover_with_no_symmetry():
    random, image = np.random.default_rng(1), scenes.photograph()[50:200, 100:300]
    windows = basic_patterns()[0][:7] + random.normal(0, 0.15, (7, 3, 3))
    model = bpr_edge.train_patterns(windows, np.arange(11, 18))
    assert_scan_agrees(bpr_edge.Detector(model).response(image), image)


def test_hausdorff_model_is_scanned_by_its_own_rule():
    model, image = train_windows("hausdorff"), scenes.photograph("astronaut")[50:200, 100:300]
    response = bpr_edge.Detector(model).response(image)
    assert_scan_agrees(response, image)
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
    starts = np.array([cell_start(cell, length) for cell in range(cell_count(length))])
    assert np.array_equal(starts, length - CELL - starts[::-1])
    assert (
        starts.min() <= 0 and starts.max() + CELL >= length and set(np.diff(starts)) <= set(range(CELL + 1))
    )
    pixels = np.arange(length)
    assert ((pixels - starts[cell_at(pixels, length)]) // CELL == 0).all()


@pytest.mark.parametrize("harsh", [False, True])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_cells_agree_with_numpy(harsh, dtype):
    values = (
        np.indices((70, 90)).sum(axis=0) % 2 * 255.0 if harsh else scenes.photograph()[100:170, 200:290] * 1.0
    )
    values[0, :2] = 0, 255
    cells = measure(SourceImage(values.astype(dtype)), denoising_at(1), 2).cells
    slope = sum(
        np.abs(naive.shifted(values, *way) - naive.shifted(values, *-way)) for way in np.eye(2, dtype=int)
    )
    twist = np.abs(ndimage.correlate(values, np.outer([1, -2, 1], [1, -2, 1])))
    names = "SLOPE", "PEAK", "TWIST", "RANGE", "TONE"
    for row, column in np.ndindex(cell_count(70), cell_count(90)):
        top, left = cell_start(row, 70), cell_start(column, 90)
        cell = np.s_[top : top + CELL, left : left + CELL]
        expected = (
            slope[cell].mean(),
            slope[cell].max(),
            twist[cell].mean(),
            np.ptp(values[cell]),
            values[cell].mean(),
        )
        found = cells[
            [getattr(cell_statistics, name) for name in names], row * (cell_count(90) + GUTTER) + column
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
