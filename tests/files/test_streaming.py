"""Large TIFF pages, read in bands. The thresholds are lowered so that small images take those paths."""

from io import BytesIO

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from bpr_edge import Detector, read_image
from bpr_edge.files import reading
from bpr_edge.files.decoders.tiff import inflater, samples, turned_rows
from bpr_edge.files.page import ImageError
from bpr_edge.files.reading import open_image
from bpr_edge.files.writing import render
from tests.files.images import coloured, shapes, tiff_bytes

LAYOUTS = [{}, {"rowsperstrip": 1}, {"rowsperstrip": 7}, {"tile": (16, 32)}]
CODINGS = [{}, {"compression": "zlib"}, {"compression": "zlib", "predictor": True}, {"compression": "lzw"}]
CODINGS += [{"compression": "lzw", "predictor": True}]


@pytest.fixture(autouse=True, scope="module")
def _everything_is_large():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "SMALL_PAGE_PIXELS", 0)
        patch.setattr(samples, "LARGE_STRIP_BYTES", 200)
        patch.setattr(samples, "_SMALL_LZW_BYTES", 100)
        patch.setattr(inflater, "_BLOCK_BYTES", 150)
        patch.setattr(inflater, "_READ_BYTES", 20)
        patch.setattr(turned_rows, "_BLOCK_BYTES", 700)
        yield


def assert_bands_match(content, expected, bands):
    with open_image(content) as file:
        rows = file.page(0, streamed=True).rows
        assert not isinstance(rows, np.ndarray)
        assert (rows.shape, rows.dtype) == (expected.shape, expected.dtype)
        for top, count in [*bands, (0, len(expected))]:
            np.testing.assert_array_equal(rows[top : top + count], expected[top : top + count], strict=True)


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@given(
    coding=st.sampled_from(CODINGS),
    dtype=st.sampled_from(["?", "u1", "u2", "i2", "f4", "f8"]),
    byteorder=st.sampled_from("<>"),
    planar=st.sampled_from([None, "contig", "separate"]),
    bands=st.lists(st.tuples(st.integers(0, 40), st.integers(1, 30)), max_size=5),
)
def test_any_band_of_any_layout(layout, coding, dtype, byteorder, planar, bands):
    if dtype == "?":
        planar, coding = None, {**coding, "predictor": False}
    pixels = (np.random.default_rng(0).integers(0, 200, (41, 53, 3)[: 3 if planar else 2]) // 50).astype(
        dtype
    )
    stored = np.moveaxis(pixels, 2, 0) if planar == "separate" else pixels
    photometric = "rgb" if planar else "minisblack"
    content = tiff_bytes(
        stored, byteorder=byteorder, planarconfig=planar, photometric=photometric, **layout, **coding
    )
    assert_bands_match(content, pixels * np.uint8(255) if dtype == "?" else pixels, bands)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("pixels", [shapes(), coloured()], ids=["grey", "colour"])
def test_turned_pages_are_streamed_upright(pixels, orientation):
    image = Image.fromarray(pixels)
    image.getexif()[274] = orientation
    content = tiff_bytes(pixels, rowsperstrip=5, extratags=[(274, "H", 1, orientation, False)])
    assert_bands_match(content, np.asarray(ImageOps.exif_transpose(image)), [(0, 9), (7, 20), (25, 100)])


def test_ground_is_chosen_for_the_whole_page_and_not_for_a_band():
    stored = np.zeros((60, 40, 2), np.uint8)
    stored[5], stored[55] = (255, 255), (0, 255)
    expected = np.where(stored[..., 1], stored[..., 0], 128).astype(np.uint8)
    assert_bands_match(tiff_bytes(stored, extrasamples=[2], rowsperstrip=4), expected, [(0, 10)])


def test_damage_met_while_streaming_names_the_file():
    content = bytearray(tiff_bytes(shapes(), compression="zlib", tile=(16, 16)))
    content[-12:] = bytes(12)
    with (
        open_image(content, name="map.tif") as file,
        pytest.raises(ImageError, match=r"^map\.tif: .*damaged"),
    ):
        render(file, Detector())


@pytest.mark.parametrize("layout", [{}, {"rowsperstrip": 16}, {"tile": (64, 64)}], ids=str)
def test_streamed_result_equals_the_one_in_memory(layout):
    """The edge is strong at the top and fades over thousands of rows, so it lives by its links."""
    contrast = np.geomspace(120, 3, 5000)[:, None] * (np.arange(200) >= 100)
    pixels = (60 + contrast + np.random.default_rng(0).normal(0, 2, contrast.shape)).astype(np.uint8)
    content = tiff_bytes(pixels, compression="zlib", **layout)
    with open_image(content) as file:
        streamed = read_image(render(file, Detector()).data) > 0
    np.testing.assert_array_equal(streamed, Detector().detect(tifffile.imread(BytesIO(content))))
    assert streamed[2:1000, 98:102].any(axis=1).all()
