"""Maps and truth, read from files or taken from arrays."""

import io
import tokenize
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bpr_edge.files.page import Page
from bpr_edge.files.reading import bands_left_out, open_image, read_only_page
from bpr_edge.options import TruthOptions

from .bsds import MAT_SIGNATURE, read_mat
from .levels import truth_levels
from .pairing import Item
from .truth import Truth

NPY_SIGNATURE = b"\x93NUMPY"
# A drawing has a ground: at least this share of it lies within a tenth of the background's level.
MIN_GROUND_SHARE = 0.4
# Truth whose marks are wider than the widest pen stroke, on average, is filled shapes and not their edges.
MAX_STROKE_WIDTH = 16


def read_pixels(item: Item) -> NDArray:
    """The pixels of an image file, a ``.npy`` file or an array."""
    page = read_page(item)
    if left_out := bands_left_out(page, item.origin):
        warnings.warn(f"{left_out}; save the wanted band as a file of its own", stacklevel=2)
    return page.pixels


def read_page(item: Item, channels: Sequence[int] | None = None) -> Page:
    """The same with any further bands, or with only the `channels`."""
    source = item.source
    with item.blamed():
        if isinstance(source, Truth) or (isinstance(source, Path | bytes) and _begins(source, MAT_SIGNATURE)):
            raise ValueError("this is truth, where an image was expected; give the truth second")
        if isinstance(source, Path | bytes):
            if not _begins(source, NPY_SIGNATURE):
                return read_only_page(source, name=item.origin, channels=channels)
            source = _read_npy(source)
        page = source if isinstance(source, Page) else Page(source)
        page = page.only(channels) if channels else page
        return replace(page, rows=page.pixels)


def file_size(item: Item) -> tuple[int, int, int]:
    """The height and width in a file's header, and the memory that decoding adds for any further bands.

    Zeros for arrays, and for ``.mat`` with its own limit.
    """
    source = item.source
    if not isinstance(source, Path | bytes) or not is_drawing(item):
        return 0, 0, 0
    with item.blamed():
        if _begins(source, NPY_SIGNATURE):
            height, width, *_ = *_read_npy(source).shape, 1, 1
            return height, width, 0
        with open_image(source, name=item.origin) as file:
            height, width = file.sizes[0]
            return height, width, file.memory_needed(0, 0)


def read_truth(item: Item, options: TruthOptions) -> Truth:
    """The edges in a BSDS ``.mat`` file, or in a drawing of light edges on dark or of dark on light."""
    with item.blamed():
        if (truth := _prepared(item)) is None:
            truth = _traced(read_pixels(item), options)
        return truth if options.radius is None else replace(truth, radius=options.radius)


def read_labels(item: Item) -> NDArray[np.integer]:
    """A label image: each level, or each colour, is one region."""
    pixels = read_pixels(item)
    with item.blamed():
        if pixels.ndim == 3 and pixels.shape[2] == 3 and pixels.dtype in (np.uint8, np.uint16):
            return pixels @ np.array([1 << 32, 1 << 16, 1])
        if pixels.ndim != 2 or not pixels.size or pixels.dtype.kind not in "biuf" or np.any(pixels % 1):
            raise ValueError("a label image holds one whole number for each pixel")
        return pixels.astype(np.int64)


def read_true_regions(item: Item) -> Truth:
    """The regions in a BSDS ``.mat`` file or a label image."""
    with item.blamed():
        truth = _prepared(item) or Truth.of([], regions=[read_labels(item)])
        if not truth.regions:
            raise ValueError("it holds boundaries but no regions (Segmentation)")
        return truth


def is_drawing(item: Item) -> bool:
    """Whether truth comes as pixels, and not as a ``.mat`` file or a `Truth`."""
    if isinstance(item.source, Path | bytes):
        return not (_begins(item.source, MAT_SIGNATURE) or item.origin.lower().endswith(".mat"))
    return not isinstance(item.source, Truth)


def _prepared(item: Item) -> Truth | None:
    if isinstance(item.source, Path | bytes) and not is_drawing(item):
        return read_mat(item.source)
    return item.source if isinstance(item.source, Truth) else None


def _traced(pixels: NDArray, options: TruthOptions) -> Truth:
    strength = truth_levels(pixels, options.truth_polarity).strength
    if np.mean(strength < 0.1) < MIN_GROUND_SHARE:
        raise ValueError("this is not a drawing of edges on a plain ground; give the truth second")
    drawn = strength >= 0.5
    truth = Truth.of([drawn])
    if np.count_nonzero(drawn) > MAX_STROKE_WIDTH * len(truth.outlines[0]):
        raise ValueError("this shows filled shapes, not edges; draw their outlines, or score it as regions")
    return truth


def _begins(source: Path | bytes, signature: bytes) -> bool:
    if isinstance(source, bytes):
        return source.startswith(signature)
    with source.open("rb") as file:
        return file.read(len(signature)) == signature


def _read_npy(source: Path | bytes) -> NDArray:
    try:
        if isinstance(source, bytes):
            return np.load(io.BytesIO(source), allow_pickle=False)
        return np.asarray(np.load(source, mmap_mode="c", allow_pickle=False))  # Read only when it is used.
    except (
        ValueError,
        EOFError,
        MemoryError,
        OverflowError,
        SyntaxError,
        TypeError,
        tokenize.TokenError,
    ) as error:
        raise ValueError(
            "the .npy file is damaged or holds Python objects; save it again as numbers"
        ) from error
