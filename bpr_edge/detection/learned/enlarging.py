"""Edges found in a reduced picture, drawn at full size as lines between their sub-pixel crests."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.compiled import kernel, step
from bpr_edge.detection.linking import THRESHOLD
from bpr_edge.detection.picture import Picture
from bpr_edge.detection.scanner import Scanner

from .relief import RELIEF_REACH
from .scanner import LearnedScanner, soft_map


class EnlargedScanner(Scanner):
    """Thinning an enlarged soft map would cost more and leave gaps, so the small edges are enlarged."""

    def __init__(self, picture: Picture, small: LearnedScanner) -> None:
        super().__init__(picture, small.threads)
        self.small = small
        self.reduction = small.description.exposure.reduction
        self.scale = float(self.reduction)
        ridges = small.ridges()
        edges = small.edges(ridges)
        # What linking dropped falls just under the threshold, and what mending added lies at it.
        self._ridges = np.where(edges, np.maximum(ridges, THRESHOLD), np.minimum(ridges, THRESHOLD - 1))

    def band_ridges(self, top: int, bottom: int) -> NDArray[np.uint8]:
        # A crest moves by under a cell, and a line reaches one cell further.
        first, last = max(top // self.reduction - 3, 0), min(bottom // self.reduction + 4, len(self._ridges))
        above = min(first, RELIEF_REACH)
        heights, _ = self.small.relief(self.small.description.rows(first - above, last + RELIEF_REACH))
        ridges = np.zeros((bottom - top, self.picture.width), np.uint8)
        _draw(
            np.pad(self._ridges[first:last], 1),
            np.pad(heights, 1, mode="edge")[above : above + last - first + 2],
            first,
            self.reduction,
            self.picture.height,
            top,
            ridges,
        )
        if self.picture.values.has_missing:
            ridges[np.isnan(self.picture.rows(top, bottom)).reshape(*ridges.shape, -1).any(axis=2)] = 0
        return ridges

    def band_patterns(self, top: int, bottom: int) -> NDArray[np.uint8]:
        rows = np.arange(top, bottom) // self.reduction
        return self.small.band_patterns(rows[0], rows[-1] + 1).repeat(self.reduction, axis=1)[rows - rows[0]]

    def strength(self) -> NDArray[np.float32]:
        ridges = self.ridges()
        return soft_map(ridges, self.edges(ridges))

    def descriptors_at(self, rows: NDArray[np.integer], columns: NDArray[np.integer]) -> NDArray[np.float32]:
        """As `LearnedScanner.descriptors_at`, for pixels of the full picture."""
        return self.small.descriptors_at(rows // self.reduction, columns // self.reduction)


@kernel
def _draw(
    small: NDArray[np.uint8],
    heights: NDArray[np.float32],
    first_row: int,
    reduction: int,
    full_height: int,
    top: int,
    out: NDArray[np.uint8],
) -> None:
    """Join each ridge to its neighbours. `small` and `heights` start at `first_row`, with a margin of one."""
    for row in range(1, len(small) - 1):
        for column in range(1, small.shape[1] - 1):
            if not small[row, column]:
                continue
            y0, x0 = _crest(heights, row, column, first_row, reduction, full_height, out.shape[1])
            for down, right in ((0, 1), (1, -1), (1, 0), (1, 1)):
                value = min(small[row, column], small[row + down, column + right])
                # A short cut past a corner that is as strong would close a triangle.
                if not value or (
                    down and right and max(small[row + 1, column], small[row, column + right]) >= value
                ):
                    continue
                y1, x1 = _crest(
                    heights, row + down, column + right, first_row, reduction, full_height, out.shape[1]
                )
                length = max(abs(y1 - y0), abs(x1 - x0), 1)
                for done in range(length + 1):
                    y = y0 + (2 * done * (y1 - y0) + length) // (2 * length) - top
                    x = x0 + (2 * done * (x1 - x0) + length) // (2 * length)
                    if 0 <= y < len(out):
                        out[y, x] = max(out[y, x], value)


@step
def _crest(
    heights: NDArray[np.float32],
    row: int,
    column: int,
    first_row: int,
    reduction: int,
    height: int,
    width: int,
) -> tuple[int, int]:
    """The full-size pixel under a parabola's top, along the axis on which the ridge is sharper."""
    own = heights[row, column]
    bend_down = 2 * own - heights[row - 1, column] - heights[row + 1, column]
    bend_right = 2 * own - heights[row, column - 1] - heights[row, column + 1]
    down = right = 0.0
    if bend_down > max(bend_right, 0):
        down = (heights[row + 1, column] - heights[row - 1, column]) / (2 * bend_down)
    elif bend_right > 0:
        right = (heights[row, column + 1] - heights[row, column - 1]) / (2 * bend_right)
    return _pixel(first_row + row - 1, down, reduction, height), _pixel(column - 1, right, reduction, width)


@step
def _pixel(cell: int, shift: float, reduction: int, length: int) -> int:
    """Lines run out to the border from the cells that touch it."""
    if cell == 0 or (cell + 1) * reduction >= length:
        return 0 if cell == 0 else length - 1
    return min(int((cell + 0.5 + min(max(shift, -0.75), 0.75)) * reduction), length - 1)
