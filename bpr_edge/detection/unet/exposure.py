"""An image as a U-Net expects it: reduced, spread over a byte's range, and with no missing data."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.stages.planes import BLUE_SHARE, RED_SHARE
from bpr_edge.kernels.bands import BAND_PIXELS, cut
from bpr_edge.kernels.compiling import kernel

from .stroke_width import reduction_for

_SAMPLE_PIXELS = 2**14
# This share of the values is cut off at each end, so that a hot pixel does not set the range.
_CLIPPED_SHARE = 0.001
# Stretching fewer 8-bit levels than this would turn banding and grain into edges.
_NARROWEST_PAGE, _NARROWEST_PHOTOGRAPH = 64, 96
# The paper's level at a pixel is the median at these distances along its row.
_GROUND_OFFSETS = 19 * np.arange(-8, 9)
_POLARITY_PIXELS = 2**12
# A page is a negative when its bright marks outweigh its dark ones by this factor.
_NEGATIVE_FACTOR = 2.0
# Missing pixels take the mean of a window of this side. Holes too wide for that have no edges around them.
_FILL_SIDE = 5
_HOLE_MARGIN = 3


class Exposure:
    """Serves rows of an image that is `reduction` times smaller on each side.

    With ``paper=True`` the rows are grey and show dark marks on a bright ground, even for a negative.
    A page's reduction may be None, and then follows the width of its strokes.
    """

    def __init__(self, image: SourceImage, reduction: int | None, paper: bool) -> None:
        self.channels, self._narrowest = (1, _NARROWEST_PAGE) if paper else (3, _NARROWEST_PHOTOGRAPH)
        sample, lines, darkest, brightest = _survey(image, grey=paper)
        self.is_blank = not darkest < brightest
        self.is_negative = paper and _has_bright_marks(lines)
        if reduction is None:
            reduction = reduction_for(-lines if self.is_negative else lines, image.height * image.width)
        self.image, self.reduction = image, reduction
        self.height, self.width = -(-image.height // reduction), -(-image.width // reduction)
        self._black, self._white, self._usual = (0.0, 1.0, 0.0)
        if not self.is_blank:
            values = np.sort(sample)
            values = values[: np.searchsorted(values, np.inf)]
            self._choose_range(values if values.size else np.array([darkest, brightest]), darkest, brightest)

    def rows(self, top: int, bottom: int) -> tuple[NDArray[np.uint8], NDArray[np.bool_] | None]:
        """Bytes, (rows, width, channels), and where missing data forbids an edge, if anywhere."""
        pixels = np.empty((bottom - top, self.width, self.channels), np.uint8)
        barred = np.zeros(pixels.shape[:2], bool) if self.image.values.has_missing else None
        margin = 0 if barred is None else _FILL_SIDE // 2 + _HOLE_MARGIN
        for start, stop in cut(
            bottom - top, max(BAND_PIXELS // (self.image.width * self.reduction), 1 + 4 * margin)
        ):
            first, last = max(top + start - margin, 0), min(top + stop + margin, self.height)
            values = self._reduced(first, last)
            if barred is not None:
                inner = slice(top + start - first, top + stop - first)
                values, barred[start:stop] = (part[inner] for part in _filled(values, self._usual))
            stretched = np.empty(values.shape, np.uint8)
            _stretch(
                _frozen(values.ravel()), self._black, 255 / (self._white - self._black), stretched.ravel()
            )
            if values.shape[2] == self.channels:
                pixels[start:stop] = stretched
            else:
                for channel in range(self.channels):
                    pixels[start:stop, :, channel] = stretched[..., 0]
        return pixels, barred

    def _reduced(self, top: int, bottom: int) -> NDArray[Any]:
        image, reduction = self.image, self.reduction
        rows = image.rows(top * reduction, bottom * reduction)
        if reduction > 1:
            rows = _block_means(rows, image.channels, reduction)
        if image.channels > self.channels:
            rows = _grey(_frozen(rows))
        return rows.reshape(bottom - top, self.width, -1)

    def _choose_range(self, ranked: NDArray[Any], darkest: float, brightest: float) -> None:
        offset, gain, level, *_ = self.image.values
        narrowest = (brightest - darkest) / 4
        if level:
            # A mask of zeros and ones has few levels too, but they are all that it has.
            narrowest = min(self._narrowest * level, abs(brightest + float(offset) * gain) / 2)
        clipped = int(len(ranked) * _CLIPPED_SHARE)
        black, white = float(ranked[clipped]), float(ranked[-1 - clipped])
        if white - black <= narrowest:
            black, white = darkest, brightest
        if self.is_negative:
            black, white = white, black
        if abs(white - black) < narrowest:
            black = white - math.copysign(narrowest, white - black)
        self._black, self._white, self._usual = black, white, float(ranked[len(ranked) // 2])


def _survey(image: SourceImage, grey: bool) -> tuple[NDArray[np.float32], NDArray[np.float32], float, float]:
    """A grid of values; for a page, the grid's whole rows; and the extremes of all."""
    height, width = image.height, image.width
    pitch = math.isqrt(height * width // _SAMPLE_PIXELS) | 1
    columns = np.arange((width - 1) % pitch // 2, width, pitch)
    samples, lines, darkest, brightest = [], [], np.inf, -np.inf
    for top, bottom in cut(height, max(BAND_PIXELS // width, 1)):
        rows = image.rows(top, bottom)
        darkest = np.fmin(darkest, float(np.fmin.reduce(rows, axis=None)))
        brightest = np.fmax(brightest, float(np.fmax.reduce(rows, axis=None)))
        chosen = rows[((height - 1) % pitch // 2 - top) % pitch :: pitch]
        if grey and image.channels == 3:
            chosen = _grey(_frozen(np.ascontiguousarray(chosen)))
        chosen = chosen.reshape(-1, width, 1 if grey else image.channels)
        samples.append(chosen.take(columns, axis=1).ravel())
        lines.append(chosen[..., 0].astype(np.float32) if grey else np.empty(0, np.float32))
    return np.concatenate(samples, dtype=np.float32), np.concatenate(lines), float(darkest), float(brightest)


def _has_bright_marks(lines: NDArray[np.float32]) -> bool:
    """Whether what stands out from the ground is mostly bright.

    The paper between dense letters, or of a small page on a dark bed, stands out too. So only ground that is
    even counts, where most values of a run agree.
    """
    width = lines.shape[1]
    columns = np.arange(0, width, max(lines.size // _POLARITY_PIXELS, 1) | 1)
    runs = lines.take((columns[:, None] + _GROUND_OFFSETS) % width, axis=1).reshape(-1, len(_GROUND_OFFSETS))
    own, ranked = runs[:, runs.shape[1] // 2], np.sort(runs)
    low, middle, high = (ranked[:, runs.shape[1] * share // 4] for share in (1, 2, 3))
    excess = own - middle
    cubes = np.fmax(np.abs(excess) - (high - low), 0) ** 3
    return bool(cubes[excess > 0].sum() > _NEGATIVE_FACTOR * cubes[excess < 0].sum())


def _filled(values: NDArray[np.float32], usual: float) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    from scipy import ndimage

    def window_sums(plane: Any) -> NDArray[np.float32]:
        box = np.ones(_FILL_SIDE)
        return ndimage.correlate1d(ndimage.correlate1d(plane, box, axis=0), box, axis=1)

    missing = np.isnan(values).any(axis=2, keepdims=True)
    counts = window_sums((~missing).astype(np.float32))
    means = np.where(counts > 0, window_sums(np.where(missing, 0, values)) / np.maximum(counts, 1), usual)
    barred = missing | ndimage.maximum_filter(counts == 0, 2 * _HOLE_MARGIN + 1, axes=(0, 1))
    return np.where(missing, means, values), barred[..., 0]


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    """Read-only, as an image's rows are, so that each kernel is compiled once for each type."""
    view = array.view()
    view.flags.writeable = False
    return view


@kernel
def _block_means(rows: NDArray[Any], channels: int, side: int) -> NDArray[np.float32]:
    """The mean of each block's known values. Blocks at the right and the bottom may be cut short."""
    height, length = rows.shape
    means = np.empty((-(-height // side), -(-length // (side * channels)) * channels), np.float32)
    sums, counts = np.empty(length, np.float32), np.empty(length, np.float32)
    for block_row in range(len(means)):
        sums[:], counts[:] = 0, 0
        for row in range(block_row * side, min((block_row + 1) * side, height)):
            for at in range(length):
                value = np.float32(rows[row, at])
                sums[at] += value if value == value else np.float32(0)
                counts[at] += np.float32(value == value)
        for block in range(means.shape[1] // channels):
            for channel in range(channels):
                total = count = np.float32(0)
                for at in range(
                    block * side * channels + channel, min((block + 1) * side * channels, length), channels
                ):
                    total += sums[np.uintp(at)]
                    count += counts[np.uintp(at)]
                means[block_row, block * channels + channel] = total / count
    return means


@kernel
def _grey(rows: NDArray[Any]) -> NDArray[np.float32]:
    grey = np.empty((len(rows), rows.shape[1] // 3), np.float32)
    for row in range(len(rows)):
        for column in range(grey.shape[1]):
            red, green = np.float32(rows[row, 3 * column]), np.float32(rows[row, 3 * column + 1])
            blue = np.float32(rows[row, 3 * column + 2])
            # Written around green, three equal channels give exactly their own value.
            grey[row, column] = green + RED_SHARE * (red - green) + BLUE_SHARE * (blue - green)
    return grey


@kernel
def _stretch(values: NDArray[Any], black: float, gain: float, out: NDArray[np.uint8]) -> None:
    low, factor = np.float32(black), np.float32(gain)
    for at in range(len(values)):
        # Just over a half, so that rounding errors of a float image cannot decide a tie.
        level = (np.float32(values[at]) - low) * factor + np.float32(0.5005)
        out[at] = np.uint8(np.int32(min(max(level, np.float32(0)), np.float32(255))))
