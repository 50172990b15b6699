"""Every file of the public format collection, against what a viewer shows."""

import json

import numpy as np
import pytest

from benchmarks.datasets import DATA
from bpr_edge import read_image
from bpr_edge.files.page import CutOffError, ImageError
from bpr_edge.files.reading import open_image

LISTING = DATA / "formats" / "expected.json"
EXPECTED = json.loads(LISTING.read_text()) if LISTING.exists() else {"absent": {}}
REFUSED = {"generated/grey_12bit.jpg": "12-bit JPEG"}


def thumbnail(pixels):
    """The 8 x 8 area means of the grey image, from 0 to 255."""
    levels = pixels.astype(np.float32)
    if pixels.dtype.kind == "u":
        levels *= 255 / np.iinfo(pixels.dtype).max
    else:
        levels = (levels - np.nanmin(levels)) * 255 / (np.nanmax(levels) - np.nanmin(levels))
    grey = levels @ np.float32([0.299, 0.587, 0.114]) if pixels.ndim == 3 else levels
    down, across = (np.eye(8).repeat(size, axis=1).reshape(8, size, 8).sum(axis=2) for size in grey.shape)
    return (down @ np.nan_to_num(grey) @ across.T) / (down @ np.isfinite(grey) @ across.T)


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - REFUSED.keys()))
def test_file_is_read_as_a_viewer_shows_it(data, name, capfd):
    expected = EXPECTED[name]
    with open_image(data / "formats" / name) as file:
        pages = [page.pixels for page in file]
        assert [page.shape[:2] for page in pages] == file.sizes
    assert len(pages) == expected["pages"]
    assert pages[0].shape[:2] == (expected["height"], expected["width"])
    assert all(
        page.shape[2:] in ((), (3,)) and page.flags.writeable and page.dtype.isnative for page in pages
    )
    if "thumb" in expected:
        assert np.abs(thumbnail(pages[0]) - expected["thumb"]).max() <= 4
    if "rough_thumb" in expected:
        assert np.corrcoef(thumbnail(pages[0]).ravel(), np.ravel(expected["rough_thumb"]))[0, 1] >= 0.9
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", sorted(REFUSED))
def test_exotic_file_is_refused_with_its_cause(data, name):
    assert EXPECTED[name]["must"] == "read-or-refuse"
    with pytest.raises(ImageError, match=f"{name}: .*{REFUSED[name]}"):
        read_image(data / "formats" / name)


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - REFUSED.keys()))
def test_cut_off_file_is_an_error(data, name):
    content = (data / "formats" / name).read_bytes()
    for share in (0.3, 0.6, 0.9):
        try:
            with open_image(content[: int(share * len(content))], name="cut") as file:
                pages = [page.pixels for page in file]
        except ImageError as error:
            assert str(error).startswith("cut: ")
            assert isinstance(error, CutOffError) or len(content) < 300, error
        else:  # Only metadata was lost.
            with open_image(content) as file:
                assert all(np.array_equal(a, b.pixels) for a, b in zip(pages, file, strict=True))


@pytest.mark.parametrize(
    "name",
    [
        "png/basn2c16.png",
        "png/basn4a16.png",
        "png/basi6a16.png",
        "heic/RGB_10__29x100.heif",
        "generated/grey_16bit.jp2",
        "generated/maxval_1023.pgm",
        "tiff/tiff_16bit_RGBa.tiff",
        "tiff/shapes_lzw_12bps.tif",
    ],
)
def test_depth_is_kept(data, name):
    assert read_image(data / "formats" / name).dtype == np.uint16


def test_declared_nodata_is_nan(data):
    declared = read_image(data / "formats/generated/float_nodata_9999.tif")
    assert np.isnan(declared[-1, -1])
    np.testing.assert_array_equal(declared, read_image(data / "formats/generated/float_nan_corner.tif"))


def test_white_lines_show_like_black_ink(data):
    white = read_image(data / "formats/generated/white_lines_on_transparent.png")
    assert np.median(white) == 0
    assert white.max() == 255


def test_garbled_label_in_heic_is_an_error(data):
    content = (data / "formats/generated/rotated_like_a_phone.HEIC").read_bytes()
    with pytest.raises(ImageError, match="HEIC file is damaged"):
        read_image(content.replace(b"Exif", b"\xffxif", 1))
