"""Compiles the stages that follow the scan, which are about half of a first run. A second process runs it."""

import numpy as np

from bpr_edge.detection.basic.chains import chain_cover, drawing, linking, seams
from bpr_edge.detection.basic.weights import basic_weights
from bpr_edge.detection.basic.window_scan import Band
from bpr_edge.detection.stages.gap_closing import close_gaps
from bpr_edge.detection.stages.hysteresis import draw_ridges
from bpr_edge.kernels.bitmap import empty_bitmap, to_packed


def main() -> None:
    # A band of one row, with no ridge.
    band, bitmap, weights = Band(1, 1, 0, 1, 1), empty_bitmap(1, 1), basic_weights()
    ridges, records = (
        (np.zeros(2, np.intp), np.empty(0, np.uint32), np.empty(0, np.uint16)),
        np.empty(0, np.int16),
    )
    labels, sums = linking.link(*ridges, records, band, records)
    odds = chain_cover.judge(sums, 1.0, 0.0, weights.limits, weights.metric, *weights.voters, None)
    values = drawing.ridge_values(odds, 0.0)
    draw_ridges(*ridges[:2], labels, values, 1, 0, bitmap)
    to_packed(close_gaps(bitmap, 1), 1)
    parts = seams.Parts(*seams.open_parts(*ridges, labels, sums, band))
    seams.join_parts([parts])
    drawing.draw_pixels(parts.pixels, values, bitmap)


if __name__ == "__main__":
    main()
