"""JPEG 2000. OpenJPEG gives the components, and the boxes say which are colour, alpha or further bands."""

import math
import struct
from dataclasses import replace
from io import BytesIO
from typing import BinaryIO

import imagecodecs
import numpy as np

from bpr_edge.files.page import (
    METRES_PER_INCH,
    CutOffError,
    Decoder,
    Dpi,
    Load,
    Page,
    Pixels,
    Tag,
    metric_dpi,
)
from bpr_edge.files.viewing.orientation import Orientation
from bpr_edge.files.viewing.tones import cmyk_to_rgb, to_full_range, with_gaps

from .boxes import boxes

_START_OF_CODESTREAM, _END_OF_CODESTREAM, _CODING_STYLE = b"\xff\x4f\xff\x51", b"\xff\xd9", b"\xff\x52"
_EXTENT_AT, _COMPONENTS_AT, _WAVELET_AT = 8, 42, 13
_SIGNED = 0x80
_CMYK, _GREY, _YCC = 12, 17, 18
_COLOUR, _ALPHA, _PREMULTIPLIED = 0, 1, 2
_GEOTIFF_BOX = bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03")
_SAMPLE_BYTES = 10  # OpenJPEG's two copies in 32 bits, and the array.


class Jpeg2000(Decoder):
    def __init__(self, stream: BinaryIO) -> None:
        self.data = data = stream.read()
        outer = [] if data.startswith(_START_OF_CODESTREAM) else list(boxes(data))
        self.start = next((start for name, start, _ in outer if name == b"jp2c"), len(data) if outer else 0)
        if data.rfind(_END_OF_CODESTREAM) < self.start + _COMPONENTS_AT:
            raise CutOffError
        header = next((data[start:end] for name, start, end in outer if name == b"jp2h"), b"")
        self.boxes = {name: header[start:end] for name, start, end in reversed(list(boxes(header)))}
        right, bottom, left, top, count = struct.unpack_from(">4I16xH", data, self.start + _EXTENT_AT)
        self.sizes = [(bottom - top, right - left)]
        if b"ihdr" in self.boxes and struct.unpack_from(">II", self.boxes[b"ihdr"]) != self.sizes[0]:
            raise ValueError("its two headers give different sizes")
        components = data[self.start + _COMPONENTS_AT :][: 3 * count]
        self.depths, self.is_subsampled = components[::3], {*components[1::3], *components[2::3]} != {1}
        palette = self.boxes.get(b"pclr")
        self.bits = [
            depth % _SIGNED + 1 for depth in (palette[3 : 3 + palette[2]] if palette else self.depths)
        ]
        colour = self.boxes.get(b"colr", b"")
        self.space = int.from_bytes(colour[3:7]) if colour.startswith(b"\1") else None
        geotiffs = (data[start + 16 : end] for _, start, end in outer if data.startswith(_GEOTIFF_BOX, start))
        self.placement = _placement(next(geotiffs, b""))
        self.is_placed = bool(self.placement)

    def load(self, index: int) -> Load:
        count = max(len(self.bits), len(self.depths))
        layers = max(count - self._colour_count(count) + 1, 1)
        return Load(layers, math.prod(self.sizes[0]) * count * _SAMPLE_BYTES)

    def page(self, index: int) -> Page:
        planes = self._planes()
        kinds = self._kinds(planes)
        alpha = next((planes[at] for at, kind in kinds.items() if kind in (_ALPHA, _PREMULTIPLIED)), None)
        others = [planes[at] for at, kind in kinds.items() if kind not in (_ALPHA, _PREMULTIPLIED)]
        count = self._colour_count(len(others))
        shown, further = np.dstack(others[:count]) if count > 1 else others[0], others[count:]
        shown = cmyk_to_rgb(shown) if count == 4 else shown
        if alpha is not None and self.is_placed:  # Map programs mean "no data" by it.
            shown, *further = (with_gaps(layer, alpha == 0) for layer in (shown, *further))
        elif alpha is not None:
            scale = np.iinfo(shown.dtype).max / np.iinfo(alpha.dtype).max
            shown = np.dstack([shown, alpha if scale == 1 else (alpha * scale).astype(shown.dtype)])
        page = Orientation().page(shown, self._dpi(), premultiplied=_PREMULTIPLIED in kinds.values())
        return replace(page, further=tuple(further), placement=self.placement)

    def _colour_count(self, count: int) -> int:
        """GDAL calls bands grey unless it is told that they are RGB, which three or four mostly are."""
        if self.space == _CMYK and count >= 4:
            return 4
        return 1 if count < 3 or (count > 4 and self.space in (_GREY, None)) else 3

    def _kinds(self, planes: list[Pixels]) -> dict[int, int]:
        """What each component is, with the colours first and in their order."""
        if listed := self.boxes.get(b"cdef"):
            rows = sorted(struct.iter_unpack(">3H", listed[2:]), key=lambda row: (row[1] != _COLOUR, row[2]))
            # Where it reads the boxes, OpenJPEG has put the colours in order itself.
            kinds = {at if self._needs_boxes else row[0]: row[1] for at, row in enumerate(rows)}
            return kinds | {at: _COLOUR for at in range(len(planes)) if at not in kinds}
        kinds = dict.fromkeys(range(len(planes)), _COLOUR)
        # Some programs leave alpha undeclared. Unlike a measured band, it is mostly quite clear or opaque.
        if len(planes) in (2, 4) and self.space != _CMYK and not self.is_placed:
            opaque = planes[-1] == np.iinfo(planes[-1].dtype).max
            if opaque.any() and np.mean(opaque | (planes[-1] == 0)) > 0.5:
                kinds[len(planes) - 1] = _ALPHA
        return kinds

    @property
    def _needs_boxes(self) -> bool:
        return b"pclr" in self.boxes or self.space == _YCC

    def _planes(self) -> list[Pixels]:
        """Each component at full scale."""
        if self.is_subsampled and not self._needs_boxes and max(self.bits) <= 8:
            from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

            return list(np.moveaxis(np.atleast_3d(np.asarray(Jpeg2KImageFile(BytesIO(self.data)))), 2, 0))
        planes = _decode(self.data) if self._needs_boxes else self._components()
        return [
            to_full_range(plane, (1 << bits) - 1) if plane.dtype.kind == "u" else plane
            for plane, bits in zip(planes, self.bits, strict=True)
        ]

    def _components(self) -> list[Pixels]:
        """imagecodecs takes only components of one depth, so all are declared as deep as the deepest."""
        if len(set(self.depths)) == 1:
            return _decode(self.data[self.start :])
        codestream, deepest = bytearray(self.data[self.start :]), max(self.bits)
        end = _COMPONENTS_AT + 3 * len(self.bits)
        codestream[_COMPONENTS_AT:end:3] = bytes([deepest - 1]) * len(self.bits)
        is_reversible = codestream[codestream.index(_CODING_STYLE, end) + _WAVELET_AT]
        planes = _decode(codestream)
        for at, (bits, depth) in enumerate(zip(self.bits, self.depths, strict=True)):
            # The depth sets the level that is added to each sample and, in lossy coding, the steps' size.
            step = 1 if is_reversible else 1 << deepest - bits
            centred = np.rint((planes[at] - np.float64(1 << deepest - 1)) / step)
            if depth & _SIGNED:
                planes[at] = centred.astype(f"i{planes[at].itemsize}")
            else:
                planes[at] = (centred + (1 << bits - 1)).clip(0, (1 << bits) - 1).astype(planes[at].dtype)
        return planes

    def _dpi(self) -> Dpi | None:
        box = self.boxes.get(b"res ", b"")
        for name, start, _ in boxes(box):
            down, per_down, across, per_across, *powers = struct.unpack_from(">4H2b", box, start)
            if name == b"resc" and per_down and per_across:
                return metric_dpi(
                    across / per_across * 10 ** powers[1] * METRES_PER_INCH,
                    down / per_down * 10 ** powers[0] * METRES_PER_INCH,
                )
        return None


def _decode(data: bytes | bytearray) -> list[Pixels]:
    samples = imagecodecs.jpeg2k_decode(data, planar=True)
    return [samples] if samples.ndim == 2 else list(samples)


def _placement(geotiff: bytes) -> tuple[Tag, ...]:
    """GeoJP2 keeps its place on the map in a TIFF of one pixel."""
    if not geotiff:
        return ()
    from .tiff.decoder import Tiff

    return Tiff(BytesIO(geotiff)).placement(0)
