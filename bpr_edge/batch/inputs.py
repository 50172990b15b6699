"""Finding the files to work on, and where each belongs in the output."""

import os
import re
import stat
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path, PurePath
from typing import NamedTuple

from bpr_edge.atomic import PARTIAL_PREFIX
from bpr_edge.files.guard import identity
from bpr_edge.files.kinds import HEAD_BYTES, looks_like_image
from bpr_edge.files.stamp import is_stamped

from .manifest import is_manifest
from .outcome import NOT_AN_IMAGE


class Input(NamedTuple):
    """A file that was found. It is work unless it has a reason to be skipped, or an error."""

    path: str
    mirrored: str  # Its place under the output folder, with "/" between folders.
    size: int = 0
    modified_ns: int = 0
    changed_ns: int = 0
    identity: Hashable = None
    skipped: str | None = None
    error: str | None = None


def find_inputs(given: Sequence[Path], output: Path) -> Iterator[Input]:
    """Every file in and under the given paths. One folder is mirrored as the output; several, inside it."""
    output_identity = identity(output)
    for path, label in _labelled(given):
        if path.is_dir():
            yield from _walk(str(path), f"{label}/" if len(given) > 1 and label else "", output_identity, ())
        else:
            # A shell's "*.png" takes in the results of the last run. Elsewhere, naming a result is asking.
            beside_results = path.parent.is_dir() and identity(path.parent) == output_identity
            yield examine(str(path), label, skip_results=beside_results, skip_strays=len(given) > 1)


def examine(path: str, mirrored: str, *, skip_results: bool, skip_strays: bool) -> Input:
    """Look at a file's first and last bytes to learn whether it is work."""
    name = mirrored.rpartition("/")[2]
    found = Input(path, mirrored)
    try:
        status = os.stat(path)  # noqa: PTH116
        found = Input(
            path, mirrored, status.st_size, status.st_mtime_ns, status.st_ctime_ns, identity(path, status)
        )
        if not stat.S_ISREG(status.st_mode):
            return found._replace(skipped="not a regular file")
        with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
            if skip_strays and not looks_like_image(name, stream.read(HEAD_BYTES)):
                return found._replace(skipped=NOT_AN_IMAGE)
            if skip_results and is_stamped(stream):
                return found._replace(skipped="an earlier result")
    except OSError as error:
        if skip_strays and os.path.islink(path) and not looks_like_image(name, b""):  # noqa: PTH114
            return found._replace(skipped="a broken link")
        return found._replace(error=f"{path}: {error.strerror}")
    return found


def _labelled(given: Sequence[Path]) -> Iterator[tuple[Path, str]]:
    """Each path once, with its label."""
    paths = {PurePath(os.path.abspath(path)): path for path in given}  # noqa: PTH100
    paths = {full: path for full, path in paths.items() if not any(above in paths for above in full.parents)}
    return zip(paths.values(), labels(list(paths)), strict=True)


def labels(paths: Sequence[PurePath]) -> list[str]:
    """Each absolute path's name or, where several share one, as much of it as tells them apart.

    Examples
    --------
    >>> from pathlib import PureWindowsPath
    >>> labels([PureWindowsPath(path) for path in ("C:/scans/a.tif", "D:/scans/a.tif", "D:/b.tif")])
    ['C/scans/a.tif', 'D/scans/a.tif', 'b.tif']
    """
    names = Counter(path.name for path in paths)
    folders = [path.parent.parts for path in paths if names[path.name] > 1]
    shared = sum(1 for _ in takewhile(lambda level: len(set(level)) == 1, zip(*folders, strict=False)))

    def label(path: PurePath) -> str:
        drive = re.sub(r"[\\/:?]+", "-", path.drive).strip("-")
        return "/".join(filter(None, (drive, *path.parts[1:])[shared:]))

    return [label(path) if names[path.name] > 1 else path.name for path in paths]


def _walk(folder: str, prefix: str, output: Hashable, above: tuple[Hashable, ...]) -> Iterator[Input]:
    """Links to folders are followed, except back up the way that led to them."""
    below = []
    try:
        here = identity(folder)
        if here in above or (above and here == output):
            return
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith(PARTIAL_PREFIX) or is_manifest(entry.name):
                    continue
                mirrored = prefix + entry.name
                if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112
                    below.append((entry.path, f"{mirrored}/"))
                else:
                    yield examine(entry.path, mirrored, skip_results=True, skip_strays=True)
    except OSError as error:
        yield Input(folder, prefix or "./", error=f"{folder}: {error.strerror}")
    for path, mirrored in below:  # Only now, so that a deep tree does not hold a file open for each level.
        yield from _walk(path, mirrored, output, (*above, here))
