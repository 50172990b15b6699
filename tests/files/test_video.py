"""A map for each frame of a video."""

import threading
import tracemalloc

import cv2
import numpy as np
import pytest
import tifffile

from bpr_edge import Progress, detect, detect_files, open_image, read_image
from bpr_edge.files.page import CutOffError, ImageError, TooLargeError
from tests.batch.folders import listing
from tests.files.images import coloured, shapes, tiff_bytes, video

FRAMES = [coloured(seed) for seed in range(6)]
MAPS = np.array([detect(frame) for frame in FRAMES])
KINDS = [("avi", "FFV1"), ("mkv", "FFV1"), ("mp4", "mp4v"), ("mov", "mp4v")]


def frames_of(path):
    with open_image(path) as file:
        return np.array([page.pixels for page in file])


def test_frames_are_pages_in_any_order(tmp_path):
    clip = video(tmp_path / "clip.avi", FRAMES)
    with open_image(clip.read_bytes()) as file:
        assert (file.sizes, file.frame_rate) == ([(48, 70)] * 6, 25)
        assert len(list(file)) == 6
        for index in (2, 2, 5, 0):
            np.testing.assert_array_equal(file.page(index).pixels, FRAMES[index])
    with pytest.warns(UserWarning, match="first of 6"):
        read_image(clip)
    with pytest.raises(TooLargeError):
        read_image(clip, 0, max_megapixels=0.001)


def test_video_goes_to_a_tiff_or_to_numbered_images(tmp_path):
    clip = video(tmp_path / "clip.mkv", FRAMES)
    for name in ("out/edges.tif", "out/edges.png"):
        assert detect_files(clip, tmp_path / name).done == 1
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out/edges.tif"), MAPS)
    np.testing.assert_array_equal(
        [read_image(tmp_path / f"out/edges-00{n}.png") > 0 for n in range(1, 7)], MAPS
    )


@pytest.mark.parametrize(("extension", "codec"), KINDS)
def test_video_goes_to_a_video_at_its_own_rate(tmp_path, extension, codec, capfd):
    clip, target = video(tmp_path / "clip.avi", FRAMES, rate=12.5), tmp_path / f"edges.{extension}"
    for _ in range(2):  # The second run knows the first one's result.
        assert detect_files(clip, target).done == 1
    assert cv2.VideoCapture(str(target)).get(cv2.CAP_PROP_FPS) == 12.5
    np.testing.assert_array_equal(frames_of(target)[..., 1] > 127, MAPS)
    assert capfd.readouterr().err == ""


def test_odd_side_is_padded_and_unequal_pages_are_refused(tmp_path):
    (tmp_path / "a.tif").write_bytes(tiff_bytes(*[coloured(0, 49, 71)] * 2))
    detect_files(tmp_path / "a.tif", tmp_path / "a.avi", format="overlay")
    detect_files(tmp_path / "a.tif", tmp_path / "b.tif", format="overlay")
    np.testing.assert_array_equal(frames_of(tmp_path / "a.avi")[:, :49, :71], frames_of(tmp_path / "b.tif"))
    (tmp_path / "a.tif").write_bytes(tiff_bytes(shapes(), shapes(0, 60, 60)))
    assert "differ in size" in detect_files(tmp_path / "a.tif", tmp_path / "c.avi").failures[0].reason


@pytest.mark.parametrize(("extension", "codec"), KINDS)
def test_video_that_is_cut_off_is_an_error(tmp_path, extension, codec):
    content = video(tmp_path / f"clip.{extension}", FRAMES, codec).read_bytes()
    for share in (0.3, 0.6, 0.95):
        with pytest.raises(CutOffError):
            frames_of(content[: int(share * len(content))])


def test_frame_that_cannot_be_decoded_is_not_the_end(tmp_path):
    content = bytearray(video(tmp_path / "clip.avi", FRAMES, "MJPG").read_bytes())
    start = [at for at in range(len(content)) if content.startswith(b"\xff\xd8\xff", at)][3]
    end = content.index(b"\xff\xd9", start)
    content[start:end] = bytes(end - start)
    with pytest.raises(ImageError, match="frame 4 cannot be decoded"):
        frames_of(bytes(content))


@pytest.mark.parametrize("threads", [1, 2])
def test_progress_hears_of_each_frame_in_its_own_thread(tmp_path, threads):
    heard = []

    class Listener(Progress):
        def page(self, source, number, count):
            heard.append((source[-5], number, count, threading.current_thread()))

    (tmp_path / "in").mkdir()
    for name in "ab":
        video(tmp_path / f"in/{name}.avi", FRAMES)
    detect_files(tmp_path / "in", tmp_path / "out", progress=Listener(), threads=threads)
    assert listing(tmp_path / "out") == {"a.tif", "b.tif"}
    assert sorted(heard) == [(name, n, 6, threading.current_thread()) for name in "ab" for n in range(1, 7)]


@pytest.mark.parametrize("extension", ["tif", "avi"])
def test_memory_does_not_grow_with_the_frames(tmp_path, extension):
    peaks = []
    for count in (20, 20, 120):
        clip = video(tmp_path / "clip.mp4", [coloured(0, 480, 640)] * count, "mp4v")
        tracemalloc.start()
        try:
            assert detect_files(clip, tmp_path / f"edges.{extension}", format="soft").done == 1
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    assert peaks[2] < peaks[1] + 4 * 480 * 640 * 3
