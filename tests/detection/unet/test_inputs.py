"""Both learned models, on every kind of array."""

import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from bpr_edge import Detector
from bpr_edge.detection import response as response_module
from bpr_edge.detection.unet import description, exposure
from bpr_edge.recognition.patterns import FLAT
from tests.detection.unet.scenes import SCENES, agreement

pytestmark = pytest.mark.parametrize("name", ["photo", "scan"])


def textured(name, height, width):
    grain = ndimage.gaussian_filter(np.random.default_rng(1).normal(0, 300, (height, width)), 5)
    image = SCENES[name](height, width)[0]
    return np.clip(image.T + grain.T, 0, 255).T.astype(np.uint8, order="C")


@given(
    height=st.integers(1, 70),
    width=st.integers(1, 70),
    colour=st.booleans(),
    scale=st.sampled_from([None, 3, 64]),
)
def test_any_size_gives_maps_that_agree(name, height, width, colour, scale):
    image = np.random.default_rng(height).integers(0, 256, (height, width, 3)[: 2 + colour], np.uint8)
    image[:, : width // 2] //= 4
    detector = Detector(name, scale=scale)
    edges, strength, patterns = detector.detect(image), detector.strength(image), detector.patterns(image)
    assert edges.shape == strength.shape == patterns.shape == (height, width)
    assert np.array_equal(edges, strength >= 0.5)
    assert 0 <= strength.min() <= strength.max() <= 1
    assert patterns.max() <= FLAT


@pytest.mark.parametrize("value", [np.uint8(0), np.uint8(255), np.uint16(4000), -1e30, np.nan, True])
def test_a_flat_image_is_flat(name, value):
    image = np.full((50, 70), value)
    assert not Detector(name, sensitivity=1).detect(image).any()
    assert (Detector(name).patterns(image) == FLAT).all()


def test_noise_and_gentle_shading_have_no_edges(name):
    noise = np.random.default_rng(0).normal(0, 3, (200, 300))
    banded = (np.linspace(*ends, 300) + 0 * noise for ends in ((140, 150), (140, 143), (230, 236)))
    for image in (150 + noise, *banded, np.linspace(60, 220, 300) + noise):
        assert not Detector(name).detect(np.rint(image).astype(np.uint8)).any()


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image.astype(np.uint16) * 257,
        lambda image: image.astype(">u2") * 16 + 20_000,
        lambda image: image.astype(np.int64) - 128,
        lambda image: image / 255,
        lambda image: image.astype(np.float32) * 1e-20,
        np.asfortranarray,
    ],
)
def test_the_type_of_the_numbers_changes_nothing(name, convert):
    image = textured(name, 200, 260)
    edges = Detector(name).detect(image)
    assert edges.sum() > 300
    assert np.array_equal(Detector(name).detect(convert(image)), edges)


def test_grey_is_the_same_as_three_equal_channels(name):
    grey = np.atleast_3d(textured(name, 200, 260))[..., 0]
    assert np.array_equal(Detector(name).strength(grey), Detector(name).strength(np.dstack([grey] * 3)))


@pytest.mark.parametrize("dtype", [bool, np.uint8])
def test_a_mask_is_outlined(name, dtype):
    _, outside = SCENES[name]()
    assert min(agreement(Detector(name).detect((outside > 0).astype(dtype)), outside, 2.5)) > 0.95


def test_a_hot_pixel_does_not_set_the_range(name):
    image, outside = SCENES[name]()
    image = image.astype(np.float32)
    image[5, 5] = 60_000
    assert min(agreement(Detector(name).detect(image), outside, 2.5)) > 0.9


@pytest.mark.parametrize("scale", [None, 2])
def test_missing_data_makes_no_edge_and_hides_few(name, scale):
    image, outside = SCENES[name]()
    holed = image.astype(float)
    holed[:, :40] = holed[200:230, 250:300] = np.nan
    holed[np.random.default_rng(0).random(outside.shape) < 0.005] = np.inf
    edges = Detector(name, scale=scale).detect(holed)
    assert not edges[:, :40].any()
    assert agreement(edges, outside, 3)[0] > 0.95
    assert agreement(edges[:190, 50:], outside[:190, 50:], 3)[1] > 0.9


@pytest.mark.parametrize("scale", [1, 2])
def test_threads_bands_and_tiles_change_no_pixel(name, scale, monkeypatch):
    image = textured(name, (931 if scale == 1 else 1403), 733)
    whole = Detector(name, scale=scale, threads=1)
    strength, patterns = whole.strength(image), whole.patterns(image)
    monkeypatch.setattr(description, "TILE_SIDE", 224)
    monkeypatch.setattr(response_module, "BAND_PIXELS", 1)
    monkeypatch.setattr(exposure, "BAND_PIXELS", 20_000)
    pieces = Detector(name, scale=scale, threads=3)
    assert len(Detector(name, scale=1).response(image).description._slabs) > 1
    assert np.array_equal(pieces.strength(image), strength)
    assert np.array_equal(pieces.patterns(image), patterns)
    assert np.array_equal(pieces.detect_rows(image), np.packbits(strength >= 0.5, axis=1))


def test_sensitivity_finds_more(name):
    image = textured(name, 240, 320)
    image = image + np.random.default_rng(0).normal(0, 45, image.shape)
    counts = [Detector(name, sensitivity=level).detect(image).sum() for level in (0, 0.5, 1)]
    assert counts[0] < counts[1] < counts[2]


def test_a_detector_is_shared_between_threads_and_survives_a_pickle(name):
    image, detector = textured(name, 450, 450), Detector(name, threads=2)
    edges = pickle.loads(pickle.dumps(detector)).detect(image)
    with ThreadPoolExecutor(3) as pool:
        assert all(np.array_equal(found, edges) for found in pool.map(detector.detect, [image] * 3))


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_does_not_wait_for_its_parents_threads(name):
    image, detector = textured(name, 450, 450), Detector(name, threads=2)
    edges = detector.detect(image)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(not np.array_equal(detector.detect(image), edges)), daemon=True
    )
    child.start()
    child.join(30)
    assert child.exitcode == 0


def test_the_runtime_loads_only_when_needed_and_pytorch_never(name):
    script = f"""
import sys, bpr_edge
bpr_edge.Detector()
assert "onnxruntime" not in sys.modules
bpr_edge.Detector({name!r})
assert "onnxruntime" in sys.modules and "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_the_runtime_stores_no_identifier_for_telemetry(name, tmp_path):
    script = f"import numpy, bpr_edge; bpr_edge.detect(numpy.eye(40), model={name!r})"
    clean = {key: value for key, value in os.environ.items() if not key.startswith(("ORT_", "XDG_", "CI"))}
    subprocess.run([sys.executable, "-c", script], env=clean | {"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.rglob("*"))
