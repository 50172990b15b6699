"""Teaching beside a random forest, on a scan of 2 MP."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from skimage.feature import multiscale_basic_features as describe

from benchmarks import membranes
from benchmarks.datasets import Sample, load
from benchmarks.images import TWO_MP, repeated
from benchmarks.speed.detection import ours
from benchmarks.speed.job import Job, Rival
from benchmarks.teaching import forest_chances, grow_forest, marked_page
from bpr_edge.evaluation.truth import Truth
from bpr_edge.recognition.model import Model
from bpr_edge.teaching.marks import MarkWarning

MARKS_OF_EACH_KIND = 500


def lesson_jobs() -> Iterator[Job]:
    warnings.simplefilter("ignore", MarkWarning)  # Some of the random marks lie on grain.
    sample = load("scans")[16]
    page, truth = repeated(sample.image, TWO_MP), repeated(sample.truth.masks()[0], TWO_MP)
    marked = marked_page(Sample("", page, Truth.of([truth])), MARKS_OF_EACH_KIND)
    forest = grow_forest(describe(page), marked)

    def lesson(
        model: str | Model, keep: np.ndarray = marked.keep, drop: np.ndarray | None = marked.drop
    ) -> Rival:
        return lambda threads: partial(ours("teach", model)(threads), keep=keep, drop=drop)

    def growing(threads: int):
        return lambda page: grow_forest(describe(page, workers=threads), marked)

    def judging(threads: int):
        forest.set_params(n_jobs=threads)
        return lambda page: forest_chances(forest, describe(page, workers=threads), page)

    job = partial(Job, inputs=[page], peers={"Forest": growing}, turns=2)
    for model in ("basic", "scan"):
        taught = lesson(model)(1)(page).model
        yield job(f"`teach` `{model}`, 1,000 marks", ours=lesson(model))
        yield job("A further lesson", ours=lesson(taught), threads=(1,))
        yield job("`detect` after one lesson", ours=ours(model=taught), peers={"Forest": judging})
    left = np.indices(page.shape)[1] < page.shape[1] // 2
    broad, peers = lesson("basic", left, ~left), {"Forest, 1,000 marks": growing}
    yield job("`teach` `basic`, every pixel marked", ours=broad, peers=peers, threads=(1,))
    slices, _ = membranes.slices()
    keep = np.zeros(page.shape, bool)
    keep[:512, :512] = membranes.strokes_along(slices[0], 0)
    dense = {"inputs": [repeated(slices[0].image, TWO_MP)], "ours": lesson("lines", keep, None)}
    yield job("`teach` `lines`, strokes on membranes", peers=peers, **dense)
