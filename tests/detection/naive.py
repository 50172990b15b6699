"""The slow, obvious scan and linking, as the oracle for the kernels."""

import numpy as np
from scipy import ndimage

from bpr_edge.detection.basic.grid import CELL, axis
from bpr_edge.detection.basic.window_cover import direction
from bpr_edge.detection.basic.window_scan import TIE_BREAK
from bpr_edge.detection.stages.hysteresis import THRESHOLD
from bpr_edge.recognition.patterns import FLAT, REJECTED

AROUND = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]])


def planes_of(image):
    if image.ndim == 2:
        return [image.astype(float)]
    brightness = image @ [0.299, 0.587, 0.114]
    return [brightness, 0.72 * (image[..., 0] - brightness), 0.62 * (image[..., 2] - brightness)]


def denoised(plane, denoising):
    if rank := denoising.impulse_rank:
        plane = np.clip(plane, *(ndimage.rank_filter(plane, r, footprint=AROUND) for r in (rank - 1, -rank)))
    return ndimage.gaussian_filter(plane, denoising.sigma, radius=denoising.radius)


def shifted(values, down, right):
    reach = max(abs(down), abs(right))
    padded = np.pad(values, reach, mode="symmetric")
    return padded[reach + down :, reach + right :][: values.shape[0], : values.shape[1]]


def windows_of(image, denoising):
    offsets = [
        (down * denoising.spacing, right * denoising.spacing) for down in (-1, 0, 1) for right in (-1, 0, 1)
    ]
    smooth = [denoised(plane, denoising) for plane in planes_of(image)]
    windows = np.array([np.dstack([shifted(plane, *offset) for offset in offsets]) for plane in smooth])
    return np.take_along_axis(windows, windows.var(axis=3, keepdims=True).argmax(axis=0)[None], axis=0)[0]


def full_size(cells, shape):
    places = [
        np.interp(np.arange(n), axis(n).starts + (CELL - 1) / 2, np.arange(len(axis(n).starts)))
        for n in shape
    ]
    return ndimage.map_coordinates(cells.astype(float), np.meshgrid(*places, indexing="ij"), order=1)


def scan(image, cover, levels):
    """The ridges and the patterns."""
    windows = windows_of(image, levels.denoising)
    centred = windows - windows.mean(axis=2, keepdims=True)
    contrast, gain = np.linalg.norm(centred, axis=2), full_size(levels.gains, image.shape[:2])
    sphere = cover.recognise((centred / (contrast[..., None] + 1e-30)).reshape(-1, 9))[0].reshape(
        contrast.shape
    )
    patterns = np.where(
        contrast * gain < THRESHOLD, FLAT, np.where(sphere < 0, REJECTED, cover.labels[sphere])
    )

    height = (centred @ cover.centres.T).max(axis=2) - TIE_BREAK * windows[..., 4]
    in_row, falling, in_column, rising = (
        (height >= shifted(height, down, right)) & (height >= shifted(height, -down, -right))
        for down, right in ((0, 1), (1, 1), (1, 0), (1, -1))
    )
    way = np.array([direction(centre) for centre in cover.centres])[sphere]
    crest = np.choose(way, [in_row, falling & (in_row | in_column), in_column, rising & (in_row | in_column)])
    value = (centred * cover.centres[sphere]).sum(axis=2) * gain
    return np.where(crest & (sphere >= 0) & (value >= THRESHOLD), np.minimum(value, 255), 0).astype(
        np.uint8
    ), patterns


def link(ridges, hysteresis):
    components, _ = ndimage.label(ridges >= hysteresis.lowest, np.ones((3, 3)))
    votes = np.clip(ridges.astype(int), hysteresis.floor, hysteresis.ceiling) - hysteresis.cost
    return (np.bincount(components.ravel(), votes.ravel()) >= hysteresis.quorum)[components] & (
        components > 0
    )


def remove_small_components(edges):
    frame = np.pad(np.zeros((5, 5), bool), 5, constant_values=True)
    padded = np.pad(edges, 8)
    alone = ~ndimage.binary_dilation(padded, frame)
    return (padded & ~ndimage.binary_dilation(alone, np.ones((5, 5))))[8:-8, 8:-8]
