"""Truth prepared once, to be matched many times."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.thinning import thin

BERKELEY_RADIUS = 0.0075  # As a share of the diagonal.


@dataclass(frozen=True, eq=False)
class Truth:
    """What one or more labellers drew on one image.

    Attributes
    ----------
    shape
        The image's (height, width).
    outlines
        For each labeller, the (row, column) of the edge pixels, (N, 2).
    radius
        How far, in pixels, a found pixel may lie from the labelled pixel that it matches.
    regions
        For each labeller, a label image. Only ``.mat`` files and label images hold these.
    """

    shape: tuple[int, int]
    outlines: tuple[NDArray[np.int32], ...]
    radius: float
    regions: tuple[NDArray[np.integer], ...] = ()

    @classmethod
    def of(
        cls,
        masks: Sequence[NDArray[np.bool_]],
        *,
        radius: float | None = None,
        regions: Sequence[NDArray[np.integer]] = (),
    ) -> Self:
        """Thin each labeller's mask, in which edges are True. The radius defaults to 0.75% of the diagonal.

        Examples
        --------
        >>> Truth.of([np.eye(300, 400, dtype=bool)]).radius
        3.75
        """
        shapes = {np.shape(drawing) for drawing in (*masks, *regions)}
        if len(shapes) != 1 or len(next(iter(shapes))) != 2:
            raise ValueError(f"truth must be 2-D masks of one size (got sizes {sorted(shapes)})")
        height, width = shapes.pop()
        outlines = tuple(np.ascontiguousarray(np.argwhere(thin(mask)), np.int32) for mask in masks)
        if radius is None:
            radius = BERKELEY_RADIUS * float(np.hypot(height, width))
        return cls((height, width), outlines, radius, tuple(regions))

    def masks(self) -> NDArray[np.bool_]:
        """The thinned edges of each labeller, (labellers, H, W)."""
        masks = np.zeros((len(self.outlines), *self.shape), bool)
        for mask, outline in zip(masks, self.outlines, strict=True):
            mask[tuple(outline.T)] = True
        return masks

    def check_size(self, shape: tuple[int, ...], what: str = "map") -> None:
        """Raise a `ValueError` unless a map of this shape lies on the truth pixel for pixel."""
        if shape != self.shape:
            ours, theirs = (" × ".join(map(str, size[::-1])) for size in (shape, self.shape))
            raise ValueError(
                f"the {what} is {ours} px but its truth is {theirs} px; they must be the same size"
            )
