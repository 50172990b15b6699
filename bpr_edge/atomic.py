"""Writing a file so that a reader, or a crash, sees all of it or none of it."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PARTIAL_PREFIX = ".bpr-edge-partial-"


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of `path` once the block ends without an error."""
    partial = Path(path).with_name(PARTIAL_PREFIX + secrets.token_hex(8))
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            _sync(file)  # Or a power cut could leave an empty file in place of the old one.
        partial.replace(path)
    except OSError as error:
        if error.filename == str(partial):
            error.filename, error.filename2 = os.fspath(path), None
        raise
    finally:
        partial.unlink(missing_ok=True)


def _sync(file: BinaryIO) -> None:
    try:
        os.fsync(file.fileno())
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):  # As in some network folders.
            raise
