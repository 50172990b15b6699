"""Small drawn images, and ways to save them."""

from io import BytesIO

import numpy as np
import tifffile
from PIL import Image

UTM_TAGS = [
    (33550, 12, 3, (30.0, 30.0, 0.0), False),
    (33922, 12, 6, (0.0, 0.0, 0.0, 500000.0, 4100000.0, 0.0), False),
    (34735, 3, 16, (1, 1, 0, 3, 1024, 0, 1, 1, 1026, 34737, 9, 0, 3072, 0, 1, 32633), False),
    (34737, 2, 0, " UTM 33N|", False),
]


def shapes(seed=0, height=48, width=70):
    """A box and a disc on a plain ground, placed by the seed. No turn or flip maps it onto itself."""
    shift = np.random.default_rng(seed).integers(0, 8, 4)
    rows, columns = np.mgrid[:height, :width]
    image = np.full((height, width), 40 + seed % 40, np.uint8)
    image[4 + shift[0] : height // 2, 4 + shift[1] : width // 3] = 220
    image[np.hypot(rows - 0.55 * height - shift[2], columns - 0.6 * width - shift[3]) < height / 5] = 150
    return image


def coloured(seed=0, height=48, width=70):
    grey = shapes(seed, height, width)
    return np.dstack([grey, 255 - grey, grey // 2])


def pillow_bytes(pixels, kind, *more, **settings):
    """A file as Pillow saves it. Further images become frames."""
    stream = BytesIO()
    if more:
        settings |= {"save_all": True, "append_images": [Image.fromarray(frame) for frame in more]}
    Image.fromarray(pixels).save(stream, kind, **settings)
    return stream.getvalue()


def tiff_bytes(*pages, **settings):
    stream = BytesIO()
    with tifffile.TiffWriter(stream, byteorder=settings.pop("byteorder", None)) as writer:
        for page in pages:
            writer.write(page, metadata=None, **settings)
    return stream.getvalue()


def save(path, pixels):
    """Write an image in the format of its extension, making its folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path
