"""The kinds of front end that a model file may name."""

import pkgutil
from typing import Protocol

from bpr_edge.options import DetectOptions
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.model_file import ModelError

from .picture import Picture
from .scanner import Scanner

# By kind and version. Each is imported when first used, and built from a `Model`, which it checks.
FRONT_ENDS = {
    ("window", 1): "bpr_edge.detection.window:WindowFrontEnd",
    ("lines", 1): "bpr_edge.detection.lines.scanning:LineFrontEnd",
    ("photo", 1): "bpr_edge.detection.learned.front_end:PhotoFrontEnd",
    ("scan", 1): "bpr_edge.detection.learned.front_end:ScanFrontEnd",
}
# A filter bank is worth a second thread on a picture this many times smaller.
THREAD_APPETITE = {"photo": 2, "scan": 2}


class ReadyFrontEnd(Protocol):
    """A model made ready to run. It is shared between threads, so it keeps nothing about any picture."""

    def scanner(self, picture: Picture, options: DetectOptions, threads: int) -> Scanner: ...


def make_ready(model: Model) -> ReadyFrontEnd:
    """Check a model against its front end, and do once what every picture would need."""
    if "front end" not in model.derived:
        model.derived["front end"] = _build(model)
    return model.derived["front end"]


def _build(model: Model) -> ReadyFrontEnd:
    if model.lessons:
        return pkgutil.resolve_name("bpr_edge.detection.teaching.scanner:TaughtFrontEnd")(model)
    kind, version = model.front_end.kind, model.front_end.version
    if (kind, version) not in FRONT_ENDS:
        raise ModelError(
            f"model: this release has no front end {kind!r} of version {version}; upgrade bpr-edge"
        )
    return pkgutil.resolve_name(FRONT_ENDS[kind, version])(model)
