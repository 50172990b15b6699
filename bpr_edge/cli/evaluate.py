"""``bpr-edge evaluate``."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bpr_edge.options import EvaluateOptions, OptionError, ThreadOptions

from .flags import json_flag, printable, with_options
from .tables import echo_table

if TYPE_CHECKING:
    from bpr_edge.evaluation.scores import Evaluation, RegionEvaluation


@click.command()
@click.argument("maps", type=click.Path(path_type=Path))
@click.argument("truth", type=click.Path(path_type=Path))
@json_flag
@click.option("--regions", is_flag=True, help="MAPS are label images: score their segmentation covering.")
@with_options(scoring=EvaluateOptions, machine=ThreadOptions)
def evaluate(
    maps: Path, truth: Path, as_json: bool, regions: bool, scoring: EvaluateOptions, machine: ThreadOptions
) -> None:
    """Score edge maps against truth.

    MAPS and TRUTH are two files, or two folders whose files pair by name. Maps are binary or soft images.
    Truth is BSDS .mat files or drawings of the edges.
    """
    from bpr_edge.evaluation import evaluator

    if regions and scoring.model_fields_set:
        raise OptionError(f"{', '.join(sorted(scoring.model_fields_set))}: not used with --regions")
    scores = (
        evaluator.evaluate_regions(maps, truth, threads=machine.threads)
        if regions
        else evaluator.evaluate(maps, truth, threads=machine.threads, **scoring.model_dump())
    )
    if as_json:
        click.echo(json.dumps(scores.as_dict(), indent=2))
    elif isinstance(scores, evaluator.RegionEvaluation):
        _echo_regions(scores)
    else:
        _echo_edges(scores, is_default=scoring.radius is None)


def _echo_regions(scores: "RegionEvaluation") -> None:
    echo_table([["Image", "Covering"], *([name, f"{covering:.3f}"] for name, covering in scores.images)])
    click.echo(f"\nCovering {scores.covering:.3f}")


def _echo_edges(scores: "Evaluation", *, is_default: bool) -> None:
    point = ["Threshold", "Precision", "Recall", "F"]
    rows = [
        [row.name]
        + [f"{share:.3f}" for share in (row.threshold, row.precision, row.recall, row.f, row.pratt)]
        + [f"{pixels:.1f}" for pixels in (row.hausdorff, row.hausdorff95)]
        for row in scores.images
    ]
    echo_table([["Image", *point, "Pratt", "Hausdorff", "95%"], *rows])
    click.echo()
    echo_table([point, *([f"{share:.3f}" for share in row] for row in scores.curve)])
    click.echo(f"\nODS {scores.ods:.3f} at {scores.threshold:.3f}, OIS {scores.ois:.3f}, AP {scores.ap:.3f}")
    click.echo(
        f"Pratt {scores.pratt:.3f}, Hausdorff {scores.hausdorff:.1f} px (95%: {scores.hausdorff95:.1f} px)"
    )
    click.echo(scores.radius_text + (" (0.75% of the diagonal; set it with --radius)" if is_default else ""))
    for note in scores.notes:
        click.echo(printable(note))
