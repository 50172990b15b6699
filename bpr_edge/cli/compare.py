"""``bpr-edge compare``."""

import json
from pathlib import Path

import click

from bpr_edge.options import CompareOptions, DetectOptions, OverwriteOptions

from .flags import json_flag, printable, with_options
from .tables import echo_table


@click.command()
@click.argument("images", metavar="INPUT", type=click.Path(path_type=Path))
@click.option("--truth", type=click.Path(path_type=Path), help="Truth to score against: a file or a folder.")
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(path_type=Path, dir_okay=False),
    help="A .png or .html file.",
)
@json_flag
@with_options(detection=DetectOptions, baselines=CompareOptions, replacing=OverwriteOptions)
def compare(
    images: Path,
    truth: Path | None,
    output: Path,
    as_json: bool,
    detection: DetectOptions,
    baselines: CompareOptions,
    replacing: OverwriteOptions,
) -> None:
    """Show bpr-edge beside Sobel and Canny.

    INPUT is a file or a folder. The report has times and, given truth, scores.
    """
    from bpr_edge.detector import Detector
    from bpr_edge.evaluation.reports import comparison, report
    from bpr_edge.files.guard import check_output, write_output

    form, inputs = report.report_format(output), [images, truth] if truth else [images]
    check_output(output, inputs, overwrite=replacing.overwrite)
    found = comparison.compare(
        images,
        truth,
        detector=Detector(**detection.model_dump()),
        on_error=lambda error: click.echo(f"Error: {printable(str(error))}", err=True),
        **baselines.model_dump(),
    )
    write_output(output, found.file(form), inputs, overwrite=replacing.overwrite)
    if as_json:
        click.echo(json.dumps(found.as_dict(), indent=2))
    else:
        echo_table(found.table())
        if scores := found.methods[0].scores:
            click.echo(scores.radius_text)
        click.echo(printable(f"Wrote {output}"), err=True)
    if found.failures:
        raise SystemExit(1)
