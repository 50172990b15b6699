"""Small drawn images, and ways to save them."""

from io import BytesIO

import cv2
import numpy as np
import pydicom
import tifffile
from PIL import Image

from bpr_edge import Detector, open_image
from bpr_edge.files.writing import render
from bpr_edge.options import OutputOptions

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


def band_bytes(bands, **settings):
    """A TIFF of (height, width, bands)."""
    return tiff_bytes(bands, **{"photometric": "minisblack", "planarconfig": "contig"} | settings)


def dicom_bytes(pixels, model="MONOCHROME2", syntax=None, encode=None, padding=None, **tags):
    """`encode` compresses one frame."""
    file, samples = pydicom.Dataset(), 1 if model.startswith("MONO") else 3
    frames = pixels if pixels.ndim == 3 + (samples > 1) else pixels[None]
    file.file_meta = pydicom.dataset.FileMetaDataset()
    file.file_meta.TransferSyntaxUID = syntax or pydicom.uid.ExplicitVRLittleEndian
    file.SOPClassUID, file.SOPInstanceUID = pydicom.uid.CTImageStorage, "1.2.3"
    file.NumberOfFrames, file.Rows, file.Columns = frames.shape[:3]
    file.SamplesPerPixel, file.PhotometricInterpretation, file.PlanarConfiguration = samples, model, 0
    file.BitsAllocated = file.BitsStored = 8 * pixels.itemsize
    file.PixelRepresentation = int(pixels.dtype.kind == "i")
    file.PixelData = (
        pydicom.encaps.encapsulate([bytes(encode(frame)) for frame in frames], has_bot=False)
        if encode
        else frames.tobytes()
    )
    if padding is not None:
        file.add_new("PixelPaddingValue", "SS", padding)
    file.update(tags)
    file.save_as(stream := BytesIO(), enforce_file_format=True)
    return stream.getvalue()


def video(path, frames, codec="FFV1", rate=25):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), rate, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(frame[..., ::-1].copy())
    writer.release()
    return path


def disc(row, column, radius, smooth=False):
    """On 96 by 96 pixels. If `smooth`, each pixel holds the share of it that is covered."""
    rows, columns = np.indices((96, 96))
    depth = radius - np.hypot(rows - row, columns - column)
    return np.clip(depth + 0.5, 0, 1) if smooth else depth > 0


def result_of(content, **options):
    """What the command would write for a file."""
    with open_image(content) as file:
        return render(file, Detector(), OutputOptions.checked(**options)).data


def edges_of(content, **options):
    return np.load(BytesIO(result_of(content, format="npy", **options)))


def save(path, pixels):
    """Write an image in the format of its extension, making its folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path
