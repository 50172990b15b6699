"""The ``bpr-edge`` command. Each subcommand has a file, and imports its work only when it runs."""

import atexit
import gc
import io
import os
import sys
import warnings

import click

from .compare import compare
from .compiling import watch_for_compiling
from .detect import detect
from .evaluate import evaluate
from .flags import printable
from .info import info
from .measure import measure
from .serve import serve
from .train import train


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="bpr-edge")
def main() -> None:
    """Find edges in images. Exit status: 0 done, 1 some input failed, 2 wrong usage."""
    # Importing Numba makes many objects and little garbage. Collecting it is a fifth of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Each copy of OpenBLAS otherwise spins on every other core for a tenth of a second once it is loaded.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    watch_for_compiling()
    # A pipe on Windows has a legacy code page, which lacks most letters.
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors in ("strict", "surrogateescape"):
        sys.stdout.reconfigure(errors="backslashreplace")
    click.get_current_context().with_resource(warnings.catch_warnings())
    warnings.showwarning = lambda message, *_: click.echo(printable(f"Warning: {message}"), err=True)


main.add_command(compare)
main.add_command(detect)
main.add_command(evaluate)
main.add_command(info)
main.add_command(measure)
main.add_command(serve)
main.add_command(train)
