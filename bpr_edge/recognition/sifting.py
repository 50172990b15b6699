"""Sifting examples before they are learned: stray marks go, and what the user left alone gets its say.

Contexts come in units of each measure's tolerance, and the first measure is a log contrast.
"""

import numpy as np
from numpy.typing import NDArray

from .lesson import DROP, KEEP, UNMARKED, Examples
from .metric import squared_distances

# Pixels count as alike within about this many tolerances, or less if they all lie close together.
# Tuned on drawn lessons, as are the shares below.
_LIKENESS, _LIKENESS_OF_VARIANCE = 2.2, 0.15
# The `density_share` that a brushed pixel needs against the other kind of mark, or else against all edges.
_STRAY, _STRAY_ALONE = 0.5, 0.4
# A stray is like its neighbours, so it also needs this share from marks over this many scales away.
_STRAY_ELSEWHERE, _SAME_PLACE = 0.2, 16
# Marks with no more than this share against each other cannot be told apart.
_INDISTINCT = 0.56
# Unmarked pixels with less than this share are unlike the marks.
_UNLIKE = 0.05
# If a smaller share of the edges than this is unlike the drop marks, next to nothing would be left.
_FEW_LEFT = 0.15
# An earlier mark yields where the opposite new ones have this share.
_SUPERSEDED = 0.3
# Keep marks speak for the model's own edges once this share of them lies on such edges.
_REPRESENTED = 0.2
# Clutter is looked for while there are fewer drop marks among the model's non-edges than this share of the
# keep marks, and then makes up this share of them. It ends this many tolerances under the best cut.
# Tuned on scans.
_CLUTTER_NEEDED, _CLUTTER_SHARE, _CLUTTER_SLACK = 0.2, 0.5, 1.7


def density_share(
    points: NDArray[np.float32],
    own: NDArray[np.float32],
    other: NDArray[np.float32],
    counted: NDArray[np.bool_] | None = None,
    *,
    narrowing: bool = True,
) -> NDArray:
    """At each point, the density of `own` as a share of both. `counted` picks from `own` for each."""
    if not (len(points) and len(own) and len(other)):
        return np.full(len(points), float(len(own) > 0))
    both = np.concatenate([own, other])
    variance = float(both.var(axis=0).sum()) if narrowing else np.inf
    width = min(_LIKENESS**2, _LIKENESS_OF_VARIANCE * variance) + 1e-3
    nearness = squared_distances(points, both)
    nearness -= nearness.min(axis=1, keepdims=True)
    # Capped, since denormal numbers are slow.
    np.exp(np.maximum(nearness / np.float32(-2 * width), -60), out=nearness)
    ours = nearness[:, : len(own)].mean(axis=1, where=True if counted is None else counted)
    theirs = nearness[:, len(own) :].mean(axis=1)
    return ours / (ours + theirs)


def are_indistinct(examples: Examples) -> bool:
    """Whether the keep marks and the drop marks lie on the same kinds of edge."""
    keep, drop = examples.of(KEEP), examples.of(DROP)
    sides = (keep, drop), (drop, keep)
    return all(len(own) and np.median(density_share(own, own, other)) < _INDISTINCT for own, other in sides)


def strays(examples: Examples, brushed: NDArray[np.bool_], places: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The pixels that a brush crossed by the way, such as a ruled line under a stroke over handwriting."""
    contexts, labels, is_edge = examples
    found = np.zeros(len(labels), bool)
    for label, opposite in (KEEP, DROP), (DROP, KEEP):
        others, needed = examples.of(opposite), _STRAY
        if label == DROP and not len(others):
            others, needed = contexts[(labels == UNMARKED) & is_edge], _STRAY_ALONE
        at = brushed & (labels == label)
        if not at.any():
            continue
        elsewhere = squared_distances(places[at], places[labels == label]) > _SAME_PLACE**2
        elsewhere |= ~elsewhere.any(axis=1, keepdims=True)
        stray = density_share(contexts[at], examples.of(label), others) < needed
        if opposite in labels:
            stray |= density_share(contexts[at], examples.of(label), others, elsewhere) < _STRAY_ELSEWHERE
        found[at] = stray & ~stray.all()
    return found


def with_anchors(examples: Examples, last_resort: NDArray[np.float32]) -> Examples:
    """The marks, and those unmarked pixels that must be left to the model because they are unlike the marks.

    Where the user marked both kinds, the marks bound each other and need no anchors. Where drop marks alone
    would take every edge, a finer difference is meant, and the measures are weighed by `last_resort`.
    """
    contexts, labels, is_edge = examples
    keep, drop, stays = examples.of(KEEP), examples.of(DROP), labels != UNMARKED
    edges, others = ~stays & is_edge, ~stays & ~is_edge
    if len(drop) and np.count_nonzero(is_edge[labels == KEEP]) <= _REPRESENTED * len(keep):
        stays[edges] = _unlike(contexts[edges], drop) & _unlike(contexts[edges], keep)
        if not len(keep) and np.count_nonzero(stays[edges]) < _FEW_LEFT * np.count_nonzero(edges):
            stays[edges] = _unlike(contexts[edges] * last_resort, drop * last_resort)
    if not len(drop):
        stays[others] = _unlike(contexts[others], keep)
    return examples.take(stays)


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


def clutter(marks: Examples, picture: Examples) -> Examples:
    """Unmarked non-edges too faint to be wanted, labelled `DROP`.

    Users drop only what they see, so nothing else tells a lesson how faint an added edge may be. The cut is
    the contrast that best parts the missed keep marks from all that the model passed over.
    """
    wanted = np.sort(marks.of(KEEP)[:, 0])
    passed = picture.take((picture.labels == UNMARKED) & ~picture.is_edge)
    shown = np.count_nonzero((marks.labels == DROP) & ~marks.is_edge)
    if DROP not in marks.labels or not len(passed.labels) or shown >= _CLUTTER_NEEDED * len(wanted):
        return passed.take(np.arange(0))
    missed = np.sort(marks.contexts[(marks.labels == KEEP) & ~marks.is_edge, 0])
    missed = missed if len(missed) >= 3 else wanted[:3]
    cuts = np.sort(passed.contexts[:, 0])
    wanted_share = min(2 * np.mean(cuts >= np.median(missed)), 1)
    gains = np.arange(1, len(cuts) + 1) / len(cuts) - 2 * wanted_share * np.searchsorted(missed, cuts) / len(
        missed
    )
    faint = np.flatnonzero(passed.contexts[:, 0] <= cuts[gains.argmax()] - _CLUTTER_SLACK)
    found = passed.take(faint[: int(_CLUTTER_SHARE * len(wanted)) - shown if gains.max() > 0.25 else 0])
    return found._replace(labels=np.full_like(found.labels, DROP))


def _unlike(pixels: NDArray[np.float32], marks: NDArray[np.float32]) -> NDArray[np.bool_]:
    # Narrowing would tell even one ruled line from the next, where a picture has no other edges.
    return density_share(pixels, marks, pixels, narrowing=False) < _UNLIKE


def _yielding(examples: Examples, marks: Examples) -> Examples:
    """Without the anchors that another lesson's marks speak for."""
    stays, anchors = np.ones(len(examples.labels), bool), examples.of(UNMARKED)
    stays[examples.labels == UNMARKED] = _unlike(anchors, marks.of(KEEP)) & _unlike(anchors, marks.of(DROP))
    return examples.take(stays)
