"""The compiled thinning and matching against slow, obvious versions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist
from skimage import morphology

from bpr_edge.detection.stages.thinning import thin
from bpr_edge.evaluation.measures.berkeley import count, count_soft
from bpr_edge.evaluation.measures.matching import match
from bpr_edge.evaluation.truth import Truth

seeds, sides, shares = st.integers(0, 2**32 - 1), st.integers(1, 40), st.floats(0, 1)


def points(mask):
    return np.ascontiguousarray(np.argwhere(mask), np.int32)


@given(seeds, sides, sides, shares)
def test_thinning_equals_scikit_images(seed, height, width, share):
    mask = np.random.default_rng(seed).random((height, width)) <= share
    before = mask.copy()
    assert np.array_equal(thin(mask), morphology.thin(mask))
    assert np.array_equal(mask, before)


@given(seeds, sides, sides, shares, shares, st.sampled_from([0, 1, 1.5, 2, 4.3, 17, 25, 1e6]))
def test_matching_pairs_as_many_as_can_be(seed, height, width, found_share, drawn_share, radius):
    random = np.random.default_rng(seed)
    # Opposite slopes of density force long rearrangements.
    slope = np.linspace(0, 1, width)
    found = random.random((height, width)) < found_share * slope
    drawn = random.random((height, width)) < drawn_share * slope[::-1]
    near = cdist(points(drawn), points(found)) <= radius
    most = np.count_nonzero(maximum_bipartite_matching(csr_array(near)) >= 0) if near.size else 0
    assert match(found, (points(drawn),), radius) == (most, most)


def test_a_doubled_edge_matches_once():
    drawn, found = np.zeros((2, 20, 30), bool)
    drawn[10] = found[9] = found[11] = True
    assert count(found, Truth.of([drawn], radius=2)).tolist() == [30, 60, 30, 30]


def test_a_found_pixel_needs_only_one_labeller():
    first, second = np.zeros((2, 20, 30), bool)
    first[5] = second[15] = True
    assert count(first, Truth.of([first, second], radius=2)).tolist() == [30, 30, 30, 60]


def test_lines_do_not_match_round_the_border():
    drawn, found = np.zeros((2, 20, 30), bool)
    drawn[:, 0] = found[:, -1] = True
    assert count(found, Truth.of([drawn], radius=3))[0] == 0


def test_a_soft_map_is_counted_at_each_threshold():
    soft = np.random.default_rng(0).integers(0, 4, (30, 30)) / 3
    truth = Truth.of([np.eye(30, dtype=bool)], radius=2)
    thresholds = [0.1, 0.2, 1 / 3, 0.5, 0.9]
    assert np.array_equal(count_soft(soft, truth, thresholds), [count(soft >= t, truth) for t in thresholds])


def test_a_map_of_another_size_is_refused():
    with pytest.raises(ValueError, match="map is 30 × 20 px but its truth is 20 × 30 px"):
        count(np.zeros((20, 30), bool), Truth.of([np.zeros((30, 20), bool)]))


@pytest.mark.parametrize("radius", [3, 12, 40])
def test_a_surplus_on_one_side_travels_to_a_lack_on_the_other(radius):
    random, slope = np.random.default_rng(radius), np.linspace(0.04, 0.06, 400)
    found, drawn = random.random((2, 60, 400)) < np.array([[slope], [slope[::-1]]])
    near = csr_array(cdist(points(drawn), points(found)) <= radius)
    most = np.count_nonzero(maximum_bipartite_matching(near) >= 0)
    assert match(found, (points(drawn),), radius) == (most, most)
