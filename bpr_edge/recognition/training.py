"""Training a model on labelled 3×3 windows."""

from dataclasses import replace
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .cover import MAX_LABEL, Cover
from .model import Model
from .patterns import FLAT, REJECTED, direction_label, shape_and_contrast, symmetries
from .rules import Rule
from .supervision import BASE_VIGILANCE, Network, supervise

# Centres nearer than this cosine (about 11°) are one sphere that learning has nudged off its axis of
# symmetry.
_SAME_CENTRE = 0.98


def train_patterns(
    windows: ArrayLike, labels: ArrayLike, *, vigilance: float = BASE_VIGILANCE, rule: Rule = "cosine"
) -> Model:
    """Learn a cover from labelled windows.

    Parameters
    ----------
    windows : (N, 3, 3) numbers. Only their shape matters, not their level or contrast.
    labels : (N,) whole numbers up to 255. 0 marks a window to reject, and 9 is kept for the flat one.
    vigilance : what each new node starts with, from 0.75 (wide spheres) to 1 (narrow ones).
    rule : ``"cosine"`` or ``"hausdorff"``.

    Examples
    --------
    >>> step = np.array([[-1, 0, 1]] * 3)
    >>> train_patterns([step, -step], [1, 5]).cover.labels
    array([1, 5])
    """
    samples, classes = _checked(windows, labels)
    if rule not in get_args(Rule):
        raise ValueError(f"rule must be one of {get_args(Rule)}, not {rule!r}")
    if not 0.75 <= vigilance < 1:
        raise ValueError(f"vigilance must be at least 0.75 and under 1, not {vigilance}")
    network = supervise(Network.untrained(9, rule), samples, classes, vigilance=vigilance)
    return Model(network.cover(), network)


def symmetric(model: Model) -> Model:
    """Give a model of steps a cover that turning, mirroring and negating a window leave unchanged.

    Training depends on the order of its samples, so its own cover is only roughly so. Each sphere is
    replaced by its sixteen images, and those that coincide keep the smallest of their radii.
    """
    cover = model.cover
    images = np.concatenate([symmetries(centre.reshape(3, 3)) for centre in cover.centres]).reshape(-1, 9)
    image_radii = np.repeat(cover.radii, len(images) // len(cover.radii))
    centres: list[NDArray[np.float64]] = []
    radii: list[float] = []
    for centre in cover.centres:
        if any(known @ centre > _SAME_CENTRE for known in centres):
            continue
        near = images @ centre > _SAME_CENTRE
        mean = images[near].mean(axis=0)
        orbit = symmetries(mean.reshape(3, 3)).reshape(-1, 9) / np.linalg.norm(mean)
        for image in orbit:
            if not any(known @ image > _SAME_CENTRE for known in centres):
                own = orbit[orbit @ image > _SAME_CENTRE].mean(axis=0)
                centres.append(own / np.linalg.norm(own))
                radii.append(image_radii[near].min())
    labels = direction_label(np.reshape(centres, (-1, 3, 3)))
    order = np.argsort(labels, kind="stable")
    return replace(
        model, cover=Cover(np.array(centres)[order], np.array(radii)[order], labels[order], cover.rule)
    )


def _checked(windows: ArrayLike, labels: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """The windows that have a shape, as unit vectors, and their labels. Flat ones are the contrast gate's."""
    values, classes = np.asarray(windows), np.asarray(labels)
    if values.shape[1:] != (3, 3) or values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise ValueError(
            f"windows must be finite numbers of shape (N, 3, 3), not {values.dtype} {values.shape}"
        )
    if classes.shape != values.shape[:1]:
        raise ValueError(f"there are {len(values)} windows, but the labels have shape {classes.shape}")
    if classes.dtype.kind not in "biu" or not ((classes >= 0) & (classes <= MAX_LABEL)).all():
        raise ValueError(f"labels must be whole numbers from 0 (reject) to {MAX_LABEL}")
    shapes, contrasts = shape_and_contrast(values)
    shaped = contrasts > 0
    if (classes[shaped] == FLAT).any():
        raise ValueError(f"label {FLAT} is kept for the flat window; give windows with contrast another")
    if not (classes[shaped] != REJECTED).any():
        raise ValueError("there is nothing to learn: give a window that is not flat a label other than 0")
    return shapes[shaped], classes[shaped].astype(np.int64)
