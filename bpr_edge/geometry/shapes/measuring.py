"""The measurements of shapes, as a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpr_edge.geometry.contours.path import Curves
from bpr_edge.geometry.fits import CIRCLE, LEAST_POINTS, fit_robustly
from bpr_edge.kernels.compiling import kernel, step
from bpr_edge.options import GeometryOptions

from .shape import Shape, loops_of

Places = NDArray[np.complex128]  # Column + row·j.

# A loop is round if its points lie this near to a circle, as an RMS: a share of the radius, or pixels.
ROUND_SHARE, ROUND_PIXELS = 0.015, 0.1
# And if so many of them lie within three times that.
MOST_POINTS = 0.75
_LENGTHS = ("perimeter", "diameter", "out_of_round", "feret_max", "feret_min", "offset")


def shape_table(
    shapes: Sequence[Shape], pixel_size: float | tuple[float, float] | None = None
) -> dict[str, NDArray[Any]]:
    """Measure shapes: a dict of columns, with a row for each outline and then one for each of its holes.

    Parameters
    ----------
    shapes
        Any of those that `Detector.shapes` gave.
    pixel_size
        A pixel's side in millimetres, or its width and height. It adds columns in millimetres.

    Examples
    --------
    >>> from bpr_edge import Detector
    >>> rows, columns = np.indices((64, 64))
    >>> ring = np.clip(abs(np.hypot(rows - 32, columns - 32) - 20) - 4.5, 0, 1)
    >>> table = shape_table(Detector().shapes(ring), pixel_size=0.1)
    >>> table["hole"].tolist(), table["diameter_mm"].round(2).tolist()
    ([0, 1], [5.0, 3.0])
    """
    curves, owners = loops_of(shapes)
    is_outline = owners == np.arange(len(owners))
    table = {"shape": is_outline.cumsum(), "hole": np.arange(len(owners)) - owners}
    found = _measures(curves, owners, 1.0, 1.0)
    table |= {"row": found["y"], "column": found["x"], "area_px": found["area"]}
    table |= {f"{name}_px": found[name] for name in _LENGTHS}
    table["roundness"] = np.minimum(4 * np.pi * curves.areas() / found["perimeter"] ** 2, 1)
    table["is_round"] = found["is_round"].astype(int)
    table["is_cut"] = (np.minimum.reduceat(curves.strength, curves.starts[:-1]) == 0).astype(int)
    if pixel_size is not None:
        across, down = (
            GeometryOptions.checked(pixel_size=side).pixel_size for side in np.broadcast_to(pixel_size, 2)
        )
        assert across and down
        if across != down:
            found = _measures(curves, owners, 1.0, down / across)
        table |= {"x_mm": (found["x"] + 0.5) * across, "y_mm": found["y"] * across + down / 2}
        table |= {"area_mm2": found["area"] * across**2} | {
            f"{name}_mm": found[name] * across for name in _LENGTHS
        }
    return table


def _measures(
    curves: Curves, owners: NDArray[np.intp], across: float, down: float
) -> dict[str, NDArray[Any]]:
    areas, is_hole = curves.areas() * across * down, owners != np.arange(len(owners))
    centres, sizes = _each_loop(curves.places(across, down), curves.strength > 0, curves.starts)
    diameters, out_of_round, feret_max, feret_min = sizes.T
    is_round = ~np.isnan(diameters)
    return {
        "x": centres.real,
        "y": centres.imag,
        "area": areas - np.bincount(owners, areas * is_hole, len(owners)),
        "perimeter": curves.lengths((down, across)),
        "diameter": np.where(is_round, diameters, 2 * np.sqrt(areas / np.pi)),
        "out_of_round": out_of_round,
        "feret_max": feret_max,
        "feret_min": feret_min,
        "offset": np.where(is_hole, abs(centres - centres[owners]), np.nan),
        "is_round": is_round,
    }


@kernel
def _each_loop(
    places: Places, seen: NDArray[np.bool_], starts: NDArray[np.intp]
) -> tuple[Places, NDArray[np.float64]]:
    """A round loop has its circle's centre, diameter and range of radii. Any other has its centroid."""
    centres, sizes = np.empty(len(starts) - 1, np.complex128), np.full((len(starts) - 1, 4), np.nan)
    for loop in range(len(centres)):
        own = places[starts[loop] : starts[loop + 1]]
        twice_area, moment = 0.0, 0j
        for at in range(len(own)):
            one, other = own[at - 1] - own[0], own[at] - own[0]
            twice_area += _cross(one, other)
            moment += (one + other) * _cross(one, other)
        centres[loop] = own[0] + moment * (1 / (3 * twice_area))
        sizes[loop, 2], sizes[loop, 3] = _ferets(own)
        rim = own[seen[starts[loop] : starts[loop + 1]]]
        if len(rim) >= LEAST_POINTS:
            centre, _, radius, _, residual = fit_robustly(rim, CIRCLE)
            apart, allowed = np.abs(rim - centre) - radius, max(ROUND_SHARE * radius, ROUND_PIXELS)
            is_near = residual < allowed and (np.abs(apart) < 3 * allowed).sum() >= MOST_POINTS * len(rim)
            # A nearly straight side of something that the border cuts fits a huge circle, too.
            if is_near and radius < sizes[loop, 2]:
                centres[loop], sizes[loop, 0], sizes[loop, 1] = centre, 2 * radius, apart.max() - apart.min()
    return centres, sizes


@step
def _cross(one: complex, other: complex) -> float:
    return one.real * other.imag - one.imag * other.real


@step
def _ferets(places: Places) -> tuple[float, float]:
    """The greatest and the least width, by rotating calipers on the convex hull (Andrew's monotone chain)."""
    # Leaning the order a little settles ties along a column.
    ordered, hull, count = (
        places[np.argsort(places.real + 1e-9 * places.imag)],
        np.empty(2 * len(places), np.complex128),
        0,
    )
    for way in (1, -1):
        least = count + 2
        for place in ordered[::way]:
            while (
                count >= least and _cross(hull[count - 1] - hull[count - 2], place - hull[count - 1]) <= 1e-9
            ):
                count -= 1
            hull[count] = place
            count += 1
        count -= 1
    widest, narrowest, far = 0.0, np.inf, 1
    for at in range(count):
        side = hull[at + 1] - hull[at]
        widest = max(widest, abs(hull[far % count] - hull[at]))
        while far <= at or _cross(side, hull[(far + 1) % count] - hull[far % count]) > 0:
            far += 1
            widest = max(widest, abs(hull[far % count] - hull[at]))
        narrowest = min(narrowest, _cross(side, hull[far % count] - hull[at]) / abs(side))
    return widest, narrowest
