import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bpr_edge.recognition.cover import Cover
from bpr_edge.recognition.vote import RIM, Voters


def units(points):
    return points / np.linalg.norm(points, axis=1, keepdims=True)


@given(st.integers(2, 20), st.integers(1, 70), st.integers(0, 100), st.integers(0, 2**32))
def test_vote_agrees_with_its_formula_and_ignores_the_other_points(dimensions, spheres, count, seed):
    random = np.random.default_rng(seed)
    centres, radii = units(random.normal(size=(spheres, dimensions))), random.uniform(0.3, 1.5, spheres)
    votes, points = random.normal(size=spheres), random.normal(size=(count, dimensions))
    voters = Voters.of(Cover(centres, radii, np.ones(spheres, int)), votes, rejected=-5)
    voices = np.maximum(1 - ((units(points)[:, None] - centres) ** 2).sum(axis=2) / radii**2, 0) ** 2
    expected = (voices @ votes - 5 * RIM) / (voices.sum(axis=1) + RIM)
    assert voters.vote(points) == pytest.approx(expected, abs=2e-3)
    assert np.array_equal(voters.vote(points[3:]), voters.vote(points)[3:])
