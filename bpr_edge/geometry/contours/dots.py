"""The dots among centre lines. Each becomes a tiny loop, which a pen can draw."""

import numpy as np
from numpy.typing import NDArray

from .path import Curves
from .placing import strength_of

CORNERS, DOT_LENGTH = 8, 5.5  # Just long enough to outlast the default `min_length`.
_NORMALS = np.exp(2j * np.pi * np.arange(CORNERS) / CORNERS).view(np.float64).reshape(-1, 2)
_RADIUS = DOT_LENGTH / (2 * CORNERS * np.sin(np.pi / CORNERS))
_ROWS, _COLUMNS = np.mgrid[-1:2, -1:2].reshape(2, -1, 1)


def take_dots(edges: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Erase the pixels that have no neighbour, and give their rows and columns."""
    framed = np.pad(edges, 1)
    pixels, width = np.flatnonzero(framed), framed.shape[1]
    alone = pixels[framed.ravel()[pixels + _ROWS * width + _COLUMNS].sum(axis=0) == 1]
    dots = np.stack(np.divmod(alone, width), axis=1) - 1
    edges[dots[:, 0], dots[:, 1]] = False
    return dots


def dot_loops(dots: NDArray[np.intp], ridges: NDArray[np.uint8]) -> Curves:
    points = np.clip(dots[:, None] + _RADIUS * _NORMALS, 0, np.subtract(ridges.shape, 1)).reshape(-1, 2)
    normals, strength = np.tile(_NORMALS.astype(np.float32), (len(dots), 1)), strength_of(ridges, dots)
    starts = np.arange(len(dots) + 1) * CORNERS
    return Curves(points, normals, strength.repeat(CORNERS), starts, np.ones(len(dots), bool))
