"""F on the research data does not drop. Each floor is a little under what a release has scored."""

import pytest

from benchmarks.datasets import load, score
from bpr_edge import Detector


@pytest.mark.parametrize(
    "model, dataset, floor",
    [
        ("basic", "scans", 0.954),
        ("basic", "scans-more", 0.92),
        ("basic", "bsds", 0.61),
        ("basic", "uded", 0.794),
        ("lines", "ink", 0.912),
        ("scan", "scans", 0.975),
        ("scan", "scans-more", 0.945),
        ("photo", "bsds", 0.777),
    ],
)
def test_f_holds(data, model, dataset, floor):
    assert score(Detector(model).detect, load(dataset, colour=model == "photo")) >= floor
