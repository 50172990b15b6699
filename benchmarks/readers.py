"""Reading DICOM, video and many bands, beside the library that does the decoding."""

import tempfile
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pydicom
import tifffile
from pydicom.pixels import apply_modality_lut

from benchmarks.images import photograph
from benchmarks.measuring import best_times
from bpr_edge import open_image
from tests.files.images import band_bytes, dicom_bytes, video


def main() -> None:
    print("| File | bpr-edge | Library | Ratio |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for name, source, peer in _cases(Path(folder)):
            ours, theirs = best_times([partial(_read, source), partial(peer, source)], turns=20)
            print(f"| {name} | {1000 * ours:.2f} ms | {1000 * theirs:.2f} ms | {ours / theirs:.2f} |")


def _cases(folder: Path) -> Iterator[tuple]:
    def deep(side: int) -> np.ndarray:
        return photograph((side, side), colour=False) * np.uint16(16)

    hounsfield = {"RescaleSlope": 1, "RescaleIntercept": -1024, "PixelSpacing": [0.5, 0.5]}
    jpeg2000 = {
        "syntax": pydicom.uid.JPEG2000Lossless,
        "encode": partial(imagecodecs.jpeg2k_encode, codecformat="j2k"),
    }
    yield "DICOM, 512 × 512, rescaled", dicom_bytes(deep(512), **hounsfield), _pydicom
    yield "DICOM, 2048 × 2048", dicom_bytes(deep(2048)), _pydicom
    yield "DICOM, 50 frames, rescaled", dicom_bytes(np.stack([deep(512)] * 50), **hounsfield), _pydicom
    yield "DICOM, JPEG 2000", dicom_bytes(deep(512), **jpeg2000), _pydicom
    frames = [np.roll(photograph((720, 1280), colour=True), 3 * shift, axis=1) for shift in range(60)]
    for extension in ("mp4", "mkv"):
        yield (
            f"{extension.upper()}, 60 frames of 720p",
            video(folder / f"a.{extension}", frames, "mp4v"),
            _opencv,
        )
    small = [cv2.resize(frame, (320, 240)) for frame in frames]
    yield "MP4, 60 frames of 320 × 240", video(folder / "small.mp4", small, "mp4v"), _opencv
    bands = band_bytes(np.dstack([deep(1024)] * 8), compression="zlib")
    yield "TIFF, 8 bands, Deflate", bands, lambda content: tifffile.imread(BytesIO(content), maxworkers=1)


def _read(source: bytes | Path) -> None:
    with open_image(source) as file:
        for page in file:
            for layer in page.layers:
                layer[:]


def _pydicom(content: bytes) -> None:
    file = pydicom.dcmread(BytesIO(content))
    apply_modality_lut(file.pixel_array, file)


def _opencv(path: Path) -> None:
    capture = cv2.VideoCapture(str(path))
    while (frame := capture.read()[1]) is not None:
        cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)


if __name__ == "__main__":
    main()
