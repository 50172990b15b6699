"""Trimming a skeleton's tips. Thinning a blunt end leaves prongs that run into its two corners."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.links import DEGREE, Grid, follow, links
from bpr_edge.kernels.compiling import kernel

# Along a prong the distance to the ground grows by 0.7 a pixel, and along a pen stroke hardly at all.
PRONG_SLOPE, LEAST_RISE = 0.45, 1.5
LONGEST_PRONG = 24


@kernel
def trim_tips(grid: Grid, width: int, pixels: NDArray[np.intp], room: NDArray[np.float32]) -> None:
    """Erase from each free end for as long as `room`, the distance to the ground, keeps rising steeply."""
    way = np.empty(LONGEST_PRONG, np.intp)
    for end in pixels:
        at, code = end, links(grid, width, end)
        steps, length, prong, best = 0, 0.0, 0, 0.0
        while grid[at] and DEGREE[code] == 1 and steps < LONGEST_PRONG:
            way[steps] = at
            steps += 1
            length += 1 if code & 0b01010101 else np.sqrt(2)
            at, back = follow(code, width, at)
            code = links(grid, width, at) & ~back
            rise = room[at] - room[end]
            if rise >= LEAST_RISE and rise - PRONG_SLOPE * length > best:
                prong, best = steps, rise - PRONG_SLOPE * length
        for at in way[:prong]:
            grid[at] = 0
