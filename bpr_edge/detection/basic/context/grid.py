"""The grid of cells. It is laid from the middle, so neither turning an image nor framing it moves a cell."""

from bpr_edge.kernels.compiling import shared_step

CELL = 16
# Empty cells after each row of the grid, so that rows can be blurred as one run.
GUTTER = 4


@shared_step
def cell_count(length: int) -> int:
    """Along a side. It is even, and on a side shorter than a cell two reach into the mirror images."""
    return 2 * ((length - length // 2 + CELL - 1) // CELL)


@shared_step
def cell_start(cell: int, length: int) -> int:
    """The first pixel that a cell measures. The outermost move inwards, and overlap their neighbours."""
    beyond = cell - cell_count(length) // 2
    start = (length // 2 if beyond >= 0 else length - length // 2) + beyond * CELL
    return min(max(start, min(length - CELL, 0)), max(length - CELL, 0))


@shared_step
def cell_at(pixel: int, length: int) -> int:
    """The cell that speaks for a pixel."""
    return ((pixel - length // 2 - ((pixel < length // 2) & length)) >> 4) + cell_count(length) // 2
