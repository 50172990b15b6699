"""What a PDF page holds, and the grid of pixels on which to draw it: its scan's own, if it is a scan.

Matrices are 3 × 3 and act on columns (x, y, 1). The page as shown has its origin at the top left, in points.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray
from pypdfium2 import raw

Matrix = NDArray[np.float64]
Size = tuple[int, int]

POINTS_PER_INCH = 72
_DRAWN_DPI, _MOST_DRAWN_PIXELS = 300, 36e6  # For type and line art. Sheets above A2 get fewer DPI.
# A logo must not set the resolution. Shares are of the page, and small images count only up to this DPI.
_SMALL_SHARE, _LARGE_SHARE, _FINEST_SMALL_DPI = 0.02, 0.25, 610
_LEAST_SCAN_PIXELS = 750_000  # A page at about 90 DPI. Under type, a coarser image is a backdrop.
_MOST_STAMP_PATHS = 200
_SLACK_POINTS = 1  # Programs round a page's size to whole points.
_INSET = 0.05  # Pixels. PDFium stretches an image over every pixel that it touches at all.


class Placed(NamedTuple):
    """An image on the page as shown."""

    image: pdfium.PdfImage
    size: Size  # Its mask's, if that is finer.
    outer: Matrix  # From the page or form that holds it.
    matrix: Matrix  # From its unit square.

    @property
    def density(self) -> NDArray[np.float64]:
        """Its pixels for each point, across and down the page."""
        sides = self.matrix[:2, :2]
        own = self.size[::-1] / np.hypot(*sides)
        return own if abs(sides[0, 0]) >= abs(sides[1, 0]) else own[::-1]

    @property
    def corners(self) -> NDArray[np.float64]:
        """Its least and greatest x and y."""
        points = (self.matrix @ [[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]])[:2]
        return np.array([points.min(axis=1), points.max(axis=1)])


class Layout:
    """A page's `images`, its `size` in pixels, and the `grid` that takes points to those pixels."""

    def __init__(self, page: pdfium.PdfPage, masks: Mapping[Size, Size]) -> None:
        self.points = np.array(page.get_size())
        self.images: list[Placed] = []
        self.type_share, self.paths = 0.0, 0
        for item, outer in _items(page):
            self._note(item, outer, masks)
        scans = self._scans()
        most = math.sqrt(_MOST_DRAWN_PIXELS / self.points.prod())
        density = np.full(2, min(_DRAWN_DPI / POINTS_PER_INCH, most))
        box = np.array([(0, 0), self.points])
        if scans and (self._is_scan(scans) or scans[0].density.min() > density[0]):
            density, corners = scans[0].density, np.array([scan.corners for scan in scans])
            extent = np.array([corners[:, 0].min(axis=0), corners[:, 1].max(axis=0)])
            box = np.where(np.abs(extent - box) <= _SLACK_POINTS, extent, box)
            box = extent[0] + np.rint((box - extent[0]) * density) / density
        width, height = (max(1, round(side)) for side in (box[1] - box[0]) * density)
        self.size, self.grid = (height, width), np.diag([*density, 1])
        self.grid[:2, 2] = -box[0] * density

    @property
    def dpi(self) -> list[float]:
        """The resolution that gives the page's own size again."""
        return np.round(self.size[::-1] / self.points * POINTS_PER_INCH, 4).tolist()

    def snap_images(self) -> None:
        """Put each upright image's corners on the grid, so that a scan is copied and not blurred."""
        for placed in self.images:
            exact = self.grid @ placed.matrix
            snapped = np.eye(3)
            snapped[:2, 2] = np.rint(exact[:2, 2])
            snapped[:2, :2] = np.rint(exact[:2, :2] + exact[:2, 2:]) - snapped[:2, 2:]
            if np.count_nonzero(snapped[:2, :2]) == 2 and abs(np.linalg.det(snapped)) > 0.5:
                inwards = _INSET * np.sign(snapped[:2, :2])
                snapped[:2] += np.column_stack([-2 * inwards, inwards.sum(axis=1)])
                own = np.linalg.solve(self.grid @ placed.outer, snapped)
                placed.image.set_matrix(pdfium.PdfMatrix(*own[:2].T.flat))

    def _note(self, item: pdfium.PdfObject, outer: Matrix, masks: Mapping[Size, Size]) -> None:
        if isinstance(item, pdfium.PdfImage):
            size = item.get_px_size()[::-1]
            placed = Placed(item, masks.get(size, size), outer, outer @ _matrix(item))
            if min(size) > 0 and np.linalg.det(placed.matrix) and (share := self._share(placed)) > 0:
                self.images.append(placed)
                if (
                    share > 1 - _LARGE_SHARE and size not in masks
                ):  # It hides what an OCR program put under it.
                    self.type_share, self.paths = 0, 0
        elif item.type != raw.FPDF_PAGEOBJ_TEXT:
            self.paths += 1
        elif raw.FPDFTextObj_GetTextRenderMode(item) != raw.FPDF_TEXTRENDERMODE_INVISIBLE:
            left, bottom, right, top = item.get_bounds()
            scale = abs(outer[0, 0] * outer[1, 1] - outer[0, 1] * outer[1, 0])
            self.type_share += (right - left) * (top - bottom) * scale / math.prod(self.points)

    def _share(self, placed: Placed) -> float:
        low, high = placed.corners.clip(0, self.points)
        return float(np.prod((high - low) / self.points))

    def _scans(self) -> list[Placed]:
        """The images of the finest resolution that matters, the largest first. A scan may be in strips."""
        dpis = [round(math.sqrt(placed.density.prod()) * POINTS_PER_INCH) for placed in self.images]
        shares = Counter[int]()
        for dpi, placed in zip(dpis, self.images, strict=True):
            shares[dpi] += self._share(placed)  # type: ignore[assignment]
        least = {dpi: _SMALL_SHARE if dpi <= _FINEST_SMALL_DPI else _LARGE_SHARE for dpi in shares}
        finest = max((dpi for dpi, share in shares.items() if share >= least[dpi]), default=None)
        scans = [placed for dpi, placed in zip(dpis, self.images, strict=True) if dpi == finest]
        return sorted(scans, key=self._share, reverse=True)

    def _is_scan(self, scans: list[Placed]) -> bool:
        """Whether the page shows nothing but images, or only a stamp on them."""
        if not (self.type_share or self.paths):
            return True
        return (
            self.type_share < _SMALL_SHARE
            and self.paths <= _MOST_STAMP_PATHS
            and sum(map(self._share, self.images)) >= _LARGE_SHARE
            and np.prod(scans[0].density * self.points) >= _LEAST_SCAN_PIXELS
        )


def _items(page: pdfium.PdfPage) -> Iterator[tuple[pdfium.PdfObject, Matrix]]:
    """All that a page draws, in order, each with the matrix from the page or form that holds it."""
    left, bottom, right, top = page.get_bbox()
    turns = {
        0: [(1, 0, -left), (0, -1, top)],
        90: [(0, 1, -bottom), (1, 0, -left)],
        180: [(-1, 0, right), (0, 1, -bottom)],
        270: [(0, -1, top), (-1, 0, right)],
    }
    outer = [np.array([*turns[page.get_rotation()], (0, 0, 1)])]
    for item in page.get_objects():
        if item.type == raw.FPDF_PAGEOBJ_FORM:
            outer[item.level + 1 :] = [outer[item.level] @ _matrix(item)]
        else:
            yield item, outer[item.level]


def _matrix(item: Any) -> Matrix:
    return np.vstack([np.reshape(item.get_matrix().get(), (3, 2)).T, (0, 0, 1)])
