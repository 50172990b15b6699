"""DICOM, by pydicom. Of all its tags, only those that say what the pixels mean are looked at."""

import math
import os
import threading
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from io import BytesIO
from typing import Any, BinaryIO

import numpy as np
from pydicom import Dataset, filereader, pixels, uid
from pydicom.pixels.decoders.base import Decoder as FrameDecoder

from bpr_edge.files.limits import ALWAYS_FREE_BYTES, MAX_PIECES, check_count
from bpr_edge.files.page import (
    CutOffError,
    Decoder,
    ImageError,
    Load,
    Page,
    Pixels,
    TooLargeError,
    calibrated,
)
from bpr_edge.files.viewing.orientation import Orientation
from bpr_edge.files.viewing.tones import to_full_range, with_gaps

from . import plugin

_PREAMBLE_BYTES, _META_GROUP, _UNDEFINED_LENGTH = 128, 2, 0xFFFFFFFF
_PIXEL_TAGS = {0x7FE00010: "PixelData", 0x7FE00008: "FloatPixelData", 0x7FE00009: "DoubleFloatPixelData"}
_ITEM, _END_OF_ITEMS = b"\xfe\xff\x00\xe0", b"\xfe\xff\xdd\xe0"
_CENTIMETRES = 3
_SAMPLE_BYTES = 20  # The stored samples, a decoder's copies, and floating point for colour or a rescale.
_ONE_AT_A_TIME = threading.Lock()  # The filters of `warnings` belong to the whole process.


class _Metered:
    """A stream that ends the reading of endless tags, each of which would become an object."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream, self.seek, self.tell, self.reads = stream, stream.seek, stream.tell, 0

    def read(self, size: int) -> bytes:
        self.reads += 1
        check_count(self.reads, "pieces of header", MAX_PIECES)
        return self.stream.read(size)


class Dicom(Decoder):
    def __init__(self, stream: BinaryIO) -> None:
        self.stream, self.keyword, self.value_type, self.length = stream, "", "", 0
        with _quiet():
            self.tags = self._read_header()
            self.options = pixels.as_pixel_options(self.tags, pixel_keyword=self.keyword)
            self.options["pixel_vr"] = self.value_type
            count = self.options["number_of_frames"]
            check_count(count)
            self.sizes = [(self.options["rows"], self.options["columns"])] * count
            self.frame_decoder = _frame_decoder(self.syntax)
            self._check_complete()
        self.frames: Iterator[tuple[Pixels, dict[str, Any]]] = iter(())
        self.next_frame = -1

    def load(self, index: int) -> Load:
        return Load(1, math.prod(self.sizes[0]) * self.options["samples_per_pixel"] * _SAMPLE_BYTES)

    def page(self, index: int) -> Page:
        if index != self.next_frame:
            # Without a table of offsets, each compressed frame is found by way of all those before it.
            indices = range(index, len(self.sizes)) if index else None
            self.stream.seek(self.start)
            self.frames = self.frame_decoder.iter_array(self.stream, indices=indices, **self.options)
        self.next_frame = -1
        stored, _ = next(self.frames)
        self.next_frame = index + 1
        stored = stored.astype(stored.dtype.newbyteorder("="), copy=False)
        with _quiet():
            return calibrated(Orientation().page(self._shown(stored, index), None), self._pixel_mm(index))

    def _read_header(self) -> Dataset:
        """All that comes before the pixels. `dcmread` would inflate a deflated file of any size."""
        if self.stream.read(_PREAMBLE_BYTES + 4)[_PREAMBLE_BYTES:] != b"DICM":
            self.stream.seek(0)
        metered: Any = _Metered(self.stream)
        try:
            meta = filereader.read_dataset(
                metered, False, True, stop_when=lambda tag, *_: tag.group != _META_GROUP
            )
            self.syntax = syntax = uid.UID(meta.get("TransferSyntaxUID") or uid.ImplicitVRLittleEndian)
            if syntax == uid.DeflatedExplicitVRLittleEndian:
                self.stream = _inflated(self.stream)
                metered = _Metered(self.stream)
            order = syntax == uid.ImplicitVRLittleEndian, syntax != uid.ExplicitVRBigEndian
            tags = filereader.read_dataset(metered, *order, stop_when=self._is_pixels)
        except (EOFError, OSError) as error:
            if isinstance(error.__context__, TooLargeError):
                raise error.__context__ from None
            raise error if getattr(error, "errno", None) else CutOffError from None
        if not self.keyword:
            if "Rows" in tags or "SOPClassUID" not in tags or "Image" in tags.SOPClassUID.name:
                raise CutOffError
            raise ImageError("the DICOM file holds no image; it may be a report, a plan or an index")
        tags.file_meta = meta  # type: ignore[assignment]
        self.start = self.stream.tell() + (12 if self.value_type else 8)
        return tags

    def _is_pixels(self, tag: int, value_type: str | None, length: int) -> bool:
        if tag in _PIXEL_TAGS:
            self.keyword, self.value_type, self.length = _PIXEL_TAGS[tag], value_type or "", length
        return tag in _PIXEL_TAGS

    def _check_complete(self) -> None:
        end = self.stream.seek(0, os.SEEK_END)
        if self.length != _UNDEFINED_LENGTH:
            if self.start + self.length > end:
                raise CutOffError
            samples = (
                2 if self.tags.PhotometricInterpretation == "YBR_FULL_422" else self.tags.SamplesPerPixel
            )
            bits = len(self.sizes) * math.prod(self.sizes[0]) * samples * self.tags.BitsAllocated
            if 8 * self.length < bits and not self.syntax.is_encapsulated:
                raise ValueError("it has fewer pixels than its header gives")
            return
        self.stream.seek(self.start)
        while (item := self.stream.read(8)).startswith(_ITEM):
            self.stream.seek(int.from_bytes(item[4:], "little"), os.SEEK_CUR)
        if not item.startswith(_END_OF_ITEMS):
            raise CutOffError

    def _shown(self, stored: Pixels, index: int) -> Pixels:
        tags, model = self.tags, self.tags.PhotometricInterpretation
        if model == "PALETTE COLOR":
            return pixels.apply_color_lut(stored, tags)
        bits = tags.get("BitsStored")
        if stored.ndim == 3 or bits == 1:
            return to_full_range(stored, (1 << bits) - 1) if stored.dtype.kind == "u" else stored
        padding = self._padding(stored)
        values, white = self._rescaled(stored, index), None
        if model == "MONOCHROME1":
            # Turned over within the range that its bits can hold.
            ends = {"u": (0, (1 << (bits or 0)) - 1), "i": (-1, 0), "f": (0, 0)}[stored.dtype.kind]
            white = self._rescaled(np.array(ends, stored.dtype), index).sum(dtype=values.dtype)
        values = values if white is None else white - values
        return values if padding is None or not padding.any() else with_gaps(values, padding)

    def _rescaled(self, stored: Pixels, index: int) -> Pixels:
        """In the modality's own units, such as Hounsfield's."""
        if self.tags.get("ModalityLUTSequence"):
            return pixels.apply_modality_lut(stored, self.tags)
        group = self._group("PixelValueTransformationSequence", index)
        slope, intercept = float(group.get("RescaleSlope") or 1), float(group.get("RescaleIntercept") or 0)
        if (slope, intercept) == (1, 0):
            return stored
        values = np.multiply(stored, slope, dtype=np.promote_types(stored.dtype, np.float32))
        values += intercept
        return values

    def _padding(self, stored: Pixels) -> Pixels | None:
        """The pixels that only fill the image out to a rectangle."""
        prefix = self.keyword.removesuffix("Data")
        ends = [self.tags.get(f"{prefix}Padding{name}") for name in ("Value", "RangeLimit")]
        if ends[0] is None:
            return None
        # Scanners write a negative value as unsigned, and the reverse.
        given = np.array([end for end in ends if end is not None]).astype(stored.dtype)
        return stored == given[0] if len(given) == 1 else (stored >= given.min()) & (stored <= given.max())

    def _pixel_mm(self, index: int) -> tuple[float, float] | None:
        """DICOM gives the distance between rows first."""
        group, tags = self._group("PixelMeasuresSequence", index), self.tags
        try:
            spacing = group.get("PixelSpacing") or tags.get("ImagerPixelSpacing")
            if spacing := spacing or tags.get("NominalScannedPixelSpacing"):
                return float(spacing[1]), float(spacing[0])
            (only,) = {
                (10 * abs(region.PhysicalDeltaX), 10 * abs(region.PhysicalDeltaY))
                for region in tags.get("SequenceOfUltrasoundRegions", ())
                if region.PhysicalUnitsXDirection == region.PhysicalUnitsYDirection == _CENTIMETRES
            }
        except (TypeError, ValueError, AttributeError):
            return None
        return only

    def _group(self, name: str, index: int) -> Dataset:
        """Where a frame's tags stand: with that frame, with all frames, or in the file itself."""
        own = (self.tags.get("PerFrameFunctionalGroupsSequence") or ())[index : index + 1]
        for groups in (*own, *(self.tags.get("SharedFunctionalGroupsSequence") or ())):
            if found := groups.get(name):
                return found[0]
        return self.tags


@contextmanager
def _quiet() -> Iterator[None]:
    """As it reads a tag, pydicom warns of any harmless departure from the standard, and quotes the value."""
    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"):
        yield


@cache
def _frame_decoder(syntax: uid.UID) -> FrameDecoder:
    if plugin.is_available(syntax):
        decoder = FrameDecoder(syntax)
        decoder.add_plugin("imagecodecs", (plugin.__name__, "decode"))
        return decoder
    try:
        return pixels.get_decoder(syntax)
    except NotImplementedError:
        cause = f"DICOM transfer syntax {syntax.name[:80]} is not supported"
        raise ImageError(f"{cause}; decompress it first, as with: gdcmconv --raw") from None


def _inflated(stream: BinaryIO) -> BinaryIO:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    content = inflater.decompress(stream.read(), ALWAYS_FREE_BYTES)
    if len(content) == ALWAYS_FREE_BYTES:
        raise TooLargeError(
            f"too large: a deflated DICOM file may hold {ALWAYS_FREE_BYTES / 1e6:g} MB; "
            "decompress it first, as with: gdcmconv --raw"
        )
    return BytesIO(content)
