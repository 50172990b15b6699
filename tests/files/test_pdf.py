"""A scan in a PDF is read pixel for pixel, and results are checked with Poppler and qpdf."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from bpr_edge import Detector, open_image, read_image
from bpr_edge.files.decoders.pdf import processes
from bpr_edge.files.page import CutOffError, ImageError, TooLargeError
from bpr_edge.files.reading import read_only_page
from bpr_edge.files.stamp import is_stamped
from tests.files.images import coloured, pillow_bytes, result_of, shapes
from tests.files.pdfs import Document, placed, text


def grain(*shape):
    """Any resampling would change it."""
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


GREY, RGB, PAGE = grain(203, 157), grain(203, 157, 3), grain(1100, 850)
same = np.testing.assert_array_equal


@pytest.mark.parametrize(
    ("coding", "pixels"),
    [(coding, pixels) for coding in ("flate", "jpeg", "jpx") for pixels in (GREY, RGB)]
    + [(coding, GREY > 99) for coding in ("flate", "fax", "jbig2")],
)
def test_scan_is_read_as_it_was_stored(coding, pixels):
    page = read_only_page(Document().scan(pixels, 200, coding).bytes())
    if coding == "jpeg":
        pixels = read_image(pillow_bytes(pixels, "JPEG", quality=90))
    same(page.pixels, pixels * np.uint8(255) if pixels.dtype == bool else pixels)
    assert page.dpi == pytest.approx((200, 200), abs=0.05)


@given(
    dpi=st.tuples(st.floats(72, 600), st.floats(72, 600)),
    turns=st.integers(0, 3),
    margins=st.tuples(*[st.floats(-8, -2) | st.floats(2, 20)] * 4),
)
def test_any_crop_box_turn_and_resolution_keep_the_pixels(dpi, turns, margins):
    size = 72 * np.array(GREY.shape[::-1]) / dpi
    box = np.array([30, 30, *30 + size]) + np.multiply(margins, [-1, -1, 1, 1])
    document = Document()
    more = f"/Rotate {90 * turns}/CropBox[{' '.join(f'{side:.4f}' for side in box)}]"
    document.page(size + 60, placed(document.image(GREY), *size, 30, 30), more)
    page = read_only_page(document.bytes())
    shown = np.rot90(page.pixels, turns)
    in_pixels = np.multiply(margins, dpi * 2) / 72
    assert shown.shape[::-1] == pytest.approx(GREY.shape[::-1] + in_pixels[:2] + in_pixels[2:], abs=1.01)
    padded = np.pad(GREY, 200, constant_values=255)
    left, top = (int(np.floor(200 - in_pixels[side])) for side in (0, 3))
    crops = [padded[top + y :, left + x :][: len(shown), : shown.shape[1]] for y in (0, 1) for x in (0, 1)]
    assert any(np.array_equal(shown, crop) for crop in crops)
    points = 72 * np.divide(page.pixels.shape[::-1], page.dpi)
    assert points[:: -1 if turns % 2 else 1] == pytest.approx(box[2:] - box[:2], abs=0.001)


def test_page_rounded_to_whole_points_gets_no_white_rim():
    document = Document()
    document.page((38, 49), placed(document.image(GREY), 37.68, 48.72))
    same(read_image(document.bytes()), GREY)


def test_scan_on_its_side_inside_a_form():
    document = Document()
    inner = f"q 0 -15.7 20.3 0 0 15.7 cm /X{document.image(GREY)} Do Q"
    head = f"/Subtype/Form/BBox[0 0 99 99]/Matrix[2 0 0 2 0 0]/Resources<</XObject<<{document.names}>>>>"
    document.page((60.9, 47.1), placed(document.named(head, inner.encode()), 1.5, 1.5))
    same(read_image(document.bytes()), np.rot90(GREY, -1))


def test_scan_in_strips():
    document, points = Document(), 72 / 300
    strips = [(GREY[top : top + 7], 203 - top - 7) for top in range(0, 203, 7)]
    steps = [placed(document.image(strip), 157 * points, 7 * points, 0, at * points) for strip, at in strips]
    same(read_image(document.page((157 * points, 203 * points), "".join(steps)).bytes()), GREY)


@pytest.mark.parametrize("layers", ["stencil", "mask", "soft mask"])
def test_layered_scan_has_the_resolution_of_its_text(layers):
    document, ink = Document(), grain(300, 240) > 200
    paper, pen = np.full((100, 80), 200, np.uint8), np.zeros((75, 60), np.uint8)
    if layers == "soft mask":
        front = document.image(pen, "jpx", f"/SMask {document.image(ink, 'jbig2')} 0 R")
    else:
        front = document.image(~ink, "jbig2", "/ImageMask true")
        front = front if layers == "stencil" else document.image(pen, "jpx", f"/Mask {front} 0 R")
    document.page((57.6, 72), placed(document.image(paper, "jpeg"), 57.6, 72) + placed(front, 57.6, 72))
    same(read_image(document.bytes()), np.where(ink, 0, 200))


@pytest.mark.parametrize(("place", "mode"), [("over", 3), ("under", 0)])
def test_ocr_text_changes_nothing(place, mode):
    lines = "".join(text("recognised words " * 6, bottom=at, mode=mode) for at in range(20, 700, 20))
    same(read_image(Document().scan(PAGE, 100, **{place: lines}).bytes()), PAGE)


def test_stamp_and_logo_are_drawn_at_the_scans_resolution():
    document = Document()
    over = text("Scanned with an app") + placed(document.image(grain(400, 400)), 30, 30, 500, 5)
    shown = read_image(document.scan(PAGE, 100, over=over).bytes())
    same(shown[:1000], PAGE[:1000])
    assert (shown[1000:, :200] != PAGE[1000:, :200]).any()


def test_annotation_that_blacks_out_a_name_is_drawn():
    document = Document()
    black = document.add("/Subtype/Form/BBox[0 0 9 9]", b"0 0 9 9 re f")
    note = f"/Annots[<</Subtype/Square/Rect[72 72 144 144]/AP<</N {black} 0 R>>>>]"
    assert not read_image(document.scan(PAGE, 100, more=note).bytes())[901:999, 101:199].any()


def test_pages_of_type_and_mixed_sizes():
    document, square = Document(), "72 36 36 36 re f "
    document.page((144, 72), square)
    document.page((144, 72), placed(document.image(np.full((4, 8), 255, np.uint8)), 144, 72) + square)
    document.scan(GREY, 150).page((10, 10), "").page((2384, 3370), square)
    with open_image(document.bytes()) as file:
        assert file.sizes[:4] == [(300, 600), (300, 600), GREY.shape, (42, 42)]
        assert np.prod(file.sizes[4]) == pytest.approx(36e6, rel=0.001)
        for index in (0, 1):
            same(file.page(index).pixels < 128, np.pad(np.ones((150, 150), bool), ((0, 150), (300, 150))))
        assert file.page(3).pixels.min() == 255


def test_password_is_needed_only_where_a_viewer_asks_for_one(tmp_path, program):
    (plain := tmp_path / "plain.pdf").write_bytes(Document().scan(GREY).bytes())

    def encrypted(password):
        flags = ["--linearize", "--object-streams=generate", "--encrypt", password, "owner", "256", "--"]
        return subprocess.check_output([program("qpdf"), *flags, plain, "-"])

    same(read_image(encrypted("")), GREY)
    with pytest.raises(ImageError, match=r"needs a password.*qpdf"):
        read_image(encrypted("secret"))
    with pytest.raises(CutOffError):  # A linearised file has an end mark near its start too.
        read_image(encrypted("")[:-3000])


@pytest.mark.parametrize("share", [0.01, 0.5, 0.9999])
def test_cut_off_file_is_refused(share):
    whole = Document().scan(GREY).scan(RGB).bytes()
    same(read_image(b"\n" + whole + bytes(3000), page=1), RGB)
    with pytest.raises(CutOffError, match="ends early"):
        read_image(whole[: int(share * len(whole))], page=0)


@pytest.mark.parametrize("coding", ["flate", "jpeg", "jpx"])
def test_damaged_scan_is_refused_and_not_a_blank_page(coding):
    whole = Document().scan(GREY, coding=coding).bytes()
    at = whole.index(b"stream") + (20 if coding == "jpx" else 2000)
    with pytest.raises(ImageError, match="damaged"):
        read_image(whole[:at] + bytes(4000) + whole[at + 4000 :])


@pytest.mark.parametrize("where", ["page", "logo", "mask"])
def test_size_limit_holds_before_decoding(where):
    document = Document()
    huge = document.named("/Subtype/Image/Width 60000/Height 60000/BitsPerComponent 1/ImageMask true", b"")
    image = document.image(GREY, more=f"/Mask {huge} 0 R") if where == "mask" else huge
    content = document.page((72, 72), placed(image, *[72 if where == "page" else 1] * 2)).bytes()
    with pytest.raises(TooLargeError, match="limit of 20 megapixels"):
        read_image(content, max_megapixels=20)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on memory")
def test_tiny_file_that_draws_a_billion_squares_is_refused_and_the_next_is_read():
    document = Document()
    form = document.named("/Subtype/Form/BBox[0 0 9 9]", b"0 0 9 9 re f " * 1000)
    for _ in range(6):
        head = f"/Subtype/Form/BBox[0 0 9 9]/Resources<</XObject<</X{form} {form} 0 R>>>>"
        form = document.named(head, b"/X%d Do " % form * 10)
    with pytest.raises(TooLargeError, match="too much time or memory"):
        read_image(document.page((72, 72), f"/X{form} Do").bytes())
    same(read_image(Document().scan(GREY).bytes()), GREY)


def test_broken_install_is_not_blamed_on_the_file(monkeypatch):
    monkeypatch.setattr(processes, "_idle", [])
    monkeypatch.setattr(processes, "_COMMAND", [sys.executable, "-m", "no_such_module"])
    with pytest.raises(ImageError, match=r"cannot start.*no_such_module"):
        read_image(Document().scan(GREY).bytes())


def test_long_file_is_read_whole_though_it_is_opened_again_on_the_way():
    document, large = Document(), np.zeros((3000, 3000), np.uint8)
    head = "/Subtype/Image/Width 3000/Height 3000/ColorSpace/DeviceGray/BitsPerComponent 8"
    for level in range(9):
        document.page((720, 720), placed(document.named(head, (large + level).tobytes()), 720, 720))
    with open_image(document.bytes()) as file:
        assert [page.pixels[-1, -1] for page in file] == list(range(9))


def test_blank_scan_is_a_blank_page():
    assert read_image(Document().scan(np.ones((40, 30), bool), coding="fax").bytes()).min() == 255


def test_threads_may_read_at_once():
    files = [Document().scan(np.roll(RGB, shift), coding="jpx").bytes() for shift in range(16)]
    with ThreadPoolExecutor(8) as pool:
        same(list(pool.map(read_image, files)), [np.roll(RGB, shift) for shift in range(16)])


@pytest.mark.parametrize("name", ["binary", "soft", "overlay"])
def test_pdf_gives_a_pdf_of_the_same_pages(name, tmp_path, program):
    document = Document().scan(shapes(), 72).scan(coloured(1, 90, 60), (204, 98), more="/Rotate 90")
    (source := tmp_path / "in.pdf").write_bytes(document.page((59.53, 84.19), text("Ab")).bytes())
    (result := tmp_path / "out.pdf").write_bytes(data := result_of(source, format=name, extension="pdf"))
    assert data == result_of(source, format=name, extension="pdf") and is_stamped(BytesIO(data))
    subprocess.run([program("qpdf"), "--check", result], check=True, capture_output=True)
    info = subprocess.check_output([program("pdfinfo"), "-l", "3", result], text=True)
    sizes = [line.split()[3:6:2] for line in info.splitlines() if " size: " in line and "pts" in line]
    assert sizes == [["70", "48"], ["66.12", "21.18"], ["59.53", "84.19"]]
    subprocess.run([program("pdfimages"), "-png", result, tmp_path / "page"], check=True)
    with open_image(result_of(source, format=name, extension="tif")) as expected:
        for index, page in enumerate(expected):
            colours = Image.open(tmp_path / f"page-{index:03}.png").convert("RGB")
            assert (np.array(colours) == np.atleast_3d(page.pixels)).all()
            assert (np.atleast_3d(read_image(data, index)) == np.atleast_3d(page.pixels)).all()


def test_image_gives_a_pdf_of_its_own_size():
    for dpi in [(300, 200), None]:
        page = read_only_page(result_of(pillow_bytes(shapes(), "PNG", dpi=dpi), format="pdf"))
        same(page.pixels > 0, Detector().detect(shapes()))
        assert page.dpi == pytest.approx(dpi or (96, 96))
        assert page.is_calibrated == bool(dpi)
