"""The peers with one setting for every image.

Edge Drawing is in OpenCV's contrib build, which cannot be installed beside the headless build. Benchmarks
include it when that is laid over their environment:

    uv run --with opencv-contrib-python-headless python -m benchmarks.accuracy
"""

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.feature import canny
from skimage.filters import threshold_otsu

HAS_EDGE_DRAWING = hasattr(cv2, "ximgproc")


def plain_canny(grey: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return cv2.Canny(grey, 100, 200) > 0


def blur_and_canny(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The peer for speed, so its result is left as OpenCV gives it."""
    return cv2.Canny(cv2.GaussianBlur(image, (5, 5), 0), 50, 150)


def blurred_canny(grey: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return blur_and_canny(grey) > 0


def slope(grey: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The length of the Sobel gradient, as a soft map."""
    smooth = cv2.GaussianBlur(grey, (0, 0), 1.4)
    return cv2.magnitude(cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1))


def gradient(grey: NDArray[np.uint8], sigma: float) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), sigma) * 16  # Canny takes whole-number slopes.
    return cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1)


def canny_at(dx: NDArray[np.float32], dy: NDArray[np.float32], high: float) -> NDArray[np.bool_]:
    return cv2.Canny(dx.astype(np.int16), dy.astype(np.int16), high / 2, high, L2gradient=True) > 0


def otsu_canny(grey: NDArray[np.uint8]) -> NDArray[np.bool_]:
    dx, dy = gradient(grey, 1)
    return canny_at(dx, dy, 1.5 * float(threshold_otsu(cv2.magnitude(dx, dy))))


def run_edge_drawing(grey: NDArray[np.uint8]) -> "cv2.ximgproc.EdgeDrawing":
    """Parameter-free Edge Drawing, holding its edge image and its segments."""
    drawing = cv2.ximgproc.createEdgeDrawing()
    settings = cv2.ximgproc.EdgeDrawing.Params()
    settings.PFmode = True
    drawing.setParams(settings)
    drawing.detectEdges(grey)
    return drawing


def edge_drawing(grey: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return run_edge_drawing(grey).getEdgeImage() > 0


PEERS = {
    "skimage.feature.canny": canny,
    "cv2.Canny(100, 200)": plain_canny,
    "blur + cv2.Canny(50, 150)": blurred_canny,
    "Canny at 1.5 × Otsu": otsu_canny,
    **({"Edge Drawing": edge_drawing} if HAS_EDGE_DRAWING else {}),
}
