"""The vector that each kind of front end puts to its cover for one pixel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.planes import smoothed_planes
from bpr_edge.detection.scanner import Scanner
from bpr_edge.detection.window import WindowScanner
from bpr_edge.recognition.patterns import shape_and_contrast

Unit = NDArray[np.floating] | None


def unit_at(scanner: Scanner, row: int, column: int) -> Unit:
    """None where the pixel has no pattern."""
    if isinstance(scanner, WindowScanner):
        return _window(scanner, row, column)
    return (_descriptor if hasattr(scanner, "descriptors_at") else _line)(scanner, row, column)


def _window(scanner: WindowScanner, row: int, column: int) -> Unit:
    denoising, picture = scanner.levels.denoising, scanner.picture
    spacing = denoising.spacing
    top = max(row - spacing, 0)
    planes = smoothed_planes(picture, denoising, top, min(row + spacing + 1, picture.height))
    mirrored = np.pad(planes, ((0, 0), (spacing, spacing), (spacing, spacing)), mode="symmetric")
    return _busiest(mirrored[:, row - top :: spacing, column::spacing][:, :3, :3])


def _descriptor(scanner: Any, row: int, column: int) -> Unit:
    from bpr_edge.detection.learned.vote import unit_vectors

    small, reduction = getattr(scanner, "small", scanner), getattr(scanner, "reduction", 1)
    descriptor = small.description.at(np.array([row // reduction]), np.array([column // reduction]))
    return unit_vectors(descriptor, small.ballot.metric)[:, 0]


def _line(scanner: Any, row: int, column: int) -> Unit:
    windows = scanner.windows_at(row, column)
    return None if windows is None else _busiest(windows)


def _busiest(windows: NDArray[np.float32]) -> Unit:
    shapes, contrasts = shape_and_contrast(np.nan_to_num(windows))
    return shapes[contrasts.argmax()] if contrasts.any() and np.isfinite(windows).all() else None
