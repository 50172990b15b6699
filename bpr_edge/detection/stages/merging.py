"""Merging two edge maps of one scene, so that an edge which both have is drawn once."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.bitmap import MARGIN, ONE, Bitmap, place
from bpr_edge.kernels.compiling import kernel, step
from bpr_edge.kernels.simd import WORD

_CLEARANCE = 2  # A line that leaves another by no more than this beyond the reach is only wavering.
MOST_REACH = MARGIN - _CLEARANCE - 1
_RING = np.array([(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)])


def merge_edges(kept: Bitmap, found: Bitmap, reach: float) -> bool:
    """Add to `kept` the lines of `found` that do not run within `reach` of its own. Tells if there were any.

    A line that meets or continues a kept one is joined to it.
    """
    offsets = np.mgrid[-MARGIN : MARGIN + 1, -MARGIN : MARGIN + 1].reshape(2, -1).T
    distances = np.hypot(*offsets.T)
    nearest_first = offsets[np.argsort(distances, kind="stable")]
    near, far = (np.count_nonzero(distances <= radius) for radius in (reach, reach + _CLEARANCE))
    added = _new_lines(kept, found, _unmatched(kept, found, nearest_first[:near]), nearest_first[:far])
    kept |= added
    return bool(added.any())


@kernel
def _unmatched(kept: Bitmap, found: Bitmap, near: NDArray[np.int64]) -> Bitmap:
    """The pixels of `found` that have no kept line beside them. One that ends before them is not beside."""
    unmatched = np.zeros_like(found)
    for row in range(len(found) - 2 * MARGIN):
        for word in range(1, found.shape[1] - 1):
            fresh = found[row + MARGIN, word] & ~kept[row + MARGIN, word]
            for bit in range(WORD if fresh else 0):
                if fresh >> np.uint64(bit) & ONE:
                    column = (word - 1) * WORD + bit
                    at = _nearest(kept, row, column, near)
                    if at < 0 or _lies_ahead(kept, row, column, near[at, 0], near[at, 1]):
                        _draw(unmatched, row, column)
    return unmatched


@kernel
def _new_lines(kept: Bitmap, found: Bitmap, unmatched: Bitmap, far: NDArray[np.int64]) -> Bitmap:
    """The connected components of `unmatched` that are lines of their own, with their joins to `kept`."""
    added, waiting = np.zeros_like(found), unmatched.copy()
    for top in range(len(found) - 2 * MARGIN):
        for word in range(1, found.shape[1] - 1):
            for bit in range(WORD if waiting[top + MARGIN, word] else 0):
                if not _take(waiting, top, (word - 1) * WORD + bit):
                    continue
                pixels, done = [(top, (word - 1) * WORD + bit)], 0
                cuts, is_own = pixels[:0], False
                while done < len(pixels):
                    row, column = pixels[done]
                    done += 1
                    is_cut = False
                    for down, right in _RING:
                        if _take(waiting, row + down, column + right):
                            pixels.append((row + down, column + right))
                        is_cut |= _has(found, row + down, column + right) and not _has(
                            unmatched, row + down, column + right
                        )
                    if is_cut and _end_direction(unmatched, row, column)[0]:
                        cuts.append((row, column))
                    if not is_own:
                        at = _nearest(kept, row, column, far)
                        is_own = at < 0 or _lies_ahead(kept, row, column, far[at, 0], far[at, 1])
                if is_own or not cuts:
                    for row, column in pixels:
                        _draw(added, row, column)
                    for row, column in cuts:
                        _join(kept, added, row, column, far)
    return added


@step
def _join(kept: Bitmap, added: Bitmap, row: int, column: int, far: NDArray[np.int64]) -> None:
    """Draw straight to the nearest kept pixel, and stop on touching any."""
    at = _nearest(kept, row, column, far)
    steps = max(abs(far[at, 0]), abs(far[at, 1])) if at >= 0 else 0
    for taken in range(steps):
        here = row + round(far[at, 0] * taken / steps), column + round(far[at, 1] * taken / steps)
        _draw(added, here[0], here[1])
        if _nearest(kept, here[0], here[1], far[:9]) >= 0:
            break


@step
def _nearest(bitmap: Bitmap, row: int, column: int, offsets: NDArray[np.int64]) -> int:
    """The index of the first offset that leads to an edge, or -1."""
    for at in range(len(offsets)):
        if _has(bitmap, row + offsets[at, 0], column + offsets[at, 1]):
            return at
    return -1


@step
def _lies_ahead(kept: Bitmap, row: int, column: int, down: int, right: int) -> bool:
    """Whether the kept pixel at this offset is a line's end that points here, to within less than 45°."""
    is_end, back_down, back_right = _end_direction(kept, row + down, column + right)
    along = down * back_down + right * back_right
    return is_end and along > 0 and 2 * along**2 > (down**2 + right**2) * (back_down**2 + back_right**2)


@step
def _end_direction(bitmap: Bitmap, row: int, column: int) -> tuple[bool, int, int]:
    """Whether a pixel's neighbours all lie to one side, and the sum of the offsets to them."""
    count = back_down = back_right = 0
    for down, right in _RING:
        if _has(bitmap, row + down, column + right):
            count, back_down, back_right = count + 1, back_down + down, back_right + right
    return count < 2 or (count == 2 and back_down**2 + back_right**2 == 5), back_down, back_right


@step
def _has(bitmap: Bitmap, row: int, column: int) -> bool:
    at, bit = place(row, column)
    return bitmap[at] & bit != 0


@step
def _draw(bitmap: Bitmap, row: int, column: int) -> None:
    at, bit = place(row, column)
    bitmap[at] |= bit


@step
def _take(bitmap: Bitmap, row: int, column: int) -> bool:
    at, bit = place(row, column)
    had = bitmap[at] & bit
    bitmap[at] ^= had
    return had != 0
