import multiprocessing
import sys

import cv2
import numpy as np
import pytest

from bpr_edge import Detector
from bpr_edge.recognition.model import built_in_names
from tests.geometry.shapes import disc, painted


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("model", built_in_names())
def test_a_forked_child_can_use_what_its_parent_has_used(model):
    ring = painted(lambda z: disc(48 + 48j, 33)(z) & ~disc(48 + 48j, 28)(z), ground=220, ink=40, noise=2)
    image, detector = np.tile(ring, (6, 6)).round().astype(np.uint8), Detector(model, threads=2)

    def results():
        return detector.detect(image).tobytes(), detector.segment(image).tobytes(), len(detector.trace(image))

    def in_child():
        same = results() == expected
        cv2.setNumThreads(1)  # As data loaders do. It waits for each thread of OpenCV's pool.
        sys.exit(not (same and results() == expected))

    threads, expected = cv2.getNumThreads(), results()
    child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
    assert cv2.getNumThreads() == threads
