"""Small drawings and truth files for the evaluation tests."""

import io

import numpy as np
from PIL import Image
from scipy.io import savemat
from skimage.draw import circle_perimeter


def ring(radius=20, shape=(64, 80)):
    mask = np.zeros(shape, bool)
    mask[circle_perimeter(32, 40, radius)] = True
    return mask


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def mat_bytes(*labellers, compress=True, name="groundTruth"):
    """A file like those of BSDS, written by SciPy. Each labeller is a mask or a whole struct."""
    cells = np.empty((1, len(labellers)), object)
    for place, drawn in enumerate(labellers):
        cells[0, place] = (
            drawn
            if isinstance(drawn, dict)
            else {"Segmentation": np.ones(drawn.shape, np.uint16), "Boundaries": drawn}
        )
    file = io.BytesIO()
    savemat(file, {"note": "made for a test", name: cells}, do_compression=compress)
    return file.getvalue()
