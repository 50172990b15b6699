"""Train the `basic` model: ``python -m training.basic``. It is seeded, and takes some minutes."""

import multiprocessing
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import cv2
import numpy as np
import torch

from bpr_edge.detection.basic.front_end import WindowFrontEnd
from bpr_edge.kernels.bands import available_cores
from bpr_edge.recognition.model import BUILT_IN_FOLDER, Model
from bpr_edge.recognition.model_file import FrontEnd
from training.chains import fitting
from training.chains.examples import Examples, Visibility, choice_examples, examples
from training.chains.networks import Arrays, ContextNetwork, untrained_arrays
from training.scenes.drawn import drawn_scene
from training.scenes.labelled import labelled_scene, samples
from training.scenes.scene import Dice, Scene
from training.scenes.stock import stock_scene
from training.windows import train_windows

DESCRIPTION = "General edges in any image, with no settings. The paper's nine patterns, and chains of them."
# For each family: how many scenes make a round of size 1, and its weight in the examples and the loss.
FAMILIES = {"drawn": (30_000, 0.45), "stock": (16_000, 0.12), "scans": (1100, 0.31), "bsds": (900, 0.24)}
VISIBLE_SCENES = 140
# Examples asked of a round of size 1. Ridges come from every third scene, with a gate so many octaves lower.
RIDGES, CHAINS, RIDGE_GATE = 1e6, 3e6, 2.5
LOOSE_SPHERES, SPHERES, VIGILANCE = 28, 32, 0.87
STEPS = 12_000

_work: Callable[[int], Any]


class Course:
    """What has been gathered and learned. Each round has new scenes, or they would be learned by heart."""

    def __init__(self, left_out: tuple[str, ...], size: float, seed: int) -> None:
        self.seed, self.size, self.windows, self.arrays = seed, size, train_windows(), untrained_arrays()
        self.samples = {family: samples(family, left_out) for family in ("scans", "bsds", "uded")}
        self.choices, self.ridges, self.chains = [], [], []
        self._used, self._started = Counter(), time.monotonic()
        self.visible_scenes = in_parallel(
            partial(self._scene, "uded"), VISIBLE_SCENES * bool(self.samples["uded"])
        )

    def model(self, lower_gate: float = 0) -> Model:
        """`lower_gate` is in octaves. It shows what a slightly different gate would let through."""
        arrays = self.arrays | {"context.2": self.arrays["context.2"].copy()}
        arrays["context.2"][0, -1, 0] -= lower_gate
        return replace(self.windows, front_end=FrontEnd("window", 2, weights=arrays), description=DESCRIPTION)

    def gather(self, size: float, ridge_gate: float | None = None, chain_gate: float | None = None) -> None:
        """A round of scenes. It gives ridges and chains only if their lower gates are given."""
        plan = []
        for family, (count, _) in FAMILIES.items():
            first = self._used[family]
            self._used[family] += round(self.size * size * count) * bool(self.samples.get(family, True))
            plan += [(family, number) for number in range(first, self._used[family])]
        visibility = None if ridge_gate is None else self._visibility(min(ridge_gate, 1))
        front_ends = [
            gate is not None and WindowFrontEnd(self.model(gate)) for gate in (ridge_gate, chain_gate)
        ]

        def study(index: int) -> list[list[Any]]:
            (family, number), random = (
                plan[index],
                np.random.default_rng([self.seed, *self._used.values(), index]),
            )
            scene, share = self._scene(family, number), FAMILIES[family][1] / FAMILIES[family][0]
            found = [choice_examples(scene, Dice(self.seed, number, 1)), [], []]
            is_turn = chain_gate is None or number % 3 == 0
            for kind, front_end, count in (
                (1, is_turn and front_ends[0], 3 * RIDGES),
                (2, front_ends[1], CHAINS),
            ):
                if front_end:
                    some = examples(scene, front_end, count * share, random, visibility, of_chains=kind == 2)
                    found[kind].append(some._replace(weights=some.weights * share))
            return found

        for studied in in_parallel(study, len(plan)):
            for kept, found in zip((self.choices, self.ridges, self.chains), studied, strict=True):
                kept += found
        for kept in filter(None, (self.ridges, self.chains)):
            kept[:] = [Examples.joined(kept)]
        self.report(f"{self._used.total():,} scenes")

    def learned(self, arrays: Arrays, what: str) -> None:
        self.arrays |= arrays
        self.report(what)

    def report(self, what: str) -> None:
        click.echo(f"{time.monotonic() - self._started:5.0f} s  {what}")

    def _scene(self, family: str, number: int) -> Scene:
        if family == "drawn":
            return drawn_scene(self.seed, number)
        if family == "stock":
            return stock_scene(self.seed, number, ord("k"))
        known = self.samples[family]
        return labelled_scene(family, known[number % len(known)], self.seed, number, ord(family[0]))

    def _visibility(self, lower_gate: float) -> Visibility | None:
        front_end, random = WindowFrontEnd(self.model(lower_gate)), np.random.default_rng(self.seed)
        found = [
            examples(scene, front_end, 2000, random, None, of_chains=True) for scene in self.visible_scenes
        ]
        return fitting.fit_visibility(Examples.joined(found)) if found else None


def in_parallel(work: Callable[[int], Any], count: int) -> list[Any]:
    """Forked workers share the scenes, and need no pickled function."""
    global _work
    _work = work
    with ProcessPoolExecutor(available_cores(), multiprocessing.get_context("fork")) as pool:
        return list(pool.map(_do_work, range(count), chunksize=50))


def _do_work(index: int) -> Any:
    return _work(index)


def train_basic(left_out: tuple[str, ...] = (), size: float = 1, seed: int = 0) -> Model:
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(0)
    course, steps = Course(left_out, size, seed), round(size * STEPS)

    def fit_choices(steps: int) -> None:
        network = fitting.fit_choices(np.array(course.choices), steps)
        course.learned(network.arrays("choices"), "scale, impulse rank and bridges")

    def fit(steps: int, rate: float, what: str) -> None:
        ridges, chains = fitting.batches(course.ridges[0], 256), fitting.batches(course.chains[0])
        fitting.descend(
            lambda: fitting.chain_loss(context, cover, chains) + fitting.gate_loss(context, ridges),
            [context, cover],
            steps,
            rate,
        )
        course.learned(context.arrays() | cover.arrays(), what)

    course.gather(0.3)
    fit_choices(steps)
    course.gather(0.15, ridge_gate=0)
    context = ContextNetwork(torch.from_numpy(course.ridges[0].surroundings[::5]))
    ridges = fitting.batches(course.ridges[0], 512)
    fitting.descend(lambda: fitting.gate_loss(context, ridges), [context], steps // 4, 8e-3)
    course.learned(context.arrays(), "gate")

    course.gather(0.55, RIDGE_GATE, 0.25)
    cover = fitting.new_cover(course.chains[0], context, LOOSE_SPHERES)
    fit(steps * 2 // 3, 1e-2, "context and metric")
    course.gather(1.2, RIDGE_GATE, 0.1)
    fit_choices(4 * steps)
    fitting.place_by_art2(context, cover, course.chains[0], SPHERES, VIGILANCE)
    fit(2 * steps, 7e-3, f"the votes of {len(cover.votes)} spheres")
    course.gather(0.6, RIDGE_GATE, 0)
    fit(steps, 1.5e-3, "the hardest chains again")
    return course.model()


@click.command(help=__doc__)
@click.option("-o", "--output", type=Path, default=BUILT_IN_FOLDER / "basic.npz")
@click.option(
    "--leave-out", multiple=True, help="A collection, such as PHIBD, or a family: scans, uded or bsds."
)
@click.option("--size", default=1.0, help="The share of the scenes and steps, for a quick trial.")
@click.option("--seed", default=0)
def main(output: Path, leave_out: tuple[str, ...], size: float, seed: int) -> None:
    train_basic(leave_out, size, seed).save(output)


if __name__ == "__main__":
    main()
