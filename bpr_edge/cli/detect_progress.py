"""What `bpr-edge detect` tells a person while it runs. All of it goes to standard error."""

import sys
import time
from collections import Counter
from pathlib import Path, PurePath
from typing import Any

import click

from bpr_edge.batch.outcome import NOT_AN_IMAGE, Outcome, Progress, Summary

from .flags import printable

_SORTS_SHOWN = 5
_QUIET_SECONDS = 5  # Between the lines that a log gets about a long file.


class TerminalProgress(Progress):
    """Names each failure at once, shows a bar on a terminal, and sums up at the end."""

    def __init__(self, output: str, *, quiet: bool) -> None:
        self.output, self.quiet = output, quiet
        self.summary: Summary | None = None
        self.last: Outcome | None = None
        self.skipped: Counter[str] = Counter()
        self.bar: Any = None
        self.page_bar: Any = None
        self.start = self.spoke = time.monotonic()

    def started(self, summary: Summary) -> None:
        self.summary = summary
        if summary.total > 1 and sys.stderr.isatty() and not self.quiet:
            from tqdm import tqdm

            self.bar = tqdm(total=summary.total, unit="file", leave=False, miniters=0, dynamic_ncols=True)

    def page(self, source: str, number: int, count: int) -> None:
        if self.quiet:
            return
        if self.bar is not None:
            self.bar.set_postfix_str(
                printable(f"{PurePath(source).name}: {number:,}/{count:,}"), refresh=False
            )
            self.bar.update(0)
        elif sys.stderr.isatty():
            from tqdm import tqdm

            if self.page_bar is None:
                self.page_bar = tqdm(total=count, unit="page", leave=False, dynamic_ncols=True)
            self.page_bar.update()
        elif time.monotonic() >= self.spoke + _QUIET_SECONDS:
            self.spoke = time.monotonic()
            self._say(f"{source}: page {number:,} of {count:,}")

    def finished(self, outcome: Outcome) -> None:
        self._close_page_bar()
        self.last = outcome
        if outcome.status == "failed":
            self._say(f"Error: {outcome.reason}")
        elif outcome.status == "skipped":
            self.skipped[_sort_of(outcome)] += 1
        if self.bar is not None:
            self.bar.update()

    def waiting(self, message: str) -> None:
        self._say(message)

    def close(self) -> None:
        self._close_page_bar()
        if self.bar is not None:
            self.bar.close()
            self.bar = None
        if self.summary is None or self.quiet:
            return
        if self.summary.total == 1 and self.last and self.last.status == "done":
            first, *others = self.last.outputs or [Path(self.output)]
            numbered = f" to {others[-1].name} ({len(others) + 1} files)" if others else ""
            self._say(f"Wrote {first}{numbered}")
        elif self.summary.total > 1 or self.summary.current:
            counts = _counts(self.summary, self.what_was_skipped())
            self._say(f"{counts} in {time.monotonic() - self.start:.1f} s; see {self.output}")

    def what_was_skipped(self) -> str:
        """The commonest sorts, so that a folder of SVGs or PSDs is not passed over unnoticed."""
        sorts = [sort for sort, _ in self.skipped.most_common(_SORTS_SHOWN)]
        return ", ".join(sorts + ["..."] * (len(self.skipped) > _SORTS_SHOWN))

    def _close_page_bar(self) -> None:
        if self.page_bar is not None:
            self.page_bar.close()
            self.page_bar = None

    def _say(self, line: str) -> None:
        if self.bar is None:
            click.echo(printable(line), err=True)
        else:
            self.bar.write(printable(line), file=sys.stderr)


def _sort_of(skipped: Outcome) -> str:
    if skipped.reason != NOT_AN_IMAGE:
        return str(skipped.reason)
    path = PurePath(skipped.source)
    return "._*" if path.name.startswith("._") else path.suffix.lower() or path.name


def _counts(summary: Summary, skipped: str) -> str:
    left = summary.total - summary.done - summary.current - summary.skipped - summary.failed
    others = {
        "up to date": summary.current,
        f"skipped ({skipped})": summary.skipped,
        "failed": summary.failed,
        "left to do": left,
    }
    return ", ".join([f"{summary.done:,} done", *(f"{n:,} {what}" for what, n in others.items() if n)])
