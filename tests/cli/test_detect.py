"""``bpr-edge detect`` as a shell sees it: exit status, standard streams and signals."""

import os
import pty
import resource
import signal
import subprocess
import sys
import termios
import time

import numpy as np
import pytest
from click.testing import CliRunner

from bpr_edge import detect, read_image
from bpr_edge.batch.manifest import MANIFEST_NAME
from bpr_edge.cli import main
from tests.batch.folders import assert_is_result, entries, fill, listing, snapshot
from tests.files.images import pillow_bytes, save, shapes, tiff_bytes

COMMAND = [sys.executable, "-m", "bpr_edge", "detect"]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fill(tmp_path / "in", "a.png", "b.jpg")


def run(line, stdin=None):
    return CliRunner().invoke(main, ["detect", *line.split(" ")], input=stdin, catch_exceptions=False)


def test_one_file_leaves_only_its_result(tmp_path):
    result = run("in/a.png -o new/edges.png --sensitivity 0.7 --scale 2")
    assert (result.exit_code, result.stdout, result.stderr) == (0, "", "Wrote new/edges.png\n")
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["edges.png"]
    assert_is_result("new/edges.png", "in/a.png", sensitivity=0.7, scale=2)


def test_broken_image_is_named_and_the_rest_go_on(tmp_path):
    (tmp_path / "in/Thumbs.db").write_bytes(b"stray")
    assert run("in -o out").exit_code == 0
    (tmp_path / "in/cut\x1b[2J.png").write_bytes((tmp_path / "in/a.png").read_bytes()[:100])
    fill(tmp_path / "in", "z.png")
    result = run("in missing.png -o other")
    assert result.exit_code == 1
    assert sorted(result.stderr.splitlines()[:2]) == [
        r"Error: in/cut\x1b[2J.png: the file ends early (100 bytes); copy it again",
        "Error: missing.png: No such file or directory",
    ]
    assert result.stderr.splitlines()[2].startswith("3 done, 1 skipped (.db), 2 failed")
    assert len(listing(tmp_path / "other")) == 3


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("in/a.png -o out.png --sensitivity 2", 2, "sensitivity"),
        ("in/a.png -o out.png --sensitivity nan", 2, "sensitivity"),
        ("in/a.png -o out.png --format sepia", 2, "'overlay'"),
        ("in/a.png -o out.png --min-length 50", 2, "binary does not use it"),
        ("in/a.png -o out.csv --format regions --gap 1", 2, "regions does not use it"),
        ("in/a.png -o out.xyz", 2, "cannot write .xyz"),
        ("in/a.png -o out.jpg --format soft16", 2, "use .png"),
        ("in/a.png -o in/a.png --overwrite", 2, "would replace the input"),
        ("in -o out.png", 2, "name a folder"),
        ("in -o -", 2, "one image"),
        ("in -o ", 2, "empty"),
        (" -o out", 2, "empty"),
        ("- -o out", 2, "name a file"),
        ("nothing -o out", 1, "nothing: No such file"),
        ("nothing -o -", 1, "nothing: No such file"),
        ("- -o out.png", 1, "standard input: the file is empty"),
        ("in/a.png -o in/b.jpg", 1, "--overwrite"),
        ("in/a.png -o in/b.jpg/out.png", 1, "in/b.jpg: cannot write in this folder"),
        ("in/a.png -o out.png --max-megapixels 0.001", 1, "--max-megapixels"),
    ],
)
def test_refusal_names_its_cause_and_changes_nothing(tmp_path, line, status, cause):
    before = snapshot(tmp_path)
    result = run(line)
    assert (result.exit_code, result.stdout) == (status, "")
    assert cause in result.stderr
    assert snapshot(tmp_path) == before


def test_folder_without_images_is_an_error(tmp_path):
    (tmp_path / "empty").mkdir()
    result = run("empty -o out")
    assert result.exit_code == 1
    assert "empty: no images" in result.stderr
    (tmp_path / "empty/scans.PSD").write_bytes(b"8BPS")
    assert "no images were found; skipped: .psd" in run("empty -o out").stderr


def test_dash_is_standard_input_and_output(tmp_path):
    content = pillow_bytes(shapes(), "PNG")
    piped = subprocess.run([*COMMAND, "-", "-o", "-"], input=content, capture_output=True, check=True).stdout
    np.testing.assert_array_equal(read_image(piped) > 0, detect(shapes()))
    assert run("- -o out.png", content).exit_code == 0
    assert (tmp_path / "out.png").read_bytes() == piped == run("in/a.png -o -").stdout_bytes
    assert run("in/a.png -o - --format npy").stdout_bytes.startswith(b"\x93NUMPY")


def test_every_page_reaches_the_output(tmp_path):
    (tmp_path / "book.tif").write_bytes(tiff_bytes(shapes(0), shapes(1), shapes(2)))
    np.testing.assert_array_equal(
        read_image(run("book.tif -o -").stdout_bytes, page=2) > 0, detect(shapes(2))
    )
    assert run("book.tif -o - --format png").exit_code == 1
    assert run("book.tif -o p.png").stderr == "Wrote p-001.png to p-003.png (3 files)\n"


def test_bar_shows_only_on_a_terminal():
    assert "\r" not in run("in -o plain").stderr
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    subprocess.run([*COMMAND, "in", "-o", "out"], stderr=theirs, check=True)
    shown = os.read(ours, 1 << 16)
    os.close(ours), os.close(theirs)
    assert b"0/2" in shown
    assert b"2 done" in shown


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_rerun_after_a_signal_does_only_the_rest(tmp_path, stop, status):
    source, out = save(tmp_path / "big.png", shapes(0, 600, 800)), tmp_path / "out"
    for number in range(300):
        (tmp_path / f"in/{number}.png").hardlink_to(source)
    with subprocess.Popen(
        [*COMMAND, "in", "-o", "out"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        while process.poll() is None and len(list(out.glob("*.png"))) < 10:
            time.sleep(0.002)
        process.send_signal(stop)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == status
    finished = {path.name: path.stat().st_ino for path in out.glob("*.png")}
    assert 10 <= len(finished) < 300
    assert run("in -o out").exit_code == 0
    redone = [name for name, number in finished.items() if (out / name).stat().st_ino != number]
    assert len(redone) <= 1  # The one that was in place but not yet in the manifest.
    assert listing(out) == {f"{name}.png" for name in [*range(300), "a", "b"]}
    assert len({(out / f"{number}.png").read_bytes() for number in range(300)}) == 1


def test_ctrl_c_ends_the_first_run_before_it_has_compiled(tmp_path):
    with subprocess.Popen(
        [*COMMAND, "in", "-o", "out"],
        stderr=subprocess.PIPE,
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        assert b"Compiling" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert b"Interrupted" in process.stderr.read()
    assert process.returncode == 130
    assert not list((tmp_path / "kernels").rglob("window_scan*"))


def test_rerun_after_the_manifest_could_not_grow(tmp_path):
    fill(tmp_path / "in", *(f"{number}.png" for number in range(30)))
    run("in/a.png -o warm.png")
    full = subprocess.run(
        [*COMMAND, "in", "-o", "out"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
    )
    assert full.returncode == 1
    assert f"{MANIFEST_NAME}: File too large" in full.stderr
    assert "Traceback" not in full.stderr
    assert " up to date" in run("in -o out").stderr
    assert len(entries(tmp_path / "out")) == len(listing(tmp_path / "out")) == 32


def test_help_loads_no_numpy():
    script = "import sys; from bpr_edge.cli import main; main(['detect', '-h'], standalone_mode=False)"
    subprocess.run([sys.executable, "-c", f"{script}; assert 'numpy' not in sys.modules"], check=True)
