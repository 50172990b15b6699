"""TIFF: which directories are pages, and what each says of itself. Pixels stay on disk until asked for."""

import math
from typing import BinaryIO, NamedTuple

import tifffile

from bpr_edge.files.limits import check_count
from bpr_edge.files.orientation import Orientation
from bpr_edge.files.page import CutOffError, Dpi, ImageError, Page, Size, Tag, tagged_dpi

from .chain import PLACEMENT_TAGS, count_directories
from .samples import StoredSamples
from .tones import Tones
from .turned_rows import TurnedRows

_DNG_VERSION, _CANON_RAW = 50706, b"CR\2"
_OVERVIEW, _MASK = 1, 4


class _Entry(NamedTuple):
    directory: int
    size: Size
    shift: int = 0  # Bytes from the directory's own samples, in a stack that has only one directory.


class Tiff:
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

    def page(self, index: int) -> Page:
        entry = self.entries[index]
        directory = self._directory(entry.directory)
        orientation = _orientation(directory)
        rows = TurnedRows(Tones(directory, StoredSamples(directory, self.stream, entry.shift)), orientation)
        # The placement describes the stored grid, so it would be wrong for a turned one.
        placement = () if any(orientation) else self._placement(directory)
        return Page(rows, orientation.dpi(_dpi(directory)), placement)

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
            if not directory.subfiletype & _MASK:
                size = _orientation(directory).size(int(directory.imagelength), int(directory.imagewidth))
                (overviews if directory.subfiletype & _OVERVIEW else pages).append(_Entry(index, size))
        if self.file.is_svs:  # A slide does not mark its smaller levels as overviews.
            return [entry for entry in pages if entry.size == pages[0].size]
        return pages or overviews

    def _is_raw_photo(self) -> bool:
        """A raw file opens with a thumbnail, which must not pass for the image."""
        first = self.file.pages.first
        return _DNG_VERSION in first.tags or bool(first.subfiletype & _OVERVIEW and first.subifds)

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

    def _placement(self, directory: tifffile.TiffPage) -> tuple[Tag, ...]:
        tags = (directory.tags.get(code) for code in PLACEMENT_TAGS)
        return tuple((tag.code, int(tag.dtype), tag.count, self._value(tag)) for tag in tags if tag)

    def _value(self, tag: tifffile.TiffTag) -> object:
        """GeoTIFF's keys point into its text by position, so that is copied without tifffile's tidying."""
        if tag.dtype != tifffile.DATATYPE.ASCII:
            return tag.value
        self.stream.seek(tag.valueoffset)
        return self.stream.read(tag.count)


def _orientation(directory: tifffile.TiffPage) -> Orientation:
    return Orientation.from_tag(directory.tags.valueof("Orientation"))


def _dpi(directory: tifffile.TiffPage) -> Dpi | None:
    tag = directory.tags.valueof
    match tag("XResolution"), tag("YResolution"):
        case (across, per_across), (down, per_down) if per_across and per_down:
            return tagged_dpi(across / per_across, down / per_down, tag("ResolutionUnit"))
    return None
