"""The models that a request may name. A name is only ever looked up here, never opened as a path."""

from pathlib import Path

from bpr_edge.detector import Detector
from bpr_edge.options import OptionError
from bpr_edge.recognition.model import Model, built_in_names

from .settings import listed


class Models(dict[str, Model]):
    """The built-in models and the configured ones, each loaded and checked at the start."""

    def __init__(self, configured: str | None) -> None:
        super().__init__({name: Detector(name).model for name in built_in_names()})
        for name, path in (found for item in listed(configured) for found in _named_files(item)):
            if name in self:
                raise OptionError(f"models: two are called {name!r}; give one as NAME={path}")
            self[name] = Detector(path).model

    def __missing__(self, name: str) -> Model:
        raise OptionError(
            f"model: there is none called {name[:100]!r}; "
            f"use {', '.join(self)}, or upload a model file in the form field 'model'"
        )


def _named_files(item: str) -> list[tuple[str, Path]]:
    path = Path(item)
    if path.is_dir():
        files = sorted(path.glob("[!.]*.npz"))
        if not files:
            raise OptionError(f"models: the folder {item} holds no .npz file")
        return [(file.stem, file) for file in files]
    name, _, rest = item.partition("=")
    return [(name, Path(rest))] if name and rest and not path.exists() else [(path.stem, path)]
