"""The images that can be made of a page. Each function is one row of `formats.FORMATS`."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bpr_edge.options import OutputOptions

from .page import Page, Pixels
from .viewing.display import for_display
from .viewing.tones import look_up

if TYPE_CHECKING:
    from bpr_edge.detector import Detector

OVERLAY_COLOUR = (255, 0, 96)  # Rare in photographs, and clear on both white and black.
# Rejected is black and flat is grey. The steps go round the colour wheel as their bright side turns.
PATTERN_COLOURS = (
    (0, 0, 0),
    (255, 48, 48),
    (255, 176, 0),
    (176, 240, 0),
    (0, 208, 64),
    (0, 224, 240),
    (48, 112, 255),
    (152, 72, 255),
    (255, 64, 200),
    (72, 72, 72),
)


class Bits(NamedTuple):
    """A black and white image, eight pixels to a byte. PNG and TIFF store it just so."""

    packed: Pixels
    width: int
    is_print: bool = False  # Black on white, for TIFF and PDF to store as a fax does.

    def levels(self) -> Pixels:
        return np.unpackbits(self.packed, axis=1, count=self.width) * np.uint8(255)


# An array of 8- or 16-bit grey, 8-bit RGB or (for TIFF and .npy) any numbers; bits; or a document's bytes.
Drawing = Pixels | Bits | bytes


def binary(detector: "Detector", page: Page, options: OutputOptions) -> Bits:
    return Bits(detector.detect_rows(page.rows), page.rows.shape[1])


def inverted(detector: "Detector", page: Page, options: OutputOptions) -> Bits:
    edges = binary(detector, page, options)
    np.invert(edges.packed, out=edges.packed)
    return edges


def controlnet(detector: "Detector", page: Page, options: OutputOptions) -> Pixels:
    return as_rgb(binary(detector, page, options).levels())


def ink(detector: "Detector", page: Page, options: OutputOptions) -> Bits:
    packed = detector.ink_rows(page.rows)
    if options.extension != "npy":
        np.invert(packed, out=packed)
    return Bits(packed, page.rows.shape[1], is_print=True)


def softedge(detector: "Detector", page: Page, options: OutputOptions) -> Pixels:
    if options.extension == "npy":
        return detector.soft_edges(page.pixels)
    return as_rgb(detector.response(page.pixels).soft_edges())


def soft(detector: "Detector", page: Page, options: OutputOptions) -> Pixels:
    strength = detector.strength(page.pixels)
    return strength if options.extension == "npy" else _quantised(strength, np.uint8)


def soft16(detector: "Detector", page: Page, options: OutputOptions) -> Pixels:
    return _quantised(detector.strength(page.pixels), np.uint16)


def overlay(detector: "Detector", page: Page, options: OutputOptions) -> Pixels:
    image = as_rgb(for_display(page.pixels))
    image.reshape(-1, 3)[np.flatnonzero(detector.detect(page.pixels))] = OVERLAY_COLOUR
    return image


def patterns(detector: "Detector", page: Page, options: OutputOptions) -> Pixels:
    labels = detector.patterns(page.pixels)
    return labels if options.extension == "npy" else look_up(labels, np.array(PATTERN_COLOURS, np.uint8))


def as_rgb(pixels: Pixels) -> Pixels:
    """A new array with three channels."""
    return pixels.copy() if pixels.ndim == 3 else np.dstack([pixels] * 3)


def _quantised(strength: Pixels, dtype: type[np.uint8 | np.uint16]) -> Pixels:
    """Halves round up, so the upper half of the levels is exactly the binary map."""
    strength *= np.iinfo(dtype).max
    strength += 0.5
    return strength.astype(dtype)
