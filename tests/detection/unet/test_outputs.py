"""The ink mask and the soft map."""

import numpy as np
import pytest
from scipy import ndimage

from benchmarks.learned_models import mask_f
from bpr_edge import Detector
from bpr_edge.detection import response as response_module
from tests.detection.unet.scenes import agreement, ball, page


def signed(mask):
    return np.where(mask, -ndimage.distance_transform_edt(mask), ndimage.distance_transform_edt(~mask))


@pytest.mark.parametrize("negative", [False, True])
def test_ink_is_the_writing_without_the_stain(negative):
    image, outside = page()
    assert mask_f(Detector("scan").ink(255 - image if negative else image), outside < 0) > 0.92


@pytest.mark.parametrize("sensitivity", [0.1, 0.5, 0.9])
def test_ink_is_what_the_outlines_enclose(sensitivity):
    image = page()[0] + np.random.default_rng(0).normal(0, 25, (240, 420))
    detector = Detector("scan", sensitivity)
    assert min(agreement(detector.detect(image), signed(detector.ink(image)), 3)) > 0.97


def test_a_lesson_removes_the_ink_of_what_it_drops():
    image, outside = page()
    ruled = np.zeros(image.shape, bool)
    ruled[68:71] = ruled[138:141] = ruled[208:211] = True
    image[ruled] = 70
    drop, keep = np.zeros((2, *image.shape), bool)
    drop[65:74, 150:400], keep[25:50, 10:200] = True, True
    before, after = Detector("scan").ink(image), Detector("scan").teach(image, keep, drop).ink(image)
    assert before[ruled].mean() > 0.6
    assert after[ruled].mean() < 0.2
    assert after[outside < 0].mean() > 0.9 * before[outside < 0].mean()


@pytest.mark.parametrize("negative", [False, True])
def test_a_lesson_adds_the_ink_of_what_it_keeps(negative):
    image, outside = page(harmed=False)
    pale = np.zeros(image.shape, bool)
    pale[80:85, 30:390] = pale[150:155, 30:390] = True
    image = (image - 16 * ndimage.gaussian_filter(1.0 * pale, 1)).astype(np.uint8)
    image, keep = 255 - image if negative else image, np.zeros(image.shape, bool)
    keep[76:89, 40:380] = True
    before, after = Detector("scan").ink(image), Detector("scan").teach(image, keep).ink(image)
    assert before[pale].mean() < 0.2
    assert mask_f(after & (outside > 3), pale) > 0.8


def test_missing_data_is_no_ink():
    image, outside = page()
    mask = np.indices(image.shape)[1] > 100
    ink = Detector("scan").ink(image, mask=mask)
    assert not ink[~mask].any()
    assert mask_f(ink, (outside < 0) & mask) > 0.9


def test_other_models_say_which_one_finds_ink():
    with pytest.raises(ValueError, match="scan"):
        Detector("photo").ink(page()[0])


@pytest.mark.parametrize(("name", "scale"), [("photo", 1), ("photo", 3), ("basic", None)])
def test_soft_edges_are_a_band_along_the_outline(name, scale):
    image, outside = ball()
    soft = Detector(name, scale=scale).soft_edges(image)
    assert soft.dtype == np.float32
    assert 0.5 < soft[np.abs(outside) < 0.5].mean() <= soft.max() <= 1
    assert soft[np.abs(np.abs(outside) - 1.2) < 0.3].mean() > 0.2
    assert soft[np.abs(outside) > 20].max() < 0.06


@pytest.mark.parametrize("scale", [1, 3])
def test_bands_change_no_pixel(scale, monkeypatch):
    image = page(400, 420)[0] + np.random.default_rng(0).normal(0, 25, (400, 420))

    def outputs():
        scan, photo = Detector("scan", 0.8, scale), Detector("photo", scale=scale)
        return scan.ink(image), scan.soft_edges(image), photo.soft_edges(image)

    whole = outputs()
    monkeypatch.setattr(response_module, "BAND_PIXELS", 1)
    assert all(map(np.array_equal, whole, outputs()))
