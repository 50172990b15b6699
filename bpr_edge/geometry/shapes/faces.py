"""The faces into which the band and its walls divide an image: connected components, on runs of pixels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.links import Grid
from bpr_edge.detection.stages.planes import Planes
from bpr_edge.kernels.compiling import kernel, step

from .level_lines import BAND, DRAWN, LIGHT, OUTSIDE, WALL_BELOW, WALL_RIGHT

# Sums for a face: its area, its length along the image's border, its band's light pixels less its dark ones,
# and from TONE on its pixels in each plane.
AREA, ON_BORDER, LIGHTNESS, TONE = range(4)
# Sums for a border: its length, the part of that which lies at an edge, and the part that has no wall.
LENGTH, AT_EDGE, OPEN = range(3)
SAMPLE_STEP = 16  # A long run's tone is taken from pixels this far apart.
LAYERS = 3  # Seeds take so many layers of the band in turn, before any may run along it.
Numbers = NDArray[np.int32]


class Faces(NamedTuple):
    """Run ``k`` is the flat places from ``runs[k]`` up to ``runs[k + 1]``. It lies in face ``of_run[k]``.

    Two faces in `pairs` share the piece of border in the same row of `borders`. The outside is face -1.
    """

    runs: NDArray[np.intp]
    of_run: Numbers
    sums: NDArray[np.float64]
    pairs: Numbers
    borders: NDArray[np.float32]


def find_faces(flags: Grid, planes: Planes) -> Faces:
    flat, width = flags.ravel(), flags.shape[1]
    runs = _runs(flat, flat.view(np.uint64))
    return Faces(runs, *_faces(flat, width, runs, _contacts(flat, width, runs), planes))


@kernel
def _runs(flags: Grid, words: NDArray[np.uint64]) -> NDArray[np.intp]:
    """Where the flags change, and at each pixel of the band. The frame ends each row's last run."""
    busy = 0
    for word in words:
        busy += word != 0
    runs, count, last = np.empty(9 * busy + 2, np.intp), 0, -1
    for word in range(len(words)):
        if words[word] or last:
            for at in range(8 * word, 8 * word + 8):
                runs[count] = at
                count += (flags[at] != last) | (last & (BAND | WALL_RIGHT) != 0)
                last = flags[at]
    runs[count] = len(flags)
    return runs[: count + 1]


@kernel
def _contacts(flags: Grid, width: int, runs: NDArray[np.intp]) -> Numbers:
    """For each two runs that touch: their numbers, the length of the contact, and whether it is open."""
    contacts, count, below = np.empty((3 * len(runs), 4), np.int32), 0, 0
    for run in range(len(runs) - 2):
        start, stop, own = runs[run] + width, runs[run + 1] + width, flags[runs[run]]
        contacts[count] = run, run + 1, 1, _is_open(own, flags[runs[run + 1]], WALL_RIGHT)
        count += 1
        while below < len(runs) - 1 and runs[below] < stop:
            length = min(stop, runs[below + 1]) - max(start, runs[below])
            if length > 0:
                contacts[count] = run, below, length, _is_open(own, flags[runs[below]], WALL_BELOW)
                count += 1
            if runs[below + 1] > stop:
                break
            below += 1
    return contacts[:count]


@step
def _is_open(one: int, other: int, wall: int) -> int:
    return int(not (one & wall or (one | other) & OUTSIDE or (one & other & BAND and (one ^ other) & LIGHT)))


@step
def root_of(leaders: Numbers, member: int) -> int:
    while leaders[member] != member:
        leaders[member] = leaders[leaders[member]]
        member = leaders[member]
    return member


@kernel
def _faces(
    flags: Grid, width: int, runs: NDArray[np.intp], contacts: Numbers, planes: Planes
) -> tuple[Numbers, NDArray[np.float64], Numbers, NDArray[np.float32]]:
    """Components outside the band are seeds. They grow into it but never join, so a closed edge always holds.

    What they cannot reach, such as a thin stroke, is a face of its own.
    """
    kinds, leaders = flags[runs[:-1]], np.arange(len(runs) - 1, dtype=np.int32)
    seeded = kinds & BAND == 0
    layers = np.where(seeded, 0, LAYERS + 1).astype(np.uint8)
    waiting = np.flatnonzero(contacts[:, 3])
    for layer in range(LAYERS + 2):
        left = 0
        for contact in waiting:
            one, other = contacts[contact, 0], contacts[contact, 1]
            inner, outer = min(layers[one], layers[other]), max(layers[one], layers[other])
            if outer == layer == 0 or inner < layer < outer or layer > LAYERS:
                layers[one], layers[other] = min(layers[one], layer), min(layers[other], layer)
                one, other = root_of(leaders, one), root_of(leaders, other)
                if not (layer and seeded[one] and seeded[other]):
                    leaders[max(one, other)] = min(one, other)
                    seeded[min(one, other)] = seeded[one] | seeded[other]
            elif outer > layer:
                waiting[left] = contact
                left += 1
        waiting = waiting[:left]

    of_run, count = np.full(len(kinds), -1, np.int32), 0
    for run in range(len(kinds)):
        if not kinds[run] & OUTSIDE:
            of_run[run] = count if leaders[run] == run else of_run[leaders[run]]
            count += leaders[run] == run
    sums, row = np.zeros((count, TONE + len(planes))), 0
    for run, face in enumerate(of_run):
        while runs[run] >= (row + 2) * width:
            row += 1
        if face >= 0:
            column, length = runs[run] - (row + 1) * width - 1, runs[run + 1] - runs[run]
            sums[face, AREA] += length
            sums[face, LIGHTNESS] += length * (kinds[run] & BAND) * (1 if kinds[run] & LIGHT else -1)
            for first in range(0, length, SAMPLE_STEP):
                size = min(SAMPLE_STEP, length - first)
                for plane in range(len(planes)):
                    sums[face, TONE + plane] += size * planes[plane, row, column + first + size // 2]

    pairs, borders, count = (
        np.empty((len(contacts), 2), np.int32),
        np.empty((len(contacts), 3), np.float32),
        0,
    )
    for at in range(len(contacts)):
        one, other, length = contacts[at, 0], contacts[at, 1], contacts[at, 2]
        if of_run[one] == of_run[other]:
            continue
        if min(of_run[one], of_run[other]) < 0:
            sums[max(of_run[one], of_run[other]), ON_BORDER] += length
            continue
        pairs[count, 0], pairs[count, 1] = of_run[one], of_run[other]
        borders[count, LENGTH], borders[count, OPEN] = length, length * contacts[at, 3]
        borders[count, AT_EDGE] = length * ((kinds[one] | kinds[other]) & DRAWN != 0)
        count += 1
    return of_run, sums, pairs[:count], borders[:count]
