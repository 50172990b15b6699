"""Compiling or loading every kernel before the first request. The container's build runs this file."""

from io import BytesIO

import numpy as np
from PIL import Image

from bpr_edge.detection.detector import Detector
from bpr_edge.files.formats import FORMATS
from bpr_edge.files.reading import open_image
from bpr_edge.files.writing import render
from bpr_edge.options import OutputOptions

from .models import Models


def warm(models: Models) -> None:
    """Run each model and each format once."""
    rows, columns = np.indices((96, 128))
    grey = np.where(np.hypot(rows - 48, columns - 64) < 30, 200, 40).astype(np.uint8)
    for model in models.values():
        for pixels in grey, np.dstack([grey] * 3), grey.astype(np.uint16):
            Detector(model).detect(pixels)
    Image.fromarray(grey).save(stream := BytesIO(), "JPEG")
    with open_image(stream) as file:
        for name in FORMATS:
            render(file, Detector(), OutputOptions.checked(format=name))


if __name__ == "__main__":
    warm(Models(None))
