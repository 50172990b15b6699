"""Degraded pages with their ink: made from nothing, or real ones made worse. Brightness runs from 0 to 1."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from benchmarks.datasets import DATA, pixels
from training.imaging import (
    DEVICE,
    blur,
    chance,
    clouds,
    log_uniform,
    mostly_upright,
    standardised,
    uniform,
    warped_crops,
)
from training.writing import handwritten, printed

SIDE = 256
REAL_SHARE = 0.5


class Pages:
    """A source of pages. Of the real scans it sees only the given collections."""

    def __init__(self, collections: Sequence[str], sheets: int = 240) -> None:
        random = np.random.default_rng(0)
        writing = [(handwritten if index % 5 < 3 else printed)(random) for index in range(sheets)]
        paths = [path for name in collections for path in sorted(DATA.glob(f"scans*/images/{name}_*"))]
        self.scans = [torch.from_numpy(_scan(path)) for path in paths]
        self.papers = [torch.from_numpy(_paper(*scan[:2].numpy())) for scan in self.scans]
        self.writing = [torch.from_numpy(sheet[None]) for sheet in writing]
        self.writing += [scan[1:2] for scan in self.scans] * (sheets // 2 // (len(paths) or 1))

    def batch(self, count: int) -> Tensor:
        """(count, 2, SIDE, SIDE): the page, stretched as the detector stretches it, and its ink."""
        real = round(count * REAL_SHARE) if self.scans else 0
        zoom = log_uniform(count, 0.45, 2.2) ** uniform(count, 0.5, 1.15)
        scanned = [warped_crops(self.scans, SIDE, zoom[:real], mostly_upright(real, 0.15))] if real else []
        page, ink, depth, darkest = torch.cat([*scanned, self._made_up(zoom[real:])]).split(1, 1)
        depth, darkest = depth[..., :1, :1], darkest[..., :1, :1]
        ink = torch.sigmoid((blur(ink, 0.5 * zoom.clamp(min=0.6)) - 0.48) * 14)
        harmed = torch.cat([chance(real, 0.65), chance(count - real, 0.93)])
        # A margin has no ink, but its levels are still set by the ink elsewhere. An empty sheet's are not.
        written = chance(count, 0.94)
        empty = (1 - written) * chance(count, 0.35)
        page, ink = (0.8 + log_uniform(count, 0.002, 0.04) * _grain(count)).lerp(page, written), ink * written
        darkest = darkest.lerp(uniform(count, 0.6, 0.75), empty)
        page, ink = _with_spots(page, ink, depth.lerp(1 - darkest, uniform(count)))
        if self.papers:
            paper = warped_crops(self.papers, SIDE, log_uniform(count, 0.7, 1.5), mostly_upright(count, 0.1))
            share = torch.cat([chance(real, 0.3), chance(count - real, 0.6)]) * harmed * (1 - empty)
            page = page * paper ** (share * uniform(count, 0.5, 1.4) * depth)
        page = page * (1 - harmed * (1 - empty) * self._show_through(zoom) * depth * (1 - 0.7 * ink))
        page = page * (1 - harmed * _stains(count)) * (1 - harmed * self._blemishes(zoom) * depth)
        bordered = chance(count, 0.22)
        bed = (uniform(count, -0.1, 0.3).clamp(min=0)).lerp(uniform(count, 0.3, 1.1), chance(count, 0.35))
        for present in bordered, bordered * chance(count, 0.5):  # Twice, for corners.
            page, ink = _with_border(page, ink, present, bed)
        return torch.cat([_compressed(_stretched(_rescanned(page, harmed), darkest)), ink], 1)

    def _strokes(self, zoom: Tensor, share_turned: float = 0.1) -> Tensor:
        return warped_crops(self.writing, SIDE, zoom, mostly_upright(len(zoom), share_turned))

    def _made_up(self, zoom: Tensor) -> Tensor:
        """The same four channels as a real scan: page, ink, the ink's usual depth, and its darkest level."""
        count = len(zoom)
        ragged = clouds(count, SIDE, 2, 8) * uniform(count, 0, 0.09)
        weight = uniform(count, 0.25, 0.5) + 0.04 * clouds(count, SIDE, 32, 64)
        ink = torch.sigmoid(
            (blur(self._strokes(zoom), 0.7 * zoom) * (1 + 2 * ragged) - weight.clamp(min=0.2)) * 25
        )
        ink = ink * (1 - _half_plane(count).gt(0) * chance(count, 0.25))
        depth = log_uniform(count, 0.2, 1.0).lerp(uniform(count, 0.5, 0.95), chance(count, 0.4))
        fading = torch.sigmoid(2 * clouds(count, SIDE, 16, 128)) * uniform(count, 0, 0.75)
        # A second ink is paler than the first, and just as sharp.
        second = _half_plane(count).gt(0) * chance(count, 0.15) * uniform(count, 0.2, 0.65)
        fading = torch.maximum(fading, second)
        mottling = clouds(count, SIDE, 2, 8) * uniform(count, 0, 0.2)
        pooling = (blur(ink, 1.5 * zoom) - 0.7) * uniform(count, -0.3, 0.9)
        body = F.max_pool2d(blur(ink, 2.5 * zoom), 5, stride=1, padding=2)
        pressure = 1 + 0.35 * clouds(count, SIDE, 16, 64)
        hairlines = ((0.85 - body) / 0.4 * pressure).clamp(0, 1) * uniform(count, -0.5, 0.8).clamp(min=0)
        paling = (hairlines * ink).sum((2, 3), keepdim=True) / (ink.sum((2, 3), keepdim=True) + 1)
        density = depth * (1 - torch.maximum(fading, hairlines)) * (1 + mottling + pooling).clamp(0.15, 1.5)
        halo = blur(ink, uniform(count, 2, 6) * zoom) * chance(count, 0.3) * uniform(count, 0, 0.6) * depth
        # Published truths count a stroke's soft rim as ink, so the page's stroke is drawn a little thinner.
        spread = blur(ink, uniform(count, 0.4, 1.15) * zoom.clamp(min=0.8)) ** uniform(count, 1.1, 1.5)
        paper = uniform(count, 0.5, 0.95) * (
            1 + clouds(count, SIDE, 16, 256) * uniform(count, 0, 0.12) * depth
        )
        paper = paper * (1 + _grain(count) * log_uniform(count, 0.008, 0.25) * depth)
        page = paper * (1 - halo) * (1 - (spread * density).clamp(max=0.98))
        usual = depth * (1 - torch.maximum(fading.mean((2, 3), keepdim=True), paling))
        return torch.cat([page, ink, usual.expand_as(ink), (1 - depth).expand_as(ink)], 1)

    def _show_through(self, zoom: Tensor) -> Tensor:
        """The other side's writing: mirrored, softer and patchy, as a share of the front's depth."""
        count = len(zoom)
        strokes = self._strokes(zoom * uniform(count, 0.85, 1.2), 0.05).flip(3)
        softness = log_uniform(count, 0.8, 3.5)
        soaked = (blur(strokes, softness * zoom) * uniform(count, 1, 1.6)).clamp(max=1)
        patches = 1 - torch.sigmoid(2 * clouds(count, SIDE, 2, 32)) * uniform(count, 0, 0.8)
        # What is both as sharp and as dark as the front could not be told from it.
        strength = uniform(count, 0.15, 1) * (0.5 + 0.2 * softness).clamp(max=0.95)
        # Where the ink has eaten through the sheet, small ragged parts are darker and sharper.
        eaten = blur(strokes, 1.2 * zoom) + clouds(count, SIDE, 2, 16) * uniform(count, 0.1, 0.3)
        eaten = torch.sigmoid((eaten - uniform(count, 0.8, 1.2)) * uniform(count, 4, 9)) * soaked
        eaten = eaten * uniform(count, 0.4, 0.95) * chance(count, 0.3)
        return torch.maximum(soaked * patches * strength, eaten) * chance(count, 0.62)

    def _blemishes(self, zoom: Tensor) -> Tensor:
        """Fibres, specks, faint ruling and creases, as a share of the ink's depth."""
        count = len(zoom)
        veins = torch.exp(-((clouds(count, SIDE, 4, 32) / uniform(count, 0.03, 0.1)) ** 2))
        fibres = blur(veins, 0.6) * (clouds(count, SIDE, 4, 8) - uniform(count, 0.5, 2)).clamp(0, 1)
        specks = standardised(blur(torch.randn_like(veins), uniform(count, 0.6, 1.5) * zoom))
        specks = (specks - uniform(count, 2.3, 3.5)).clamp(0, 0.8)
        pitch = uniform(count, 30, 110) * zoom
        ruling = torch.exp(
            -(((_half_plane(count).remainder(pitch) - pitch / 2) / uniform(count, 0.7, 2)) ** 2)
        )
        fold = _half_plane(count) + clouds(count, SIDE, 8, 128) * uniform(count, 0, 5)
        crease = torch.exp(-((fold / log_uniform(count, 0.8, 6)) ** 2)) * (
            1 + 0.4 * clouds(count, SIDE, 4, 32)
        )
        marks = ((fibres, 0.3, 0.7), (specks, 0.35, 1.0), (ruling, 0.15, 0.3), (crease, 0.2, 0.55))
        return sum(
            mark * chance(count, share) * uniform(count, 0.1, most) for mark, share, most in marks
        ).clamp(0, 0.9)


def _scan(path: Path) -> NDArray[np.float32]:
    """Four channels: the page, its ink, the ink's usual depth, and the page's darkest level."""
    page, ink = pixels(path, "L") / np.float32(255), pixels(path.parents[1] / "ink" / path.name, "L") < 128
    depth, darkest = 1 - np.median(page[ink]) / np.median(page), np.quantile(page, 0.001) / np.median(page)
    return np.float32([page, ink, np.full_like(page, depth), np.full_like(page, darkest)])


def _paper(page: NDArray[np.float32], ink: NDArray[np.float32]) -> NDArray[np.float32]:
    """A scan without its ink, as a factor on brightness for ink of depth 1: real stains and show-through."""
    bare = 1 - cv2.dilate(ink, np.ones((7, 7), np.uint8))
    filled = np.full_like(page, np.median(page))
    for sigma in 16, 4:
        known, weight = (cv2.GaussianBlur(part, (0, 0), sigma) for part in (page * bare, bare))
        filled = (known + 0.02 * filled) / (weight + 0.02)
    paper = filled + (page - filled) * cv2.GaussianBlur(bare, (0, 0), 0.8) * bare
    depth = 1 - np.median(page[ink > 0]) / np.median(page)
    return (paper[None] / np.quantile(paper, 0.7)).clip(0.35, 1.15) ** (1 / max(depth, np.float32(0.5)))


def _with_spots(page: Tensor, ink: Tensor, depth: Tensor) -> tuple[Tensor, Tensor]:
    """Dots, blots and a table's rules. Unlike foxing and creases, they are as sharp as the writing."""
    count, places = len(page), torch.arange(SIDE, device=DEVICE)
    inside = torch.full_like(page, -SIDE)
    for _ in range(4):
        radius, oval = log_uniform(count, 1.5, 36), log_uniform(count, 0.75, 1.33) ** chance(count, 0.6)
        across, down = places - uniform(count, 20, SIDE - 20), places[:, None] - uniform(count, 20, SIDE - 20)
        distance = ((across * oval) ** 2 + (down / oval) ** 2).sqrt() + SIDE * chance(count, 0.4)
        inside = torch.maximum(inside, radius - distance)
    ragged = clouds(count, SIDE, 4, 16) * uniform(count, -0.5, 0.8).clamp(min=0)
    inside = inside + ragged - 2 * SIDE * chance(count, 0.8)
    rules = log_uniform(count, 0.7, 3) - torch.minimum(_half_plane(count).abs(), _half_plane(count).abs())
    inside = torch.maximum(inside, rules - 2 * SIDE * chance(count, 0.95))
    covered = torch.sigmoid(inside * uniform(count, 1.4, 4))
    page = page * (1 - covered * (1 - 0.8 * ink) * (depth * uniform(count, 0.8, 1.15)).clamp(max=0.98))
    return page, torch.maximum(ink, torch.sigmoid(6 * inside))


def _grain(count: int) -> Tensor:
    """Paper texture of unit variance, at times laid or woven."""
    noise = torch.randn(count, 1, SIDE, SIDE, device=DEVICE)
    grain = standardised(blur(noise, log_uniform(count, 0.4, 2.5)))
    cells = grain.abs().neg() * chance(count, 0.25) * 2
    laid = torch.sin(_half_plane(count) * log_uniform(count, 0.4, 1.8) + clouds(count, SIDE, 16, 64))
    return standardised(grain + cells + laid * chance(count, 0.15) * uniform(count, 0, 2))


def _half_plane(count: int) -> Tensor:
    """The signed distance from a line that is nearly level or nearly upright."""
    tilt = uniform(count, -1, 1) * log_uniform(count, 0.01, 0.3) * chance(count, 0.8)
    angle = (uniform(count) * 4).floor() * math.pi / 2 + tilt
    places = torch.arange(SIDE, device=DEVICE) - SIDE / 2
    return places * angle.cos() + places[:, None] * angle.sin() - uniform(count, -0.2, 0.48) * SIDE


def _stains(count: int) -> Tensor:
    """The share of light lost to water marks with their tide lines, to tape and to foxing."""
    level = clouds(count, SIDE, 4, 128) - uniform(count, -0.3, 1.5)
    water = torch.sigmoid(level * log_uniform(count, 1.5, 25)) * uniform(count, 0.05, 0.7)
    tide = torch.exp(-((level / log_uniform(count, 0.04, 0.3)) ** 2)) * uniform(count, -0.2, 0.3).clamp(min=0)
    water = (water + tide) * (1 + clouds(count, SIDE, 2, 16) * uniform(count, 0, 0.12))
    tape = (_half_plane(count).abs() < uniform(count, 15, 70)) * uniform(count, 0.05, 0.45)
    spots = torch.sigmoid((clouds(count, SIDE, 4, 32) - uniform(count, 1.8, 2.8)) * log_uniform(count, 2, 8))
    spots = spots * uniform(count, 0.15, 0.8)
    lost = water * chance(count, 0.45) + blur(tape, 0.8) * chance(count, 0.08) + spots * chance(count, 0.3)
    return lost.clamp(0, 0.78)


def _with_border(page: Tensor, ink: Tensor, present: Tensor, bed: Tensor) -> tuple[Tensor, Tensor]:
    """The page ends, cut or torn. Beyond it lie other leaves, the facing page, or a dark or bright bed."""
    at = present.flatten().nonzero()[:, 0]
    count, own, bed = len(at), page[at], bed[at]
    if not count:
        return page, ink
    beyond = _half_plane(count) + clouds(count, SIDE, 4, 128) * log_uniform(count, 0.02, 10)
    outside = torch.sigmoid(beyond * log_uniform(count, 0.5, 10))
    bed = bed + (log_uniform(count, 0.002, 0.06) * chance(count, 0.8)) * _grain(count)
    phase = beyond * uniform(count, 0.3, 1.4) + torch.sin(beyond * uniform(count, 0.1, 0.3)) * 2
    gaps = (0.5 + torch.sin(phase + clouds(count, SIDE, 16, 64) * uniform(count)) / 2) ** uniform(count, 1, 4)
    gaps = gaps * uniform(count, 0.05, 0.55) * (1 + 0.3 * clouds(count, SIDE, 4, 32))
    leaves = own.mean((2, 3), keepdim=True) * uniform(count, 0.7, 1.1) * (1 - gaps).clamp(min=0.1)
    width = uniform(count, -70, 70) + SIDE * chance(count, 0.15)
    bed = bed.lerp(leaves, torch.sigmoid(width - beyond))
    # Turning a scan upright leaves white beyond the bed.
    end = width.clamp(min=0) + uniform(count, 12, 80) + 2 * SIDE * chance(count, 0.88)
    bed = bed.lerp(torch.ones_like(bed), torch.sigmoid(4 * (beyond - end)))
    shadow = torch.exp(-beyond.abs() / log_uniform(count, 1.5, 25)) * uniform(count, -0.4, 0.8).clamp(min=0)
    shadow = (shadow * (1 + clouds(count, SIDE, 4, 64) * uniform(count, 0, 0.25))).clamp(0, 0.95)
    return page.index_copy(0, at, own.lerp(bed, outside) * (1 - shadow)), ink.index_copy(
        0, at, ink[at] * (1 - outside)
    )


def _rescanned(page: Tensor, harmed: Tensor) -> Tensor:
    """Another response: sharpening, sensor noise and a tone curve."""
    count = len(page)
    page = page + (page - blur(page, uniform(count, 0.8, 2))) * chance(count, 0.2) * uniform(count, 0, 1.2)
    noise = (
        torch.randn_like(page)
        * page[..., ::4, ::4].std((2, 3), keepdim=True)
        * log_uniform(count, 0.01, 0.35)
    )
    return (page + noise * harmed).clamp(1e-3, 1) ** log_uniform(count, 0.75, 1.35)


def _compressed(pages: Tensor) -> Tensor:
    """Some are saved as JPEG."""
    for page in pages[:, 0]:
        if torch.rand(()) < 0.25:
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(torch.randint(30, 90, ()))]
            _, file = cv2.imencode(".jpg", (page * 255).round().byte().cpu().numpy(), quality)
            page.copy_(torch.from_numpy(cv2.imdecode(file, cv2.IMREAD_GRAYSCALE)) / 255)
    return pages


def _stretched(page: Tensor, darkest: Tensor) -> Tensor:
    """Spread the levels over 0..1. The page outside the crop may hold darker and brighter ones."""
    count = len(page)
    ranked = page[..., ::4, ::4].flatten(1).sort().values.view(count, -1, 1, 1)
    low, middle, high = ranked[:, 4:5], ranked[:, 2800:2801], ranked[:, -5:-4]
    low = torch.minimum(low, middle * darkest) * (1 - chance(count, 0.3) * uniform(count))
    high = high.lerp(torch.ones_like(high), chance(count, 0.3) * uniform(count))
    return (((page - low) / (high - low).clamp(min=0.1)).clamp(0, 1) * 255).round() / 255
