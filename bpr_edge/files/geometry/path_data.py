"""The text of SVG paths. Formatting its numbers in Python would take as long as fitting the curves."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.geometry.curves.primitives import BEZIER
from bpr_edge.geometry.curves.segments import Segments
from bpr_edge.kernels.compiling import borrowing_kernel, borrowing_step

Text = NDArray[np.uint8]
_MOST_A_KNOT = 100  # Bytes, for six numbers of up to 12 digits.


def path_data(segments: Segments, decimals: int, relative: bool) -> list[bytes]:
    """For each path. Relative steps between rounded knots are a third shorter, and gather no error."""
    text = np.empty(_MOST_A_KNOT * len(segments.knots), np.uint8)
    return text[: _write(*segments, 10**decimals, relative, text)].tobytes().splitlines()


@borrowing_kernel
def _write(
    knots: NDArray[np.complex128],
    controls: NDArray[np.complex128],
    kinds: Text,
    starts: NDArray[np.intp],
    closed: NDArray[np.bool_],
    unit: int,
    relative: bool,
    text: Text,
) -> int:
    """A line for each path. Only `relative` paths have Béziers, whose controls get one decimal less."""
    at = 0
    for path in range(len(closed)):
        pen, first, last = 0j, starts[path], starts[path + 1] - 1
        for knot in range(first, last + 1):
            is_curve = knot > first and kinds[knot] == BEZIER
            if knot == last and closed[path] and not is_curve:  # Z draws this line.
                break
            text[at] = (
                ord("M") if knot == first else ord("c") if is_curve else ord("l") if relative else ord("L")
            )
            at += 1
            for part in range(0 if is_curve else 2, 3):
                grain = 10 if part < 2 else 1
                step = ((controls[knot, part] if part < 2 else knots[knot]) * unit - pen) * (1 / grain)
                x, y = round(step.real) * grain, round(step.imag) * grain
                at = _number(x, unit, ord(" ") * (is_curve and part > 0 and x >= 0), text, at)
                at = _number(y, unit, ord(" ") * (y >= 0) if relative else ord(","), text, at)
            pen += complex(x, y) * relative
            text[at] = ord(" ")
            at += not relative and (knot < last or closed[path])
        text[at] = ord("Z")
        at += closed[path] + 1
        text[at - 1] = ord("\n")
    return at


@borrowing_step
def _number(value: int, unit: int, separator: int, text: Text, at: int) -> int:
    """Write `value` / `unit` with no trailing zeros, after a separator or 0."""
    text[at] = separator
    at += separator > 0
    text[at] = ord("-")
    at += value < 0
    left, place = np.uint64(abs(value)), np.uint64(unit)
    while place * np.uint64(10) <= left:
        place *= np.uint64(10)
    while left or place >= unit:
        text[at] = ord(".")
        at += place * np.uint64(10) == unit
        text[at] = ord("0") + left // place
        at, left, place = at + 1, left % place, place // np.uint64(10)
    return at
