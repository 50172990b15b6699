"""The PNG that `info` draws."""

from pathlib import Path

from bpr_edge.files.guard import ForeignFileError, check_output, stamped, write_output
from bpr_edge.options import OptionError


def check_replaceable(output: Path) -> None:
    try:
        check_output(output)
    except ForeignFileError:
        raise OptionError(f"{output} exists, and bpr-edge did not write it; give another name") from None


def save_image(output: Path, png: bytes) -> None:
    write_output(output, stamped(png, "png"))
