"""The page on which paths and regions lie, in pixels and in millimetres."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray


class Canvas(NamedTuple):
    """A page's size in pixels and, if it is known, a pixel's width and height in millimetres."""

    height: int
    width: int
    pixel_mm: tuple[float, float] | None

    @classmethod
    def of(
        cls, shape: tuple[int, ...], calibration: tuple[float, float] | None, pixel_size: float | None
    ) -> Self:
        """A pixel size that the user gives counts for more than the file's calibration."""
        return cls(shape[0], shape[1], (pixel_size, pixel_size) if pixel_size else calibration)

    def from_corner(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """(row, column) as (x, y) from the page's top left corner, in millimetres if those are known."""
        return (points[:, ::-1] + 0.5) * (self.pixel_mm or 1)

    @property
    def mm_decimals(self) -> int:
        """Enough for a thousandth of a pixel."""
        return max(int(np.ceil(3 - np.log10(min(self.pixel_mm or (1,))))), 0)

    def header(self) -> dict[str, object]:
        return {"width": self.width, "height": self.height, "pixel_mm": self.pixel_mm}
