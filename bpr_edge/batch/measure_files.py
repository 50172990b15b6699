"""One table for many images. The batch measures each, and their tables are put together."""

import csv
import io
import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from bpr_edge.atomic import PARTIAL_PREFIX
from bpr_edge.files.geometry.tables import open_json
from bpr_edge.files.guard import check_output, stamped, write_output
from bpr_edge.files.stamp import checksum, file_checksum
from bpr_edge.options import OptionError

from .detect_files import manifest_path
from .manifest import Entry, Manifest, Output
from .outcome import Outcome, Progress, Summary
from .target import check_exists

# Runs the batch into a folder, with a file type and a listener.
Batch = Callable[[str, str, Progress], Summary]
Row = dict[str, Any]
_FORMULA_SIGNS = tuple("=+-@\t\r\n ")


class _Collector(Progress):
    """Keeps the outcomes that have a table, and passes on all that it hears."""

    def __init__(self, told: Progress) -> None:
        self.done: list[Outcome] = []
        self.told = told
        vars(self).update(started=told.started, page=told.page, waiting=told.waiting)

    def finished(self, outcome: Outcome) -> None:
        if outcome.outputs:
            self.done.append(outcome)
        self.told.finished(Outcome(outcome.source, outcome.status, (), outcome.reason))


def table_type(target: Path, inputs: Sequence[str], overwrite: bool) -> str:
    """Refuse now whatever could not be written after the work."""
    extension = target.suffix[1:].lower()
    if extension not in ("csv", "json") or target.is_dir():
        raise OptionError(
            f"{target}: the table is a .csv or a .json file; name one, or - for standard output"
        )
    check_exists([*map(Path, inputs)])
    check_output(target, _files(inputs), overwrite=overwrite, is_ours=_is_our_table)
    return extension


def measure_files(
    batch: Batch, extension: str, near: Path | None, progress: Progress
) -> tuple[bytes | None, Summary]:
    """The table, or None if no image could be measured. A cluster needs the work kept `near`."""
    collector = _Collector(progress)
    with tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=near) as folder:
        summary = batch(f"{folder}/", "json", collector)
        if not collector.done:
            return None, summary
        done = sorted(collector.done, key=lambda outcome: outcome.source)
        if extension == "json":
            rows = [json.dumps(row, separators=(",", ":")).encode() for row in _rows(done)]
            return stamped(open_json({"images": len(done)}, "measurements", rows), "json"), summary
        return _csv(done), summary


def save_table(target: Path, table: bytes, inputs: Sequence[str], overwrite: bool) -> None:
    """CSV has no place for a stamp, so a manifest beside it tells it from somebody's own."""
    write_output(target, table, _files(inputs), overwrite=overwrite, is_ours=_is_our_table)
    digest, extension = checksum(io.BytesIO(table)), target.suffix[1:].lower()
    output = Output(path=target.name, size=len(table), modified_ns=target.stat().st_mtime_ns, checksum=digest)
    with Manifest(manifest_path(target, extension)) as manifest:
        manifest.add(Entry(input=target.name, extension=extension, status="done", outputs=(output,)))


def _files(inputs: Sequence[str]) -> list[Path]:
    """The table may well lie in a folder that it describes."""
    return [path for path in map(Path, inputs) if not path.is_dir()]


def _is_our_table(target: Path) -> bool:
    path = manifest_path(target, target.suffix[1:].lower())
    if not (path and path.exists()):
        return False
    with Manifest(path) as manifest:
        return manifest.lists(target.name, file_checksum(target))


def _rows(done: Sequence[Outcome]) -> Iterator[Row]:
    for outcome in done:
        for page, part in enumerate(outcome.outputs, 1):
            for row in json.loads(part.read_bytes())["measurements"]:
                yield {"file": outcome.source, "page": page} | row


def _csv(done: Sequence[Outcome]) -> bytes:
    from bpr_edge.geometry.shapes.measuring import shape_table

    is_calibrated = any("area_mm2" in row for row in _rows(done))
    headings = ["file", "page", *shape_table([], 1 if is_calibrated else None)]
    writer = csv.DictWriter(text := io.StringIO(), headings)
    writer.writeheader()
    for row in _rows(done):
        # A spreadsheet would run such a name as a formula. This is still the file's path.
        writer.writerow(row | {"file": "./" * row["file"].startswith(_FORMULA_SIGNS) + row["file"]})
    return text.getvalue().encode(errors="backslashreplace")
