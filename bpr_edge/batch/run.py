"""One run: decide what each input needs, and record what the workers made of it."""

import os
from collections.abc import Callable, Iterator
from typing import Literal

from bpr_edge.batch.workers.work import DISK_FAULTS, Product, Recipe, describe
from bpr_edge.files.formats import FILE_TYPES, FORMATS

from .catalogue import Catalogue
from .destination import Destination
from .freshness import is_another_file, is_unchanged
from .inputs import Input
from .manifest import Entry, Output
from .outcome import MOST_FAILURES_KEPT, Outcome, Progress, Status, Summary

# From an input, an extension and a number of files to their places in the output.
Namer = Callable[[Input, str, int], list[str]]


class Run:
    """Only this, in one thread, names results and writes the manifest, however many workers there are."""

    def __init__(
        self,
        catalogue: Catalogue,
        destination: Destination,
        recipe: Recipe,
        progress: Progress,
        namer: Namer | None = None,
    ) -> None:
        self.catalogue, self.destination = catalogue, destination
        self.recipe, self.progress = recipe, progress
        self.manifest, self.names_for = destination.manifest, namer or self._mirrored_names
        self.is_mirroring = namer is None
        # Results of another file type stand beside these, and have entries of their own.
        self.extension = recipe.options.extension or FORMATS[str(recipe.options.format)].extensions[0]
        self.summary = Summary(total=catalogue.count, manifest=self.manifest.path)

    def pending(self) -> Iterator[Input]:
        """The inputs that need work. The others are reported as they are passed."""
        for source in self.catalogue:
            earlier = self.manifest.get(source.mirrored, self.extension)
            if source.error:
                self._record_no_result(source, "failed", source.error)
            elif source.skipped:
                self._record_no_result(source, "skipped", source.skipped)
            elif earlier and self._is_current(source, earlier):
                self._record_current(source, earlier)
            elif earlier and self._is_a_namesakes(source, earlier):
                reason = (
                    f"{source.path}: its result would replace that of {earlier.source}; give both in one "
                    "command, write to another folder, or pass --overwrite"
                )
                self._report(source, "failed", [], reason)
            else:
                yield source

    def receive(self, product: Product) -> None:
        source = product.source
        if product.error:
            self._record_no_result(source, "failed", product.error)
            return
        names = self.names_for(source, product.extension, len(product.parts))
        earlier = self.manifest.get(source.mirrored, self.extension)
        try:
            outputs = self.destination.put(product, names)
            self.catalogue.take(names)
            for output in earlier.outputs if earlier else ():
                if self._is_spare(output.path):
                    self.destination.remove_superseded(output)
            # The manifest may be gone, and a single output has none.
            for name in self.destination.outgrown(names, is_named=not self.is_mirroring):
                author = self.manifest.author(name) if self.is_mirroring else None
                if self._is_spare(name) and (author is None or author.input == source.mirrored):
                    (self.destination.folder / name).unlink()
        except OSError as error:
            if error.errno in DISK_FAULTS:
                raise
            self.destination.discard(product)
            self._record_no_result(source, "failed", describe(error, source.path))
        else:
            self._record_done(source, product.checksum, outputs)
            self._report(source, "done", names)

    def _is_current(self, source: Input, earlier: Entry) -> bool:
        names = [output.path for output in earlier.outputs]
        extension = names[0].rpartition(".")[2].lower() if names else None
        return (
            earlier.status == "done"
            and earlier.settings == self.recipe.settings
            and extension in FILE_TYPES
            and names == self.names_for(source, extension, len(names))
            and all(map(self.destination.is_intact, earlier.outputs))
            and is_unchanged(source, earlier)
        )

    def _is_a_namesakes(self, source: Input, earlier: Entry) -> bool:
        """Whether the entry is for another image of this name, as each card has its own IMG_0001.JPG."""
        return (
            self.is_mirroring
            and not self.destination.overwrite
            and is_another_file(source, earlier)
            and any(map(self.destination.is_intact, earlier.outputs))
        )

    def _mirrored_names(self, source: Input, extension: str, count: int) -> list[str]:
        return self.catalogue.names_for(source, extension, count, self._is_reserved)

    def _is_spare(self, name: str) -> bool:
        return not self.catalogue.is_spoken_for(name) and not (self.is_mirroring and self._is_reserved(name))

    def _is_reserved(self, name: str) -> bool:
        """Whether a place holds the result of a file that still exists but is not part of this run."""
        author = self.manifest.author(name)
        return (
            author is not None
            and not self.catalogue.has(author.input)
            and any(output.path == name for output in author.outputs)
            and os.path.exists(author.source or "")  # noqa: PTH110
        )

    def _record_done(self, source: Input, checksum: str | None, outputs: tuple[Output, ...]) -> None:
        entry = Entry(
            input=source.mirrored,
            extension=self.extension,
            status="done",
            source=os.path.abspath(source.path),  # noqa: PTH100
            size=source.size,
            modified_ns=source.modified_ns,
            changed_ns=source.changed_ns,
            checksum=checksum,
            settings=self.recipe.settings,
            outputs=outputs,
        )
        self.manifest.add(entry)

    def _record_current(self, source: Input, earlier: Entry) -> None:
        names = [output.path for output in earlier.outputs]
        self.catalogue.take(names)
        is_touched = (source.modified_ns, source.changed_ns) != (earlier.modified_ns, earlier.changed_ns)
        if is_touched or os.path.abspath(source.path) != earlier.source:  # noqa: PTH100
            self._record_done(source, earlier.checksum, earlier.outputs)
        self._report(source, "current", names)

    def _record_no_result(self, source: Input, status: Literal["failed", "skipped"], reason: str) -> None:
        """An older result stays, and stays listed: it may be all that is left of a file that has gone bad."""
        earlier = self.manifest.get(source.mirrored, self.extension)
        entry = Entry(input=source.mirrored, extension=self.extension, status=status, reason=reason)
        if earlier:
            entry = entry.model_copy(update={"source": earlier.source, "outputs": earlier.outputs})
        if entry != earlier:
            self.manifest.add(entry)
        self._report(source, status, [], reason)

    def _report(self, source: Input, status: Status, names: list[str], reason: str | None = None) -> None:
        outcome = Outcome(
            source.path, status, tuple(self.destination.folder / name for name in names), reason
        )
        setattr(self.summary, status, getattr(self.summary, status) + 1)
        if status == "failed" and len(self.summary.failures) < MOST_FAILURES_KEPT:
            self.summary.failures.append(outcome)
        self.progress.finished(outcome)
