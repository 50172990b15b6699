"""Train the ``lines`` model: ``python -m training.lines``.

The samples are ideal shapes, under the blur and the window that detection uses. No image is read.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from bpr_edge.detection.lines.windows import DARK_LINES, LIGHT_LINES, spacing
from bpr_edge.recognition.model import BUILT_IN_FOLDER, Model
from bpr_edge.recognition.model_file import FrontEnd
from bpr_edge.recognition.patterns import REJECTED, symmetries
from bpr_edge.recognition.training import train_patterns

ROWS, COLUMNS = np.mgrid[-1:2, -1:2]
# In degrees from +column towards +row. The symmetries give the other directions.
ANGLES = (0, 9, 17, 28, 36, 45)
WIDTHS = (1, 2, 4, 8, 15)
BLUR = 0.9
CROWDED_SAMPLES = 150
VIGILANCE = 0.93


def axes(angle: float) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's place along a line through the middle and across it, in spacings."""
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    return COLUMNS * cos + ROWS * sin, ROWS * cos - COLUMNS * sin


def stroke(angle: float, width: float, shift: float = 0, bend: float = 0) -> np.ndarray:
    """A light stroke, off the middle by `shift` pixels and curving by `bend` spacings at the window's rim."""
    along, across = axes(angle)
    apart = (across - bend * along**2) * round(spacing(np.float64(max(width / 2, 1)))) - shift
    return ndtr((apart + width / 2) / BLUR) - ndtr((apart - width / 2) / BLUR)


def crowded(random: np.random.Generator) -> np.ndarray:
    """A stroke as it comes in writing: it turns or ends here, and another may leave it or pass close by."""
    heading = random.uniform(0, 360)
    arms = [(heading, 1), (heading + random.uniform(100, 260), random.uniform(0.3, 1.3))]
    arms += [(random.uniform(0, 360), random.uniform(0, 1)) for _ in range(random.integers(2))]
    window = np.zeros((3, 3))
    for angle, ink in arms:
        along, across = axes(angle)
        window = np.maximum(window, ink * (along > 0) * np.exp(-((across / random.uniform(0.4, 0.7)) ** 2)))
    window[1, 1] = 1
    return window


def step(angle: float, shift: float, bend: float = 0) -> np.ndarray:
    along, across = axes(angle)
    return ndtr((across - bend * along**2 + shift) / 0.2)


def pairs(window: np.ndarray) -> np.ndarray:
    """The sum of the two opposite samples in each of the four directions."""
    return (window + window[::-1, ::-1])[(1, 2, 2, 2), (2, 2, 1, 0)]


def has_clear_direction(window: np.ndarray) -> bool:
    """Samples on the border between two labels would only breed tiny spheres."""
    second, first = np.sort(pairs(window))[-2:]
    return first - second > 0.35


def line_label(window: np.ndarray) -> int:
    """A line is light or dark as its middle is, and runs towards the pair of samples most like that."""
    light = window[1, 1] > window.mean()
    return LIGHT_LINES[pairs(window).argmax()] if light else DARK_LINES[pairs(window).argmin()]


def samples() -> tuple[np.ndarray, np.ndarray]:
    """The eight lines, their variations and dots, and then what is no line: steps and the rims of blots."""
    random = np.random.default_rng(0)
    lines = [stroke(0, 2), stroke(45, 2)]
    lines += [stroke(angle, width, shift) for angle in ANGLES for width in WIDTHS for shift in (0, 0.5)]
    lines += [stroke(angle, 4, 0, bend) for angle in ANGLES for bend in (-0.3, 0.3)]
    lines += filter(has_clear_direction, [crowded(random) for _ in range(CROWDED_SAMPLES)])
    others = [
        step(angle, shift, bend) for angle in (0, 15, 30, 45) for shift in (0, 0.2, 0.5) for bend in (0, 0.3)
    ]
    lines, others = (np.concatenate([symmetries(window) for window in group]) for group in (lines, others))
    # A dot is a line of no length, and counts as a level one.
    dot = np.exp(-(ROWS**2 + COLUMNS**2) / 0.2)
    labels = [*map(line_label, lines), LIGHT_LINES[0], DARK_LINES[0], *[REJECTED] * len(others)]
    return np.concatenate([lines, [dot, 1 - dot], others]), np.array(labels)


def train() -> Model:
    model = train_patterns(*samples(), vigilance=VIGILANCE)
    return replace(
        model, front_end=FrontEnd("lines", 1), description="Centre lines of dark and light strokes."
    )


if __name__ == "__main__":
    train().save(BUILT_IN_FOLDER / "lines.npz")
