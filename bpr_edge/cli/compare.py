"""``bpr-edge compare``."""

import json
from pathlib import Path

import click

from bpr_edge.options import CompareOptions, DetectOptions, OptionError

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
@with_options(detection=DetectOptions, baselines=CompareOptions)
def compare(
    images: Path,
    truth: Path | None,
    output: Path,
    as_json: bool,
    detection: DetectOptions,
    baselines: CompareOptions,
) -> None:
    """Show bpr-edge beside Sobel and Canny.

    INPUT is a file or a folder. The report has times and, given truth, scores.
    """
    from bpr_edge.detector import Detector
    from bpr_edge.evaluation.reports import comparison, report

    from .image_output import check_replaceable, save_image

    is_image = report.report_format(output) == "png"
    if is_image and output.exists():
        for given in filter(None, (images, truth)):
            _refuse_to_mix(given, output)
        check_replaceable(output)
    found = comparison.compare(
        images,
        truth,
        detector=Detector(**detection.model_dump()),
        on_error=lambda error: click.echo(f"Error: {printable(str(error))}", err=True),
        **baselines.model_dump(),
    )
    if is_image:
        save_image(output, found.png())
    else:
        found.save(output)
    if as_json:
        click.echo(json.dumps(found.as_dict(), indent=2))
    else:
        echo_table(found.table())
        click.echo(printable(f"Wrote {output}"), err=True)
    if found.failures:
        raise SystemExit(1)


def _refuse_to_mix(given: Path, output: Path) -> None:
    """An image written among the input could replace one of them."""
    if output.samefile(given) or output.resolve().is_relative_to(given.resolve()):
        raise OptionError(f"{output}: the report would replace one of its inputs; give it another name")
