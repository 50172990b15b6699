"""The page, in Chromium."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import bpr_edge
from bpr_edge.recognition.model import built_in_names
from tests.files.images import pillow_bytes, shapes, tiff_bytes
from tests.web.clients import ON_ANOTHER_SCRATCH, SAMPLES, pixels_of, serving

SCAN, CELLS = (bpr_edge.read_image(SAMPLES / name) for name in ("stained-scan.jpg", "micrograph.jpg"))
IMAGE = pillow_bytes(shapes(), "PNG")
ALONG_A_SCRATCH, ALONG_A_CELL = [(360, 184), (420, 190)], [(170, 250), (205, 232), (245, 245)]
READ_IMAGE = """async (img) => {
    await img.decode();
    const size = {width: img.naturalWidth, height: img.naturalHeight};
    const canvas = Object.assign(document.createElement("canvas"), size);
    canvas.getContext("2d").drawImage(img, 0, 0);
    return [...atob(canvas.toDataURL().split(",")[1])].map((letter) => letter.charCodeAt(0));
}"""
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

    def open_page(url=server.url, **settings):
        contexts.append(browser.new_context(permissions=["clipboard-read", "clipboard-write"], **settings))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        own = (url.removesuffix("/docs"), "blob:", "data:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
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
    expect(page.locator("#stage")).to_have_attribute("aria-busy", "false")
    return page


def shown(page, selector="#after"):
    return pixels_of(bytes(settled(page).locator(selector).evaluate(READ_IMAGE)))[..., 0] > 0


def pick(page, name, data):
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
    expect(page.locator("#facts")).to_contain_text(f"{way}.png · 70 × 48")
    assert np.array_equal(shown(page), bpr_edge.detect(shapes()))


def test_each_page_of_a_tiff_can_be_seen(page):
    pick(page, "stack.tif", tiff_bytes(shapes(1), shapes(2)))
    page.get_by_label("Page, of 2").fill("2")
    page.keyboard.press("Enter")
    assert np.array_equal(shown(page), bpr_edge.detect(shapes(2)))


@pytest.mark.parametrize("fails", [False, True])
def test_a_stale_reply_never_replaces_a_newer_one(page, fails):
    held = []
    page.route("**/detect", lambda route: route.continue_() if held else held.append(route))
    with page.expect_request("**/detect"):
        page.get_by_label("Sensitivity").fill("0.05")
    page.get_by_label("Sensitivity").fill("0.95")
    newer = shown(page)
    with page.expect_event("requestfailed" if fails else "requestfinished"):
        held[0].abort() if fails else held[0].continue_()
    page.wait_for_timeout(300)
    assert np.array_equal(newer, bpr_edge.detect(SCAN, sensitivity=0.95))
    assert np.array_equal(shown(page), newer)
    expect(page.get_by_role("alert")).to_be_empty()


def test_another_view_or_tool_asks_for_nothing(page):
    asked = []
    page.on("request", lambda request: request.method == "POST" and asked.append(request.url))
    page.get_by_text("Overlay").click()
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
    (tmp_path / "samples").symlink_to(SAMPLES)
    run_copied_command(page, tmp_path)
    assert np.array_equal(pixels_of((tmp_path / "micrograph-edges.png").read_bytes()), taught)

    page.get_by_role("button", name="Undo").click()
    assert np.array_equal(shown(page), after_one)
    page.keyboard.press("Control+z")
    assert np.array_equal(shown(page), untaught)
    page.set_input_files("#model-file", tmp_path / "taught.npz")
    assert np.array_equal(shown(page), taught)


def test_a_lesson_goes_along_to_the_next_image(page):
    page.get_by_role("button", name="Cells").click()
    paint(page, "drop", ALONG_A_SCRATCH)
    taught = shown(page)
    pick(page, "again.png", pillow_bytes(CELLS, "PNG"))
    expect(page.locator("#model")).to_have_value("taught.npz")
    assert np.array_equal(shown(page), taught)


@pytest.mark.parametrize("name", ["-it's $(touch x) <b>.png", "tab\there \u202e.png"])
def test_downloads_and_the_copied_command_agree(page, tmp_path, name):
    (work := tmp_path / "work").mkdir()
    (work / name).write_bytes(data := (SAMPLES / "coffee.jpg").read_bytes())
    pick(page, name, data)
    page.get_by_label("Sensitivity").fill("0.7")
    page.get_by_label("Scale", exact=True).fill("2.5")
    for extension in "png", "svg":
        saved = downloaded(page, f"Download {extension.upper()}", tmp_path)
        run_copied_command(page, work)
        assert (work / name.replace(".png", f"-edges.{extension}")).read_bytes() == saved.read_bytes()
    assert len(list(work.glob("[!.]*"))) == 3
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
    for view in "Sobel & Canny", "Overlay", "Before / after":
        page.get_by_text(view).tap()
        assert settled(page).evaluate("document.documentElement.scrollWidth") == 320
    box = page.locator("#before").bounding_box()
    assert 0 <= box["x"] < box["x"] + box["width"] <= 320
    assert box["width"] > 240
    with page.expect_download():
        page.get_by_role("button", name="Download PNG").tap()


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
        page.get_by_label("token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("not right")
        page.get_by_label("token").fill("s3cret")
        page.keyboard.press("Enter")
        assert np.array_equal(shown(page), bpr_edge.detect(SCAN))


def test_a_request_can_be_tried_from_the_docs(visit, server):
    page = visit(f"{server.url}/docs")
    page.get_by_text("Find an image's edges.").click()
    page.locator("input[type=file]").first.set_input_files(SAMPLES / "stained-scan.jpg")
    with page.expect_response("**/detect*") as waiting:
        page.get_by_role("button", name="Execute").click()
    assert (waiting.value.status, waiting.value.headers["content-type"]) == (200, "image/png")
