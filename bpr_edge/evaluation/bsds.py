"""Truth files of the Berkeley Segmentation Data Set."""

from pathlib import Path

from scipy.io import loadmat

from bpr_edge.evaluation.truth import Truth


def read_mat(path: Path, radius: float | None = None) -> Truth:
    """Each labeller's boundaries and regions."""
    cells = loadmat(path)["groundTruth"].ravel()
    return Truth.of(
        [cell["Boundaries"].item() > 0 for cell in cells],
        regions=[cell["Segmentation"].item() for cell in cells],
        radius=radius,
    )
