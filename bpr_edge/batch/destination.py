"""The output folder: what in it is up to date, what may be replaced, and putting results in place."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path

from bpr_edge.batch.workers.work import Product
from bpr_edge.files.guard import check_output
from bpr_edge.files.stamp import PAGE, checksum, file_checksum, stamp_of

from .manifest import Manifest, Output

_NUMBERED = re.compile(r"(.*)-\d{3,}(\.[^.]*)", re.DOTALL)
_SECTOR_BYTES = 512


class Destination:
    def __init__(self, folder: Path, staging: Path, manifest: Manifest, *, overwrite: bool) -> None:
        self.folder, self.staging, self.manifest, self.overwrite = folder, staging, manifest, overwrite
        self._numbered_in = lru_cache(32)(_list_numbered)

    def is_intact(self, output: Output) -> bool:
        """Whether a result is still as it was written. A power cut may keep only its size and time."""
        path = self.folder / output.path
        try:
            return path.stat().st_size == output.size and file_checksum(path) == output.checksum
        except (OSError, ValueError):
            return False

    def put(self, product: Product, names: list[str]) -> tuple[Output, ...]:
        """Move a product's parts to their names: all of them, or none if one is not ours to replace."""
        moves = [
            (self.staging / part.name, part, name) for part, name in zip(product.parts, names, strict=True)
        ]
        for staged, _, name in moves:
            is_ours = partial(self._is_ours, name, staged)
            check_output(self.folder / name, overwrite=self.overwrite, is_ours=is_ours)
        outputs = []
        for staged, part, name in moves:
            status, target = staged.stat(), self.folder / name
            try:
                staged.replace(target)
            except FileNotFoundError:
                target.parent.mkdir(parents=True, exist_ok=True)
                staged.replace(target)
            outputs.append(
                Output(path=name, size=status.st_size, modified_ns=status.st_mtime_ns, checksum=part.checksum)
            )
        return tuple(outputs)

    def discard(self, product: Product) -> None:
        for part in product.parts:
            (self.staging / part.name).unlink(missing_ok=True)

    def remove_superseded(self, output: Output) -> None:
        """Remove a page that its input no longer has, or a result that has taken another name."""
        path = self.folder / output.path
        if self.is_intact(output) and not path.is_symlink():
            path.unlink()

    def outgrown(self, names: list[str], *, is_named: bool) -> Iterator[str]:
        """The unedited pages of an earlier result of this name that are not among its new `names`.

        A file that the user has named (`is_named`) also gives way to the numbered ones that take its place.
        """
        numbered = _NUMBERED.fullmatch(names[0]) if len(names) > 1 else None
        whole = "".join(numbered.groups()) if numbered else names[0]
        folder, slash, name = whole.rpartition("/")
        there = {folder + slash + page for page in self._numbered_in(self.folder / folder).get(name, ())}
        for other in (there | {whole} if is_named else there) - set(names):
            path = self.folder / other
            if path.is_file() and not path.is_symlink() and os.access(path, os.R_OK):
                with path.open("rb") as old:
                    stamp, content = stamp_of(old), checksum(old)
                if (
                    stamp == PAGE
                    or (stamp and other == whole)
                    or (is_named and self.manifest.lists(other, content))
                ):
                    yield other

    def _is_ours(self, name: str, staged: Path, target: Path) -> bool:
        """Whether a file with no valid stamp is a result all the same, or the ruin of one."""
        status, author = target.stat(), self.manifest.author(name)
        # An edit would have moved its time.
        untouched = (name, status.st_size, status.st_mtime_ns)
        if author and any((own.path, own.size, own.modified_ns) == untouched for own in author.outputs):
            return True
        return self.manifest.lists(name, file_checksum(target)) or _is_part_of(target, staged)


def _is_part_of(ruin: Path, whole: Path) -> bool:
    """Whether a file differs from another only by ending early, or by zeros where nothing was stored."""
    with ruin.open("rb") as old, whole.open("rb") as new:
        while sector := old.read(_SECTOR_BYTES):
            if not new.read(_SECTOR_BYTES).startswith(sector.rstrip(b"\0")):
                return False
    return True


def _list_numbered(folder: Path) -> dict[str, list[str]]:
    """The numbered files in a folder, by their name without the number."""
    pages: dict[str, list[str]] = {}
    with os.scandir(folder) as entries:
        for found in filter(None, (_NUMBERED.fullmatch(entry.name) for entry in entries)):
            pages.setdefault("".join(found.groups()), []).append(found[0])
    return pages
