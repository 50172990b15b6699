"""The hidden folder in which a run's results are written before they are put in place."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bpr_edge.atomic import PARTIAL_PREFIX


@contextmanager
def staging_folder(output: Path, label: str, tell: Callable[[str], None] | None = None) -> Iterator[Path]:
    """An empty folder for unfinished files. Its name is fixed, so the next run clears up after a kill.

    Given `tell`, runs take turns at it.
    """
    staging = output.absolute() / f"{PARTIAL_PREFIX}{label}"
    with ExitStack() as stack:
        try:
            output.mkdir(parents=True, exist_ok=True)
            if tell:
                stack.enter_context(_turn(output, tell))
            staging.mkdir(exist_ok=True)
        except OSError as error:
            cause = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
            raise OSError(error.errno, f"cannot write in this folder ({cause})", str(output)) from None
        stack.callback(shutil.rmtree, staging, ignore_errors=True)
        if staging.is_symlink():
            raise OSError(f"{staging}: a link is in the way of the folder for unfinished files; remove it")
        for left_over in staging.iterdir():
            left_over.unlink()
        yield staging


@contextmanager
def _turn(output: Path, tell: Callable[[str], None]) -> Iterator[None]:
    """Hold the folder's lock. The system lets go of it when a run is killed."""
    from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

    def acquire(lock: BaseFileLock, advice: str = "") -> BaseFileLock:
        try:
            lock.acquire(timeout=0)
        except Timeout:
            tell(f"waiting for another run that is writing to {output}{advice}")
            lock.acquire()
        return lock

    path = output / f"{PARTIAL_PREFIX}lock"
    try:
        lock = acquire(FileLock(path, fallback_to_soft=False))
    except OSError:
        # Network folders may refuse locks. A file that names its process stands in for one.
        marker = output / f"{PARTIAL_PREFIX}run"
        lock = acquire(SoftFileLock(marker), f"; if there is none, delete {marker}")
    try:
        yield
    finally:
        with suppress(OSError):  # Windows keeps an open file.
            path.unlink()
        lock.release()


def ignores_case(staging: Path) -> bool:
    """Whether the file system takes "A" and "a" for one name."""
    return staging.with_name(staging.name.upper()).exists()
