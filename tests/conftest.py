import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from benchmarks.datasets import DATA

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data() -> Path:
    """The research data, which is not part of the repository."""
    if not DATA.is_dir():
        missing = pytest.fail if os.environ.get("CI") else pytest.skip
        missing(f"no research data at {DATA}; set BPR_EDGE_DATA")
    return DATA


@pytest.fixture(scope="session")
def program():
    """Finds a program on PATH, or skips the test."""

    def find(*names):
        path = next(filter(None, map(shutil.which, names)), None)
        if not path:
            missing = pytest.fail if os.environ.get("CI") else pytest.skip
            missing(f"no {names[0]} on PATH; install it to run this test")
        return path

    return find


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    """Share the whole suite among the cores. Neighbouring tests stay together, and so compile once."""
    is_whole = config.args_source == config.ArgsSource.TESTPATHS and not config.option.usepdb
    if is_whole and getattr(config.option, "numprocesses", 0) is None and not hasattr(config, "workerinput"):
        vars(config.option).update(numprocesses="auto", maxprocesses=4, dist="worksteal")


def pytest_collection_modifyitems(items):
    lines = Path(__file__).with_name("known_faults.txt").read_text("utf-8").splitlines()
    faults = dict(line.split("  # ") for line in lines if not line.startswith("#"))
    for item in items:
        if item.nodeid in faults:
            item.add_marker(pytest.mark.xfail(reason=faults[item.nodeid], strict=False))
