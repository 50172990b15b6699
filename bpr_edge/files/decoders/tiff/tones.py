"""What a TIFF page's raw samples mean: colour model, further bands, alpha and missing data."""

import warnings
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from bpr_edge.files.page import ImageError, Pixels
from bpr_edge.files.viewing import alpha, tones

from .samples import JPEG_COMPRESSIONS, StoredSamples, is_slide
from .spool import Spool, SpooledRows

_COLOUR_SAMPLES: dict[int, int] = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.CIELAB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
_PHOTOMETRIC = 262
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_BT601_LUMA = (299, 1000, 587, 1000, 114, 1000)  # As fractions, like the tag that may replace it.
_BAND_PIXELS = 1 << 20

Stored = Pixels | SpooledRows


class Layer:
    """Rows of one grey or RGB image, in the order in which they are stored."""

    def __init__(self, page: "Tones", convert: Callable[[Stored], Pixels], own: slice) -> None:
        self.page, self.convert, self.own = page, convert, own
        blank = convert(page.blank)
        self.shape = (page.samples.height, page.samples.width, *blank.shape[2:])
        self.dtype = np.promote_types(blank.dtype, np.float32) if page.has_gaps else blank.dtype

    def __getitem__(self, band: slice) -> Pixels:
        top, bottom, _ = band.indices(self.shape[0])
        stored = self.page.read(top, bottom)
        shown = self.convert(stored)
        if not self.page.has_gaps:
            return shown
        return tones.with_gaps(shown, self.page.missing(stored, self.own, top, bottom))


class Tones:
    """A page's layers: what is shown, the further bands, and its opacity if that hides an outline."""

    def __init__(
        self, samples: StoredSamples, mask: StoredSamples | None, *, is_placed: bool, streamed: bool
    ) -> None:
        self.directory = directory = samples.directory
        self.samples, self.model = samples, _colour_model(directory)
        self.colours = _COLOUR_SAMPLES[self.model]
        self.blank = np.zeros((1, 1, directory.samplesperpixel), samples.dtype)
        self.read: Callable[[int, int], Stored] = samples.read if streamed else _in_memory(samples)
        self.read_mask = mask and (mask.read if streamed else _in_memory(mask))
        self.alpha, self.premultiplied = self._declared_alpha()
        further = [at for at in range(self.colours, directory.samplesperpixel) if at != self.alpha]
        # OpenCV and older programs leave alpha undeclared. If it is zero all over, it is only padding.
        if self.model == PHOTOMETRIC.RGB and further == [3] and not (directory.extrasamples or is_placed):
            self.alpha, further = 3 if any(part[..., 3].any() for part in self._parts()) else None, []
        if streamed and further:
            self.read = Spool(samples).read
        # Map programs mean "no data" by it, and disagree on the level of "opaque" once there are over 256.
        self.footprint = self.alpha if is_placed else None
        self.alpha = None if is_placed else self.alpha
        self.is_patchy = is_slide(directory) and 0 in directory.databytecounts
        self.has_gaps = bool(mask or self.is_patchy) or (samples.nodata, self.footprint) != (None, None)
        self.ground = alpha.Ground()
        if self.alpha is not None:
            self.ground = alpha.choose_ground(map(self._with_alpha, self._parts()), self.premultiplied)
        self.shown = Layer(self, self._shown, slice(self.colours))
        self.further = [self._band(at) for at in further]
        self.opacity = self._band(self.alpha) if self.alpha and self.ground.hides_outline else None

    def missing(self, stored: Stored, own: slice, top: int, bottom: int) -> Pixels:
        """The pixels of these rows at which the samples `own` have no data."""
        missing = np.zeros((bottom - top, self.samples.width), bool)
        if (nodata := self.samples.nodata) is not None:
            kind = self.samples.dtype.kind
            with np.errstate(over="ignore"):
                found = stored[..., own] == (self.samples.dtype.type(nodata) if kind == "f" else nodata)
            # With no-data 0 in a colour photograph, pure red is a colour. A -9999 in any of three is a gap.
            missing |= found.all(axis=2) if kind in "bu" else found.any(axis=2)
        if self.footprint is not None:
            missing |= stored[..., self.footprint] == 0
        if self.read_mask:
            missing |= ~self.read_mask(top, bottom).any(axis=2)
        if self.is_patchy:
            missing |= self.samples.unscanned(top, bottom)
        return missing

    def _declared_alpha(self) -> tuple[int | None, bool]:
        """Which sample is alpha, if any, and whether the colours are multiplied by it already."""
        extras = self.directory.extrasamples[: self.directory.samplesperpixel - self.colours]
        for at, extra in enumerate(extras, self.colours):
            if extra in _ALPHAS:
                return at, extra == EXTRASAMPLE.ASSOCALPHA
        return None, False

    def _parts(self) -> Iterator[Stored]:
        height, rows = self.samples.height, max(1, _BAND_PIXELS // self.samples.width)
        return (self.read(top, min(top + rows, height)) for top in range(0, height, rows))

    def _band(self, at: int) -> Layer:
        return Layer(self, lambda stored: self._full_range(stored[..., at]), slice(at, at + 1))

    def _shown(self, stored: Stored) -> Pixels:
        if self.alpha is None:
            return self._colours(stored)
        return alpha.composite(self._with_alpha(stored), self.ground.level, self.premultiplied)

    def _with_alpha(self, stored: Stored) -> Pixels:
        assert self.alpha is not None
        colours, cover = self._colours(stored), self._full_range(stored[..., self.alpha])
        if cover.dtype != colours.dtype:
            cover = cover * (tones.white_level(colours.dtype) / tones.white_level(cover.dtype))
        return np.dstack([colours, cover.astype(colours.dtype, copy=False)])

    def _colours(self, stored: Stored) -> Pixels:
        if self.model == PHOTOMETRIC.PALETTE:
            return tones.look_up(stored[..., 0], self._palette)
        samples = self._full_range(stored[..., 0] if self.colours == 1 else stored[..., : self.colours])
        if self.model == PHOTOMETRIC.MINISWHITE:
            return 1 - samples if samples.dtype.kind == "f" else ~samples
        if self.model == PHOTOMETRIC.SEPARATED:
            return tones.cmyk_to_rgb(samples)
        if self.model in (PHOTOMETRIC.CIELAB, PHOTOMETRIC.YCBCR):
            return _to_rgb(samples, self.model, self.directory)
        return samples

    def _full_range(self, samples: Pixels) -> Pixels:
        bits = self.directory.bitspersample
        if samples.dtype.kind in "bu" and isinstance(bits, int):
            return tones.to_full_range(samples, (1 << bits) - 1)
        return samples.astype(np.float32) if samples.dtype == np.float16 else samples

    @cached_property
    def _palette(self) -> Pixels:
        if self.directory.colormap is None:
            raise ValueError("its palette is missing")
        palette = np.ascontiguousarray(self.directory.colormap.T)
        if self.samples.dtype.itemsize > 1:
            return palette
        # Some programs write 8-bit colours where TIFF asks for 16.
        return (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)


def count_layers(directory: tifffile.TiffPage) -> int:
    """The image that is shown, and one for each further band."""
    others = directory.samplesperpixel - _COLOUR_SAMPLES.get(directory.photometric, 1)
    return 1 + max(others - any(extra in _ALPHAS for extra in directory.extrasamples), 0)


def _in_memory(samples: StoredSamples) -> Callable[[int, int], Pixels]:
    whole = samples.read(0, samples.height)
    return lambda top, bottom: whole[top:bottom]


def _colour_model(directory: tifffile.TiffPage) -> PHOTOMETRIC:
    model = directory.photometric
    if _PHOTOMETRIC not in directory.tags and directory.bitspersample != 1:
        model = PHOTOMETRIC.RGB if directory.samplesperpixel >= 3 else PHOTOMETRIC.MINISBLACK
    if model not in _COLOUR_SAMPLES or directory.samplesperpixel < _COLOUR_SAMPLES[model]:
        name = getattr(model, "name", model)
        raise ImageError(f"TIFF colour model {name} is not supported; save it as a grey or RGB image")
    converted_by_libjpeg = (
        directory.compression in JPEG_COMPRESSIONS
        and directory.planarconfig == 1
        and not directory.extrasamples
    )
    return PHOTOMETRIC.RGB if model == PHOTOMETRIC.YCBCR and converted_by_libjpeg else PHOTOMETRIC(model)


def _to_rgb(samples: Pixels, model: PHOTOMETRIC, directory: tifffile.TiffPage) -> Pixels:
    if samples.dtype.kind != "u":
        raise ImageError(f"signed or floating-point {model.name} is not supported; save it as RGB")
    rgb = np.empty_like(samples)
    white = tones.white_level(samples.dtype)
    for band in tones.bands(samples):
        part = samples[band]
        shares = (
            _from_lab(part, white) if model == PHOTOMETRIC.CIELAB else _from_ycbcr(part / white, directory)
        )
        rgb[band] = np.rint(np.clip(shares, 0, 1) * white)
    return rgb


def _from_lab(samples: Pixels, white: float) -> Pixels:
    from skimage import color

    opponents = samples[..., 1:].astype(f"i{samples.itemsize}") * np.float32(256 / (white + 1))
    with warnings.catch_warnings(action="ignore"):  # Colours outside RGB are clipped, as in a viewer.
        return color.lab2rgb(np.dstack([samples[..., :1] * np.float32(100 / white), opponents]))


def _from_ycbcr(shares: Pixels, directory: tifffile.TiffPage) -> Pixels:
    """Sections 20 and 21 of TIFF 6.0. Video keeps codes below black and above white, as its tags say."""

    def fractions(name: str, default: tuple[int, ...]) -> Pixels:
        pairs = np.reshape(directory.tags.valueof(name, default), (-1, 2))
        return pairs[:, 0] / pairs[:, 1].clip(1)

    top = (1 << np.max(directory.bitspersample).item()) - 1
    middle = (top + 1) // 2
    references = fractions("ReferenceBlackWhite", (0, 1, top, 1, *(middle, 1, top, 1) * 2))
    black, full = references[::2], references[1::2]
    ranges = np.array([top, middle - 1, middle - 1]) / top
    luma, blue, red = np.moveaxis((shares * top - black) * ranges / np.maximum(full - black, 1), 2, 0)
    of_red, of_green, of_blue = fractions("YCbCrCoefficients", _BT601_LUMA)
    red, blue = luma + red * (2 - 2 * of_red), luma + blue * (2 - 2 * of_blue)
    return np.dstack([red, (luma - of_red * red - of_blue * blue) / (of_green or 1), blue])
