"""Running the detector on scenes, and labelling what it meets as the scorer would."""

from collections.abc import Callable
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bpr_edge.detection.basic.calibration import (
    USUAL_SCALE,
    Calibration,
    calibrate,
    denoising_at,
    is_mask,
    measure,
)
from bpr_edge.detection.basic.chains.chain_cover import MEASURES
from bpr_edge.detection.basic.chains.ridges import LEVEL_BITS, LEVEL_ZERO
from bpr_edge.detection.basic.context.grid import GUTTER, cell_at, cell_count
from bpr_edge.detection.basic.context.image_statistics import RATIOS
from bpr_edge.detection.basic.context.surroundings import FRACTIONS, INPUTS, LEARNED, cell_contexts
from bpr_edge.detection.basic.front_end import WindowFrontEnd
from bpr_edge.detection.basic.response import WindowResponse
from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.stages.bridges import LONG_BRIDGES, NO_BRIDGES
from training.scenes.drawn import PAGES
from training.scenes.scene import Dice, Scene, grown

Floats = NDArray[np.float32]
# From the surroundings and measures of chains in a photograph to the chance that each is a visible edge.
Visibility = Callable[[Floats, Floats], Floats]

OWN_MEASURES = len(MEASURES) - LEARNED
CONTRAST = MEASURES.index("contrast")
# About the precision that each family reaches. It is what a pixel that matches nothing costs in F.
PRECISION = {"scans": 0.94, "uded": 0.8, "bsds": 0.6}
# A drawn scene counts as having at least this many edge pixels, so that a stray one in a blank sheet matters.
LEAST_TRUTH, LEAST_LABELLED = 300, 1500
# Nobody would forgive an error in a plain scene, or an artefact for an edge, so those count this many times.
PLAIN_CARE, ARTEFACTS = 5, ("blank", "odd noise", "halftone", "figure_on_backdrop", "soft_figure", "cell")
# In log odds. Truth that is known by construction should be met with room to spare.
PLAIN_MARGIN, DRAWN_MARGIN = 2.0, 0.7
# How much a wanted ridge counts when the gate is set. Any that a drawn scene has must pass.
GATE_CARE = {"bsds": 1, "uded": 1, "scans": 6}
# A photograph is labelled this much for every visible edge, and for the rest as its own labellers did.
VISIBLE_SHARE = 0.8
# The usual share of pixels on visible edges. A set is scored as one, so a busy image counts for more.
VISIBLE_DENSITY = 0.05
PIECES = 8


class Examples(NamedTuple):
    """Ridges or chains. Their contrast is in octaves above their cells' base, and not above the gate."""

    surroundings: Floats  # What the context network sees, averaged along the chain.
    measures: Floats
    wanted: Floats  # From 0 to 1.
    weights: Floats  # What a wrong verdict would cost.
    hardness: Floats  # How wrong the present verdict is, plus a little.
    margins: Floats  # By how much its log odds should be right.

    @classmethod
    def joined(cls, parts: list["Examples"]) -> "Examples":
        return cls(*(np.concatenate(field, dtype=np.float32) for field in zip(*parts, strict=True)))


def choice_examples(scene: Scene, dice: Dice) -> list[Floats]:
    """Statistics, followed by the choices that they call for. NaN is a choice that does not matter."""
    if scene.is_drawn:  # Those that need denoising are few.
        return (3 if not 1 <= (scene.scale or 1) <= 1.5 or scene.impulse_rank else 1) * _choices(scene)
    # A piece of a photograph may be all texture, which must not pass for noise.
    pieces = [scene.image[dice.piece(scene.image.shape, dice.whole(48, 480))] for _ in range(PIECES)]
    return [found for image in (scene.image, *pieces) for found in _choices(scene._replace(image=image))]


def _choices(scene: Scene) -> list[Floats]:
    image, scale = SourceImage(scene.image).as_bytes(), np.log2(scene.scale or np.nan)
    if image.is_bytes and is_mask(measure(image, denoising_at(USUAL_SCALE), 1).statistics):
        image = image.spread()
    rank = np.nan if scene.impulse_rank is None else scene.impulse_rank
    # Bridges close the junctions of plain regions. They only tangle texture, and cap strokes that have faded.
    reach = LONG_BRIDGES if scene.is_drawn and scene.family not in PAGES else NO_BRIDGES
    wanted = {0: (scale, rank, reach)}
    if scene.impulse_rank:
        wanted = {0: (np.nan, rank, np.nan), scene.impulse_rank: (scale, np.nan, reach)}
    return [
        np.float32([*measure(image, denoising_at(USUAL_SCALE, removed), 1).statistics[:RATIOS], *choices])
        for removed, choices in wanted.items()
    ]


class Survey(NamedTuple):
    """All the recognised ridges of a scene, and their chains."""

    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    levels: Floats  # The logarithm of each ridge's contrast.
    cells: NDArray[np.intp]
    labels: NDArray[np.uint32]
    surroundings: Floats  # For each cell, the context network's inputs and then the base.
    measures: Floats
    odds: Floats

    def described(self, labels: NDArray[np.integer], chosen: NDArray[np.intp]) -> tuple[Floats, Floats]:
        """The surroundings and measures of some chains, or of ridges that have a label each."""
        members = np.flatnonzero(np.isin(labels, chosen, kind="table"))
        owners, cells = np.searchsorted(chosen, labels[members]), self.cells[members]
        shares = 1 / np.bincount(owners)[owners]
        means = sparse.csr_array((shares, (owners, cells)), (len(chosen), len(self.surroundings)))
        measures = np.zeros((len(chosen), OWN_MEASURES), np.float32)
        measures[owners] = self.measures[self.labels[members], :OWN_MEASURES]
        contrasts = self.levels[members] - self.surroundings[cells, INPUTS]
        measures[:, CONTRAST] = np.bincount(owners, shares * contrasts, len(chosen))
        return np.float32(means @ self.surroundings[:, :INPUTS]), measures


def survey(scene: Scene, front_end: WindowFrontEnd, sensitivity: float = 0.5) -> Survey:
    image = SourceImage(scene.image)
    calibration = calibrate(image.as_bytes(), scene.given_scale, front_end.weights.choices, 1)
    response = WindowResponse(
        image, 1, front_end.cover, front_end.spheres, front_end.weights, calibration, sensitivity
    )
    chains = response.chains((0, image.height))
    measures = np.zeros((len(chains.sums), len(MEASURES)), np.float32)
    odds = response.odds(chains.sums, measures)
    kept = np.flatnonzero(chains.labels)
    rows, columns = response.pixels_of(chains.spots[kept])
    levels = (np.float32(chains.keys[kept] & (2**LEVEL_BITS - 1)) - LEVEL_ZERO) / FRACTIONS
    cells = cell_at(rows, image.height) * (cell_count(image.width) + GUTTER) + cell_at(columns, image.width)
    surroundings = _surroundings(calibration, response.network)
    return Survey(rows, columns, levels, cells, chains.labels[kept], surroundings, measures, odds)


def examples(
    scene: Scene,
    front_end: WindowFrontEnd,
    count: float,
    random: np.random.Generator,
    visibility: Visibility | None,
    *,
    of_chains: bool,
) -> Examples:
    """About `count` of a scene's chains or ridges. Costly, doubtful ones come first, and weigh less."""
    found = survey(scene, front_end, random.choice([0.5, 0.5, 0.5, 0.5, random.uniform(0.5, 1)]))
    labels, odds, area = found.labels, found.odds, np.prod(scene.image.shape[:2])
    gains = _gains(scene, found.rows, found.columns, found.levels + 0.25 * odds[labels])
    good, bad = np.maximum(gains, 0), np.maximum(-gains, 0)
    if scene.is_drawn and good.any():  # The side of a pale page matters as much as its many letters.
        good *= 1 + 3 * (found.levels < np.median(found.levels[good > 0]) - 2)
    if visibility and scene.family == "bsds" and len(labels):
        chances = np.append(0, visibility(*found.described(labels, np.arange(1, len(odds)))))[labels]
        each = VISIBLE_SHARE / (VISIBLE_DENSITY * area)
        good = (1 - VISIBLE_SHARE) * good + each * chances * (2 - PRECISION["uded"])
        bad = (1 - VISIBLE_SHARE) * bad + each * (1 - chances) * PRECISION["uded"]
    if not of_chains:
        labels, odds = np.arange(len(labels)), np.zeros(len(labels))
        good *= GATE_CARE.get(scene.family, 20)
    matters = 1 if scene.unsure is None else ~scene.unsure[found.rows, found.columns]
    good, bad = (np.bincount(labels, side * matters, len(odds)) for side in (good, bad))
    wanted = good / (good + bad + 1e-30)
    margins = (2 * wanted - 1) * (PLAIN_MARGIN if scene.is_plain else DRAWN_MARGIN * scene.is_drawn)
    wrongness = np.abs(wanted - 1 / (1 + np.exp(margins - odds)))
    # F cannot fall under 0, so no scene may shout down the others.
    weights, hardness = (
        (good + bad) / max((good + bad) @ wrongness, 1) ** 0.75,
        wrongness + 0.02 + 0.5 * wanted * (1 - wanted),
    )
    weights *= PLAIN_CARE if scene.is_plain or scene.family in ARTEFACTS else 1
    # Wanted ridges are few among all, and set the gate.
    urge = weights * hardness * (1 if of_chains else 1 + 5 * wanted)
    chances = np.minimum(count * urge / (urge.sum() + 1e-30), 1)
    chosen = np.flatnonzero(random.random(len(chances)) < chances)
    return Examples(
        *found.described(labels, chosen),
        wanted[chosen],
        weights[chosen] / chances[chosen],
        hardness[chosen],
        margins[chosen],
    )


def _surroundings(calibration: Calibration, network: Floats) -> Floats:
    """For each cell, the network's inputs and then the base."""
    rows, columns = cell_count(calibration.image.height), cell_count(calibration.image.width)
    found = np.empty((rows * (columns + GUTTER), INPUTS + 1), np.float32)
    cell_contexts(
        calibration.cells, calibration.weights, calibration.statistics, network, rows, columns, 0, rows, found
    )
    return found


def _gains(scene: Scene, rows: NDArray[np.intp], columns: NDArray[np.intp], priority: NDArray) -> NDArray:
    """About what accepting each ridge would add to the scene's F."""
    shape, truth = scene.image.shape[:2], sum(map(len, scene.outlines)) / len(scene.outlines)
    masks = np.zeros((len(scene.outlines), *shape), bool)
    for mask, outline in zip(masks, scene.outlines, strict=True):
        mask[tuple(outline.T)] = True
    if scene.is_drawn:
        gains = np.where(grown(masks[0], scene.radius)[rows, columns], 1, -1) / max(truth / 2, LEAST_TRUTH)
    else:
        reach = int(scene.radius)
        offsets = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
        offsets = offsets[np.argsort(np.hypot(*offsets.T), kind="stable")]
        offsets = offsets[np.hypot(*offsets.T) <= scene.radius] + reach
        near = np.flatnonzero(grown(masks.any(axis=0), scene.radius + 1)[rows, columns])
        order = near[np.argsort(-priority[near], kind="stable")]
        matches = sum(_claim(np.pad(mask, reach), rows, columns, order, offsets) for mask in masks)
        truth = VISIBLE_DENSITY * masks[0].size if scene.family == "uded" else truth
        gains = ((matches > 0) + matches / len(masks) - PRECISION[scene.family]) / max(truth, LEAST_LABELLED)
    return gains


@numba.njit
def _claim(
    truth: NDArray[np.bool_], rows: NDArray, columns: NDArray, order: NDArray, offsets: NDArray
) -> NDArray:
    """In turn, each ridge takes the nearest truth pixel that is left."""
    matched = np.zeros(len(rows), np.int64)
    for ridge in order:
        for offset in range(len(offsets)):
            row, column = rows[ridge] + offsets[offset, 0], columns[ridge] + offsets[offset, 1]
            if truth[row, column]:
                truth[row, column], matched[ridge] = False, 1
                break
    return matched
