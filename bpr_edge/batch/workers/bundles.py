"""Handing out small files several at a time, since a task has a cost of its own."""

from collections.abc import Iterator

from bpr_edge.batch.inputs import Input

_MOST_FILES, _MOST_BYTES = 16, 4 << 20
# A bundle is never more than this share of the files so far, so a short run is still shared out evenly.
_LARGEST_SHARE = 1 / 32


def bundled(sources: Iterator[Input]) -> Iterator[list[Input]]:
    bundle: list[Input] = []
    for count, source in enumerate(sources):
        bundle.append(source)
        enough = len(bundle) >= min(_MOST_FILES, count * _LARGEST_SHARE)
        if enough or sum(member.size for member in bundle) >= _MOST_BYTES:
            yield bundle
            bundle = []
    if bundle:
        yield bundle
