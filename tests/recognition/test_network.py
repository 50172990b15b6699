"""ART-2, its supervision and the cover."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bpr_edge import train_patterns
from bpr_edge.recognition.art2 import Art2
from bpr_edge.recognition.model import load_model
from bpr_edge.recognition.patterns import FLAT, REJECTED, basic_patterns, shape_and_contrast, symmetries
from bpr_edge.recognition.rules import distances
from bpr_edge.recognition.supervision import ContradictionWarning, Network, supervise
from training.windows import STARTING_VIGILANCE, things_to_reject, train_windows, training_set

pytestmark = pytest.mark.filterwarnings("error")
WINDOWS, LABELS = basic_patterns()
RULES = ["cosine", "hausdorff"]


def classes(model, windows):
    shapes, contrasts = shape_and_contrast(windows)
    return np.where(contrasts == 0, FLAT, model.cover.classify(shapes))


def at_angles(*degrees):
    return np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def test_known_answer():
    art = Art2(theta=0.1)
    weights = art.learn(np.array([0.8, 0.6]))
    u = art.settle(np.array([0.6, 0.8]))
    assert weights == pytest.approx([8, 6])
    assert art.choice(u, weights) == pytest.approx(9.6)
    assert art.match(u, weights) == pytest.approx(0.99184, abs=1e-5)
    assert art.settle(np.array([0.6, 0.8]), weights) == pytest.approx([0.7983, 0.6022], abs=1e-4)
    assert art.settle(np.array([0.8, 0.6, 0.05])) == pytest.approx([0.8, 0.6, 0], abs=1e-6)


@given(st.floats(0, 180))
def test_match_depends_only_on_the_cosine(degrees):
    art, (template, u) = Art2(), at_angles(0, degrees)
    match = art.match(u, art.learn(template))
    assert match == pytest.approx(art.match_at(u[0]))
    assert art.cosine_at(np.array(match)) == pytest.approx(u[0], abs=1e-6)


def test_vigilances_are_the_published_cosines():
    assert Art2().cosine_at(np.array([0.9, 0.95, 0.98])) == pytest.approx([0.549, 0.764, 0.903], abs=5e-4)


def test_unstable_constants_are_refused():
    with pytest.raises(ValueError, match="ART-2 needs"):
        Art2(c=0.2)


@given(st.permutations(range(9)), st.sampled_from([0.75, 0.9, 0.95, 0.99]), st.sampled_from(RULES))
def test_nine_patterns_are_learned_in_any_order(order, vigilance, rule):
    model = train_patterns(WINDOWS[order], LABELS[order], vigilance=vigilance, rule=rule)
    assert classes(model, 7 * WINDOWS + 100).tolist() == LABELS.tolist()
    assert len(model.cover.radii) == 8


def test_wrong_answer_raises_vigilance_just_past_the_sample():
    network = supervise(Network.untrained(2), at_angles(0, 20), np.array([1, REJECTED]))
    assert network.cover().classify(at_angles(-19.9, 19.9, 20, -20)).tolist() == [1, 1, 0, 0]


def test_more_training_leaves_the_given_network_alone():
    first = supervise(Network.untrained(2), at_angles(0), np.array([1]))
    second = supervise(first, at_angles(10, 90), np.array([2, 3]))
    assert first.cover().classify(at_angles(0, 10, 90)).tolist() == [1, 1, 0]
    assert second.cover().classify(at_angles(0, 10, 90)).tolist() == [1, 2, 3]


@given(st.integers(0, 2**32), st.sampled_from(RULES))
def test_any_consistent_labels_are_learned_without_error(seed, rule):
    random = np.random.default_rng(seed)
    windows, labels = random.normal(size=(50, 3, 3)), random.integers(0, 4, 50)
    assert classes(train_patterns(windows, labels, rule=rule), windows).tolist() == labels.tolist()


@pytest.mark.parametrize("other", [2, REJECTED])
def test_contradictory_labels_end_with_a_warning(other):
    with pytest.warns(ContradictionWarning, match="contradictory"):
        model = train_patterns([WINDOWS[0], 3 * WINDOWS[0] + 1] * 50 + [WINDOWS[2]], [1, other] * 50 + [3])
    assert classes(model, WINDOWS[[0, 2]]).tolist() == [1, 3] and len(model.cover.radii) == 2


def test_node_limit_holds():
    with pytest.warns(ContradictionWarning, match="more than 3 nodes"):
        network = supervise(Network.untrained(2), at_angles(*range(0, 360, 60)), np.arange(1, 7), max_nodes=3)
    assert len(network.labels) == 3


def test_membership_falls_from_the_centre_to_the_surface():
    cover = supervise(Network.untrained(2), at_angles(0), np.array([1])).cover()
    sphere, membership = cover.recognise(at_angles(0, 20, 40, 41, 180))
    assert sphere.tolist() == [0, 0, 0, -1, -1]
    assert membership == pytest.approx([1, 0.744, 0.008, 0, 0], abs=2e-3)


def test_hausdorff_distance_is_that_of_the_point_sets():
    from scipy.spatial.distance import directed_hausdorff

    shapes = shape_and_contrast(np.random.default_rng(0).normal(size=(6, 3, 3)))[0]
    points = [np.column_stack([*np.indices((3, 3)).reshape(2, 9) / 3, shape]) for shape in shapes]
    expected = [
        [max(directed_hausdorff(a, b)[0], directed_hausdorff(b, a)[0]) for b in points] for a in points
    ]
    assert distances("hausdorff", shapes, shapes) == pytest.approx(np.array(expected))


def test_retraining_gives_the_shipped_model():
    shipped, trained = load_model("basic"), train_windows()
    assert trained.cover.labels.tolist() == shipped.cover.labels.tolist()
    assert trained.cover.centres == pytest.approx(shipped.cover.centres, abs=1e-6)
    assert trained.cover.radii == pytest.approx(shipped.cover.radii, abs=1e-6)
    assert trained.network.weights == pytest.approx(shipped.network.weights, abs=1e-5)


def test_shipped_cover_is_learned_symmetric_and_right():
    model, (windows, labels) = load_model("basic"), training_set()
    assert classes(model, windows).tolist() == labels.tolist()
    assert (model.network.vigilances > STARTING_VIGILANCE + 0.03).all()
    assert not classes(model, things_to_reject()).any()
    for window in np.random.default_rng(0).normal(size=(200, 3, 3)) / 2 + WINDOWS[0]:
        assert np.ptp(model.cover.recognise(shape_and_contrast(symmetries(window))[0])[1]) < 1e-9


@pytest.mark.parametrize(
    "windows, labels, cause",
    [
        (np.zeros((2, 9)), [1, 2], "shape"),
        (np.full((1, 3, 3), np.nan), [1], "finite"),
        (WINDOWS, [1, 2], "labels have shape"),
        (WINDOWS[:1], [-1], "whole numbers"),
        (WINDOWS[:1], [1.5], "whole numbers"),
        (WINDOWS[:1], [FLAT], "kept for the flat"),
        (WINDOWS[[0, 8]], [0, 1], "nothing to learn"),
    ],
)
def test_bad_training_input_names_the_cause(windows, labels, cause):
    with pytest.raises(ValueError, match=cause):
        train_patterns(windows, labels)
