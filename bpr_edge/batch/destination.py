"""The output folder: what in it is up to date, what may be replaced, and putting results in place."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bpr_edge.atomic import PARTIAL_PREFIX
from bpr_edge.batch.inputs import Input
from bpr_edge.batch.manifest import Entry, Manifest, Output
from bpr_edge.batch.work import Product
from bpr_edge.files.stamp import checksum, is_stamped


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
    from filelock import FileLock, Timeout

    path = output / f"{PARTIAL_PREFIX}lock"
    lock = FileLock(path)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        tell(f"waiting for another run that is writing to {output}")
        lock.acquire()
    try:
        yield
    finally:
        with suppress(OSError):  # Windows keeps an open file.
            path.unlink()
        lock.release()


def ignores_case(staging: Path) -> bool:
    """Whether the file system takes "A" and "a" for one name."""
    return staging.with_name(staging.name.upper()).exists()


class Destination:
    def __init__(self, folder: Path, staging: Path, manifest: Manifest, *, overwrite: bool) -> None:
        self.folder, self.staging, self.manifest, self.overwrite = folder, staging, manifest, overwrite

    def is_intact(self, output: Output) -> bool:
        """Whether a result is still as it was written. Copying changes its time but not its content."""
        path = self.folder / output.path
        try:
            status = path.stat()
            if status.st_size != output.size:
                return False
            return status.st_mtime_ns == output.modified_ns or _checksum_of(path) == output.checksum
        except (OSError, ValueError):
            return False

    def put(self, product: Product, names: list[str]) -> tuple[Output, ...]:
        """Move a product's parts to their names: all of them, or none if one is not ours to replace."""
        moves = [
            (self.staging / part.name, part, name) for part, name in zip(product.parts, names, strict=True)
        ]
        for staged, _, name in moves:
            self._check_replaceable(name, staged)
        outputs = []
        for staged, part, name in moves:
            status, target = staged.stat(), self.folder / name
            try:
                staged.replace(target)
            except FileNotFoundError:
                target.parent.mkdir(parents=True, exist_ok=True)
                staged.replace(target)
            outputs.append(
                Output(path=name, size=status.st_size, modified_ns=status.st_mtime_ns, checksum=part.checksum)
            )
        return tuple(outputs)

    def discard(self, product: Product) -> None:
        for part in product.parts:
            (self.staging / part.name).unlink(missing_ok=True)

    def remove_superseded(self, output: Output) -> None:
        """Remove a page that its input no longer has, or a result that has taken another name."""
        path = self.folder / output.path
        if self.is_intact(output) and not path.is_symlink() and _checksum_of(path) == output.checksum:
            path.unlink()

    def _check_replaceable(self, name: str, staged: Path) -> None:
        target = self.folder / name
        if self.overwrite or not os.path.lexists(target):
            return
        if target.is_file() and not target.is_symlink():
            with target.open("rb") as old, staged.open("rb") as new:
                content = checksum(old)
                # The last test passes an empty or cut-off copy of this very result: nothing in it is lost.
                if is_stamped(old) or self.manifest.lists(name, content):
                    return
                if checksum(new, target.stat().st_size) == content:
                    return
        raise FileExistsError(
            f"{target} exists, and bpr-edge did not write it or it has been edited; "
            "move it away, or pass --overwrite"
        )


def is_unchanged(source: Input, entry: Entry) -> bool:
    """Whether an input is what it was. Its content is read only if its times have moved."""
    if source.size != entry.size:
        return False
    if (source.modified_ns, source.changed_ns) == (entry.modified_ns, entry.changed_ns):
        return True
    try:
        return _checksum_of(Path(source.path)) == entry.checksum
    except OSError:
        return False


def _checksum_of(path: Path) -> str:
    with path.open("rb") as stream:
        return checksum(stream)
