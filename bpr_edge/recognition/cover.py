"""The cover of hyperspheres: what lies inside one is recognised, and everything else is rejected."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .patterns import REJECTED
from .rules import Rule, distances

MAX_SPHERES = 4096
MAX_LABEL = 255


@dataclass(frozen=True, eq=False)
class Cover:
    """K labelled hyperspheres whose centres lie on the unit sphere.

    Attributes
    ----------
    centres : (K, D) unit vectors.
    radii : (K,) distances under `rule`. For the cosine rule that is the straight-line distance.
    labels : (K,) classes, from 1 to 255.
    """

    centres: NDArray[np.float64]
    radii: NDArray[np.float64]
    labels: NDArray[np.int64]
    rule: Rule = "cosine"

    def __post_init__(self) -> None:
        if self.centres.ndim != 2 or not self.radii.shape == self.labels.shape == self.centres.shape[:1]:
            raise ValueError("a cover needs one radius and one label for each centre")
        if not 0 < len(self.radii) <= MAX_SPHERES:
            raise ValueError(f"a cover has 1 to {MAX_SPHERES} spheres, not {len(self.radii)}")
        if not np.allclose(np.linalg.norm(self.centres, axis=1), 1, atol=1e-4):
            raise ValueError("a cover's centres must have unit length")
        if not ((self.radii > 0) & (self.radii <= 2)).all():
            raise ValueError("a cover's radii must be above 0 and at most 2")
        if self.labels.dtype.kind not in "iu" or not ((self.labels > 0) & (self.labels <= MAX_LABEL)).all():
            raise ValueError(f"a cover's labels must be whole numbers from 1 to {MAX_LABEL}")

    @property
    def cosines(self) -> NDArray[np.float64]:
        """The smallest cosine with its centre that each sphere admits, under the cosine rule."""
        return 1 - self.radii**2 / 2

    def recognise(self, units: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """For (N, D) unit vectors, the nearest sphere that holds each (or -1), and the membership in it.

        Membership falls from 1 at the centre to 0 at the surface, and is 0 for what is rejected.
        """
        apart = distances(self.rule, units, self.centres)
        apart[apart > self.radii] = np.inf
        sphere = apart.argmin(axis=1)
        nearest = apart[np.arange(len(units)), sphere]
        membership = np.maximum(1 - (nearest / self.radii[sphere]) ** 2, 0)
        return np.where(np.isfinite(nearest), sphere, -1), membership

    def classify(self, units: NDArray[np.float64]) -> NDArray[np.int64]:
        """The label of each of (N, D) unit vectors, or `REJECTED`."""
        sphere, _ = self.recognise(units)
        return np.where(sphere < 0, REJECTED, self.labels[sphere])
