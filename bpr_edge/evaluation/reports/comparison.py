"""Run a detector beside Sobel and Canny."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import PureWindowsPath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detector import Detector
from bpr_edge.evaluation.inputs import read_page, read_truth
from bpr_edge.evaluation.measures import berkeley
from bpr_edge.evaluation.measures.distances import Distances, distances
from bpr_edge.evaluation.pairing import Item, Sources, list_items, pair
from bpr_edge.evaluation.room import COMPARING_BYTES, SCORING_BYTES, check_room
from bpr_edge.evaluation.scores import Evaluation
from bpr_edge.evaluation.truth import Truth
from bpr_edge.files.page_detector import for_page
from bpr_edge.options import Channels, CompareOptions, Polarity, takes_options

from . import baselines, panels
from .report import Comparison, Method, MethodResult, Row

OURS = "bpr-edge"
# An odd number, so that the middle one is 0.5: each method's own setting.
THRESHOLDS = berkeley.even_thresholds(29)
# The same points as multiples of a baseline's thresholds, from a tenth to ten times.
FACTORS = (THRESHOLDS / (1 - THRESHOLDS)) ** 0.7
TIMED_RUNS = 3
_DEFAULT = CompareOptions.model_construct()


class _Trial(NamedTuple):
    """One method on one image."""

    result: MethodResult
    counts: berkeley.Counts | None = None
    apart: Distances | None = None
    radius: float = 0


@takes_options
def compare(
    images: Sources,
    truth: Sources | None = None,
    *,
    detector: Detector | None = None,
    on_error: Callable[[Exception], None] | None = None,
    channel: Channels | None = _DEFAULT.channel,
    blur: float = _DEFAULT.blur,
    sobel_threshold: float | None = _DEFAULT.sobel_threshold,
    canny_low: float | None = _DEFAULT.canny_low,
    canny_high: float | None = _DEFAULT.canny_high,
    radius: float | None = _DEFAULT.radius,
    truth_polarity: Polarity = _DEFAULT.truth_polarity,
) -> Comparison:
    """Run a detector, Sobel and Canny on the same images, time them and, given truth, score them.

    Parameters
    ----------
    images, truth
        A file, a folder, a file's content, an array, or a list or dict of these. They pair as in `evaluate`.
    detector
        Left out, one with the default settings.
    on_error
        If given, it is called for each image that cannot be used, and the others go on.
    channel, blur, sobel_threshold, canny_low, canny_high, radius, truth_polarity
        See `CompareOptions`.

    Examples
    --------
    >>> step = np.zeros((40, 40), np.uint8)
    >>> step[:, 20:] = 200
    >>> [method.name for method in compare(step).methods]
    ['bpr-edge', 'Sobel', 'Canny']
    """
    settings, detector = CompareOptions.among(locals()), detector or Detector()
    pairs = (
        [(item, None) for item in list_items(images, "image")]
        if truth is None
        else pair(images, truth, "image")
    )
    rows, trials, failures = [], [], []
    for item, truth_item in pairs:
        try:
            row, own_trials = _compare_one(item, truth_item, detector, settings)
        except (ValueError, OSError) as error:
            if on_error is None or len(pairs) == 1:
                raise
            on_error(error)
            failures.append(item.name)
        else:
            rows.append(row)
            trials.append(own_trials)
    if not rows:
        raise ValueError("none of the images could be compared")
    names = [row.name for row in rows]
    return Comparison(
        tuple(_summed(names, own) for own in zip(*trials, strict=True)), tuple(rows), tuple(failures)
    )


def _compare_one(
    item: Item, truth_item: Item | None, detector: Detector, options: CompareOptions
) -> tuple[Row, list[_Trial]]:
    pixel_bytes = SCORING_BYTES if truth_item else COMPARING_BYTES
    check_room(filter(None, (item, truth_item)), pixel_bytes, detector.options.model)
    page = read_page(item, options.channels)
    image, detector = page.pixels, for_page(detector, page)
    truth = read_truth(truth_item, options) if truth_item else None
    with item.blamed():
        if truth:
            truth.check_size(image.shape[:2], "image")
        ours = detector.options
        described = f"{PureWindowsPath(ours.model).name}, sensitivity {ours.sensitivity:g}"
        trials = [
            _try(
                OURS,
                described + (f", scale {ours.scale:g}" if ours.scale else ""),
                partial(detector.detect, image),
                lambda drawn: berkeley.count_soft(detector.strength(image), drawn, THRESHOLDS),
                truth,
            )
        ]
    greys = [baselines.as_grey(layer[:]) for layer in page.layers]
    for method in (baselines.sobel, baselines.canny):
        name, settings, detect = baselines.on_any([method(grey, options) for grey in greys])
        trials.append(_try(name, settings, partial(detect, 1.0), partial(_sweep, detect), truth))
    drawing = panels.edge_panel(truth.masks().max(axis=0)) if truth else None
    results = tuple(trial.result for trial in trials)
    return Row(item.name, image.shape[1], image.shape[0], panels.image_panel(image), drawing, results), trials


def _sweep(detect: Callable[[float], NDArray[np.bool_]], truth: Truth) -> berkeley.Counts:
    return np.array([berkeley.count(detect(factor), truth) for factor in FACTORS])


def _try(
    name: str,
    settings: str,
    detect: Callable[[], NDArray[np.bool_]],
    sweep: Callable[[Truth], berkeley.Counts],
    truth: Truth | None,
) -> _Trial:
    seconds = []
    for _ in range(TIMED_RUNS):  # The least of a few leaves out loading and compiling.
        start = time.perf_counter()
        edges = detect()
        seconds.append(time.perf_counter() - start)
    result = MethodResult(name, settings, 1000 * min(seconds), None, panels.edge_map(edges))
    if truth is None:
        return _Trial(result)
    counts = sweep(truth)
    f = float(berkeley.f_measure(counts[len(THRESHOLDS) // 2]))
    return _Trial(result._replace(f=f), counts, distances(edges, truth), truth.radius)


def _summed(names: list[str], trials: tuple[_Trial, ...]) -> Method:
    name, milliseconds = trials[0].result.method, sum(trial.result.milliseconds for trial in trials)
    apart = [trial.apart for trial in trials if trial.apart]
    if not apart:
        return Method(name, milliseconds, None)
    counts = np.array([trial.counts for trial in trials])
    if not counts[..., 3].any():
        raise ValueError(f"the truth for {names[0]} shows no edges, so there is nothing to score")
    return Method(
        name,
        milliseconds,
        Evaluation.of(names, counts, THRESHOLDS, apart, [trial.radius for trial in trials]),
    )
