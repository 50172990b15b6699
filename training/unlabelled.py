"""Photographs without labels, gathered from a folder tree, for the teacher to outline."""

import io
import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError
from torch import Tensor

from training.photographs import stretched

# In pixels: that of a BSDS500 photograph, and twice that where an image has the detail.
AREAS = (154_000, 310_000)
SHORTEST_SIDE = 240
# Thumbnails that correlate this well are one image.
SAME_IMAGE = 0.95
# A Qt resource file holds each WebP image whole, after its length.
_IN_RESOURCE = re.compile(rb"(....)(?=RIFF....WEBP)", re.DOTALL)


def unlabelled(folder: Path) -> Iterator[Tensor]:
    """Each opaque JPEG or WebP image once for each of `AREAS` that it fills, (3, H, W) in 0..1."""
    seen = np.zeros((1, 12 * 12))
    for content in sorted(_contents(folder), key=len, reverse=True):
        try:
            image = Image.open(io.BytesIO(content))
        except UnidentifiedImageError:  # Packages hold misnamed files too.
            continue
        if image.mode != "RGB" or min(image.size) < max(SHORTEST_SIDE, max(image.size) / 3):
            continue
        thumbnail = np.ravel(image.convert("L").resize((12, 12), Image.Resampling.BOX)).astype(float)
        thumbnail = (thumbnail - thumbnail.mean()) / (12 * thumbnail.std() + 1e-6)
        if (seen @ thumbnail).max() > SAME_IMAGE:
            continue
        seen = np.vstack([seen, thumbnail])
        own = image.width * image.height
        for area in [area for area in AREAS if area <= own] or [own]:
            size = [round(side * math.sqrt(area / own) / 8) * 8 for side in image.size]
            yield stretched(np.array(image.resize(size, Image.Resampling.LANCZOS, reducing_gap=3)))


def _contents(folder: Path) -> Iterator[bytes]:
    for path in sorted(path for path in folder.rglob("*") if not path.is_symlink()):
        if path.suffix in (".jpg", ".jpeg", ".webp"):
            yield path.read_bytes()
        elif path.suffix == ".rcc":
            resource = path.read_bytes()
            for found in _IN_RESOURCE.finditer(resource):
                yield resource[found.end() : found.end() + int.from_bytes(found[1])]
