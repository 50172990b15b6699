"""Kinds of image that a rule of thumb takes for something else. Each is drawn here, in several forms."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.spatial import KDTree

import bpr_edge
from benchmarks.datasets import load
from benchmarks.intruders import INTRUDERS, agreement
from tests.detection import scenes


def printed(shape, size, line="plain small words 0123456789 set in type "):
    """Ink from 0 to 1."""
    sheet = Image.new("L", shape[::-1])
    for row, top in enumerate(range(0, shape[0] - size, size * 4 // 3)):
        ImageDraw.Draw(sheet).text((2, top), (line * 9)[5 * row % 31 :], 255, font_size=size)
    return np.array(sheet) / 255


def grain(shape, softness, seed=0):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), softness)
    return field / field.std()


@pytest.mark.parametrize("radius, pitch", [(2, 32), (2.5, 20), (3, 50), (4, 16)])
@pytest.mark.parametrize("noise", [0, 3])
@pytest.mark.parametrize("dark", [False, True])
def test_each_particle_has_a_ring(radius, pitch, noise, dark):
    spots = np.tile(scenes.from_centre((pitch, pitch), (pitch // 2, pitch // 2)) <= radius, (4, 4))
    assert scenes.regions(bpr_edge.detect(scenes.noisy(np.where(spots ^ dark, 220, 40), noise))) == 17


@pytest.mark.parametrize("width, rise", [(32, 12), (16, 6), (8, 10), (40, 25), (24, 4)])
@pytest.mark.parametrize("turns", [0, 1])
def test_wedge_has_a_line_at_each_step_even_on_jpegs_lattice(width, rise, turns):
    wedge = np.tile(np.repeat(np.uint8(20 + rise * np.arange(10)), width), (64, 1))
    assert scenes.regions(bpr_edge.detect(np.rot90(wedge, turns))) == 10


@pytest.mark.parametrize("module", [2, 3, 4, 8])
@pytest.mark.parametrize("quiet", [0, 4])
def test_code_has_every_modules_border(module, quiet):
    modules = np.pad(np.random.default_rng(module).random((45, 45)) < 0.5, quiet)
    code = np.kron(modules, np.ones((module, module), bool))
    edges = bpr_edge.detect(np.uint8(255) * ~code)
    assert scenes.near(edges, 1.5)[scenes.border_of(code)].mean() > 0.95


@pytest.mark.parametrize("size", [10, 12, 16])
def test_small_print_has_each_letters_outline(size):
    ink = printed((300, 500), size)
    edges = bpr_edge.detect(np.uint8(255 * (1 - ink)))
    assert scenes.near(edges, 1.5)[ink > 0.5].mean() > 0.95
    assert scenes.near(ink > 0.2, 1.5)[edges].mean() > 0.98


@pytest.mark.parametrize("desk, margin", [(235, 8), (225, 8), (238, 20)])
def test_small_pale_page_has_its_text_and_its_sides(desk, margin):
    ink = printed((80, 70), 12)
    page = np.pad(np.ones(np.add(ink.shape, 2 * margin), bool), 18)
    ink = np.pad(ink, margin + 18)
    edges = bpr_edge.detect(np.uint8(np.where(page, 245, desk) - 215 * ink))
    assert scenes.found_and_stray(edges, page)[0] > 0.95 and scenes.near(edges, 2)[ink > 0.5].mean() > 0.95


@pytest.mark.parametrize("depth, softness", [(6, 0.8), (10, 1.2), (14, 0.7)])
def test_grain_does_not_bury_text(depth, softness):
    ink = printed((240, 400), 22)
    edges = bpr_edge.detect(np.uint8(np.clip(200 - 150 * ink + depth * grain(ink.shape, softness), 0, 255)))
    assert scenes.near(edges, 2)[scenes.border_of(ink > 0.5)].mean() > 0.95
    assert scenes.near(ink > 0.2, 2)[edges].mean() > 0.97


def test_words_in_the_shadow_of_a_photographed_page_are_found():
    page = scenes.photograph("page")
    ink = page < 0.62 * ndimage.grey_closing(page, 15)
    assert scenes.near(bpr_edge.detect(page), 2)[:, :100][ink[:, :100]].mean() > 0.9


@pytest.mark.parametrize("noise, deviations", [(5, 8), (10, 8), (2, 12)])
@pytest.mark.parametrize("outside", [-1000, -3024])
def test_soft_tissue_is_found_beside_bone(noise, deviations, outside):
    body, organ, bone = (
        scenes.from_centre((256, 256), at) < r for r, at in [(96, None), (32, (110, 95)), (14, (180, 140))]
    )
    tones = ndimage.gaussian_filter(-1000.0 + 1040 * body + noise * deviations * organ + 860 * bone, 0.7)
    tones += np.random.default_rng(0).normal(0, noise, tones.shape)
    edges = bpr_edge.detect(np.int16(np.where(scenes.from_centre(tones.shape) < 126, tones, outside)))
    assert all(scenes.found_and_stray(edges, part)[0] > 0.97 for part in (body, organ, bone))
    assert scenes.found_and_stray(edges & body, body ^ organ ^ bone)[1] < 10


@pytest.mark.parametrize("softness", [0.5, 1, 1.5, 2.5])
@pytest.mark.parametrize("store", [lambda sheet: np.uint16(56000 * sheet), np.float32])
def test_deep_blank_sheet_has_no_edges(softness, store):
    assert bpr_edge.detect(store(1 + 0.01 * grain((256, 256), softness))).mean() < 0.001


@pytest.mark.parametrize("count", [3, 12, 60])
@pytest.mark.parametrize("dtype", [np.uint8, np.int32])
def test_neighbouring_labels_are_parted(count, dtype):
    seeds = np.random.default_rng(count).uniform(0, 200, (count, 2))
    labels = KDTree(seeds).query(np.indices((200, 200)).transpose(1, 2, 0))[1].astype(dtype)
    edges = bpr_edge.detect(labels)
    assert scenes.near(edges, 2)[ndimage.morphological_gradient(labels, 2) > 0].mean() > 0.97


def test_one_cell_has_one_ring():
    components, count = ndimage.label(bpr_edge.detect(scenes.photograph("cell")), np.ones((3, 3)))
    assert count <= 5 and np.bincount(components.ravel())[1:].max() > 300


@pytest.mark.parametrize("span", [12, 30, 60])
@pytest.mark.parametrize("slant", [0, 0.4])
def test_banding_behind_a_subject_is_not_drawn(span, slant):
    rows, columns = np.indices((300, 400))
    disc = scenes.from_centre(rows.shape) < 70
    image = np.uint8(np.where(disc, 40, np.rint(170 + span * (rows + slant * columns) / 400)))
    assert scenes.found_and_stray(bpr_edge.detect(image), disc) == (1, 0)


def test_halftone_has_edges_up_to_the_border():
    rows, columns = np.indices((200, 240))
    screen = (np.cos((columns + rows) * 0.74) + np.cos((rows - columns) * 0.74) + 2) / 4
    edges = bpr_edge.detect(np.uint8(255) * (screen < np.where(columns < 120, 0.3, 0.7)))
    assert edges[:, 114:126].any(axis=1).all()


@pytest.mark.parametrize("size", [24, 200, 1500])
@pytest.mark.parametrize("low, high", [(0, 3), (0, 255), (1e4, 1e4 + 0.37), (-1e30, 1e30)])
def test_clean_edge_is_an_edge_at_any_size_and_level(size, low, high):
    soft = np.clip(size / 3 + 0.5 - scenes.from_centre((size, size)), 0, 1)
    assert scenes.is_one_thin_loop(bpr_edge.detect(low + (high - low) * soft))


@pytest.mark.parametrize("model", ["basic", "lines", "photo", "scan"])
@pytest.mark.parametrize("value", [-9999, 65535, -3.4e38])
@pytest.mark.parametrize("where", [np.s_[:40, :60], np.s_[70, 200:202]], ids=["fill", "hot"])
def test_stray_values_leave_the_rest_to_every_model(model, value, where):
    image = np.float32(scenes.photograph("camera" if model == "photo" else "page") / 255)

    def stray(image):
        covered = np.zeros(image.shape, bool)
        covered[where] = True
        return np.where(covered, np.float32(value), image), covered

    assert agreement(bpr_edge.Detector(model), image, stray) > 0.85


@pytest.mark.parametrize("name", INTRUDERS)
def test_intruder_leaves_the_rest_of_a_map(data, name):
    samples = load("bsds", every=4) + load("scans", every=4) + load("uded", every=4)
    scores = [agreement(bpr_edge.Detector(), sample.image, INTRUDERS[name]) for sample in samples]
    assert np.median(scores) >= 0.95 and min(scores) >= 0.8


@pytest.mark.parametrize(
    "name, least, most",
    [
        ("hot-pixels.tif", 3, 3),
        ("particles.png", 17, 17),
        ("step-wedge.png", 10, 10),
        ("blank-sheet-16.tif", 1, 1),
        ("ct-slice.tif", 4, 5),
    ],
)
def test_reported_files_part_into_their_regions(data, name, least, most):
    assert (
        least
        <= scenes.regions(bpr_edge.detect(bpr_edge.read_image(data / "faults" / "detection" / name)))
        <= most
    )
