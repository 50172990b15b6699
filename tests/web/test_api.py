"""The service gives what Python gives."""

import base64
import io
import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from PIL import Image

import bpr_edge
from bpr_edge.files.formats import FORMATS
from bpr_edge.files.reading import open_image
from bpr_edge.files.writing import render
from bpr_edge.options import OutputOptions
from bpr_edge.recognition.model import built_in_names, read_model
from bpr_edge.recognition.model_file import model_bytes
from bpr_edge.web.endpoints import ENDPOINTS
from tests.files.images import pillow_bytes, shapes, tiff_bytes
from tests.web.clients import (
    ON_A_CELL,
    ON_A_SCRATCH,
    ON_ANOTHER_SCRATCH,
    SAMPLES,
    mask,
    pixels_of,
    post,
    refusal,
)

PHOTO = (SAMPLES / "coffee.jpg").read_bytes()
DISC = (SAMPLES / "disc.png").read_bytes()
CELLS = (SAMPLES / "micrograph.jpg").read_bytes()
IMAGE = pillow_bytes(shapes(), "PNG")
STACK = tiff_bytes(shapes(1), shapes(2), shapes(3))


def edges_of(data, **options):
    return bpr_edge.detect(bpr_edge.read_image(data), **options)


@pytest.mark.parametrize("model", built_in_names())
def test_each_model_gives_the_pixels_of_python(client, model):
    reply = post(client, "/detect", file=PHOTO, model=model)
    assert reply.mimetype == "image/png"
    assert np.array_equal(pixels_of(reply.data), edges_of(PHOTO, model=model))


@pytest.mark.parametrize(
    "content_type", [None, "image/png", "application/x-www-form-urlencoded", "text/plain"]
)
def test_the_body_is_the_image_whatever_its_type_says(client, content_type):
    reply = client.post("/detect", data=PHOTO, content_type=content_type)
    assert np.array_equal(pixels_of(reply.data), edges_of(PHOTO))


def test_options_come_from_the_query_and_the_form(client):
    found = pixels_of(post(client, "/detect?sensitivity=0.8", file=PHOTO, scale=3).data)
    assert np.array_equal(found, edges_of(PHOTO, sensitivity=0.8, scale=3))
    assert not np.array_equal(found, edges_of(PHOTO, sensitivity=0.8))
    assert not np.array_equal(found, edges_of(PHOTO, scale=3))


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_is_served(client, name):
    with open_image(IMAGE) as file:
        expected = render(file, bpr_edge.Detector(FORMATS[name].model or "basic"), OutputOptions(format=name))
    reply = post(client, "/detect", file=IMAGE, format=name)
    assert (reply.mimetype, reply.data) == (expected.media_type, expected.data)


def test_svg_has_the_size_of_the_page(client):
    reply = post(client, "/detect", file=DISC, format="svg")
    assert reply.mimetype == "image/svg+xml"
    assert ElementTree.fromstring(reply.data).get("width") == "50.8mm"


def test_paths_are_those_of_python(client):
    (path,) = post(client, "/detect", file=DISC, format="json").json["paths"]
    (expected,) = bpr_edge.Detector().trace(bpr_edge.read_image(DISC))
    assert path["closed"]
    np.testing.assert_allclose(path["points"], expected.points, atol=1e-3)


def test_regions_are_those_of_python(client):
    labels = np.load(io.BytesIO(post(client, "/detect", file=IMAGE, format="labels", extension="npy").data))
    assert np.array_equal(labels, bpr_edge.Detector().segment(shapes()))
    assert labels.max() == 3


def test_no_page_is_dropped(client):
    expected = [bpr_edge.detect(shapes(seed)) for seed in (1, 2, 3)]
    assert np.array_equal(tifffile.imread(io.BytesIO(post(client, "/detect", file=STACK).data)) > 0, expected)
    assert np.array_equal(pixels_of(post(client, "/detect", file=STACK, page=1).data), expected[1])
    assert post(client, "/detect", file=STACK, page=1).mimetype == "image/png"
    assert "page=" in refusal(post(client, "/detect", file=STACK, format="png"), 422)
    assert "page=" in refusal(post(client, "/compare", file=STACK), 422)
    assert "the last is 2" in refusal(post(client, "/detect", file=STACK, page=3), 400)


def test_a_preview_is_upright_and_has_eight_bits(client):
    deep = 1000 + shapes().astype(np.uint16)
    reply = post(client, "/preview", file=tiff_bytes(deep, extratags=[(274, 3, 1, 6, False)]))
    shown = pixels_of(reply.data)
    assert (shown.dtype, shown.min(), shown.max(), reply.headers["X-Pages"]) == (np.uint8, 0, 255, "1")
    assert np.array_equal(shown == 255, np.rot90(deep, -1) == deep.max())


def test_a_comparison_comes_in_three_forms(client):
    assert Image.open(io.BytesIO(post(client, "/compare", file=PHOTO).data)).width > 2 * 600
    assert "Canny" in post(client, "/compare", file=IMAGE, format="html").text
    (found,) = post(client, "/compare", file=PHOTO, format="json", pictures=True, canny_high=90).json[
        "images"
    ]
    assert np.array_equal(pixels_of(base64.b64decode(found["bpr-edge"]["png"])), edges_of(PHOTO))
    assert found["bpr-edge"]["settings"].startswith("basic")
    assert "45 and 90" in found["Canny"]["settings"]
    assert found["Sobel"]["milliseconds"] > 0


def test_a_comparison_is_scored_against_truth(client):
    truth = pillow_bytes(edges_of(PHOTO), "PNG")
    methods = post(client, "/compare", file=PHOTO, truth=truth, format="json").json["methods"]
    assert methods["bpr-edge"]["f"] > 0.99 > methods["Canny"]["f"] > 0.3
    assert "radius" in refusal(post(client, "/compare", file=PHOTO, truth=truth, radius=1e6), 400)
    assert "600" in refusal(post(client, "/compare", file=IMAGE, truth=truth), 422)


def test_truth_may_be_a_mat_file(client, data):
    truth = next(data.glob("bsds500/**/*.mat"))
    image = next(data.glob(f"bsds500/**/{truth.stem}.jpg"))
    reply = post(client, "/compare", file=image.read_bytes(), truth=truth.read_bytes(), format="json")
    expected = bpr_edge.compare(image, truth).as_dict()
    assert reply.json["methods"]["bpr-edge"]["f"] == expected["methods"]["bpr-edge"]["f"]


def test_a_name_stays_text_in_a_report(client):
    name = "<script>alert(1)</script>.png"
    reply = client.post("/compare?format=html", data={"file": (io.BytesIO(IMAGE), name)})
    assert "&lt;script&gt;" in reply.text
    assert "<script>" not in reply.text
    assert "script" not in reply.headers["Content-Disposition"]


def test_a_lesson_is_that_of_python_and_can_be_sent_back(client):
    keep, drop = mask(ON_A_CELL), mask(ON_A_SCRATCH)
    reply = post(client, "/teach", file=CELLS, keep=pillow_bytes(keep, "PNG"), drop=pillow_bytes(drop, "PNG"))
    taught = bpr_edge.Detector().teach(bpr_edge.read_image(CELLS), keep=keep, drop=drop)
    assert read_model(io.BytesIO(reply.data), "reply").digest == taught.model.digest
    assert json.loads(reply.headers["X-Warnings"]) == []
    found = pixels_of(post(client, "/detect", file=CELLS, model=reply.data).data)
    assert np.array_equal(found, edges_of(CELLS, model=taught.model))
    assert found[ON_ANOTHER_SCRATCH].sum() < edges_of(CELLS)[ON_ANOTHER_SCRATCH].sum() / 5


def test_masks_may_be_saved_in_other_ways(client):
    def lesson(marks, kind="PNG", **options):
        return post(client, "/teach", file=CELLS, drop=pillow_bytes(marks, kind), **options)

    white = mask(ON_A_SCRATCH)
    on_a_clear_layer = np.dstack([white, 0 * white, 0 * white, white])
    expected = lesson(white).data
    assert lesson(white > 0).data == lesson(white // 255).data == lesson(white, "JPEG").data == expected
    assert "mask_polarity" in refusal(lesson(on_a_clear_layer), 422)
    assert lesson(on_a_clear_layer, mask_polarity="dark").data == expected


def test_useless_marks_are_reported(client):
    image = pillow_bytes(shapes(0, 600, 900), "PNG")
    idle, useful = (
        pillow_bytes(mask(where), "PNG") for where in (np.s_[560:570, 20:30], np.s_[290:310, 50:99])
    )
    (warning,) = json.loads(post(client, "/teach", file=image, keep=useful, drop=idle).headers["X-Warnings"])
    assert "no edge" in warning
    assert "no edge" in refusal(post(client, "/teach", file=image, drop=idle), 422)
    assert "keep" in refusal(post(client, "/teach", file=image), 422)
    assert "keep" in refusal(post(client, "/teach", file=image, keep=IMAGE), 422)


def test_a_pixel_is_explained_as_in_python(client):
    row, column = np.argwhere(edges_of(IMAGE))[5]
    found = post(client, "/explain", file=IMAGE, row=row, column=column).json
    assert found == bpr_edge.Detector().explain(shapes(), row, column).as_dict()
    assert found["is_edge"]
    assert "column" in refusal(post(client, "/explain", file=IMAGE, row=1), 400)
    assert "row" in refusal(post(client, "/explain", file=IMAGE, row=999, column=1), 422)


def test_a_file_box_left_empty_counts_as_not_sent(client):
    reply = client.post(
        "/compare", data={"file": (io.BytesIO(IMAGE), "a"), "truth": (io.BytesIO(), ""), "model": ""}
    )
    assert reply.status_code == 200


def test_a_file_with_no_name_is_read_from_its_start(client):
    reply = client.post(
        "/detect",
        data={
            "file": (io.BytesIO(PHOTO), ""),
            "model": (io.BytesIO(model_bytes(bpr_edge.Detector().model)), ""),
        },
    )
    assert np.array_equal(pixels_of(reply.data), edges_of(PHOTO))


def test_openapi_describes_every_option_and_file(client):
    paths = client.get("/openapi.json").json["paths"]
    for path, endpoint in ENDPOINTS.items():
        operation = paths[path]["post"]
        described = {parameter["name"] for parameter in operation["parameters"] if parameter["description"]}
        assert described == {name for group in endpoint.groups for name in group.model_fields}
        form = operation["requestBody"]["content"]["multipart/form-data"]["schema"]
        assert set(form["properties"]) == set(endpoint.files)
    schemas = {parameter["name"]: parameter["schema"] for parameter in paths["/detect"]["post"]["parameters"]}
    assert set(FORMATS) <= set(schemas["format"]["enum"])
    assert schemas["sensitivity"] == {"type": "number", "minimum": 0, "maximum": 1, "default": 0.5}
    assert all(client.get(path).status_code == 200 for path in paths if "get" in paths[path])


@pytest.mark.parametrize("path", ["/", "/docs"])
def test_pages_load_only_our_own_files(client, path):
    addresses = re.findall(r'(?:src|href)="([^"]+)"', client.get(path).text)
    assert len(addresses) > 3
    for address in addresses:
        with client.get(f"/{address}") as reply:
            assert reply.status_code == 200, address
