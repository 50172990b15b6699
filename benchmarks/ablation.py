"""What the cover contributes: F on the images unseen by tuning, with other recognisers in its place."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from benchmarks.datasets import SETS
from bpr_edge import train_patterns
from bpr_edge.detection.basic.front_end import HausdorffResponse, WindowFrontEnd
from bpr_edge.detection.basic.hausdorff_scan import thinned
from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.response import EdgeResponse
from bpr_edge.evaluation.measures.berkeley import count, f_measure
from bpr_edge.options import DetectOptions
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.patterns import basic_patterns, shape_and_contrast
from bpr_edge.recognition.training import symmetric
from training.basic import STARTING_VIGILANCE, train_basic
from training.tuned_on import unseen

# Each variant is also scored at the best of these, so that none wins merely by finding more or less.
SENSITIVITIES = (0.5, 0.45, 0.55)
TIGHT_COSINE = 0.915


class GradientResponse(HausdorffResponse):
    """The window's slope, with no network and nothing rejected."""

    def _scan_ridges(self, top: int, bottom: int) -> NDArray[np.uint8]:
        windows = self.windows(top, bottom)
        dx, dy = np.moveaxis(windows.shapes @ shape_and_contrast(basic_patterns()[0][[0, 2]])[0].T, 2, 0)
        slopes = np.hypot(dx, dy) * windows.contrasts
        return thinned(windows, slopes, slopes, np.rint(np.arctan2(dy, dx) / (np.pi / 4)).astype(int) % 4)


def without_cache(model: Model) -> Model:
    """Plain match tracking forgets a raised vigilance after each sample, so every node keeps its first."""
    network = replace(model.network, vigilances=np.full_like(model.network.vigilances, STARTING_VIGILANCE))
    return symmetric(Model(network.cover(), network))


def tightened(model: Model) -> Model:
    """Radii that reject about as much as the Hausdorff cover does."""
    radii = np.full_like(model.cover.radii, np.sqrt(2 - 2 * TIGHT_COSINE))
    return replace(model, cover=replace(model.cover, radii=radii))


def main() -> None:
    basic = WindowFrontEnd(train_basic())
    variants = {
        "plain gradient": lambda *given: GradientResponse(basic, *given),
        "the nine patterns alone": WindowFrontEnd(symmetric(train_patterns(*basic_patterns()))).response,
        "no vigilance cache": WindowFrontEnd(without_cache(train_basic())).response,
        "the learned cover": basic.response,
        "the learned cover, tightened": WindowFrontEnd(tightened(train_basic())).response,
        "Hausdorff rule": WindowFrontEnd(train_basic("hausdorff")).response,
    }
    print("| |", " | ".join(SETS), "| mean | best mean |")
    for name, make_response in variants.items():
        scores = np.array([set_scores(make_response, dataset) for dataset in SETS])
        figures = *scores[:, 0], scores[:, 0].mean(), scores.mean(axis=0).max()
        print(f"| {name} |", " | ".join(f"{f:.3f}" for f in figures), "|", flush=True)


def set_scores(make_response, dataset: str) -> list[float]:
    totals = np.zeros((len(SENSITIVITIES), 4), np.int64)
    for sample in unseen(dataset):
        for total, sensitivity in zip(totals, SENSITIVITIES, strict=True):
            response: EdgeResponse = make_response(
                SourceImage(sample.image), DetectOptions(sensitivity=sensitivity), 1
            )
            total += count(response.edges(), sample.truth)
    return [float(f_measure(total)) for total in totals]


if __name__ == "__main__":
    main()
