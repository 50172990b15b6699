"""Files that would not fit in memory are refused from their headers, and large ones take turns."""

import numpy as np
import pytest
from PIL import Image

import bpr_edge
from bpr_edge.evaluation import evaluator

WORKS = [bpr_edge.evaluate, bpr_edge.evaluate_regions, bpr_edge.compare, bpr_edge.train]


def limit_memory(monkeypatch, megabytes):
    monkeypatch.setattr("bpr_edge.evaluation.room.memory_bytes", lambda: megabytes * 10**6)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A line on 2 MP: 32 MB to read, and 96 MB or more to work on."""
    folder = tmp_path_factory.mktemp("large")
    line = np.eye(1000, 2000, dtype=np.uint8) * 255
    Image.fromarray(line).save(folder / "a.png")
    np.save(folder / "b.npy", line)
    return folder


@pytest.mark.parametrize("name", ["a.png", "b.npy"])
@pytest.mark.parametrize("work", WORKS)
def test_a_file_that_can_be_read_but_not_worked_on_is_refused(monkeypatch, folder, work, name):
    limit_memory(monkeypatch, 80)
    for given in (folder / name, np.eye(9)), (np.eye(9), folder / name):
        with pytest.raises(ValueError, match=rf"{name}: too large: 2,000 × 1,000 .* 80 MB; shrink it"):
            work(*given)


def test_a_comparison_needs_less_without_truth_and_more_with_another_model(monkeypatch, folder):
    limit_memory(monkeypatch, 80)
    assert bpr_edge.compare(folder / "a.png").rows[0].width == 2000
    with pytest.raises(ValueError, match="too large"):
        bpr_edge.compare(folder / "a.png", detector=bpr_edge.Detector("lines"))


@pytest.mark.parametrize(("megabytes", "workers"), [(100, 1), (400, 2), (4000, 4)])
def test_only_as_many_are_scored_at_once_as_fit(monkeypatch, folder, megabytes, workers):
    limit_memory(monkeypatch, megabytes)
    sizes, pool = set(), evaluator.ThreadPoolExecutor
    monkeypatch.setattr(evaluator, "ThreadPoolExecutor", lambda size: sizes.add(size) or pool(size))
    assert bpr_edge.evaluate(folder, folder, threads=4).ods == 1
    assert sizes == {workers}
