"""One image under a learned model: suppression proposes pixels, and the cover decides which are edges."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.response import EdgeResponse
from bpr_edge.detection.stages.hysteresis import THRESHOLD, Hysteresis
from bpr_edge.detection.stages.ink import Inking
from bpr_edge.detection.stages.soft_map import soft_by_ridge
from bpr_edge.recognition.patterns import FLAT

from .description import Description
from .descriptor_cover import DescriptorCover
from .layout import DESCRIPTOR_LENGTH, EVIDENCE_STEP, ZERO
from .relief import RELIEF_REACH, Relief

# The ninth pattern. Evidence nearby under this byte, a chance of about 1%, is flat without asking the cover.
FLAT_GATE = 56
# Over the whole range of sensitivity, the odds that an edge must reach change by e to this power.
_SENSITIVITY_SPAN = 6.0
# A chain runs on through ridges this weak, at a cost. Tuned for F on photographs.
_WEAKEST_LINK = THRESHOLD * 2 // 3


class Cut(NamedTuple):
    """The strength that a pixel needs at the default sensitivity, and the excess that a chain must sum to."""

    threshold: float
    quorum: float


class UNetResponse(EdgeResponse):
    """Works at the size of the description, which may be smaller than the caller's image."""

    ranks_by_membership = True

    def __init__(
        self,
        description: Description,
        relief: Relief,
        cover: DescriptorCover,
        cut: Cut,
        frame: int,
        sensitivity: float,
    ) -> None:
        image = description.exposure.image
        if description.exposure.reduction > 1:  # Hysteresis asks an image for its size alone.
            image = SourceImage(np.broadcast_to(np.uint8(0), (description.height, description.width)))
        super().__init__(image, description.threads)
        self.description, self.relief, self.cover = description, relief, cover
        self._frame = frame
        self.hysteresis = Hysteresis(_WEAKEST_LINK, 255, THRESHOLD, round(cut.quorum * THRESHOLD))
        odds = cut.threshold / (1 - cut.threshold) * math.exp(_SENSITIVITY_SPAN * (0.5 - sensitivity))
        self._ridge_per_odds = np.float32(THRESHOLD / odds)
        log_odds = (np.arange(256) - ZERO) * EVIDENCE_STEP + _SENSITIVITY_SPAN * (sensitivity - 0.5)
        self._chances = np.rint(255 / (1 + np.exp(-log_odds))).astype(np.uint8)
        if description.unet.layout.channels == 1:
            self.inking = Inking(
                lambda *band: self.is_ink(self.band_evidence(*band)), description.exposure.is_negative
            )

    def band_evidence(self, top: int, bottom: int) -> NDArray[np.uint8]:
        """For ink, or for an outline."""
        return self.description.rows(top, bottom)[0]

    def is_ink(self, evidence: NDArray[np.uint8]) -> NDArray[np.bool_]:
        return evidence >= np.searchsorted(self._chances, 128).item()

    def soft(self, evidence: NDArray[np.uint8], image: SourceImage, top: int) -> NDArray[np.uint8]:
        """Evidence as chances from 0 to 255, for an image's rows from `top` on. Missing data is 0."""
        soft = self._chances[evidence]
        if image.values.has_missing:
            soft[~np.isfinite(image.raw_rows(top, top + len(soft))).all(axis=2)] = 0
        return soft

    def band_soft_edges(self, top: int, bottom: int) -> NDArray[np.uint8]:
        if self.inking:
            return super().band_soft_edges(top, bottom)
        return self.soft(self.band_evidence(top, bottom), self.image, top)

    def band_ridges(self, top: int, bottom: int) -> NDArray[np.uint8]:
        margin = RELIEF_REACH + 2 * self._frame
        above = min(top, margin)
        descriptors = self.description.rows(top - above, bottom + margin)
        found = candidates(descriptors, self.relief)
        self.clear_frame(found, top - above)
        own = slice(above, above + bottom - top)
        at = np.flatnonzero(found[own])
        strengths = self.cover.strengths(_taken(descriptors[:, own], at))
        ridges = np.zeros((bottom - top, self.image.width), np.uint8)
        ridges.ravel()[at] = np.minimum(self._ridge_per_odds * strengths / (1.0001 - strengths), 255)
        return ridges

    def clear_frame(self, found: NDArray[np.bool_], top: int) -> None:
        """Drop what runs along the image's border, and keep what runs into it from inside."""
        height, width = self.image.height, self.image.width
        frame = min(self._frame, min(height, width) // 16)
        if not frame:
            return
        # Rows come twice, since clearing the columns can cut a corner loose.
        for lines, first, length in ((found, top, height), (found.T, 0, width), (found, top, height)):
            for outwards in range(frame, -1, -1), range(length - 1 - frame, length):
                # Going outwards, a pixel stays only if it touches one that stayed in the line before.
                for inner, outer in pairwise(at - first for at in outwards if 0 <= at - first < len(lines)):
                    touching = lines[inner].copy()
                    touching[1:] |= lines[inner, :-1]
                    touching[:-1] |= lines[inner, 1:]
                    lines[outer] &= touching

    def band_patterns(self, top: int, bottom: int) -> NDArray[np.uint8]:
        descriptors = self.description.rows(top, bottom)
        at = np.flatnonzero(descriptors[3] >= FLAT_GATE)
        patterns = np.full(descriptors.shape[1:], FLAT, np.uint8)
        patterns.ravel()[at] = self.cover.patterns(_taken(descriptors, at))
        return patterns

    def strength(self) -> NDArray[np.float32]:
        """Ridges under the threshold are part of it, for benchmarks and for regions."""
        ridges = self.ridges()
        return soft_by_ridge(ridges, self.edges(ridges))

    def unit_at(self, row: int, column: int) -> NDArray[np.floating]:
        return self.cover.space.units(self.description.at(np.array([row]), np.array([column])))[0]

    def descriptors_at(self, rows: NDArray[np.integer], columns: NDArray[np.integer]) -> NDArray[np.float32]:
        """(N, 4) in -1..1: evidence here, the way to the brighter side (column, row), evidence nearby."""
        return (self.description.at(rows, columns)[:DESCRIPTOR_LENGTH].T / ZERO - 1).astype(np.float32)


def candidates(descriptors: NDArray[np.uint8], relief: Relief) -> NDArray[np.bool_]:
    """The pixels that are put to the cover: the crests that are not flat."""
    return relief(descriptors)[1] & (descriptors[3] >= FLAT_GATE)


def _taken(descriptors: NDArray[np.uint8], at: NDArray[np.intp]) -> NDArray[np.uint8]:
    return np.stack([plane.ravel()[at] for plane in descriptors])
