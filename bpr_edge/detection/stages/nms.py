"""Non-maximum suppression: of the pixels across an edge, keep the one where it is highest."""

from typing import Any

from numpy.typing import NDArray

from bpr_edge.kernels.compiling import borrowing_step
from bpr_edge.kernels.simd import Mask, Simd, absolute, is_whole, larger, load, share_of, smaller, where

# Float heights this near each other are equal. It is far above rounding, and far below real differences.
_TIE = 1e-4
# Near 45° both a row and a column may pass, or the change from one to the other would leave a gap.
_OVERLAP = 0.2


@borrowing_step
def is_maximum(memory: NDArray[Any], above: int, at: int, below: int, dx: int, dy: int) -> Mask:
    """Whether each pixel is the highest along its row or its column, whichever crosses the edge.

    The heights of three rows lie in the memory, and `dx` and `dy` further on a vector to the brighter side.
    A missing height hides its neighbours.
    """
    across, down = absolute(load(memory, at + dx)), absolute(load(memory, at + dy))
    in_row, in_column = _beats(memory, at - 1, at, at + 1, dx), _beats(memory, above, at, below, dy)
    return (in_row & (across > down - share_of(down, _OVERLAP))) | (
        in_column & (down > across - share_of(across, _OVERLAP))
    )


@borrowing_step
def _beats(memory: NDArray[Any], before: int, at: int, after: int, slopes: int) -> Mask:
    """A sharp step lies exactly between two pixels. The darker wins the tie, however the image is turned."""
    own, slope = load(memory, at), load(memory, at + slopes)
    # A neighbour that slopes the other way is on another edge, as in fine stripes.
    is_darker_before = smaller(slope, load(memory, before + slopes)) > 0
    is_darker_after = larger(slope, load(memory, after + slopes)) < 0
    return (own >= _rival(memory, before, is_darker_before)) & (own >= _rival(memory, after, is_darker_after))


@borrowing_step
def _rival(memory: NDArray[Any], at: int, wins_ties: Mask) -> Simd:
    height = load(memory, at)
    if is_whole(memory):
        return height + where(wins_ties, 1, 0)
    return height * where(wins_ties, 1 + _TIE, 1 - _TIE)
