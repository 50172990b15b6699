"""What a rerun replaces, removes and repairs."""

import os

import pytest
from click.testing import CliRunner

from bpr_edge import detect_files
from bpr_edge.batch.manifest import MANIFEST_NAME
from bpr_edge.cli import main
from bpr_edge.options import OptionError
from tests.batch.folders import fill, listing
from tests.files.images import save, shapes, tiff_bytes


@pytest.mark.parametrize("output", ["out", "out/a.{}"])
@pytest.mark.parametrize(
    ("extension", "ending", "added"),
    [
        ("svg", b"</svg>\n", b"<g/>"),
        ("json", b"}\n", b',"by":"me"'),
        ("dxf", b"  0\nEOF\n", b"999\nme\n"),
        ("tif", b"", b"me"),
        ("csv", b"", b"me\n"),
    ],
)
def test_addition_after_the_stamp_is_an_edit(tmp_path, output, extension, ending, added):
    source, result = save(tmp_path / "a.bmp", shapes()), tmp_path / f"out/a.{extension}"
    detect_files(source, tmp_path / output.format(extension), format=extension)
    edited = result.read_bytes().removesuffix(ending) + added + ending
    result.write_bytes(edited)
    assert detect_files(source, tmp_path / output.format(extension), format=extension).failed == 1
    assert result.read_bytes() == edited


@pytest.mark.parametrize("name", ["index.html", "index.png"])
def test_report_replaces_only_an_unedited_report(tmp_path, name):
    image, report = save(tmp_path / "a.png", shapes()), tmp_path / name

    def run(*flags, output=report):
        return CliRunner().invoke(main, ["compare", str(image), "-o", str(output), *flags]).exit_code

    report.write_bytes(b"mine")
    assert (run(), report.read_bytes()) == (2, b"mine")
    assert [run("--overwrite"), run()] == [0, 0]
    report.write_bytes(report.read_bytes() + b"mine")
    assert [run(), run("--overwrite", output=image)] == [2, 2]


@pytest.mark.parametrize(
    ("source", "name"),
    [("in/a.png", name) for name in ("a.topojson", "a.x", "a.3gp", "a.edges")]
    + [("in", "all.gpkg"), ("in", "all.doc")],
)
def test_unknown_extension_makes_no_folder(tmp_path, source, name):
    fill(tmp_path / "in", "a.png")
    with pytest.raises(OptionError, match="cannot write"):
        detect_files(tmp_path / source, tmp_path / name)
    assert not (tmp_path / name).exists()
    assert detect_files(tmp_path / source, f"{tmp_path / name}/").done == 1


@pytest.mark.parametrize("extension", ["png", "npy"])
def test_named_output_leaves_no_page_of_an_earlier_one(tmp_path, extension):
    def written(count):
        (tmp_path / f"{count}.tif").write_bytes(tiff_bytes(*map(shapes, range(count))))
        assert detect_files(tmp_path / f"{count}.tif", tmp_path / f"out/book.{extension}").done == 1
        return sorted(path.stem for path in (tmp_path / "out").glob(f"*.{extension}"))

    detect_files(save(tmp_path / "a.png", shapes()), tmp_path / f"out/book-2024.{extension}")
    assert len(written(4)) == 5
    assert written(2) == ["book-001", "book-002", "book-2024"]
    assert written(1) == ["book", "book-2024"]
    (tmp_path / f"out/book-003.{extension}").write_bytes(b"mine")
    assert written(2) == ["book-001", "book-002", "book-003", "book-2024"]


def test_pages_are_cleared_away_without_the_manifest(tmp_path):
    for count in (4, 2):
        (tmp_path / "book.tif").write_bytes(tiff_bytes(*map(shapes, range(count))))
        detect_files(tmp_path / "book.tif", tmp_path / "out", extension="png")
        (tmp_path / "out" / MANIFEST_NAME).unlink()
    assert listing(tmp_path / "out") == {"book-001.png", "book-002.png"}


def test_pages_of_a_deleted_input_stay(tmp_path):
    (fill(tmp_path / "in", "b.png") / "a.tif").write_bytes(tiff_bytes(shapes(0), shapes(1)))
    detect_files(tmp_path / "in", tmp_path / "out", extension="png")
    (tmp_path / "in/a.tif").unlink()
    detect_files(fill(tmp_path / "in", "a.jpg"), tmp_path / "out", extension="png")
    assert listing(tmp_path / "out") == {"a-001.png", "a-002.png", "a.png", "b.png"}


@pytest.mark.parametrize("extension", ["bmp", "npy"])
@pytest.mark.parametrize(
    ("ruin", "keeps_time"),
    [
        (lambda data: bytes(len(data)), True),
        (lambda data: bytes(len(data)), False),
        (lambda data: data[:512] + bytes(1024) + data[1536:], False),
        (lambda data: data[:900].ljust(len(data), b"\0"), False),
        (lambda data: data[::-1], True),
    ],
    ids=["zeros", "zeros, later", "hole", "tail", "stale blocks"],
)
def test_rerun_repairs_what_a_power_cut_left(tmp_path, extension, ruin, keeps_time):
    folder, result = fill(tmp_path / "in", "a.png", "b.png"), tmp_path / f"out/a.{extension}"
    detect_files(folder, tmp_path / "out", format=extension)
    good, status = result.read_bytes(), result.stat()
    result.write_bytes(ruin(good))
    os.utime(result, ns=(0, status.st_mtime_ns + (0 if keeps_time else 10**9)))
    summary = detect_files(folder, tmp_path / "out", format=extension)
    assert (summary.done, summary.current, result.read_bytes()) == (1, 1, good)
