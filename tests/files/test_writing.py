"""Results are opened with other libraries than the ones that wrote them."""

from io import BytesIO
from typing import get_args

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageSequence

from bpr_edge import Detector, options
from bpr_edge.files.drawing import OVERLAY_COLOUR, PATTERN_COLOURS
from bpr_edge.files.formats import FILE_TYPES, FORMATS, settle
from bpr_edge.files.page import ImageError
from bpr_edge.files.reading import open_image, read_only_page
from bpr_edge.files.stamp import is_stamped
from bpr_edge.files.writing import render
from bpr_edge.options import OptionError, OutputOptions
from tests.files.images import UTM_TAGS, coloured, pillow_bytes, shapes, tiff_bytes

IMAGE = coloured()
PNG = pillow_bytes(IMAGE, "PNG", dpi=(300, 200))


def rendered(content=PNG, **asked):
    with open_image(content) as file:
        return render(file, Detector(), OutputOptions(**asked))


def opened(data):
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    return pixels[..., ::-1] if pixels.ndim == 3 else pixels


def test_options_name_every_row_of_the_tables():
    assert set(get_args(options.FormatName)) == set(FORMATS)
    assert set(get_args(options.Extension)) == set(FILE_TYPES)


@pytest.mark.parametrize("extension", ["png", "tif", "bmp", "webp"])
def test_each_format_shows_what_the_detector_found(extension):
    def drawn(name):
        return np.atleast_3d(opened(rendered(format=name, extension=extension).data))

    edges = Detector().detect(IMAGE)[..., None]
    assert 50 < edges.sum() < 400
    assert (drawn("binary") == 255 * edges).all()
    assert (drawn("inverted") == 255 * ~edges).all()
    assert np.abs(drawn("soft") / 255 - Detector().strength(IMAGE)[..., None]).max() <= 0.501 / 255
    assert ((drawn("soft") >= 128) == edges).all()
    np.testing.assert_array_equal(drawn("controlnet"), np.dstack([255 * edges] * 3))
    np.testing.assert_array_equal(drawn("overlay"), np.where(edges, OVERLAY_COLOUR, IMAGE))
    np.testing.assert_array_equal(drawn("patterns"), np.array(PATTERN_COLOURS)[Detector().patterns(IMAGE)])


@pytest.mark.parametrize("extension", ["png", "tif"])
def test_sixteen_bit_soft_map(extension):
    soft = opened(rendered(format="soft16", extension=extension).data)
    assert soft.dtype == np.uint16
    np.testing.assert_allclose(soft / 65535, Detector().strength(IMAGE), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "method"), [(None, "detect"), ("soft", "strength"), ("patterns", "patterns")]
)
def test_npy_holds_the_detectors_own_array(name, method):
    array = np.load(BytesIO(rendered(format=name, extension="npy").data))
    np.testing.assert_array_equal(array, getattr(Detector(), method)(IMAGE), strict=True)


def test_jpeg_is_close_and_properly_ended():
    data = rendered(format="jpg").data
    np.testing.assert_array_equal(opened(data) > 127, Detector().detect(IMAGE))
    assert data.endswith(b"\xff\xd9")


@given(height=st.integers(1, 20), width=st.integers(1, 20), extension=st.sampled_from(["png", "tif"]))
def test_any_small_size_survives(height, width, extension):
    image = shapes()[:height, :width]
    result = Image.open(BytesIO(rendered(pillow_bytes(image, "PNG"), extension=extension).data))
    np.testing.assert_array_equal(result, Detector().detect(image))


@pytest.mark.parametrize("extension", ["png", "tif"])
def test_image_of_many_bands(extension):
    image = coloured(0, 900, 700)
    result = rendered(tiff_bytes(image), format="overlay", extension=extension).data
    expected = np.where(Detector().detect(image)[..., None], OVERLAY_COLOUR, image)
    np.testing.assert_array_equal(opened(result), expected)


def test_overlay_stretches_deep_data_and_blacks_out_gaps():
    image = 1000 + shapes().astype(np.float32) / 10
    image[-3:] = np.nan
    result = opened(rendered(tiff_bytes(image), format="overlay").data)
    assert result[[0, 18, -1], [0, 17, 0]].tolist() == [[0] * 3, [255] * 3, [0] * 3]


@pytest.mark.parametrize("extension", ["png", "tif", "jpg", "bmp", "webp"])
def test_resolution_carries_over_and_the_camera_does_not(extension):
    exif = Image.Exif()
    exif[271] = "SecretCam"
    exif.get_ifd(0x8825)[18] = "SecretPlace"
    photo = pillow_bytes(IMAGE, "JPEG", dpi=(300, 200), exif=exif, xmp=b"SecretXmp", comment=b"Secret")
    result = rendered(photo, format="overlay", extension=extension)
    assert read_only_page(result.data).dpi == pytest.approx((300, 200), abs=0.02)
    assert Image.open(BytesIO(result.data)).get_format_mimetype() == result.media_type
    assert b"Secret" not in result.data
    assert read_only_page(rendered(tiff_bytes(IMAGE), extension=extension).data).dpi is None


@pytest.mark.parametrize("byteorder", "<>")
def test_geotiff_stays_on_the_map_by_default(byteorder):
    source = tiff_bytes(shapes(), extratags=UTM_TAGS, byteorder=byteorder)
    result = rendered(source)
    before, after = (tifffile.TiffFile(BytesIO(data)).geotiff_metadata for data in (source, result.data))
    assert after == before
    assert after["ProjectedCSTypeGeoKey"] == 32633


def test_many_pages_go_to_one_tiff_or_are_refused():
    pages = [shapes(0), coloured(1, 30, 40), shapes(2)]
    frames = ImageSequence.Iterator(Image.open(BytesIO(rendered(tiff_bytes(*pages)).data)))
    for frame, page in zip(frames, pages, strict=True):
        np.testing.assert_array_equal(frame, Detector().detect(page))
    with pytest.raises(ImageError, match=r"3 pages.*ask for tif"):
        rendered(tiff_bytes(*pages), extension="png")


@pytest.mark.parametrize("extension", ["png", "tif", "jpg", "bmp", "webp"])
def test_stamp_knows_a_result_until_it_is_edited(extension):
    data = rendered(extension=extension).data
    assert is_stamped(BytesIO(data))
    assert not is_stamped(BytesIO(data[:40] + bytes([data[40] ^ 1]) + data[41:]))
    assert not is_stamped(BytesIO(PNG))
    Image.open(BytesIO(data)).verify()


def test_contradictory_or_impossible_output_is_refused():
    with pytest.raises(OptionError, match=r"both \.png and \.tif"):
        settle(OutputOptions(format="tif"), "png")
    with pytest.raises(OptionError, match=r"soft16 cannot be written as \.jpg"):
        settle(OutputOptions(format="soft16"), "jpg")
    assert settle(OutputOptions(format="tiff"), "tif").extension == "tif"
    with pytest.raises(ValueError, match=r"^image: WEBP holds no more than 16,383"):
        rendered(tiff_bytes(np.zeros((1, 17000), np.uint8)), extension="webp")
