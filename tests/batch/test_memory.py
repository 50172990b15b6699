"""The size limit and the budget follow what the format takes."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bpr_edge import detect_files
from bpr_edge.batch.workers.budget import MemoryBudget
from bpr_edge.files.writing import Result
from tests.files.images import save, shapes

MEGA = 10**6


@pytest.fixture
def memory(monkeypatch):
    """Sets the machine's memory in megabytes."""

    def pretend(megabytes):
        for module in "files.limits", "batch.workers.budget":
            monkeypatch.setattr(f"bpr_edge.{module}.memory_bytes", lambda: megabytes * MEGA)
        monkeypatch.setattr("bpr_edge.batch.workers.work.MEMORY_BUDGET", MemoryBudget())

    return pretend


@pytest.mark.parametrize(
    ("name", "limit"), [("soft", 5), ("regions", 1), ("labels", 1), ("svg", 1), ("dxf", 1), ("json", 1)]
)
def test_page_that_fits_as_a_map_is_refused_for_costlier_work(tmp_path, memory, name, limit):
    page = save(tmp_path / "page.bmp", shapes(0, 2000, 3000))
    memory(200)
    assert detect_files(page, tmp_path / "maps").done == 1
    (failure,) = detect_files(page, tmp_path / "out", format=name).failures
    assert f"over the limit of {limit} megapixels" in failure.reason


def test_given_limit_counts_for_more_than_the_format(tmp_path, memory):
    memory(200)
    page = save(tmp_path / "page.bmp", shapes(0, 1000, 2000))
    assert detect_files(page, tmp_path / "out", format="labels").failed == 1
    assert detect_files(page, tmp_path / "out", format="labels", max_megapixels=2).done == 1


@pytest.mark.parametrize(
    ("options", "together"),
    [
        ({"format": "soft"}, True),
        ({"format": "labels"}, False),
        ({"format": "svg"}, True),
        ({"format": "dxf"}, False),
        ({"format": "svg", "model": "lines"}, False),
    ],
    ids=str,
)
def test_pages_run_together_only_if_their_work_fits(tmp_path, monkeypatch, memory, options, together):
    for name in "a", "b":
        save(tmp_path / "in" / f"{name}.bmp", shapes(0, 1000, 2000))
    memory(1000 if options["format"] in ("svg", "dxf") else 600)
    both, met = threading.Barrier(2), []

    def meet(*_):
        try:
            both.wait(20 if together else 0.3)
            met.append(True)
        except threading.BrokenBarrierError:
            met.append(False)

    monkeypatch.setattr(Result, "write", meet)
    detect_files(tmp_path / "in", tmp_path / "out", threads=2, **options)
    assert met == [together, together]


def test_huge_page_runs_alone_however_much_memory_there_is(monkeypatch, memory):
    memory(10**6)
    monkeypatch.setattr("bpr_edge.batch.workers.budget.available_cores", lambda: 2)
    budget, entered = MemoryBudget(), threading.Event()

    def second():
        with budget.holding(30 * MEGA, 480 * MEGA) as alone:
            entered.set()
            return alone

    with ThreadPoolExecutor(1) as pool:
        with budget.holding(400 * MEGA, 6400 * MEGA) as alone:
            later = pool.submit(second)
            assert alone
            assert not entered.wait(0.1)
        assert later.result() is False
