"""The stages of finding shapes, in order."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.response import EdgeResponse
from bpr_edge.detection.stages.links import set_places
from bpr_edge.detection.stages.planes import Planes, smoothed_planes
from bpr_edge.detection.stages.smoothing import Denoising
from bpr_edge.geometry.contours.path import Curves, Path
from bpr_edge.geometry.contours.placing import place
from bpr_edge.geometry.contours.smoothing import normals_of, smooth

from .faces import find_faces
from .level_lines import mark_band
from .nesting import figure_runs
from .outlines import follow_cracks
from .pieces import cut_at_frame, untangle
from .profiles import ON_FRAME, PLACED, SKIPPED, SLOPE_DOWN, place_cracks
from .shape import Shape

LEAST_AREA = 1.5
# The image is smoothed once its noise exceeds this share of its edges' slope, by a σ of so many times the
# root of the share. Tuned for the area and perimeter of blurred, noisy polygons.
QUIET, SMOOTHING, MOST_SMOOTHING = 0.03, 3.5, 4.0
SAMPLES = 1000


def find_shapes(response: EdgeResponse) -> list[Shape]:
    """The figures that a response's edges enclose, the largest outline first."""
    edges, has_sides = set_places(response.edges()), not response.finds_lines
    if not len(edges):
        return []
    planes, noise = _quiet_planes(response, edges)
    flags = mark_band(planes, edges, response.image.values.has_missing, has_sides)
    faces = find_faces(flags, planes)
    cracks, starts, outlines = follow_cracks(flags, faces.runs, figure_runs(faces, has_sides, noise))
    points, facts, kinds = place_cracks(planes, flags, cracks)
    if not has_sides:
        # Each pixel along the stroke moves to its middle, once.
        inner = kinds != ON_FRAME
        points[inner] = place(response, cracks[inner, :2].copy())[0]
        kinds[inner] = np.where(
            (cracks != np.roll(cracks, 1, axis=0))[inner, :2].any(axis=1), PLACED, SKIPPED
        )
        facts[:] = 0
    points, taken, starts, pieces, whole, variances = cut_at_frame(points, facts, kinds, cracks, starts)
    _, height, width = planes.shape
    smooth(points, pieces, whole, np.sqrt(variances), (-0.5, height - 0.5, width - 0.5), shrunk=True)

    kept = np.flatnonzero(np.diff(starts))
    starts, closed = np.append(starts[kept], len(points)), np.ones(len(kept), bool)
    untangle(points.ravel().view(np.complex128), starts)
    normals = normals_of(points, starts, closed, facts[:, SLOPE_DOWN:].take(taken, axis=0))
    curves = Curves(points, normals, (kinds[taken] != ON_FRAME).astype(np.float32), starts, closed)
    areas = curves.areas()
    largest_first = np.argsort(-areas, kind="stable")[: np.count_nonzero(areas >= LEAST_AREA)]
    loops = list(zip(largest_first.tolist(), kept[largest_first].tolist(), strict=True))
    shapes = {loop: Shape(Path(curves, number), []) for number, loop in loops if outlines[loop] == loop}
    for number, loop in loops:
        if loop not in shapes and outlines[loop] in shapes:
            shapes[outlines[loop]].holes.append(Path(curves, number))
    return list(shapes.values())


def _quiet_planes(response: EdgeResponse, edges: NDArray[np.intp]) -> tuple[Planes, float]:
    """The image, smoothed no more than its noise calls for so that detail stays sharp; and the noise."""
    image, rank = response.image, response.impulse_rank
    planes = smoothed_planes(image, Denoising(impulse_rank=rank), 0, image.height)
    pixels = image.height * image.width
    noise = _usual_step(planes, np.arange(0, pixels, pixels // SAMPLES | 1), [1])
    slope = _usual_step(planes, edges[:: len(edges) // SAMPLES + 1], [-1, 1, -image.width, image.width])
    if not noise > QUIET * slope > 0:
        return planes, noise if noise > 0 else 0.0
    del planes
    sigma = min(SMOOTHING * (noise / slope) ** 0.5, MOST_SMOOTHING)
    return smoothed_planes(image, Denoising(round(sigma, 1), impulse_rank=rank), 0, image.height), noise / 2


def _usual_step(planes: Planes, places: NDArray[np.intp], offsets: list[int]) -> float:
    """The median, over some flat places, of the greatest step to a neighbour."""
    around = planes.reshape(len(planes), -1).take(
        places + np.array([0, *offsets])[:, None], axis=1, mode="clip"
    )
    greatest = np.sort(abs(around[:, 1:] - around[:, :1]).max(axis=(0, 1)))
    return float(greatest[np.count_nonzero(greatest >= 0) // 2])  # Missing data sorts last.
