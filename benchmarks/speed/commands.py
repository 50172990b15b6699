"""Whole processes: ``bpr-edge`` beside OpenCV scripts, on one file and on folders."""

import itertools
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.images import SMALL, TWELVE_MP, TWO_MP, encoded, jpeg_folder, photograph
from benchmarks.measuring import BPR_EDGE, DETECT
from benchmarks.speed.job import Job, Rival, plain

FOLDER_FILES = 2000
# On a folder it is fastest with a file for each thread, and OpenCV's own threads off.
SCRIPT = """
import sys, cv2
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

source, output, threads = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])

def one(path):
    edges = cv2.Canny(cv2.GaussianBlur(cv2.imread(str(path), cv2.IMREAD_{read}), (5, 5), 0), 50, 150)
    cv2.imwrite(f"{{output}}/{{path.stem}}.png", edges, [cv2.IMWRITE_PNG_BILEVEL, 1] * {one_bit})

cv2.setNumThreads(1 if source.is_dir() else threads)
with ThreadPoolExecutor(threads) as pool:
    list(pool.map(one, source.iterdir() if source.is_dir() else [source]))
"""
_run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)


def command_jobs() -> Iterator[Job]:
    both_cores = partial(Job, threads=(2,))
    importing = {"`import cv2`": plain(lambda _: _run([sys.executable, "-c", "import cv2"]))}
    yield both_cores("`--help`", [None], plain(lambda _: _run([*BPR_EDGE, "--help"])), importing)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        peer = {"Script": _script(scratch)}
        small, medium, large = (scratch / f"{size[0]}.jpg" for size in (SMALL, TWO_MP, TWELVE_MP))
        for path, size in ((small, SMALL), (medium, TWO_MP), (large, TWELVE_MP)):
            path.write_bytes(encoded(photograph(size, colour=True)))
        yield both_cores("A colour JPEG, 0.15 MP", [small], _ours(scratch), peer)
        yield both_cores("A colour JPEG, 12 MP", [large], _ours(scratch), peer)
        yield both_cores("2 MP with `photo`", [medium], _ours(scratch, "--model", "photo"), peer, turns=2)
        yield both_cores("2 MP to SVG", [medium], _ours(scratch, "--format", "svg"), peer, turns=2)


def first_run_jobs() -> Iterator[Job]:
    with tempfile.TemporaryDirectory() as name:
        (source := Path(name, "small.jpg")).write_bytes(encoded(photograph(SMALL, colour=True)))
        ours, peer = _ours(Path(name), NUMBA_CACHE_DIR=name), {"Script": _script(Path(name))}
        yield Job("A colour JPEG, 0.15 MP, compiling", [source], ours, peer, threads=(2,), turns=1)


def folder_jobs() -> Iterator[Job]:
    for smooth, colour in itertools.product((True, False), (False, True)):
        folder = jpeg_folder(FOLDER_FILES, colour=colour, smooth=smooth)
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            peers = {"Script": _script(scratch), "Script, 1-bit PNG": _script(scratch, one_bit=True)}
            if colour:
                peers["Script, in colour"] = _script(scratch, "COLOR")
            _ours(scratch)(2)(folder / "00000.jpg")  # It may have to compile.
            os.sync()
            title = f"{FOLDER_FILES:,} {'smooth ' * smooth}{'colour' if colour else 'grey'} JPEGs of 1 MP"
            yield Job(title, [folder], _ours(scratch), peers, threads=(2,), turns=1)


def _ours(scratch: Path, *flags: str, **environment: str) -> Rival:
    """Each run gets a new folder, since a rerun would find its work done."""
    return lambda threads: (
        lambda source: _run(
            [*DETECT, source, "-o", tempfile.mkdtemp(dir=scratch), "--threads", str(threads), *flags],
            env=os.environ | environment,
        )
    )


def _script(scratch: Path, read: str = "GRAYSCALE", *, one_bit: bool = False) -> Rival:
    script = SCRIPT.format(read=read, one_bit=int(one_bit))
    return lambda threads: (
        lambda source: _run(
            [sys.executable, "-c", script, source, tempfile.mkdtemp(dir=scratch), str(threads)]
        )
    )
