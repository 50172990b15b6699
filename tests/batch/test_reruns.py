"""A second run does only what is missing or stale, and loses nothing."""

import errno
import os
import shutil
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile

from bpr_edge import Detector, Progress, detect_files, train_patterns
from bpr_edge.batch.manifest import MANIFEST_NAME
from bpr_edge.files.writing import Result
from bpr_edge.options import OptionError
from bpr_edge.recognition.patterns import basic_patterns
from tests.batch.folders import assert_is_result, entries, fill, listing, snapshot
from tests.files.images import save, shapes, tiff_bytes


@pytest.fixture
def source(tmp_path):
    return fill(tmp_path / "in", "a.bmp", "b.bmp", "sub/c.bmp")


@pytest.fixture
def out(tmp_path, source):
    assert detect_files(source, tmp_path / "out").done == 3
    return tmp_path / "out"


def rewritten(source, out, *detector, **options):
    before = snapshot(out)
    assert detect_files(source, out, *detector, **options).failed == 0
    return {name for name, state in snapshot(out).items() if before.get(name) != state}


def test_nothing_is_done_twice(source, out):
    manifest = (out / MANIFEST_NAME).read_bytes()
    assert rewritten(source, out, threads=1) == set()
    assert (out / MANIFEST_NAME).read_bytes() == manifest


def test_copies_of_both_folders_are_still_up_to_date(tmp_path, source, out):
    for folder in (source, out):
        shutil.copytree(folder, tmp_path / "copy" / folder.name, copy_function=shutil.copy)
    assert rewritten(tmp_path / "copy/in", tmp_path / "copy/out") == set()


def test_changed_input_is_stale_even_with_its_old_size_and_time(source, out):
    old = (source / "a.bmp").stat()
    os.utime(save(source / "a.bmp", shapes(7)), ns=(old.st_atime_ns, old.st_mtime_ns))
    assert rewritten(source, out) == {"a.png"}
    assert_is_result(out / "a.png", source / "a.bmp")


@pytest.mark.parametrize("options", [{"sensitivity": 0.9}, {"scale": 2}, {"format": "soft"}], ids=str)
def test_changed_option_is_stale(source, out, options):
    assert len(rewritten(source, out, **options)) == 3
    assert rewritten(source, out, **options) == set()
    assert len((out / MANIFEST_NAME).read_text().splitlines()) == 4


def test_model_counts_by_its_content(tmp_path, source, out):
    windows, labels = basic_patterns()
    for steps in ([0, 4], [2, 6]):
        train_patterns(windows[steps], labels[steps]).save(tmp_path / "mine.npz")
        assert len(rewritten(source, out, model=str(tmp_path / "mine.npz"))) == 3
    (tmp_path / "mine.npz").rename(tmp_path / "renamed.npz")
    assert rewritten(source, out, Detector(model=tmp_path / "renamed.npz")) == set()


def test_missing_or_cut_results_are_made_again(source, out):
    (out / "a.png").unlink()
    os.truncate(out / "b.png", 30)
    assert rewritten(source, out) == {"a.png", "b.png"}


def test_results_of_two_types_stand_side_by_side(source, out):
    assert len(rewritten(source, out, format="npy")) == 3
    assert rewritten(source, out) == rewritten(source, out, format="npy") == set()
    assert len(rewritten(source, out, format="soft", extension="npy")) == 3


def test_superseded_results_are_cleared_away(tmp_path):
    folder, out = fill(tmp_path / "in", "a.jpg"), tmp_path / "out"
    (folder / "book.tif").write_bytes(tiff_bytes(*map(shapes, range(4))))
    detect_files(folder, out, extension="png")
    save(out / "book-004.png", shapes())  # No longer ours.
    (folder / "book.tif").write_bytes(tiff_bytes(*map(shapes, range(2))))
    fill(folder, "a.bmp")
    detect_files(folder, out, extension="png")
    assert listing(out) == {"a.jpg.png", "a.bmp.png", "book-001.png", "book-002.png", "book-004.png"}


@pytest.mark.parametrize("name", ["a.png", "sub/c.png"])
def test_edited_result_is_kept_unless_asked(source, out, name):
    edited = (out / name).read_bytes().replace(b"IDAT", b"IDAT\0")
    (out / name).write_bytes(edited)
    summary = detect_files(source, out)
    assert (summary.failed, summary.current) == (1, 2)
    assert "--overwrite" in summary.failures[0].reason
    assert (out / name).read_bytes() == edited
    assert rewritten(source, out, overwrite=True) == {name}


@pytest.mark.parametrize("name", ["edges.png", "edges.npy"])
def test_single_output_replaces_only_its_own(tmp_path, source, name):
    target = tmp_path / name
    target.write_bytes(b"somebody's work")
    assert detect_files(source / "a.bmp", target).failed == 1
    assert target.read_bytes() == b"somebody's work"
    assert detect_files(source / "a.bmp", target, overwrite=True).done == 1
    first = target.read_bytes()
    assert detect_files(source / "b.bmp", target).done == 1
    assert target.read_bytes() != first


def test_link_in_the_output_is_not_written_through(tmp_path, source, out):
    elsewhere = save(tmp_path / "precious.png", shapes())
    before = elsewhere.read_bytes()
    (out / "a.png").unlink()
    (out / "a.png").symlink_to(elsewhere)
    assert detect_files(source, out).failed == 1
    assert detect_files(source, out, overwrite=True).done == 1
    assert elsewhere.read_bytes() == before


def test_broken_image_fails_alone_and_keeps_its_old_result(source, out):
    good = (source / "a.bmp").read_bytes()
    (source / "a.bmp").write_bytes(good[:2000])
    (source / "book.tif").write_bytes(tiff_bytes(shapes(), shapes(), compression="zlib")[:-20] + bytes(20))
    (source / "text.jpg").write_text("404 Not Found")
    before = snapshot(out)
    summary = detect_files(source, out)
    assert (summary.failed, summary.current) == (3, 2)
    assert all(failure.reason.startswith(f"{failure.source}: ") for failure in summary.failures)
    assert "ends early (2,000 bytes)" in entries(out)["a.bmp"]["reason"]
    assert snapshot(out) == before
    (source / "a.bmp").write_bytes(good)
    assert detect_files(source, out).done == 1


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")], ids=repr)
def test_run_that_is_stopped_goes_on_where_it_left_off(tmp_path, monkeypatch, fault, threads):
    folder, out = fill(tmp_path / "in", *(f"{n:02}.png" for n in range(30))), tmp_path / "out"
    write = Result.write

    def half_write(self, stream, *others):
        if self.file.name.endswith("20.png"):
            stream.write(b"\x89PNG")
            raise fault
        write(self, stream, *others)

    with monkeypatch.context() as patch:
        patch.setattr(Result, "write", half_write)
        with pytest.raises(type(fault)):
            detect_files(folder, out, threads=threads)
    finished = listing(out)
    assert 5 < len(finished) < 30
    assert finished == entries(out).keys()
    assert rewritten(folder, out) == listing(folder) - finished


def test_two_runs_take_turns(source, tmp_path):
    waiting = threading.Event()

    class Second(Progress):
        def waiting(self, message):
            waiting.set()

    class First(Progress):
        def started(self, summary):
            self.second = pool.submit(detect_files, source, tmp_path / "out", progress=Second())
            assert waiting.wait(30)

    with ThreadPoolExecutor(1) as pool:
        first = First()
        assert detect_files(source, tmp_path / "out", progress=first).done == 3
        assert first.second.result().current == 3
    assert len(listing(tmp_path / "out")) == 3


@pytest.mark.parametrize("options", [{"sensitivty": 1}, {"format": "gif"}, {"threads": 0}], ids=str)
def test_bad_option_is_refused_before_anything_is_written(tmp_path, source, options):
    with pytest.raises(OptionError, match=next(iter(options))):
        detect_files(source, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_large_tiff_is_never_held_whole(tmp_path):
    image = np.tile(shapes(0, 500, 500), (16, 16))
    tifffile.imwrite(tmp_path / "map.tif", image, tile=(256, 256))
    expected = Detector().detect(image)
    tracemalloc.start()
    try:
        detect_files(tmp_path / "map.tif", tmp_path / "edges.tif", threads=2)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < image.nbytes
    assert np.array_equal(tifffile.imread(tmp_path / "edges.tif"), expected)


def test_result_is_not_replaced_by_that_of_a_namesake_from_elsewhere(tmp_path, source, out):
    other = save(tmp_path / "other/a.bmp", shapes(9))
    before = snapshot(out)
    for _ in range(2):
        (failure,) = detect_files(other.parent, out).failures
        assert f"would replace that of {source / 'a.bmp'}" in failure.reason
    assert snapshot(out) == before
    assert rewritten(source, out) == set()
    assert rewritten(other.parent, out, overwrite=True) == {"a.png"}
    assert_is_result(out / "a.png", other)


def test_input_that_was_moved_and_edited_is_no_namesake(tmp_path, source, out):
    moved = source.rename(tmp_path / "moved")
    save(moved / "a.bmp", shapes(9))
    assert rewritten(moved, out) == {"a.png"}


def test_last_result_of_a_broken_file_is_not_given_to_a_neighbour(source, out):
    (source / "a.bmp").write_bytes(b"")
    detect_files(source, out)
    assert rewritten(save(source / "a.gif", shapes(9)), out) == {"a.gif.png"}
