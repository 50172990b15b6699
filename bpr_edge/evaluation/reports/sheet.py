"""Drawing a comparison: its precision-recall chart, and the sheet that holds everything."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bpr_edge.evaluation.measures.berkeley import Point

from .panels import shrunk_edges

COLOURS = ("#0072b2", "#009e73", "#d55e00")  # Told apart by colour-blind readers too.
INK, FAINT, GRID = "#1a1a1a", "#666666", "#e2e2e2"
CHART, CHART_MARGIN = 420, 50
GAP, LINE, TEXT_SIZE, TABLE_COLUMN = 12, 20, 14, 90
# Panels are shown at their own size within these limits. The narrowest still has room for its caption.
NARROWEST, LARGEST_ALONE, LARGEST_AMONG_MANY = 260, 1200, 520
MAX_ROWS = 100


class Figure(NamedTuple):
    image: bytes
    caption: str
    detail: str


class Curve(NamedTuple):
    name: str
    points: Sequence[Point]
    marked: Point


def draw_chart(curves: Sequence[Curve], zoom: int = 1) -> Image.Image:
    """Precision against recall, with a dot at each method's own setting."""
    fine = 2 * zoom  # Pillow's lines have no antialiasing.
    chart = Image.new("RGB", (CHART * fine, CHART * fine), "white")
    pen, font = ImageDraw.Draw(chart), ImageFont.load_default(13 * fine)
    side = CHART - CHART_MARGIN - 2 * GAP

    def at(recall: float, precision: float) -> tuple[float, float]:
        return (CHART_MARGIN + recall * side) * fine, (2 * GAP + (1 - precision) * side) * fine

    for tick in np.linspace(0, 1, 6):
        pen.line([at(tick, 0), at(tick, 1)], GRID, fine)
        pen.line([at(0, tick), at(1, tick)], GRID, fine)
        pen.text(at(tick, -0.02), f"{tick:.1f}", FAINT, font, "mt")
        pen.text(at(-0.02, tick), f"{tick:.1f}", FAINT, font, "rm")
    pen.text(at(0.5, -0.08), "Recall", INK, font, "mt")
    pen.text(at(0, 1.02), "Precision", INK, font, "ms")
    for place, (curve, colour) in enumerate(zip(curves, COLOURS, strict=True)):
        # Where nothing was found, precision has no meaning.
        pen.line(
            [at(point.recall, point.precision) for point in curve.points if point.recall],
            colour,
            2 * fine,
            "curve",
        )
        pen.circle(at(curve.marked.recall, curve.marked.precision), 4 * fine, colour)
        pen.text(at(0.04, 0.16 - 0.055 * place), f"{curve.name}, F {curve.marked.f:.3f}", colour, font, "lm")
    return chart.reduce(2)


def draw_sheet(
    table: Sequence[Sequence[str]],
    note: str,
    curves: Sequence[Curve],
    rows: Sequence[tuple[str, Sequence[Figure]]],
) -> Image.Image:
    """The table and the chart above a row of panels for each image."""
    if len(rows) > MAX_ROWS:
        raise ValueError(f"one PNG holds at most {MAX_ROWS} images, not {len(rows)}; write an .html report")
    side = LARGEST_ALONE if len(rows) == 1 else LARGEST_AMONG_MANY
    panels = [[_opened(figure.image, side) for figure in figures] for _, figures in rows]
    column = max(NARROWEST, *(own[0].width for own in panels)) + GAP
    table_width = len(table[0]) * TABLE_COLUMN + 2 * GAP
    top = CHART if curves else (len(table) + 2) * LINE
    heights = [own[0].height + 4 * LINE for own in panels]
    width = max(len(panels[0]) * column + GAP, table_width + CHART)
    sheet = Image.new("RGB", (width, top + sum(heights)), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(TEXT_SIZE)

    for line, cells in enumerate([*table, [note]]):
        for place, cell in enumerate(cells):
            pen.text(
                (GAP + place * TABLE_COLUMN, GAP + line * LINE), _drawable(cell), INK if line else FAINT, font
            )
    if curves:
        sheet.paste(draw_chart(curves), (table_width, 0))
    for (name, figures), own, height in zip(rows, panels, heights, strict=True):
        pen.text((GAP, top), _drawable(name), INK, font)
        for place, (figure, panel) in enumerate(zip(figures, own, strict=True)):
            left, below = GAP + place * column, top + LINE + panel.height + 3
            sheet.paste(panel, (left, top + LINE))
            pen.text((left, below), figure.caption, INK, font)
            pen.text((left, below + LINE), _drawable(figure.detail), FAINT, font)
        top += height
    return sheet


def _opened(image: bytes, side: int) -> Image.Image:
    panel: Image.Image = Image.open(io.BytesIO(image))
    if panel.mode == "1":
        return shrunk_edges(np.asarray(panel), side)
    panel.thumbnail((side, side))
    return panel


def _drawable(text: str) -> str:
    """The built-in font has only ASCII."""
    return text.encode("unicode_escape").decode()[:200]
