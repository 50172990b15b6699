"""The picture of what was measured: each outline and hole, with its number in the table and its size."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from bpr_edge.files.drawing import OVERLAY_COLOUR, as_rgb
from bpr_edge.files.page import Pixels
from bpr_edge.files.viewing.display import for_display
from bpr_edge.geometry.contours.path import Curves

HOLE_COLOUR = (0, 110, 255)
FONT, FRACTION_BITS = cv2.FONT_HERSHEY_SIMPLEX, 4
USUAL_SIDE, USUAL_TEXT = 900, 0.45  # Lines and letters grow with a larger image than this.


def labelled(pixels: Pixels, loops: Curves, table: Mapping[str, NDArray[Any]]) -> Pixels:
    image = as_rgb(for_display(pixels))
    height, width = image.shape[:2]
    zoom = max(np.sqrt(height * width) / USUAL_SIDE, 1)
    pen, unit = round(zoom), "mm" if "diameter_mm" in table else "px"
    rings = list(loops.each(np.rint(loops.points[:, ::-1] * 2**FRACTION_BITS).astype(np.int32)))
    colours = [HOLE_COLOUR if hole else OVERLAY_COLOUR for hole in table["hole"]]
    for ring, colour in zip(rings, colours, strict=True):
        cv2.polylines(image, [ring], True, colour, pen, cv2.LINE_AA, FRACTION_BITS)
    for row in reversed(range(len(rings))):  # The largest come last, on top.
        hole = table["hole"][row]
        text = f"{table['shape'][row]}" + (f".{hole}" if hole else "")
        size = (
            f"d {table[f'diameter_{unit}'][row]:.5g}"
            if table["is_round"][row]
            else (f"{table[f'feret_max_{unit}'][row]:.4g} x {table[f'feret_min_{unit}'][row]:.4g}")
        )
        (across, up), _ = cv2.getTextSize(in_full := f"{text}: {size} {unit}", FONT, USUAL_TEXT * zoom, pen)
        if across < 2.5 * table["feret_max_px"][row]:  # A crowd of specks has room for numbers alone.
            text = in_full
        (across, up), _ = cv2.getTextSize(text, FONT, USUAL_TEXT * zoom, pen)
        # An outline's label stands on its top, and a large hole's hangs from its top.
        x, y = rings[row][rings[row][:, 1].argmin()] >> FRACTION_BITS
        left = int(max(min(x - across // 2, width - across), 0))
        base = int(
            np.clip(
                y + (up + 6 * pen if hole and text == in_full else -6 * pen),
                up + pen,
                max(height - pen, up + pen),
            )
        )
        cv2.rectangle(
            image, (left - pen, base - up - pen), (left + across + pen, base + 3 * pen), (255,) * 3, -1
        )
        cv2.putText(image, text, (left, base), FONT, USUAL_TEXT * zoom, colours[row], pen, cv2.LINE_AA)
    return image
