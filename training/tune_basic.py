"""Tune the constants of ``bpr_edge/detection/tuning.py``: ``python -m training.tune_basic page``.

It sees the images of ``tuned_on.py``, clean and spoilt, and some drawings. The rest is left for scoring.
"""

import itertools
from functools import cache

import click
import cma
import numpy as np

from benchmarks.datasets import Sample, score
from benchmarks.degradations import DEGRADATIONS, degraded
from benchmarks.drawings import drawings
from bpr_edge.detection.basic.front_end import WindowFrontEnd
from bpr_edge.detection.basic.tuning import TUNING, Tuning
from bpr_edge.detection.image import SourceImage
from bpr_edge.options import DetectOptions
from bpr_edge.recognition.model import Model, load_model
from training.tuned_on import seen

# The weight of each set in the score, by the regime being tuned.
WEIGHTS = {
    "page": {"scans": 0.6, "spoilt scans": 0.3, "drawings": 0.1},
    "image": {"uded": 0.3, "bsds": 0.3, "spoilt uded": 0.17, "spoilt bsds": 0.17, "drawings": 0.06},
}
# The first step of the search in each constant. The ceilings and the noise floor are set by the tests
# instead.
STEPS = {
    **dict.fromkeys(("bias", "cell", "around", "peak", "mean", "blur", "smoothing"), 0.07),
    **{"calm": 0.02, "cost": 0.08, "worst_vote": 0.04, "quorum": 2.0, "quorum_growth": 0.2},
    **{"noise_onset": 0.015, "noise_growth": 1.0, "blur_onset": 0.15, "blur_growth": 0.1},
}
LEAST = {
    "calm": 0.02,
    "worst_vote": 0.0,
    "quorum": 2.0,
    "noise_onset": 0.05,
    "noise_growth": 0.0,
    "blur_onset": 1.0,
    "blur_growth": 0.2,
}


# What straying from the start costs, so that a constant moves only for a real gain.
STRAYING = 2e-5
# Linking takes time in proportion to the ridges. One in a hundred pixels fewer is worth this / 100 in F.
RIDGE_COST = 0.2


@cache
def samples(name: str) -> list[Sample]:
    if name.startswith("spoilt "):
        clean = samples(name.removeprefix("spoilt "))
        kinds = itertools.cycle(DEGRADATIONS)
        return [degraded(sample, next(kinds)) for sample in clean for _ in range(2 if len(clean) < 10 else 1)]
    if name == "drawings":
        return drawings()
    return list(seen(name))


def scores(model: Model, tuning: Tuning, names: list[str]) -> list[float]:
    front_end, options = WindowFrontEnd(model, tuning), DetectOptions()
    return [
        score(lambda image: front_end.response(SourceImage(image), options, 1).edges(), samples(name))
        for name in names
    ]


def moved(tuning: Tuning, kind: str, steps: np.ndarray) -> Tuning:
    regime = getattr(tuning, kind)
    changes = {
        name: round(max(getattr(regime, name) + float(step) * size, LEAST.get(name, -np.inf)), 3)
        for (name, size), step in zip(STEPS.items(), steps, strict=True)
    }
    return tuning._replace(**{kind: regime._replace(**changes)})


def loss(model: Model, tuning: Tuning, kind: str) -> float:
    gain = np.dot(scores(model, tuning, list(WEIGHTS[kind])), list(WEIGHTS[kind].values()))
    return float(RIDGE_COST * ridge_share(model, tuning) * (kind == "image") - gain)


def ridge_share(model: Model, tuning: Tuning) -> float:
    front_end, options = WindowFrontEnd(model, tuning), DetectOptions()
    responses = (front_end.response(SourceImage(sample.image), options, 1) for sample in samples("bsds"))
    return float(
        np.mean([np.count_nonzero(ridges := response.ridges()) / ridges.size for response in responses])
    )


@click.command()
@click.argument("kind", type=click.Choice(list(WEIGHTS)))
@click.option("--generations", default=50)
def main(kind: str, generations: int) -> None:
    """Search from today's constants with CMA-ES, and print better ones."""
    model = load_model("basic")
    search = cma.CMAEvolutionStrategy(np.zeros(len(STEPS)), 1, {"seed": 1, "verbose": -9})
    for _ in range(generations):
        tries = search.ask()
        search.tell(
            tries,
            [loss(model, moved(TUNING, kind, steps), kind) + STRAYING * steps @ steps for steps in tries],
        )
    best = moved(TUNING, kind, search.mean)
    click.echo(f"{-loss(model, TUNING, kind):.4f} -> {-loss(model, best, kind):.4f}\n{getattr(best, kind)}")


if __name__ == "__main__":
    main()
