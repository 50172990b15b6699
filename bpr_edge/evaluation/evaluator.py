"""Score a set of edge maps, or of label images, against truth."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bpr_edge.evaluation.measures.covering import covered
from bpr_edge.evaluation.measures.distances import distances
from bpr_edge.kernels.bands import available_cores
from bpr_edge.options import EvaluateOptions, Polarity, ThreadOptions, takes_options

from .inputs import read_labels, read_pixels, read_true_regions, read_truth
from .levels import Levels, map_levels
from .measures import berkeley
from .pairing import Item, Sources, pair
from .room import COVERING_BYTES, SCORING_BYTES, check_room
from .scores import Evaluation, RegionEvaluation
from .truth import Truth

Result = TypeVar("Result")

_DEFAULT = EvaluateOptions.model_construct()


class _Matched(NamedTuple):
    item: Item
    truth: Truth
    counts: berkeley.Counts
    polarity: Polarity | None
    binary: bool


@takes_options
def evaluate(
    maps: Sources,
    truth: Sources,
    *,
    threads: int | None = None,
    radius: float | None = _DEFAULT.radius,
    truth_polarity: Polarity = _DEFAULT.truth_polarity,
    thresholds: int = _DEFAULT.thresholds,
    map_polarity: Polarity = _DEFAULT.map_polarity,
) -> Evaluation:
    """Score edge maps by the Berkeley protocol, Pratt's figure of merit and the Hausdorff distance.

    Parameters
    ----------
    maps
        Binary or soft maps: a file, a folder, an array, or a list or dict of files and arrays.
    truth
        BSDS ``.mat`` files or drawings of edges, given in the same way.
        A `Truth` holds several labellers' masks.
    threads
        How many images to score at once. Left out, one for each core. Fewer, if they would not fit in memory.
    radius, truth_polarity, thresholds, map_polarity
        See `EvaluateOptions`.

    Examples
    --------
    >>> drawn = np.eye(50, dtype=bool)
    >>> evaluate(np.roll(drawn, 1, axis=0) * 0.8, drawn, radius=2).ods
    0.98
    """
    settings = EvaluateOptions.among(locals())
    cuts = berkeley.even_thresholds(settings.thresholds)

    def read_map(item: Item) -> Levels:
        with item.blamed():
            return map_levels(read_pixels(item), settings.map_polarity)

    def match(items: tuple[Item, Item]) -> _Matched:
        (strength, polarity), drawn = read_map(items[0]), read_truth(items[1], settings)
        with items[0].blamed():
            counts = berkeley.count_soft(strength, drawn, cuts)
        binary = not np.any((strength > 0) & (strength < 1))
        return _Matched(items[0], replace(drawn, regions=()), counts, polarity, binary)

    pairs = pair(maps, truth)
    threads = _workers(threads, pairs, SCORING_BYTES)
    matched = _each(match, pairs, threads)
    _refuse_nonsense(matched)
    counts = np.array([one.counts for one in matched])
    if all(one.binary for one in matched):
        counts, cuts = counts[:, :1], np.array([0.5])
    best = int(berkeley.f_measure(counts.sum(axis=0)).argmax())
    # The maps are read again, so that a large set need not fit in memory.
    apart = _each(
        lambda one: distances(read_map(one.item).strength >= cuts[best], one.truth), matched, threads
    )
    names = [one.item.name for one in matched]
    return Evaluation.of(
        names, counts, cuts, apart, [one.truth.radius for one in matched], list(_notes(matched, best))
    )


def evaluate_regions(labels: Sources, truth: Sources, *, threads: int | None = None) -> RegionEvaluation:
    """Score label images by segmentation covering. Truth is BSDS ``.mat`` files or label images.

    Examples
    --------
    >>> halves = np.array([[1, 1, 2, 2]])
    >>> evaluate_regions(np.ones((1, 4), int), halves).covering
    0.5
    """

    def cover(items: tuple[Item, Item]) -> np.ndarray:
        found, drawn = read_labels(items[0]), read_true_regions(items[1])
        with items[0].blamed():
            return covered(found, drawn)

    pairs = pair(labels, truth, "label image")
    areas = np.array(_each(cover, pairs, _workers(threads, pairs, COVERING_BYTES)))
    rows = tuple(
        (item.name, float(part / whole)) for (item, _), (part, whole) in zip(pairs, areas, strict=True)
    )
    return RegionEvaluation(float(areas[:, 0].sum() / areas[:, 1].sum()), rows)


def _workers(threads: int | None, pairs: list[tuple[Item, Item]], pixel_bytes: int) -> int:
    wanted = ThreadOptions.checked(threads=threads).threads or available_cores()
    return int(min(wanted, check_room(chain(*pairs), pixel_bytes)))


def _each(work: Callable[[Any], Result], tasks: Iterable[Any], threads: int) -> list[Result]:
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, tasks))


def _refuse_nonsense(matched: Sequence[_Matched]) -> None:
    """Stop where every figure would come from a misreading."""
    polarities = {one.polarity: one.item.origin for one in reversed(matched) if one.polarity}
    if len(polarities) > 1:
        raise ValueError(
            f"{polarities['light']} is mostly dark but {polarities['dark']} is mostly light; "
            "set map_polarity (--map-polarity) to light or dark, whichever the edges are"
        )
    if not any(one.counts[0, 3] for one in matched):
        raise ValueError(
            f"the truth for {matched[0].item.origin} shows no edges, so there is nothing to score"
        )
    if polarities and not any(one.counts[0, 1] for one in matched):
        raise ValueError(
            f"{next(iter(polarities.values()))}: no map reaches the lowest threshold; scale the maps to fill "
            "the range of their type, or score label images as regions"
        )


def _notes(matched: Sequence[_Matched], best: int) -> Iterable[str]:
    if all(one.binary for one in matched):
        yield "The maps are binary: the curve is one point, and AP is its precision × recall."
    elif (
        best == 0
        and len(matched[0].counts) > 1
        and any((one.counts[0] != one.counts[1]).any() for one in matched)
    ):
        yield "The lowest threshold is the best one; more cuts may score higher."
    if any(one.polarity == "dark" for one in matched):
        yield "The maps were read as dark edges on a light ground."
    for what, column in (("The map", 1), ("The truth", 3)):
        if blank := [one.item.name for one in matched if not one.counts[0, column]]:
            yield f"{what} shows no edges for {len(blank)} of the images, the first being {blank[0]}."
