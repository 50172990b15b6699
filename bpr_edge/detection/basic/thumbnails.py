"""All the stages in one compiled call, for images so small that Python would take longer than they do."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.gap_closing import bridge_and_slim
from bpr_edge.detection.stages.planes import split_planes, stride_for
from bpr_edge.detection.stages.smoothing import WHOLE_TAPS, blur
from bpr_edge.kernels.bitmap import empty_bitmap, to_array
from bpr_edge.kernels.compiling import kernel, step
from bpr_edge.kernels.layers import Floats

from .calibration import USUAL_SCALE, choose, is_mask, specialise
from .chains.chain_cover import judge
from .chains.drawing import draw_chains, ridge_values
from .chains.linking import link
from .chains.ridges import measure_ridges
from .context.cell_statistics import cell_margin, empty_cells, measure_cells
from .context.grid import cell_count
from .context.image_statistics import POLARITY, image_statistics
from .context.surroundings import cell_contexts
from .window_scan import Band, profile_margin, scan

MOST_PIXELS = 2**15


@kernel
def detect_thumbnail(
    pixels: NDArray[np.uint8],
    channels: int,
    eagerness: float,
    strictness: float,
    bridges: NDArray[np.uint64],
    wheel: Floats,
    choices: Floats,
    router: Floats,
    network: Floats,
    limits: Floats,
    metric: Floats,
    spheres: Floats,
    votes: Floats,
) -> NDArray[np.bool_]:
    """The edges of bytes with no side under a cell. Empty, if they need unusual denoising."""
    height, width, zero, one = len(pixels), pixels.shape[1] // channels, int(np.intp(0)), int(np.intp(1))
    cells, rows = empty_cells(height, width), cell_count(height)
    measure_cells(_planes(pixels, channels, cell_margin(width, one)), height, width, one, zero, rows, cells)
    statistics, weights = image_statistics(cells, height, width, 1.0, USUAL_SCALE)
    scale, impulse_rank, reach = choose(statistics, choices)
    if scale != USUAL_SCALE or impulse_rank or is_mask(statistics):
        return np.empty((0, 0), np.bool_)
    network_here, metric_here = specialise(statistics, router, network, metric)
    context = cell_contexts(
        cells, weights, statistics, network_here, rows, cell_count(width), zero, rows, None
    )
    band = Band(height, width, zero, height, one)
    planes = blur(_planes(pixels, channels, profile_margin(one) + len(WHOLE_TAPS) - 1), WHOLE_TAPS)
    row_starts, spots, places = scan(planes, band, wheel, context, strictness)
    keys, records = measure_ridges(planes, one, places, wheel, statistics)
    labels, sums = link(row_starts, spots, keys, records, band, planes.shape[2], context)
    odds = judge(sums, 1.0, float(statistics[POLARITY]), limits, metric_here, spheres, votes, None)
    bitmap = empty_bitmap(height, width)
    draw_chains(spots, labels, ridge_values(odds, eagerness), band, planes.shape[2], bitmap)
    bridge_and_slim(bitmap, width, bridges, reach)
    return to_array(bitmap, width)


@step
def _planes(pixels: NDArray[np.uint8], channels: int, margin: int) -> NDArray[np.int16]:
    height = len(pixels)
    planes = np.empty(
        (channels, height + 2 * margin, stride_for(pixels.shape[1] // channels + 2 * margin)), np.int16
    )
    split_planes(pixels, np.float32(0), np.float32(1), int(np.intp(0)), height, -margin, margin, planes)
    return planes
