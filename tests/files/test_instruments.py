"""Calibration, stacks and DICOM."""

import json
import subprocess
import sys
from io import BytesIO

import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image
from PIL.TiffImagePlugin import IFDRational
from pydicom import uid

from bpr_edge import detect, detect_files, open_image, read_image
from bpr_edge.files.page import CutOffError, ImageError, TooLargeError
from bpr_edge.files.reading import read_only_page
from tests.files.images import coloured, dicom_bytes, disc, edges_of, pillow_bytes, result_of, shapes

CELL = (500 + 900 * disc(48, 48, 20)).astype(np.uint16)
STACK = np.array([shapes(seed) for seed in range(24)]).reshape(2, 3, 4, 48, 70)
OME = {
    "PhysicalSizeX": 0.5,
    "PhysicalSizeY": 250,
    "PhysicalSizeYUnit": "nm",
    "PhysicalSizeZ": 2.0,
    "TimeIncrement": 7.0,
}
IMAGEJ = {"unit": "um", "spacing": 2.0, "finterval": 7.0}


def imagej(pixels, resolution=(2, 4), **metadata):
    tifffile.imwrite(
        stream := BytesIO(), pixels, imagej=True, resolution=resolution, metadata=IMAGEJ | metadata
    )
    return stream.getvalue()


def ome(*series, **metadata):
    with tifffile.TiffWriter(stream := BytesIO(), ome=True) as writer:
        for number, pixels in enumerate(series, 1):
            own = OME | {"PhysicalSizeX": 0.5 * number} | metadata
            writer.write(pixels, photometric="minisblack", metadata=own)
    return stream.getvalue()


def camera_jpeg():
    exif = Image.Exif()
    exif[34665] = {37386: IFDRational(50)}
    return pillow_bytes(shapes(), "JPEG", dpi=(300, 300), exif=exif)


@pytest.mark.parametrize(
    ("content", "pixel_mm"),
    [
        (imagej(CELL), (5e-4, 2.5e-4)),
        (imagej(CELL, unit="micron"), (5e-4, 2.5e-4)),
        (imagej(CELL, unit="\\u00B5m", yunit="mm"), (5e-4, 0.25)),
        (imagej(CELL, unit="nm", resolution=(50, 50)), (2e-8, 2e-8)),
        (imagej(CELL, unit="inch", resolution=(72, 72)), (25.4 / 72,) * 2),
        (ome(CELL), (5e-4, 2.5e-4)),
        (dicom_bytes(CELL, PixelSpacing=[0.25, 0.5]), (0.5, 0.25)),
        (dicom_bytes(CELL, ImagerPixelSpacing=[0.1, 0.1]), (0.1, 0.1)),
        (pillow_bytes(CELL, "PNG", dpi=(600, 600)), (25.4 / 600,) * 2),
    ],
    ids=range(9),
)
def test_calibration_gives_true_areas_and_lengths(content, pixel_mm):
    table = json.loads(result_of(content, format="regions", extension="json"))
    assert table["pixel_mm"] == pytest.approx(pixel_mm)
    smallest = min(region["area_mm2"] for region in table["regions"])
    assert smallest == pytest.approx(np.pi * 400 * np.prod(pixel_mm), rel=0.03)
    for extension in ("png", "tif", "jpg", "bmp", "webp"):
        assert read_image(result_of(content, extension=extension)).shape[:2] == CELL.shape


@pytest.mark.parametrize(
    "content",
    [
        pillow_bytes(shapes(), "JPEG", dpi=(72, 72)),
        pillow_bytes(shapes(), "PNG", dpi=(96, 96)),
        pillow_bytes(shapes(), "BMP"),
        camera_jpeg(),
        imagej(CELL, unit="pixel"),
        dicom_bytes(CELL, PixelSpacing=[0, 0]),
    ],
    ids=["72", "96", "bmp", "camera", "imagej", "dicom"],
)
def test_nominal_resolution_gives_no_millimetres(content):
    assert read_only_page(content).pixel_mm is None
    assert json.loads(result_of(content, format="json"))["pixel_mm"] is None
    assert b"mm" not in result_of(content, format="regions", extension="csv")
    assert json.loads(result_of(content, format="json", pixel_size=2))["pixel_mm"] == [2, 2]


@pytest.mark.parametrize(
    ("write", "axes"),
    [(imagej, "TZCYX"), (ome, "TZCYX"), (ome, "CTZYX")],
    ids=["imagej", "ome", "ome reordered"],
)
def test_hyperstack_keeps_its_axes_spacing_and_units(write, axes):
    content = write(STACK, axes=axes, Name="Jane Doe", Info="Jane Doe")
    expected = np.array([detect(plane) for plane in STACK.reshape(-1, 48, 70)]).reshape(STACK.shape)
    expected = expected.transpose([axes.index(axis) for axis in "TZCYX"])
    result = result_of(content)
    assert b"Jane" not in result
    with tifffile.TiffFile(BytesIO(result)) as file:
        assert file.series[0].axes == "TZCYX"
        np.testing.assert_array_equal(file.asarray(), expected * 255)
        kept = file.imagej_metadata or tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
        assert (IMAGEJ if write is imagej else OME).items() <= kept.items()
    with open_image(result) as file:
        assert file.page(23).pixel_mm == pytest.approx((5e-4, 2.5e-4))
    with tifffile.TiffFile(BytesIO(result_of(content, channel=2, format="overlay"))) as file:
        assert file.series[0].axes == "TZYXS"
        np.testing.assert_array_equal((file.asarray() == (255, 0, 96)).all(axis=-1), expected[:, :, 1])


def test_channels_of_a_stack_can_be_read_as_bands():
    content = imagej(STACK[0, 0], axes="CYX")
    np.testing.assert_array_equal(read_image(content, channel=3), STACK[0, 0, 2])
    np.testing.assert_array_equal(read_image(content, channel=[4, 1]), np.dstack(STACK[0, 0, [3, 0]]))
    np.testing.assert_array_equal(edges_of(content, channel=3), detect(STACK[0, 0, 2]))
    with pytest.raises(ImageError, match="no channel 5"):
        result_of(content, channel=5)


def test_each_image_of_an_ome_file_keeps_its_own_calibration():
    result = result_of(ome(STACK[0, 0], np.stack([CELL] * 2), axes="ZYX"))
    with tifffile.TiffFile(BytesIO(result)) as file:
        assert [series.shape for series in file.series] == [(4, 48, 70), (2, 96, 96)]
    with open_image(result) as file:
        assert [page.pixel_mm[0] for page in file] == pytest.approx([5e-4] * 4 + [1e-3] * 2)


def test_dicom_is_rescaled_and_its_padding_is_missing():
    stored = np.where(disc(48, 48, 44), CELL, -2000).astype(np.int16)
    content = dicom_bytes(stored, RescaleSlope=0.5, RescaleIntercept=-1024, padding=-2000)
    np.testing.assert_array_equal(read_image(content), np.where(stored < 0, np.nan, stored / 2 - 1024))
    edges = edges_of(content)
    assert edges.sum() > 100
    assert not (edges & ~disc(48, 48, 23)).any()


@pytest.mark.parametrize("dtype", ["u2", "i2"])
@pytest.mark.parametrize("rescale", [{}, {"RescaleSlope": 2, "RescaleIntercept": -5}], ids=str)
def test_monochrome1_is_turned_over(dtype, rescale):
    pixels = read_image(dicom_bytes(CELL.astype(dtype), model="MONOCHROME1", **rescale)).astype(float)
    assert pixels[0, 0] - pixels[48, 48] == 900 * rescale.get("RescaleSlope", 1)


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.ExplicitVRLittleEndian, None),
        (uid.ImplicitVRLittleEndian, None),
        (uid.DeflatedExplicitVRLittleEndian, None),
        (uid.JPEG2000Lossless, lambda frame: imagecodecs.jpeg2k_encode(frame, codecformat="j2k")),
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (uid.JPEGLosslessSV1, lambda frame: imagecodecs.jpeg8_encode(frame, lossless=True, bitspersample=16)),
    ],
    ids=["explicit", "implicit", "deflated", "jpeg2000", "jpeg-ls", "lossless jpeg"],
)
def test_dicom_frames_are_pages_in_any_order(syntax, encode):
    frames = STACK[0, 0] * np.uint16(200)
    content = dicom_bytes(frames, syntax=syntax, encode=encode)
    with open_image(content) as file:
        for index in (0, 1, 3, 2, 3, 0):
            np.testing.assert_array_equal(file.page(index).pixels, frames[index], strict=True)
    for length in (140, 400, len(content) // 2 + 200, len(content) - 20):
        with pytest.raises(CutOffError):
            read_image(content[:length], 0)
    with pytest.raises(TooLargeError):
        read_image(content, 0, max_megapixels=0.001)


def test_compressed_frame_cannot_be_larger_than_its_header_says():
    large = bytes(imagecodecs.jpegls_encode(np.zeros((500, 500), np.uint16)))
    with pytest.raises(ImageError, match="damaged"):
        read_image(dicom_bytes(CELL, syntax=uid.JPEGLSLossless, encode=lambda _: large))


def test_endless_dicom_header_is_refused(monkeypatch):
    monkeypatch.setattr("bpr_edge.files.decoders.dicom.decoder.MAX_PIECES", 1000)
    undefined = b"\xff" * 4
    sequence = b"\x08\0\x40\x11SQ\0\0" + undefined + b"\xfe\xff\0\xe0\0\0\0\0" * 2000
    content = dicom_bytes(CELL)
    with pytest.raises(TooLargeError, match="pieces of header"):
        read_image(content[: content.index(b"\x28\0\x02\0")] + sequence)


def test_dicom_in_colour():
    np.testing.assert_array_equal(read_image(dicom_bytes(coloured(), model="RGB")), coloured())
    jpeg = pillow_bytes(coloured(), "JPEG")
    content = dicom_bytes(
        coloured(), model="YBR_FULL_422", syntax=uid.JPEGBaseline8Bit, encode=lambda _: jpeg
    )
    assert np.abs(read_image(content).astype(int) - read_image(jpeg)).max() <= 2


def test_each_frame_of_an_enhanced_file_has_its_own_rescale():
    def group(name, **tags):
        outer, inner = pydicom.Dataset(), pydicom.Dataset()
        inner.update(tags)
        setattr(outer, name, [inner])
        return outer

    content = dicom_bytes(
        np.stack([CELL] * 2),
        SharedFunctionalGroupsSequence=[group("PixelMeasuresSequence", PixelSpacing=[2, 3])],
        PerFrameFunctionalGroupsSequence=[
            group("PixelValueTransformationSequence", RescaleSlope=n) for n in (1, 3)
        ],
    )
    with open_image(content) as file:
        assert [(page.pixels[0, 0], page.pixel_mm) for page in file] == [(500, (3, 2)), (1500, (3, 2))]


def test_dicom_that_poses_as_a_tiff_or_has_no_preamble():
    content = dicom_bytes(CELL)
    for other in (b"II*\0" + content[4:], content[132:]):
        np.testing.assert_array_equal(read_image(other), CELL)


def test_no_patient_tag_reaches_an_output(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/IM0001").write_bytes(dicom_bytes(CELL, PatientName="Doe^Jane", PatientID="Jane-4711"))
    for name in ("png", "tif", "jpg", "webp", "svg", "dxf", "json", "csv", "overlay"):
        assert detect_files(tmp_path / "in", tmp_path / "out", format=name).done == 1
    assert not any(b"Jane" in path.read_bytes() for path in (tmp_path / "out").iterdir())


def test_dicom_without_its_extra_says_what_to_install():
    script = "import sys, bpr_edge; sys.modules['pydicom'] = None; bpr_edge.read_image(sys.stdin.buffer)"
    run = subprocess.run([sys.executable, "-c", script], input=dicom_bytes(shapes()), capture_output=True)
    assert run.stderr.endswith(b"pip install pydicom\n")
