import io
import json
import re

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from skimage.draw import disk

from bpr_edge import Detector, compare, evaluate
from bpr_edge.cli import main
from bpr_edge.evaluation.reports.baselines import as_bytes
from bpr_edge.evaluation.reports.panels import edge_panel
from bpr_edge.options import OptionError
from tests.evaluation.drawings import ring, save


def scene(contrast=120):
    pixels = np.random.default_rng(0).normal(60, 1, (64, 80))
    pixels[disk((32, 40), 20.5)] += contrast
    return pixels.astype(np.uint8)


def opened(content):
    return np.asarray(Image.open(io.BytesIO(content)))


@pytest.mark.parametrize(
    "image", [scene(), scene(30), scene() / 1e6, scene() * np.uint16(16), np.dstack([scene()] * 3)]
)
def test_every_method_finds_a_disc_at_any_contrast_and_depth(image):
    found = compare(image, ring(), radius=2)
    assert all(method.own_point.f > 0.85 and method.milliseconds > 0 for method in found.methods)


def test_panels_and_scores_are_the_detectors_own():
    detector = Detector(sensitivity=0.9)
    ours = compare(scene(), ring(), detector=detector).rows[0].results[0]
    assert np.array_equal(opened(ours.panel), detector.detect(scene()))
    assert ours.f == pytest.approx(evaluate(detector.detect(scene()), ring()).ods)


def test_given_thresholds_are_opencvs():
    _, sobel, canny = (
        compare(scene(), blur=0, canny_low=3, canny_high=9, sobel_threshold=1400).rows[0].results
    )
    assert np.array_equal(opened(canny.panel), cv2.Canny(scene(), 3, 9, L2gradient=True) > 0)
    assert not opened(sobel.panel).any()
    with pytest.raises(OptionError, match="canny_high"):
        compare(scene(), canny_low=9, canny_high=3)


@pytest.mark.parametrize("shape", [(1, 1), (30, 30), (2, 5000)])
def test_a_blank_image_has_no_edges(shape):
    found = compare(np.full(shape, 7, np.uint8))
    assert not any(opened(result.panel).any() for result in found.rows[0].results)
    assert opened(found.png()).ndim == 3


def test_a_shrunk_panel_keeps_thin_lines_visible():
    edges = np.zeros((1000, 6000), bool)
    edges[502] = True
    assert opened(edge_panel(edges)).max(axis=0).min() > 200


def test_the_page_stands_alone_and_keeps_names_as_text():
    name = '<script>alert("\udcff")</script>.png'
    found = compare({name: scene()}, {name: ring()})
    page = found.html()
    assert "<script" not in page
    assert b"&lt;script&gt;" in page.encode()
    links = re.findall(r'(?:src|href)="(.{5})', page)
    assert links == ["data:"] * 7
    assert opened(found.png()).shape[0] > 400


def run(*arguments):
    return CliRunner().invoke(main, ["compare", *map(str, arguments)])


def test_the_command_reports_what_it_can_of_a_folder(tmp_path):
    for name in "abc":
        save(tmp_path / "in" / f"{name}.png", scene())
        save(tmp_path / "truth" / f"{name}.png", ring())
    (tmp_path / "in" / "b.png").write_bytes(b"broken")
    done = run(
        tmp_path / "in", "--truth", tmp_path / "truth", "-o", tmp_path / "r.html", "--json", "--radius", 2
    )
    assert done.exit_code == 1
    assert "b.png" in done.stderr
    report = json.loads(done.stdout)
    assert [row["name"] for row in report["images"]] == ["a.png", "c.png"]
    assert report["methods"]["Canny"]["ods"] > 0.85
    assert "could not be used: b.png" in (tmp_path / "r.html").read_text()


def test_the_command_never_replaces_an_input(tmp_path):
    image = save(tmp_path / "a.png", scene())
    assert run(image, "-o", image).exit_code == run(tmp_path, "-o", image).exit_code == 2
    assert np.array_equal(opened(image.read_bytes()), scene())
    assert run(image, "-o", tmp_path / "r.pdf").exit_code == 2
    assert run(image, "-o", tmp_path / "new" / "r.png").exit_code == 0


def test_baselines_see_missing_pixels_at_the_median_level():
    assert as_bytes(np.array([[2, np.nan, 6, 7, np.inf]])).tolist() == [[0, 204, 204, 255, 204]]
    assert as_bytes(np.full((1, 2), np.nan)).tolist() == [[0, 0]]
