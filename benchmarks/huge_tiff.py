"""Peak memory of ``bpr-edge detect`` on a huge TIFF, and whether its result equals the one in memory."""

import tempfile
from pathlib import Path

import click
import numpy as np
import tifffile

import bpr_edge
from benchmarks.images import WORKSPACE, photograph
from benchmarks.measuring import DETECT, process_cost

DEFLATE = {"compression": "zlib", "compressionargs": {"level": 1}}
LAYOUTS = {
    "tiles": {"tile": (512, 512), **DEFLATE},
    "strips": {"rowsperstrip": 64, **DEFLATE},
    "one-strip": {},
    "one-deflate-strip": {"rowsperstrip": 1 << 30, **DEFLATE},
    "turned": {"rowsperstrip": 64, "extratags": [(274, "H", 1, 6, False)]},
    "colour-tiles": {"tile": (512, 512)},
    "16-bit-tiles": {"tile": (512, 512)},
}


def huge_tiff(layout: str, side: int) -> Path:
    path = WORKSPACE / f"{layout}-{side}.tif"
    if not path.exists():
        WORKSPACE.mkdir(exist_ok=True)
        image = photograph((side, side), colour="colour" in layout)
        image = image * np.uint16(257) if "16-bit" in layout else image
        tifffile.imwrite(path.with_suffix(".part"), image, **LAYOUTS[layout])
        path.with_suffix(".part").rename(path)
    return path


@click.command(help=__doc__)
@click.option("--layout", "layouts", type=click.Choice(list(LAYOUTS)), multiple=True, default=list(LAYOUTS))
@click.option("--side", default=20_000)
def main(layouts: tuple[str, ...], side: int) -> None:
    for layout in layouts:
        source = huge_tiff(layout, side)
        expected = bpr_edge.detect(bpr_edge.read_image(source))
        with tempfile.TemporaryDirectory(dir=WORKSPACE) as scratch:
            seconds, megabytes = process_cost(*DETECT, source, "-o", f"{scratch}/edges.tif")
            differing = np.count_nonzero(tifffile.imread(f"{scratch}/edges.tif") != expected)
        print(f"{layout:18}{seconds:5.1f} s {megabytes:4.0f} MB  {differing} of {expected.sum():,} differ")


if __name__ == "__main__":
    main()
