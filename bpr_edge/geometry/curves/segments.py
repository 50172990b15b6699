"""Cutting paths into few segments: each is as long as the tolerance allows, and none rounds a corner."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.geometry.contours.path import Curves
from bpr_edge.geometry.fits import CIRCLE, fit_figure
from bpr_edge.kernels.compiling import borrowing_kernel, kernel, step

from .primitives import BEZIER, LINE, SIDE_BIAS, Run, empty_run, fill_lanes, fit, fit_arc, fit_bezier, square

Places = NDArray[np.complex128]
Numbers = NDArray[np.intp]
Marks = NDArray[np.uint8]

CORNER, SIDE_END = 1, 2  # The places where a segment must end.
LONGEST_STEP = 2.0  # Points are added to longer ones, or a curve could bulge between them unseen.
# At a corner, one point takes this much of a turn, and so many times as much as those two steps away.
CORNER_TURN, CORNER_LEAD = np.radians(18), 4.0
# A side is straight to this share of the tolerance, over so many points. A third of its length past each end,
# the path has left its line by so many pixels, which tells it from a stretch of a wide bend.
STRAIGHT, SHORTEST_SIDE, DEPARTURE = 0.25, 18, 2.5
# A loop is a circle if its RMS distance from one is this share of the tolerance. Single points may lie so
# many pixels beyond the tolerance, as the stairs of a drawn circle do.
ROUND, ROUND_EXTRA = 0.65, 0.35
QUARTER_ERROR = 2.8e-4  # How far a Bézier strays from a quarter of a circle, in radii.
LINE_SHARE = 0.7  # A line is chosen if it gets this share of the way that a curve would.
LEAST_BALANCED = 24  # The knot between two segments is worth moving if they have so many points.
WIDEST_KINK = np.radians(
    25
)  # Béziers that meet at less are given a common tangent, where they stay in tolerance.


class Segments(NamedTuple):
    """Path ``k`` has the knots from ``starts[k]`` up to ``starts[k + 1]``; a closed one repeats its first.

    A knot's `kinds` and `controls` are those of the segment that leads to it. See `primitives.Fit`.
    """

    knots: Places
    controls: Places
    kinds: NDArray[np.uint8]
    starts: Numbers
    closed: NDArray[np.bool_]


def fit_segments(places: Places, curves: Curves, tolerance: float, kind: int) -> Segments:
    """Lines and segments of one other kind, within `tolerance` of the curves' points, given as `places`."""
    dense, starts = _densely(places, curves.starts, curves.closed)
    run = empty_run(2 * int(np.diff(starts).max(initial=0)), float(tolerance))
    return Segments(*_segments(dense, starts, curves.closed, run, kind), curves.closed)


@kernel
def _segments(
    dense: Places, starts: Numbers, closed: NDArray[np.bool_], run: Run, kind: int
) -> tuple[Places, Places, NDArray[np.uint8], Numbers]:
    knots, controls = np.empty_like(dense), np.empty((len(dense), 2), np.complex128)
    kinds, knot_starts = np.zeros(len(dense), np.uint8), np.zeros_like(starts)
    marks, cuts, spare = (
        np.empty(len(run.places), np.uint8),
        np.empty(len(run.places), np.intp),
        np.empty_like(run.places),
    )
    for curve, loop in enumerate(closed):
        steps, base, count = starts[curve + 1] - starts[curve] - 1, knot_starts[curve], 0
        # A loop is laid out twice, so that it can begin anywhere.
        for at in range(steps * (1 + loop) + 1):
            run.places[at] = dense[starts[curve] + at - steps * (at > steps)]
        length = fill_lanes(run, steps * (1 + loop) + 1) / (1 + loop)
        cuts[0], controls[base] = _mark_corners(run.places, steps, loop, marks), 0
        if loop and not marks[cuts[0]]:
            count = _circle(kind, run, steps, length, knots[base:], controls[base:])
            kinds[base + 1 : base + count + 1] = kind
        if not count:
            cuts[0] = _mark_sides(run, cuts[0], steps, loop, marks)
            count = _cut(kind, run, steps, marks, cuts, kinds[base:])
            for cut in range(count + 1):
                knots[base + cut] = run.places[cuts[cut]]
            _control(run, cuts[: count + 1], marks, loop, kinds[base:], controls[base:], spare)
        knot_starts[curve + 1] = base + count + 1
    count = knot_starts[-1]
    return knots[:count], controls[:count], kinds[:count], knot_starts


@borrowing_kernel
def _cut(kind: int, run: Run, steps: int, marks: Marks, cuts: Numbers, kinds: NDArray[np.uint8]) -> int:
    """Fill in the `cuts` after the first, and the kinds of the segments that lead to them. Counts those."""
    count, stop, mark = 0, cuts[0] + steps, cuts[0]
    while cuts[count] < stop:
        while mark <= cuts[count] or not (mark == stop or marks[mark]):
            mark += 1
        cuts[count + 1], kinds[count + 1] = _longest(kind, run, cuts[count], mark)
        count += 1
    for cut in range(count - 1, 0, -1):
        if not marks[cuts[cut]]:
            cuts[cut] = _balanced(run, kinds[cut], kinds[cut + 1], cuts[cut - 1], cuts[cut], cuts[cut + 1])
    return count


@kernel
def _densely(places: Places, starts: Numbers, closed: NDArray[np.bool_]) -> tuple[Places, Numbers]:
    """The curves with no long step, and with each loop's first point again at its end."""
    dense, dense_starts = np.empty(0, np.complex128), np.zeros_like(starts)
    for is_counted in (False, True):
        count = 0
        for curve in range(len(closed)):
            first, size = starts[curve], starts[curve + 1] - starts[curve]
            before = places[first]
            for at in range(size + closed[curve]):
                place = places[first + at * (at < size)]
                parts = int(np.sqrt(square(place - before)) / LONGEST_STEP) + 1
                for part in range(parts * is_counted):
                    dense[count + part] = place + (before - place) * ((parts - 1 - part) / parts)
                count, before = count + parts, place
            dense_starts[curve + 1] = count
        dense = dense if is_counted else np.empty(count, np.complex128)
    return dense, dense_starts


@step
def _bend(places: Places, at: int) -> float:
    """About half the square of the turn at a point."""
    turn = (places[at + 1] - places[at]) * (places[at] - places[at - 1]).conjugate()
    return 1 - turn.real / np.sqrt(square(turn)) if turn else 0.0


@borrowing_kernel
def _mark_corners(places: Places, steps: int, loop: bool, marks: Marks) -> int:
    """Returns where the curve is to begin: for a loop, at a corner if it has one."""
    marks[: 2 * steps + 1], first = 0, 0
    for at in range(3, min(steps + 3, 2 * steps - 2) if loop else steps - 2):
        bend = _bend(places, at)
        if bend > 1 - np.cos(CORNER_TURN) and _bend(places, at - 1) < bend >= _bend(places, at + 1):  # noqa: SIM102
            if bend > CORNER_LEAD**2 * max(_bend(places, at - 2), _bend(places, at + 2)):
                marks[at % steps] = marks[at % steps + steps] = CORNER
                first = at % steps * loop
    return first


@borrowing_kernel
def _mark_sides(run: Run, first: int, steps: int, loop: bool, marks: Marks) -> int:
    """Mark the ends of straight sides, which a curve would otherwise bend. Returns where to begin."""
    tight = Run(run.places, run.lanes, run.stride, STRAIGHT * run.tolerance)
    at, stop, corner, begin = first, first + steps, first, first
    # A loop with no corner may begin in the middle of a side, which is then met again on the second lap.
    is_round = loop and not marks[first]
    stop, earliest = stop + steps * is_round, first
    while at + SHORTEST_SIDE <= stop and at <= first + steps:
        while corner <= at or not (corner == stop or marks[corner]):
            corner += 1
        if marks[at] == CORNER and fit_arc(run, at, corner, SIDE_BIAS)[0] < np.inf:
            at = earliest = corner
            continue
        end = at + SHORTEST_SIDE
        if end > corner or fit(LINE, tight, at, end)[0] == np.inf:
            at, earliest = (corner, corner) if end > corner else (at + 4, earliest)
            continue
        end = _furthest(LINE, tight, at, end, corner, 64)
        start = at
        while start > max(earliest, at - 4) and fit(LINE, tight, start - 1, end)[0] < np.inf:
            start -= 1
        beyond, line = (end - start) // 3, run.places[end] - run.places[start]
        is_side = True
        for tip, past in ((start, start - beyond), (end, end + beyond)):
            place = run.places[past % steps if loop else min(max(past, 0), steps)]
            aside = abs(((place - run.places[start]) / line).imag * abs(line))
            is_side &= aside > DEPARTURE or marks[tip] == CORNER or (not loop and tip in (0, steps))
        for tip in (start, end):
            if is_side and not _is_near_mark(marks, tip, steps, loop):
                marks[tip % steps] = marks[tip % steps + steps] = SIDE_END
                begin = tip % steps if is_round else begin
        at = earliest = end
    return begin


@step
def _is_near_mark(marks: Marks, at: int, steps: int, loop: bool) -> bool:
    is_near = False
    for near in range(at - SHORTEST_SIDE // 2, at + SHORTEST_SIDE // 2):
        is_near |= marks[near % steps if loop else min(max(near, 0), steps)] == CORNER
    return is_near


@kernel
def _circle(kind: int, run: Run, steps: int, length: float, knots: Places, controls: Places) -> int:
    """If a loop is a circle, fill in its segments and count them."""
    # Most loops are ruled out by the distance across them.
    if steps < 8 or abs(np.pi * abs(run.places[steps // 2] - run.places[0]) / length - 1) > 0.15:
        return 0
    distances = np.empty(steps)
    centre, _, radius, _, _ = fit_figure(CIRCLE, run.places[:steps], np.ones(steps), distances)
    is_once_round = abs(length / (2 * np.pi * radius) - 1) < 0.1
    squares = farthest = 0.0
    for distance in distances:
        squares, farthest = squares + distance**2, max(farthest, distance)
    if not (
        is_once_round
        and farthest < run.tolerance + min(run.tolerance, ROUND_EXTRA)
        and squares < steps * (ROUND * run.tolerance) ** 2
    ):
        return 0
    count = 2 if kind != BEZIER else 4 if QUARTER_ERROR * radius < 0.2 * run.tolerance else 8
    spoke = run.places[0] - centre
    sweep = np.sign(((run.places[steps // 4] - centre) / spoke).imag) * 2 * np.pi / count
    spoke, handle = spoke * (radius / abs(spoke)), 4j / 3 * np.tan(sweep / 4)
    knots[0] = centre + spoke
    for knot in range(1, count + 1):
        controls[knot, 0] = centre + spoke * (1 + handle) if kind == BEZIER else np.tan(sweep / 4)
        spoke *= np.exp(1j * sweep)
        knots[knot], controls[knot, 1] = (
            centre + spoke if knot < count else knots[0],
            centre + spoke * (1 - handle),
        )
    return count


@borrowing_kernel
def _longest(kind: int, run: Run, first: int, stop: int) -> tuple[int, int]:
    """Where the next segment ends, and its kind."""
    if fit_arc(run, first, stop, SIDE_BIAS)[0] < np.inf:
        return stop, LINE
    line = _furthest(LINE, run, first, first + 1, stop, 16)
    curve = _furthest(kind, run, first, line, stop, 8) if line < stop else line
    return (
        (line, LINE)
        if (line - first >= LINE_SHARE * (curve - first) and (curve < stop or line == stop)) or curve == line
        else (curve, kind)
    )


@borrowing_kernel
def _furthest(kind: int, run: Run, first: int, good: int, stop: int, parts: int) -> int:
    """How far past `good` a segment reaches, by doubling and then bisection, to one in so many parts."""
    bad = stop + 1
    while bad - good > 1 + (good - first) // parts or (bad > stop > good):
        last = min(good + max(good - first, 8), stop) if bad > stop else (good + bad) // 2
        if fit(kind, run, first, last)[0] < np.inf:
            good = last
        else:
            bad = last
    return good


@borrowing_kernel
def _balanced(run: Run, before: int, after: int, first: int, cut: int, last: int) -> int:
    """The cut between two others, moved back to where the two segments fit best."""
    if last - first < LEAST_BALANCED:
        return cut
    least, shift = fit(before, run, first, cut)[0] + fit(after, run, cut, last)[0], (cut - first) // 4
    for _ in range(5):
        squares = fit(after, run, cut - shift, last)[0] if 0 < shift < cut - first else np.inf
        if squares < least and (squares := squares + fit(before, run, first, cut - shift)[0]) < least:
            cut, least = cut - shift, squares
        else:
            shift //= 3
    return cut


@borrowing_kernel
def _control(
    run: Run,
    cuts: Numbers,
    marks: Marks,
    loop: bool,
    kinds: NDArray[np.uint8],
    controls: Places,
    tangents: Places,
) -> None:
    """Fill in the controls. Béziers then share a tangent with their neighbours; the longer has more say."""
    count = len(cuts) - 1
    tangents[0] = 0
    for cut in range(1, count + 1):
        _, controls[cut, 0], controls[cut, 1] = fit(kinds[cut], run, cuts[cut - 1], cuts[cut])
        tangents[cut] = 0
    for cut in range(1, count + loop):
        knot, following = run.places[cuts[cut]], cut % count + 1
        coming = knot - (run.places[cuts[cut - 1]] if kinds[cut] == LINE else controls[cut, 1])
        going = (run.places[cuts[following]] if kinds[following] == LINE else controls[following, 0]) - knot
        turn = going * coming.conjugate()
        if marks[cuts[cut]] != CORNER and turn.real > np.cos(WIDEST_KINK) * abs(turn):
            tangent = coming if kinds[cut] == LINE else going if kinds[following] == LINE else coming + going
            tangents[cut] = tangents[following - 1] = tangent * (1 / abs(tangent))
    for cut in range(1, count + 1):
        if kinds[cut] == BEZIER and (tangents[cut - 1] or tangents[cut]):
            squares, one, two = fit_bezier(run, cuts[cut - 1], cuts[cut], tangents[cut - 1], tangents[cut])
            if squares < np.inf:
                controls[cut, 0], controls[cut, 1] = one, two
