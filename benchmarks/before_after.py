"""Draw the image at the top of the README."""

from pathlib import Path

import numpy as np
from PIL import Image

import bpr_edge

ROOT = Path(__file__).resolve().parents[1]


def main() -> None:
    scan = bpr_edge.read_image(ROOT / "samples" / "stained-scan.jpg")
    edges = np.where(bpr_edge.detect(scan)[..., None], np.uint8([20, 20, 20]), np.uint8(255))
    pair = np.hstack([scan[280:, 20:560], edges[280:, 20:560]])
    Image.fromarray(pair).quantize(64).save(ROOT / "docs" / "images" / "before-after.png", optimize=True)


if __name__ == "__main__":
    main()
