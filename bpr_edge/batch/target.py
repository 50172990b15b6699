"""Whether an output's name means one file or a folder."""

import errno
import os
import re
from collections.abc import Sequence
from pathlib import Path

from bpr_edge.files.formats import FILE_TYPES
from bpr_edge.options import OptionError

# "out.gif" is a file that cannot be written, but "run-0.5" and "scans.edges" are folders.
_LIKE_AN_EXTENSION = re.compile(r"[a-z][a-z0-9]{1,3}")


def file_extension(output: str | os.PathLike[str], inputs: Sequence[Path]) -> str | None:
    """The file type that `output` names, or None if it names a folder."""
    name, path = os.fspath(output), Path(output)
    if not name:
        raise OptionError("the output's name is empty")
    extension = path.suffix[1:].lower()
    if name.endswith(("/", os.sep)) or path.is_dir():
        return None
    one_file = len(inputs) == 1 and not inputs[0].is_dir()
    if extension not in FILE_TYPES:
        if one_file and _LIKE_AN_EXTENSION.fullmatch(extension):
            known = ", .".join(FILE_TYPES)
            raise OptionError(
                f"{name}: cannot write .{extension}; use .{known}, or end a folder's name with /"
            )
        return None
    if not one_file:
        raise OptionError(f"{name}: several images cannot go to one file; name a folder as the output")
    return extension


def check_exists(inputs: Sequence[Path]) -> None:
    """Make no output folder for a name that was mistyped. One missing file among others only fails itself."""
    if not inputs:
        raise OptionError("no input was given")
    if not any(path.exists() for path in inputs):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(inputs[0]))
