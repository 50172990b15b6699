"""Tight spheres around the marked pixels themselves: vigilance rises until no marked sample is wrong.

A marked contour may look just like others that are to stay, so its row and column count among its measures.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import kernel, step

from .measures import DIRECTION, TOLERANCE, Rows

MAX_CORRECTIONS = 2**13
# In tolerances: the radius of a sphere that nothing offends, and of one too small to keep.
WIDEST, _SMALLEST = 4.0, 0.01
# The pixels that count as one tolerance, and so how far a correction reaches.
_PLACE = 6
_REACH = round(_PLACE * WIDEST)
# Direction tells little about an edge's kind, but much about which edge it is.
_UNITS = TOLERANCE.copy()
_UNITS[DIRECTION] = 0.4
# How far inside an offending sample a surface is drawn, and how deep a sample must lie to count as held.
_JUST_PAST, _WELL_INSIDE = 0.95, 0.9


class Corrections(NamedTuple):
    """In the order of their rows."""

    centres: Rows  # As `placed` gives them.
    radii: NDArray[np.float32]
    keeps: NDArray[np.bool_]
    lessons: NDArray[np.int64]

    @classmethod
    def none(cls) -> "Corrections":
        centres = np.empty((0, len(_UNITS) + 2), np.float32)
        return cls(centres, np.empty(0, np.float32), np.empty(0, bool), np.empty(0, np.int64))

    def places(self) -> Rows:
        """The rows and the columns of the centres."""
        return self.centres[:, :2].T * _PLACE

    def holders(self, points: Rows) -> NDArray[np.intp]:
        """For each point, the sphere in which it lies deepest, or -1."""
        return _holders(points, np.array(self.centres), np.array(self.radii))

    def extended(
        self, points: Rows, wanted: NDArray[np.bool_], marked: NDArray[np.intp], lesson: int
    ) -> "Corrections":
        """With spheres that hold the `marked` points, the first ones first, and no point of another `wanted`.

        Points come in the order of their rows. With no room left, the oldest spheres go.
        """
        radii, in_order = self.radii.copy(), np.sort(marked)
        _shut_out(points[in_order], wanted[in_order], np.array(self.centres), np.array(self.keeps), radii)
        at, new_radii = _cover(points, wanted, marked, MAX_CORRECTIONS // 2)
        new = Corrections(points[at], new_radii, wanted[at], np.full(len(at), lesson))
        parts: list[Sequence[NDArray]] = [self._replace(radii=radii), new]
        both = Corrections._make(map(np.concatenate, zip(*parts, strict=True)))
        kept = np.flatnonzero(both.radii > _SMALLEST)
        kept = kept[np.argsort(both.lessons[kept], kind="stable")[-MAX_CORRECTIONS:]]
        kept = kept[np.argsort(both.centres[kept, 0], kind="stable")]
        return Corrections._make(field[kept] for field in both)


def placed(rows: NDArray[np.integer], columns: NDArray[np.integer], measures: Rows) -> Rows:
    """What corrections see of some pixels."""
    points = np.empty((len(rows), len(_UNITS) + 2), np.float32)
    points[:, 0], points[:, 1] = rows / _PLACE, columns / _PLACE
    np.divide(measures, _UNITS, out=points[:, 2:])
    return points


def are_near(
    rows: NDArray, columns: NDArray, their_rows: NDArray, their_columns: NDArray
) -> NDArray[np.bool_]:
    """Which pixels a correction at one of the other places could reach."""
    ours, theirs = (
        (down // _REACH).astype(np.int64) * 2**24 + (right // _REACH).astype(np.int64)
        for down, right in ((rows, columns), (their_rows, their_columns))
    )
    around = np.add.outer(2**24 * np.arange(-1, 2), np.arange(-1, 2)).reshape(-1, 1)
    cells = np.append(np.unique(np.unique(theirs) + around), 2**62)
    return cells[np.searchsorted(cells, ours)] == ours


@step
def _within_reach(points: Rows, point: NDArray[np.float32]) -> range:
    rows = points[:, 0]
    return range(np.searchsorted(rows, point[0] - WIDEST), np.searchsorted(rows, point[0] + WIDEST))


@step
def _distance(ours: Rows, one: int, theirs: Rows, other: int) -> float:
    """Or `WIDEST`, for points whose columns alone are further apart."""
    if abs(ours[one, 1] - theirs[other, 1]) > WIDEST:
        return WIDEST
    square = np.float32(0)
    for axis in range(ours.shape[1]):
        square += (ours[one, axis] - theirs[other, axis]) ** 2
    return np.float64(np.sqrt(square))


@kernel
def _cover(
    points: Rows, wanted: NDArray[np.bool_], marked: NDArray[np.intp], most: int
) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """A marked point that no sphere holds commits one, whose vigilance rises past the other class."""
    centres, radii, count = np.empty(most, np.intp), np.empty(most, np.float32), 0
    is_held, distances = np.zeros(len(points), np.bool_), np.empty(len(points))
    for centre in marked:
        if is_held[centre] or count == most:
            continue
        near, radius = _within_reach(points, points[centre]), _JUST_PAST * WIDEST
        for other in near:
            distances[other] = _distance(points, other, points, centre)
            if wanted[other] != wanted[centre]:
                radius = min(radius, _JUST_PAST * distances[other])
        for other in near:
            is_held[other] |= distances[other] < _WELL_INSIDE * radius
        centres[count], radii[count] = centre, radius
        count += 1
    return centres[:count], radii[:count]


@kernel
def _shut_out(
    points: Rows,
    wanted: NDArray[np.bool_],
    centres: Rows,
    keeps: NDArray[np.bool_],
    radii: NDArray[np.float32],
) -> None:
    """Raise the vigilance of earlier spheres past the new marks that contradict them."""
    for sphere in range(len(centres)):
        for at in _within_reach(points, centres[sphere]):
            if wanted[at] != keeps[sphere]:
                radii[sphere] = min(radii[sphere], _JUST_PAST * _distance(points, at, centres, sphere))


@kernel
def _holders(points: Rows, centres: Rows, radii: NDArray[np.float32]) -> NDArray[np.intp]:
    holders = np.full(len(points), -1, np.intp)
    for at in range(len(points)):
        deepest = 1.0
        for sphere in _within_reach(centres, points[at]):
            distance = _distance(points, at, centres, sphere)
            if distance < deepest * radii[sphere]:
                holders[at], deepest = sphere, distance / radii[sphere]
    return holders
