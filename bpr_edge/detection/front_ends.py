"""The kinds of front end that a model file may name."""

import pkgutil

from bpr_edge.recognition.model import Model
from bpr_edge.recognition.model_file import ModelError

from .response import ReadyFrontEnd

# By kind and version. Each is imported when first used, and built from a `Model`, which it checks.
FRONT_ENDS = {
    ("window", 1): "bpr_edge.detection.basic.front_end:WindowFrontEnd",
    ("window", 2): "bpr_edge.detection.basic.front_end:WindowFrontEnd",
    ("lines", 1): "bpr_edge.detection.lines.front_end:LineFrontEnd",
    ("photo", 1): "bpr_edge.detection.unet.front_end:PhotoFrontEnd",
    ("photo", 2): "bpr_edge.detection.unet.front_end:PhotoFrontEnd",
    ("scan", 1): "bpr_edge.detection.unet.front_end:ScanFrontEnd",
    ("scan", 2): "bpr_edge.detection.unet.front_end:ScanFrontEnd",
}


def make_ready(model: Model) -> ReadyFrontEnd:
    """Check a model against its front end, and do once what every image would need. Lessons play no part."""
    if "front end" not in model.derived:
        model.derived["front end"] = _build(model)
    return model.derived["front end"]


def _build(model: Model) -> ReadyFrontEnd:
    kind, version = model.front_end.kind, model.front_end.version
    if (kind, version) not in FRONT_ENDS:
        raise ModelError(
            f"model: this release has no front end {kind!r} of version {version}; upgrade bpr-edge"
        )
    return pkgutil.resolve_name(FRONT_ENDS[kind, version])(model)
