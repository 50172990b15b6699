"""Reading each kind of file beside ``cv2.imdecode``, and rendering each output, on one thread."""

import timeit
from collections.abc import Callable
from functools import partial
from io import BytesIO

import click
import cv2
import numpy as np
from PIL import Image

from benchmarks.whole_process import mosaics
from bpr_edge import Detector, read_image
from bpr_edge.files.reading import open_image
from bpr_edge.files.writing import render
from bpr_edge.options import OutputOptions

OUTPUTS = ["binary", "soft", "soft16", "overlay", "patterns", "controlnet", "tif", "jpg", "npy"]


def saved(image: Image.Image, kind: str, **settings: object) -> bytes:
    stream = BytesIO()
    image.save(stream, kind, **settings)
    return stream.getvalue()


def samples(rgb: Image.Image) -> dict[str, bytes]:
    turned, translucent = Image.Exif(), rgb.copy()
    turned[274] = 6
    translucent.putalpha(rgb.getchannel("G"))
    deep = Image.fromarray(np.asarray(rgb.convert("L")) * np.uint16(257))
    palette = rgb.convert("P")
    return {
        "JPEG": saved(rgb, "JPEG", quality=90),
        "JPEG, turned": saved(rgb, "JPEG", quality=90, exif=turned),
        "JPEG, CMYK": saved(rgb.convert("CMYK"), "JPEG", quality=90),
        "PNG": saved(rgb, "PNG"),
        "PNG, alpha": saved(translucent, "PNG"),
        "PNG, 16-bit": saved(deep, "PNG"),
        "TIFF": saved(rgb, "TIFF"),
        "TIFF, LZW": saved(rgb, "TIFF", compression="tiff_lzw"),
        "TIFF, Deflate": saved(rgb, "TIFF", compression="tiff_adobe_deflate"),
        "TIFF, palette": saved(palette, "TIFF"),
        "TIFF, G4": saved(rgb.convert("1", dither=Image.Dither.NONE), "TIFF", compression="group4"),
        "GIF": saved(palette, "GIF"),
        "BMP": saved(rgb, "BMP"),
        "PPM": saved(rgb, "PPM"),
        "WebP": saved(rgb, "WEBP", method=0),
    }


def milliseconds(work: Callable[[], object]) -> float:
    return 1000 * min(timeit.repeat(work, number=1, repeat=4))


def rendered(content: bytes, detector: Detector, name: str) -> None:
    with open_image(content) as file:
        render(file, detector, OutputOptions(format=name))


@click.command(help=__doc__)
@click.option("--height", default=1200)
def main(height: int) -> None:
    cv2.setNumThreads(1)
    files = samples(Image.fromarray(next(mosaics(height, height * 3 // 2))[..., ::-1]))
    print(f"{'reading':16}{'ours':>8}{'OpenCV':>11}")
    for name, content in files.items():
        flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
        theirs = milliseconds(partial(cv2.imdecode, np.frombuffer(content, np.uint8), flags))
        print(f"{name:16}{milliseconds(partial(read_image, content)):8.1f} ms{theirs:8.1f} ms")
    print("\nfrom JPEG to")
    for name in OUTPUTS:
        print(f"{name:16}{milliseconds(partial(rendered, files['JPEG'], Detector(threads=1), name)):8.1f} ms")


if __name__ == "__main__":
    main()
