"""Tune the weights in bpr_edge/detection/regions/merging.py on the BSDS500 training images.

Half of the images are taken in colour and half in grey. Run ``python -m training.tune_regions``.
"""

import numpy as np
from scipy.sparse import csr_array

from benchmarks.datasets import load
from bpr_edge import Detector
from bpr_edge.geometry.regions.merging import WEIGHTS, Weights, merge_weakest
from bpr_edge.geometry.regions.segmenting import cell_graph

# Photographs have few clean shapes, so they cannot tune the weights that keep those.
FIXED = ("clean", "plainness")
POPULATION, PARENTS, GENERATIONS = 12, 4, 8


def prepared(sample):
    """The graph of cells, and how many pixels each true region has in each cell."""
    cells, graph = cell_graph(Detector(threads=1).response(sample.image))
    offsets = np.cumsum([0, *(int(regions.max()) + 1 for regions in sample.truth.regions)])
    drawn = (np.array(sample.truth.regions) + offsets[:-1, None, None]).ravel()
    return (
        graph,
        csr_array((np.ones(len(drawn)), (drawn, np.tile(cells.ravel(), len(offsets) - 1)))),
        len(offsets) - 1,
    )


def covering(images, weights: Weights) -> float:
    """As `bpr_edge.evaluation.measures.covering`, but over cells, which are fifty times fewer than pixels."""
    part = whole = 0.0
    for graph, overlaps, labellers in images:
        regions = merge_weakest(graph, 0.5, weights)
        shared = csr_array((overlaps.data, regions[overlaps.indices], overlaps.indptr)).toarray()
        drawn, found = shared.sum(axis=1), shared.sum(axis=0) / labellers
        part += (shared / (drawn[:, None] + found - shared)).max(axis=1) @ drawn
        whole += drawn.sum()
    return part / whole


def main() -> None:
    samples = load("bsds-train", colour=True)[::2] + load("bsds-train")[1::2]
    images, random = [prepared(sample) for sample in samples], np.random.default_rng(0)
    mean = np.array(WEIGHTS)
    steps = np.array([0 if name in FIXED else 0.17 * abs(value) for name, value in WEIGHTS._asdict().items()])
    for _ in range(GENERATIONS):
        print(f"{covering(images, Weights(*mean)):.4f}", Weights(*mean.round(3).tolist()), flush=True)
        moves = random.normal(0, steps, (POPULATION // 2, len(mean)))
        trials = mean + np.concatenate([moves, -moves])
        scores = [covering(images, Weights(*trial)) for trial in trials]
        mean = trials[np.argsort(scores)[-PARENTS:]].mean(axis=0)
    print(f"{covering(images, Weights(*mean)):.4f}", Weights(*mean.round(3).tolist()))


if __name__ == "__main__":
    main()
