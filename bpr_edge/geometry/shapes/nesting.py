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
STAIN, STAIN_CONTRAST = 0.01, 0.3  # Likewise, so small a patch needs this share of the outline's contrast.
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

    A narrow face in a shape is a hole only if what surrounds the shape shows through. Otherwise it is a mark.
    """
    count, ends = len(sums), pairs.ravel()
    perimeters = _around(count, pairs, borders, LENGTH)
    heads, following = np.full(count, -1, np.int32), np.empty(len(ends), np.int32)
    for end, face in enumerate(ends):
        following[end], heads[face] = heads[face], end
    depths, entries, queue = (
        np.full(count, -1, np.int32),
        np.empty(count, np.int32),
        np.empty(count, np.int32),
    )
    hosts = np.arange(count, dtype=np.int32)
    done = queued = 0
    # Missing data can cut an image into parts, each with a ground of its own.
    for ground in grounds:
        if depths[ground] < 0:
            depths[ground], queue[queued] = 0, ground
            queued += 1
        while done < queued:
            host, end = hosts[queue[done]], heads[queue[done]]
            done += 1
            while end >= 0:
                face, border, end = ends[end ^ 1], end >> 1, following[end]
                if depths[face] >= 0:
                    continue
                depths[face], entries[face], queue[queued] = depths[host] + 1, border, face
                queued += 1
                is_narrow = sums[face, AREA] < min(NARROW * perimeters[face], sums[host, AREA])
                if by_tone and depths[host] and _is_mark(sums, face, host, is_narrow, borders[entries[host]]):
                    depths[face], hosts[face] = depths[host], host
    return depths


@step
def _is_mark(sums: Sums, face: int, host: int, is_narrow: bool, outline: NDArray[np.float32]) -> bool:
    """The ground's tone is taken from the level along the shape's outline, since it may differ elsewhere."""
    along = square = 0.0
    for plane in range(sums.shape[1] - TONE):
        tone = sums[host, TONE + plane] / sums[host, AREA]
        to_ground = 2 * (outline[LEVEL + plane] / outline[LENGTH] - tone)
        along, square = (
            along + (sums[face, TONE + plane] / sums[face, AREA] - tone) * to_ground,
            square + to_ground**2,
        )
    share = sums[face, AREA] / sums[host, AREA]
    if is_narrow:
        return along < square * (SPECK_DEPTH if share < SPECK else 0.5)
    return share < STAIN and _apart(sums, face, host) < square * STAIN_CONTRAST**2
