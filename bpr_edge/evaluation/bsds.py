"""Truth files of the Berkeley Segmentation Data Set."""

from pathlib import Path
from typing import Any

import numpy as np

from .matlab import read_variable
from .truth import Truth

MAT_SIGNATURE = b"MATLAB"


def read_mat(source: Path | bytes) -> Truth:
    """Each labeller's boundaries and, where the file has them, regions."""
    labellers = _structs(
        read_variable(source if isinstance(source, bytes) else source.read_bytes(), "groundTruth")
    )
    boundaries = [labeller.get("Boundaries") for labeller in labellers]
    regions = [labeller["Segmentation"] for labeller in labellers if "Segmentation" in labeller]
    if not labellers or not all(isinstance(drawing, np.ndarray) for drawing in boundaries + regions):
        raise ValueError("groundTruth must hold a struct for each labeller, with an array named Boundaries")
    masks = [np.asarray(drawing) != 0 for drawing in boundaries]
    if any(
        len(np.unique(np.asarray(drawing)[mask])) > 1 for drawing, mask in zip(boundaries, masks, strict=True)
    ):
        raise ValueError("Boundaries must be binary, but holds several levels")
    if any(2 * np.count_nonzero(mask) > mask.size for mask in masks):
        raise ValueError("Boundaries is mostly edges; it must hold 1 on an edge and 0 elsewhere")
    return Truth.of(masks, regions=regions)


def _structs(value: Any) -> list[dict[str, Any]]:
    """The structs in a cell of structs or in an array of them. Anything else counts as an empty struct."""
    if isinstance(value, list):
        return [struct for item in value for struct in _structs(item)]
    return [value if isinstance(value, dict) else {}]
