"""A model described in plain values, and its patterns as small images."""

import io
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from bpr_edge.detection.front_ends import make_ready
from bpr_edge.recognition.lesson import DROP, KEEP, MARK_NAMES, Lesson, unit_vectors, voices
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.model_file import FORMAT_VERSION
from bpr_edge.recognition.patterns import STEPS, basic_patterns
from bpr_edge.teaching.context import TOLERANCE, TOLERANCES, typical_edge

_TILE, _GAP, _LINE, _ACROSS = 78, 14, 16, 8
_MOST_TILES = 64
_LEANINGS = 4


class Tile(NamedTuple):
    """A pattern's levels from 0 to 1, and what to write under it."""

    levels: NDArray[np.floating]
    caption: str


def describe(model: Model) -> dict[str, Any]:
    """What a model is, ready for JSON."""
    cover = model.cover
    return {
        "description": model.description,
        "format": FORMAT_VERSION,
        "digest": model.digest,
        "front_end": model.front_end.kind,
        "front_end_version": model.front_end.version,
        "settings": dict(model.front_end.settings),
        "weights": sum(array.size for array in model.front_end.weights.values()),
        "rule": cover.rule,
        "spheres": len(cover.labels),
        "radii": [float(cover.radii.min()), float(cover.radii.max())],
        "patterns": dict(
            Counter(make_ready(model).pattern_name(label) for label in sorted(cover.labels.tolist()))
        ),
        "lessons": [_describe_lesson(lesson) for lesson in model.lessons],
    }


def pattern_tiles(model: Model) -> list[Tile]:
    """The model's 3×3 patterns. A U-Net's spheres are no windows, so each label's step stands in."""
    cover = model.cover
    if cover.centres.shape[1] == 9:
        windows = cover.centres.reshape(-1, 3, 3)
        captions = [f"{label} r{radius:.2f}" for label, radius in zip(cover.labels, cover.radii, strict=True)]
    else:
        labels, counts = np.unique(cover.labels, return_counts=True)
        windows = basic_patterns()[0][np.minimum(labels, len(STEPS) + 1) - 1]
        captions = [f"{label} x{count}" for label, count in zip(labels, counts, strict=True)]
    levels = [0.5 + window / (2 * np.abs(window).max() or 1) for window in windows]
    return list(map(Tile, levels, captions))[:_MOST_TILES]


def draw(model: Model) -> bytes:
    """A PNG of the model's patterns, and of the typical edge in the busiest spheres of each lesson."""
    groups = [(f"Patterns of the {model.front_end.kind} front end", pattern_tiles(model))]
    for index, lesson in enumerate(model.lessons):
        groups += [
            (f"Lesson {index}: {name}", _lesson_tiles(lesson, label)) for label, name in MARK_NAMES.items()
        ]
    groups = [(title, tiles) for title, tiles in groups if tiles]
    pitch, row_height = _TILE + _GAP, _TILE + _LINE + _GAP
    heights = [_LINE + _GAP // 2 + -(-len(tiles) // _ACROSS) * row_height for _, tiles in groups]
    sheet = Image.new("RGB", (_GAP + _ACROSS * pitch, _GAP + sum(heights)), "white")
    pen, font, top = ImageDraw.Draw(sheet), ImageFont.load_default(13), _GAP
    for (title, tiles), height in zip(groups, heights, strict=True):
        pen.text((_GAP, top), title, "black", font)
        for index, (levels, caption) in enumerate(tiles):
            x, y = _GAP + index % _ACROSS * pitch, top + _LINE + _GAP // 2 + index // _ACROSS * row_height
            tile = Image.fromarray(np.rint(255 * levels.clip(0, 1)).astype(np.uint8))
            sheet.paste(tile.resize((_TILE, _TILE), Image.Resampling.NEAREST), (x, y))
            pen.rectangle((x - 1, y - 1, x + _TILE, y + _TILE), outline="grey")
            pen.text((x, y + _TILE + 2), caption, "dimgrey", font)
        top += height
    buffer = io.BytesIO()
    sheet.save(buffer, "PNG")
    return buffer.getvalue()


def _describe_lesson(lesson: Lesson) -> dict[str, Any]:
    weights = np.linalg.norm(lesson.metric[:-1], axis=1) * TOLERANCE
    return {
        "spheres": {MARK_NAMES[label]: int(np.sum(lesson.cover.labels == label)) for label in (KEEP, DROP)},
        "marks": {MARK_NAMES[label]: len(lesson.cache.of(label)) for label in (KEEP, DROP)},
        "scale": lesson.scale,
        "leans_on": [list(TOLERANCES)[index] for index in np.argsort(-weights, kind="stable")[:_LEANINGS]],
    }


def _lesson_tiles(lesson: Lesson, label: int) -> list[Tile]:
    contexts = lesson.cache.of(label)
    shares = voices(lesson.cover, unit_vectors(contexts, lesson.metric)) * (lesson.cover.labels == label)
    held = shares.any(axis=1)
    contexts, spheres = contexts[held], shares[held].argmax(axis=1)
    return [
        Tile(typical_edge(contexts[spheres == sphere]), f"sphere {sphere}")
        for sphere, _ in Counter(spheres.tolist()).most_common(_ACROSS)
    ]
