"""One page of an image file, and what a decoder must offer to produce it."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import RowSource

Pixels = NDArray[Any]
Size = tuple[int, int]
Dpi = tuple[float, float]
# A TIFF tag as tifffile writes it: code, type, count, value.
Tag = tuple[int, int, int, Any]

METRES_PER_INCH, _CM_PER_INCH = 0.0254, 2.54
_SMALLEST_DPI, _LARGEST_DPI = 1e-3, 1e8  # PNG holds no more than 2^32 pixels a metre.


class ImageError(ValueError):
    """A file cannot be read as an image."""


class CutOffError(ImageError):
    """A file ends before its image does."""


class TooLargeError(ImageError):
    """A file's header declares more pixels than the limit allows."""


@dataclass(frozen=True, eq=False)
class Page:
    """An image as a viewer shows it, with the only metadata that results inherit.

    Attributes
    ----------
    rows
        The image, (H, W) or (H, W, 3). A huge TIFF page may still be on disk; see `pixels`.
    dpi
        Pixels per inch across and down, if the file states them.
    placement
        The GeoTIFF tags that put the image on a map.
    """

    rows: RowSource
    dpi: Dpi | None = None
    placement: tuple[Tag, ...] = field(default=(), repr=False)

    @property
    def pixels(self) -> Pixels:
        """The whole image as an array."""
        return self.rows if isinstance(self.rows, np.ndarray) else self.rows[:]


class Decoder(Protocol):
    """An open file. Building one reads headers only, so sizes can be checked before any decoding."""

    sizes: list[Size]

    def page(self, index: int) -> Page: ...


def stated_dpi(across: Any, down: Any, units_per_inch: float = 1.0) -> Dpi | None:
    """A resolution per inch, or None where the file's numbers are missing or meaningless."""
    try:
        dpi = float(across) * units_per_inch, float(down) * units_per_inch
    except (TypeError, ValueError):
        return None
    return dpi if all(_SMALLEST_DPI <= value <= _LARGEST_DPI for value in dpi) else None


def metric_dpi(across: float, down: float) -> Dpi | None:
    """PNG and BMP count whole pixels a metre, so 300 DPI comes as 299.9994. Give back what was meant."""
    if not stated_dpi(across, down):
        return None
    across, down = (
        round(dpi) if round(dpi) and abs(dpi - round(dpi)) < METRES_PER_INCH else dpi
        for dpi in (across, down)
    )
    return across, down


def tagged_dpi(across: Any, down: Any, unit: Any) -> Dpi | None:
    """The resolution in TIFF or EXIF tags. Unit 1 gives only the pixels' shape, and 1 by 1 is a blank."""
    if across == down == 1:
        return None
    return stated_dpi(across, down, _CM_PER_INCH if unit == 3 else 1.0) if unit in (None, 2, 3) else None
