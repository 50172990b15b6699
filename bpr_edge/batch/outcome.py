"""What a run reports: each file's outcome, and the sum of them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Status = Literal["done", "current", "skipped", "failed"]
MOST_FAILURES_KEPT = 1000
NOT_AN_IMAGE = "not an image in a known format"


@dataclass(frozen=True)
class Outcome:
    """What happened to one file. "current" means that an earlier run's result is still right."""

    source: str
    status: Status
    outputs: tuple[Path, ...] = ()
    reason: str | None = None


@dataclass
class Summary:
    """How many files ended each way. `failures` holds the first thousand; the manifest holds them all."""

    total: int = 0
    done: int = 0
    current: int = 0
    skipped: int = 0
    failed: int = 0
    failures: list[Outcome] = field(default_factory=list, repr=False)
    manifest: Path | None = field(default=None, repr=False)


class Progress:
    """Hears of a run as it goes, always in the thread that started it. Override what you need."""

    def started(self, summary: Summary) -> None:
        """The files are listed: `summary.total` is set, and its other counts will grow."""

    def page(self, source: str, number: int, count: int) -> None:
        """Work begins on one of a file's several pages or frames, counted from 1. A cluster tells of none."""

    def finished(self, outcome: Outcome) -> None:
        """One file is dealt with."""

    def waiting(self, message: str) -> None:
        """The run is held up by another run, or by a cluster with no workers."""
