"""Reading each kind of file, and making each kind of image from a file, on 2 MP."""

from collections.abc import Iterator
from functools import partial
from io import BytesIO

import cv2
import numpy as np
import pypdfium2
from PIL import ExifTags, Image
from skimage.filters import threshold_sauvola

from benchmarks.datasets import DATA, pixels
from benchmarks.images import TWO_MP, photograph, repeated
from benchmarks.peers import blur_and_canny
from benchmarks.speed.job import Job, plain
from bpr_edge import Detector, read_image
from bpr_edge.files.formats import default_model
from bpr_edge.files.reading import open_image
from bpr_edge.files.writing import render
from bpr_edge.options import OutputOptions


def file_jobs() -> Iterator[Job]:
    files = _files(Image.fromarray(photograph(TWO_MP, colour=True)))
    for name, content in files.items():
        yield Job(f"Read {name}", [content], plain(read_image), {"`imdecode`": plain(_decoded)}, threads=(1,))
    for name in ("binary", "soft", "softedge", "overlay"):
        options = OutputOptions(format=name)
        ours = partial(_rendered, Detector(default_model(options), threads=1), options)
        peers = {"Script, with an overlay": plain(_canny_overlay)} if name == "overlay" else {}
        peers["Script"] = plain(_canny_png)
        yield Job(f"JPEG to `{name}` PNG", [files["JPEG"]], plain(ours), peers, threads=(1,))
    page = Image.fromarray(repeated(pixels(DATA / "scans/images/DIBCO2009_H03.png", "L"), TWO_MP))
    scan = [_saved(page, "PDF", resolution=300)]
    yield Job("Read PDF", scan, plain(read_image), {"PDFium": plain(_pdfium_page)}, threads=(1,))
    ours = partial(_rendered, Detector("scan", threads=1), OutputOptions(format="ink"))
    yield Job("PDF to `ink` PDF", scan, plain(ours), {"PDFium, Sauvola": plain(_sauvola_pdf)}, threads=(1,))


def _files(rgb: Image.Image) -> dict[str, bytes]:
    turned, translucent = Image.Exif(), rgb.copy()
    turned[ExifTags.Base.Orientation] = 6
    translucent.putalpha(rgb.getchannel("G"))
    return {
        "JPEG": _saved(rgb, "JPEG", quality=90),
        "JPEG, turned": _saved(rgb, "JPEG", quality=90, exif=turned),
        "PNG": _saved(rgb, "PNG"),
        "PNG with alpha, which the peer drops": _saved(translucent, "PNG"),
        "TIFF, Deflate": _saved(rgb, "TIFF", compression="tiff_adobe_deflate"),
        "TIFF, LZW": _saved(rgb, "TIFF", compression="tiff_lzw"),
        "TIFF, CCITT G4": _saved(rgb.convert("1", dither=Image.Dither.NONE), "TIFF", compression="group4"),
        "WebP": _saved(rgb, "WEBP", method=0),
    }


def _saved(image: Image.Image, kind: str, **settings: object) -> bytes:
    stream = BytesIO()
    image.save(stream, kind, **settings)
    return stream.getvalue()


def _decoded(content: bytes) -> np.ndarray:
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)


def _canny_png(content: bytes) -> object:
    grey = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_GRAYSCALE)
    return cv2.imencode(".png", blur_and_canny(grey))


def _canny_overlay(content: bytes) -> object:
    image = _decoded(content)
    image.reshape(-1, 3)[np.flatnonzero(blur_and_canny(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)) > 0)] = (
        0,
        0,
        255,
    )
    return cv2.imencode(".png", image)


def _pdfium_page(content: bytes) -> np.ndarray:
    with pypdfium2.PdfDocument(content) as document:
        return document[0].render(300 / 72, grayscale=True).to_numpy()


def _sauvola_pdf(content: bytes) -> bytes:
    page = _pdfium_page(content)
    return _saved(Image.fromarray(page > threshold_sauvola(page, 51)), "PDF", resolution=300)


def _rendered(detector: Detector, options: OutputOptions, content: bytes) -> None:
    with open_image(content) as file:
        render(file, detector, options)
