"""A PNG that a command draws. It is stamped, so that it replaces an earlier one but nobody's image."""

from io import BytesIO
from pathlib import Path

from bpr_edge.atomic import replacing
from bpr_edge.files.png_chunks import png_chunk
from bpr_edge.files.stamp import add_stamp, is_stamped, png_footer
from bpr_edge.options import OptionError


def check_replaceable(output: Path) -> None:
    if output.is_file() and output.stat().st_size:
        with output.open("rb") as old:
            if not is_stamped(old):
                raise OptionError(f"{output} exists, and bpr-edge did not write it; give another name")


def save_image(output: Path, png: bytes) -> None:
    stamped = BytesIO(png.removesuffix(png_chunk(b"IEND", b"")))
    add_stamp(stamped, png_footer)
    output.parent.mkdir(parents=True, exist_ok=True)
    with replacing(output) as file:
        file.write(stamped.getbuffer())
