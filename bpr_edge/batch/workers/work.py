"""The work on one input, wherever it runs. It writes only nameless parts; the run puts them in place."""

import errno
import itertools
import os
import secrets
import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from bpr_edge.batch.inputs import Input
from bpr_edge.detector import Detector
from bpr_edge.files.limits import model_bytes
from bpr_edge.files.reading import ImageFile
from bpr_edge.files.stamp import checksum
from bpr_edge.files.writing import Result, with_threads
from bpr_edge.options import OutputOptions

from .budget import MEMORY_BUDGET

VERSION = version("bpr-edge")
# These would befall every other file too, so they end the run.
DISK_FAULTS = frozenset({errno.ENOSPC, errno.EDQUOT, errno.EROFS})
# Small files are read and written in one piece, since each system call hands the GIL to another thread.
_IN_MEMORY_BYTES, _IN_MEMORY_PIXELS = 8 << 20, 4_000_000

OnPage = Callable[[str, int, int], None]  # As `Progress.page`.


class Part(NamedTuple):
    """A finished output file in the staging folder."""

    name: str
    checksum: str


class Product(NamedTuple):
    """What came of one input: its parts, or an error."""

    source: Input
    checksum: str | None = None
    extension: str = ""
    parts: tuple[Part, ...] = ()
    error: str | None = None


class StoppedError(Exception):
    """The run was interrupted."""


@dataclass(frozen=True)
class Recipe:
    """All that a worker needs besides the input."""

    detector: Detector
    options: OutputOptions
    max_megapixels: float | None
    staging: Path
    version: str = VERSION

    @cached_property
    def settings(self) -> dict[str, Any]:
        """All that decides a result. The model counts by its content, not by its name."""
        return {
            "version": self.version,
            **self.detector.options.model_dump(mode="json"),
            "model": self.detector.model.digest,
            **self.options.model_dump(mode="json", exclude_defaults=True),
        }


class Worker:
    """Turns inputs into products. Threads may share one.

    It gives each page `threads` threads, and `threads_alone` to one so large that nothing runs beside it.
    """

    def __init__(
        self, recipe: Recipe, threads: int, threads_alone: int, on_page: OnPage | None = None
    ) -> None:
        self.recipe, self.on_page = recipe, on_page
        self.detector = with_threads(recipe.detector, threads)
        self.detector_alone = with_threads(recipe.detector, threads_alone)
        self.stop = threading.Event()

    def __call__(self, source: Input, name: str | None = None) -> Product:
        name = name or source.path
        made: list[Path] = []
        try:
            small = source.size <= _IN_MEMORY_BYTES
            with open(source.path, "rb", buffering=0 if small else -1) as stream:  # noqa: PTH123
                content: BinaryIO = BytesIO(stream.read()) if small else stream
                digest = checksum(content)
                with closing(ImageFile(content, name, self.recipe.max_megapixels)) as file:
                    result = Result(file, self.recipe.options)
                    return Product(source, digest, result.extension, self._produce(result, made.append))
        except Exception as error:
            for path in made:
                path.unlink(missing_ok=True)
            if isinstance(error, StoppedError) or getattr(error, "errno", None) in DISK_FAULTS:
                raise
            return Product(source, error=describe(error, name))

    def _produce(self, result: Result, note: Callable[[Path], None]) -> tuple[Part, ...]:
        file, parts, numbers = result.file, [], itertools.count(1)

        def before_page() -> None:
            if self.stop.is_set():
                raise StoppedError
            if self.on_page and len(result.pages) > 1:
                self.on_page(file.name, next(numbers), len(result.pages))

        pixels = max(height * width for height, width in file.sizes)
        is_small = (pixels if result.is_numbered else file.pixel_count) <= _IN_MEMORY_PIXELS
        need = result.memory_needed + model_bytes(self.detector.options.model, pixels)
        with MEMORY_BUDGET.holding(pixels, need) as alone:
            detector = self.detector_alone if alone else self.detector
            for pages in result.parts():
                path = self.recipe.staging / secrets.token_hex(12)
                note(path)
                with BytesIO() if is_small else path.open("x+b") as part:
                    result.write(part, pages, detector, before_page)
                    parts.append(Part(path.name, checksum(part)))
                    if isinstance(part, BytesIO):
                        path.write_bytes(part.getvalue())
        return tuple(parts)


def describe(error: Exception, name: str) -> str:
    """One line that begins with the input's name. No fault in one file, foreseen or not, ends a run."""
    if isinstance(error, MemoryError):
        cause = "too large for the memory that is free"
    elif isinstance(error, OSError) and error.strerror:
        elsewhere = os.fsdecode(error.filename2 or error.filename or name)
        cause = error.strerror if elsewhere == name else f"{elsewhere}: {error.strerror}"
    else:
        cause = str(error) if isinstance(error, ValueError | OSError) else f"unexpected {error!r}"
    return cause if cause.startswith(f"{name}: ") else f"{name}: {cause}"
