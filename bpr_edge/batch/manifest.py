"""The manifest: a line of JSON for each file's outcome, added as soon as it is known."""

import json
import os
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict

from bpr_edge.atomic import replacing

from .scratch import key, scratch_database

MANIFEST_NAME = "bpr-edge-manifest.jsonl"
VERSION = 1
_HEADER = json.dumps({"manifest": "bpr-edge", "version": VERSION}).encode() + b"\n"
_LONGEST_LINE_BYTES = 1 << 26  # Half a million numbered pages of one input.
_SCHEMA = """
    CREATE TABLE entries (input BLOB, extension BLOB, line BLOB, PRIMARY KEY (input, extension));
    CREATE TABLE written (path BLOB PRIMARY KEY, checksum BLOB, input BLOB, extension BLOB) WITHOUT ROWID
"""


def _inside_output(path: str) -> str:
    parts = os.fsencode(path).replace(os.sep.encode(), b"/").split(b"/")
    if {b"", b".", b".."} & set(parts) or "\0" in path or os.path.splitdrive(path)[0]:
        raise ValueError("not a path inside the output folder")
    return path


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Output(_Record):
    path: Annotated[str, AfterValidator(_inside_output)]
    size: int
    modified_ns: int
    checksum: str


class Entry(_Record):
    """One input's outcome for one kind of output file. docs/batch.md describes the fields."""

    input: str
    extension: str
    status: Literal["done", "failed", "skipped"]
    reason: str | None = None
    source: str | None = None
    size: int | None = None
    modified_ns: int | None = None
    changed_ns: int | None = None
    checksum: str | None = None
    settings: dict[str, Any] | None = None
    outputs: tuple[Output, ...] = ()


def is_manifest(name: str) -> bool:
    return name.endswith(MANIFEST_NAME)


class Manifest:
    """Answers for earlier runs, and takes this run's outcomes.

    A line that cannot be read costs only the redoing of its file. With no path, nothing is kept.
    """

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.database = scratch_database(_SCHEMA)
        self.journal: BinaryIO | None = None
        self.untidy = False
        self.was_empty = True

    def __enter__(self) -> Self:
        if self.path is None:
            return self
        self._load_and_tidy(self.path)
        self.journal = self.path.open("ab", buffering=0)
        return self

    def __exit__(self, *error: object) -> None:
        if self.journal:
            self.journal.close()
        if self.path and self.untidy:
            with suppress(OSError):  # On a full disk the untidy manifest stays, and is as good.
                self._load_and_tidy(self.path)
        self.database.close()

    def get(self, name: str, extension: str) -> Entry | None:
        return self._entry("WHERE input = ? AND extension = ?", name, extension)

    def author(self, path: str) -> Entry | None:
        """The input whose result was last written at this place."""
        return self._entry("JOIN written USING (input, extension) WHERE path = ?", path)

    def lists(self, path: str, checksum: str) -> bool:
        """Whether a file with this content was written at this place."""
        query = "SELECT 1 FROM written WHERE path = ? AND checksum = ?"
        return self.database.execute(query, (key(path), key(checksum))).fetchone() is not None

    def add(self, entry: Entry) -> None:
        line = json.dumps(entry.model_dump(exclude_defaults=True)).encode() + b"\n"
        self.untidy = self.untidy or self.get(entry.input, entry.extension) is not None
        try:
            while self.journal and line:
                line = line[self.journal.write(line) :]
        except OSError as error:
            error.filename = str(self.path)
            raise

    def _entry(self, condition: str, *values: str) -> Entry | None:
        if self.was_empty:
            return None
        row = self.database.execute(f"SELECT line FROM entries {condition}", [*map(key, values)]).fetchone()
        return Entry.model_validate(json.loads(row[0])) if row else None

    def _load(self, stream: BinaryIO) -> None:
        self.untidy = stream.read(len(_HEADER)) != _HEADER
        stream.seek(0)
        while line := stream.readline(_LONGEST_LINE_BYTES):
            try:
                fields = json.loads(line)
            except (ValueError, RecursionError):
                fields = None
            self._check_version(fields)
            try:
                entry = Entry.model_validate(fields)
            except ValueError:
                self.untidy |= line != _HEADER
            else:
                self.untidy |= not line.endswith(b"\n")
                self._index(entry, line.strip() + b"\n")

    def _check_version(self, fields: object) -> None:
        match fields:
            case {"manifest": "bpr-edge", "version": int(version)} if version > VERSION:
                raise ValueError(
                    f"{self.path}: a newer bpr-edge wrote this manifest (version {version}); "
                    "upgrade, or write to another folder"
                )

    def _index(self, entry: Entry, line: bytes) -> None:
        self.was_empty = False
        row = key(entry.input), key(entry.extension), line
        if not self.database.execute("INSERT OR IGNORE INTO entries VALUES (?, ?, ?)", row).rowcount:
            self.database.execute("UPDATE entries SET line = ?3 WHERE input = ?1 AND extension = ?2", row)
            self.untidy = True
        written = [(key(output.path), key(output.checksum), *row[:2]) for output in entry.outputs]
        self.database.executemany("INSERT OR REPLACE INTO written VALUES (?, ?, ?, ?)", written)

    def _load_and_tidy(self, path: Path) -> None:
        """Rewrite the file if it has damaged lines, or lines that later ones have replaced."""
        for table in ("entries", "written"):
            self.database.execute(f"DELETE FROM {table}")
        with path.open("rb") if path.exists() else BytesIO() as stream:
            self._load(stream)
        if self.untidy:
            lines = self.database.execute("SELECT line FROM entries ORDER BY input, extension")
            with replacing(path) as stream:
                stream.write(_HEADER)
                stream.writelines(line for (line,) in lines)
            self.untidy = False
