"""What a TIFF page's raw samples mean: colour model, alpha and missing data."""

import warnings
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from bpr_edge.files import tones
from bpr_edge.files.page import ImageError, Pixels

from .chain import GDAL_NODATA
from .samples import StoredSamples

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
_JPEG_COMPRESSIONS = (6, 7, 33007, 34892)
_BAND_PIXELS = 1 << 20


class Tones:
    """A page as grey or RGB rows, in the order in which they are stored."""

    def __init__(self, directory: tifffile.TiffPage, samples: StoredSamples) -> None:
        self.directory, self.samples = directory, samples
        self.model = _colour_model(directory)
        self.colours = _COLOUR_SAMPLES[self.model]
        self.alpha, self.premultiplied = self._find_alpha()
        # Map programs mean "no data" by it, and disagree on the level of "opaque" once there are over 256.
        self.mask = None
        if directory.is_geotiff and samples.dtype.itemsize > 1:
            self.mask, self.alpha = self.alpha, None
        self.nodata = _declared_nodata(directory)
        blank = self._convert(np.zeros((1, 1, directory.samplesperpixel), samples.dtype), over_black=False)
        self.shape = (samples.height, samples.width, *blank.shape[2:])
        self.dtype = blank.dtype

    def __getitem__(self, band: slice) -> Pixels:
        top, bottom, _ = band.indices(self.samples.height)
        over_black = self._over_black
        return self._convert(self.samples.read(top, bottom), over_black)

    def _find_alpha(self) -> tuple[int | None, bool]:
        """Which sample is alpha, if any, and whether the colours are multiplied by it already."""
        extras = self.directory.extrasamples[: self.directory.samplesperpixel - self.colours]
        for at, extra in enumerate(extras, self.colours):
            if extra in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA):
                return at, extra == EXTRASAMPLE.ASSOCALPHA
        # OpenCV and older programs leave alpha undeclared. If it is zero all over, it is only padding.
        undeclared = self.model == PHOTOMETRIC.RGB and self.directory.samplesperpixel == 4 and not extras
        if undeclared and not self.directory.is_geotiff and any(band[..., 3].any() for band in self._bands()):
            return 3, False
        return None, False

    @cached_property
    def _over_black(self) -> bool:
        """One ground for the whole page. The search nearly always ends in the first band."""
        if self.alpha is None:
            return False
        return tones.vanishes_on_white(map(self._with_alpha, self._bands()), self.premultiplied)

    def _bands(self) -> Iterator[Pixels]:
        height, rows = self.samples.height, max(1, _BAND_PIXELS // self.samples.width)
        return (self.samples.read(top, min(top + rows, height)) for top in range(0, height, rows))

    def _convert(self, stored: Pixels, over_black: bool) -> Pixels:
        if self.alpha is None:
            shown = self._colours(stored)
        else:
            shown = tones.composite(self._with_alpha(stored), over_black, self.premultiplied)
        if self.nodata is not None or self.mask is not None:
            shown = shown.astype(np.promote_types(shown.dtype, np.float32))
        if self.nodata is not None:
            shown[self._missing(stored[..., : self.colours])] = np.nan
        if self.mask is not None:
            shown[stored[..., self.mask] == 0] = np.nan
        return shown

    def _missing(self, stored: Pixels) -> Pixels:
        # With no-data 0 in a colour photograph, pure red is a colour. A -9999 in any band is a gap.
        with np.errstate(over="ignore"):
            value = stored.dtype.type(self.nodata) if stored.dtype.kind == "f" else self.nodata
        return (stored == value).all(axis=2) if stored.dtype.kind in "bu" else (stored == value).any(axis=2)

    def _with_alpha(self, stored: Pixels) -> Pixels:
        colours, alpha = self._colours(stored), self._full_range(stored[..., self.alpha])
        if alpha.dtype != colours.dtype:
            alpha = alpha * (tones.white_level(colours.dtype) / tones.white_level(alpha.dtype))
        return np.dstack([colours, alpha.astype(colours.dtype, copy=False)])

    def _colours(self, stored: Pixels) -> Pixels:
        if self.model == PHOTOMETRIC.PALETTE:
            return tones.look_up(stored[..., 0], self._palette)
        samples = self._full_range(stored[..., 0] if self.colours == 1 else stored[..., : self.colours])
        if self.model == PHOTOMETRIC.MINISWHITE:
            return 1 - samples if samples.dtype.kind == "f" else ~samples
        if self.model == PHOTOMETRIC.SEPARATED:
            return tones.cmyk_to_rgb(samples)
        if self.model in (PHOTOMETRIC.CIELAB, PHOTOMETRIC.YCBCR):
            return _to_rgb(samples, self.model)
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


def _colour_model(directory: tifffile.TiffPage) -> PHOTOMETRIC:
    model = directory.photometric
    if _PHOTOMETRIC not in directory.tags and directory.bitspersample != 1:
        model = PHOTOMETRIC.RGB if directory.samplesperpixel >= 3 else PHOTOMETRIC.MINISBLACK
    if model not in _COLOUR_SAMPLES or directory.samplesperpixel < _COLOUR_SAMPLES[model]:
        name = getattr(model, "name", model)
        raise ImageError(f"TIFF colour model {name} is not supported; save it as a grey or RGB image")
    converted_by_libjpeg = (
        directory.compression in _JPEG_COMPRESSIONS
        and directory.planarconfig == 1
        and not directory.extrasamples
    )
    return PHOTOMETRIC.RGB if model == PHOTOMETRIC.YCBCR and converted_by_libjpeg else PHOTOMETRIC(model)


def _declared_nodata(directory: tifffile.TiffPage) -> float | None:
    text = directory.tags.valueof(GDAL_NODATA)
    try:
        return None if text is None else float(str(text).replace(",", "."))
    except ValueError:
        return None


def _to_rgb(samples: Pixels, model: PHOTOMETRIC) -> Pixels:
    from skimage import color

    if samples.dtype.kind != "u":
        raise ImageError(f"signed or floating-point {model.name} is not supported; save it as RGB")
    white = tones.white_level(samples.dtype)
    lightness, chroma = samples[..., :1] / np.float32(white), samples[..., 1:]
    if model == PHOTOMETRIC.CIELAB:
        opponents = chroma.astype(f"i{samples.itemsize}") * np.float32(256 / (white + 1))
        with warnings.catch_warnings(action="ignore"):  # Colours outside RGB are clipped, as in a viewer.
            rgb = color.lab2rgb(np.dstack([100 * lightness, opponents]))
    else:
        rgb = color.ypbpr2rgb(np.dstack([lightness, (chroma - np.float32((white + 1) / 2)) / white]))
    return np.rint(np.clip(rgb, 0, 1) * white).astype(samples.dtype)
