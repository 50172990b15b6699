"""What a learned model's file must hold, and that its cover decides."""

from dataclasses import replace

import numpy as np
import pytest

from bpr_edge import Detector
from bpr_edge.detection.unet.descriptor_cover import DescriptorCover
from bpr_edge.recognition.model import BUILT_IN_FOLDER, load_model
from bpr_edge.recognition.model_file import ModelError
from bpr_edge.recognition.patterns import FLAT, REJECTED
from tests.detection.unet.scenes import SCENES

pytestmark = pytest.mark.parametrize("name", ["photo", "scan"])


def altered(model, **changes):
    return replace(model, front_end=replace(model.front_end, **changes))


def test_the_file_is_small_and_gives_the_same_pixels_when_saved_again(name, tmp_path):
    assert (BUILT_IN_FOLDER / f"{name}.npz").stat().st_size < 1_000_000
    image, _ = SCENES[name]()
    Detector(name).save(tmp_path / "copy.npz")
    assert np.array_equal(Detector(tmp_path / "copy.npz").strength(image), Detector(name).strength(image))


def test_the_cover_is_the_networks(name):
    model = load_model(name)
    assert np.allclose(model.network.cover().centres, model.cover.centres, atol=1e-6)
    assert np.allclose(model.network.cover().radii, model.cover.radii, atol=1e-4)
    assert set(model.cover.labels) == set(range(1, FLAT + 1))


def test_without_its_spheres_nothing_is_an_edge(name):
    model, (image, _) = load_model(name), SCENES[name]()
    edges = Detector(model).detect(image)
    shrunk = Detector(replace(model, cover=replace(model.cover, radii=model.cover.radii / 1000)))
    all_flat = Detector(replace(model, cover=replace(model.cover, labels=model.cover.labels * 0 + FLAT)))
    assert edges.any()
    assert shrunk.detect(image).sum() < edges.sum() / 100
    assert (shrunk.patterns(image)[edges] == REJECTED).mean() > 0.99
    assert not all_flat.detect(image).any()


def test_the_compiled_vote_is_the_covers_own(name):
    model = load_model(name)
    cover, weights = model.cover, model.front_end.weights
    measures = len(weights["metric"]) - 1
    descriptors = np.random.default_rng(0).integers(0, 256, (measures + 1, 3000), np.uint8)
    judge = DescriptorCover(cover, weights, measures)
    strengths, patterns, units = (
        judge.strengths(descriptors),
        judge.patterns(descriptors),
        judge.space.units(descriptors),
    )
    apart = np.linalg.norm(units[:, None] - cover.centres, axis=2)
    voices = np.maximum(1 - (apart / cover.radii) ** 2, 0) ** 2
    held = voices.sum(axis=1) > 1e-3
    assert held.any()
    assert np.allclose(
        strengths[held], (voices @ weights["votes"])[held] / voices.sum(axis=1)[held], atol=2e-3
    )
    assert (patterns == cover.classify(units)).mean() > 0.995


@pytest.mark.parametrize(
    ("array", "damage"),
    [
        ("head.kernel", None),
        ("votes", None),
        ("extra", lambda _: np.zeros(3)),
        ("head.kernel", lambda array: array[1:]),
        ("head.kernel", lambda array: array.astype(np.float32)),
        ("up0.kernel", lambda array: np.full_like(array, -128)),
        ("up0.bias", lambda array: array * 0 + 2**31 // 4 * 3),
        ("up0.gain", lambda array: array * np.nan),
        ("lift0.skip", lambda array: -array),
        ("votes", lambda array: array[1:]),
        ("votes", lambda array: array + 2),
        ("metric", lambda array: array * 0),
        ("projection", lambda _: np.ones((2, 2), np.float32)),
    ],
)
def test_a_bad_array_is_refused_by_name(name, array, damage):
    model = load_model(name)
    weights = dict(model.front_end.weights)
    old = weights.pop(array, None)
    if damage:
        weights[array] = damage(old)
    with pytest.raises(ModelError, match=array):
        Detector(altered(model, weights=weights))


@pytest.mark.parametrize(
    "setting", [{"threshold": 1.0}, {"threshold": "high"}, {"quorum": -1}, {"quorum": 1e30}]
)
def test_a_bad_setting_is_refused_by_name(name, setting):
    model = load_model(name)
    with pytest.raises(ModelError, match=next(iter(setting))):
        Detector(altered(model, settings={**model.front_end.settings, **setting}))


def test_another_front_ends_parts_are_refused(name):
    model = load_model(name)
    with pytest.raises(ModelError, match="U-Net"):
        Detector(altered(model, kind="scan" if name == "photo" else "photo"))
    with pytest.raises(ModelError, match="dimensions"):
        Detector(replace(load_model("basic"), front_end=model.front_end))
