"""What ImageJ and OME say of a TIFF's pages: their axes, spacing and units. Read, and written for results."""

import itertools
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_OME = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
_LONGEST_XML = 16_000_000  # Parsed, it takes ten times as much.
# Only geometry is kept. The rest of a description may name people and specimens.
_IMAGEJ_KEPT = re.compile(r"[yzt]?unit|spacing|finterval|fps|[xyz]origin")
_OME_KEPT = re.compile(r"(PhysicalSize[XYZ]|TimeIncrement)(Unit)?")
_MM_PER_UNIT = {
    unit: mm
    for mm, units in {
        1e-9: "pm",
        1e-7: "å angstrom",
        1e-6: "nm nanometer nanometre",
        1e-3: "µm μm um micron micrometer micrometre",
        1: "mm millimeter millimetre",
        10: "cm centimeter centimetre",
        25.4: "in inch inche",
        1e3: "m meter metre",
        1e6: "km",
    }.items()
    for unit in units.split()
}


class Series(NamedTuple):
    """One image of up to five dimensions. An OME file may hold several."""

    geometry: dict[str, str]  # Under the file's own names.
    pixel_mm: tuple[float, float] | None


class Plane(NamedTuple):
    """Where a page belongs."""

    series: int
    time: int
    depth: int
    channel: int


class Stack(NamedTuple):
    series: list[Series]
    planes: list[Plane]  # One for each page.
    is_ome: bool = False
    resolution: tuple[float, float] | None = None  # ImageJ's pixels for each unit.
    sizes: Sequence[tuple[int, int]] = ()  # Of a result's pages.

    def pixel_mm(self, page: int) -> tuple[float, float] | None:
        return self.series[self.planes[page].series].pixel_mm

    def channels_beside(self, page: int, channels: Sequence[int] | None) -> list[int]:
        """The pages of one place and time: for these channels, counted from 1, or for all."""
        place = self.planes[page][:-1]
        pages = {plane.channel + 1: at for at, plane in enumerate(self.planes) if plane[:-1] == place}
        return [pages[number] for number in channels or sorted(pages) if number in pages]

    def for_result(self, pages: Sequence[int], sizes: Sequence[tuple[int, int]]) -> "Stack":
        return self._replace(planes=[self.planes[at] for at in pages], sizes=[sizes[at] for at in pages])

    def description(self, samples: int, dtype: np.dtype[Any]) -> str:
        """The text that gives a result's pages their axes."""
        if self.is_ome:
            return _ome_description(self, samples, dtype)
        frames, slices, channels = (len(set(axis)) for axis in list(zip(*self.planes, strict=True))[1:])
        sizes = {"channels": channels, "slices": slices, "frames": frames}
        lines = {"ImageJ": "1.11a", "images": len(self.planes)} | {k: n for k, n in sizes.items() if n > 1}
        lines |= {"hyperstack": "true", "mode": "grayscale"} | self.series[0].geometry
        text = "".join(f"{name}={value}\n" for name, value in lines.items())
        return re.sub(r"[^\0-\x7f]", lambda letter: f"\\u{ord(letter[0]):04X}", text)


def read_stack(description: str, resolution: tuple[float, float] | None, pages: int) -> Stack | None:
    """The stack that a TIFF's first description gives. A damaged one leaves plain pages, as in a viewer."""
    try:
        if description.startswith(("ImageJ=", "SCIFIO=")):
            return _read_imagej(description, resolution, pages)
        if description[-10:].rstrip().endswith("OME>") and "<!ENTITY" not in description:
            if len(description) <= _LONGEST_XML:
                return _read_ome(description, pages)
            warnings.warn("an OME description of over 16 MB is not read; give pixel_size", stacklevel=2)
    except (ValueError, LookupError, SyntaxError, ArithmeticError):
        pass
    return None


def _mm(length: float, unit: str) -> float:
    """NaN for a unit that is not a length, such as "pixel" or "1/nm"."""
    return length * _MM_PER_UNIT.get(unit.strip().lower().removesuffix("s"), math.nan)


def _read_imagej(description: str, resolution: tuple[float, float] | None, pages: int) -> Stack:
    text = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), description)
    lines = dict(line.strip().partition("=")[::2] for line in text.splitlines())
    sizes = [int(lines.get(name, 1)) for name in ("frames", "slices", "channels")]
    if math.prod(sizes) != pages or min(sizes) < 1:
        sizes = [1, pages, 1]
    unit, pixel_mm = lines.get("unit", ""), None
    if resolution and min(resolution) > 0:
        pixel_mm = _mm(1 / resolution[0], unit), _mm(1 / resolution[1], lines.get("yunit", unit))
    geometry = {name: value for name, value in lines.items() if _IMAGEJ_KEPT.fullmatch(name)}
    planes = [Plane(0, *place) for place in itertools.product(*map(range, sizes))]
    return Stack([Series(geometry, pixel_mm)], planes, resolution=resolution if unit else None)


def _read_ome(description: str, pages: int) -> Stack:
    from xml.etree.ElementTree import fromstring

    root, series, planes = fromstring(description.encode()), list[Series](), dict[int, Plane]()
    allowed = 2 * pages  # Images that all claim the same pages must not multiply the work.
    for pixels in root.iterfind("{*}Image/{*}Pixels"):
        geometry = {name: value for name, value in pixels.items() if _OME_KEPT.fullmatch(name)}
        across, down = (
            _mm(float(geometry.get(name, "nan")), geometry.get(f"{name}Unit", "µm"))
            for name in ("PhysicalSizeX", "PhysicalSizeY")
        )
        for page, place in itertools.islice(
            _ome_planes(pixels, root.get("UUID"), len(planes), pages), allowed
        ):
            allowed -= 1
            planes.setdefault(page, Plane(len(series), *place))
        series.append(Series(geometry, (across, down)))
        if len(planes) == pages:
            break
    # A slide's label or thumbnail may follow the images that are described.
    for page in sorted(set(range(pages)) - planes.keys()):
        planes[page] = Plane(len(series), 0, 0, 0)
        series.append(Series({}, None))
    return Stack(series, [planes[page] for page in range(pages)], is_ome=True)


def _ome_planes(
    pixels: "Element", own_file: str | None, first_page: int, pages: int
) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Each page of this file that belongs to an image, with its time, depth and channel."""
    order = pixels.attrib["DimensionOrder"][:1:-1]  # From the slowest axis to the fastest.
    channel = pixels.find("{*}Channel")
    samples = 1 if channel is None else int(channel.get("SamplesPerPixel", 1))
    shape = [max(int(pixels.attrib[f"Size{axis}"]) // (samples if axis == "C" else 1), 1) for axis in order]
    runs = [run.attrib for run in pixels.iterfind("{*}TiffData") if _is_here(run, own_file)]
    for run in runs if pixels.find("{*}TiffData") is not None else [{}]:
        start = int(np.ravel_multi_index([int(run.get(f"First{axis}", 0)) for axis in order], shape))
        count = int(run.get("PlaneCount", run.get("NumPlanes", 1 if "IFD" in run else pages)))
        page = max(int(run.get("IFD", first_page)), 0)
        for step in range(min(count, math.prod(shape) - start, pages - page)):
            place = np.unravel_index(start + step, shape)
            yield page + step, tuple(int(place[order.index(axis)]) for axis in "TZC")


def _is_here(run: "Element", own_file: str | None) -> bool:
    """Each file of a set describes the planes of all of them."""
    return not own_file or run.findtext("{*}UUID", own_file).strip() == own_file


def _ome_description(stack: Stack, samples: int, dtype: np.dtype[Any]) -> str:
    from xml.etree.ElementTree import Element, SubElement, tostring

    root, pages_of = Element("OME", xmlns=_OME, Creator="bpr-edge"), dict[int, list[int]]()
    for page, plane in enumerate(stack.planes):
        pages_of.setdefault(plane.series, []).append(page)
    for number, (series, pages) in enumerate(pages_of.items()):
        height, width = stack.sizes[pages[0]]
        # The planes that are left are numbered from 0 again.
        places = [
            np.unique(axis, return_inverse=True)[1]
            for axis in np.array([stack.planes[p] for p in pages]).T[1:]
        ]
        times, depths, channels = (int(axis.max()) + 1 for axis in places)
        sizes = {"X": width, "Y": height, "Z": depths, "C": channels * samples, "T": times}
        pixels = SubElement(
            SubElement(root, "Image", ID=f"Image:{number}"),
            "Pixels",
            {f"Size{axis}": str(size) for axis, size in sizes.items()} | stack.series[series].geometry,
            ID=f"Pixels:{number}",
            DimensionOrder="XYCZT",
            Type=dtype.name,
            Interleaved=str(samples > 1).lower(),
        )
        for channel in range(channels):
            SubElement(pixels, "Channel", ID=f"Channel:{number}:{channel}", SamplesPerPixel=str(samples))
        for page, *place in zip(pages, *places, strict=True):
            first = {f"First{axis}": str(at) for axis, at in zip("TZC", place, strict=True)}
            SubElement(pixels, "TiffData", first, IFD=str(page), PlaneCount="1")
    return '<?xml version="1.0" encoding="UTF-8"?>' + tostring(root, "us-ascii").decode()
