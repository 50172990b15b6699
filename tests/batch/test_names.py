"""Which files are taken, and where their results go."""

import os
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bpr_edge import detect_files
from bpr_edge.batch.catalogue import Catalogue
from bpr_edge.batch.inputs import Input
from bpr_edge.options import OptionError
from tests.batch.folders import assert_is_result, entries, fill, listing, snapshot
from tests.files.images import UTM_TAGS, pillow_bytes, save, shapes, tiff_bytes


@pytest.mark.parametrize(
    "names",
    [
        {"a.jpg": "a.png", "deep/er/b.tif": "deep/er/b.png", "v1.2.BMP": "v1.2.png", ".dot.png": ".dot.png"},
        {"a.jpg": "a.jpg.png", "a.png": "a.png.png", "b/a.gif": "b/a.png"},
        {"a.jpg": "a.jpg.png", "a.png": "a.png.png", "a.jpg.tif": "a.jpg.tif.png"},
    ],
)
def test_folder_is_mirrored(tmp_path, names):
    summary = detect_files(fill(tmp_path / "in", *names), tmp_path / "out")
    assert (summary.done, summary.failed) == (len(names), 0)
    assert listing(tmp_path / "out") == set(names.values())
    for source, result in names.items():
        assert_is_result(tmp_path / "out" / result, tmp_path / "in" / source)
        assert entries(tmp_path / "out")[source]["outputs"][0]["path"] == result


def test_any_file_name_works(tmp_path):
    stems = [
        "-o",
        "a b",
        "é日本🙂",
        "new\nline",
        "\x1b[2J",
        "$(x);'\"\\",
        "[*]?",
        "%s{}",
        os.fsdecode(b"\xe9t\xe9"),
    ]
    fill(tmp_path / "in", *(f"{stem}/{stem}.bmp" for stem in stems))
    assert detect_files(tmp_path / "in", tmp_path / "out").done == len(stems)
    assert listing(tmp_path / "out") == {f"{stem}/{stem}.png" for stem in stems}
    assert detect_files(tmp_path / "in", tmp_path / "out").current == len(stems)


def test_longest_names_still_get_a_result_each(tmp_path):
    fill(tmp_path / "in", "é" * 125 + "x.jpg", "é" * 125 + "x.png")
    assert detect_files(tmp_path / "in", tmp_path / "out").done == len(listing(tmp_path / "out")) == 2
    assert detect_files(tmp_path / "in", tmp_path / "out").current == 2


def test_content_decides_what_is_an_image(tmp_path):
    folder = fill(tmp_path / "in", "a.jpg")
    (folder / "no extension").write_bytes(pillow_bytes(shapes(), "PNG"))
    (folder / "a.txt").write_text("a caption")
    (folder / "Thumbs.db").write_bytes(b"\xd0\xcf\x11\xe0")
    (folder / "._a.jpg").write_bytes(b"\x00\x05\x16\x07 Mac OS X")
    (folder / "gone").symlink_to("nowhere")
    (folder / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe.png")
    summary = detect_files(folder, tmp_path / "out")
    assert (summary.done, summary.skipped, summary.failed) == (2, 5, 0)
    assert listing(tmp_path / "out") == {"a.png", "no extension.png"}
    assert entries(tmp_path / "out")["Thumbs.db"]["status"] == "skipped"


def test_several_inputs_keep_what_tells_them_apart(tmp_path):
    fill(tmp_path, "x/scans/a.png", "y/scans/a.png", "photos/a.png", "x/b.png", "y/b.png", "c.png")
    given = ["x/scans", "y/scans", "photos", "x/b.png", "y/b.png", "c.png", "c.png", "photos/a.png"]
    assert detect_files([tmp_path / name for name in given], tmp_path / "out").done == 6
    for name in listing(tmp_path / "out"):
        assert_is_result(tmp_path / "out" / name, tmp_path / name)


def test_one_file_at_a_time_does_not_replace_a_neighbours_result(tmp_path):
    fill(tmp_path, "a.jpg", "a.bmp")
    for name in ("a.jpg", "a.bmp", "a.jpg", "a.bmp"):
        detect_files(tmp_path / name, tmp_path / "out")
    assert listing(tmp_path / "out") == {"a.png", "a.bmp.png"}
    assert_is_result(tmp_path / "out/a.png", tmp_path / "a.jpg")


def test_pages_and_places_go_to_tiff_unless_told(tmp_path):
    folder = fill(tmp_path / "in", "clash-002.jpg")
    for name in ("book.tif", "clash.tif"):
        (folder / name).write_bytes(tiff_bytes(shapes(1), shapes(2)))
    (folder / "map.tif").write_bytes(tiff_bytes(shapes(), extratags=UTM_TAGS))
    detect_files(folder, tmp_path / "auto")
    assert listing(tmp_path / "auto") == {"book.tif", "clash.tif", "clash-002.png", "map.tif"}
    detect_files(folder, tmp_path / "png", extension="png")
    numbered = {f"{stem}-00{page}.png" for stem in ("book", "clash.tif") for page in (1, 2)}
    assert listing(tmp_path / "png") == {*numbered, "clash-002.png", "map.png"}
    assert_is_result(tmp_path / "png/book-002.png", folder / "book.tif", page=1)
    detect_files(folder / "book.tif", tmp_path / "one/edges.PNG")
    assert listing(tmp_path / "one") == {"edges-001.PNG", "edges-002.PNG"}


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("output", [".", "edges", "..", "../link"])
def test_inputs_survive_and_results_breed_no_more(tmp_path, output, overwrite):
    folder = fill(tmp_path / "in", "a.png", "b.jpg", "c.png", "c.png.png", "in/a.png", "sub/d.tif")
    (tmp_path / "link").symlink_to(folder)
    before = snapshot(folder)
    assert detect_files(folder, folder / output, overwrite=overwrite).done == 6
    after = snapshot(tmp_path)
    assert before.items() <= snapshot(folder).items()
    again = detect_files(folder, folder / output, overwrite=overwrite)
    assert (again.done, again.current, again.failed) == (0, 6, 0)
    assert snapshot(tmp_path) == after


def test_results_are_known_without_their_manifest(tmp_path):
    folder = fill(tmp_path / "in", "a.png", "b.jpg")
    detect_files(folder / "a.png", folder / "a-edges.tif")
    detect_files(folder, folder / "edges")
    (folder / "edges/a.png").rename(folder / "moved.png")
    detect_files(folder, tmp_path / "out")
    assert listing(tmp_path / "out") == {"a.png", "b.png"}


def test_a_wildcard_does_not_take_in_results_but_naming_one_does(tmp_path):
    fill(tmp_path / "in", "a.png", "b.png")
    for _ in range(2):
        detect_files(sorted(tmp_path.glob("in/*.png")), tmp_path / "in")
    assert len(listing(tmp_path / "in")) == 4
    assert detect_files(tmp_path / "in/a.png.png", tmp_path / "out").done == 1


@pytest.mark.parametrize("name", ["a.png", "hard.png", "soft.png", "sub/../a.png"])
def test_one_file_is_never_its_own_output(tmp_path, name):
    source = save(tmp_path / "a.png", shapes())
    (tmp_path / "hard.png").hardlink_to(source)
    (tmp_path / "soft.png").symlink_to(source)
    (tmp_path / "sub").mkdir()
    before = snapshot(tmp_path)
    with pytest.raises(OptionError, match="would replace the input"):
        detect_files(source, tmp_path / name, overwrite=True)
    assert snapshot(tmp_path) == before


@given(
    names=st.sets(st.from_regex(r"[aA](-00[12]|-2)?(\.(png|jpg|PNG)){0,2}", fullmatch=True), max_size=10),
    counts=st.lists(st.integers(1, 2), min_size=10, max_size=10),
    ignores_case=st.booleans(),
)
def test_no_two_inputs_share_a_result(names, counts, ignores_case):
    given_out = []
    found = [Input(name, name) for name in names]
    with closing(Catalogue(found, Path("/nowhere"), ignores_case=ignores_case)) as catalogue:
        for source, count in zip(catalogue, counts, strict=False):
            chosen = catalogue.names_for(source, "png", count, lambda name: False)
            catalogue.take(chosen)
            given_out += [name.lower() if ignores_case else name for name in chosen]
    assert len(set(given_out)) == sum(counts[: len(names)])
