"""An edge in any band counts, once."""

import json
import tracemalloc
import warnings
from io import BytesIO

import imagecodecs
import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from bpr_edge import Detector, compare, detect, detect_files, open_image, read_image
from bpr_edge.cli import main
from bpr_edge.files.page import ImageError, TooLargeError
from bpr_edge.options import OptionError
from tests.files.images import band_bytes, disc, edges_of, pillow_bytes, result_of, tiff_bytes

ROWS, COLUMNS = np.indices((96, 96))


def noisy(*bands, seed=0):
    scene = ndimage.gaussian_filter(np.dstack(bands).astype(float), (0.8, 0.8, 0))
    return (1000 + 500 * scene + np.random.default_rng(seed).normal(0, 5, scene.shape)).astype(np.uint16)


def regions_between(edges):
    return ndimage.label(~edges)[1]


LAKE = noisy(0 * ROWS, 0 * ROWS, 0 * ROWS, disc(48.3, 47.6, 25))
THREE = noisy(disc(25, 25, 14), 0 * ROWS, disc(25, 70, 14), ~disc(70, 48, 14))


@pytest.mark.parametrize(
    "content",
    [
        band_bytes(LAKE),
        band_bytes(LAKE, photometric="rgb", extrasamples=[0]),
        tiff_bytes(np.moveaxis(LAKE, 2, 0), photometric="minisblack", planarconfig="separate"),
        bytes(imagecodecs.jpeg2k_encode(LAKE, reversible=True, codecformat="j2k")),
    ],
    ids=["bands", "rgb and infrared", "planes", "jpeg2000"],
)
def test_edge_in_the_last_band_alone_is_found(content):
    np.testing.assert_array_equal(edges_of(content), detect(LAKE[..., 3]))
    np.testing.assert_array_equal(edges_of(content, channel=4), detect(LAKE[..., 3]))
    assert not edges_of(content, channel="1-3").any()


@given(st.floats(-1.2, 1.2), st.floats(-1.2, 1.2), st.integers(0, 99))
def test_edge_that_bands_share_is_drawn_once(down, right, seed):
    scene = noisy(
        disc(48, 48, 25), ~disc(48 + down, 48 + right, 25), disc(48 - right, 48 + down, 25), seed=seed
    )
    np.testing.assert_array_equal(edges_of(band_bytes(scene)), detect(scene[..., 0]))


@given(st.floats(0, 6.3), st.floats(15, 32))
def test_crossing_edges_of_two_bands_meet(angle, apart):
    scene = noisy(
        disc(48, 48, 22), disc(48 + apart * np.sin(angle) * 0.8, 48 + apart * np.cos(angle) * 0.8, 18)
    )
    assert regions_between(edges_of(band_bytes(scene))) == 4


def test_another_band_closes_the_gap_in_an_outline():
    faded = disc(48, 48, 25) * np.clip((np.abs(ROWS - 48) - 6) / 10, 0, 1).round(3) ** (COLUMNS > 48)
    whole = detect(noisy(disc(48, 48, 25))[..., 0])
    edges = edges_of(band_bytes(noisy(faded, disc(48.5, 48.5, 25))))
    assert ndimage.binary_fill_holes(edges)[48, 48]
    assert ndimage.distance_transform_edt(~edges)[whole].max() <= 2


@pytest.mark.parametrize("count", [3, 7])
def test_paths_lie_on_each_bands_own_circle(count):
    centres = [(20.3 + 28 * (k // 3), 20.6 + 28 * (k % 3)) for k in range(count)]
    scene = noisy(
        *(disc(*centre, 10, smooth=True) * (-1) ** k * (1 + k % 2) / 2 for k, centre in enumerate(centres))
    )
    paths = json.loads(result_of(band_bytes(scene), format="json"))["paths"]
    assert [path["closed"] for path in paths] == [True] * count
    for path in paths:
        distances = np.hypot(*(np.array(path["points"])[:, None] - centres).T).min(axis=0)
        assert np.abs(distances - 10).max() < 0.3


def test_every_format_has_all_the_bands():
    content = band_bytes(THREE)
    edges = edges_of(content)

    def array(name):
        return np.load(BytesIO(result_of(content, format=name, extension="npy")))

    assert regions_between(edges) == len(np.unique(array("labels"))) == 4
    np.testing.assert_array_equal(array("soft") >= 0.5, edges)
    np.testing.assert_array_equal((array("overlay") == (255, 0, 96)).all(axis=2), edges)
    assert np.isin(array("patterns")[edges], range(1, 9)).mean() > 0.95
    assert result_of(content, format="svg").count(b"<path") == 3


def test_missing_data_in_one_band_hides_nothing_in_another():
    scene = THREE.copy()
    scene[:, 40:, 0] = 0
    edges = edges_of(band_bytes(scene, extratags=[(42113, "s", 0, "0", False)]))
    assert regions_between(edges) == 4


def test_streamed_bands_equal_those_in_memory(monkeypatch):
    content = band_bytes(THREE, tile=(32, 32), compression="zlib")
    expected = edges_of(content), edges_of(content, channel=[4, 3])
    monkeypatch.setattr("bpr_edge.files.reading.SMALL_PAGE_PIXELS", 0)
    np.testing.assert_array_equal([edges_of(content), edges_of(content, channel=[4, 3])], expected)


def test_read_image_warns_of_bands_and_can_be_asked_for_them():
    content = band_bytes(LAKE)
    with pytest.warns(UserWarning, match="first of 4 bands; choose with channel="):
        np.testing.assert_array_equal(read_image(content), LAKE[..., 0])
    with warnings.catch_warnings(action="error"):
        for channel, expected in {4: 3, (4, 1, 2): [3, 0, 1], "2-3": [1, 2], "all": slice(4)}.items():
            np.testing.assert_array_equal(
                read_image(content, channel=channel), LAKE[..., expected], strict=True
            )
    rgb = (LAKE[..., 1:] >> 3).astype(np.uint8)
    np.testing.assert_array_equal(read_image(pillow_bytes(rgb, "PNG"), channel=3), rgb[..., 2])
    with pytest.raises(ImageError, match="image: there is no channel 5; its channels run from 1 to 4"):
        read_image(content, channel=5)


@pytest.mark.parametrize("channel", [0, -1, "", [], "3-2", "red", 1.5, True])
def test_bad_channel_is_refused(channel):
    with pytest.raises(OptionError, match="channel"):
        read_image(band_bytes(LAKE), channel=channel)


def test_command_takes_several_channels_and_a_change_makes_a_result_stale(tmp_path):
    (tmp_path / "a.tif").write_bytes(band_bytes(THREE))
    for flags, count in ("", 4), ("--channel 1 --channel 4", 3), ("--channel 3", 2):
        run = CliRunner().invoke(
            main, ["detect", f"{tmp_path}/a.tif", "-o", f"{tmp_path}/out", *flags.split()]
        )
        assert run.exit_code == 0
        assert regions_between(read_image(tmp_path / "out/a.png") > 0) == count


def test_comparison_gives_every_method_the_bands():
    truth = detect(LAKE[..., 3])
    assert compare(band_bytes(LAKE), truth, radius=2).rows[0].results[0].f > 0.99
    assert compare(band_bytes(LAKE), truth, radius=2, channel=4).rows[0].results[2].f > 0.8


@pytest.mark.parametrize("radius", [3, 25])
@pytest.mark.parametrize("other", [(200, 0, 0), (0, 0, 0)])
@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP"])
def test_white_part_of_a_logo_has_an_outline(kind, other, radius):
    logo = np.zeros((96, 160, 4), np.uint8)
    logo[:, :96][disc(48, 40, radius)], logo[20:76, 90:146] = 255, (*other, 255)
    content = pillow_bytes(logo, kind, lossless=True)
    assert regions_between(edges_of(content)) == 3
    if radius > 3:
        assert regions_between(detect(read_image(content))) == 3


@pytest.mark.parametrize("layout", [{"rowsperstrip": 300}, {"tile": (512, 512)}], ids=str)
def test_memory_is_counted_for_all_that_is_decoded(layout, tmp_path, monkeypatch):
    scene = np.tile(noisy(disc(48, 48, 25)), (2, 2, 200)).astype(np.float32)
    tifffile.imwrite(
        tmp_path / "a.tif",
        scene,
        photometric="minisblack",
        planarconfig="contig",
        compression="zstd",
        **layout,
    )
    Detector().detect(scene[..., 0])
    edges_of(band_bytes(THREE))
    with open_image(tmp_path / "a.tif") as file:
        need = file.memory_needed(0, 16)
    tracemalloc.start()
    try:
        assert detect_files(tmp_path / "a.tif", tmp_path / "a.png").done == 1
        assert tracemalloc.get_traced_memory()[1] < need
    finally:
        tracemalloc.stop()
    with pytest.raises(TooLargeError, match="199 further bands"):
        read_image(tmp_path / "a.tif", max_megapixels=0.1)
    monkeypatch.setattr("bpr_edge.files.limits.memory_bytes", lambda: 70_000_000)
    with pytest.raises(TooLargeError, match="199 further bands"):
        read_image(tmp_path / "a.tif", channel=1)
