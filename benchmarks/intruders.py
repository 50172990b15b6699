"""How far a frame, a stamp or a stray value changes the rest of a map: ``python -m benchmarks.intruders``.

The figure is F of the rest of the map against the map of the untouched image.
"""

import sys
from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from benchmarks.datasets import load
from bpr_edge import Detector, Truth
from bpr_edge.evaluation.measures.berkeley import count, f_measure

# From a grey image of bytes: the image with the intruder, and where that lies. A frame makes both larger.
Intruder = Callable[[NDArray[np.uint8]], tuple[NDArray, NDArray[np.bool_]]]

RADIUS, CLEARANCE = 2, 8


def frame(width: int, value: int) -> Intruder:
    return lambda image: (
        np.pad(image, width, constant_values=value),
        np.pad(np.zeros(image.shape, bool), width, constant_values=True),
    )


def painted(
    draw: Callable[[NDArray[np.uint8], int, int], object], value: float, dtype: type, gain: float = 1
) -> Intruder:
    def intrude(image: NDArray[np.uint8]) -> tuple[NDArray, NDArray[np.bool_]]:
        draw(mask := np.zeros(image.shape, np.uint8), *image.shape)
        return np.where(mask, value, image * float(gain)).astype(dtype), mask > 0

    return intrude


def _hot(mask: NDArray[np.uint8], height: int, width: int) -> None:
    mask[height // 3, width // 2 : width // 2 + 2] = 1


def _corner(mask: NDArray[np.uint8], height: int, width: int) -> None:
    cv2.fillPoly(mask, [np.int32([[0, 0], [width // 2, 0], [0, height // 2]])], 1)


def _bar(mask: NDArray[np.uint8], height: int, width: int) -> None:
    mask[height - 30 : height - 22, width - 130 : width - 30] = 1


def _stamp(mask: NDArray[np.uint8], height: int, width: int) -> None:
    cv2.putText(mask, "2024-06-17", (width - 150, height - 20), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 1, 2)


INTRUDERS = {
    "hot pixels in 16 bits": painted(_hot, 65535, np.uint16, 4),
    "fill value of -9999": painted(_corner, -9999, np.float32, 1 / 255),
    "scale bar": painted(_bar, 255, np.uint8),
    "scale bar in 16 bits": painted(_bar, 65535, np.uint16, 4),
    "date stamp": painted(_stamp, 255, np.uint8),
    "white frame of 1 px": frame(1, 255),
    "white frame of 16 px": frame(16, 255),
    "black frame of 50 px": frame(50, 0),
}


def agreement(detector: Detector, image: NDArray[np.uint8], intruder: Intruder) -> float:
    changed, covered = intruder(image)
    inside = tuple(
        slice((grown - side) // 2, (grown + side) // 2)
        for grown, side in zip(covered.shape, image.shape, strict=True)
    )
    rest = ~ndimage.maximum_filter(covered, 2 * CLEARANCE + 1)[inside]
    before, after = detector.detect(image) & rest, detector.detect(changed)[inside] & rest
    return float(f_measure(count(after, Truth.of([before], radius=RADIUS))))


def main(model: str = "basic") -> None:
    images = [sample.image for name in ("bsds", "uded", "scans") for sample in load(name)]
    print(f"{len(images)} images{'':16} median  worst")
    for name, intruder in INTRUDERS.items():
        scores = [agreement(Detector(model, threads=1), image, intruder) for image in images]
        print(f"{name:26} {np.median(scores):6.3f} {min(scores):6.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
