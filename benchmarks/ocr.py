"""What Tesseract reads on degraded synthetic pages, as they are and cleaned: ``python -m benchmarks.ocr``.

The pages share no code and no font with those that `scan` was trained on. It needs the program `tesseract`.
"""

import os
import re
import subprocess
import textwrap
from itertools import product
from pydoc_data.topics import topics

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from skimage.filters import threshold_sauvola

from benchmarks.learned_models import mask_f
from bpr_edge import Detector

SHAPE, LINES = (420, 1000), 8
PROSE = " ".join(re.findall(r"\b[A-Za-z]{2,}\b[,.]?", topics["execmodel"] + topics["objects"]))
SEVERITIES = {"light": 0.4, "heavy": 0.7, "severe": 1.0}
PAGES = 8
SAUVOLA_SETTINGS = list(product((15, 31, 61), (0.05, 0.1, 0.15, 0.2, 0.3, 0.45)))


def page(seed: int, severity: float) -> tuple[NDArray[np.uint8], NDArray[np.bool_], str]:
    """Print under fading, stains, show-through, grain and JPEG; its ink; and its text."""
    random = np.random.default_rng(seed)
    font = ImageFont.load_default(int(random.integers(28, 38)))

    def side(top: int) -> tuple[NDArray[np.float32], str]:
        words = PROSE[random.integers(len(PROSE) - 700) :][:700]
        text = "\n".join(textwrap.wrap(words, 1850 // font.size)[1 : LINES + 1])
        sheet = Image.new("L", SHAPE[::-1])
        ImageDraw.Draw(sheet).text((30, top), text, 255, font, spacing=12)
        return np.float32(sheet) / 255, text

    def patches(size: int, sharpness: float) -> NDArray[np.floating]:
        coarse = random.normal(size=[length // size + 2 for length in SHAPE])
        return 0.5 + np.tanh(sharpness * cv2.resize(coarse, SHAPE[::-1], interpolation=cv2.INTER_CUBIC)) / 2

    (front, text), (back, _) = side(20), side(int(random.integers(0, 45)))
    shade = 1 - 0.8 * cv2.GaussianBlur(front, (0, 0), 0.8) * (1 - 0.6 * severity * patches(150, 1))
    shade *= 1 - 0.55 * severity * cv2.GaussianBlur(back[:, ::-1], (0, 0), 1.5)
    shade *= 1 - 0.5 * severity * patches(120, 6) * patches(300, 3)
    shade *= 1 - 0.12 * severity * patches(3, 1)
    image = np.clip(225 * shade + random.normal(0, 7 * severity, SHAPE), 0, 255).astype(np.uint8)
    jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 75])[1]
    return cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE), front > 0.5, text


def errors(image: NDArray[np.uint8], text: str) -> int:
    """The edit distance from what Tesseract reads to the text, in characters."""
    read = subprocess.run(
        ["tesseract", "-", "-", "--psm", "6", "--dpi", "300"],
        input=cv2.imencode(".png", image)[1].tobytes(),
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
        capture_output=True,
        check=True,
    ).stdout.decode()
    wanted = np.array(list(" ".join(text.split())))
    places = distances = np.arange(len(wanted) + 1)
    for letter in " ".join(read.split()):
        distances = np.minimum(distances + 1, [distances[0] + 1, *distances[:-1] + (wanted != letter)])
        distances = np.minimum.accumulate(distances - places) + places
    return int(distances[-1])


def best_sauvola(image: NDArray[np.uint8], ink: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """With the settings that come nearest to this very page's true ink."""
    masks = (image < threshold_sauvola(image, window, k) for window, k in SAUVOLA_SETTINGS)
    return max(masks, key=lambda mask: mask_f(mask, ink))


def main() -> None:
    scan = Detector("scan")
    print("| Wrong characters | The page as it is | Sauvola | `scan` |\n| --- | --- | --- | --- |")
    for name, severity in SEVERITIES.items():
        wrong, length = np.zeros(3), 0
        for image, ink, text in (page(seed, severity) for seed in range(PAGES)):
            masks = best_sauvola(image, ink), scan.ink(image)
            wrong += [errors(shown, text) for shown in (image, *(np.uint8(255) * ~mask for mask in masks))]
            length += len(text)
        print(f"| {name} |", " | ".join(f"{share:.1%}" for share in wrong / length), "|", flush=True)


if __name__ == "__main__":
    main()
