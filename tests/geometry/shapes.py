"""Antialiased test images, and measures of paths."""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

FINE = 6


def painted(inside, shape=(96, 96), ground=50, ink=200, blur=0, noise=0, seed=0):
    """Paint where ``inside(z)`` holds. A place is the complex number row + column·j."""
    rows, columns = (np.indices(np.multiply(shape, FINE)) + 0.5) / FINE - 0.5
    cover = inside(rows + 1j * columns).reshape(shape[0], FINE, shape[1], FINE).mean(axis=(1, 3))
    clean = gaussian_filter(ground + (ink - ground) * cover, blur)
    return clean + np.random.default_rng(seed).normal(0, noise, shape)


def disc(centre, radius):
    return lambda z: abs(z - centre) < radius


def box(centre, height, width, degrees=0):
    def inside(z):
        turned = (z - centre) / np.exp(1j * np.radians(degrees))
        return (abs(turned.real) < height / 2) & (abs(turned.imag) < width / 2)

    return inside


def places(*paths):
    return np.concatenate([path.points for path in paths]) @ (1, 1j)


def nearest(paths, points):
    """How far each of some complex points lies from the paths' own."""
    return KDTree(np.concatenate([path.points for path in paths])).query(
        np.c_[np.real(points), np.imag(points)]
    )[0]


def ends(paths):
    """How many open ends lie at each point."""
    points = [tuple(path.points[end]) for path in paths if not path.closed for end in (0, -1)]
    return {point: points.count(point) for point in points}


def serpentine(size, pitch=8):
    """One stripe that fills the image."""
    stripe = np.zeros((size, size), bool)
    tops = range(pitch, size - pitch, 2 * pitch)
    for number, top in enumerate(tops):
        stripe[top : top + pitch, pitch:-pitch] = True
        if top != tops[-1]:
            stripe[
                top : top + 3 * pitch, slice(pitch, 2 * pitch) if number % 2 else slice(-2 * pitch, -pitch)
            ] = True
    return stripe * np.uint8(200)
