"""Washers that come out as a ring with one hole and a closed rim: ``python -m benchmarks.washers [LIGHT]``.

Each of the 15 parts is varied as another camera, day or setting would vary it.
"""

import sys
from collections.abc import Callable

import cv2
import numpy as np

from benchmarks.datasets import DATA
from bpr_edge import Detector, read_image

OUTER_RADII, BORE = {"backlit": 680, "ring-lit": 378}, 0.807
Random = np.random.Generator


def dusty(image: np.ndarray, random: Random) -> np.ndarray:
    """With grains and fibres, pale under the ring light and dark against the back light."""
    layer, (height, width) = np.zeros(image.shape[:2], np.uint8), image.shape[:2]
    for x, y, length, thickness in random.integers((0, 0, 0, 1), (width, height, 14, 5), (150, 4)).tolist():
        end = np.rint((x, y) + length * random.normal(size=2)).astype(int).tolist()
        cv2.line(layer, (x, y), end, 255, thickness, cv2.LINE_AA)
    cover = cv2.GaussianBlur(layer, (0, 0), 1)[..., None] / 255 * 0.7
    return image + cover * (220 * (image[height // 2, width // 2, 1] < 128) - image)


CHANGES: dict[str, tuple[Callable[[np.ndarray, Random], np.ndarray], dict]] = {
    "as taken": (lambda image, _: image, {}),
    "turned and mirrored": (lambda image, _: image.transpose(1, 0, 2)[::-1, ::-1], {}),
    "cropped": (lambda image, random: image[random.integers(40) :, random.integers(150) : -100], {}),
    "a third of the light": (lambda image, _: image / 3, {}),
    "half as bright again": (lambda image, _: image * 1.5, {}),
    "noise of σ 6": (
        lambda image, random: image + 6 * random.standard_normal(image.shape[:2], "f")[..., None],
        {},
    ),
    "blur of σ 2": (lambda image, _: cv2.GaussianBlur(image, (0, 0), 2), {}),
    "dust": (dusty, {}),
    "sensitivity 0.25": (lambda image, _: image, {"sensitivity": 0.25}),
    "sensitivity 0.75": (lambda image, _: image, {"sensitivity": 0.75}),
    "sensitivity 0.9": (lambda image, _: image, {"sensitivity": 0.9}),
}


def faults(image: np.ndarray, radius: float, change: str, seed: int = 0) -> list[str]:
    """What is wrong with one varied part."""
    vary, options = CHANGES[change]
    image = np.ascontiguousarray(vary(image, np.random.default_rng(seed)).clip(0, 255).round(), np.uint8)
    detector, area = Detector(**options), np.pi * radius**2
    rings = [shape for shape in detector.shapes(image) if abs(shape.outline.area / area - 1) < 0.04]
    holes = [hole.area / area / BORE**2 for ring in rings for hole in ring.holes]
    checks = {
        "no ring": rings,
        f"{len(holes)} holes": not rings or (len(holes) == 1 and abs(holes[0] - 1) < 0.04),
        "open rim": any(abs(path.area / area - 1) < 0.04 for path in detector.trace(image)),
    }
    return [fault for fault, is_right in checks.items() if not is_right]


if __name__ == "__main__":
    for light in sys.argv[1:] or OUTER_RADII:
        images = [read_image(file) for file in sorted((DATA / "washers" / light).iterdir())]
        for change in CHANGES:
            found = [faults(image, OUTER_RADII[light], change, seed) for seed, image in enumerate(images)]
            wrong = {part: one for part, one in enumerate(found) if one}
            print(f"{light}, {change}: {len(images) - len(wrong)} of {len(images)}", wrong or "", flush=True)
