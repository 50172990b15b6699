"""Whether an output's name means one file or a folder."""

import errno
import os
from collections.abc import Sequence
from pathlib import Path

from bpr_edge.files.formats import FILE_TYPES
from bpr_edge.files.kinds import SUFFIXES
from bpr_edge.options import OptionError

# Those of maps, drawings and data that `mimetypes` does not know.
_OTHER_FILE_TYPES = (
    ".gpkg .shp .kml .kmz .fgb .topojson .geotiff .parquet .dwg .gcode .hpgl .npz .mat .nii .xlsx .jsonl"
)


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
        # "run-0.5" is a folder. So is "scans.edges", if there are several images to put in it.
        if extension.isalnum() and not extension.isdigit() and (one_file or _is_a_file_type(extension)):
            known = ", .".join(FILE_TYPES)
            raise OptionError(
                f"{name}: cannot write .{extension}; use .{known}, or end a folder's name with /"
            )
        return None
    if not one_file:
        raise OptionError(f"{name}: several images cannot go to one file; name a folder as the output")
    return extension


def _is_a_file_type(extension: str) -> bool:
    from mimetypes import MimeTypes

    return f".{extension}" in {*MimeTypes().types_map[True], *SUFFIXES, *_OTHER_FILE_TYPES.split()}


def check_exists(inputs: Sequence[Path]) -> None:
    """Make no output folder for a name that was mistyped. One missing file among others only fails itself."""
    if not inputs:
        raise OptionError("no input was given")
    if not any(path.exists() for path in inputs):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(inputs[0]))
