"""Time and peak memory of a batch as the folder grows, and of running it again with nothing to do."""

import tempfile

import click

from benchmarks.images import WORKSPACE, jpeg_folder
from benchmarks.measuring import DETECT, process_cost


@click.command(help=__doc__)
@click.option("--files", "counts", type=int, multiple=True, default=[1000, 10000])
def main(counts: tuple[int, ...]) -> None:
    for count in counts:
        folder = jpeg_folder(count, colour=True)
        with tempfile.TemporaryDirectory(dir=WORKSPACE) as output:
            for run in ("first run", "rerun"):
                seconds, megabytes = process_cost(*DETECT, folder, "-o", output)
                print(f"{count:7,} files, {run:10}{seconds:6.1f} s {megabytes:5.0f} MB")


if __name__ == "__main__":
    main()
