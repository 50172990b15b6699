"""The model file: a NumPy ``.npz`` of number arrays and a JSON header. It holds no pickle and no code."""

import io
import tokenize
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, BinaryIO, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bpr_edge.options import MAX_DESCRIPTION

from .art2 import Art2
from .corrections import Corrections
from .cover import Cover
from .fitting import Spheres
from .lesson import MAX_LESSONS, Dense, Lesson, Memory, Samples
from .migration import OldLesson, migrated
from .rules import Rule
from .supervision import Network

FORMAT_VERSION = 2
MAX_MODEL_BYTES = 32 * 2**20
LARGEST_NUMBER = 1e6  # Far above any that training gives, and no sum of their products overflows.
MAX_ARRAYS = 1024
MAX_HEADER_BYTES = 2**16

_WEIGHTS = "front_end."
_COVER = ("centres", "radii", "labels")
_NETWORK = ("weights", "labels", "vigilances")
_DENSE = ("features", "targets", "weights")
# The arrays of lessons that do not hold floats, by the last word of their names.
_LESSON_TYPES = {"labels": np.int64, "lessons": np.int64, "keeps": np.bool_, "is_kin": np.bool_}
# What the zip, deflate and .npy readers raise on damaged bytes.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    EOFError,
    MemoryError,
    OSError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TypeError,
)


class ModelError(ValueError):
    """A model cannot be used."""


Setting = bool | int | float | str

MAX_MODEL_SPHERES = 512


@dataclass(frozen=True, eq=False)
class FrontEnd:
    """What turns pixels into vectors. Code, chosen by kind and version, gives the numbers their meaning."""

    kind: str = "window"
    version: int = 1
    settings: Mapping[str, Setting] = field(default_factory=dict)
    weights: Mapping[str, NDArray[Any]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Contents:
    """What a model file holds."""

    cover: Cover
    network: Network
    front_end: FrontEnd = field(default_factory=FrontEnd)
    description: str = ""
    memory: Memory | None = None

    @property
    def lessons(self) -> tuple[Lesson, ...]:
        return self.memory.lessons if self.memory else ()

    def __post_init__(self) -> None:
        # A detector's time for each pixel grows with the spheres, and a file may come from anyone.
        if len(self.cover.labels) > MAX_MODEL_SPHERES:
            raise ValueError(f"a model has at most {MAX_MODEL_SPHERES} spheres, not {len(self.cover.labels)}")
        if len(self.description) > MAX_DESCRIPTION:
            raise ValueError(f"a model's description has at most {MAX_DESCRIPTION} characters")


class _Stamp(BaseModel):
    format: Literal["bpr-edge model"]
    version: int


class _DenseHeader(BaseModel):
    model_config = ConfigDict(extra="forbid", from_attributes=True)

    finds_lines: bool
    replaces: bool


class _Header(_Stamp):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    description: str
    rule: Rule
    art: dict[Literal["a", "b", "c", "d", "theta"], float]
    front_end_kind: str
    front_end_version: int
    front_end_settings: dict[str, Setting]
    lessons: list[Lesson] = []
    dense: _DenseHeader | None = None


class _OldHeader(_Header):
    lessons: list[OldLesson] = Field([], max_length=MAX_LESSONS)  # type: ignore[assignment]


def read_contents(file: BinaryIO, name: str) -> Contents:
    """Read and check a model from an open file. `name` is used in errors."""
    try:
        return from_arrays(_read_arrays(file))
    except KeyError as error:
        cause = f"it has no {error.args[0]!r} array"
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"its header is wrong: {' '.join(map(str, fault['loc']))}: {fault['msg']}"
    except (ValueError, *_DAMAGE) as error:
        cause = str(error)
    raise ModelError(f"{name}: not a usable bpr-edge model ({cause})")


def model_bytes(model: Contents) -> bytes:
    """The content of a model's file."""
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **to_arrays(model))
    return buffer.getvalue()


def to_arrays(model: Contents) -> dict[str, NDArray[Any]]:
    """The arrays of a model's file, by name."""
    header = _Header.model_validate(
        {
            "format": "bpr-edge model",
            "version": FORMAT_VERSION,
            "description": model.description,
            "rule": model.cover.rule,
            "art": asdict(model.network.art),
            "front_end_kind": model.front_end.kind,
            "front_end_version": model.front_end.version,
            "front_end_settings": dict(model.front_end.settings),
            "lessons": model.lessons,
            "dense": model.memory and model.memory.dense,
        }
    )
    return {
        "header": np.frombuffer(header.model_dump_json(exclude_defaults=True).encode(), np.uint8),
        **_named("cover.", model.cover, _COVER),
        **_named("network.", model.network, _NETWORK),
        **{_WEIGHTS + name: array for name, array in model.front_end.weights.items()},
        **(_memory_arrays(model.memory) if model.memory else {}),
    }


def from_arrays(arrays: dict[str, NDArray[Any]]) -> Contents:
    """The inverse of `to_arrays`."""
    text = arrays["header"].tobytes()
    if len(text) > MAX_HEADER_BYTES:
        raise ValueError(f"its header is over {MAX_HEADER_BYTES // 2**10} kB")
    version = _Stamp.model_validate_json(text).version
    if not 1 <= version <= FORMAT_VERSION:
        raise ValueError(f"it has format {version}, not 1 to {FORMAT_VERSION}; upgrade bpr-edge")
    header = (_OldHeader if version == 1 else _Header).model_validate_json(text)
    weights = {name.removeprefix(_WEIGHTS): a for name, a in arrays.items() if name.startswith(_WEIGHTS)}
    return Contents(
        Cover(**_picked("cover.", arrays, _COVER), rule=header.rule),
        Network(
            **_picked("network.", arrays, _NETWORK),
            rule=header.rule,
            art=Art2(**{str(name): value for name, value in header.art.items()}),
        ),
        FrontEnd(header.front_end_kind, header.front_end_version, header.front_end_settings, weights),
        header.description,
        _memory(header, arrays) if header.lessons else None,
    )


def _memory_arrays(memory: Memory) -> dict[str, NDArray[Any]]:
    arrays = {
        **_named("samples.", memory.samples, Samples._fields),
        **_named("kinds.", memory.kinds, Spheres._fields),
        **_named("corrections.", memory.corrections, Corrections._fields),
    }
    if dense := memory.dense:
        arrays |= _named("dense.", dense.spheres, Spheres._fields) | _named("dense.", dense, _DENSE)
    return arrays


def _memory(header: _Header, arrays: dict[str, NDArray[Any]]) -> Memory:
    def array(name: str) -> NDArray[Any]:
        kind = np.dtype(_LESSON_TYPES.get(name.rpartition(".")[2], np.float32))
        return _checked(name, arrays[name], kind.kind).astype(kind)

    def group(prefix: str, names: tuple[str, ...]) -> list[Any]:
        return [array(prefix + name) for name in names]

    if isinstance(header, _OldHeader):
        return migrated(header.lessons, array)
    dense = None
    if header.dense:
        spheres = Spheres(*group("dense.", Spheres._fields))
        dense = Dense(spheres, *group("dense.", _DENSE), **dict(header.dense))
    return Memory(
        tuple(header.lessons),
        Samples(*group("samples.", Samples._fields)),
        Spheres(*group("kinds.", Spheres._fields)),
        Corrections(*group("corrections.", Corrections._fields)),
        dense,
    )


def _named(prefix: str, owner: object, names: tuple[str, ...]) -> dict[str, NDArray[Any]]:
    return {prefix + name: getattr(owner, name) for name in names}


def _picked(prefix: str, arrays: dict[str, NDArray[Any]], names: tuple[str, ...]) -> dict[str, Any]:
    return {
        name: _checked(prefix + name, arrays[prefix + name], "iu" if name == "labels" else "f")
        for name in names
    }


def _checked(name: str, array: NDArray[Any], kinds: str) -> NDArray[Any]:
    if array.dtype.kind not in kinds or (kinds == "f" and array.itemsize not in (4, 8)):
        raise ValueError(f"{name!r} cannot be of type {array.dtype}")
    if not array.ndim or np.abs(array).max(initial=0) > LARGEST_NUMBER:
        raise ValueError(f"{name!r} must be an array of numbers up to {LARGEST_NUMBER:g}")
    return array


def _read_arrays(file: BinaryIO) -> dict[str, NDArray[Any]]:
    arrays = {}
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        if len(members) > MAX_ARRAYS or sum(member.file_size for member in members) > MAX_MODEL_BYTES:
            raise ValueError(f"it holds over {MAX_ARRAYS} arrays or {MAX_MODEL_BYTES // 2**20} MB")
        for member in members:
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError(f"{member.filename!r} is not compressed as NumPy does it")
            # Reading a member to its end makes zipfile verify its checksum.
            with archive.open(member) as stream:
                content = io.BytesIO(stream.read(member.file_size + 1))
            array = np.lib.format.read_array(content, allow_pickle=False)
            if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
                raise ValueError(f"{member.filename!r} holds something other than finite numbers")
            # As this machine's kernels take it, whichever machine wrote it.
            array = array.astype(array.dtype.newbyteorder("="), order="C", copy=False)
            array.flags.writeable = False
            arrays[member.filename.removesuffix(".npy")] = array
    return arrays
