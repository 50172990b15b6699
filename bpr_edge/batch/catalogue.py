"""All the inputs of a run, and the names that their results may take."""

import itertools
import pickle
import posixpath
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from bpr_edge.files.guard import identity

from .inputs import Input
from .scratch import key, scratch_database

_SCHEMA = """
    CREATE TABLE inputs (place BLOB, name BLOB, stem BLOB, identity TEXT, found BLOB);
    CREATE INDEX by_place ON inputs (place);
    CREATE INDEX by_name ON inputs (name);
    CREATE INDEX by_stem ON inputs (stem);
    CREATE INDEX by_identity ON inputs (identity);
    CREATE TABLE taken (name BLOB PRIMARY KEY) WITHOUT ROWID
"""
_LONGEST_NAME_BYTES = 255


class Catalogue:
    """The whole listing is taken before anything is written, so no result can land on an input."""

    def __init__(self, found: Iterable[Input], output: Path, *, ignores_case: bool) -> None:
        self.output, self.ignores_case = output, ignores_case
        self.database = scratch_database(_SCHEMA)
        self.database.executemany("INSERT INTO inputs VALUES (?, ?, ?, ?, ?)", map(self._row, found))
        (self.count,) = self.database.execute("SELECT count(*) FROM inputs").fetchone()

    def __iter__(self) -> Iterator[Input]:
        return (
            pickle.loads(row[0]) for row in self.database.execute("SELECT found FROM inputs ORDER BY place")
        )

    def close(self) -> None:
        self.database.close()

    def has(self, mirrored: str) -> bool:
        return self._any("inputs WHERE place = ?", key(mirrored))

    def is_spoken_for(self, name: str) -> bool:
        """Whether this place in the output holds a result of this run, or an input under any name or link."""
        if self._any("taken WHERE name = ?", self._fold(name)):
            return True
        try:
            there = identity(self.output / name)
        except OSError:
            return False
        return self._any("inputs WHERE identity = ?", str(there))

    def names_for(
        self, source: Input, extension: str, count: int, reserved: Callable[[str], bool]
    ) -> list[str]:
        """Where a source's `count` files go: under its stem if that is free, else under its whole name."""
        whole, place = source.mirrored, key(source.mirrored)
        bases = itertools.chain([_stem(whole), whole], (f"{whole}-{n}" for n in itertools.count(2)))
        for base in bases:
            stems = numbered(base, count)
            # A whole name is nobody else's, so where it equals another file's stem, the other one gives way.
            contested = (base != whole or count > 1) and any(self._is_rivalled(stem, place) for stem in stems)
            names = [_fitted(stem, extension) for stem in stems]
            if not contested and not any(self.is_spoken_for(name) or reserved(name) for name in names):
                break
        return names

    def take(self, names: list[str]) -> None:
        self.database.executemany("INSERT OR IGNORE INTO taken VALUES (?)", [(self._fold(n),) for n in names])

    def _is_rivalled(self, stem: str, place: bytes) -> bool:
        return self._any("inputs WHERE (stem = ?1 OR name = ?1) AND place != ?2", self._fold(stem), place)

    def _any(self, rows: str, *values: object) -> bool:
        return self.database.execute(f"SELECT 1 FROM {rows} LIMIT 1", values).fetchone() is not None

    def _row(self, found: Input) -> tuple[object, ...]:
        if found.skipped:
            return key(found.mirrored), None, None, None, pickle.dumps(found)
        name, stem = self._fold(found.mirrored), self._fold(_stem(found.mirrored))
        return key(found.mirrored), name, stem, str(found.identity), pickle.dumps(found)

    def _fold(self, name: str) -> bytes:
        return key(unicodedata.normalize("NFD", name).casefold() if self.ignores_case else name)


def numbered(stem: str, count: int) -> list[str]:
    """One stem for each of `count` files, numbered from 1 so that they sort."""
    digits = max(3, len(str(count)))
    return [stem] if count == 1 else [f"{stem}-{page:0{digits}}" for page in range(1, count + 1)]


def _stem(mirrored: str) -> str:
    return posixpath.splitext(mirrored)[0]


def _fitted(stem: str, extension: str) -> str:
    """A name too long for the file system loses its middle: its end tells it from its neighbours."""
    folder, slash, name = f"{stem}.{extension}".rpartition("/")
    while len(key(name)) > _LONGEST_NAME_BYTES:
        name = name[: len(name) // 2] + name[len(name) // 2 + 1 :]
    return folder + slash + name
