"""Edges found in a reduced image, drawn as lines between points on the full image's steps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.response import EdgeResponse
from bpr_edge.detection.stages.hysteresis import THRESHOLD
from bpr_edge.detection.stages.soft_map import soft_by_ridge
from bpr_edge.kernels.compiling import kernel, step

from .description import enlarged
from .relief import RELIEF_REACH
from .response import UNetResponse


class EnlargedResponse(EdgeResponse):
    """Suppression an enlarged soft map would cost more and leave gaps, so the small edges are enlarged."""

    ranks_by_membership = True

    def __init__(self, image: SourceImage, small: UNetResponse) -> None:
        super().__init__(image, small.threads)
        self.small = small
        self.reduction = small.description.exposure.reduction
        self.scale = float(self.reduction)
        ridges = small.ridges()
        edges = small.edges(ridges)
        # What hysteresis dropped falls just under the threshold, and what gap closing added lies at it.
        self._ridges = np.where(edges, np.maximum(ridges, THRESHOLD), np.minimum(ridges, THRESHOLD - 1))
        if small.inking:
            self.inking = small.inking._replace(band_ink=lambda *band: small.is_ink(self._evidence(*band)))

    def band_soft_edges(self, top: int, bottom: int) -> NDArray[np.uint8]:
        if self.inking:
            return super().band_soft_edges(top, bottom)
        return self.small.soft(self._evidence(top, bottom), self.image, top)

    def _evidence(self, top: int, bottom: int) -> NDArray[np.uint8]:
        reduction = self.reduction
        first = max(top // reduction - 1, 0)
        whole = enlarged(self.small.band_evidence(first, bottom // reduction + 2), reduction)
        return whole[top - first * reduction : bottom - first * reduction, : self.image.width]

    def band_ridges(self, top: int, bottom: int) -> NDArray[np.uint8]:
        image, reduction = self.image, self.reduction
        # A crest moves by under two cells, and a line reaches one cell further.
        first, last = max(top // reduction - 3, 0), min(bottom // reduction + 4, len(self._ridges))
        above = min(first, RELIEF_REACH)
        heights, _ = self.small.relief(self.small.description.rows(first - above, last + RELIEF_REACH))
        start = max(first - 3, 0) * reduction
        pixels = image.rows(start, (last + 3) * reduction).reshape(-1, image.width, image.channels)
        small = np.pad(self._ridges[first:last], 1)
        heights = np.pad(heights, 1, mode="edge")[above : above + len(small)]
        places = _locate(small, heights, first, reduction, pixels, start, image.height)
        ridges = np.zeros((bottom - top, image.width), np.uint8)
        _draw(small, places, top, ridges)
        if image.values.has_missing:
            ridges[np.isnan(pixels[top - start : bottom - start]).any(axis=2)] = 0
        return ridges

    def band_patterns(self, top: int, bottom: int) -> NDArray[np.uint8]:
        rows = np.arange(top, bottom) // self.reduction
        return self.small.band_patterns(rows[0], rows[-1] + 1).repeat(self.reduction, axis=1)[rows - rows[0]]

    def strength(self) -> NDArray[np.float32]:
        ridges = self.ridges()
        return soft_by_ridge(ridges, self.edges(ridges))

    def unit_at(self, row: int, column: int) -> NDArray[np.floating]:
        return self.small.unit_at(row // self.reduction, column // self.reduction)

    def descriptors_at(self, rows: NDArray[np.integer], columns: NDArray[np.integer]) -> NDArray[np.float32]:
        """As `UNetResponse.descriptors_at`, for pixels of the full image."""
        return self.small.descriptors_at(rows // self.reduction, columns // self.reduction)


@kernel
def _locate(
    small: NDArray[np.uint8],
    heights: NDArray[np.float32],
    first_row: int,
    reduction: int,
    pixels: NDArray[Any],
    pixels_top: int,
    height: int,
) -> NDArray[np.int32]:
    """Each ridge's full-size (row, column). `small` and `heights` start at `first_row`, plus a margin."""
    places = np.zeros((*small.shape, 2), np.int32)
    width = pixels.shape[1]
    for row in range(1, len(small) - 1):
        for column in range(1, small.shape[1] - 1):
            if not small[row, column]:
                continue
            cell_row, cell_column = first_row + row - 1, column - 1
            y, x = (
                min(cell_row * reduction + reduction // 2, height - 1),
                min(cell_column * reduction + reduction // 2, width - 1),
            )
            own, above, below = heights[row, column], heights[row - 1, column], heights[row + 1, column]
            left, right = heights[row, column - 1], heights[row, column + 1]
            # It moves along the axis on which it is sharper.
            if above + below < left + right:
                crest = (cell_row + _summit(above, own, below)) * reduction
                y = _snapped(pixels[:, x], pixels_top, crest, reduction)
            else:
                crest = (cell_column + _summit(left, own, right)) * reduction
                x = _snapped(pixels[y - pixels_top], 0, crest, reduction)
            places[row, column, 0] = _out_to_border(y, cell_row, reduction, height)
            places[row, column, 1] = _out_to_border(x, cell_column, reduction, width)
    return places


@step
def _summit(before: np.float32, own: np.float32, after: np.float32) -> float:
    """The top of the parabola through three heights, in cells from the start of the middle one."""
    bend = float(2 * own - before - after)
    return 0.5 + (min(max(float(after - before) / (2 * bend), -0.75), 0.75) if bend > 0 else 0.0)


@step
def _snapped(profile: NDArray[Any], start: int, crest: float, reduction: int) -> int:
    """Pull a crest to the steps within a cell of it, in a line of pixels that begins at `start`."""
    half, last, nearest = max(reduction // 4, 1), len(profile) - 1, int(crest)
    total = moment = 0.0
    for border in range(nearest - reduction + 1, nearest + reduction + 1):
        before, after = min(max(border - start - half, 0), last), min(max(border - start + half - 1, 0), last)
        rise = 0.0
        for channel in range(profile.shape[1]):
            rise += (np.float64(profile[after, channel]) - np.float64(profile[before, channel])) ** 2
        weight = rise * rise * (1 - ((border - crest) / reduction) ** 2)
        if weight > 0:  # Not so for missing data.
            total += weight
            moment += weight * border
    return int(moment / total if total else crest)


@step
def _out_to_border(pixel: int, cell: int, reduction: int, length: int) -> int:
    """Lines run out to the border from the cells that touch it."""
    if cell == 0 or (cell + 1) * reduction >= length:
        return 0 if cell == 0 else length - 1
    return min(max(pixel, 0), length - 1)


@kernel
def _draw(small: NDArray[np.uint8], places: NDArray[np.int32], top: int, out: NDArray[np.uint8]) -> None:
    """Join each ridge to its neighbours, at the strength of the weaker."""
    for row in range(1, len(small) - 1):
        for column in range(1, small.shape[1] - 1):
            if not small[row, column]:
                continue
            y0, x0 = places[row, column, 0], places[row, column, 1]
            for down, right in ((0, 1), (1, -1), (1, 0), (1, 1)):
                value = min(small[row, column], small[row + down, column + right])
                corner = max(small[row + 1, column], small[row, column + right]) if down and right else 0
                # A short cut past a corner that is as strong would close a triangle.
                if value <= corner:
                    continue
                rise, run = (
                    places[row + down, column + right, 0] - y0,
                    places[row + down, column + right, 1] - x0,
                )
                length = max(abs(rise), abs(run), 1)
                for done in range(length + 1):
                    y = y0 + (2 * done * rise + length) // (2 * length) - top
                    x = x0 + (2 * done * run + length) // (2 * length)
                    if 0 <= y < len(out):
                        out[y, x] = max(out[y, x], value)
