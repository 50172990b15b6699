"""Regions as a label image, a coloured preview and a table."""

from typing import TYPE_CHECKING

import numpy as np

from bpr_edge.files.page import Page, Pixels
from bpr_edge.geometry.regions.table import region_table
from bpr_edge.options import OutputOptions

from .canvas import Canvas
from .tables import csv_bytes, open_json, rounded, row_objects

if TYPE_CHECKING:
    from bpr_edge.detector import Detector

# Multiples of these, modulo 1, spread evenly through the colour cube, so near numbers get far colours.
COLOUR_STEPS = (0.8191725, 0.6710436, 0.5497005)
DARKEST, LIGHTEST = 50, 245


def labels(detector: "Detector", page: Page, options: OutputOptions) -> Pixels:
    """The format ``labels``: each pixel holds its region's number, from 1."""
    numbers = detector.segment(page.pixels)
    if options.extension == "npy":
        return numbers
    count = int(numbers.max())
    if count <= np.iinfo(np.uint16).max:
        return numbers.astype(np.uint16)
    if options.extension == "png":
        raise ValueError(f"PNG cannot number {count:,} regions; write .tif or .npy")
    return numbers.astype(np.uint32)


def draw(detector: "Detector", page: Page, options: OutputOptions) -> Pixels | bytes:
    """The format ``regions``: an image with a colour for each, or a table with a row for each."""
    numbers = detector.segment(page.pixels)
    if options.extension not in ("csv", "json"):
        shares = np.outer(np.arange(numbers.max() + 1), COLOUR_STEPS) % 1
        return (DARKEST + shares * (LIGHTEST - DARKEST)).astype(np.uint8).take(numbers, axis=0)
    canvas = Canvas.of(numbers.shape, page.pixel_mm, options.pixel_size)
    table = region_table(numbers, page.pixels)
    if canvas.pixel_mm:
        centroids = canvas.from_corner(np.c_[table["row"], table["column"]])
        table["area_mm2"] = rounded(table["area"] * np.prod(canvas.pixel_mm), 2 * canvas.mm_decimals)
        table["x_mm"], table["y_mm"] = rounded(centroids, canvas.mm_decimals).T
    table["row"], table["column"] = rounded(table["row"]), rounded(table["column"])
    if options.extension == "csv":
        return csv_bytes(table)
    return open_json(canvas.header(), "regions", row_objects(table))
