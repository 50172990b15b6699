"""What a comparison found, and its forms: plain values, an image and a web page."""

import base64
import os
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from bpr_edge.atomic import replacing
from bpr_edge.evaluation.measures.berkeley import Point
from bpr_edge.evaluation.scores import Evaluation
from bpr_edge.files.guard import stamped
from bpr_edge.options import OptionError

from . import sheet
from .panels import encoded, map_panel

FORMATS = {".png": "png", ".html": "html", ".htm": "html"}


class MethodResult(NamedTuple):
    """One method on one image, at its own setting. ``f`` needs truth; ``panel`` is a PNG of its edges."""

    method: str
    settings: str
    milliseconds: float
    f: float | None
    panel: bytes

    @property
    def caption(self) -> str:
        return f"{self.method}, {self.milliseconds:.2f} ms" + ("" if self.f is None else f", F {self.f:.3f}")


class Row(NamedTuple):
    """One image, as a JPEG of at most 1200 px, with its truth as a PNG and each method's result."""

    name: str
    width: int
    height: int
    panel: bytes
    truth_panel: bytes | None
    results: tuple[MethodResult, ...]

    @property
    def figures(self) -> list[sheet.Figure]:
        """The panels in the order in which they are shown."""
        return [
            sheet.Figure(self.panel, "Input", f"{self.width} x {self.height} px"),
            *([sheet.Figure(self.truth_panel, "Truth", "")] if self.truth_panel else []),
            *(sheet.Figure(map_panel(one.panel), one.caption, one.settings) for one in self.results),
        ]


class Method(NamedTuple):
    """One method on all the images. The distances in ``scores`` are those of its own setting."""

    name: str
    milliseconds: float
    scores: Evaluation | None

    @property
    def own_point(self) -> Point | None:
        """Precision, recall and F at the method's own setting, with no tuning on the truth."""
        return self.scores.curve[len(self.scores.curve) // 2] if self.scores else None


@dataclass(frozen=True)
class Comparison:
    """What `compare` found: totals for each method, a row for each image, and the names of any left out."""

    methods: tuple[Method, ...]
    rows: tuple[Row, ...] = field(repr=False)
    failures: tuple[str, ...] = ()

    def table(self) -> list[list[str]]:
        """The totals as text, under a row of headings."""
        headings = ["Method", "Time, ms"]
        if self.methods[0].scores:
            headings += ["F", "Precision", "Recall", "Pratt", "Hausdorff", "95%", "ODS", "OIS", "AP"]
        table = [headings]
        for method in self.methods:
            table.append([method.name, f"{method.milliseconds:.2f}"])
            if (scores := method.scores) and (own := method.own_point):
                table[-1] += [f"{share:.3f}" for share in (own.f, own.precision, own.recall, scores.pratt)]
                table[-1] += [f"{pixels:.1f}" for pixels in (scores.hausdorff, scores.hausdorff95)]
                table[-1] += [f"{share:.3f}" for share in (scores.ods, scores.ois, scores.ap)]
        return table

    def as_dict(self) -> dict[str, Any]:
        """Everything but the images, ready for JSON."""
        methods = {
            method.name: {"milliseconds": method.milliseconds}
            | (
                {"f": method.own_point.f} | method.scores.as_dict()
                if method.scores and method.own_point
                else {}
            )
            for method in self.methods
        }
        images = [
            {"name": row.name, "width": row.width, "height": row.height}
            | {
                r.method: {"settings": r.settings, "milliseconds": r.milliseconds, "f": r.f}
                for r in row.results
            }
            for row in self.rows
        ]
        return {"methods": methods, "images": images, "failures": list(self.failures)}

    def png(self) -> bytes:
        """One image of it all."""
        rows = [(row.name, row.figures) for row in self.rows]
        note = f"Left out: {', '.join(self.failures)}" if self.failures else ""
        return encoded(sheet.draw_sheet(self.table(), note, self._curves(), rows), "PNG", compress_level=3)

    def html(self) -> str:
        """One web page that needs no other file."""
        from jinja2 import Environment

        environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        environment.filters["data_url"] = _data_url
        template = environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
        chart = encoded(sheet.draw_chart(curves, zoom=2), "PNG") if (curves := self._curves()) else None
        # A file's name need not be valid text.
        return template.render(report=self, chart=chart).encode(errors="replace").decode()

    def file(self, form: str) -> bytes:
        """The "png" or the "html", with the stamp by which a later run knows that it may replace it."""
        return stamped(self.png() if form == "png" else self.html().encode(), form)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the image or the web page, as the suffix says: ``.png`` or ``.html``."""
        content = self.file(report_format(path))
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(content)

    def _curves(self) -> list[sheet.Curve]:
        return [
            sheet.Curve(method.name, method.scores.curve, method.own_point)
            for method in self.methods
            if method.scores and method.own_point
        ]


def report_format(path: str | os.PathLike[str]) -> str:
    """The form of report that a file's name asks for."""
    if (suffix := Path(path).suffix.lower()) not in FORMATS:
        raise OptionError(f"{path}: a report's name must end in .png or .html")
    return FORMATS[suffix]


def _data_url(image: bytes) -> str:
    kind = "png" if image.startswith(b"\x89PNG") else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"
