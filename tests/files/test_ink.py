"""Clean pages and soft maps, by every way in."""

import subprocess
from io import BytesIO

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image, ImageSequence

from bpr_edge import Detector, detect_files, read_image
from bpr_edge.cli import main
from bpr_edge.files import reading
from bpr_edge.files.encoders import fax
from bpr_edge.files.reading import open_image
from bpr_edge.files.stamp import is_stamped
from bpr_edge.files.writing import render
from bpr_edge.options import OptionError, OutputOptions
from tests.files.images import band_bytes, coloured, edges_of, pillow_bytes, result_of, tiff_bytes
from tests.files.pdfs import Document
from tests.web.clients import SAMPLES

SCAN = Detector("scan")
PAGE = read_image(SAMPLES / "stained-scan.jpg")[100:300, 100:401].copy()
same = np.testing.assert_array_equal


@pytest.fixture(scope="module")
def ink():
    found = SCAN.ink(PAGE)
    assert 0.02 < found.mean() < 0.3
    return found


def cleaned(content, extension=None):
    with open_image(content) as file:
        return render(file, SCAN, OutputOptions(format="ink", extension=extension)).data


@pytest.mark.parametrize("extension", ["png", "tif"])
def test_ink_is_black_on_white_at_one_bit_with_the_scans_resolution(ink, extension):
    image = Image.open(BytesIO(data := cleaned(pillow_bytes(PAGE, "PNG", dpi=(300, 200)), extension)))
    assert image.mode == "1" and is_stamped(BytesIO(data))
    assert image.info["dpi"] == pytest.approx((300, 200), abs=0.01)
    same(image, ~ink)
    same(read_image(data) == 0, ink)


def test_array_is_true_on_ink(ink):
    same(np.load(BytesIO(cleaned(tiff_bytes(PAGE), "npy"))), ink, strict=True)


def test_every_page_of_a_tiff_is_group_4(ink):
    pages = Image.open(BytesIO(cleaned(tiff_bytes(PAGE, PAGE))))
    found = [(page.info["compression"], page.tag_v2[262]) for page in ImageSequence.Iterator(pages)]
    assert found == [("group4", 0)] * 2
    same(pages, ~ink)


@pytest.mark.parametrize("extension", ["tif", "pdf"])
def test_huge_page_is_streamed_and_written_in_strips(ink, extension, monkeypatch):
    monkeypatch.setattr(reading, "SMALL_PAGE_PIXELS", 0)
    monkeypatch.setattr(fax, "_STRIP_PIXELS", 10_000)
    monkeypatch.setattr("bpr_edge.files.page.Page.pixels", None)
    data = cleaned(tiff_bytes(PAGE, tile=(64, 64), resolution=(437, 437)), extension)
    monkeypatch.undo()
    same(read_image(data) == 0, ink)


def test_folder_of_scans_and_pdfs_needs_no_model(ink, tmp_path, program):
    (tmp_path / "a.pdf").write_bytes(Document().scan(PAGE).scan(PAGE, 200).bytes())
    (tmp_path / "b.tif").write_bytes(tiff_bytes(PAGE))
    result = CliRunner().invoke(
        main, ["detect", str(tmp_path), "-o", str(tmp_path / "out"), "--format", "ink"]
    )
    assert result.exit_code == 0, result.output
    same(read_image(tmp_path / "out/b.png") == 0, ink)
    listing = subprocess.check_output([program("pdfimages"), "-list", tmp_path / "out/a.pdf"], text=True)
    rows = [line.split() for line in listing.splitlines()[2:]]
    assert [(row[7], row[8], row[12]) for row in rows] == [("1", "ccitt", "300"), ("1", "ccitt", "200")]
    subprocess.run([program("pdfimages"), "-png", tmp_path / "out/a.pdf", tmp_path / "out/page"], check=True)
    same(Image.open(tmp_path / "out/page-001.png"), ~ink)
    assert detect_files(tmp_path, tmp_path / "out", format="ink").current == 2


def test_model_that_knows_no_ink_is_refused_before_any_work(tmp_path):
    with pytest.raises(OptionError, match="format ink needs scan"):
        detect_files(SAMPLES, tmp_path / "out", format="ink", model="basic")
    assert not (tmp_path / "out").exists()


def test_further_bands_are_left_out_with_a_warning():
    grey = PAGE if PAGE.ndim == 2 else PAGE[..., 1]
    with pytest.warns(UserWarning, match="first of 2 bands"):
        same(read_image(cleaned(band_bytes(np.dstack([grey, grey[::-1]])))) == 0, SCAN.ink(grey))


def test_softedge_is_the_unthinned_map_in_rgb():
    content, soft = pillow_bytes(coloured(), "PNG"), Detector().soft_edges(coloured())
    same(Image.open(BytesIO(result_of(content, format="softedge"))), np.dstack([np.rint(255 * soft)] * 3))
    same(np.load(BytesIO(result_of(content, format="softedge", extension="npy"))), soft, strict=True)
    bands = band_bytes(np.dstack([np.zeros_like(coloured()[..., 0]), coloured()[..., 0]]))
    assert (read_image(result_of(bands, format="softedge"))[edges_of(bands)] > 64).mean() > 0.9
