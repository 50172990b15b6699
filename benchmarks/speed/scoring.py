"""`evaluate` beside the same protocol written with scikit-image and SciPy."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial import KDTree
from skimage.morphology import thin

from benchmarks.datasets import load
from benchmarks.peers import slope
from benchmarks.speed.job import Job
from bpr_edge import evaluate
from bpr_edge.evaluation.measures.berkeley import even_thresholds
from bpr_edge.evaluation.truth import Truth


def scoring_jobs() -> Iterator[Job]:
    samples = load("bsds", every=50)
    # Soft maps that are not thinned are the most work for an evaluator.
    maps = [steep / steep.max() for steep in (slope(sample.image) for sample in samples)]
    truths = [sample.truth for sample in samples]
    yield Job(
        "`evaluate`, a BSDS500 map, 30 thresholds",
        [maps],
        lambda threads: partial(evaluate, truth=truths, threads=threads),
        {"`thin`, SciPy's matching": lambda threads: partial(_with_scipy, truths=truths, threads=threads)},
        turns=2,
        pieces=len(maps),
    )


def _with_scipy(maps: list[np.ndarray], truths: list[Truth], threads: int) -> list:
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(_matches, maps, truths))


def _matches(strength: np.ndarray, truth: Truth) -> list[np.ndarray]:
    labellers, matches = [KDTree(outline) for outline in truth.outlines], []
    for threshold in even_thresholds(30):
        found = KDTree(np.argwhere(thin(strength >= threshold)))
        for drawn in labellers:
            near = drawn.sparse_distance_matrix(found, truth.radius, output_type="coo_matrix")
            matches.append(maximum_bipartite_matching(near.tocsr()))
    return matches
