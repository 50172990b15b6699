"""TIFF: which directories are pages, and what each says of itself. Pixels stay on disk until asked for."""

import math
from dataclasses import replace
from typing import BinaryIO, NamedTuple

import tifffile

from bpr_edge.files.limits import check_count
from bpr_edge.files.page import (
    CutOffError,
    Decoder,
    Dpi,
    ImageError,
    Load,
    Page,
    Size,
    Tag,
    calibrated,
    tagged_dpi,
)
from bpr_edge.files.stacks import read_stack
from bpr_edge.files.viewing.orientation import Orientation

from .chain import MASK, OVERVIEW, PLACEMENT_TAGS, count_directories
from .samples import LARGE_STRIP_BYTES, StoredSamples, can_read_by_rows
from .tones import Layer, Tones, count_layers
from .turned_rows import TurnedRows

_DNG_VERSION, _CANON_RAW = 50706, b"CR\2"
_CAMERA_TAGS = {"ExposureTime", "FocalLength"}
_STREAMED_PIXELS = 2_000_000  # Of the bands of rows that threads hold as stored.


class _Entry(NamedTuple):
    directory: int
    size: Size
    load: Load
    mask: int | None = None  # The directory that says where it has data.
    shift: int = 0  # Bytes from the directory's own samples, in a stack that has only one directory.


class Tiff(Decoder):
    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream
        header = stream.read(16)
        directories = count_directories(stream)
        stream.seek(0)
        # For these microscope formats tifffile would guess at directories, or look for other files.
        self.file = tifffile.TiffFile(
            stream,
            name="image",
            is_lsm=False,
            is_scanimage=False,
            is_ome=False,
            is_mmstack=False,
            is_ndtiff=False,
        )
        self.entries = self._list_pages(directories)
        if header[8:11] == _CANON_RAW or self._is_raw_photo():
            raise ImageError("a camera's raw file is not supported; develop it to TIFF or JPEG first")
        if len(self.entries) == 1:
            self.entries = self._list_stack(self.entries[0])
        self.sizes = [entry.size for entry in self.entries]
        self.is_placed = any(code in self.file.pages.first.tags for code in PLACEMENT_TAGS)
        first = self._directory(self.entries[0].directory) if self.entries else self.file.pages.first
        self.stack = read_stack(first.description, _resolution(first), len(self.entries))

    def load(self, index: int) -> Load:
        return self.entries[index].load

    def page(self, index: int) -> Page:
        return self._page(index, streamed=False)

    def streamed_page(self, index: int) -> Page:
        return self._page(index, streamed=True)

    def placement(self, index: int) -> tuple[Tag, ...]:
        tags = map(self._directory(self.entries[index].directory).tags.get, PLACEMENT_TAGS)
        return tuple((tag.code, int(tag.dtype), tag.count, self._value(tag)) for tag in tags if tag)

    def _page(self, index: int, *, streamed: bool) -> Page:
        entry = self.entries[index]
        directory = self._directory(entry.directory)
        orientation = _orientation(directory)
        mask = None if entry.mask is None else StoredSamples(self._directory(entry.mask), self.stream)
        samples = StoredSamples(directory, self.stream, entry.shift)
        tones = Tones(samples, mask, is_placed=self.is_placed, streamed=streamed)

        def upright(layer: Layer) -> TurnedRows:
            return TurnedRows(layer, orientation)

        resolution = _resolution(directory)
        page = Page(
            upright(tones.shown),
            resolution and tagged_dpi(*resolution, directory.tags.valueof("ResolutionUnit")),
            # The placement describes the stored grid, so it would be wrong for a turned one.
            self.placement(index) if self.is_placed and not any(orientation) else (),
            tuple(map(upright, tones.further)),
            tones.opacity and upright(tones.opacity),
            "camera" if _CAMERA_TAGS.intersection(directory.tags.valueof("ExifTag") or ()) else None,
        )
        page = calibrated(page, self.stack and self.stack.pixel_mm(index))
        return replace(page, dpi=orientation.dpi(page.dpi))

    def _directory(self, index: int) -> tifffile.TiffPage:
        return self.file.pages.get(index, cache=False).aspage()

    def _list_pages(self, directories: int) -> list[_Entry]:
        pages: list[_Entry] = []
        overviews: list[_Entry] = []
        for index in range(directories):
            directory = self._directory(index)
            segments = zip(directory.dataoffsets, directory.databytecounts, strict=False)
            # Some programs overstate the length of an uncompressed strip.
            longest = directory.nbytes if directory.compression == 1 and not directory.is_tiled else math.inf
            if any(start + min(length, longest) > self.file.filehandle.size for start, length in segments):
                raise CutOffError
            stored = int(directory.imagelength), int(directory.imagewidth)
            if not directory.subfiletype & MASK:
                entry = _Entry(index, _orientation(directory).size(*stored), _load(directory))
                (overviews if directory.subfiletype & OVERVIEW else pages).append(entry)
            elif pages and stored == self._directory(pages[-1].directory).shaped[2:4]:
                load = Load(
                    pages[-1].load.layers,
                    *map(sum, zip(pages[-1].load[1:], _load(directory)[1:], strict=True)),
                )
                pages[-1] = pages[-1]._replace(mask=index, load=load)
        if self.file.is_svs:  # A slide does not mark its smaller levels as overviews.
            return [entry for entry in pages if entry.size == pages[0].size]
        return pages or overviews

    def _is_raw_photo(self) -> bool:
        """A raw file opens with a thumbnail, which must not pass for the image."""
        first = self.file.pages.first
        return _DNG_VERSION in first.tags or bool(first.subfiletype & OVERVIEW and first.subifds)

    def _list_stack(self, entry: _Entry) -> list[_Entry]:
        """ImageJ above 4 GB, MetaMorph and tifffile may store a stack of slices behind one directory."""
        first = self._directory(entry.directory)
        if not (first.is_imagej or first.is_stk or first.is_shaped):
            return [entry]
        described = (self.file.imagej_metadata or {}).get("images", 1)
        slices = max(described, self.file.series[0].size // first.size)
        if slices > 1 and first.is_stk and not first.is_contiguous:
            raise ImageError("its compressed stack of slices is not supported; save it as a plain TIFF")
        room = (
            (self.file.filehandle.size - first.dataoffsets[0]) // first.nbytes if first.is_contiguous else 0
        )
        if room < 2:  # A slice that was taken out of a stack may still carry the stack's description.
            return [entry]
        if room < slices:
            raise CutOffError
        check_count(slices)
        return [entry._replace(shift=index * first.nbytes) for index in range(slices)]

    def _value(self, tag: tifffile.TiffTag) -> object:
        """GeoTIFF's keys point into its text by position, so that is copied without tifffile's tidying."""
        if tag.dtype != tifffile.DATATYPE.ASCII:
            return tag.value
        self.stream.seek(tag.valueoffset)
        return self.stream.read(tag.count)


def _orientation(directory: tifffile.TiffPage) -> Orientation:
    return Orientation.from_tag(directory.tags.valueof("Orientation"))


def _resolution(directory: tifffile.TiffPage) -> Dpi | None:
    """Pixels across and down for each unit, whichever that is."""
    tag = directory.tags.valueof
    match tag("XResolution"), tag("YResolution"):
        case (across, per_across), (down, per_down) if per_across and per_down:
            return across / per_across, down / per_down
    return None


def _load(directory: tifffile.TiffPage) -> Load:
    """Every sample is decoded, and a strip or tile is held packed, unpacked and reordered."""
    planes, _, height, width, interleaved = map(int, directory.shaped)
    sample_bytes = directory.dtype.itemsize if directory.dtype else 1
    pixel_bytes = planes * interleaved * sample_bytes
    rows = int(directory.tilelength if directory.is_tiled else directory.rowsperstrip)
    segment = rows * int(directory.tilewidth or width) * interleaved * sample_bytes
    held = LARGE_STRIP_BYTES if can_read_by_rows(directory) else 3 * (rows * width * pixel_bytes + segment)
    return Load(
        count_layers(directory),
        height * width * pixel_bytes + 3 * segment,
        held + _STREAMED_PIXELS * pixel_bytes,
    )
