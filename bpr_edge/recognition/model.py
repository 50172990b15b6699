"""A trained model: a front end that describes pixels, and the network and cover that judge them."""

import hashlib
import os
from functools import cache, cached_property
from pathlib import Path
from typing import Any, BinaryIO

from bpr_edge.atomic import replacing
from bpr_edge.options import OptionError

from .model_file import Contents, ModelError, model_bytes, read_contents, to_arrays

BUILT_IN_FOLDER = Path(__file__).resolve().parents[1] / "models"


class UnknownModelError(ModelError, OptionError):
    """A name is that of no model, which is wrong usage rather than bad input."""


class Model(Contents):
    """Everything that training produces. Pass it to ``Detector(model=...)``, or `save` it."""

    @cached_property
    def derived(self) -> dict[str, Any]:
        """Room for what is worked out from the model, which then lives just as long. It is not pickled."""
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "derived"}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as one file, under exactly this name. A failure leaves an older file whole."""
        with replacing(path) as file:
            file.write(model_bytes(self))

    @cached_property
    def digest(self) -> str:
        """A fingerprint of the content, the same before saving and after loading."""
        digest = hashlib.sha256()
        for name, array in sorted(to_arrays(self).items()):
            digest.update(f"{name}{array.dtype.str}{array.shape}".encode() + array.tobytes())
        return digest.hexdigest()


@cache
def built_in_names() -> list[str]:
    """The models that ship with the package."""
    return sorted(path.stem for path in BUILT_IN_FOLDER.glob("*.npz"))


def load_model(source: str | os.PathLike[str]) -> Model:
    """Load a built-in model by name, or a model file by path."""
    if source in built_in_names():
        return _built_in(source)
    if not Path(source).is_file():
        names = ", ".join(built_in_names())
        raise UnknownModelError(
            f"model: {os.fspath(source)!r} is neither a built-in model ({names}) nor a file"
        )
    with Path(source).open("rb") as file:
        return read_model(file, os.fspath(source))


@cache
def _built_in(name: str) -> Model:
    return load_model(BUILT_IN_FOLDER / f"{name}.npz")


def read_model(file: BinaryIO, name: str) -> Model:
    """Read and check a model from an open file. `name` is used in errors."""
    return Model(**vars(read_contents(file, name)))
