"""The output folder: what in it is up to date, what may be replaced, and putting results in place."""

import os
from pathlib import Path

from bpr_edge.batch.workers.work import Product
from bpr_edge.files.stamp import checksum, file_checksum, is_stamped

from .manifest import Manifest, Output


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
            return status.st_mtime_ns == output.modified_ns or file_checksum(path) == output.checksum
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
        if self.is_intact(output) and not path.is_symlink() and file_checksum(path) == output.checksum:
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
