"""The table as it stands in ``docs/performance.md``: groups of rows, each under a bold title."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from benchmarks.speed.job import HEADINGS

PAGE = Path(__file__).resolve().parents[2] / "docs" / "performance.md"


def line(cells: Sequence[str]) -> str:
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells) + "\n"


def title_line(title: str) -> str:
    return line([f"**{title}**", *[""] * (len(HEADINGS) - 1)])


HEAD = line(HEADINGS) + line(["---"] * 2 + ["--:"] * (len(HEADINGS) - 2))


def renewed(page: str, titles: Iterable[str], measured: Mapping[str, str]) -> str:
    """The page with the lines of some groups replaced. The others stay as they are."""
    table = re.search(rf"{re.escape(HEAD)}((?:\|.*\n)*)", page)
    if not table:
        raise ValueError(f"{PAGE}: the table's head is missing; it must be\n{HEAD}")
    groups = dict(re.findall(r"^\| \*\*(.*)\*\*.*\n((?:\|(?! \*\*).*\n)*)", table[1], re.M)) | measured
    body = "".join(title_line(title) + groups[title] for title in titles if title in groups)
    return page[: table.start(1)] + body + page[table.end(1) :]
