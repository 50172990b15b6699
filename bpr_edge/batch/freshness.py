"""Whether an input is the one that the manifest remembers."""

from pathlib import Path

from bpr_edge.files.guard import identity
from bpr_edge.files.stamp import file_checksum

from .inputs import Input
from .manifest import Entry


def is_unchanged(source: Input, entry: Entry) -> bool:
    """Whether an input is what it was. Its content is read only if its times have moved."""
    if source.size != entry.size:
        return False
    if (source.modified_ns, source.changed_ns) == (entry.modified_ns, entry.changed_ns):
        return True
    try:
        return file_checksum(Path(source.path)) == entry.checksum
    except OSError:
        return False


def is_another_file(source: Input, entry: Entry) -> bool:
    """Whether the entry's own input still exists somewhere else, and this is no copy of it."""
    try:
        is_elsewhere = bool(entry.source) and identity(source.path) != identity(str(entry.source))
    except (OSError, ValueError):
        return False
    return is_elsewhere and not is_unchanged(source, entry)
