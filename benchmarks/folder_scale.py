"""Time and peak memory of a batch as the folder grows, and of running it again with nothing to do."""

import tempfile

import click

from benchmarks.whole_process import DETECT, WORKSPACE, cost, jpeg_folder


@click.command(help=__doc__)
@click.option("--files", "counts", type=int, multiple=True, default=[1000, 10000])
def main(counts: tuple[int, ...]) -> None:
    for count in counts:
        folder = jpeg_folder(count)
        with tempfile.TemporaryDirectory(dir=WORKSPACE) as output:
            for run in ("first run", "rerun"):
                seconds, megabytes = cost(*DETECT, folder, "-o", output)
                print(f"{count:7,} files, {run:10}{seconds:6.1f} s {megabytes:5.0f} MB")


if __name__ == "__main__":
    main()
