"""Bands of raw samples from a TIFF page, decoding no more than the strips or tiles that they cross."""

import itertools
import math
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
import tifffile
from tifffile import COMPRESSION

from bpr_edge.files.page import CutOffError, ImageError, Pixels

from .chain import GDAL_NODATA, MASK
from .inflater import Inflater
from .libtiff import decode_segment

_DEFLATE = (COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE)
# Not all that tifffile knows: its PNG codec, for one, corrupts the interpreter on a damaged strip.
_COMPRESSION_NAMES = """
    NONE CCITTRLE CCITTFAX3 CCITTFAX4 LZW PACKBITS ADOBE_DEFLATE DEFLATE ZSTD LZMA LERC WEBP
    OJPEG JPEG ALT_JPEG JPEG2000 APERIO_JP2000_YCBC APERIO_JP2000_RGB JPEG_2000_LOSSY JPEGXL JPEGXL_DNG
"""
JPEG_COMPRESSIONS = (6, 7, 33007, 34892)
_COMPRESSIONS = {COMPRESSION[name] for name in _COMPRESSION_NAMES.split()}
# Many programs store a whole image as one strip. Above this size a strip is read by rows where it can be.
LARGE_STRIP_BYTES = 16 << 20
_SMALL_LZW_BYTES = 4096  # Below this, starting libtiff costs more than it saves.
_OVERLAP_ROWS = 64  # The next band usually begins within this many rows of the last one's foot.
_LARGEST_TILE_OVERHANG = 1 << 26  # Pixels. Tiles may be larger than a small image, but not without end.


class StoredSamples:
    """`read(top, bottom)` gives (rows, width, samples), whatever the layout on disk."""

    def __init__(self, directory: tifffile.TiffPage, stream: BinaryIO, shift: int = 0) -> None:
        if directory.dtype is None or directory.dtype.kind not in "buif" or directory.imagedepth != 1:
            raise ImageError("its kind of samples is not supported; save it as a grey or RGB image")
        if directory.compression not in _COMPRESSIONS:
            name = getattr(directory.compression, "name", directory.compression)
            raise ImageError(f"TIFF compression {name} is not supported; save it with LZW or Deflate")
        self.directory, self.stream, self.shift = directory, stream, shift
        self.planes, _, self.height, self.width, self.interleaved = directory.shaped
        self.dtype, self.nodata = directory.dtype, _declared_nodata(directory)
        self.segment_rows = directory.tilelength if directory.is_tiled else directory.rowsperstrip
        self.segment_columns = directory.tilewidth if directory.is_tiled else self.width
        self.down = math.ceil(self.height / self.segment_rows)
        self.across = math.ceil(self.width / self.segment_columns)
        if (
            min(len(directory.dataoffsets), len(directory.databytecounts))
            < self.planes * self.down * self.across
        ):
            raise ValueError("some of its strips or tiles are not listed")
        if self.segment_rows * self.segment_columns > self.height * self.width + _LARGEST_TILE_OVERHANG:
            raise ValueError("its tiles are far larger than its image")
        self.row_bytes = _row_bytes(directory)
        self.by_rows = can_read_by_rows(directory)
        self.is_plain_lzw = directory.compression == COMPRESSION.LZW and _is_plain(directory)
        self.kept: dict[int, Pixels] = {}
        self.inflaters: dict[int, Inflater] = {}

    def read(self, top: int, bottom: int) -> Pixels:
        band = self._empty(bottom - top)
        for level in range(top // self.segment_rows, math.ceil(bottom / self.segment_rows)):
            start = level * self.segment_rows
            first, last = max(top - start, 0), min(bottom - start, self.segment_rows)
            target = band[start + first - top : start + last - top]
            if self.by_rows or bottom - top == self.height:
                self._fill(target, level, first)
            else:
                target[...] = self._level(level)[first:last]
        return band

    def unscanned(self, top: int, bottom: int) -> Pixels:
        """Which pixels of these rows lie in tiles that were left out."""
        absent = np.equal(self.directory.databytecounts[: self.down * self.across], 0).reshape(self.down, -1)
        rows, columns = np.arange(top, bottom), np.arange(self.width)
        return absent[rows // self.segment_rows][:, columns // self.segment_columns]

    def _empty(self, rows: int) -> Pixels:
        return np.empty((rows, self.width, self.planes * self.interleaved), self.dtype)

    def _level(self, level: int) -> Pixels:
        """A strip or a row of tiles. The latest are kept: bands overlap, and come a little out of order."""
        if level not in self.kept:
            if self.planes == self.across == self.down == 1:
                self.kept[level] = self._decode(0)[:, : self.width]
            else:
                # Using the oldest array again keeps each thread's allocator from hoarding one of its own.
                full = len(self.kept) >= 2 + _OVERLAP_ROWS // self.segment_rows
                rows = self.kept.pop(next(iter(self.kept))) if full else self._empty(self.segment_rows)
                self._fill(rows[: self.height - level * self.segment_rows], level, 0)
                self.kept[level] = rows
        return self.kept[level]

    def _fill(self, target: Pixels, level: int, first: int) -> None:
        """Decode the rows of one level, from its row `first` on."""
        last = first + len(target)
        for plane, column in itertools.product(range(self.planes), range(self.across)):
            index = (plane * self.down + level) * self.across + column
            left, sample = column * self.segment_columns, plane * self.interleaved
            part = target[:, left : left + self.segment_columns, sample : sample + self.interleaved]
            if not self.directory.databytecounts[index]:
                part[...] = self._absent()
            elif self.by_rows:
                part[...] = self._rows_of_strip(index, plane, first, last)
            else:
                part[...] = self._decode(index)[first:last, : part.shape[1]]

    def _absent(self) -> float:
        """Maps and slides may leave out empty blocks. Any other such file was never finished."""
        directory = self.directory
        is_map = directory.is_geotiff or GDAL_NODATA in directory.tags or directory.subfiletype & MASK
        if not (is_map or is_slide(directory)):
            raise ValueError("some of its strips or tiles were never written")
        return self._filler()

    def _filler(self) -> float:
        """As in GDAL, the no-data value or else 0."""
        if self.nodata is None:
            return 0
        with np.errstate(over="ignore", invalid="ignore"):
            stored = np.array(self.nodata).astype(self.dtype).item()
        return stored if self.dtype.kind == "f" or stored == self.nodata else 0

    def _decode(self, index: int) -> Pixels:
        directory = self.directory
        self.stream.seek(directory.dataoffsets[index] + self.shift)
        data = self.stream.read(min(directory.databytecounts[index], directory.parent.filehandle.size))
        if directory.compression == COMPRESSION.LERC:
            return self._decode_lerc(data)
        if directory.compression in JPEG_COMPRESSIONS and self.planes > 1:  # tifffile would take it for RGB.
            return imagecodecs.jpeg_decode(data, tables=directory.jpegtables, out=self._room())[..., None]
        rows = self.segment_rows
        if not directory.is_tiled:
            rows = min(rows, self.height - index % self.down * rows)
        coding = data, directory.compression, directory.fillorder
        if (
            directory.compression == COMPRESSION.CCITTFAX4
            and self.interleaved == directory.bitspersample == 1
        ):
            return decode_segment(*coding, (rows, self.segment_columns), 1)[..., None]
        if self.is_plain_lzw and len(data) > _SMALL_LZW_BYTES:
            return self._unpack(decode_segment(*coding, (rows, self.row_bytes), 8).ravel().data, rows)
        segment = directory.decode(
            data, index, jpegtables=directory.jpegtables, jpegheader=directory.jpegheader
        )
        return np.asarray(segment[0])[0]

    def _room(self) -> Any:
        """For a codec to decode into, so that a segment's own header cannot ask for more."""
        return bytearray(self.segment_rows * self.segment_columns * self.interleaved * self.dtype.itemsize)

    def _decode_lerc(self, data: bytes) -> Pixels:
        """LERC has a mask of its own, which tifffile drops. libtiff keeps NaN in it, or 8-bit alpha."""
        samples, known = imagecodecs.lerc_decode(data, masks=True, out=self._room())
        if known is not None and known.ndim == 3:  # A mask for each band.
            samples, known = np.moveaxis(samples, 0, 2), np.moveaxis(known, 0, 2)
        samples = np.atleast_3d(samples)
        if samples.shape[2] == self.interleaved - 1:
            opaque = np.ones(samples.shape[:2], bool) if known is None else known
            return np.dstack([samples, opaque * np.uint8(255)])
        if known is not None:
            samples[~known] = np.nan if self.dtype.kind == "f" else self._filler()
        return samples

    def _rows_of_strip(self, index: int, plane: int, first: int, last: int) -> Pixels:
        directory = self.directory
        offset, length = directory.dataoffsets[index] + self.shift, directory.databytecounts[index]
        start, end = first * self.row_bytes, last * self.row_bytes
        if directory.compression == COMPRESSION.NONE:
            self.stream.seek(offset + start)
            data = self.stream.read(max(0, min(end, length) - start))
        else:
            if plane not in self.inflaters or self.inflaters[plane].offset != offset:
                self.inflaters[plane] = Inflater(self.stream, offset, length)
            data = self.inflaters[plane].read(start, end)
        if len(data) < end - start:
            raise CutOffError
        return self._unpack(data, last - first)

    def _unpack(self, data: Any, rows: int) -> Pixels:
        directory, shape = self.directory, (rows, self.segment_columns, self.interleaved)
        if directory.bitspersample == 1:
            return imagecodecs.packints_decode(data, self.dtype, 1, runlen=math.prod(shape[1:])).reshape(
                shape
            )
        # The floating-point predictor has a byte order of its own.
        order = directory.parent.byteorder if directory.predictor < 3 else "="
        samples = np.frombuffer(data, self.dtype.newbyteorder(order)).reshape(shape)
        if directory.predictor == 1:
            return samples
        return tifffile.TIFF.UNPREDICTORS[directory.predictor](samples.astype(self.dtype), axis=-2)


def can_read_by_rows(directory: tifffile.TiffPage) -> bool:
    """Whether the page's strips are large, and stored so that any of their rows can be had alone."""
    return (
        not directory.is_tiled
        and (directory.compression == COMPRESSION.NONE or directory.compression in _DEFLATE)
        and directory.rowsperstrip * _row_bytes(directory) > LARGE_STRIP_BYTES
        and _is_plain(directory)
    )


def _is_plain(directory: tifffile.TiffPage) -> bool:
    """Whether `_unpack` can make samples of the page's bytes."""
    is_whole = directory.bitspersample in (1, 8, 16, 32, 64)
    return is_whole and directory.fillorder == 1 and not directory.is_subsampled


def _row_bytes(directory: tifffile.TiffPage) -> int:
    """Of a strip or tile."""
    samples = (directory.tilewidth or directory.shaped[3]) * directory.shaped[4]
    return math.ceil(samples * int(np.max(directory.bitspersample)) / 8)


def is_slide(directory: tifffile.TiffPage) -> bool:
    return directory.is_philips or directory.is_svs


def _declared_nodata(directory: tifffile.TiffPage) -> float | None:
    """tifffile's own reading refuses the largest 32-bit float, which is GDAL's usual choice."""
    text = directory.tags.valueof(GDAL_NODATA)
    try:
        return None if text is None else float(str(text).replace(",", "."))
    except ValueError:
        return None
