"""Restoring the corners that blur has rounded: where two straight arms would meet, the curve goes there."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.compiling import borrowing_kernel, step

Curve = NDArray[np.complex128]
Places = NDArray[np.intp]

# In multiples of the blur: how far rounding reaches from a corner, and the straight run needed beyond that.
# A sharper corner is rounded further, and one blunter than PLAIN_TURN needs longer arms to show.
CORNER_REACH, ARM_LENGTH = 3.2, 3.6
# Arms have so many points at least, more below this turn. With fewer, a drawn circle's flats pass for sides.
LEAST_SHORT_ARM, LEAST_BLUNT_ARM, BLUNT_TURN = 7, 8, np.radians(50)
LEAST_TURN, PLAIN_TURN, GREATEST_TURN = np.radians(20), np.radians(70), np.radians(165)
# At a corner the arms take almost none of the turn. On a circle they would take a third of it.
MOST_BEND_IN_ARMS = 0.2
# Blur cuts a right angle by under this many times its σ. A deeper cut is a fillet that is really there.
DEEPEST_CUT = 1.2
TIP_GROWTH, DEEPEST_TIP = 0.5, 2.8  # The cut deepens more slowly on a tip, since blur also widens that.
MOST_STRAY = 1.0  # Nor does it move any point further than this from both arms.
PIXEL_BLUR = 0.7  # The pixels' own size cuts a corner as this blur would.
STAIRS = 0.6  # How far a straight edge strays in an image that has no grey levels.
NO_BLUR = 0.15  # Such an image has less blur than this. Its flats look like sides, so arms must be longer.
FURTHEST_TIP = 0.85
LEAST_BLUR = 1.2  # Smoothing by this much takes such stairs out.
# A side counts as straight if it bows by less than this many pixels. Its fit is at most so many arms long.
MOST_SAG, MOST_ARMS = 0.25, 32


@borrowing_kernel
def restore_corners(
    points: Curve,
    loop: bool,
    blur: float,
    given: Curve,
    corners: Places,
    skips: Places,
) -> int:
    """Sharpen one curve in place, list the corners' places in it, and count them. The rest is spare room."""
    size = len(points)
    reach, arm = round(CORNER_REACH * max(blur, LEAST_BLUR)), round(ARM_LENGTH * max(blur, LEAST_BLUR))
    if size <= 2 * (reach + arm):
        return 0
    # A loop is laid out three times, so that arms need not wrap round.
    offset, total = size * loop, size * (1 + 2 * loop)
    for lap in range(0, total, size):
        for at in range(size):
            given[np.uintp(lap + at)] = points[np.uintp(at)]
    at, stop = (size, 2 * size) if loop else (reach + arm, size - reach - arm)
    count = 0
    while at < stop:
        if _is_sharpest(given, at, reach):
            skip = _rounding(given, at, reach, arm, min(at, total - 1 - at, size // 2), blur)
            if skip:
                corners[count], skips[count] = at - offset, skip
                count += 1
                stop = min(stop, at + size - reach)
                at += reach
        at += 1
    for number in range(count):
        at, skip = corners[number], skips[number]
        back = at - (corners[number - 1] if number else corners[count - 1] - size if loop else 0)
        forth = (corners[number + 1] if number + 1 < count else corners[0] + size if loop else size - 1) - at
        before, coming, skip_back = _side(
            given, at + offset, -1, skip, skips[(number - 1) % count], arm, back
        )
        after, going, skip_forth = _side(given, at + offset, 1, skip, skips[(number + 1) % count], arm, forth)
        coming, going = coming / abs(coming), going / abs(going)
        corner = _crossing(before, coming, after, going)
        stray, cut = 0.0, complex(np.inf)
        for place in range(at + offset - skip_back, at + offset + skip_forth + 1):
            to_corner = given[place] - corner
            cut = to_corner if _square(to_corner) < _square(cut) else cut
            stray = max(stray, min(abs((to_corner / coming).imag), abs((to_corner / going).imag)))
        if not (stray < STAIRS + MOST_STRAY * max(blur, NO_BLUR) and abs(cut) < 2 * skip):
            continue
        # Without grey levels, nothing shows that a tip goes on past its last pixel.
        if blur < NO_BLUR and abs(cut) > FURTHEST_TIP:
            corner += cut * (1 - FURTHEST_TIP / abs(cut))
        for side, middle, heading, steps in ((-1, before, coming, skip_back), (1, after, going, skip_forth)):
            end = middle + heading * ((given[at + offset + side * steps] - middle) / heading).real
            for k in range(steps):
                points[(at + side * k) % size] = corner + (end - corner) * (k / steps)
    return count


@step
def _square(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@step
def _turn(curve: Curve, at: int, span: int) -> complex:
    """Its angle is the turn between the chords before and after a point."""
    here = curve[np.uintp(at)]
    return (curve[np.uintp(at + span)] - here) * (here - curve[np.uintp(at - span)]).conjugate()


@step
def _is_sharpest(curve: Curve, at: int, reach: int) -> bool:
    turn = _turn(curve, at, reach)
    if abs(turn.imag) < np.tan(0.6 * LEAST_TURN) * turn.real:
        return False
    # These grow as the cosine does, without a root.
    own = turn.real * abs(turn.real) / _square(turn)
    for k in (1, -1, 2, -2):
        other = _turn(curve, at + k, reach)
        # One side is strict, so that of two equal points one is the corner.
        straighter = other.real * abs(other.real) - own * _square(other)
        if not straighter > (1e-9 if k > 0 else -1e-9):
            return False
    return True


@step
def _arm(curve: Curve, start: int, side: int, length: int) -> tuple[complex, complex, float]:
    """By least squares: an arm's middle, its span from end to end along the curve, and how far it bows."""
    middle = span = bow = 0j
    spread = (length + 2) / (3 * length)  # The mean of the squares of the places, which run from -1 to 1.
    norm = 0.0
    for k in range(length + 1):
        point, place = curve[np.uintp(start + side * k)], 2 * k / length - 1
        middle, span, bow = middle + point, span + point * place, bow + point * (place**2 - spread)
        norm += (place**2 - spread) ** 2
    span *= 2 * side / ((length + 1) * spread)
    return (
        middle * (1 / (length + 1)),
        span,
        abs((bow * span.conjugate()).imag) / (norm * np.sqrt(_square(span))),
    )


@step
def _crossing(before: complex, coming: complex, after: complex, going: complex) -> complex:
    return before + coming * ((going * (after - before).conjugate()).imag / (going * coming.conjugate()).imag)


@step
def _rounding(curve: Curve, at: int, reach: int, arm: int, room: int, blur: float) -> int:
    """How many points on each side blur has rounded, or 0 if this is no corner."""
    turn = (curve[at + reach + arm] - curve[at + reach]) * (
        curve[at - reach] - curve[at - reach - arm]
    ).conjugate()
    if abs(turn.imag) < np.tan(LEAST_TURN) * turn.real:
        return 0
    angle = np.arctan2(abs(turn.imag), turn.real)
    sharpness = min(max(np.tan(angle / 2) / 1.5, 1), 2.5)
    is_doubtful = angle < (PLAIN_TURN if blur < NO_BLUR else BLUNT_TURN)
    bluntness = PLAIN_TURN / angle * (max(LEAST_BLUNT_ARM / arm, 1) if is_doubtful else 1)
    skip, arm = round(reach * np.sqrt(sharpness)), round(arm * max(bluntness, sharpness))
    # Longer arms show through noise and stairs, and a thin tip is rounded further.
    for skips, arms in ((1.0, 1.0), (1.0, 3.0), (1.0, 7.0), (1.0, 0.5), (1.5, 0.7), (2.2, 1.0)):
        rounded, straight = (
            round(skips * skip),
            max(round(arms * arm), min(arm, LEAST_SHORT_ARM)),
        )
        is_tried = (
            rounded + straight <= room
            and (skips == 1 or sharpness > 1)
            and (arms < 7 or bluntness < 1)
            and (arms >= 1 or (blur > NO_BLUR and (not is_doubtful or arm > 3 * LEAST_BLUNT_ARM)))
        )
        if is_tried and _is_corner(
            curve, at, rounded, straight, max(blur, PIXEL_BLUR if blur > NO_BLUR or bluntness > 1 else 1.0)
        ):
            return rounded
    return 0


@step
def _is_corner(curve: Curve, at: int, skip: int, arm: int, blur: float) -> bool:
    before, coming, sag_before = _arm(curve, at - skip, -1, arm)
    after, going, sag_after = _arm(curve, at + skip, 1, arm)
    length_before, length_after = np.sqrt(_square(coming)), np.sqrt(_square(going))
    coming, going = coming * (1 / length_before), going * (1 / length_after)
    turn, corner = going * coming.conjugate(), _crossing(before, coming, after, going)
    bend = 4 * (sag_before / length_before + sag_after / length_after)
    if not (np.cos(GREATEST_TURN) < turn.real < np.cos(LEAST_TURN)):
        return False
    if not bend < MOST_BEND_IN_ARMS * np.arccos(max(turn.real, 0)):
        return False
    for middle, heading, side in ((before, coming, -1), (after, going, 1)):
        if not side * ((curve[at + side * skip] - corner) * heading.conjugate()).real > 0:
            return False
        for k in range(skip * 2 // 3, skip + arm):
            if abs(((curve[at + side * k] - middle) * heading.conjugate()).imag) > STAIRS + blur / 10:
                return False
    cut = ((corner - curve[at]) * (coming - going).conjugate()).real / np.sqrt(_square(coming - going))
    tangent = abs(turn.imag) / (1 + turn.real)  # Of half the turn.
    deepest = min(DEEPEST_CUT * tangent, DEEPEST_CUT + TIP_GROWTH * (tangent - 1), DEEPEST_TIP)
    return abs(cut) < max(blur * deepest + PIXEL_BLUR * min(max(tangent - 1, 0), 1), FURTHEST_TIP)


@step
def _side(
    curve: Curve, at: int, side: int, skip: int, next_skip: int, arm: int, room: int
) -> tuple[complex, complex, int]:
    """The line of as much of a side as is straight, and the number of points that it is to replace.

    Where there is `room` before the next corner, the fit keeps twice the rounding's reach from both.
    """
    share = min(max(2 * room / (3 * (skip + next_skip)), 1), 2)
    far = round(share * skip)
    length = min(room - far - round(share * next_skip), MOST_ARMS * arm)
    while length >= max(arm // 2, 4):
        middle, span, sag = _arm(curve, at + side * far, side, length)
        # The line must also suit the points that it replaces.
        aside = abs(((curve[at + side * skip] - middle) * span.conjugate()).imag) / np.sqrt(_square(span))
        if sag < MOST_SAG and aside < MOST_SAG * (2 + skip / 8):
            return middle, span, far
        length //= 2
    middle, span, _ = _arm(curve, at + side * skip, side, arm)
    return middle, span, max(min(skip, room * skip // (skip + next_skip)), 1)
