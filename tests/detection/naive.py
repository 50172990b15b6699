"""The slow, obvious scan, chains and hysteresis, as the oracle for the kernels."""

import numpy as np
from scipy import ndimage, sparse

from bpr_edge.detection.basic.context.grid import CELL, GUTTER, cell_count
from bpr_edge.detection.basic.context.surroundings import FRACTIONS, GATE
from bpr_edge.detection.basic.window_cover import WAY
from bpr_edge.kernels.shuffles import RECORD
from bpr_edge.recognition.patterns import FLAT, REJECTED

AROUND = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]])


def planes_of(image, whole):
    if image.ndim == 2:
        return [image.astype(float)]
    brightness = image @ [0.299, 0.587, 0.114]
    planes = [brightness, 0.72 * (image[..., 0] - brightness), 0.62 * (image[..., 2] - brightness)]
    return [np.rint(brightness), *np.rint(planes[1:]).clip(-127, 127)] if whole else planes


def denoised(plane, denoising):
    if rank := denoising.impulse_rank:
        plane = np.clip(plane, *(ndimage.rank_filter(plane, r, footprint=AROUND) for r in (rank - 1, -rank)))
    if denoising.sigma == 1:
        return ndimage.correlate(plane, np.outer(*[[1, 3, 6, 3, 1]] * 2) / 196)
    return ndimage.gaussian_filter(plane, denoising.sigma, radius=denoising.radius)


def shifted(values, down, right):
    reach = max(abs(down), abs(right))
    padded = np.pad(values, reach, mode="symmetric")
    return padded[reach + down :, reach + right :][: values.shape[0], : values.shape[1]]


def windows_of(image, denoising, whole):
    """(planes, rows, columns, 9), less their means."""
    near = [-denoising.spacing, 0, denoising.spacing]
    smooth = [denoised(plane, denoising) for plane in planes_of(image, whole)]
    windows = np.array(
        [np.dstack([shifted(plane, down, right) for down in near for right in near]) for plane in smooth]
    )
    return windows - windows.mean(axis=3, keepdims=True)


def cells_of(shape):
    """The number of each pixel's cell."""

    def along(length):
        outwards = np.arange(length - length // 2) // CELL
        return cell_count(length) // 2 + np.concatenate([-1 - outwards[length % 2 :][::-1], outwards])

    return np.add.outer(along(shape[0]) * (cell_count(shape[1]) + GUTTER), along(shape[1]))


def gates_of(response):
    return (
        2
        ** (response.context[GATE::RECORD] / FRACTIONS)[
            cells_of((response.image.height, response.image.width))
        ]
    )


def recognised(windows, cover):
    shapes = windows / (np.linalg.norm(windows, axis=2, keepdims=True) + 1e-30)
    return cover.recognise(shapes.reshape(-1, 9))[0].reshape(windows.shape[:2])


def of_plane(windows, merit):
    return np.take_along_axis(windows, merit.argmax(axis=0)[None, ..., None], axis=0)[0]


def patterns(image, response):
    windows = windows_of(image, response.denoising, whole=False)
    windows = of_plane(windows, windows.var(axis=3))
    sphere = recognised(windows, response.cover)
    labels = np.where(sphere < 0, REJECTED, response.cover.labels[sphere])
    return np.where(np.linalg.norm(windows, axis=2) <= gates_of(response), FLAT, labels)


def ridges(image, response):
    """Where the recognised ridges are."""
    centres, (table, wheel, _) = response.cover.centres, response.spheres
    windows = windows_of(image, response.denoising, wheel is not None and response.denoising == (1, 1, 0))
    windows = of_plane(windows, (windows @ centres.T).max(axis=3))
    dots = windows @ centres.T
    height = dots.max(axis=2)
    if wheel is None:
        dx, dy = np.moveaxis(table[dots.argmax(axis=2)][..., WAY - 2 : WAY], 2, 0)
    else:
        dx, dy = (dots[..., list(table[:, WAY]).index(way)] for way in (0, 2))
        height = np.maximum(np.maximum(abs(dx), abs(dy)), (abs(dx) + abs(dy)) * (1 - wheel[4]))

    def beats(slope, *way):
        before, after = shifted(height, *np.negative(way)), shifted(height, *way)
        loses_before = (slope > 0) & (shifted(slope, *np.negative(way)) > 0)
        loses_after = (slope < 0) & (shifted(slope, *way) < 0)
        return (height >= before * np.where(loses_before, 1.0001, 0.9999)) & (
            height >= after * np.where(loses_after, 1.0001, 0.9999)
        )

    is_maximum = beats(dx, 0, 1) & (1.25 * abs(dx) > abs(dy)) | beats(dy, 1, 0) & (1.25 * abs(dy) > abs(dx))
    return is_maximum & (height > gates_of(response)) & (recognised(windows, response.cover) >= 0)


def chains(ways, levels):
    """A label for each pixel. Those without a ridge have a level of NaN."""
    numbers, links = np.arange(ways.size).reshape(ways.shape), []
    for down, right in (0, 1), (1, -1), (1, 0), (1, 1):
        turn = (ways - shifted(ways, down, right) + 1) % 8
        beside = shifted(np.pad(levels, 1, constant_values=np.nan), down, right)[1:-1, 1:-1]
        is_linked = (turn <= 2) & (np.abs(levels - beside) <= 14)
        links.append([numbers[is_linked], shifted(numbers, down, right)[is_linked]])
    ends = np.concatenate(links, axis=1)
    graph = sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), (ways.size, ways.size))
    return sparse.csgraph.connected_components(graph, directed=False)[1].reshape(ways.shape)


def link(ridges, hysteresis):
    components, _ = ndimage.label(ridges >= hysteresis.lowest, np.ones((3, 3)))
    votes = np.clip(ridges.astype(int), hysteresis.floor, hysteresis.ceiling) - hysteresis.cost
    return (np.bincount(components.ravel(), votes.ravel()) >= hysteresis.quorum)[components] & (
        components > 0
    )
