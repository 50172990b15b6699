"""Compiled kernels on disk. The cache follows the source, heals itself, and is never needed."""

import hashlib
import pickle
import re
import sys
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from bpr_edge.atomic import replacing

CHECKS_BOUNDS = bool(vars(numba.config)["BOUNDSCHECK"])
_ROOT = Path(__file__).resolve().parents[2]
_IMPORT = re.compile(r"^from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(FunctionCache):
    """Numba's cache with other files, since its own watch one source file and trust what they read."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _Files(Path(self.cache_path), function)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Machine code needs only Numba's runtime. Its own method first imports the whole compiler."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # A full disk, or a folder that has become read-only.
            super().save_overload(signature, compiled)


class _Files:
    """A file for each signature. With no index to share, processes may compile side by side."""

    def __init__(self, folder: Path, function: Any) -> None:
        self._folder, module = folder, function.__module__
        self._stem = f"{module.rpartition('.')[2]}.{function.__name__}"
        # Read now, since an upgrade may change the files before this process compiles what it imported.
        self._prefix = f"{self._stem}-{_source_digest(module)}-"

    def load(self, key: Any) -> Any:
        try:
            content = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        return pickle.loads(payload) if hashlib.sha256(payload).digest() == checksum else None

    def save(self, key: Any, compiled: Any) -> None:
        payload = dumps(compiled)
        with replacing(self._path(key)) as file:
            file.write(hashlib.sha256(payload).digest() + payload)
        for other in self._folder.glob(f"{self._stem}-*.nbc"):
            if not other.name.startswith(self._prefix):
                other.unlink(missing_ok=True)

    def _path(self, key: Any) -> Path:
        variant = repr((key, CHECKS_BOUNDS, numba.__version__, sys.implementation.cache_tag))
        return self._folder / f"{self._prefix}{_digest(variant)}.nbc"


@cache
def _source_digest(module: str) -> str:
    """Of a module and all of this package that it imports: Numba freezes their constants into the code."""
    reached, waiting = set(), [module]
    while waiting:
        if (name := waiting.pop()) not in reached:
            reached.add(name)
            waiting += _read(name)[1]
    return _digest("".join(_read(name)[0] for name in sorted(reached)))


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """A module's digest, and the modules that it imports from. Both are empty for any other name."""
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    if not (module.startswith("bpr_edge.") and path.is_file()):
        return "", []
    source, imported = path.read_text("utf-8"), []
    for origin, names in _IMPORT.findall(source):
        origin = resolve_name(origin, module.rpartition(".")[0])
        imported.append(origin)
        if origin.startswith("bpr_edge") and _ROOT.joinpath(*origin.split(".")).is_dir():
            imported += [f"{origin}.{name}" for name in re.findall(r"\w+", names)]
    return _digest(source), imported


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
