"""Where `photo` and `scan` put their edges."""

import cv2
import numpy as np
import pytest
from scipy import ndimage

from benchmarks.datasets import load, score, score_soft
from bpr_edge import Detector
from bpr_edge.recognition.patterns import FLAT
from tests.detection.unet.scenes import SCENES, agreement, ball, page


@pytest.mark.parametrize("name", ["photo", "scan"])
def test_edges_follow_the_border_one_pixel_wide(name):
    image, outside = SCENES[name]()
    edges = Detector(name).detect(image)
    assert min(agreement(edges, outside, 2)) > 0.97
    assert (edges[1:, 1:] & edges[:-1, 1:] & edges[1:, :-1] & edges[:-1, :-1]).sum() <= edges.sum() // 1000


@pytest.mark.parametrize(
    ("name", "negative"), [("photo", False), ("photo", True), ("scan", False), ("scan", True)]
)
def test_patterns_point_to_the_brighter_side(name, negative):
    image, outside = SCENES[name]()
    image = 255 - image if negative else image
    patterns, edges = Detector(name).patterns(image), Detector(name).detect(image)
    down, across = np.gradient(ndimage.gaussian_filter(np.atleast_3d(image).mean(axis=2), 1))
    error = np.angle(np.exp(1j * (np.arctan2(down, across) - (patterns - 1.0) * np.pi / 4)))
    assert ((np.abs(error) < np.pi / 4) & (patterns > 0) & (patterns < FLAT))[edges].mean() > 0.9
    assert (patterns[np.abs(outside) > 8] == FLAT).mean() > 0.97


def test_a_large_photograph_has_a_whole_outline_in_the_right_place():
    image, outside = ball(3000, 4000, 900)
    edges = Detector("photo").detect(image)
    assert ndimage.label(edges, np.ones((3, 3)))[1] == 1
    assert ndimage.binary_fill_holes(edges)[outside < -10].all()
    assert np.abs(outside[edges]).mean() < 2
    assert (
        np.abs(np.argwhere(edges).mean(axis=0) - np.argwhere(np.abs(outside) < 0.5).mean(axis=0)).max() < 40
    )


def test_photo_outlines_a_textured_object_and_not_its_texture():
    image, outside = ball()
    fur = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 90, outside.shape), 1)
    furry = np.clip(image + fur[..., None], 0, 255).astype(np.uint8)
    assert min(agreement(Detector("photo").detect(furry), outside, 3)) > 0.9


@pytest.mark.parametrize("zoom", [0.5, 2])
def test_scan_holds_at_other_resolutions(zoom):
    image, outside = (
        cv2.resize(part, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA) for part in page()
    )
    outside = outside * min(zoom, 1)
    assert min(agreement(Detector("scan").detect(image), outside, 2.5)) > 0.93


@pytest.mark.parametrize(("zoom", "negative"), [(4, False), (6, True)])
def test_scan_reduces_a_fine_scan_by_itself(zoom, negative):
    image, outside = page()
    image, outside = (cv2.resize(part, None, fx=zoom, fy=zoom) for part in (image, outside))
    response = Detector("scan").response(255 - image if negative else image)
    assert 2 <= response.scale <= zoom
    assert min(agreement(response.edges(), outside * zoom, 1.5 * zoom)) > 0.95


def test_a_gutter_a_bed_and_a_blot_do_not_make_scan_reduce_fine_writing():
    image = 150 + page(480, 640)[0] // 3
    image[:, 300:330] = image[:, :40] = image[:, -30:] = image[100:180, 100:180] = 0
    assert Detector("scan").response(image).scale == 1


@pytest.mark.parametrize("radius", [4, 6, 8, 12, 20])
@pytest.mark.parametrize("alone", [False, True])
def test_scan_keeps_a_round_spot_of_ink(radius, alone):
    spot = ball(120, 420, radius)[1]
    grain = np.random.default_rng(0).normal(0, 3, spot.shape)
    image = 210 * (1 - 0.75 * ndimage.gaussian_filter(1.0 * (spot < 0), 0.7)) + grain
    image = np.vstack([image, *([] if alone else [page()[0]])]).astype(np.uint8)
    assert Detector("scan").ink(image)[:120][spot < 0].mean() > 0.9
    assert min(agreement(Detector("scan").detect(image)[:120], spot, 2)) > 0.95


def test_scan_reads_a_negative_and_coloured_ink():
    image, outside = page()
    tinted = np.dstack([image, image * 0.9, 90 + image * 0.4]).astype(np.uint8)
    for version in (255 - image, tinted):
        assert min(agreement(Detector("scan").detect(version), outside, 2)) > 0.95


@pytest.mark.parametrize("tone", [0, 12, 90, 255])
@pytest.mark.parametrize("bed", [8, 20, 90, 300])
def test_scan_ignores_the_scanners_bed(bed, tone):
    image, outside = page()
    on_bed, outside = np.pad(image, bed, constant_values=tone), np.pad(outside, bed, constant_values=99)
    assert min(agreement(Detector("scan").detect(on_bed), outside, 2)) > 0.97


@pytest.mark.parametrize("scale", [1, 2])
def test_descriptors_tell_an_outline_from_its_ground(scale):
    image, outside = ball()
    response = Detector("photo", scale=scale).response(image)
    on, off = (response.descriptors_at(*np.nonzero(where)) for where in (np.abs(outside) < 0.5, outside > 20))
    assert on.shape[1] == 4
    assert on[:, 0].min() > off[:, 0].max()


def test_photo_keeps_its_score_on_unseen_photographs(data):
    samples, detector = load("bsds", colour=True, every=4), Detector("photo")
    best = score_soft(detector.strength, samples, steps=15)
    assert best > 0.755
    assert score(detector.detect, samples) > best - 0.01


@pytest.mark.parametrize("side", range(4))
@pytest.mark.parametrize("depth", [2, 3, 5, 8])
def test_photo_keeps_an_edge_near_the_border(side, depth):
    image = np.full((200, 301), 200, np.uint8)
    np.rot90(image, side)[:depth] = 60
    edges = np.rot90(Detector("photo").detect(image), side)
    assert edges[max(depth - 3, 0) : depth + 3].any(axis=0).mean() > 0.9
    assert not edges[depth + 4 :].any()


@pytest.mark.parametrize("ground", [0, 255])
def test_photo_sees_no_edge_in_the_border_itself(ground):
    for more in range(0, 24, 3):
        outside = ball(200 + more, 260 + more)[1]
        image = np.where(outside < 0, 255 - ground, ground).astype(np.uint8)
        assert not Detector("photo").detect(image)[outside > 8].any()
