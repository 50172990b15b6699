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


def polygon(corners, shape=(220, 220), blur=0, noise=0, seed=0):
    """As `painted`, in bytes, with each pixel's cover exact along its rows."""
    rows = (np.arange(shape[0] * 32) + 0.5) / 32 - 0.5
    winding = np.zeros((len(rows), shape[1]))
    for start, end in zip(corners, np.roll(corners, -1), strict=True):
        crossed = (rows >= min(start.real, end.real)) & (rows < max(start.real, end.real))
        columns = start.imag + (rows[crossed] - start.real) * (end - start).imag / ((end - start).real or 1)
        cover = np.clip(np.arange(shape[1]) + 0.5 - columns[:, None], 0, 1)
        winding[crossed] += np.sign((end - start).real) * cover
    clean = gaussian_filter(50 + 150 * abs(winding).reshape(shape[0], 32, -1).mean(axis=1), blur)
    return (clean + np.random.default_rng(seed).normal(0, noise, shape)).round().astype(np.uint8)


def regular(sides, radius, degrees=0, centre=110.3 + 109.9j):
    return centre + radius * np.exp(1j * (2 * np.pi * np.arange(sides) / sides + np.radians(degrees)))


def area_and_perimeter(corners):
    following = np.roll(corners, -1)
    return abs((corners.conj() * following).imag.sum()) / 2, abs(following - corners).sum()


def places(*paths):
    return np.concatenate([path.points for path in paths]) @ (1, 1j)


def nearest(paths, points):
    """How far each of some complex points lies from the paths' own."""
    return KDTree(np.concatenate([path.points for path in paths])).query(
        np.c_[np.real(points), np.imag(points)]
    )[0]


def free_ends(paths):
    """The open ends that lie on no other point."""
    points = places(*paths).tolist()
    ends = [places(path)[end] for path in paths if not path.closed for end in (0, -1)]
    return [end for end in ends if points.count(end) == 1]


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
