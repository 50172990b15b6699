"""A drop stroke with no keep marks, on real images."""

from pathlib import Path

import numpy as np
import pytest

import bpr_edge

SAMPLES = Path(__file__).parents[2] / "samples"


@pytest.mark.parametrize(("top", "bottom"), [(265, 275), (250, 290), (90, 110), (80, 120)])
def test_a_stroke_removes_edges_under_it_even_if_they_look_like_all_others(top, bottom):
    image, detector = bpr_edge.read_image(SAMPLES / "stained-scan.jpg"), bpr_edge.Detector()
    drop = np.zeros(image.shape[:2], bool)
    drop[top:bottom, 330:520] = True
    before, after = (
        which.detect(image)[drop].sum() for which in (detector, detector.teach(image, drop=drop))
    )
    assert after < before / 2
