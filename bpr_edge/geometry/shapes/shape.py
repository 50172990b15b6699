"""A closed figure with its holes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.geometry.contours.path import Curves, Path


class Shape(NamedTuple):
    """A closed figure. What lies inside one of its holes is another shape.

    Attributes
    ----------
    outline
        A closed `Path` of strength 1. Where the image's border cuts the shape, it follows that at strength 0.
    holes
        Closed paths, the largest first.
    """

    outline: Path
    holes: list[Path]

    @property
    def area(self) -> float:
        """In pixels, less that of the holes."""
        return self.outline.area - sum(hole.area for hole in self.holes)

    def __repr__(self) -> str:
        return f"<Shape of {self.area:.1f} px with {len(self.holes)} hole{'s' * (len(self.holes) != 1)}>"


def loops_of(shapes: Sequence[Shape]) -> tuple[Curves, NDArray[np.intp]]:
    """Each outline followed by its holes, and for each of those loops the number of its outline."""
    counts = np.array([1 + len(shape.holes) for shape in shapes], np.intp)
    loops = Curves.of([path for shape in shapes for path in (shape.outline, *shape.holes)])
    return loops, (counts.cumsum() - counts).repeat(counts)
