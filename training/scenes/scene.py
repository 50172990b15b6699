"""An image with all that training knows about it, and the dice that scenes are made with."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.float32]
Mask = NDArray[np.bool_]


class Scene(NamedTuple):
    family: str
    image: NDArray[Any]
    outlines: tuple[NDArray[np.int32], ...]  # The (row, column) of each labeller's edge pixels.
    radius: float
    unsure: Mask | None  # Where it does not matter what is found.
    scale: float | None  # The best one, if it matters.
    impulse_rank: int | None
    is_drawn: bool
    given_scale: float | None = None  # As if the user had asked for it.
    is_plain: bool = False


class Dice:
    def __init__(self, *seed: int) -> None:
        self.random = np.random.default_rng(seed)

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def between(self, low: float, high: float) -> float:
        return self.random.uniform(low, high)

    def around(self, low: float, high: float) -> float:
        """Evenly on a logarithmic scale."""
        return math.exp(self.random.uniform(math.log(low), math.log(high)))

    def whole(self, low: int, high: int) -> int:
        return min(int(self.around(low, high + 1)), high)

    def sign(self) -> int:
        return self.one_of(-1, 1)

    def one_of(self, *things: Any) -> Any:
        return things[self.random.integers(len(things))]

    def piece(self, shape: tuple[int, ...], *sides: int) -> tuple[slice, ...]:
        """Anywhere in an image. One side makes a square."""
        starts = (
            int(self.between(0, 1) * max(length - side, 0))
            for length, side in zip(shape[:2], sides * 2, strict=False)
        )
        return tuple(slice(start, start + side) for start, side in zip(starts, sides * 2, strict=False))

    def grain(self, shape: tuple[int, ...], sigma: float = 0) -> Plane:
        """Noise with a deviation of 1, blurred by `sigma`."""
        step = max(int(sigma / 3), 1)
        field = self.random.standard_normal(
            (shape[0] // step + 2, shape[1] // step + 2, *shape[2:]), np.float32
        )
        field = blurred(field, sigma / step)
        if step > 1:
            field = blurred(
                cv2.resize(field, None, fx=step, fy=step, interpolation=cv2.INTER_CUBIC), step / 2
            )
        field = field[: shape[0], : shape[1]]
        return (field - field.mean()) / (field.std() + np.float32(1e-9))

    def slant(self, shape: tuple[int, ...], upright: float = 0.3) -> Plane:
        """Each pixel's distance from a line through the middle."""
        angle = (
            self.one_of(0, 2, 4, 6, 0, 2, 1) * np.pi / 4
            if self.chance(upright)
            else self.between(0, 2 * np.pi)
        )
        rows, columns = np.indices(shape[:2], np.float32)
        return (rows - shape[0] // 2) * round(math.sin(angle), 9) + (columns - shape[1] // 2) * round(
            math.cos(angle), 9
        )


def blurred(image: NDArray[Any], sigma: float) -> Plane:
    image = np.asarray(image, np.float32)
    return cv2.GaussianBlur(image, (0, 0), sigma, borderType=cv2.BORDER_REFLECT) if sigma > 0.05 else image


def borders(labels: NDArray[Any]) -> Mask:
    """The pixels on both sides of every border."""
    found = np.zeros(labels.shape, bool)
    for own, values in (found, labels), (found.T, labels.T):
        differs = values[1:] != values[:-1]
        own[1:] |= differs
        own[:-1] |= differs
    return found


def grown(mask: Mask, reach: float) -> Mask:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3) <= reach
