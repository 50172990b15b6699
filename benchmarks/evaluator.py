"""How long ``bpr-edge evaluate`` takes on the 100 BSDS500 validation images at 30 thresholds."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks.datasets import DATA, FOLDERS, load


def gradient_map(grey: np.ndarray) -> np.ndarray:
    """A soft map that is not thinned, which is the most work for an evaluator."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1.4)
    slope = cv2.magnitude(cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1))
    return np.uint8(slope / slope.max() * 255)


def main() -> None:
    with tempfile.TemporaryDirectory() as maps:
        for sample in load("bsds"):
            cv2.imwrite(str(Path(maps, f"{sample.name}.png")), gradient_map(sample.image))
        command = [sys.executable, "-m", "bpr_edge", "evaluate", maps, DATA / FOLDERS["bsds"][1]]
        start = time.perf_counter()
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        print(f"{printed[printed.index('ODS') :]}{time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
