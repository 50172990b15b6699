"""A pydicom plugin for compressed frames. Those that pydicom knows would each need a further package."""

import math
from typing import Any

import imagecodecs
from pydicom import uid
from pydicom.pixels.decoders.base import DecodeRunner

DECODER_DEPENDENCIES = dict.fromkeys(
    [*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes], ("imagecodecs",)
)
_END_OF_IMAGE = b"\xff\xd9"


def is_available(syntax: str) -> bool:
    return syntax in DECODER_DEPENDENCIES


def decode(frame: bytes, runner: DecodeRunner) -> bytes:
    """A frame's samples, interleaved. Its own header cannot ask for more room than the file's gave."""
    if _END_OF_IMAGE not in frame[-64:]:  # The codecs would make up the rest.
        raise ValueError("a frame stops short")
    shape = runner.rows, runner.columns, runner.samples_per_pixel
    room: Any = bytearray(math.prod(shape) * runner.bits_allocated // 8)
    if runner.transfer_syntax in uid.JPEG2000TransferSyntaxes:
        samples = imagecodecs.jpeg2k_decode(frame, out=room)
    elif runner.transfer_syntax in uid.JPEGLSTransferSyntaxes:
        samples = imagecodecs.jpegls_decode(frame, out=room)
    elif runner.samples_per_pixel == 1:
        samples = imagecodecs.jpeg_decode(frame, out=room)
    else:
        # The file's header names the colour space. Where the frame has a JFIF header, that knows better.
        is_ycc = runner.photometric_interpretation.startswith("YBR") or frame[6:10] == b"JFIF"
        is_lossy = runner.transfer_syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
        space = "YCbCr" if is_ycc and is_lossy else "RGB"
        samples = imagecodecs.jpeg_decode(frame, colorspace=space, outcolorspace="RGB", out=room)
        if is_lossy:
            runner.set_option("photometric_interpretation", "RGB")
    if samples.shape[:2] != shape[:2]:
        raise ValueError("a frame is not of the size that the header gives")
    runner.set_option("planar_configuration", 0)
    return samples.astype(f"<u{runner.bits_allocated // 8}", copy=False).tobytes()
