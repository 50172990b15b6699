"""A model described in plain values, and its patterns as small images."""

import io
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from bpr_edge.detection.front_ends import make_ready
from bpr_edge.recognition.lesson import DROP, KEEP, MARK_NAMES, Memory
from bpr_edge.recognition.measures import TOLERANCE, TOLERANCES
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.model_file import FORMAT_VERSION
from bpr_edge.recognition.patterns import STEPS, basic_patterns
from bpr_edge.teaching.context import typical_edge

_TILE, _GAP, _LINE, _ACROSS = 78, 14, 16, 8
_MOST_TILES = 64
_LEANINGS = 4


class Tile(NamedTuple):
    """A pattern's levels from 0 to 1, and what to write under it."""

    levels: NDArray[np.floating]
    caption: str


def describe(model: Model) -> dict[str, Any]:
    """What a model is, ready for JSON."""
    cover, memory = model.cover, model.memory or Memory.empty()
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
        "lessons": [_describe_lesson(memory, index) for index in range(len(memory.lessons))],
        "dense_spheres": len(memory.dense.spheres.votes) if memory.dense else 0,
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
    """A PNG of the model's patterns, and of the typical edge in the busiest spheres of its lessons."""
    groups = [(f"Patterns of the {model.front_end.kind} front end", pattern_tiles(model))]
    if model.memory:
        groups += [
            (f"Taught to {name}", _taught_tiles(model.memory, label)) for label, name in MARK_NAMES.items()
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


def _describe_lesson(memory: Memory, index: int) -> dict[str, Any]:
    """Lessons share their wide spheres. Each is counted for those whose marked samples it holds."""
    lesson, corrections, spheres = memory.lessons[index], memory.corrections, {}
    for label, name in MARK_NAMES.items():
        wide = np.unique(
            _holders(memory, (memory.samples.lessons == index) & (memory.samples.labels == label))
        )
        tight = (corrections.lessons == index) & (corrections.keeps == (label == KEEP))
        spheres[name] = int(np.sum(wide >= 0) + np.sum(tight))
    weights = np.linalg.norm(memory.kinds.projection[:-1], axis=1) * TOLERANCE
    leanings = np.argsort(-weights, kind="stable")[: _LEANINGS * bool(weights.any())]
    return {
        "spheres": spheres,
        "marks": {MARK_NAMES[KEEP]: lesson.keep, MARK_NAMES[DROP]: lesson.drop},
        "scale": lesson.measured_at,
        "options": {"sensitivity": lesson.sensitivity, "scale": lesson.scale},
        "leans_on": [list(TOLERANCES)[measure] for measure in leanings],
    }


def _holders(memory: Memory, which: NDArray[np.bool_]) -> NDArray[np.intp]:
    """For some samples, the wide sphere in which each lies deepest, or -1."""
    depths = memory.kinds.distances(memory.samples.measures[which]) / memory.kinds.radii
    return np.column_stack([np.ones(len(depths)), depths]).argmin(axis=1) - 1


def _taught_tiles(memory: Memory, label: int) -> list[Tile]:
    which = memory.samples.labels == label
    measures, spheres = memory.samples.measures[which], _holders(memory, which)
    return [
        Tile(typical_edge(measures[spheres == sphere]), f"sphere {sphere}")
        for sphere, _ in Counter(spheres[spheres >= 0].tolist()).most_common(_ACROSS)
    ]
