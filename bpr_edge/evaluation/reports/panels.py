"""The small images of a report, kept encoded so that a large folder fits in memory."""

import io

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .baselines import as_bytes

MAX_SIDE = 1200


def image_panel(image: NDArray) -> bytes:
    """An image as JPEG."""
    return encoded(Image.fromarray(_fitted(as_bytes(image))), "JPEG", quality=85)


def edge_panel(edges: NDArray[np.bool_]) -> bytes:
    """An edge map as PNG, white on black."""
    return encoded(shrunk_edges(edges, MAX_SIDE), "PNG")


def edge_map(edges: NDArray[np.bool_]) -> bytes:
    """An edge map as PNG at its full size, for zooming into. One bit a pixel keeps it small."""
    return encoded(Image.fromarray(edges), "PNG")


def map_panel(png: bytes) -> bytes:
    """An `edge_map` as a panel."""
    return edge_panel(np.asarray(Image.open(io.BytesIO(png))))


def shrunk_edges(edges: NDArray[np.bool_], side: int) -> Image.Image:
    """An edge map no longer than a side. Lines keep the brightness that averaging would take away."""
    if max(edges.shape) <= side:
        return Image.fromarray(edges)
    share = _fitted(edges.astype(np.uint8) * np.uint8(255), side)
    return Image.fromarray(cv2.convertScaleAbs(share, alpha=max(edges.shape) / side))


def encoded(image: Image.Image, kind: str, **settings: int) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **settings)
    return file.getvalue()


def _fitted(pixels: NDArray[np.uint8], side: int = MAX_SIDE) -> NDArray:
    shrink = min(side / max(pixels.shape[:2]), 1)
    size = [max(round(length * shrink), 1) for length in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
