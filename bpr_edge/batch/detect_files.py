"""The batch's way in, for Python and for the command line."""

import os
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import xxhash

from bpr_edge.batch.catalogue import Catalogue, numbered
from bpr_edge.batch.destination import Destination
from bpr_edge.batch.inputs import Input, examine, find_inputs
from bpr_edge.batch.local import run_locally
from bpr_edge.batch.manifest import MANIFEST_NAME, Manifest
from bpr_edge.batch.outcome import Progress, Summary
from bpr_edge.batch.run import Namer, Run
from bpr_edge.batch.staging import ignores_case, staging_folder
from bpr_edge.batch.target import check_exists, file_extension
from bpr_edge.batch.work import DISK_FAULTS, Recipe
from bpr_edge.detection.bands import available_cores
from bpr_edge.detection.detector import Detector
from bpr_edge.files.formats import FILE_TYPES, settle
from bpr_edge.options import BatchOptions, DetectOptions, OptionError, OutputOptions

PathLike = str | os.PathLike[str]


def detect_files(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike,
    detector: Detector | None = None,
    *,
    progress: Progress | None = None,
    **options: Any,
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
        Hears of each file as it is finished.
    **options
        Those of `bpr-edge detect`, such as `format`, `extension`, `overwrite`, `threads` or `scheduler`.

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
    detection = _take(options, DetectOptions.model_fields)
    written = OutputOptions.checked(**_take(options, OutputOptions.model_fields))
    batch = BatchOptions.checked(**options)
    if detector is not None and detection:
        raise OptionError(f"give a detector or {', '.join(detection)}, not both")
    paths = [Path(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    extension = file_extension(output, paths)
    written = settle(written, extension)
    check_exists(paths)
    detector = detector or Detector(**detection)
    progress = progress or Progress()
    target = Path(output)
    folder = target.parent if extension else target
    # Runs take turns at a folder's manifest, but may write single files side by side.
    label = xxhash.xxh3_64_hexdigest(os.fsencode(target.name)) if extension else "files"
    with (
        staging_folder(folder, label, None if extension else progress.waiting) as staging,
        Manifest(_manifest_path(target, extension)) as manifest,
    ):
        if extension:
            found: Iterable[Input] = [
                examine(str(paths[0]), paths[0].name, skip_results=False, skip_strays=False)
            ]
        else:
            found = find_inputs(paths, folder)
        with closing(Catalogue(found, folder, ignores_case=ignores_case(staging))) as catalogue:
            destination = Destination(folder, staging, manifest, overwrite=batch.overwrite)
            recipe = Recipe(detector, written, batch.max_megapixels, staging)
            namer = _fixed_names(target, catalogue) if extension else None
            return _carry_out(Run(catalogue, destination, recipe, progress, namer), batch)


def _take(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: options.pop(name) for name in names if name in options}


def _manifest_path(target: Path, extension: str | None) -> Path | None:
    """A single file needs a manifest, to be known again, only if it has no place for a stamp."""
    if extension is None:
        return target / MANIFEST_NAME
    return None if FILE_TYPES[extension].footer else target.with_name(f".{target.name}.{MANIFEST_NAME}")


def _fixed_names(target: Path, catalogue: Catalogue) -> Namer:
    def names_for(source: Input, extension: str, count: int) -> list[str]:
        names = [stem + target.suffix for stem in numbered(target.stem, count)]
        if any(map(catalogue.is_spoken_for, names)):
            raise OptionError(f"{target}: the output would replace the input; give it another name")
        return names

    names_for(Input("", ""), "", 1)  # Refuse now, and not after the work.
    return names_for


def _carry_out(run: Run, batch: BatchOptions) -> Summary:
    run.progress.started(run.summary)
    if batch.scheduler:
        from bpr_edge.batch.cluster import run_on_cluster

        products = run_on_cluster(run.pending(), run.recipe, batch.scheduler, run.progress.waiting)
    else:
        threads = batch.threads or run.recipe.detector.threads or available_cores()
        products = run_locally(run.pending(), run.recipe, threads)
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
