"""``bpr-edge train``."""

import json
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bpr_edge.options import DetectOptions, OverwriteOptions, ThreadOptions, TrainOptions

from .flags import json_flag, printable, with_options
from .tables import echo_table

if TYPE_CHECKING:
    from bpr_edge.folder_training.trainer import Training

_NAMES_SHOWN = 8


@click.command()
@click.argument("images", type=click.Path(path_type=Path))
@click.argument("truth", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(path_type=Path, dir_okay=False),
    help="The model file to write.",
)
@json_flag
@click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
@with_options(
    detection=DetectOptions, training=TrainOptions, machine=ThreadOptions, replacing=OverwriteOptions
)
def train(
    images: Path,
    truth: Path,
    output: Path,
    as_json: bool,
    quiet: bool,
    detection: DetectOptions,
    training: TrainOptions,
    machine: ThreadOptions,
    replacing: OverwriteOptions,
) -> None:
    """Train a model on your images.

    It starts from --model, and is scored on some images that are kept out.

    IMAGES and TRUTH are two files, or two folders whose files pair by name. Truth is full edge maps (drawings
    or BSDS .mat files), or rough marks: green over wanted edges and red over unwanted ones.
    """
    from bpr_edge.detector import Detector
    from bpr_edge.files.guard import check_output
    from bpr_edge.folder_training import trainer

    # An older model may lie among the images, and is no input.
    inputs = () if _is_model(output) else (images, truth)
    guard = partial(check_output, output, inputs, overwrite=replacing.overwrite, is_ours=_is_model)
    guard()
    start = Detector(**detection.model_dump(), threads=machine.threads)
    result = trainer.train(
        images, truth, detector=start, progress=None if quiet else _shown, **training.model_dump()
    )
    guard()  # Again, since the work may have taken long.
    output.parent.mkdir(parents=True, exist_ok=True)
    result.model.save(output)
    if as_json:
        click.echo(json.dumps(result.as_dict(), indent=2))
    else:
        _echo(result)
        click.echo(printable(f"Wrote {output}"))


def _is_model(file: Path) -> bool:
    from bpr_edge.recognition.model import load_model
    from bpr_edge.recognition.model_file import ModelError

    try:
        return file.is_file() and bool(load_model(file))
    except ModelError:
        return False


def _shown(steps: Sequence[Any], stage: str) -> Iterable[Any]:
    if sys.stderr.isatty():
        from tqdm import tqdm

        return tqdm(steps, stage, leave=False, dynamic_ncols=True, unit="step")
    if steps:
        click.echo(f"{stage}: {len(steps)} step{'s' * (len(steps) > 1)}", err=True)
    return steps


def _echo(result: "Training") -> None:
    for note in result.notes:
        click.echo(printable(f"Warning: {note}"), err=True)
    truth = "full edge maps" if result.kind == "edges" else "painted marks"
    count, out = len(result.learned_from), result.kept_out
    click.echo(f"Learned from the {truth} of {count} image{'s' * (count > 1)}.")
    if result.before and result.after:
        names = ", ".join(out[:_NAMES_SHOWN]) + (", ..." if len(out) > _NAMES_SHOWN else "")
        later = ", and learned only after scoring" if result.kind == "marks" else ""
        click.echo(printable(f"Score on the {len(out)} kept out{later} ({names}):"))
        scores = {"Before": result.before, "After": result.after}
        rows = [[name, *(f"{share:.3f}" for share in score.values())] for name, score in scores.items()]
        echo_table([["", *map(str.capitalize, result.after)], *rows])
