"""Figure and ground. The ground holds most of the image's border; from there, shapes and holes alternate."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.geometry.regions.graph import gather_borders
from bpr_edge.kernels.compiling import kernel, step

from .faces import AREA, AT_EDGE, LENGTH, LEVEL, LIGHTNESS, ON_BORDER, OPEN, TONE, Faces, Numbers, root_of

Sums = NDArray[np.float64]
LEAST_DRAWN = 0.5  # With less of its border at an edge, a face is only a level line's doing.
NECK = 0.25  # An open border with less than this share of a face's perimeter is a narrow place in one face.
# Area over perimeter. Below this a face may be a glint on a rim, a halo or a speck, and its tone decides.
NARROW = 2.0
FAINTEST = 2.0  # A narrow face differs from its neighbours by more than so many of the noise's usual steps.
# A narrow hole's tone is at least halfway from its shape's to the ground's. Under this share of the shape's
# area, it must be so far.
SPECK, SPECK_DEPTH = 5e-4, 0.7
# A patch with under half of the outline's contrast is a stain, if that share times its share of the shape's
# area is under the first figure. With under the second, it belongs to the shape if it lies at a real hole.
STAIN, FAINT = 0.004, 0.3
BESIDE = 0.1  # The share of a face's perimeter that makes a neighbour count.
MERGING_ROUNDS = 3


def figure_runs(faces: Faces, has_sides: bool, noise: float) -> NDArray[np.bool_]:
    """Whether each run belongs to a shape. Tone counts only if the edges have a dark and a light side."""
    sums, merged = faces.sums, np.arange(len(faces.sums), dtype=np.int32)
    if not len(sums):
        return np.zeros(len(faces.of_run), bool)
    pairs, borders = gather_borders(faces.pairs, faces.borders, merged, len(sums))
    for _ in range(MERGING_ROUNDS * has_sides):
        renumbered, sums = _merge(sums, pairs, borders, FAINTEST * noise)
        if len(sums) == len(renumbered):
            break
        merged = renumbered[merged]
        pairs, borders = gather_borders(pairs, borders, renumbered, len(sums))
    depths = _depths(sums, pairs, borders, np.argsort(-sums[:, ON_BORDER], kind="stable"), has_sides)
    return np.append(depths[merged] % 2 == 1, False)[faces.of_run]


@step
def _apart(sums: Sums, one: int, other: int) -> float:
    """The squared difference of two faces' tones."""
    square = 0.0
    for part in range(TONE, sums.shape[1]):
        square += (sums[one, part] / sums[one, AREA] - sums[other, part] / sums[other, AREA]) ** 2
    return square


@step
def _around(count: int, pairs: Numbers, borders: NDArray[np.float32], part: int) -> Sums:
    totals = np.zeros(count)
    for border in range(len(pairs)):
        totals[pairs[border, 0]] += borders[border, part]
        totals[pairs[border, 1]] += borders[border, part]
    return totals


@kernel
def _merge(sums: Sums, pairs: Numbers, borders: NDArray[np.float32], faintest: float) -> tuple[Numbers, Sums]:
    """Each false face joins one larger neighbour, so two true ones are never joined through it."""
    count = len(sums)
    perimeters, drawn = _around(count, pairs, borders, LENGTH), _around(count, pairs, borders, AT_EDGE)
    leaders = np.arange(count, dtype=np.int32)
    likest, unlikest, least_drawn, undrawn = leaders.copy(), leaders.copy(), leaders.copy(), np.zeros(count)
    for border in range(len(pairs)):
        small, large, length = pairs[border, 0], pairs[border, 1], borders[border, LENGTH]
        if sums[small, AREA] > sums[large, AREA]:
            small, large = large, small
        apart = _apart(sums, small, large)
        if likest[small] == small or apart < _apart(sums, small, likest[small]):
            likest[small] = large
        for face, other in ((small, large), (large, small)):
            if length > NECK * perimeters[face] / 2 and apart > _apart(sums, face, unlikest[face]):
                unlikest[face] = other
        if length - borders[border, AT_EDGE] > undrawn[small]:
            least_drawn[small], undrawn[small] = large, length - borders[border, AT_EDGE]
        is_open = borders[border, OPEN] > length / 2 and sums[small, LIGHTNESS] * sums[large, LIGHTNESS] > 0
        if is_open and length < NECK * perimeters[small]:
            leaders[small] = large
    for face in range(count):
        like, unlike = likest[face], unlikest[face]
        if drawn[face] < LEAST_DRAWN * perimeters[face]:
            leaders[face] = least_drawn[face]
        elif sums[face, AREA] < NARROW * perimeters[face] and face != like:
            # A stroke differs from both of its sides more than they differ from each other.
            least = max(_apart(sums, like, unlike) * (face != unlike), faintest**2 + 1e-6)
            leaders[face] = like if _apart(sums, face, like) < least else leaders[face]

    renumbered, kept = np.empty(count, np.int32), 0
    for face in range(count):
        renumbered[face] = kept
        kept += leaders[face] == face
    merged = np.zeros((kept, sums.shape[1]))
    for face in range(count):
        renumbered[face] = renumbered[root_of(leaders, face)]
        for part in range(sums.shape[1]):
            merged[renumbered[face], part] += sums[face, part]
    return renumbered, merged


@kernel
def _depths(
    sums: Sums, pairs: Numbers, borders: NDArray[np.float32], grounds: NDArray[np.intp], by_tone: bool
) -> Numbers:
    """How many borders lie between each face and the ground, by breadth-first search.

    Texture cuts a surface into many faces. Those of one depth that touch are one figure, and it takes in the
    faces that are only marks on it before the search goes deeper.
    """
    count, ends = len(sums), pairs.ravel()
    firsts, listed = _by_face(ends, count)
    perimeters, sharpest = _around(count, pairs, borders, LENGTH), np.zeros(count)
    for end in range(len(ends)):
        if borders[end >> 1, LENGTH] > BESIDE * perimeters[ends[end]]:
            sharpest[ends[end]] = max(sharpest[ends[end]], _apart(sums, ends[end], ends[end ^ 1]))
    # Weighted sums of tones, with the weight last: of a figure, of what lies around a face on the ground's
    # side, and of the levels along the borders with that.
    own, around, outlines = np.zeros((3, count, sums.shape[1] - TONE + 1))
    depths, queue, figures = (
        np.full(count, -1, np.int32),
        np.empty(count, np.int32),
        np.arange(count, dtype=np.int32),
    )
    first = queued = 0
    # Missing data can cut an image into parts, each with a ground of its own.
    for ground in grounds:
        if depths[ground] < 0:
            depths[ground], queue[queued] = 0, ground
            queued += 1
        while first < queued:
            depth, met = depths[queue[first]], queued
            for face in queue[first:queued]:
                for end in listed[firsts[face] : firsts[face + 1]]:
                    if depths[ends[end ^ 1]] == depth:
                        figures[root_of(figures, face)] = root_of(figures, ends[end ^ 1])
            for face in queue[first:queued]:
                figure = figures[face] = root_of(figures, face)
                _add(own[figure], sums[face, TONE:], sums[face, AREA], sums[face, AREA])
                _add(
                    outlines[figure],
                    outlines[face],
                    outlines[face, -1],
                    outlines[face, -1] * (figure != face),
                )
            # The faces from `queued` to `met` wait for the next depth, unless they are marks.
            while first < queued:
                for face in queue[first:queued]:
                    for end in listed[firsts[face] : firsts[face + 1]]:
                        other, length = ends[end ^ 1], borders[end >> 1, LENGTH]
                        if depths[other] < 0:
                            depths[other], figures[other], queue[met] = depth + 1, figures[face], other
                            met += 1
                        if depths[other] > depth:
                            _add(around[other], sums[face, TONE:], sums[face, AREA], length)
                            _add(outlines[other], borders[end >> 1, LEVEL:], length, length)
                first = queued
                for at in range(queued, met if by_tone and depth else 0):
                    face = queue[at]
                    facts = perimeters[face], sharpest[face]
                    if _is_mark(
                        sums[face], *facts, around[face], own[figures[face]], outlines[figures[face]]
                    ):
                        depths[face], queue[at], queue[queued] = depth, queue[queued], face
                        queued += 1
            for face in queue[queued:met]:
                figures[face] = face
            queued = met
    return depths


@step
def _by_face(ends: Numbers, count: int) -> tuple[Numbers, Numbers]:
    """A counting sort: face k has the ends ``listed[firsts[k]:firsts[k + 1]]``."""
    firsts, listed = np.zeros(count + 2, np.int32), np.empty_like(ends)
    for face in ends:
        firsts[face + 2] += 1
    for face in range(count):
        firsts[face + 2] += firsts[face + 1]
    for end, face in enumerate(ends):
        listed[firsts[face + 1]] = end
        firsts[face + 1] += 1
    return firsts, listed


@step
def _add(total: Sums, tones: NDArray, old_weight: float, weight: float) -> None:
    for plane in range(len(total) - 1 if weight else 0):
        total[plane] += tones[plane] * weight / old_weight
    total[-1] += weight


@step
def _is_mark(
    face: Sums, perimeter: float, sharpest: float, around: Sums, figure: Sums, outline: Sums
) -> bool:
    """The ground's tone is taken from the level along the figure's outline, since it may differ elsewhere."""
    along = apart = from_figure = square = 0.0
    for plane in range(len(around) - 1):
        tone = around[plane] / around[-1]
        to_ground = 2 * outline[plane] / outline[-1] - figure[plane] / figure[-1] - tone
        step = face[TONE + plane] / face[AREA] - tone
        along, apart, square = along + step * to_ground, apart + step**2, square + to_ground**2
        from_figure += (face[TONE + plane] / face[AREA] - figure[plane] / figure[-1]) ** 2
    share, apart = face[AREA] / figure[-1], min(apart, from_figure)
    # A narrow face is a hole only if the ground shows through it.
    if face[AREA] < NARROW * perimeter and share < 1:
        return along < square * (SPECK_DEPTH if share < SPECK else 0.5)
    is_stain = apart < square / 4 and apart * share**2 < square * STAIN**2
    return is_stain or (apart < square * FAINT**2 and sharpest > square / 4)
