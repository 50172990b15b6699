"""A cover over every pixel, for edges at which the untaught model has no candidate."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from bpr_edge.detection.stages.hysteresis import THRESHOLD
from bpr_edge.detection.stages.thinning import peel
from bpr_edge.kernels.bands import cut
from bpr_edge.recognition.fitting import Plan, chances, fit_spheres
from bpr_edge.recognition.lesson import DENSE_FEATURES, MAX_SAMPLES, Dense, lightened
from bpr_edge.recognition.measures import Rows

from .candidates import Candidates, drawn, grown
from .marks import DOT, Marks, Mask
from .view import View

# In scales. Brightness gives its level, its slope and its two curvatures at each; the colours give their
# level and slope at every second one. Saved covers depend on these.
_SIGMAS = 1, 2, 4, 8
PRIOR = -4.0
# The rest was tuned on membranes. In scales: the σ of the band around a wanted edge that the cover learns.
_WIDTH = 1.5
_PLAN = Plan(spheres=32, dimensions=12, radius=0.75, jitter=0.006, steps=1500, decay=1e-5)
# The chance, once smoothed, of an edge's band and of its middle. Edges that fall between close regions.
_FAINTEST, _CUT = 0.22, 0.32
# In scales: how far a pixel's features reach, and half of the widest band that is thinned.
_REACH, _WIDEST_HALF = 36, 12
# Marks need a dense cover if so many of their middle pixels, and this share, have no candidate,
_FEWEST_BARE, _BARE_SHARE = 30, 0.4
# and differ from the pixels up to so many scales away by this many of their deviations, and of their errors.
_BESIDE, _LEAST_EFFECT, _DEVIATIONS = 12, 0.7, 4.0
_MARKED = 2000
_BAND_PIXELS, _LEAST_BAND_ROWS = 2**19, 256


class Pixels(NamedTuple):
    """Samples for a dense cover. See `Dense`."""

    features: Rows
    targets: NDArray[np.float32]
    weights: NDArray[np.float32]

    @classmethod
    def joined(cls, parts: Sequence["Pixels"], most: int = MAX_SAMPLES) -> "Pixels":
        features, targets, weights = map(np.concatenate, zip(*parts, strict=True))
        kept, weights = lightened(weights, most)
        return cls(features[kept], targets[kept], weights)


def sample_pixels(view: View, known: Mask, middles: Mask, weight: float, most: int) -> Pixels:
    """An even sample of the `known` pixels, among which the wanted edges are just the `middles`."""
    at = drawn(np.flatnonzero(known), most)
    targets = np.exp(-(np.minimum(distances_from(middles).ravel()[at] / (_WIDTH * view.scale), 8) ** 2) / 2)
    return Pixels(features_at(view, at), targets, np.full(len(at), weight / max(len(at), 1), np.float32))


def dense_lesson(view: View, keep: Marks, drop: Marks, found: Candidates, is_real: Mask) -> Pixels | None:
    """Samples for a dense cover, if most of the keep marks lie on something that has no candidate."""
    real = np.zeros_like(keep.mask)
    real[found.take(keep.at[is_real[keep.at] | ~keep.are(DOT)]).places] = True
    middles = np.flatnonzero(keep.middles)
    reach = np.maximum(distances_from(~keep.mask).ravel()[middles], view.scale)
    bare = middles[distances_from(real).ravel()[middles] > reach]
    if len(bare) < max(_FEWEST_BARE, _BARE_SHARE * len(middles)) or not _stand_out(view, bare):
        return None
    # A stroke also shows that its edge is no wider. Of the unmarked pixels only few lie on wanted edges.
    is_sample, weight = np.mean(keep.forms == DOT) > 0.5, len(middles)
    around, nowhere = grown(keep.middles, 0 if is_sample else 3 * view.scale), np.zeros_like(real)
    return Pixels.joined(
        [
            sample_pixels(view, around, keep.middles, weight * (0.12 if is_sample else 0.2), _MARKED),
            sample_pixels(view, drop.mask, nowhere, weight * 0.3, _MARKED),
            sample_pixels(view, ~around, nowhere, weight * 0.7, 2 * _MARKED),
        ]
    )


def distances_from(mask: Mask) -> NDArray[np.float32]:
    return np.asarray(cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5), np.float32)


def _stand_out(view: View, at: NDArray[np.intp]) -> bool:
    """Whether some pixels are steeper or more curved than those beside them, and not by chance."""
    at, (height, width) = drawn(at, _MARKED), (view.image.height, view.image.width)
    down, right = np.random.default_rng(0).integers(-_BESIDE, _BESIDE + 1, (2, len(at))) * view.scale
    beside = (at // width + down).clip(0, height - 1) * width + (at % width + right).clip(0, width - 1)
    own, other = np.split(features_at(view, np.append(at, beside))[:, :12].reshape(-1, 3, 4)[..., 1:], 2)
    # The smaller curvature stands out by being lower.
    effects = (
        (own - other).mean(axis=0) * (1, 1, -1) / np.sqrt((own.var(axis=0) + other.var(axis=0)) / 2 + 1e-9)
    )
    independent = len(at) / (3 * view.scale * np.array(_SIGMAS[:3])[:, None])
    return bool(((effects > _LEAST_EFFECT) & (effects * np.sqrt(independent) > _DEVIATIONS)).any())


def features_at(view: View, at: NDArray[np.intp]) -> Rows:
    """For places in the flattened image."""
    found, width = np.empty((len(at), DENSE_FEATURES), np.float32), view.image.width
    for top, bottom in _bands(view, 0, view.image.height):
        inside = np.flatnonzero((at >= top * width) & (at < bottom * width))
        if len(inside):
            top, bottom = int(at[inside].min()) // width, int(at[inside].max()) // width + 1
            found[inside] = _features(view, top, bottom)[:, at[inside] - top * width].T
    return found


def fit_dense(pixels: Pixels, earlier: Dense | None, replaces: bool, effort: float = 1) -> Dense:
    """A cover of these samples and of the earlier ones."""
    features, targets, weights = Pixels.joined([pixels, *([Pixels(*earlier[1:4])] if earlier else [])])
    plan = _PLAN._replace(steps=round(effort * _PLAN.steps))
    spheres = fit_spheres(features, targets, weights, np.full(len(targets), PRIOR), plan, 0 * targets)
    # The middle of a line is more curved than steep.
    _, slope, *curvatures = np.abs(features[:, 4:8]).T @ (weights * (targets > 0.9))
    finds_lines = bool(max(curvatures) > slope)
    return Dense(
        spheres, features, targets, weights, finds_lines, replaces or bool(earlier and earlier.replaces)
    )


def _chances(view: View, dense: Dense, top: int, bottom: int) -> NDArray:
    """For some rows, how near the cover puts each pixel to a wanted edge, from 0 to 1."""
    odds = np.concatenate(
        [dense.spheres.vote(_features(view, *band).T) for band in _bands(view, top, bottom)]
    )
    return cv2.GaussianBlur(chances(odds + np.float32(PRIOR)).reshape(bottom - top, -1), (0, 0), view.scale)


def dense_ridges(view: View, dense: Dense, top: int, bottom: int) -> NDArray[np.uint8]:
    """The middles of the bands that the cover holds, as a front end gives its ridges."""
    layers, image = _WIDEST_HALF * view.scale, view.image
    margin = 2 * layers + 5 * view.scale
    first, last = max(top - margin, 0), min(bottom + margin, image.height)
    nearness = _chances(view, dense, first, last)
    # Repeating the border lets a band's middle run out to it.
    middles = np.pad(np.pad(nearness > _FAINTEST, layers, mode="edge"), 1)
    peel(middles, np.flatnonzero(middles), layers)
    own = slice(top - first, bottom - first)
    middles = middles[layers + 1 :, layers + 1 : -layers - 1][own]
    if image.values.has_missing:
        middles &= np.isfinite(image.raw_rows(top, bottom)).all(axis=2)
    return (middles * (nearness[own] * np.float32(THRESHOLD / _CUT)).clip(1, 255)).astype(np.uint8)


def _bands(view: View, top: int, bottom: int) -> Iterator[tuple[int, int]]:
    rows = max(_BAND_PIXELS // view.image.width, _LEAST_BAND_ROWS)
    return ((top + start, top + stop) for start, stop in cut(bottom - top, rows))


def _features(view: View, top: int, bottom: int) -> Rows:
    """(DENSE_FEATURES, pixels) for some rows. Missing data takes the usual tone."""
    first = max(top - _REACH * view.scale, 0)
    planes = view.planes(first, min(bottom + _REACH * view.scale, view.image.height), _SIGMAS[0])
    planes -= np.array([view.usual, *view.tint], np.float32)[: len(planes), None, None]
    planes = np.nan_to_num(planes / np.float32(view.span), copy=False)
    found = np.zeros((DENSE_FEATURES, bottom - top, view.image.width), np.float32)
    slots, own = iter(found), slice(top - first, bottom - first)
    for index, plane in enumerate(planes):
        done = _SIGMAS[0]
        for sigma in _SIGMAS[1::2] if index else _SIGMAS:
            if sigma > done:
                plane = cv2.GaussianBlur(plane, (0, 0), view.scale * (sigma**2 - done**2) ** 0.5)
            done = sigma
            for values in _derivatives(plane, sigma * view.scale, is_brief=index > 0):
                next(slots)[:] = values[own]
    return found.reshape(DENSE_FEATURES, -1)


def _derivatives(plane: Rows, sigma: float, is_brief: bool) -> Iterator[NDArray]:
    """Scaled by σ, so that all vary about as much: the level, the slope, and the Hessian's eigenvalues."""

    def derivative(right: int, down: int) -> NDArray:
        order = right + down
        return cv2.Sobel(plane, -1, right, down, scale=(2 * sigma) ** order / (8 if order == 1 else 4))

    yield plane
    yield cv2.magnitude(derivative(1, 0), derivative(0, 1))
    if not is_brief:
        across, along = derivative(2, 0) / 2, derivative(0, 2) / 2
        spread = cv2.magnitude(across - along, derivative(1, 1))
        yield across + along + spread
        yield across + along - spread
