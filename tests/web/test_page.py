"""The page, in Chromium."""

import csv
import os
import re
import subprocess
import sys
from base64 import b64decode
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import bpr_edge
from bpr_edge.recognition.model import BUILT_IN_FOLDER, built_in_names
from bpr_edge.web.pages import DOWNLOADS
from tests.files.images import pillow_bytes, shapes, tiff_bytes
from tests.files.pdfs import Document
from tests.web.clients import ON_ANOTHER_SCRATCH, SAMPLES, pixels_of, serving

SCAN, CELLS = (bpr_edge.read_image(SAMPLES / name) for name in ("stained-scan.jpg", "micrograph.jpg"))
IMAGE = pillow_bytes(shapes(), "PNG")
ALONG_A_SCRATCH, ALONG_A_CELL = [(360, 184), (420, 190)], [(170, 250), (205, 232), (245, 245)]
READ_IMAGE = """async (img) => {
    await img.decode();
    const size = {width: img.naturalWidth, height: img.naturalHeight};
    const canvas = Object.assign(document.createElement("canvas"), size);
    canvas.getContext("2d").drawImage(img, 0, 0);
    return canvas.toDataURL().split(",")[1];
}"""
# Playwright's own waiting looks less and less often.
SETTLE = """(stage) => new Promise((done, fail) => {
    const look = () => stage.ariaBusy === "false" && done();
    new MutationObserver(look).observe(stage, {attributes: true});
    setTimeout(() => fail(new Error("the page is still busy")), 60_000);
    look();
})"""
HAND_OVER = """([kind, bytes]) => {
    const files = new DataTransfer();
    files.items.add(new File([new Uint8Array(bytes)], `${kind}.png`));
    const Kind = kind === "drop" ? DragEvent : ClipboardEvent;
    document.dispatchEvent(new Kind(kind, {dataTransfer: files, clipboardData: files}));
}"""

expect.set_options(timeout=20_000)


@pytest.fixture
def visit(browser, server):
    """Opens a page. It may raise no error, break no content policy and ask no other host."""
    contexts, faults = [], []

    def open_page(url=server.url, before=lambda page: None, **settings):
        settings |= {"permissions": ["clipboard-read", "clipboard-write"], "reduced_motion": "reduce"}
        contexts.append(browser.new_context(**settings))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        own = (url.removesuffix("/docs"), "blob:", "data:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        before(page)
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(visit):
    return settled(visit())


def settled(page):
    page.locator("#stage").evaluate(SETTLE)
    return page


def shown(page, selector="#after"):
    return pixels_of(b64decode(settled(page).locator(selector).evaluate(READ_IMAGE)))[..., 0] > 0


def pick(page, name, data):
    with page.expect_request("**/preview"):
        page.set_input_files("#file", {"name": name, "mimeType": "application/octet-stream", "buffer": data})
    return settled(page)


def downloaded(page, button, folder):
    with page.expect_download() as waiting:
        page.get_by_role("button", name=button).click()
    waiting.value.save_as(path := folder / waiting.value.suggested_filename)
    return path


def run_copied_command(page, folder):
    page.get_by_role("button", name="Copy the command").click()
    expect(page.get_by_role("status")).to_contain_text("copied")
    command = page.evaluate("navigator.clipboard.readText()")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["bash", "-c", command], cwd=folder, env=os.environ | {"PATH": path}, check=True)


def paint(page, tool, points):
    page.locator(f"span.{tool}").click()
    box = settled(page).locator("#before").bounding_box()
    zoom = box["width"] / CELLS.shape[1]
    for number, (column, row) in enumerate(points):
        page.mouse.move(box["x"] + column * zoom, box["y"] + row * zoom)
        if not number:
            page.mouse.down()
    page.mouse.up()


def test_the_result_follows_the_controls(page):
    assert np.array_equal(shown(page), bpr_edge.detect(SCAN))
    page.get_by_role("button", name="Cells").click()
    assert np.array_equal(shown(page), bpr_edge.detect(CELLS))
    page.get_by_label("Sensitivity").fill("0.85")
    page.get_by_label("Scale", exact=True).fill("3")
    assert np.array_equal(shown(page), bpr_edge.detect(CELLS, sensitivity=0.85, scale=3))
    page.get_by_label("Automatic").check()
    page.select_option("#model", model := built_in_names()[-1])
    assert np.array_equal(shown(page), bpr_edge.detect(CELLS, model=model, sensitivity=0.85))


@pytest.mark.parametrize("way", ["pick", "drop", "paste"])
def test_ways_to_bring_an_image(page, way):
    pick(page, "pick.png", IMAGE) if way == "pick" else page.evaluate(HAND_OVER, [way, list(IMAGE)])
    expect(page.locator("#facts")).to_contain_text(re.compile(rf"{way}.*\.png · 70 × 48"))
    assert np.array_equal(shown(page), bpr_edge.detect(shapes()))


def test_each_page_of_a_tiff_can_be_seen(page):
    pick(page, "stack.tif", tiff_bytes(shapes(1), shapes(2)))
    page.get_by_label("Page, of 2").fill("2")
    page.keyboard.press("Enter")
    assert np.array_equal(shown(page), bpr_edge.detect(shapes(2)))


def test_the_page_box_loses_no_step(page):
    pick(page, "stack.tif", tiff_bytes(*map(shapes, range(5))))
    page.get_by_label("Page, of 5").focus()
    for key in ["ArrowUp"] * 4 + ["ArrowDown"]:
        page.keyboard.press(key)
    assert np.array_equal(shown(page), bpr_edge.detect(shapes(3)))
    expect(page.get_by_label("Page, of 5")).to_have_value("4")
    page.route("**/preview", lambda route: route.abort(), times=1)
    page.keyboard.press("ArrowUp")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.get_by_label("Page, of 5")).to_have_value("4")
    page.get_by_role("button", name="Try again").click()
    assert np.array_equal(shown(page), bpr_edge.detect(shapes(4)))


def test_a_request_that_hangs_holds_up_no_later_one(page):
    page.route("**/detect", lambda _: None, times=2)
    for sensitivity in "0.05", "0.3":
        with page.expect_request("**/detect"):
            page.get_by_label("Sensitivity").fill(sensitivity)
    page.get_by_label("Sensitivity").fill("0.95")
    assert np.array_equal(shown(page), bpr_edge.detect(SCAN, sensitivity=0.95))
    expect(page.get_by_role("alert")).to_be_empty()


def test_a_slow_request_gives_its_reason_and_in_the_end_is_given_up(visit):
    page, health = (
        visit(before=lambda page: page.clock.install()),
        {"preparing": "Compiling for this machine."},
    )
    settled(page).route("**/health", lambda route: route.fulfill(json=health))
    page.route("**/detect", lambda _: None, times=1)
    with page.expect_request("**/detect"):
        page.get_by_label("Sensitivity").fill("0.6")

    def wait(turns):
        for _ in range(turns):
            with page.expect_response("**/health"):
                page.clock.run_for(3000)

    wait(32)
    expect(page.get_by_role("status")).to_have_text(health.pop("preparing"))
    expect(page.get_by_role("alert")).to_be_empty()
    wait(1)
    expect(page.get_by_role("status")).to_contain_text("slow to answer")
    page.clock.run_for(120_000)
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    page.get_by_role("button", name="Try again").click()
    assert np.array_equal(shown(page), bpr_edge.detect(SCAN, sensitivity=0.6))
    expect(page.get_by_role("status")).to_be_empty()


def test_another_view_or_tool_asks_for_nothing(page):
    asked = []
    page.on("request", lambda request: request.method == "POST" and asked.append(request.url))
    page.locator(".toolbar").get_by_text("Overlay").click()
    page.locator("span.keep").click()
    page.get_by_text("Before / after").click()
    expect(page.get_by_label("Move")).to_be_checked()
    assert np.array_equal(shown(page), bpr_edge.detect(SCAN))
    assert asked == []


def test_divider_zoom_and_pan(page):
    def place():
        box = page.locator("#before").bounding_box()
        assert page.locator("#after").bounding_box() == box
        return box

    fitted, stage = place(), page.locator("#stage").bounding_box()
    x, y = stage["x"] + stage["width"] / 4, stage["y"] + stage["height"] / 2
    page.locator("#divider").hover()
    page.mouse.down()
    page.mouse.move(x + stage["width"] / 2, y)
    page.mouse.up()
    expect(page.locator("#after-layer")).to_have_css("clip-path", "inset(0px 0px 0px 75%)")
    page.mouse.move(x, y)
    page.mouse.wheel(0, -400)
    expect(page.locator("#zoom")).not_to_have_text(f"{fitted['width'] / 900:.0%}")
    zoomed = place()
    assert zoomed["width"] > 2 * fitted["width"]
    assert (x - zoomed["x"]) / zoomed["width"] == pytest.approx(
        (x - fitted["x"]) / fitted["width"], abs=0.002
    )
    page.mouse.down()
    page.mouse.move(x - 60, y + 30)
    page.mouse.up()
    assert (place()["x"], place()["y"]) == pytest.approx((zoomed["x"] - 60, zoomed["y"] + 30), abs=1)
    page.get_by_role("button", name="Fit").click()
    assert place() == fitted


def test_the_view_beside_sobel_and_canny(page):
    page.get_by_text("Sobel & Canny").click()
    ours, sobel, canny = (
        shown(page, f"[data-method='{name}'] img") for name in ("bpr-edge", "Sobel", "Canny")
    )
    assert np.array_equal(ours, bpr_edge.detect(SCAN))
    assert sobel.sum() > 1.5 * canny.sum() > 0
    expect(page.locator(".time")).to_contain_text([" ms"] * 3)


def test_that_view_zooms_into_a_large_image_at_its_full_size(page):
    pick(page, "wide.png", pillow_bytes(wide := np.tile(shapes(), (2, 20)), "PNG"))
    page.get_by_text("Sobel & Canny").click()
    assert np.array_equal(shown(page, "[data-method='bpr-edge'] img"), bpr_edge.detect(wide))


def test_teaching_undo_and_the_model_in_a_batch(page, tmp_path):
    page.get_by_role("button", name="Cells").click()
    untaught = shown(page)
    paint(page, "keep", ALONG_A_CELL)
    after_one = shown(page)
    paint(page, "drop", ALONG_A_SCRATCH)
    taught = shown(page)
    assert taught[ON_ANOTHER_SCRATCH].sum() < untaught[ON_ANOTHER_SCRATCH].sum() / 5
    assert taught.sum() > untaught.sum() / 3

    downloaded(page, "Download taught model", tmp_path)
    run_copied_command(page, tmp_path)
    assert np.array_equal(pixels_of((tmp_path / "micrograph-edges.png").read_bytes()), taught)

    page.get_by_role("button", name="Undo").click()
    assert np.array_equal(shown(page), after_one)
    page.keyboard.press("Control+z")
    assert np.array_equal(shown(page), untaught)
    page.set_input_files("#model-file", tmp_path / "taught.npz")
    expect(page.locator("#model")).to_have_value("taught.npz")
    assert np.array_equal(shown(page), taught)
    (tmp_path / "taught.npz").write_bytes(b"saved over")
    page.get_by_label("Sensitivity").fill("0.6")
    assert shown(page)[ON_ANOTHER_SCRATCH].sum() < untaught[ON_ANOTHER_SCRATCH].sum() / 5


def test_a_lesson_goes_along_to_the_next_image(page):
    page.get_by_role("button", name="Cells").click()
    paint(page, "drop", ALONG_A_SCRATCH)
    taught = shown(page)
    pick(page, "again.png", pillow_bytes(CELLS, "PNG"))
    expect(page.locator("#model")).to_have_value("taught.npz")
    assert np.array_equal(shown(page), taught)


def with_a_dropped_scratch(page):
    pick(page, "cells.png", pillow_bytes(CELLS, "PNG"))
    paint(page, "drop", ALONG_A_SCRATCH)
    return page


def has_no_scratches(page):
    return shown(page)[ON_ANOTHER_SCRATCH].sum() < bpr_edge.detect(CELLS)[ON_ANOTHER_SCRATCH].sum() / 5


@pytest.mark.parametrize("way", ["reload", "back", "new tab"])
def test_the_work_outlasts_the_page(page, way):
    with_a_dropped_scratch(page).get_by_role("button", name="Cells").click()
    page.get_by_label("Sensitivity").fill("0.62")
    paint(page, "keep", ALONG_A_CELL)
    taught = shown(page)
    if way == "back":
        page.get_by_role("link", name="API").click()
        page.go_back()
    elif way == "reload":
        page.reload()
    else:
        url, page = page.url, page.context.new_page()
        page.goto(url)
    assert np.array_equal(shown(page), taught) and has_no_scratches(page)
    expect(page.get_by_label("Sensitivity")).to_have_value("0.62")
    expect(page.get_by_label("Keep")).to_be_checked()
    expect(page.locator("#strokes polyline")).to_have_count(1)


def test_clear_can_be_undone_and_strokes_come_back_with_their_image(page):
    taught = shown(with_a_dropped_scratch(page))
    page.get_by_role("button", name="Clear").click()
    assert np.array_equal(shown(page), bpr_edge.detect(CELLS))
    page.get_by_role("button", name="Undo").click()
    page.get_by_role("button", name="Disc").click()
    expect(settled(page).locator("#strokes polyline")).to_have_count(0)
    assert np.array_equal(shown(pick(page, "cells.png", pillow_bytes(CELLS, "PNG"))), taught)
    expect(page.locator("#strokes polyline")).to_have_count(1)


def test_starting_afresh_forgets_it_all(page):
    page.on("dialog", lambda dialog: dialog.accept())
    with_a_dropped_scratch(page).get_by_role("button", name="Start afresh").click()
    settled(page).reload()
    assert np.array_equal(shown(page), bpr_edge.detect(SCAN))
    expect(page.locator("#model option")).to_have_count(len(built_in_names()))


def test_a_lesson_that_fails_while_the_image_changes_can_be_tried_again(page):
    page.route("**/teach", lambda route: route.fulfill(status=500, json={"error": "the server failed"}))
    with_a_dropped_scratch(page).get_by_role("button", name="Cells").click()
    expect(settled(page).get_by_role("alert")).to_contain_text("the server failed")
    expect(page.locator("#after")).to_be_hidden()
    page.unroute("**/teach")
    page.get_by_role("button", name="Try again").click()
    assert has_no_scratches(page)
    expect(page.get_by_role("alert")).to_be_empty()


def test_a_setting_teaches_the_strokes_again(page, tmp_path):
    with_a_dropped_scratch(page).get_by_label("Scale", exact=True).fill("2")
    model = downloaded(page, "Download taught model", tmp_path)
    assert bpr_edge.Detector(model).model.lessons[0].scale == 2
    assert np.array_equal(shown(page), bpr_edge.detect(CELLS, model=model))


def test_a_useless_stroke_is_ringed_and_its_message_goes_with_it(page):
    pick(
        page,
        "disc.png",
        pillow_bytes(
            np.pad(np.zeros((200, 200), np.uint8), ((0, 400), (0, 700)), constant_values=200), "PNG"
        ),
    )
    untaught = shown(page)
    paint(page, "keep", [(500, 400), (600, 400)])
    expect(page.get_by_role("status")).to_contain_text("the Keep stroke touches no edge (ringed")
    expect(page.locator("#rings circle")).to_have_count(1)
    assert np.array_equal(shown(page), untaught)
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("status")).to_be_empty()
    expect(page.locator("#rings circle")).to_have_count(0)


def test_the_command_works_for_a_pasted_image(page, tmp_path):
    page.evaluate(HAND_OVER, ["paste", list(IMAGE)])
    expect(page.locator("#facts")).to_contain_text("pasted")
    downloaded(settled(page), "Copy the command", tmp_path)
    run_copied_command(page, tmp_path)
    assert np.array_equal(pixels_of(next(tmp_path.glob("*-edges.png")).read_bytes()), shown(page))


def test_every_other_format_can_be_downloaded(page):
    pick(page, "shapes.png", IMAGE)
    for key, output in DOWNLOADS.items():
        if not output.is_common:
            page.wait_for_timeout(200)  # In one quick burst, Chromium loses a download.
            with page.expect_download(timeout=120_000) as waiting:  # The format may have to be compiled.
                page.select_option("#more", key)
            assert waiting.value.suggested_filename == f"shapes-{output.suffix}.{output.extension}"
            assert waiting.value.path().stat().st_size > 50


def test_a_pdf_is_shown_and_downloaded_as_clean_pages(page, tmp_path):
    pages = SCAN[:200, :300], SCAN[200:400, :300]
    (tmp_path / "letter.pdf").write_bytes(data := Document().scan(pages[0]).scan(pages[1]).bytes())
    pick(page, "letter.pdf", data).get_by_text("Ink", exact=True).click()
    assert np.array_equal(shown(page), ~bpr_edge.Detector("scan").ink(pages[0]))
    assert np.array_equal(pixels_of(downloaded(page, "Download PNG", tmp_path).read_bytes()), shown(page))
    with page.expect_download() as waiting:
        page.select_option("#more", "ink-pdf")
    run_copied_command(page, tmp_path)
    assert (tmp_path / "letter-clean.pdf").read_bytes() == waiting.value.path().read_bytes()
    page.select_option("#model", "basic")
    assert np.array_equal(shown(page), bpr_edge.detect(pages[0]))
    expect(page.locator("#command")).not_to_contain_text("ink")


def test_pixel_size_gives_measurements_in_millimetres(page, tmp_path):
    (tmp_path / "shapes.png").write_bytes(IMAGE)
    pick(page, "shapes.png", IMAGE).get_by_label("Pixel size").press_sequentially("0.05")
    with page.expect_download() as waiting:
        page.select_option("#more", "measurements")
    row = next(csv.DictReader((table := waiting.value.path().read_text()).splitlines()))
    assert float(row["area_mm2"]) == pytest.approx(float(row["area_px"]) * 0.05**2, rel=1e-3)
    run_copied_command(page, tmp_path)
    assert (tmp_path / "shapes-measurements.csv").read_text() == table
    assert downloaded(page, "Download PNG", tmp_path).stat().st_size


@pytest.mark.parametrize("name", ["-it's $(touch x) <b>.png", "tab\there \u202e.png"])
def test_downloads_and_the_copied_command_agree(page, tmp_path, name):
    (work := tmp_path / "work").mkdir()
    (work / name).write_bytes(data := (SAMPLES / "coffee.jpg").read_bytes())
    pick(page, name, data)
    page.get_by_label("Sensitivity").fill("0.7")
    page.get_by_label("Scale", exact=True).fill("2.5")
    for title, ending in ("PNG", "edges.png"), ("SVG", "edges.svg"), ("Overlay", "overlay.png"):
        saved = downloaded(page, f"Download {title}", tmp_path)
        run_copied_command(page, work)
        assert (work / name.replace(".png", f"-{ending}")).read_bytes() == saved.read_bytes()
    assert len(list(work.glob("[!.]*"))) == 4
    assert page.locator("#facts b, #command b").count() == 0


def test_errors_are_shown_in_words(page):
    alert = page.get_by_role("alert")
    pick(page, "<i>notes.txt", b"some words")
    expect(alert).to_contain_text("<i>notes.txt: not an image")
    assert np.array_equal(shown(page), bpr_edge.detect(SCAN))
    page.route("**/detect", lambda route: route.abort(), times=1)
    page.get_by_label("Sensitivity").fill("0.6")
    expect(alert).to_contain_text("cannot be reached")
    expect(page.locator("#after")).to_be_hidden()
    page.route("**/detect", lambda route: route.fulfill(status=503, headers={"Retry-After": "0.1"}), times=1)
    page.get_by_label("Sensitivity").fill("0.7")
    assert np.array_equal(shown(page), bpr_edge.detect(SCAN, sensitivity=0.7))
    expect(alert).to_be_empty()


def test_it_works_by_keyboard_alone(page):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    def tab_to(selector, key="Tab"):
        for _ in range(40):
            press(key)
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"{selector} cannot be reached")

    tab_to("[data-sample='micrograph.jpg']")
    press("Enter")
    fitted = settled(page).locator("#before").bounding_box()
    tab_to("#stage")
    press("+", "ArrowRight")
    assert page.locator("#before").bounding_box()["x"] == pytest.approx(
        fitted["x"] - fitted["width"] / 4 - 40, abs=1
    )
    press("0", "Tab", "ArrowLeft")
    expect(page.locator("#divider")).to_have_attribute("aria-valuenow", "45")
    tab_to("#sensitivity")
    press("ArrowRight")
    untaught = shown(page)
    assert np.array_equal(untaught, bpr_edge.detect(CELLS, sensitivity=0.51))
    tab_to("[name='tool']")
    press("ArrowRight", "ArrowRight")
    tab_to("#stage", "Shift+Tab")
    press("Shift+ArrowLeft", "Space", "Shift+ArrowLeft", "Shift+ArrowDown", "Space")
    assert shown(page).sum() < 0.95 * untaught.sum()
    tab_to("#save-png")
    with page.expect_download() as waiting:
        press("Enter")
    assert np.array_equal(pixels_of(waiting.value.path().read_bytes()), shown(page))


def test_it_fits_a_phone(visit):
    page = settled(visit(viewport={"width": 320, "height": 640}, has_touch=True, is_mobile=True))
    pick(page, "a-very-long-name" * 8 + ".png", IMAGE)
    for view in "Sobel & Canny", "Ink", "Overlay", "Before / after":
        page.locator(".toolbar").get_by_text(view, exact=True).tap()
        assert settled(page).evaluate("document.documentElement.scrollWidth") == 320
    box = page.locator("#before").bounding_box()
    assert 0 <= box["x"] < box["x"] + box["width"] <= 320
    assert box["width"] > 240
    with page.expect_download():
        page.get_by_role("button", name="Download PNG").tap()


def test_it_fits_a_tablet(page):
    for width, height in (768, 1024), (810, 1080), (834, 1194), (1024, 768):
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        fit = page.get_by_role("button", name="Fit").bounding_box()
        assert fit["x"] + fit["width"] <= width


def test_two_fingers_zoom_and_one_brushes(visit):
    page = settled(visit(viewport={"width": 375, "height": 740}, has_touch=True, is_mobile=True))
    page.locator("span.drop").tap()
    box, screen = settled(page).locator("#before").bounding_box(), page.context.new_cdp_session(page)

    def swipe(*steps):
        for number, fingers in enumerate([*steps, ()]):
            kind = "touchEnd" if not fingers else "touchMove" if number else "touchStart"
            points = [{"x": x, "y": box["y"] + box["height"] / 2} for x in fingers]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    swipe((160, 220), (145, 235), (130, 250))
    expect(page.locator("#zoom")).to_have_text(f"{2 * box['width'] / 900:.0%}")
    expect(page.locator("#strokes polyline")).to_have_count(0)
    swipe((100,), (160,), (240,))
    expect(page.locator("#undo")).to_be_enabled()
    assert shown(page).sum() < bpr_edge.detect(SCAN).sum()


def test_the_page_asks_for_a_token(visit, tmp_path):
    with serving(tmp_path, BPR_EDGE_TOKEN="s3cret") as guarded:
        page = visit(guarded.url)
        page.set_input_files("#model-file", BUILT_IN_FOLDER / "basic.npz")
        page.get_by_label("token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("not right")
        page.get_by_label("token").fill("s3cret")
        page.keyboard.press("Enter")
        assert np.array_equal(shown(page), bpr_edge.detect(SCAN))
        expect(page.locator("#model option")).to_have_text([*built_in_names(), "basic.npz"])


def test_a_request_can_be_tried_from_the_docs(visit, server):
    page = visit(f"{server.url}/docs")
    page.get_by_text("Find an image's edges.").click()
    page.locator("input[type=file]").first.set_input_files(SAMPLES / "stained-scan.jpg")
    with page.expect_response("**/detect*") as waiting:
        page.get_by_role("button", name="Execute").click()
    assert (waiting.value.status, waiting.value.headers["content-type"]) == (200, "image/png")
    for kind in "json", "tif", "dxf":
        page.locator("tr[data-param-name=format] select").first.select_option(kind)
        with page.expect_response(f"**/detect*{kind}*") as waiting:
            page.get_by_role("button", name="Execute").click()
        link = page.get_by_role("link", name="Download file")
        expect(link).to_have_attribute("download", f"detect.{kind}")
        with page.expect_download() as saving:
            link.click()
        assert saving.value.path().stat().st_size == int(waiting.value.headers["content-length"])
