"""Teaching beside a random forest, on a scan of 2 MP."""

import warnings
from collections.abc import Iterator
from functools import partial

from skimage.feature import multiscale_basic_features as describe

from benchmarks.datasets import Sample, load
from benchmarks.pictures import TWO_MP, repeated
from benchmarks.speed.detection import ours
from benchmarks.speed.job import Job, Rival
from benchmarks.teaching import forest_chances, grow_forest, marked_page
from bpr_edge.detection.teaching.marks import MarkWarning
from bpr_edge.evaluation.truth import Truth

MARKS_OF_EACH_KIND = 500


def lesson_jobs() -> Iterator[Job]:
    warnings.simplefilter("ignore", MarkWarning)  # Some of the random marks lie on grain.
    sample = load("scans")[16]
    page, truth = repeated(sample.image, TWO_MP), repeated(sample.truth.masks()[0], TWO_MP)
    marked = marked_page(Sample("", page, Truth.of([truth])), MARKS_OF_EACH_KIND)
    forest = grow_forest(describe(page), marked)

    def lesson(model: str) -> Rival:
        return lambda threads: partial(ours("teach", model)(threads), keep=marked.keep, drop=marked.drop)

    def growing(threads: int):
        return lambda page: grow_forest(describe(page, workers=threads), marked)

    def judging(threads: int):
        forest.set_params(n_jobs=threads)
        return lambda page: forest_chances(forest, describe(page, workers=threads), page)

    for model in ("basic", "scan"):
        yield Job(f"`teach` `{model}`, 1,000 marks", [page], lesson(model), {"Forest": growing}, turns=2)
        taught = lesson(model)(1)(page).model
        yield Job(f"Taught `{model}`, `detect`", [page], ours(model=taught), {"Forest": judging}, turns=2)
