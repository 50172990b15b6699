"""The straight line, such as ruling or a scratch, that a stroke runs along."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.recognition.measures import NORMAL, STRAIGHT_FAR, Rows
from bpr_edge.teaching.marks import Marks, Mask

from .exercise import Exercise, Indices

# The line may slant against the stroke by these slopes, and its edges have this cosine with it.
_SLANTS, _ALIGNED = np.linspace(-0.08, 0.08, 81)[:, None], 0.94
# In lengths of the stroke: how far the line is followed from its middle, and what each of the line's sides
# must show under the stroke and in all, where what lies under it counts twice.
_REACH, _LEAST_UNDER, _LEAST = 2.5, 0.3, 1.5
_SHORTEST = 40  # In pixels.
# An edge is in line with another that lies this near, in pixels, and this near to its course; and the
# others that it takes, which must be straight themselves.
_FURTHEST, _ASIDE, _WITNESSES, _STRAIGHT = 250, 1.2, 3, 0.55


def followed_line(exercise: Exercise, stroke: Marks) -> Indices:
    """The candidates on both sides of the line, or along its middle, also beyond the stroke; or none.

    Under the stroke, writing may hide most of a ruled line. Its whole course is a clean sample of its kind.
    """
    found, stretch, is_own = exercise.found, exercise.stretch, np.isin(stroke.spines[2], stroke.marks)
    spine = stroke.spines[1, is_own] + 1j * stroke.spines[0, is_own]
    way = np.exp(0.5j * np.angle(np.sum((spine - spine.mean()) ** 2)))
    length, half = np.ptp((spine / way).real), stroke.widths[stroke.marks[0]] / 2 + 2
    # The stroke now lies along the real axis.
    places = (found.columns + 1j * found.rows - spine.mean()) / way
    along, aside = places.real, places.imag
    is_near = (abs(along) < _REACH * length) & (abs(aside) < half + _SLANTS.max() * abs(along))
    near, sides = np.flatnonzero(exercise.is_real & is_near), []
    across = (stretch.normals[near] @ (1j, 1) / way).imag
    for cosines in [abs(across)] if exercise.proposer.finds_lines else [across, -across]:
        at = near[cosines > _ALIGNED]
        # A Hough transform in steps of half a pixel, of which a line takes three.
        offsets, is_under = aside[at] - _SLANTS * along[at], np.isin(at, stroke.at)
        weights, bins = (1 + is_under) * np.sqrt(stretch.contrasts[at]), np.arange(-half, half, 0.5)
        votes = np.array(
            [np.convolve(np.histogram(one, bins, weights=weights)[0], (1, 1, 1)) for one in offsets]
        )
        slant, step = divmod(int(votes.argmax()), votes.shape[1])
        is_on = abs(offsets[slant] + half - (step - 0.5) / 2) < 1
        under = np.sum(is_on & is_under)
        if length < _SHORTEST or under < _LEAST_UNDER * length or under + is_on.sum() < _LEAST * length:
            return at[:0]
        sides.append(at[is_on])
    return np.sort(np.concatenate(sides))


def in_line(places: NDArray[np.complex128], measures: Rows, is_held: Mask) -> Mask:
    """Which pixels continue the straight lines of the held ones, as ruling does between letters."""
    normals = measures[:, NORMAL] @ (1, 1j)
    normals /= abs(normals) + 1e-9
    straight = np.flatnonzero(is_held & (measures[:, STRAIGHT_FAR] > _STRAIGHT))
    offsets = (places[:, None] - places[straight]) / normals[straight]
    is_on = (abs(offsets.real) < _ASIDE + abs(offsets.imag) / _FURTHEST) & (abs(offsets.imag) < _FURTHEST)
    return np.sum(is_on & ((normals[:, None] / normals[straight]).real > _ALIGNED), axis=1) >= _WITNESSES
