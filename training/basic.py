"""Train the `basic` model: ``python -m training.basic``. It is seeded, and takes some minutes."""

import multiprocessing
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import cv2
import numpy as np
import torch

from bpr_edge.detection.basic.front_end import WindowFrontEnd
from bpr_edge.kernels.bands import available_cores
from bpr_edge.recognition.model import BUILT_IN_FOLDER, Model, load_model
from bpr_edge.recognition.model_file import FrontEnd
from training.chains import fitting
from training.chains.examples import Examples, Visibility, choice_examples, examples
from training.chains.networks import Arrays, untrained_arrays
from training.scenes.drawn import drawn_scene
from training.scenes.labelled import labelled_scene, samples
from training.scenes.scene import Scene
from training.windows import train_windows

DESCRIPTION = "General edges in any image, with no settings. The paper's nine patterns, and chains of them."
# How many scenes of each family there are, and the family's share of the examples and of the loss.
FAMILIES = {"drawn": (24_000, 0.42), "scans": (1400, 0.33), "bsds": (1000, 0.25)}
VISIBLE_SCENES = 140
RIDGES, CHAINS = 2e6, 4e6
LOOSE_SPHERES, SPHERES, VIGILANCE = 40, 48, 0.87
STEPS = 17_000

_work: Callable[[int], Any]


class Course:
    """The scenes, and the arrays that have been learned from them so far."""

    def __init__(self, left_out: tuple[str, ...], size: float, seed: int) -> None:
        self.seed, self.size, self.windows, self.arrays = seed, size, train_windows(), untrained_arrays()
        self._started = time.monotonic()
        self.scenes = in_parallel(lambda index: drawn_scene(seed, index), round(size * FAMILIES["drawn"][0]))
        for family in "scans", "bsds":
            self.scenes += self._labelled(family, round(size * FAMILIES[family][0]), left_out)
        self.visible_scenes = self._labelled("uded", VISIBLE_SCENES, left_out)
        self.report(f"{len(self.scenes):,} scenes")

    def model(self, lower_gate: float = 0) -> Model:
        """`lower_gate` is in octaves. It shows what a slightly different gate would let through."""
        arrays = self.arrays | {"context.2": self.arrays["context.2"].copy()}
        arrays["context.2"][-1, 0] -= lower_gate
        return replace(self.windows, front_end=FrontEnd("window", 2, weights=arrays), description=DESCRIPTION)

    def visibility(self, lower_gate: float) -> Visibility | None:
        if not self.visible_scenes:
            return None
        return fitting.fit_visibility(
            self._collect(self.visible_scenes, 3e5, lower_gate, None, of_chains=True)
        )

    def ridges(self, lower_gate: float) -> Examples:
        scenes = self.scenes[::2]
        return self._collect(
            scenes, RIDGES * self.size, lower_gate, self.visibility(lower_gate), of_chains=False
        )

    def chains(self, lower_gate: float) -> Examples:
        return self._collect(self.scenes, CHAINS * self.size, lower_gate, self.visibility(1), of_chains=True)

    def learned(self, arrays: Arrays, what: str) -> None:
        self.arrays |= arrays
        self.report(what)

    def report(self, what: str) -> None:
        click.echo(f"{time.monotonic() - self._started:5.0f} s  {what}")

    def _labelled(self, family: str, count: int, left_out: tuple[str, ...]) -> list[Scene]:
        known = samples(family, left_out)
        return in_parallel(
            lambda index: labelled_scene(family, known[index % len(known)], self.seed, index, ord(family[0])),
            count * bool(known),
        )

    def _collect(
        self,
        scenes: list[Scene],
        count: float,
        lower_gate: float,
        visibility: Visibility | None,
        *,
        of_chains: bool,
    ) -> Examples:
        front_end = WindowFrontEnd(self.model(lower_gate))
        families = ["drawn" if scene.is_drawn else scene.family for scene in scenes]
        sizes, seed = Counter(families), int(torch.randint(2**31, ()))

        def collect(index: int) -> Examples:
            share = FAMILIES.get(families[index], (0, 1))[1] / sizes[families[index]]
            random = np.random.default_rng([seed, index])
            found = examples(scenes[index], front_end, count * share, random, visibility, of_chains=of_chains)
            return found._replace(weights=found.weights * share)

        return Examples.joined(in_parallel(collect, len(scenes)))


def in_parallel(work: Callable[[int], Any], count: int) -> list[Any]:
    """Forked workers share the scenes, and need no pickled function."""
    global _work
    _work = work
    with ProcessPoolExecutor(available_cores(), multiprocessing.get_context("fork")) as pool:
        return list(pool.map(_do_work, range(count), chunksize=50))


def _do_work(index: int) -> Any:
    return _work(index)


def train_basic(
    left_out: tuple[str, ...] = (), size: float = 1, seed: int = 0, start: Path | None = None
) -> Model:
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(0)
    course, steps = Course(left_out, size, seed), round(size * STEPS)
    if start:
        course.arrays = dict(load_model(start).front_end.weights)
    choices = np.concatenate(
        in_parallel(lambda index: choice_examples(course.scenes[index]), len(course.scenes))
    )
    course.learned(
        fitting.fit_choices(choices, steps, start and course.arrays).arrays("choices"),
        "scale, impulse rank and bridges",
    )

    ridges = course.ridges(2.5 if start else 0)
    context, gate_batches = fitting.new_context(ridges), fitting.batches(ridges, 512)

    def fit(chains: Examples, steps: int, rate: float, what: str) -> None:
        chain_batches = fitting.batches(chains)
        fitting.descend(
            lambda: (
                fitting.chain_loss(context, cover, chain_batches) + fitting.gate_loss(context, gate_batches)
            ),
            [context, cover],
            steps,
            rate,
        )
        course.learned(context.arrays("context") | cover.arrays(), what)

    if start:
        context.resume(course.arrays, "context")
        chains = course.chains(0.2)
        cover = fitting.new_cover(chains, context, LOOSE_SPHERES)
        cover.resume(course.arrays)
    else:
        fitting.descend(lambda: fitting.gate_loss(context, gate_batches), [context], steps // 4, 8e-3)
        course.learned(context.arrays("context"), "gate")
        chains = course.chains(0.3)
        cover = fitting.new_cover(chains, context, LOOSE_SPHERES)
        fit(chains, steps, 1e-2, "context and metric")
        chains = course.chains(0.1)
        fitting.place_by_art2(context, cover, chains, SPHERES, VIGILANCE)
    fit(chains, steps * 3 // 2, 2.5e-3 if start else 8e-3, f"the votes of {len(cover.votes)} spheres")
    fit(course.chains(0), steps, 1.2e-3, "the hardest chains again")
    return course.model()


@click.command(help=__doc__)
@click.option("-o", "--output", type=Path, default=BUILT_IN_FOLDER / "basic.npz")
@click.option(
    "--leave-out", multiple=True, help="A collection, such as PHIBD, or a family: scans, uded or bsds."
)
@click.option("--size", default=1.0, help="The share of the scenes and steps, for a quick trial.")
@click.option("--seed", default=0)
@click.option("--start", type=Path, help="A model to train further. Give another seed, for new scenes.")
def main(output: Path, leave_out: tuple[str, ...], size: float, seed: int, start: Path | None) -> None:
    train_basic(leave_out, size, seed, start).save(output)


if __name__ == "__main__":
    main()
