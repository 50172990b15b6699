"""The window cover of `basic`. It is trained on drawn windows alone, in a second."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, special

from bpr_edge.recognition.model import Model
from bpr_edge.recognition.patterns import REJECTED, basic_patterns, direction_label, symmetries
from bpr_edge.recognition.rules import Rule
from bpr_edge.recognition.training import symmetric, train_patterns

# Low, so that it is the things to reject that set each radius.
STARTING_VIGILANCE = 0.9
# The σ of the smoothing that windows come through.
SMOOTHING = 1.0
# Where a speck lies from the window's middle. Further, and small print is rejected too. Nearer, and a
# slanting edge grows a hook where it leaves the image.
FLANKS = ((0, 0.65), (0.65, 0.65))


def steps() -> NDArray[np.float64]:
    """Straight steps at every 2.5°, sharp to soft, passing up to half a pixel from the window's middle."""
    rows, columns = np.indices((3, 3)) - 1
    # Nearest to a pattern first, since a node must settle before it meets those halfway to its neighbour;
    # and to either side in turn, so that learning does not drag it round.
    return np.array(
        [
            special.ndtr((columns * np.cos(angle) + rows * np.sin(angle) - shift) / np.hypot(SMOOTHING, blur))
            for off_pattern in np.arange(0, 21, 2.5)
            for blur in (0, 1, 3)
            for shift in (0, -0.25, 0.25, -0.5, 0.5)
            for angle in np.radians(np.add.outer(np.arange(0, 360, 45), [-off_pattern, off_pattern]).ravel())
        ]
    )


def things_to_reject() -> NDArray[np.float64]:
    """Windows on specks, lines, their ends and crossings, and on noise that is finer than the smoothing."""
    drawings = np.zeros((5, 13, 13))
    drawings[0, 6, 6] = 1  # A speck.
    drawings[1, 6, :] = 1  # A line.
    drawings[2] = np.eye(13)
    drawings[3, 6, :7] = 1  # A line's end.
    drawings[4, 6, :] = drawings[4, :, 6] = 1  # A crossing.
    smoothed = ndimage.gaussian_filter(drawings, (0, SMOOTHING, SMOOTHING))
    rows, columns = np.indices((3, 3)) - 1
    windows = [*smoothed[:, 5:8, 5:8], rows * columns, (rows + columns) % 2]
    # Of all these, the flank of a speck is the most like a step, so it is what the radii stop at.
    windows += [
        np.exp(-((rows - down) ** 2 + (columns - right) ** 2) / (2 * SMOOTHING**2)) for down, right in FLANKS
    ]
    return np.concatenate([symmetries(window) for window in windows])


def training_set() -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """The nine patterns come first, so that they found the nodes."""
    patterns, labels = basic_patterns()
    varied, rejects = steps(), things_to_reject()
    return (
        np.concatenate([patterns, varied, rejects]),
        np.concatenate([labels, direction_label(varied), np.full(len(rejects), REJECTED)]),
    )


def train_windows(rule: Rule = "cosine") -> Model:
    model = train_patterns(*training_set(), vigilance=STARTING_VIGILANCE, rule=rule)
    # The Hausdorff rule needs many small spheres close together, which merging by symmetry would lose.
    return symmetric(model) if rule == "cosine" else model
