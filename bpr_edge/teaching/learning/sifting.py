"""Sifting examples before they are learned: stray marks go, and what the user left alone gets its say.

Contexts come in units of each measure's tolerance.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bpr_edge.recognition.lesson import DROP, KEEP, UNMARKED, Examples

from .metric import squared_distances, two_kinds

# Pixels count as alike within about this many tolerances, or less if they all lie close together.
# Tuned on drawn lessons, as are the shares below.
_LIKENESS, _LIKENESS_OF_VARIANCE = 2.2, 0.15
# Brushed pixels with this `density_share` are no strays: against the other marks, and against all edges.
_NO_STRAY, _NO_STRAY_ALONE = 0.999, 0.9
# In tolerances: the least distance between the means of two kinds, where no keep mark shows the second.
_OTHER_KIND = 7.0
# A drop stroke that comes alone means at least this share of the model's edges under it.
_SOME_MEANT = 0.1
# Marks with no more than this share against each other cannot be told apart.
_INDISTINCT = 0.56
# Unmarked pixels with less than this share are unlike the marks.
_UNLIKE = 0.05
# The same for edges of the other of `two_kinds`.
_UNLIKE_ACROSS = 0.3
# Marks are a kind apart if so many times as many edges lie on their side as within this of the middle.
_APART, _MIDDLE = 2.0, 0.4
# In tolerances: how far marks reach if they are not.
_NEARLY_THE_SAME = 3.0
# A stranger lies further from the population than this share of those beside the marks.
_USUAL = 0.98
# If a smaller share of the edges than this is unlike the drop marks, next to nothing would be left.
_FEW_LEFT = 0.15
# An earlier mark yields where the opposite new ones have this share.
_SUPERSEDED = 0.3
# Keep marks speak for the model's own edges once this share of them lies on such edges.
_REPRESENTED = 0.2


def density_share(
    points: NDArray[np.float32],
    own: NDArray[np.float32],
    other: NDArray[np.float32],
    *,
    narrowing: bool = True,
) -> NDArray:
    """At each point, the density of `own` as a share of both."""
    if not (len(points) and len(own) and len(other)):
        return np.full(len(points), float(len(own) > 0))
    both = np.concatenate([own, other])
    variance = float(both.var(axis=0).sum()) if narrowing else np.inf
    width = min(_LIKENESS**2, _LIKENESS_OF_VARIANCE * variance) + 1e-3
    nearness = squared_distances(points, both)
    nearness -= nearness.min(axis=1, keepdims=True)
    # Capped, since denormal numbers are slow.
    np.exp(np.maximum(nearness / np.float32(-2 * width), -60), out=nearness)
    ours = nearness[:, : len(own)].mean(axis=1)
    theirs = nearness[:, len(own) :].mean(axis=1)
    return ours / (ours + theirs)


def are_indistinct(examples: Examples) -> bool:
    """Whether the keep marks and the drop marks lie on the same kinds of edge."""
    keep, drop = examples.of(KEEP), examples.of(DROP)
    sides = (keep, drop), (drop, keep)
    return all(len(own) and np.median(density_share(own, own, other)) < _INDISTINCT for own, other in sides)


def drops_a_kind(examples: Examples) -> bool:
    """Whether the edges like the drop marks stand apart from the others, or are most of the image's."""
    edges, drop = examples.contexts[(examples.labels == UNMARKED) & examples.is_edge], examples.of(DROP)
    places = _places(edges, drop)
    is_apart = np.sum(places > _MIDDLE) > _APART * (np.sum(np.abs(places) < _MIDDLE) + 1)
    return bool(is_apart or 2 * np.sum(_spared(edges, drop, is_local=True)) < len(edges))


def strays(examples: Examples, strokes: NDArray[np.int64], aims: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The pixels that a brush crossed by the way, such as a ruled line under a stroke over handwriting.

    `strokes` names each example's stroke, or is 0. `aims` weighs it, from 1 along the stroke's middle.
    """
    contexts, labels, found = examples.contexts, examples.labels, np.zeros(len(strokes), bool)
    # Drop marks alone are set against all the model's edges.
    has_keep = KEEP in labels
    others = labels == KEEP if has_keep else (labels == UNMARKED) & examples.is_edge
    if not (DROP in labels and others.any() and strokes.any()):
        return found
    both = others | (labels == DROP)
    found[both] = (two_kinds(contexts[both], ~others[both], aims[both] ** 2) > 0) == others[both]
    found &= strokes != 0
    meant = contexts[(labels == DROP) & ~found]
    if not has_keep and found.any() and len(meant):
        # Where all edges are of one kind, its two sides are parted instead. They lie close together.
        found &= np.linalg.norm(contexts[found].mean(axis=0) - meant.mean(axis=0)) > _OTHER_KIND
    shares = density_share(contexts[found], examples.of(DROP), contexts[others], narrowing=False)
    shares = np.where(others[found], 1 - shares, shares)
    at = np.flatnonzero(found)
    for stroke in np.unique(strokes[at]):
        own = strokes[at] == stroke
        # Unlike both, they are a third kind of edge.
        found[at[own]] = np.median(shares[own]) < (_NO_STRAY if has_keep else _NO_STRAY_ALONE)
        edges = (strokes == stroke) & examples.is_edge
        if not has_keep and np.count_nonzero(edges & ~found) < _SOME_MEANT * np.count_nonzero(edges):
            found[edges] = False  # Or the stroke would have nothing left to drop.
    return found


def with_anchors(examples: Examples, last_resort: NDArray[np.float32], *, is_local: bool) -> Examples:
    """The marks, and those unmarked pixels that must be left to the model because they are unlike the marks.

    Where the user marked both kinds, the marks bound each other and need no anchors. If `is_local`, drop
    marks speak only for what is nearly the same. Where drop marks alone would take every edge, a finer
    difference is meant, and the measures are weighed by `last_resort`.
    """
    contexts, labels, is_edge = examples.contexts, examples.labels, examples.is_edge
    keep, drop, stays = examples.of(KEEP), examples.of(DROP), labels != UNMARKED
    edges, others = ~stays & is_edge, ~stays & ~is_edge
    if not len(drop):
        stays[others] = _unlike(contexts[others], keep)
    elif not len(keep) or (is_edge[labels == DROP].any() and is_edge[labels == KEEP].mean() <= _REPRESENTED):
        stays[edges] = _spared(contexts[edges], drop, is_local) & _unlike(contexts[edges], keep)
        if not len(keep) and np.count_nonzero(stays[edges]) < _FEW_LEFT * np.count_nonzero(edges):
            stays[edges] = _spared(contexts[edges] * last_resort, drop * last_resort, is_local)
    return examples.take(stays)


def strangers(examples: Examples, population: Examples, is_beside: NDArray[np.bool_]) -> Examples:
    """The pixels away from the marks that are like nothing beside them, such as a page's far border."""
    if is_beside.all():
        return examples.take(~is_beside)
    distances = squared_distances(examples.contexts, population.contexts).min(axis=1)
    return examples.take(~is_beside & (distances > np.quantile(distances[is_beside], _USUAL)))


def merged(earlier: Examples, later: Examples, most: int) -> Examples:
    """Two lessons' examples as one, with at most `most` of each label. Where marks disagree the later win."""
    stays = np.ones(len(earlier.labels), bool)
    for label, opposite in (KEEP, DROP), (DROP, KEEP):
        own = earlier.of(label)
        against = density_share(own, later.of(opposite), np.concatenate([own, later.of(label)]))
        stays[earlier.labels == label] = against < _SUPERSEDED
    earlier = earlier.take(stays)
    return thinned(Examples.joined([_yielding(later, earlier), _yielding(earlier, later)]), most)


def thinned(examples: Examples, most: int) -> Examples:
    """At most `most` of each label. Crowds go first, so a rare kind of edge outlasts later lessons."""
    stays = np.ones(len(examples.labels), bool)
    random = np.random.default_rng(0)
    for label in UNMARKED, KEEP, DROP:
        at = np.flatnonzero(examples.labels == label)
        if len(at) > most:
            own = examples.contexts[at]
            crowd = (squared_distances(own, random.permutation(own)[:256]) < 4 * _LIKENESS**2).sum(axis=1) + 1
            stays[at[np.argsort(crowd * random.random(len(at)))[most:]]] = False
    return examples.take(stays)


def _places(edges: NDArray[np.float32], drop: NDArray[np.float32]) -> NDArray[np.float64]:
    """Where each edge lies between the kind of the drop marks, at 1, and the other edges, at -1."""
    is_drop = np.arange(len(edges) + len(drop)) >= len(edges)
    return two_kinds(np.concatenate([edges, drop]), is_drop, np.ones(len(is_drop)))[~is_drop]


def _spared(edges: NDArray[np.float32], drop: NDArray[np.float32], is_local: bool) -> NDArray[np.bool_]:
    """The edges that the drop marks do not speak for."""
    if is_local:
        return squared_distances(edges, drop).min(axis=1) > _NEARLY_THE_SAME**2
    return _unlike(edges, drop, np.where(_places(edges, drop) < 0, _UNLIKE_ACROSS, _UNLIKE))


def _unlike(
    pixels: NDArray[np.float32], marks: NDArray[np.float32], share: ArrayLike = _UNLIKE
) -> NDArray[np.bool_]:
    # Narrowing would tell even one ruled line from the next, where an image has no other edges.
    return density_share(pixels, marks, pixels, narrowing=False) < share


def _yielding(examples: Examples, marks: Examples) -> Examples:
    """Without the anchors that another lesson's marks speak for."""
    stays, anchors = np.ones(len(examples.labels), bool), examples.of(UNMARKED)
    stays[examples.labels == UNMARKED] = _unlike(anchors, marks.of(KEEP)) & _unlike(anchors, marks.of(DROP))
    return examples.take(stays)
