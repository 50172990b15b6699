"""Measuring an image, and choosing from that alone how to denoise it."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.stages.bridges import LONG_BRIDGES, NO_BRIDGES
from bpr_edge.detection.stages.planes import padded_planes, raw_planes
from bpr_edge.detection.stages.smoothing import Denoising
from bpr_edge.kernels.bands import cut, share
from bpr_edge.kernels.compiling import kernel, shared_step, step
from bpr_edge.kernels.layers import BATCH, Floats, batch_memory, blended, run_layers

from .context.cell_statistics import Cells, cell_margin, empty_cells, measure_cells
from .context.grid import CELL, cell_count, cell_start
from .context.image_statistics import CONTRAST, LEVEL, RATIOS, image_statistics
from .context.surroundings import WIDEST_LAYER, Context, cell_contexts

# A band's planes then stay in the processor's second-level cache.
BAND_PIXELS = 2**18
FINEST_AUTOMATIC_SCALE, USUAL_SCALE, COARSEST_AUTOMATIC_SCALE = 0.9, 1.0, 5.0
# A scale between these is not worth leaving the usual one, which is faster.
_WORTH_FINER, _WORTH_COARSER = 0.95, 1.45
_MOST_MIRRORED = 1e8  # Pixels. It allows a side of 1.6 million, or of 240,000 at the coarsest scale.
_CONTEXT_CELLS = 2**15


class Calibration(NamedTuple):
    """An image's cells and statistics, as they are after its denoising."""

    image: SourceImage
    denoising: Denoising
    cells: Cells
    statistics: Floats
    weights: Floats  # Of each cell in the statistics.
    bridge_reach: int = NO_BRIDGES

    def context(self, network: Floats, threads: int) -> Context:
        rows, columns = cell_count(self.image.height), cell_count(self.image.width)
        threads = _worth_waking(self.image, threads)

        def strip(piece: tuple[int, int]) -> Context:
            return cell_contexts(
                self.cells, self.weights, self.statistics, network, rows, columns, *piece, None
            )

        strips = share(strip, cut(rows, max(_CONTEXT_CELLS // columns, 32), threads), threads)
        return np.concatenate(strips) if len(strips) > 1 else strips[0]


def calibrate(image: SourceImage, scale: float | None, network: Floats, threads: int) -> Calibration:
    """Measure the image, and again after each kind of denoising that it turns out to need."""
    _check_proportions(image, scale or COARSEST_AUTOMATIC_SCALE)
    threads = _worth_waking(image, threads)
    found = measure(image, denoising_at(USUAL_SCALE), threads)
    if image.is_bytes and is_mask(found.statistics):
        image = image.spread()
        found = measure(image, denoising_at(USUAL_SCALE), threads)
    sigma, rank, reach = choose(found.statistics, network)
    if rank:
        found = measure(image, denoising_at(USUAL_SCALE, rank), threads)
        sigma, _, reach = choose(found.statistics, network)
    sigma = scale or sigma
    if sigma != USUAL_SCALE:
        found = measure(image, denoising_at(sigma, rank), threads)
    return found._replace(bridge_reach=reach)


@shared_step
def is_mask(statistics: Floats) -> bool:
    """Whether bytes span only a few levels. The statistics of tone are too coarse for those."""
    return bool(statistics[LEVEL] == 0 and statistics[CONTRAST] > 0.5)


def denoising_at(scale: float, impulse_rank: int = 0) -> Denoising:
    return Denoising(scale, max(round(0.7 * scale), 1), impulse_rank)


def measure(image: SourceImage, denoising: Denoising, threads: int) -> Calibration:
    height, width, spacing = image.height, image.width, denoising.spacing
    cells, margin = empty_cells(height, width), cell_margin(width, spacing)

    def measure_band(cell_rows: tuple[int, int]) -> None:
        first, stop = cell_rows
        planes = _planes(
            image, denoising, cell_start(first, height), cell_start(stop - 1, height) + CELL, margin
        )
        measure_cells(planes, height, width, spacing, first, stop, cells)

    rows = max(BAND_PIXELS // width, 8 * denoising.radius, 2 * CELL)
    share(measure_band, cut(cell_count(height), rows // CELL, threads), threads)
    return Calibration(
        image, denoising, cells, *image_statistics(cells, height, width, image.values.level, denoising.sigma)
    )


@kernel
def choose(statistics: Floats, network: Floats) -> tuple[float, int, int]:
    """The scale, the rank at which to remove impulse noise, and how far to bridge gaps."""
    outputs = _read_statistics(statistics, network)
    scale, rank = 2.0 ** outputs[0], outputs[1]
    if scale > _WORTH_COARSER:
        scale = round(10 * min(scale, COARSEST_AUTOMATIC_SCALE)) / 10
    else:
        scale = FINEST_AUTOMATIC_SCALE if scale < _WORTH_FINER else USUAL_SCALE
    reach = round(min(max(outputs[2], NO_BRIDGES), LONG_BRIDGES))
    return scale, round(min(max(rank, 2.0), 4.0)) if rank > 1 else 0, reach


@kernel
def specialise(statistics: Floats, router: Floats, context: Floats, metric: Floats) -> tuple[Floats, Floats]:
    """The context network and the metric for one image. Blended once, experts cost nothing a pixel."""
    shares = _read_statistics(statistics, router)
    for expert in range(len(shares)):
        shares[expert] = math.tanh(shares[expert])
    return blended(context, shares), blended(metric, shares)


@step
def _read_statistics(statistics: Floats, network: Floats) -> Floats:
    """The three outputs of a network that sees a whole image."""
    memory, outputs = batch_memory(WIDEST_LAYER), np.empty(3, np.float32)
    for at in range(RATIOS * BATCH):
        memory[at] = statistics[at // BATCH]
    out = run_layers(memory, network, int(np.intp(0)))
    for index in range(len(outputs)):
        outputs[index] = memory[out + index * BATCH]
    return outputs


def _worth_waking(image: SourceImage, threads: int) -> int:
    """These passes are short beside the scan."""
    return min(threads, image.height * image.width // (2 * BAND_PIXELS) + 1)


def _planes(image: SourceImage, denoising: Denoising, top: int, bottom: int, margin: int) -> NDArray[Any]:
    """Cells are always one pixel's worth of smoothing sharper than the scan, as at the usual scale."""
    sharper = denoising._replace(sigma=math.sqrt(max(denoising.sigma**2 - 1, 0)))
    if image.is_bytes and not (sharper.sigma or sharper.impulse_rank):
        return raw_planes(image, top, bottom, margin, np.int16)
    planes = padded_planes(image, sharper, top, bottom, margin)
    if image.values.has_missing and not sharper.sigma:  # Or scattered holes would leave no window whole.
        filled = padded_planes(image, denoising._replace(sigma=USUAL_SCALE), top, bottom, margin)
        np.copyto(planes, filled[..., : planes.shape[2]], where=np.isnan(planes))
    return planes


def _check_proportions(image: SourceImage, sigma: float) -> None:
    """A thin strip costs as much as the mirror images that its windows reach into."""
    longest = int(_MOST_MIRRORED / (2 * CELL + 6 * sigma))
    if max(image.height, image.width) > longest:
        raise ValueError(
            f"the image is {image.width:,} × {image.height:,}, and at this scale a side may have "
            f"{longest:,} pixels; cut it into pieces"
        )
