"""The kernel cache, tried on a small kernel in a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bpr_edge

KERNEL = """
from bpr_edge.kernels.compiling import kernel

from .middle import FACTOR


@kernel
def times(number):
    return FACTOR * number
"""
RUN = "from bpr_edge.sample import times; print(times(2), sum(times.stats.cache_hits.values()))"


@pytest.fixture
def package(tmp_path):
    source, package = Path(bpr_edge.__file__).parent, tmp_path / "bpr_edge"
    shutil.copytree(source / "kernels", package / "kernels", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(source / "atomic.py", package)
    (package / "__init__.py").touch()
    (package / "sample.py").write_text(KERNEL)
    (package / "middle.py").write_text("from bpr_edge.constants import FACTOR")
    (package / "constants.py").write_text("FACTOR = 3")
    return package


def run(package, before=""):
    """The kernel's result, and whether it came from the cache."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(package.parent / "cache")}
    command = [sys.executable, "-B", "-c", before + RUN]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).split()


def cached(package):
    return [path for path in (package.parent / "cache").rglob("*") if path.is_file()]


def test_cache_follows_a_constant_that_is_imported_at_second_hand(package):
    assert [run(package), run(package)] == [["6", "0"], ["6", "1"]]
    (package / "constants.py").write_text("FACTOR = 4")
    assert run(package) == ["8", "0"]
    assert len(cached(package)) == 1


def test_damaged_cache_heals(package):
    run(package)
    [path] = cached(package)
    whole = path.read_bytes()
    for damaged in b"", whole[: len(whole) // 2], whole[:900] + bytes(64) + whole[964:]:
        path.write_bytes(damaged)
        assert run(package) == ["6", "0"]
    assert run(package) == ["6", "1"]


def test_kernel_runs_uncached_on_a_full_disk(package):
    pytest.importorskip("resource")
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "
    assert run(package, full) == ["6", "0"]
    assert not cached(package)
