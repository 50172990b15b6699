"""Draw the image at the top of the README: two samples, Canny's edges, and ours."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

import bpr_edge
from benchmarks.peers import blurred_canny

ROOT = Path(__file__).resolve().parents[1]
PIECES = {"stained-scan.jpg": np.s_[300:540, 40:420], "micrograph.jpg": np.s_[40:280, 40:420]}
TITLES = "Image", "Blur + cv2.Canny(50, 150)", "bpr_edge.detect(image)"
GAP, TITLE_HEIGHT = 6, 28


def main() -> None:
    rows = []
    for name, piece in PIECES.items():
        image = bpr_edge.read_image(ROOT / "samples" / name)
        image = image if image.ndim == 3 else np.dstack([image] * 3)
        maps = blurred_canny(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)), bpr_edge.detect(image)
        panels = image, *(np.where(edges[..., None], np.uint8([20, 20, 20]), np.uint8(245)) for edges in maps)
        rows.append(np.hstack([_with_room(panel[piece], GAP, GAP) for panel in panels]))
    sheet = Image.fromarray(_with_room(np.vstack(rows), TITLE_HEIGHT, 0))
    for index, title in enumerate(TITLES):
        ImageDraw.Draw(sheet).text(
            (index * sheet.width // len(TITLES) + GAP, GAP), title, "black", font_size=18
        )
    sheet.quantize(64).save(ROOT / "docs" / "images" / "before-after.png", optimize=True)


def _with_room(panel: np.ndarray, above: int, left: int) -> np.ndarray:
    return np.pad(panel, ((above, 0), (left, 0), (0, 0)), constant_values=255)


if __name__ == "__main__":
    main()
