"""The batch's way in, for Python and for the command line."""

import os
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import xxhash

from bpr_edge.batch.workers.local import run_locally
from bpr_edge.batch.workers.work import DISK_FAULTS, Recipe
from bpr_edge.detector import Detector
from bpr_edge.files.formats import FILE_TYPES, check_model, default_model, settle
from bpr_edge.files.guard import input_refusal
from bpr_edge.kernels.bands import available_cores
from bpr_edge.options import (
    BatchOptions,
    Channels,
    DetectOptions,
    Extension,
    FormatName,
    OptionError,
    OutputOptions,
    takes_options,
)

from .catalogue import Catalogue, numbered
from .destination import Destination
from .inputs import Input, examine, find_inputs
from .manifest import MANIFEST_NAME, Manifest
from .outcome import Progress, Summary
from .run import Namer, Run
from .staging import ignores_case, staging_folder
from .target import check_exists, file_extension

PathLike = str | os.PathLike[str]
_OUTPUT, _BATCH = OutputOptions.model_construct(), BatchOptions.model_construct()


@takes_options
def detect_files(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike,
    detector: Detector | None = None,
    *,
    progress: Progress | None = None,
    model: str | None = None,
    sensitivity: float | None = None,
    scale: float | None = None,
    format: FormatName | Extension | None = _OUTPUT.format,
    extension: Extension | None = _OUTPUT.extension,
    channel: Channels | None = _OUTPUT.channel,
    min_length: float = _OUTPUT.min_length,
    gap: float = _OUTPUT.gap,
    simplify: float | None = _OUTPUT.simplify,
    polylines: bool = _OUTPUT.polylines,
    pixel_size: float | None = _OUTPUT.pixel_size,
    overwrite: bool = _BATCH.overwrite,
    threads: int | None = _BATCH.threads,
    max_megapixels: float | None = _BATCH.max_megapixels,
    scheduler: str | None = _BATCH.scheduler,
) -> Summary:
    """Write a result for every image in the inputs, doing only what is missing or stale.

    Parameters
    ----------
    inputs
        A file, a folder, or several. Folders are walked to any depth.
    output
        A folder, or for one input a file whose extension gives its type.
    detector
        Left out, one is built from the options.
    progress
        Hears of each file as it is finished, and of the pages and frames within one.
    model, sensitivity, scale
        As for `Detector`, if none is given.
    format, extension, channel, min_length, gap, simplify, polylines, pixel_size
        See `OutputOptions`.
    overwrite, threads, max_megapixels, scheduler
        See `BatchOptions`.

    Returns
    -------
    Summary
        A file that fails is counted there and does not stop the others.

    Examples
    --------
    >>> import tempfile
    >>> scratch = tempfile.TemporaryDirectory()
    >>> folder = Path(scratch.name)
    >>> _ = (folder / "step.pgm").write_text("P2 4 2 9  0 0 9 9  0 0 9 9")
    >>> detect_files(folder, folder / "edges", format="overlay")
    Summary(total=1, done=1, current=0, skipped=0, failed=0)
    >>> detect_files(folder, folder / "edges", format="overlay")
    Summary(total=1, done=0, current=1, skipped=0, failed=0)
    >>> scratch.cleanup()
    """
    given = dict(locals())
    detection = {name: given[name] for name in DetectOptions.model_fields if given[name] is not None}
    written, batch = OutputOptions.among(given), BatchOptions.among(given)
    if detector is not None and detection:
        raise OptionError(f"give a detector or {', '.join(detection)}, not both")
    paths = [Path(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    named = file_extension(output, paths)
    written = settle(written, named)
    check_exists(paths)
    detection.setdefault("model", default_model(written))
    detector = detector or Detector(**detection)
    check_model(detector.model, written)
    progress = progress or Progress()
    target = Path(output)
    folder = target.parent if named else target
    # Runs take turns at a folder's manifest, but may write single files side by side.
    label = xxhash.xxh3_64_hexdigest(os.fsencode(target.name)) if named else "files"
    with (
        staging_folder(folder, label, None if named else progress.waiting) as staging,
        Manifest(manifest_path(target, named)) as manifest,
    ):
        if named:
            found: Iterable[Input] = [
                examine(str(paths[0]), paths[0].name, skip_results=False, skip_strays=False)
            ]
        else:
            found = find_inputs(paths, folder)
        with closing(Catalogue(found, folder, ignores_case=ignores_case(staging))) as catalogue:
            destination = Destination(folder, staging, manifest, overwrite=batch.overwrite)
            recipe = Recipe(detector, written, batch.max_megapixels, staging)
            namer = _fixed_names(target, catalogue) if named else None
            return _carry_out(Run(catalogue, destination, recipe, progress, namer), batch)


def manifest_path(target: Path, extension: str | None) -> Path | None:
    """A single file needs a manifest, to be known again, only if it has no place for a stamp."""
    if extension is None:
        return target / MANIFEST_NAME
    return None if FILE_TYPES[extension].footer else target.with_name(f".{target.name}.{MANIFEST_NAME}")


def _fixed_names(target: Path, catalogue: Catalogue) -> Namer:
    def names_for(source: Input, extension: str, count: int) -> list[str]:
        names = [stem + target.suffix for stem in numbered(target.stem, count)]
        if any(map(catalogue.is_spoken_for, names)):
            raise input_refusal(target)
        return names

    names_for(Input("", ""), "", 1)  # Refuse now, and not after the work.
    return names_for


def _carry_out(run: Run, batch: BatchOptions) -> Summary:
    run.progress.started(run.summary)
    if batch.scheduler:
        from bpr_edge.batch.workers.cluster import run_on_cluster

        products = run_on_cluster(run.pending(), run.recipe, batch.scheduler, run.progress.waiting)
    else:
        threads = batch.threads or run.recipe.detector.threads or available_cores()
        products = run_locally(run.pending(), run.recipe, threads, run.progress.page)
    try:
        with closing(products):
            for product in products:
                run.receive(product)
    except OSError as error:
        if error.errno not in DISK_FAULTS:
            raise
        cause = f"{error.strerror}; make room and run the same command again to go on"
        raise OSError(error.errno, cause, str(run.destination.folder)) from None
    return run.summary
