"""Non-maximum suppression: of the pixels across an edge, keep the one where it is highest."""

from typing import Any

from numpy.typing import NDArray

from bpr_edge.kernels.compiling import step
from bpr_edge.kernels.simd import Mask, Simd, absolute, load, share_of, where

# Float heights this near each other are equal. It is far above rounding, and far below real differences.
_TIE = 1e-4
# Near 45° both a row and a column may pass, or the change from one to the other would leave a gap.
_OVERLAP = 0.2


@step
def is_maximum(heights: NDArray[Any], above: int, at: int, below: int, dx: Simd, dy: Simd) -> Mask:
    """Whether each pixel is the highest along its row or its column, whichever crosses the edge.

    (dx, dy) points to the brighter side. A sharp step lies exactly between two pixels, and the tie goes to
    the darker one, whichever way the image is turned. A missing height hides its neighbours.
    """
    own, across, down = load(heights, at), absolute(dx), absolute(dy)
    winning, losing = own + own * _TIE, own - own * _TIE - int(heights.itemsize == 2)
    in_row = _beats(load(heights, at - 1), load(heights, at + 1), dx > 0, winning, losing)
    in_column = _beats(load(heights, above), load(heights, below), dy > 0, winning, losing)
    return (in_row & (across > down - share_of(down, _OVERLAP))) | (
        in_column & (down > across - share_of(across, _OVERLAP))
    )


@step
def _beats(before: Simd, after: Simd, is_rising: Mask, winning: Simd, losing: Simd) -> Mask:
    return (where(is_rising, losing, winning) >= before) & (where(is_rising, winning, losing) >= after)
