"""Missing data is NaN and has no edge, and samples mean what their specification says."""

import struct
from io import BytesIO

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from bpr_edge import read_image
from bpr_edge.files.viewing.display import for_display
from tests.files.images import UTM_TAGS, band_bytes, coloured, disc, edges_of, shapes, tiff_bytes

KNOWN = np.indices((96, 96)).sum(axis=0) > 50
FIELD = np.where(KNOWN, 120 + 60 * disc(60, 60, 20), 0).astype(np.uint8)
GDAL_FILES = """dem_mask.tif dem_nan_lerc.tif sparse_fmax.tif rgbn8.jp2 two16.jp2 g4.jp2 rgba1.jp2 five.jp2
ycc.jp2 rgb_jpeg_band.tif rgba_lerc.tif"""


def with_mask(**settings):
    with tifffile.TiffWriter(stream := BytesIO()) as writer:
        writer.write(FIELD, metadata=None, **settings)
        writer.write(FIELD[::2, ::2], subfiletype=1, metadata=None)
        writer.write(KNOWN, subfiletype=4, photometric="mask", metadata=None, **settings)
        writer.write(KNOWN[::2, ::2], subfiletype=5, photometric="mask", metadata=None)
    return stream.getvalue()


def lerc(samples, shape, **settings):
    segment = imagecodecs.lerc_encode(samples, masks=KNOWN)
    settings |= {"shape": shape, "dtype": samples.dtype, "compression": "lerc", "rowsperstrip": 96}
    return tiff_bytes(iter([segment]), extratags=UTM_TAGS, **settings)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    "content",
    [
        with_mask(),
        with_mask(tile=(32, 32), compression="zlib"),
        band_bytes(np.dstack([FIELD, KNOWN * np.uint8(255)]), extrasamples=[2], extratags=UTM_TAGS),
        lerc(FIELD.astype(np.float32), (96, 96)),
        lerc(np.dstack([FIELD] * 3), (96, 96, 4), photometric="rgb", extrasamples=[2]),
    ],
    ids=["mask", "tiled mask", "alpha of a map", "lerc", "lerc alpha"],
)
def test_border_of_missing_data_is_no_edge(content, streamed, monkeypatch):
    if streamed:
        monkeypatch.setattr("bpr_edge.files.reading.SMALL_PAGE_PIXELS", 0)
    np.testing.assert_array_equal(np.atleast_3d(read_image(content))[..., 0], np.where(KNOWN, FIELD, np.nan))
    edges = edges_of(content)
    assert edges.sum() > 100
    assert not (edges & ~disc(60, 60, 23)).any()


@pytest.mark.parametrize(
    "settings",
    [
        {"dtype": "f4", "extratags": [(42113, "s", 0, "-3.4028234663852886e+38", False)]},
        {"dtype": "f4", "extratags": [(42113, "s", 0, "nan", False)]},
        {"dtype": "u1", "description": "Aperio Image Library v12"},
    ],
    ids=["largest float", "nan", "slide"],
)
def test_tile_that_was_left_out_is_missing(settings):
    tiles = iter([np.ones((16, 16), settings["dtype"]), None])
    pixels = read_image(tiff_bytes(tiles, shape=(16, 32), tile=(16, 16), **settings))
    assert np.isnan(pixels).all(axis=0).tolist() == [False] * 16 + [True] * 16


@pytest.mark.parametrize("name", GDAL_FILES.split())
def test_file_is_read_as_gdal_reads_it(data, name):
    expected = np.load(data / "faults/gdal" / f"{name}.npz")
    pixels = np.atleast_3d(read_image(data / "faults/gdal" / name, channel="all"))
    bands = np.moveaxis(expected["data"], 0, 2)[..., : 3 if name.startswith("rgba") else None]
    bands = bands * (17 if name == "g4.jp2" else 1)
    np.testing.assert_array_equal(pixels, np.where(expected["mask"][..., None], bands, np.nan))


def test_jpeg_in_separate_planes():
    planes = np.moveaxis(coloured(), 2, 0)
    strips = (bytes(imagecodecs.jpeg8_encode(np.ascontiguousarray(plane), level=100)) for plane in planes)
    settings = {"photometric": "rgb", "planarconfig": "separate", "compression": "jpeg", "rowsperstrip": 48}
    content = tiff_bytes(strips, shape=planes.shape, dtype="u1", **settings)
    assert np.abs(read_image(content).astype(int) - coloured()).max() <= 2


@pytest.mark.parametrize("bits", [1, 4, 7])
def test_shallow_jpeg2000_reaches_full_scale(bits):
    stored = (shapes() > 100) * np.uint8(2**bits - 1)
    content = imagecodecs.jpeg2k_encode(stored, bitspersample=bits, reversible=True)
    np.testing.assert_array_equal(read_image(bytes(content)), (stored > 0) * 255)


@pytest.mark.parametrize("mode", ["LA", "RGBA"])
def test_declared_alpha_of_jpeg2000_is_transparency(mode):
    stored = np.dstack([0 * shapes()] * (len(mode) - 1) + [shapes()])
    Image.fromarray(stored).save(stream := BytesIO(), "JPEG2000")
    np.testing.assert_array_equal(np.atleast_3d(read_image(stream))[..., 0], 255 - shapes())


def test_ycbcr_obeys_its_reference_black_and_white():
    # Black, white and red, as video codes them.
    stored = np.array([[[16, 128, 128], [235, 128, 128], [81, 90, 240]]], np.uint8)
    content = tiff_bytes(stored, photometric="ycbcr", subsampling=(1, 1))
    full, video = ([0, 255, 128, 255, 128, 255], [16, 235, 128, 240, 128, 240])
    tags = (b"".join(struct.pack("<II", code, 1) for code in codes) for codes in (full, video))
    assert read_image(content)[0, :2].tolist() == [[16] * 3, [235] * 3]
    shown = read_image(content.replace(*tags)).astype(int)
    assert np.abs(shown - [[0, 0, 0], [255, 255, 255], [255, 0, 0]]).max() <= 2


def test_deep_heic_is_stretched_and_not_shifted(data):
    import pi_heif

    path = data / "formats/heic/RGB_10__29x100.heif"
    stored = pi_heif.open_heif(path, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    np.testing.assert_array_equal(read_image(path), np.rint(np.asarray(stored) * (65535 / 1023)))


@pytest.mark.parametrize("masks", [(0x7C00, 0x3E0, 0x1F, 0x8000), (0xF00, 0xF0, 0xF, 0xF000)], ids=str)
def test_sixteen_bit_bmp_has_alpha(masks):
    red, green, _, alpha = masks
    rows = struct.pack("<4H", red | alpha, green, green | alpha, alpha)
    header = struct.pack("<2s8xIIiiHHI20x4I", b"BM", 70, 56, 2, -2, 1, 16, 3, *masks)
    assert read_image(header + rows).tolist() == [[[255, 0, 0], [255] * 3], [[0, 255, 0], [0] * 3]]


def spoilt(fault):
    scene = 1000.0 + shapes(0, 96, 140) + np.random.default_rng(0).normal(0, 2, (96, 140))
    clean = np.ones(scene.shape, bool)
    for where, value in fault:
        scene[where], clean[where] = value, False
    return scene.astype(np.float32), clean


@pytest.mark.parametrize(
    "fault",
    [
        [(np.s_[5, 5], 65535)],
        [(np.s_[5, 5:9], [9000, 20000, 40000, 65535]), (np.s_[7, 7], 0)],
        [(np.s_[:, 100:], -9999)],
        [(np.s_[:, 30:], -3.4028235e38)],
        [(np.s_[80:], -9999), (np.s_[:3], 65535), (np.s_[50, 5], 1e9), (np.s_[51, 5], np.inf)],
    ],
    ids=["hot pixel", "several", "fill value", "mostly filled", "all of them"],
)
def test_outliers_do_not_set_the_range_that_is_shown(fault):
    scene, clean = spoilt(fault)
    shown = for_display(scene)[clean]
    assert np.ptp(shown) >= 190
    assert np.corrcoef(shown, scene[clean])[0, 1] > 0.999


@pytest.mark.parametrize(
    "scene", [spoilt([])[0], shapes() * np.uint16(9), np.eye(400) * 7, np.eye(9) - 1e308]
)
def test_ordinary_data_is_stretched_from_end_to_end(scene):
    span = np.ptp(scene.astype(float)) or 1
    assert np.abs(for_display(scene) - (scene.astype(float) - scene.min()) / span * 255).max() <= 0.501
