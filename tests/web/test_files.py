"""Scientists' files in the service."""

import json

import numpy as np
import pytest

from bpr_edge import Detector, detect, read_image
from bpr_edge.web.app import create_app
from tests.files.images import UTM_TAGS, band_bytes, coloured, dicom_bytes, shapes, tiff_bytes, video
from tests.files.pdfs import Document
from tests.files.test_bands import LAKE
from tests.web.clients import SAMPLES, pixels_of, post, refusal

SCENE = band_bytes(LAKE, extratags=UTM_TAGS)


def test_edge_in_any_band_counts_unless_channels_are_chosen(client):
    lake = detect(LAKE[..., 3])
    np.testing.assert_array_equal(pixels_of(post(client, "/detect", file=SCENE).data), lake)
    assert not pixels_of(post(client, "/detect", file=SCENE, channel="1,2").data).any()
    assert "no channel 5" in refusal(post(client, "/detect", file=SCENE, channel=5), 422)
    row, column = np.argwhere(lake)[0]
    assert post(client, "/explain", file=SCENE, row=row, column=column).json["is_edge"]
    preview = post(client, "/preview", file=SCENE, channel=4)
    assert pixels_of(preview.data)[48, 48] > 200
    assert post(client, "/preview", file=SCENE).headers["X-Bands"] == "4"
    reply = post(client, "/detect", file=SCENE, format="geojson")
    assert (reply.mimetype, len(json.loads(reply.data)["features"])) == ("application/geo+json", 1)


def test_dicom_is_read(client):
    reply = post(client, "/detect", file=dicom_bytes(shapes()))
    np.testing.assert_array_equal(pixels_of(reply.data), detect(shapes()))


def test_video_is_left_to_the_command(client, tmp_path):
    clip = video(tmp_path / "clip.avi", [coloured()] * 2).read_bytes()
    assert "bpr-edge detect" in refusal(post(client, "/detect", file=clip), 415)
    assert "no video" in refusal(post(client, "/detect", file=SCENE, format="mp4"), 400)


@pytest.mark.parametrize("fault", [65535, -9999])
def test_preview_shows_an_image_with_a_hot_pixel_or_a_fill_value(client, fault):
    scene = shapes().astype(np.float32)
    scene[:1, : 1 if fault > 0 else None] = fault
    assert np.ptp(pixels_of(post(client, "/preview", file=tiff_bytes(scene)).data)[1:]) > 200


def test_bands_count_against_the_limits():
    many = band_bytes(np.zeros((500, 500, 200), np.uint16), compression="zlib", rowsperstrip=500)
    client = create_app(max_memory=200, max_megapixels=10).test_client()
    assert "channel=" in refusal(post(client, "/detect", file=many), 413)
    for path in ("/detect", "/preview"):
        assert "--max-memory" in refusal(post(client, path, file=many, channel=1), 413)


def test_a_pdf_comes_back_as_clean_pages(client):
    page = read_image(SAMPLES / "stained-scan.jpg")[:200, :300]
    content, ink = Document().scan(page).scan(page).bytes(), Detector("scan").ink(page)
    whole, one = (client.post(f"/detect?format=ink{more}", data=content) for more in ("", "&page=1"))
    assert (whole.mimetype, one.mimetype) == ("application/pdf", "image/png")
    assert np.array_equal(read_image(whole.data, 1) == 0, ink)
    assert np.array_equal(read_image(one.data) == 0, ink)
    assert client.post("/detect?format=ink&model=basic", data=content).status_code == 400
