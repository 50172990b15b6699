"""Loops of points that are fit to smooth and to fill: cut where they meet the frame, and free of curls."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import borrowing_kernel, kernel, step

from .profiles import ON_FRAME, PLACED, RISE, SKIPPED, VARIANCE

LEAST_CRACKS = 8  # A shorter loop holds a pixel or two.
# Round a true speck the image rises all one way. With less agreement than this, it is a patch on a slope.
SPECK_CRACKS, AGREEMENT = 64, 0.7
LONGEST_CURL = 16  # In points.


@kernel
def cut_at_frame(
    points: NDArray[np.float64],
    facts: NDArray[np.float32],
    kinds: NDArray[np.uint8],
    cracks: NDArray[np.int32],
    starts: NDArray[np.intp],
) -> tuple[NDArray, ...]:
    """The loops' points, cut into pieces where they meet the frame, so that smoothing keeps those corners.

    Returns the points, the crack of each, the starts of the loops and of the pieces, whether each piece is a
    whole loop, and the variance of its blur. A loop that is too small is left empty.
    """
    most = len(points) + 2 * np.count_nonzero(kinds == ON_FRAME)
    kept, taken, loop_starts = np.empty((most, 2)), np.empty(most, np.intp), np.zeros_like(starts)
    piece_starts, whole, variances = np.zeros(most + 1, np.intp), np.zeros(most, np.bool_), np.zeros(most)
    is_between = np.zeros(most, np.bool_)
    count = pieces = 0
    for loop in range(len(starts) - 1):
        first, size, first_piece = starts[loop], starts[loop + 1] - starts[loop], pieces
        entry, usable, placed, variance = -1, 0, 0, 0.0
        rise = steepness = 0.0
        for crack in range(first, first + size):
            rise, steepness = rise + facts[crack, RISE], steepness + abs(facts[crack, RISE])
            entry = crack - first if kinds[crack] == ON_FRAME else entry
            usable, placed = usable + (kinds[crack] != SKIPPED), placed + (kinds[crack] == PLACED)
            variance += np.sqrt(
                np.sqrt(max(facts[crack, VARIANCE], 0))
            )  # So that a few wide ones count little.
        is_true = size >= SPECK_CRACKS or abs(rise) >= AGREEMENT * steepness
        for along in range(size if size >= LEAST_CRACKS and usable >= 4 and is_true else 0):
            crack, following = first + (entry + 1 + along) % size, first + (entry + 2 + along) % size
            if kinds[crack] != SKIPPED:
                kept[count, 0], kept[count, 1], taken[count] = points[crack, 0], points[crack, 1], crack
                is_between[count] = kinds[crack] == ON_FRAME
                count += 1
            on_frame, next_on_frame = kinds[crack] == ON_FRAME, kinds[following] == ON_FRAME
            if on_frame or next_on_frame:
                # Each point on the frame is a piece of its own.
                framed, other = (crack, following) if on_frame else (following, crack)
                piece_starts[pieces + 1] = count
                pieces += on_frame
                if cracks[crack, 2] != cracks[following, 2] or on_frame != next_on_frame:
                    kept[count], taken[count] = _meeting(points, cracks, framed, other), framed
                    count += 1
                    piece_starts[pieces + 1] = count
                    pieces += next_on_frame
        if count > piece_starts[pieces]:
            whole[pieces], piece_starts[pieces + 1] = entry < 0, count
            pieces += 1
        _spread(kept[loop_starts[loop] : count], is_between[loop_starts[loop] : count])
        variances[first_piece:pieces] = (variance / max(placed, 1)) ** 4
        loop_starts[loop + 1] = count
    return (
        kept[:count],
        taken[:count],
        loop_starts,
        piece_starts[: pieces + 1],
        whole[:pieces],
        variances[:pieces],
    )


@step
def _meeting(
    points: NDArray[np.float64], cracks: NDArray[np.int32], framed: int, other: int
) -> tuple[float, float]:
    """The corner between a crack on the frame and the next one."""
    if cracks[framed, 2]:
        return points[framed, 0], points[other, 1]
    return points[other, 0], points[framed, 1]


@step
def _spread(points: NDArray[np.float64], is_between: NDArray[np.bool_]) -> None:
    """Space a loop's points on the frame evenly between its corners there, which may have passed some."""
    for at in range(len(points)):
        if is_between[at] and not is_between[at - 1]:
            steps = 1
            while is_between[(at + steps - 1) % len(points)]:
                steps += 1
            for axis in range(2):
                start, end = points[at - 1, axis], points[(at + steps - 1) % len(points), axis]
                for along in range(1, steps):
                    points[(at + along - 1) % len(points), axis] = start + (end - start) * along / steps


@borrowing_kernel
def untangle(points: NDArray[np.complex128], starts: NDArray[np.intp]) -> None:
    """Points that were placed one by one can overtake each other. Straighten each curl that this makes."""
    for loop in range(len(starts) - 1):
        own = points[starts[loop] : starts[loop + 1]]
        size, reach = len(own), min(LONGEST_CURL, len(own) // 2)
        searched = -size
        for at in range(size if size >= 4 else 0):
            # Every curl turns back on itself, which is rare elsewhere.
            if ((own[at] - own[at - 1]) * (own[at - 3] - own[at - 4]).conjugate()).real > 0:
                continue
            # Places before the first count from the end.
            for first in range(max(at - reach, searched), at):
                start, following = own[first], own[first + 1]
                for steps in range(reach, 1, -1):
                    last = first + steps - size * (first + steps + 1 >= size)
                    end = own[last + 1]
                    if _cross(start, following, own[last], end):
                        for along in range(1, steps + 1):
                            own[(first + along) % size] = start + (end - start) * (along / (steps + 1))
                        break
            searched = at


@step
def _cross(a: complex, b: complex, c: complex, d: complex) -> bool:
    """Whether the segment from a to b crosses that from c to d."""
    one, other = (b - a).conjugate(), (d - c).conjugate()
    return ((c - a) * one).imag * ((d - a) * one).imag < 0 and ((a - c) * other).imag * (
        (b - c) * other
    ).imag < 0
