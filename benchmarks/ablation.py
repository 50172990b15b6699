"""What each cover contributes: ``python -m benchmarks.ablation [MODEL]``.

Each variant has one cut for all sets: the best of a range, so that none wins by finding more or less.
"""

import sys
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from benchmarks.datasets import load
from bpr_edge import Detector
from bpr_edge.detection.basic.chains.chain_cover import MEASURES
from bpr_edge.detection.basic.chains.linking import LENGTH, Chains
from bpr_edge.detection.basic.chains.ridges import LEVEL
from bpr_edge.detection.basic.context.image_statistics import CONTRAST
from bpr_edge.detection.basic.context.surroundings import FRACTIONS
from bpr_edge.detection.basic.response import WindowResponse
from bpr_edge.detection.stages.hysteresis import THRESHOLD
from bpr_edge.evaluation.measures.berkeley import count, f_measure
from bpr_edge.recognition.model import Model, load_model
from training.windows import train_windows

SETS = {"scans": 1, "scans-more": 2, "uded": 1, "bsds": 2}  # Every so many images.
CUTS = np.arange(-3, 3, 0.25)
Merit = Callable[[WindowResponse, Chains], NDArray]


def odds(response: WindowResponse, chains: Chains) -> NDArray:
    return response.odds(chains.sums)


def over_the_images_contrast(response: WindowResponse, chains: Chains) -> NDArray:
    return chains.sums[:, LEVEL] / FRACTIONS / np.maximum(chains.sums[:, LENGTH], 1) - np.log2(
        response.statistics[CONTRAST]
    )


def over_the_gate(response: WindowResponse, chains: Chains) -> NDArray:
    response.odds(chains.sums, described := np.empty((len(chains.sums), len(MEASURES)), np.float32))
    return described[:, MEASURES.index("contrast")]


def variants(model: Model) -> dict[str, tuple[Model, Merit]]:
    boundless = replace(model.cover, radii=np.full_like(model.cover.radii, np.sqrt(2)))
    hausdorff = train_windows("hausdorff")
    return {
        "one threshold for the image": (model, over_the_images_contrast),
        "one threshold over the learned gate": (model, over_the_gate),
        "the chain cover": (model, odds),
        "the chain cover, no window rejected": (replace(model, cover=boundless), odds),
        "the chain cover, Hausdorff windows": (replace(hausdorff, front_end=model.front_end), odds),
    }


def scores(model: Model, merit: Merit, dataset: str) -> NDArray:
    """F at each cut."""
    counts = np.zeros((len(CUTS), 4), int)
    for sample in load(dataset, every=SETS[dataset]):
        response = Detector(model, threads=1).response(sample.image)
        merits = merit(response, response.chains((0, len(sample.image))))
        merits[0] = -np.inf
        of_pixels = merits[response.chain_labels()]
        counts += [
            count(response.edges(np.uint8(THRESHOLD) * (of_pixels > cut)), sample.truth) for cut in CUTS
        ]
    return np.array([f_measure(row) for row in counts])


def main(model: str = "basic") -> None:
    print(f"{'':38}", *(f"{name:>10}" for name in (*SETS, "mean")))
    for name, variant in variants(load_model(model)).items():
        table = np.array([scores(*variant, dataset) for dataset in SETS])
        best = table[:, table.mean(axis=0).argmax()]
        print(f"{name:38}", *(f"{f:10.3f}" for f in (*best, best.mean())))


if __name__ == "__main__":
    main(*sys.argv[1:])
