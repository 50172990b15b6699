"""Damaged images give a result or an error that names them: no crash, hang, traceback or stray output."""

import re
import subprocess
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from pydicom.uid import JPEGLSLossless

from bpr_edge import read_image
from tests.files.images import UTM_TAGS, band_bytes, coloured, dicom_bytes, pillow_bytes, shapes, tiff_bytes
from tests.files.pdfs import Document
from tests.files.test_instruments import STACK, imagej, ome


def survive(paths, seeds):
    command = [sys.executable, "-m", "tests.files.mutations", "0", str(seeds), *map(str, paths)]
    run = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    cases = run.stdout.splitlines()
    assert run.returncode == 0, f"{cases[-1:]}\n{run.stderr}"
    assert len(cases) == seeds * len(paths)
    # libpng adds a line of its own where every checksum is right and the pixels are still wrong.
    assert [line for line in run.stderr.splitlines() if not re.search("^libpng |ompil", line)] == []


def test_drawn_files(tmp_path):
    kinds = ["JPEG", "PNG", "GIF", "TIFF", "WEBP", "BMP", "PPM", "JPEG2000", "AVIF"]
    files = [
        *(pillow_bytes(coloured(), kind, dpi=(300, 300)) for kind in kinds),
        *(pillow_bytes(shapes(0), kind, shapes(1)) for kind in ("GIF", "PNG", "TIFF", "WEBP")),
        pillow_bytes(shapes() > 100, "TIFF", compression="group4"),
        tiff_bytes(shapes().astype(np.float32), tile=(16, 16), compression="lzw", extratags=UTM_TAGS),
        imagecodecs.png_encode(coloured().astype(np.uint16)),
        band_bytes(coloured(), compression="lerc"),
        dicom_bytes(STACK[0, 0], RescaleSlope=2, PixelSpacing=[1, 2], padding=40),
        dicom_bytes(shapes(), syntax=JPEGLSLossless, encode=imagecodecs.jpegls_encode),
        imagej(STACK[0, :2, :2], axes="ZCYX"),
        ome(STACK[0, :2, :2], axes="ZCYX"),
        Document().scan(shapes(), coding="jpeg").scan(shapes() > 99, coding="fax").bytes(),
    ]
    for number, content in enumerate(files):
        (tmp_path / str(number)).write_bytes(content)
    survive(sorted(tmp_path.iterdir()), seeds=100)


def test_damaged_fax_is_refused():
    page = np.random.default_rng(0).random((60, 200)) > 0.9
    whole = pillow_bytes(page, "TIFF", compression="group4")
    np.testing.assert_array_equal(read_image(whole) > 0, page)
    with pytest.raises(ValueError, match="damaged"):
        read_image(whole[:200] + bytes(40) + whole[240:])


def test_real_files(data):
    survive(sorted(path for path in data.glob("formats/*/*") if path.stat().st_size < 20_000), seeds=6)
