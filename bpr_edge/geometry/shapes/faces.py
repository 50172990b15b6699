"""The faces into which the band and its walls divide an image: connected components, on runs of pixels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.links import Grid
from bpr_edge.detection.stages.planes import Planes
from bpr_edge.kernels.compiling import borrowing_kernel, kernel, step

from .level_lines import BAND, DRAWN, LIGHT, OUTSIDE, WALL_BELOW, WALL_RIGHT

# Sums for a face: its area, its length along the image's border, its band's light pixels less its dark ones,
# and from TONE on its pixels in each plane.
AREA, ON_BORDER, LIGHTNESS, TONE = range(4)
# Sums for a border: its length, the part of that which lies at an edge, the part that has no wall, and from
# LEVEL on the level between its sides in each plane.
LENGTH, AT_EDGE, OPEN, LEVEL = range(4)
SAMPLE_STEP = 16  # A long run's tone is taken from pixels this far apart.
LAYERS = 3  # Seeds take so many layers of the band in turn, before any may run along it.
UNREACHED = 255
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
    kinds, contacts = flat.take(runs[:-1]), np.empty((3 * len(runs), 4), np.int32)
    contacts = contacts[: _list_contacts(kinds, width, runs, contacts)]
    of_run = np.arange(len(kinds), dtype=np.int32)
    count = _label(kinds, contacts, of_run, np.empty_like(kinds), np.empty(len(contacts), np.int32))
    sums = np.zeros((count, TONE + len(planes)))
    _add_up(kinds, width, runs, of_run, planes, sums)
    return Faces(runs, of_run, sums, *_borders(kinds, width, runs, contacts, of_run, planes, sums))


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


@borrowing_kernel
def _list_contacts(kinds: Grid, width: int, runs: NDArray[np.intp], contacts: Numbers) -> int:
    """For each two runs that touch: their numbers, the length of the contact, and whether it is open."""
    count = below = np.uintp(0)
    last, one = np.uintp(len(kinds) - 1), np.uintp(1)
    while count < last:
        _note(contacts, count, count, count + one, 1, _is_open(kinds[count], kinds[count + one], WALL_RIGHT))
        count += one
    # Two lists are merged: the runs, and the same one row further on.
    run = np.uintp(0)
    while below <= last:
        stop, stop_below = runs[run + one] + width, runs[below + one]
        length = min(stop, stop_below) - max(runs[run] + width, runs[below])
        _note(contacts, count, run, below, length, _is_open(kinds[run], kinds[below], WALL_BELOW))
        count += np.uintp(length > 0)
        run, below = run + np.uintp(stop <= stop_below), below + np.uintp(stop >= stop_below)
    return int(count)


@step
def _note(
    contacts: Numbers, at: np.uintp, one: np.uintp, other: np.uintp, length: int, is_open: bool
) -> None:
    contacts[at, 0], contacts[at, 1], contacts[at, 2], contacts[at, 3] = one, other, length, is_open


@step
def _is_open(one: int, other: int, wall: int) -> bool:
    return one & wall | (one | other) & OUTSIDE | (one & other & BAND) * ((one ^ other) & LIGHT) == 0


@step
def root_of(leaders: Numbers, member: int) -> int:
    while leaders[np.uintp(member)] != member:
        leaders[np.uintp(member)] = leaders[np.uintp(leaders[np.uintp(member)])]
        member = leaders[np.uintp(member)]
    return member


@borrowing_kernel
def _label(kinds: Grid, contacts: Numbers, leaders: Numbers, layers: Grid, waiting: Numbers) -> int:
    """Turn `leaders` into each run's face, and count those.

    Components outside the band are seeds. They grow into it but never join, so a closed edge always holds.
    What they cannot reach, such as a thin stroke, is a face of its own.
    """
    for run in range(len(kinds)):
        layers[run] = (kinds[run] & BAND) * UNREACHED
    left = 0
    for contact in range(len(contacts)):
        one, other = np.uintp(contacts[contact, 0]), np.uintp(contacts[contact, 1])
        in_band = (kinds[one] | kinds[other]) & BAND
        waiting[np.uintp(left)] = contact
        left += contacts[contact, 3] & in_band
        if contacts[contact, 3] > in_band:
            _join(leaders, root_of(leaders, contacts[contact, 0]), root_of(leaders, contacts[contact, 1]))
    for layer in range(1, LAYERS + 1):
        listed, left = left, 0
        for at in range(listed):
            contact = waiting[at]
            one, other = np.uintp(contacts[np.uintp(contact), 0]), np.uintp(contacts[np.uintp(contact), 1])
            inner, outer = (one, other) if layers[one] < layers[other] else (other, one)
            # Written without a branch, which would be mispredicted half of the time.
            is_free = layers[outer] == UNREACHED
            is_taken = is_free & (layers[inner] < layer)
            leaders[outer] = leaders[inner if is_taken else outer]
            layers[outer] -= (UNREACHED - layer) * is_taken
            waiting[np.uintp(left)] = contact
            left += is_free & ~is_taken
    for contact in waiting[:left]:
        root, other_root = root_of(leaders, contacts[contact, 0]), root_of(leaders, contacts[contact, 1])
        if layers[root] == UNREACHED:
            leaders[root] = other_root
        elif layers[other_root] == UNREACHED:
            leaders[other_root] = root

    count = 0
    for run in range(len(kinds)):
        waiting[run] = -1 if kinds[run] & OUTSIDE else count
        count += (leaders[run] == run) & (kinds[run] & OUTSIDE == 0)
    for run in range(len(kinds)):
        leaders[run] = root_of(leaders, leaders[run])
    for run in range(len(kinds)):
        leaders[run] = waiting[np.uintp(leaders[run])]
    return count


@step
def _join(leaders: Numbers, root: int, other_root: int) -> None:
    leaders[np.uintp(max(root, other_root))] = min(root, other_root)


@borrowing_kernel
def _add_up(
    kinds: Grid,
    width: int,
    runs: NDArray[np.intp],
    of_run: Numbers,
    planes: Planes,
    sums: NDArray[np.float64],
) -> None:
    row = 0
    for run in range(len(of_run)):
        if of_run[run] < 0:
            continue
        while runs[run] >= (row + 2) * width:
            row += 1
        face, column, length = (
            np.uintp(of_run[run]),
            runs[run] - (row + 1) * width - 1,
            runs[run + 1] - runs[run],
        )
        sums[face, AREA] += length
        sums[face, LIGHTNESS] += (kinds[run] & BAND) * ((kinds[run] & LIGHT) - 1)
        while length:
            size = min(SAMPLE_STEP, length)
            for plane in range(len(planes)):
                sums[face, TONE + plane] += (
                    size * planes[plane, np.uintp(row), np.uintp(column + (size >> 1))]
                )
            column, length = column + size, length - size


@kernel
def _borders(
    kinds: Grid,
    width: int,
    runs: NDArray[np.intp],
    contacts: Numbers,
    of_run: Numbers,
    planes: Planes,
    sums: NDArray[np.float64],
) -> tuple[Numbers, NDArray[np.float32]]:
    """The pieces of border between faces. Those with the outside are added to the `sums`."""
    between, count = np.empty(len(contacts), np.int32), 0
    for at in range(len(contacts)):
        between[np.uintp(count)] = at
        count += of_run[np.uintp(contacts[at, 0])] != of_run[np.uintp(contacts[at, 1])]
    pairs, borders, listed = (
        np.empty((count, 2), np.int32),
        np.zeros((count, LEVEL + len(planes)), np.float32),
        count,
    )
    count = 0
    for at in between[:listed]:
        one, other, length = contacts[at, 0], contacts[at, 1], contacts[at, 2]
        if min(of_run[one], of_run[other]) < 0:
            sums[max(of_run[one], of_run[other]), ON_BORDER] += length
            continue
        pairs[count, 0], pairs[count, 1] = of_run[one], of_run[other]
        borders[count, LENGTH], borders[count, OPEN] = length, length * contacts[at, 3]
        borders[count, AT_EDGE] = length * ((kinds[one] | kinds[other]) & DRAWN != 0)
        for run in (one, other):
            row, column = divmod(np.uintp(runs[run]), np.uintp(width))
            for plane in range(len(planes)):
                borders[count, LEVEL + plane] += (
                    length / 2 * planes[plane, np.intp(row) - 1, np.intp(column) - 1]
                )
        count += 1
    return pairs[:count], borders[:count]
