"""The guard that every output of every command passes: it replaces no input, and nobody's own work."""

import os
import stat
from collections.abc import Callable, Hashable, Sequence
from io import BytesIO
from pathlib import Path

from bpr_edge.atomic import replacing
from bpr_edge.options import OptionError

from .png_chunks import png_chunk
from .stamp import FOOTERS, add_stamp, is_stamped


class ForeignFileError(OptionError, FileExistsError):
    """Somebody's work has an output's name. It fails one file of a batch, and is otherwise wrong usage."""


def identity(path: str | os.PathLike[str], status: os.stat_result | None = None) -> Hashable:
    """What every name and link of one file has in common. Some network folders number all their files 0."""
    status = status or os.stat(path)  # noqa: PTH116
    if status.st_ino:
        return status.st_dev, status.st_ino
    real = os.path.realpath(path)
    # Such folders often ignore case as well.
    return real if stat.S_ISDIR(status.st_mode) else (real.casefold(), status.st_size, status.st_mtime_ns)


def input_refusal(target: str | os.PathLike[str]) -> OptionError:
    return OptionError(f"{target}: the output would replace the input; give it another name")


def check_output(
    target: Path,
    inputs: Sequence[Path] = (),
    *,
    overwrite: bool = False,
    is_ours: Callable[[Path], bool] | None = None,
) -> None:
    """Raise unless `target` is free, is empty, or holds a result just as it was written.

    `inputs` are files or folders, in which nothing is replaced even with `overwrite`.
    `is_ours` tells the results that carry no stamp.
    """
    if not os.path.lexists(target):
        return
    if target.exists():
        places = {identity(place) for place in (target, *target.resolve().parents)} if inputs else ()
        if any(given.exists() and identity(given) in places for given in inputs):
            raise input_refusal(target)
    if overwrite:
        return
    if target.is_file() and not target.is_symlink():
        with target.open("rb") as old:
            if not old.read(1) or is_stamped(old) or (is_ours and is_ours(target)):
                return
    raise ForeignFileError(
        f"{target} exists, and bpr-edge did not write it or it has been edited; "
        "move it away, or pass --overwrite"
    )


def stamped(content: bytes, kind: str) -> bytes:
    """A finished PNG or HTML file with a stamp."""
    stream = BytesIO(content.removesuffix(png_chunk(b"IEND", b"")) if kind == "png" else content)
    add_stamp(stream, FOOTERS[kind])
    return stream.getvalue()


def write_output(
    target: Path,
    content: bytes,
    inputs: Sequence[Path] = (),
    *,
    overwrite: bool = False,
    is_ours: Callable[[Path], bool] | None = None,
) -> None:
    """Put a file in place whole. It is checked again, since the work may have taken long."""
    check_output(target, inputs, overwrite=overwrite, is_ours=is_ours)
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target) as file:
        file.write(content)
