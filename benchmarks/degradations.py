"""Seeded ways to spoil an 8-bit grey image."""

import io
import zlib
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from benchmarks.datasets import Sample

Degradation = Callable[[NDArray[np.uint8], np.random.Generator], NDArray]


def noise(sigma: float) -> Degradation:
    return lambda image, random: image + random.normal(0, sigma, image.shape)


def blur(sigma: float) -> Degradation:
    return lambda image, random: ndimage.gaussian_filter(image.astype(np.float32), sigma)


def salt_and_pepper(image: NDArray[np.uint8], random: np.random.Generator) -> NDArray:
    draw = random.random(image.shape)
    return np.where(draw < 0.01, 0, np.where(draw < 0.02, 255, image))


def jpeg(image: NDArray[np.uint8], random: np.random.Generator) -> NDArray:
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=20)
    return np.array(Image.open(file))


def shadow(image: NDArray[np.uint8], random: np.random.Generator) -> NDArray:
    """Half of the image falls to 30% of its light, over about a tenth of the diagonal."""
    angle = random.uniform(0, 2 * np.pi)
    rows, columns = np.indices(image.shape) - np.reshape(image.shape, (2, 1, 1)) / 2
    across = (rows * np.sin(angle) + columns * np.cos(angle)) / np.hypot(*image.shape)
    return image * (0.65 + 0.35 * np.tanh(across / 0.04))


DEGRADATIONS: dict[str, Degradation] = {
    "noise σ 10": noise(10),
    "noise σ 25": noise(25),
    "blur σ 2": blur(2),
    "blur σ 4": blur(4),
    "2% salt and pepper": salt_and_pepper,
    "JPEG quality 20": jpeg,
    "exposure 35%": lambda image, random: image * 0.35,
    "strong shadow": shadow,
}


def degraded(sample: Sample, name: str) -> Sample:
    """The same sample always gets the same damage."""
    random = np.random.default_rng(zlib.crc32(f"{sample.name} {name}".encode()))
    spoilt = DEGRADATIONS[name](sample.image, random)
    return sample._replace(image=np.clip(np.rint(spoilt), 0, 255).astype(np.uint8))
