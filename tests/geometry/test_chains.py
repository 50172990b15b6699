"""The stages of tracing on maps that are drawn pixel by pixel."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import label

from bpr_edge.geometry.contours.cleaning import clean
from bpr_edge.geometry.contours.path import Curves
from bpr_edge.geometry.contours.simplifying import simplify
from bpr_edge.geometry.contours.walking import walk
from bpr_edge.geometry.curves.ordering import for_plotting

seeds = st.integers(0, 2**32 - 1)


def chains(edges, gap=0, min_length=0):
    found = walk(*clean(edges, gap, min_length), min_length)
    return np.split(found.pixels, found.starts[1:])[:-1], found.closed


def curves_of(lines, closed):
    points = np.concatenate(lines)
    starts = np.cumsum([0, *map(len, lines)])
    return Curves(points, points.astype(np.float32), np.arange(len(points), dtype=np.float32), starts, closed)


@given(seeds, st.floats(0.05, 0.9), st.integers(1, 40), st.integers(0, 8))
def test_every_link_is_walked_at_most_once_and_no_line_is_lost(seed, share, width, gap):
    edges = np.random.default_rng(seed).random((30, width)) < share
    grid, _ = clean(edges, gap, 0)
    assert grid.sum() == grid[1:-1, 1:-1].sum()
    links, walked = [], np.zeros(edges.shape, bool)
    for pixels, closed in zip(*chains(edges, gap), strict=True):
        walked[tuple(pixels.T)] = True
        steps = list(zip(pixels, np.roll(pixels, -1, axis=0), strict=True))[: None if closed else -1]
        assert all(abs(a - b).max() == 1 for a, b in steps)
        links += [frozenset((tuple(a), tuple(b))) for a, b in steps]
    assert len(links) == len(set(links))
    # Only lone pixels and the insides of junctions may be left over.
    left, _ = label(grid[1:-1, 1:-1] & ~walked, np.ones((3, 3)))
    assert np.bincount(left.ravel())[1:].max(initial=0) <= 8


@pytest.mark.parametrize(("missing", "gap", "count"), [(3, 3, 1), (4, 3, 2), (10, 10, 1), (1, 0, 2)])
def test_gaps_up_to_the_limit_are_bridged(missing, gap, count):
    edges = np.zeros((30, 60), bool)
    edges[15] = True
    edges[15, 25 : 25 + missing] = False
    assert len(chains(edges, gap)[0]) == count


def test_the_ends_of_parallel_lines_are_not_joined():
    edges = np.zeros((30, 60), bool)
    edges[[12, 14, 16], 10:50] = True
    assert [len(pixels) for pixels in chains(edges, gap=3)[0]] == [40] * 3


def test_a_cut_spur_leaves_one_path_and_a_short_rung_stays():
    edges = np.zeros((30, 60), bool)
    edges[15, 5:55] = edges[12:15, 30] = True
    assert len(chains(edges, min_length=5)[0]) == 1
    edges[11, 5:55] = True
    assert len(chains(edges, min_length=8)[0]) == 5


@given(seeds, st.floats(0.01, 5), st.booleans())
def test_simplifying_stays_within_its_tolerance(seed, tolerance, closed):
    points = np.random.default_rng(seed).normal(0, 1, (200, 2)).cumsum(axis=0)
    (path,) = simplify(curves_of([points], np.array([closed])), tolerance)
    kept, z = path.points @ (1, 1j), (points @ (1, 1j))[:, None]
    start, span = (kept, np.roll(kept, -1) - kept) if closed else (kept[:-1], np.diff(kept))
    assert abs(z - start - span * ((z - start) / span).real.clip(0, 1)).min(axis=1).max() <= tolerance + 1e-9
    assert 2 + closed <= len(kept) < 200 + (tolerance < 0.5)


@given(seeds, st.integers(2, 60), st.sampled_from([10, 300, 5000]))
def test_the_pen_always_goes_to_the_nearest_end(seed, count, side):
    random = np.random.default_rng(seed)
    curves = curves_of(random.random((count, 4, 2)) * side, np.zeros(count, bool))
    ordered, _ = for_plotting(curves)
    assert sorted(ordered.strength) == list(curves.strength)
    assert sorted(ordered.lengths()) == pytest.approx(sorted(curves.lengths()))
    pen, waiting = np.zeros(2), dict(enumerate(curves.points.reshape(-1, 4, 2)[:, [0, -1]]))
    for path in ordered:
        assert np.hypot(*(path.points[0] - pen)) <= min(
            np.hypot(*(e - pen).T).min() for e in waiting.values()
        )
        del waiting[path.strength[0] // 4]
        pen = path.points[-1]
