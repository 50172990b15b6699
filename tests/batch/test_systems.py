"""Other systems, simulated as their documentation describes them."""

import errno
import fcntl
import os
import resource
import subprocess
import sys
from pathlib import PureWindowsPath

import numpy as np
import pytest

from bpr_edge import detect_files
from bpr_edge.batch.inputs import labels
from bpr_edge.cli import main
from bpr_edge.files.limits import memory_bytes
from bpr_edge.kernels import cgroups
from bpr_edge.kernels.bands import available_cores
from bpr_edge.options import OptionError
from tests.batch import test_reruns
from tests.batch.folders import fill, listing
from tests.files.images import save, shapes


def command(*arguments, **settings):
    return subprocess.run(
        [sys.executable, "-m", "bpr_edge", *map(str, arguments)], capture_output=True, **settings
    )


@pytest.mark.parametrize("name", sorted(main.commands))
def test_help_can_be_piped_on_windows(name):
    run = command(name, "--help", env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert (run.returncode, run.stderr) == (0, b"")


def test_any_name_can_be_piped_on_windows(tmp_path):
    edges = save(tmp_path / "東京.png", np.eye(50, dtype=bool))
    run = command("evaluate", edges, edges, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert (run.returncode, rb"\u6771" in run.stdout) == (0, True)


def test_inputs_on_several_drives_get_a_folder_each():
    paths = [PureWindowsPath(path) for path in (r"C:\DCIM", r"D:\DCIM", r"\\nas\photos\2024\DCIM")]
    assert labels(paths) == ["C/DCIM", "D/DCIM", "nas-photos/2024/DCIM"]
    assert labels([PureWindowsPath(path) for path in (r"C:\x\a\b.png", r"C:\x\b.png")]) == [
        "a/b.png",
        "b.png",
    ]


def test_deep_tree_needs_few_open_files(tmp_path):
    folder = fill(tmp_path / "in", "d/" * 280 + "a.png")
    run = command(
        "detect",
        folder,
        "-o",
        tmp_path / "out",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
    )
    assert run.returncode == 0, run.stderr


@pytest.fixture
def no_inodes(monkeypatch):
    class Unnumbered:
        st_ino = 0

        def __init__(self, status):
            self.status = status

        def __getattr__(self, name):
            return getattr(self.status, name)

    for name in ("stat", "lstat", "fstat"):
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda *given, real=real, **more: Unnumbered(real(*given, **more)))


def test_folder_whose_files_are_all_numbered_zero(tmp_path, no_inodes):
    folder = fill(tmp_path / "in", "a.png", "sub/b.png", "sub/deeper/c.png")
    (folder / "sub/loop").symlink_to(folder)
    assert detect_files(folder, folder / "out").done == 3
    assert detect_files(folder, folder / "out").current == 3
    assert listing(folder / "out") == {"a.png", "sub/b.png", "sub/deeper/c.png"}
    assert detect_files(save(tmp_path / "other/a.png", shapes(9)), folder / "out").failed == 1
    with pytest.raises(OptionError, match="replace the input"):
        detect_files(folder / "a.png", folder / "sub/loop/a.png", overwrite=True)


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOSYS, errno.EINVAL, errno.EPERM])
def test_runs_take_turns_where_locks_and_syncing_are_refused(tmp_path, monkeypatch, code):
    def refusing(code):
        def refuse(*_):
            raise OSError(code, os.strerror(code))

        return refuse

    monkeypatch.setattr(fcntl, "flock", refusing(code))
    monkeypatch.setattr(os, "fsync", refusing(errno.EINVAL))
    test_reruns.test_two_runs_take_turns(fill(tmp_path / "in", "a.bmp", "b.bmp", "c.bmp"), tmp_path)


def test_killed_run_does_not_block_a_folder_without_locks(tmp_path):
    script = """if True:
        import errno, fcntl, os, sys, bpr_edge

        def refuse(*_):
            raise OSError(errno.ENOLCK, "No locks available")

        class Killer(bpr_edge.Progress):
            def started(self, summary):
                os._exit(int(sys.argv[1]))

        fcntl.flock = refuse
        bpr_edge.detect_files("in", "out", progress=Killer())
    """
    fill(tmp_path / "in", "a.png")
    for status in ("7", "8"):
        assert subprocess.run(
            [sys.executable, "-c", script, status], cwd=tmp_path, timeout=60
        ).returncode == int(status)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": "300000000", "cpu.max": "50000 100000"}),
        (
            "0::/pod/job",
            {
                "pod/memory.max": "300000000",
                "pod/job/memory.max": "max",
                "pod/cpu.max": "max 100000",
                "pod/job/cpu.max": "100000 100000",
            },
        ),
        (
            "4:memory:/job\n3:cpu,cpuacct:/job",
            {
                "memory/memory.limit_in_bytes": "9223372036854771712",
                "memory/job/memory.limit_in_bytes": "300000000",
                "cpu,cpuacct/cpu.cfs_quota_us": "-1",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
                "cpu,cpuacct/job/cpu.cfs_quota_us": "80000",
                "cpu,cpuacct/job/cpu.cfs_period_us": "100000",
            },
        ),
    ],
    ids=["container", "nested", "version 1"],
)
def test_limits_of_a_control_group_are_obeyed(tmp_path, monkeypatch, membership, files):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(cgroups, "MOUNT", tmp_path)
    monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr("bpr_edge.kernels.bands.cpu_quota", cgroups.cpu_quota.__wrapped__)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    assert (memory_bytes.__wrapped__(), available_cores()) == (300_000_000, 1)
