"""Bad requests get JSON, a fitting status and the cause."""

import gc
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bpr_edge
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.model_file import MAX_MODEL_BYTES, model_bytes, to_arrays
from bpr_edge.web.app import create_app
from bpr_edge.web.endpoints import ENDPOINTS
from tests.files.images import coloured, pillow_bytes, shapes, tiff_bytes
from tests.web.clients import declaring, post, refusal

IMAGE = pillow_bytes(shapes(), "PNG")
FILES = [
    IMAGE,
    pillow_bytes(coloured(), "JPEG"),
    tiff_bytes(shapes(), shapes(1)),
    pillow_bytes(shapes(), "GIF"),
]
OPTIONS = sorted(
    {name for each in ENDPOINTS.values() for group in each.groups for name in group.model_fields}
)
PATHS = [path.replace("/explain", "/explain?row=1&column=1") for path in ENDPOINTS]
BASIC = bpr_edge.Detector().model


def npz(**arrays):
    np.savez_compressed(stream := io.BytesIO(), **arrays)
    return stream.getvalue()


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(
    ("data", "status", "cause"),
    [
        (b"", 400, "empty"),
        (b"just some words", 415, "not an image"),
        (b"url=http://example.invalid/a.png", 415, "not an image"),
        (IMAGE[:-40], 422, "ends early"),
        (FILES[1][:-200], 422, "ends early"),
    ],
    ids=["empty", "text", "address", "cut PNG", "cut JPEG"],
)
def test_bad_files(client, path, data, status, cause):
    assert cause in refusal(post(client, path, file=data), status)
    assert cause in refusal(client.post(path, data=data), status)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("sensitivty=0.5", "did you mean 'sensitivity'"),
        ("Scale=2", "did you mean 'scale'"),
        ("threads=64", "unknown option 'threads'"),
        ("max_megapixels=999", "unknown option"),
        ("url=http://example.invalid/a.png", "unknown option 'url'"),
        ("sensitivity=nan", "sensitivity"),
        ("sensitivity=", "sensitivity"),
        ("sensitivity=7", "sensitivity"),
        ("scale=inf", "scale"),
        ("scale=1e9", "scale"),
        ("scale=-1", "scale"),
        ("page=-1", "page"),
        ("scale=1&scale=2", "given twice"),
        ("format=gif", "format"),
        ("format=soft16&extension=jpg", "cannot be written"),
        ("model=nonesuch", "basic"),
    ],
)
def test_bad_options(client, query, cause):
    assert cause in refusal(client.post(f"/detect?{query}", data=IMAGE), 400)


def test_bad_forms(client):
    assert "did you mean 'file'" in refusal(post(client, "/detect", files=IMAGE), 400)
    assert "no image" in refusal(post(client, "/detect", scale=2), 400)
    assert "file=@" in refusal(post(client, "/detect", file="scan.png"), 400)
    assert "file=@" in refusal(post(client, "/detect", file="x" * 600_000), 400)
    assert "given twice" in refusal(post(client, "/detect?scale=1", file=IMAGE, scale=2), 400)
    two = {"file": [(io.BytesIO(IMAGE), "a.png"), (io.BytesIO(IMAGE), "b.png")]}
    assert "given twice" in refusal(client.post("/detect", data=two), 400)
    cut = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n' + IMAGE
    for content_type in "multipart/form-data; boundary=b", "multipart/form-data":
        assert "cut off" in refusal(client.post("/detect", data=cut, content_type=content_type), 400)


def test_wrong_addresses(client):
    refusal(client.get("/nothing"), 404)
    refusal(client.get("/samples/draw.py"), 404)
    refusal(client.get("/docs/../../__init__.py"), 404)
    refusal(reply := client.get("/detect"), 405)
    assert "POST" in reply.headers["Allow"]


@pytest.mark.parametrize("field", ["file", "keep"])
def test_pixels_are_counted_from_the_header(client, field):
    huge = declaring(20_000)
    assert "400 megapixels" in refusal(post(client, "/teach", **{"file": IMAGE, field: huge}), 413)


def test_a_thin_image_counts_for_the_work_that_it_makes(client):
    def strip(length):
        return post(client, "/detect", file=tiff_bytes(np.zeros((1, length), np.uint8), compression="zlib"))

    assert strip(100_000).status_code == 200
    assert "thick" in refusal(strip(2_000_000), 413)


def test_limits_can_be_set():
    client = create_app(max_megapixels=0.005, max_megabytes=0.01).test_client()
    assert client.post("/detect", data=IMAGE.ljust(10_000, b"\0")).status_code == 200
    assert "0.01 MB" in refusal(client.post("/detect", data=IMAGE.ljust(10_001, b"\0")), 413)
    assert "2 pages" in refusal(client.post("/detect", data=FILES[2]), 413)


@pytest.mark.parametrize("content_type", ["image/png", "multipart/form-data; boundary=b"])
def test_a_body_of_unknown_length_is_never_cut_short(content_type):
    """Gunicorn hands chunked bodies to the app in this way."""
    client = create_app(max_megabytes=0.01).test_client()

    def send(size):
        body = IMAGE.ljust(size, b"\0")
        if "multipart" in content_type:
            body = (
                b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n%b\r\n--b--' % body
            )
        unknown = {"wsgi.input_terminated": True, "HTTP_TRANSFER_ENCODING": "chunked"}
        return client.post("/detect", data=body, content_type=content_type, environ_overrides=unknown)

    assert send(9000).status_code == 200
    assert "0.01 MB" in refusal(send(11_000), 413)


def test_a_model_is_never_a_path(client, tmp_path):
    BASIC.save(path := tmp_path / "mine.npz")
    real, missing = (
        refusal(post(client, "/detect", file=IMAGE, model=name), 400)
        for name in (path, tmp_path / "none.npz")
    )
    assert real.replace("mine", "none") == missing


@pytest.mark.parametrize(
    "model",
    [
        lambda: b"",
        lambda: IMAGE,
        lambda: model_bytes(BASIC)[:-30],
        lambda: npz(**to_arrays(BASIC) | {"cover.radii": np.array([{}], object)}),
        lambda: npz(**to_arrays(BASIC) | {"cover.radii": BASIC.cover.radii * np.nan}),
        lambda: npz(**to_arrays(BASIC) | {"cover.radii": BASIC.cover.radii[1:]}),
        lambda: npz(**to_arrays(BASIC), padding=np.zeros(MAX_MODEL_BYTES, np.uint8)),
    ],
    ids=["empty", "image", "cut", "pickle", "NaN", "short", "huge"],
)
def test_bad_models(client, model):
    assert "model.bin: not a usable" in refusal(post(client, "/detect", file=IMAGE, model=model()), 422)


def test_an_uploaded_model_is_not_kept(client):
    marked = Model(BASIC.cover, BASIC.network, BASIC.front_end, "only for this request")
    data, description = model_bytes(marked), marked.description
    del marked
    assert post(client, "/detect", file=IMAGE, model=data).status_code == 200
    gc.collect()
    assert not [each for each in gc.get_objects() if type(each) is Model and each.description == description]


def test_a_fault_of_ours_tells_the_client_nothing(client, monkeypatch, caplog):
    def fail(*_):
        raise RuntimeError("a private detail")

    monkeypatch.setattr(bpr_edge.Detector, "detect_rows", fail)
    assert "private" not in refusal(client.post("/detect", data=IMAGE), 500)
    assert "a private detail" in caplog.text


@given(st.sampled_from(PATHS), st.sampled_from(FILES), st.integers(0, 400), st.binary(max_size=6))
def test_no_damage_is_a_server_error(client, path, data, at, damage):
    reply = client.post(path, data=data[:at] + damage + data[at + len(damage) :])
    assert reply.status_code == 200 or (reply.status_code < 500 and reply.json["error"])


@pytest.mark.parametrize("value", ["0", "1", "1e-300", "64", "1e6", "1e308", "9" * 5000, "\0", "é"])
def test_no_value_is_a_server_error(client, value):
    for path, more in ("/detect", {"extension": "svg"}), ("/compare", {"format": "json"}):
        for name in OPTIONS:
            assert post(client, path, file=IMAGE, **more | {name: value}).status_code < 500, (path, name)


def test_one_page_of_a_long_tiff_counts_alone():
    client = create_app(max_megapixels=1, max_memory=100).test_client()
    book = tiff_bytes(*[shapes(0, 800, 800)] * 60, compression="zlib")
    assert "60 pages" in refusal(post(client, "/detect", file=book), 413)
    assert [post(client, path, file=book, page=59).status_code for path in ("/detect", "/preview")] == [
        200,
        200,
    ]
    film = pillow_bytes(shapes(0, 800, 800), "GIF", shapes(1, 800, 800))
    assert "2 pages" in refusal(post(client, "/detect", file=film, page=1), 413)
