"""``bpr-edge measure``."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bpr_edge.options import BatchOptions, DetectOptions, MeasureOptions, OptionError

from .detect import check_inputs, finish, reporting
from .flags import printable, with_options

if TYPE_CHECKING:
    from bpr_edge.batch.outcome import Progress, Summary


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=click.Path(readable=False))
@click.option(
    "-o", "--output", default="-", metavar="FILE", help="A .csv or .json file. Left out, CSV is printed."
)
@click.option(
    "--pictures", metavar="FOLDER", help="Also draw each image with its shapes numbered, in this folder."
)
@click.option("-q", "--quiet", is_flag=True, help="Print only errors.")
@with_options(detection=DetectOptions, measuring=MeasureOptions, batch=BatchOptions)
def measure(
    inputs: tuple[str, ...],
    output: str,
    pictures: str | None,
    quiet: bool,
    detection: DetectOptions,
    measuring: MeasureOptions,
    batch: BatchOptions,
) -> None:
    """Measure the shapes in images: one table, with a row for each shape and each hole.

    Sizes are in pixels, and in millimetres too if --pixel-size, a scanner or an instrument gives the scale.

    \b
      bpr-edge measure parts/ -o sizes.csv --pixel-size 0.0174
      bpr-edge measure washer.png --min-length 100 --pictures checked/
    """
    from bpr_edge.batch.detect_files import detect_files
    from bpr_edge.batch.measure_files import measure_files, save_table, table_type
    from bpr_edge.batch.outcome import Progress
    from bpr_edge.detector import Detector

    check_inputs(inputs)
    if "-" in inputs:
        raise OptionError("measure reads files; for standard input use: detect - -o - --format measurements")
    target = None if output == "-" else Path(output)
    extension = table_type(target, inputs, batch.overwrite) if target else "csv"
    detector = Detector(**dict(detection), threads=batch.threads)

    def run(folder: str, extension: str, progress: "Progress") -> "Summary":
        options: dict[str, Any] = (
            dict(measuring) | dict(batch) | {"format": "measurements", "extension": extension}
        )
        return detect_files(inputs, folder, detector, progress=progress, **options)

    if target:
        target.parent.mkdir(parents=True, exist_ok=True)
    with reporting(output, batch, quiet or not target) as progress:
        near = (target.parent if target else Path()) if batch.scheduler else None
        table, summary = measure_files(run, extension, near, progress)
        if table and target:
            save_table(target, table, inputs, batch.overwrite)
        elif table:
            click.echo(table, nl=False)
        drawn = run(f"{pictures}/", "png", Progress()) if pictures and table else summary
    for failure in drawn.failures if drawn is not summary else ():
        if failure not in summary.failures:
            click.echo(printable(f"Error: {failure.reason}"), err=True)
    if table and not quiet and b"area_mm2" not in table:
        click.echo("Sizes are in pixels, since no image states a real scale. See --pixel-size.", err=True)
    finish(inputs, summary, progress)
    sys.exit(int(drawn.failed > 0))
