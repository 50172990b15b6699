"""Compiles the stages that follow the scan, which are about half of a first run. A second process runs it."""

import numpy as np

from bpr_edge.detection.basic.chains import chain_cover, drawing, linking, seams
from bpr_edge.detection.basic.weights import basic_weights
from bpr_edge.detection.basic.window_scan import Band
from bpr_edge.detection.stages.gap_closing import close_gaps
from bpr_edge.kernels.bitmap import empty_bitmap, to_packed
from bpr_edge.kernels.simd import MOST_LANES


def main() -> None:
    # A band of one row, with no ridge.
    band, bitmap, weights = Band(1, 1, 0, 1, 1), empty_bitmap(1, 1), basic_weights()
    row_starts, spots, stride = np.zeros(4, np.intp), np.empty(MOST_LANES, np.uint32), 64
    unused = np.empty(0, np.int16)
    labels, sums = linking.link(row_starts, spots, unused, unused, band, stride, unused)
    odds = chain_cover.judge(sums, 1.0, 0.0, weights.limits, weights.metric[0], *weights.voters, None)
    values = drawing.ridge_values(odds, 0.0)
    drawing.draw_chains(spots, labels, values, band, stride, bitmap)
    to_packed(close_gaps(bitmap, 1), 1)
    parts = seams.Parts(*seams.open_parts(row_starts, spots, labels, sums))
    seams.join_parts([parts, parts])
    drawing.draw_parts(parts.pixels, values, band, stride, bitmap)


if __name__ == "__main__":
    main()
