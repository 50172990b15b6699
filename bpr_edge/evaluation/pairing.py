"""Which truth belongs to which image."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np

from bpr_edge.files.kinds import is_image, looks_like_image
from bpr_edge.files.page import Page

from .truth import Truth

Source = str | os.PathLike[str] | bytes | np.ndarray | Page | Truth
Sources = Source | Sequence[Source] | Mapping[str, Source]
"""A file, a folder, a file's content or an array; a list of these, paired in order; a dict, by name."""

ARRAY_SUFFIXES = (".mat", ".npy")
MAX_NAMES_SHOWN = 10


class Item(NamedTuple):
    """One image or truth. ``name`` heads its row of results; ``origin`` stands in messages."""

    name: str
    origin: str
    source: Path | bytes | np.ndarray | Page | Truth

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Make any `ValueError` inside name this item."""
        try:
            yield
        except ValueError as error:
            if str(error).startswith(f"{self.origin}:"):
                raise
            raise ValueError(f"{self.origin}: {error}") from error


def list_items(sources: Sources, role: str) -> list[Item]:
    """Every item, a folder's in order of name. ``role`` names those that have no name of their own."""
    if isinstance(sources, Mapping):
        items = [_item(source, str(name))._replace(name=str(name)) for name, source in sources.items()]
    elif isinstance(sources, list | tuple):
        items = [_item(source, f"{role} {number}") for number, source in enumerate(sources, 1)]
    elif _is_folder(sources):
        items = _folder_items(Path(sources))  # type: ignore[arg-type]
    else:
        items = [_item(sources, role)]
    if not items:
        raise ValueError(f"no {role} was given")
    return items


def pair(images: Sources, truths: Sources, role: str = "map") -> list[tuple[Item, Item]]:
    """Give each image its truth. Names match without their suffixes; anything left over is an error.

    Examples
    --------
    >>> [(a.name, b.name) for a, b in pair({"cat.png": b""}, {"cat.mat": b""})]
    [('cat.png', 'cat.mat')]
    """
    ours, theirs = list_items(images, role), list_items(truths, "truth")
    ours_named, theirs_named = (isinstance(side, Mapping) or _is_folder(side) for side in (images, truths))
    files = all(isinstance(item.source, Path) for item in ours)
    if not (theirs_named and (ours_named or files)):
        if len(ours) != len(theirs):
            raise ValueError(
                f"{len(ours)} {role}s ({_names(ours)}) cannot pair with "
                f"{len(theirs)} truths ({_names(theirs)})"
            )
        if len(ours) > 1 and (ours_named or theirs_named):
            raise ValueError("names pair with names and lists with lists; give both sides in the same way")
        return list(zip(ours, theirs, strict=True))

    truth_of = _by_key(theirs, _stem)
    # "cat.jpg.png" is the map of cat.jpg, whose truth is cat.mat.
    image_of = _by_key(ours, lambda name: _stem(name) if _stem(name) in truth_of else _stem(_stem(name)))
    lonely = [item for key, item in image_of.items() if key not in truth_of]
    # Files that were picked one by one may leave the rest of a folder of truth unused.
    unused = [item for key, item in truth_of.items() if key not in image_of and ours_named]
    faults = [
        f"no {what} for {_names(items)}" for what, items in (("truth", lonely), (role, unused)) if items
    ]
    if faults:
        raise ValueError(f"{'; '.join(faults)}; files pair by name, whatever their suffix")
    return [(item, truth_of[key]) for key, item in image_of.items()]


def _is_folder(sources: Sources) -> bool:
    return isinstance(sources, str | os.PathLike) and Path(sources).is_dir()


def _item(source: object, fallback: str) -> Item:
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        path.stat()  # A missing file is better reported as missing than as unpaired.
        return Item(path.name, str(path), path)
    return Item(
        fallback, fallback, source if isinstance(source, bytes | Page | Truth) else np.asarray(source)
    )


def _folder_items(folder: Path) -> list[Item]:
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    items = [
        Item(name.as_posix(), str(folder / name), folder / name)
        for name in names
        if not any(part.startswith(".") for part in name.parts)
        and (name.suffix.lower() in ARRAY_SUFFIXES or is_image(folder / name))
    ]
    if not items:
        raise ValueError(f"{folder}: the folder holds no images")
    return items


def _stem(name: str) -> str:
    suffix = PurePath(name).suffix
    known = suffix.lower() in ARRAY_SUFFIXES or looks_like_image(name, b"")
    return unicodedata.normalize("NFC", name.removesuffix(suffix) if known else name)


def _by_key(items: Iterable[Item], key: Callable[[str], str]) -> dict[str, Item]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item.name)].append(item)
    for group in groups.values():
        if len(group) > 1:
            raise ValueError(f"{_names(group)} have the same name but for the suffix; keep one of them")
    return {name: group[0] for name, group in groups.items()}


def _names(items: Sequence[Item]) -> str:
    more = f" and {len(items) - MAX_NAMES_SHOWN} more" if len(items) > MAX_NAMES_SHOWN else ""
    return ", ".join(item.origin for item in items[:MAX_NAMES_SHOWN]) + more
