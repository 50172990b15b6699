"""A band of the denoised image as a plain array, for work that jumps about in it."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import SourceImage
from bpr_edge.kernels.compiling import kernel
from bpr_edge.kernels.rings import Memory, first_aligned, row_at

from .smoothing import Band, Denoising, Smoother, plan_smoothing, read_band, smooth_row

Planes = NDArray[np.float32]


def smoothed_planes(image: SourceImage, denoising: Denoising, top: int, bottom: int) -> Planes:
    """Rows `top` to `bottom` as (planes, rows, width): brightness and, in colour, two colour differences."""
    shape = image.height, image.width, image.channels
    plan, layout = plan_smoothing(shape, image.values.has_missing, denoising, 1, 1)
    planes = np.empty((image.channels, bottom - top, image.width), np.float32)
    _fill(np.zeros(layout.size, np.float32), plan, read_band(image, denoising, top, bottom), top, planes)
    return planes


@kernel
def _fill(memory: Memory, plan: Smoother, band: Band, top: int, planes: Planes) -> None:
    memory = memory[first_aligned(memory) :]
    for row in range(top - 2 * plan.reach, top + planes.shape[1]):
        smooth_row(memory, plan, band, row, top)
        for plane in range(plan.planes if row >= top else 0):
            made, kept = memory[row_at(plan.smooth, row, plane) :], planes[plane, row - top]
            for column in range(plan.width):
                kept[column] = made[column]
