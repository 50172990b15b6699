"""One page of an image file, and what a decoder must offer to produce it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import RowSource

if TYPE_CHECKING:
    from .stacks import Stack

Pixels = NDArray[Any]
Size = tuple[int, int]
Dpi = tuple[float, float]
# A TIFF tag as tifffile writes it: code, type, count, value.
Tag = tuple[int, int, int, Any]

METRES_PER_INCH, _CM_PER_INCH, MM_PER_INCH, POINTS_PER_INCH = 0.0254, 2.54, 25.4, 72
_SCREEN_DPI = (72, 96)  # What programs write when they know no resolution.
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
    further
        The bands that `rows` does not show, each (H, W).
    opacity
        The alpha channel, if some of its outline does not show in `rows`.
    dpi_from
        Who stated the resolution, where that is known.
    """

    rows: RowSource
    dpi: Dpi | None = None
    placement: tuple[Tag, ...] = field(default=(), repr=False)
    further: tuple[RowSource, ...] = field(default=(), repr=False)
    opacity: RowSource | None = field(default=None, repr=False)
    dpi_from: Literal["instrument", "camera"] | None = None

    @property
    def is_streamed(self) -> bool:
        return not isinstance(self.rows, np.ndarray)

    @property
    def pixels(self) -> Pixels:
        """The whole image as an array."""
        return self.rows if isinstance(self.rows, np.ndarray) else self.rows[:]

    @property
    def is_calibrated(self) -> bool:
        """Whether `dpi` measures the subject: an instrument's or a scanner's, and not a nominal one."""
        if not self.dpi or self.dpi_from:
            return bool(self.dpi) and self.dpi_from == "instrument"
        return not any(all(abs(value - screen) < 0.5 for value in self.dpi) for screen in _SCREEN_DPI)

    @property
    def pixel_mm(self) -> tuple[float, float] | None:
        """A pixel's width and height in millimetres, if the page is calibrated."""
        if not (self.dpi and self.is_calibrated):
            return None
        return MM_PER_INCH / self.dpi[0], MM_PER_INCH / self.dpi[1]

    @property
    def layers(self) -> tuple[RowSource, ...]:
        """The grey or RGB images in any of which an edge counts."""
        return self.rows, *self.further, *(() if self.opacity is None else (self.opacity,))

    @property
    def bands(self) -> tuple[RowSource, ...]:
        """Every band as a grey image: those of `rows`, then the further ones."""
        if len(self.rows.shape) == 2:
            return self.rows, *self.further
        return *(_Channel(self.rows, index) for index in range(3)), *self.further

    def only(self, channels: Sequence[int]) -> "Page":
        """The page with just these bands, counted from 1. The first of them is shown."""
        bands = self.bands
        check_channels(channels, len(bands))
        first, *others = (bands[number - 1] for number in channels)
        return replace(self, rows=first, further=tuple(others), opacity=None)


class _Channel:
    def __init__(self, rows: RowSource, index: int) -> None:
        self.rows, self.index, self.shape, self.dtype = rows, index, rows.shape[:2], rows.dtype

    def __getitem__(self, band: slice) -> Pixels:
        return np.ascontiguousarray(self.rows[band][..., self.index])


def check_channels(channels: Sequence[int], count: int) -> None:
    if max(channels) > count:
        raise ImageError(f"there is no channel {max(channels)}; its channels run from 1 to {count}")


class Load(NamedTuple):
    """What a page asks for besides its size, as its header tells."""

    layers: int = 1  # How many images must be searched for edges.
    decoded_bytes: int = 0  # The memory in which it is decoded, or 0 for no more than 16-bit colour takes.
    streamed_bytes: int = 0  # The same, while it is streamed.


class Decoder(ABC):
    """An open file. Building one reads headers only, so sizes can be checked before any decoding."""

    sizes: list[Size]
    is_placed = False
    stack: "Stack | None" = None
    frame_rate: float | None = None

    @abstractmethod
    def page(self, index: int) -> Page: ...

    def streamed_page(self, index: int) -> Page:
        return self.page(index)

    def load(self, index: int) -> Load:
        return Load()

    def has_page(self, index: int) -> bool:
        return index < len(self.sizes)

    def close(self) -> None:  # noqa: B027
        """Let go of whatever reads from the stream."""


def calibrated(page: Page, pixel_mm: Sequence[float] | None) -> Page:
    """A page with an instrument's pixel width and height, unless those are missing or meaningless."""
    if not pixel_mm or not all(1e-12 < side < 1e12 for side in pixel_mm):
        return page
    return replace(page, dpi=(MM_PER_INCH / pixel_mm[0], MM_PER_INCH / pixel_mm[1]), dpi_from="instrument")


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
